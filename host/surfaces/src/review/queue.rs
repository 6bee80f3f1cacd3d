//! The Queue tab: the waiting requests, the one that is open, and those that are selected.

mod batch;
mod deciding;
mod draw;
mod draw_batch;
mod ending;
mod keys;
mod panel;
mod selecting;
mod selection;
mod state;
mod updating;

use countersign_consent::Result;
use countersign_control::Signer;
use crossterm::event::KeyCode;

use super::view::{Body, Context, Footer, Mode, View};
use panel::Panel;
pub(super) use state::Queue;

impl View for Queue {
    /// The list itself is kept up to date by [`Queue::update`], whichever tab is in view.
    fn reload(&mut self, context: &mut Context) -> Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        match &mut self.panel {
            Panel::Signing(signing) => signing.reload_releases(context.control)?,
            Panel::Reading(reading) => reading.signing.reload_releases(context.control)?,
            _ => {}
        }
        self.show_releases();
        self.has_changed = false;
        Ok(())
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        draw::body(self, width, height)
    }

    fn footer(&self, width: usize) -> Footer {
        draw::footer(self, width)
    }

    fn mode(&self) -> Mode {
        match self.panel {
            Panel::Browsing => Mode::Browsing,
            Panel::Classifying | Panel::Reading(_) | Panel::Report(..) => Mode::Asking,
            Panel::Denying(_) | Panel::DenyingSelected(..) => Mode::Typing,
            Panel::Signing(_) if self.is_in_full() => Mode::ReadingBeforeSigning,
            Panel::Signing(_) | Panel::Summary(_) => Mode::Signing,
        }
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) {
        keys::press(self, key, context);
    }

    /// Moving and selecting go together, and must keep up with a quick typist.
    fn is_harmless(&self, key: KeyCode) -> bool {
        matches!(self.panel, Panel::Browsing) && key == KeyCode::Char('x')
    }

    fn field(&mut self) -> Option<&mut String> {
        match &mut self.panel {
            Panel::Denying(reason) | Panel::DenyingSelected(reason, _) => Some(reason),
            _ => None,
        }
    }

    fn shows_new_terms(&self) -> bool {
        !matches!(&self.panel, Panel::Signing(signing) if signing.is_only_this_call())
    }

    fn sign(&mut self, signer: &Signer, context: &mut Context) {
        match self.panel {
            Panel::Summary(_) => self.sign_batch(signer, context),
            _ => self.sign_open(signer, context),
        }
    }
}
