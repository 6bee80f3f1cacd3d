//! What a restore would do, the passphrase, and how it went.

use countersign_consent::Reason;
use countersign_control::Signer;
use countersign_control::checkpoints::{CheckpointName, RestorePreview, RestoreReport};
use crossterm::event::KeyCode;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::review::read_to_sign::ReadToSign;
use crate::review::scroll::Scroll;
use crate::review::stack::{Next, Screen};
use crate::review::text::{BOLD, CAUTION, DIM, Lines, PLAIN, beside, paragraph, wrap};
use crate::review::view::{Body, Context, Footer, Mode};

pub(super) struct Restore {
    name: CheckpointName,
    preview: RestorePreview,
    reading: ReadToSign,
}

impl Restore {
    pub(super) fn load(name: CheckpointName, show: fn(Self) -> Next) -> Next {
        Next::after("Comparing…", move |control| {
            let (mut project, saved) = control.checkpoints.find(&name)?;
            let preview = project.preview_restore(&saved)?;
            Ok(show(Self { name, preview, reading: ReadToSign::default() }))
        })
    }

    fn has_nothing_to_do(&self) -> bool {
        self.preview.steps.is_empty()
    }
}

impl Screen for Restore {
    fn body(&mut self, width: usize, height: usize) -> Body {
        let RestorePreview { folder, checkpoint, steps, notes, .. } = &self.preview;
        if self.has_nothing_to_do() {
            let text = format!("Nothing has changed since {}.", checkpoint.title());
            return paragraph(&text, BOLD, width).into();
        }
        let title = format!("This puts {folder} back to {}.", checkpoint.title());
        let mut lines = paragraph(&title, BOLD, width);
        lines.push(Line::default());
        for (verb, paths) in steps {
            let indent = verb.len().max("bring back".len()) + 2;
            let step = |path: &String| {
                beside(verb.dim(), indent, wrap(path, width.saturating_sub(indent)))
            };
            lines.extend(paths.iter().flat_map(step));
        }
        lines.push(Line::default());
        lines.extend(notes.iter().flat_map(|note| paragraph(note, DIM, width)));
        lines.extend(paragraph(RestorePreview::ASSURANCE, PLAIN, width));
        self.reading.body(&lines, height)
    }

    fn footer(&self, _: usize) -> Footer {
        if self.has_nothing_to_do() {
            return Footer::hints(&[("Esc", "back")]);
        }
        self.reading.footer(format!("Restore {}", self.preview.checkpoint.id), ("Enter", "restore"))
    }

    fn mode(&self) -> Mode {
        if self.has_nothing_to_do() { Mode::Browsing } else { self.reading.mode() }
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) -> Next {
        self.reading.press(key, context)
    }

    fn sign(&mut self, signer: &Signer, Context { control, feedback, .. }: &mut Context) -> Next {
        let (found, shown) = (control.checkpoints.find(&self.name), self.preview.fingerprint);
        match found.and_then(|(mut project, saved)| project.restore(signer, &saved, shown)) {
            Ok(report) => Next::replace(Report { report, scroll: Scroll::default() }),
            Err(refusal) => {
                let is_out_of_date = refusal.reason == Reason::PresentationMismatch;
                feedback.warn(refusal);
                if is_out_of_date {
                    Self::load(self.name.clone(), Next::replace)
                } else {
                    Next::Stay
                }
            }
        }
    }
}

struct Report {
    report: RestoreReport,
    scroll: Scroll,
}

impl Screen for Report {
    fn body(&mut self, width: usize, height: usize) -> Body {
        let RestoreReport { notes, undo, failure } = &self.report;
        let mut lines: Lines =
            failure.iter().flat_map(|it| paragraph(&it.detail, CAUTION, width)).collect();
        lines.extend(notes.iter().flat_map(|note| paragraph(note, BOLD, width)));
        lines.extend(paragraph(&format!("To undo this, restore {undo}."), PLAIN, width));
        lines.extend(paragraph(RestoreReport::GIT_NOTE, PLAIN, width));
        self.scroll.window(&lines, height)
    }

    fn footer(&self, _: usize) -> Footer {
        Footer::hints(&[("Esc", "back")])
    }

    fn press(&mut self, key: KeyCode, _: &mut Context) -> Next {
        self.scroll.press(key);
        if key == KeyCode::Esc { Next::Back } else { Next::Stay }
    }
}
