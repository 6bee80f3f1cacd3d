//! All that classifying a server would sign, and the passphrase.

use countersign_consent::text::visible;
use countersign_control::Signer;
use countersign_control::classifications::{ClassificationDraft, ToolDraft};
use crossterm::event::KeyCode;
use ratatui::text::{Line, Span};

use crate::classify::draw::effect_row;
use crate::review::read_to_sign::ReadToSign;
use crate::review::stack::{Next, Screen};
use crate::review::text::{ACCENT, BOLD, CAUTION, Lines, diff_lines, paragraph, row};
use crate::review::view::{Body, Context, Footer, Mode};

pub(super) struct Signing {
    server: String,
    draft: ClassificationDraft,
    reading: ReadToSign,
}

impl Signing {
    pub(super) fn of(server: &str, draft: ClassificationDraft) -> Self {
        Self { server: visible(server), draft, reading: ReadToSign::default() }
    }
}

fn tool_lines(tool: &ToolDraft, width: usize) -> Lines {
    let mut lines: Lines = tool.change.iter().flat_map(|diff| diff_lines(diff, width)).collect();
    lines.extend(paragraph(&tool.name, BOLD, width));
    lines.extend(tool.effects.iter().flat_map(|effect| effect_row(effect, width)));
    lines
        .extend(tool.replaced.iter().flat_map(|old| row(Span::styled("was", CAUTION), old, width)));
    lines
}

impl Screen for Signing {
    fn body(&mut self, width: usize, height: usize) -> Body {
        let mut lines: Lines =
            self.draft.tools.iter().flat_map(|it| tool_lines(it, width)).collect();
        lines.extend((!lines.is_empty()).then(Line::default));
        for (label, text) in &self.draft.rows {
            lines.extend(row(Span::styled(*label, ACCENT), text, width));
        }
        self.reading.body(&lines, height)
    }

    fn footer(&self, _: usize) -> Footer {
        self.reading.footer(format!("Classify {}", self.server), ("Enter", "sign"))
    }

    fn mode(&self) -> Mode {
        self.reading.mode()
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) -> Next {
        self.reading.press(key, context)
    }

    fn sign(&mut self, signer: &Signer, Context { control, feedback, .. }: &mut Context) -> Next {
        match control.classifications.sign(signer, &self.draft) {
            Ok(classified) => {
                feedback.notify(&classified.sentence());
                Next::First
            }
            Err(refusal) => {
                feedback.warn(refusal);
                Next::Stay
            }
        }
    }
}
