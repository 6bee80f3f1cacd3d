//! The screen of `countersign classify`, inside the Servers tab.

use countersign_consent::{Reason, ensure};
use countersign_control::classifications::GrantChoice;
use crossterm::event::KeyCode;

use super::signing::Signing;
use crate::classify::draw::{self, CATEGORY_HINTS};
use crate::classify::state::{Editor, Ending, View};
use crate::review::stack::{Next, Screen};
use crate::review::view::{Body, Context, Footer, Mode};

pub(super) struct Correcting(Editor);

impl Correcting {
    pub(super) fn open(name: String) -> Next {
        Next::after("Reading its tools…", move |control| {
            let server = control.classifications.server(&name)?;
            let server = server.ok_or(Reason::ServerUnknown.because("this server has not run."))?;
            let detail = format!("it has no tool to classify. {}", server.left_out().join(" "));
            ensure!(!server.tools.is_empty(), Reason::ToolUnlisted, detail);
            // Whatever would stop the signing is found before the person has made their corrections.
            control.classifications.check(&server.changes())?;
            let lasts = control.snapshots.current()?.settings.grant_ttl;
            Ok(Next::open(Self(Editor::new(server, GrantChoice::Reads, lasts))))
        })
    }

    fn review(&self, Context { control, feedback, .. }: &mut Context) -> Next {
        let Editor { server, grant, .. } = &self.0;
        let checked = control.classifications.check(&server.changes());
        match checked.and_then(|()| control.classifications.draft(server, *grant)) {
            Ok(draft) if draft.is_empty() => {
                feedback.warn("Nothing has changed, so there is nothing to sign.")
            }
            Ok(draft) => {
                feedback.ignore_keys();
                return Next::open(Signing::of(server.name(), draft));
            }
            Err(refusal) => {
                feedback.warn(refusal);
                feedback.interrupt();
            }
        }
        Next::Stay
    }
}

impl Screen for Correcting {
    fn body(&mut self, width: usize, height: usize) -> Body {
        draw::body(&mut self.0, width, height).into()
    }

    fn footer(&self, _: usize) -> Footer {
        let hint = |&(key, action)| (key, if key == "q" { "back" } else { action });
        let hints = draw::hints(self.0.view).iter().map(hint).collect();
        Footer { lines: vec![draw::hint_line(CATEGORY_HINTS)], hints, ..Footer::default() }
    }

    fn mode(&self) -> Mode {
        Mode::Asking
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) -> Next {
        if key == KeyCode::Esc && matches!(self.0.view, View::Tools) {
            return Next::Back;
        }
        self.0.press(key);
        match self.0.ending.take() {
            Some(Ending::Sign) => self.review(context),
            Some(Ending::Quit) => Next::Back,
            None => Next::Stay,
        }
    }
}
