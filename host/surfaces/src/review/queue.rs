//! The Queue tab: the waiting requests, and the one that is open.

mod deciding;
mod draw;
mod keys;
mod panel;
mod rows;

use countersign_consent::Result;
use countersign_consent::admit::Status;
use countersign_consent::ids::ApprovalId;
use countersign_control::{Control, Listed, Signer};
use crossterm::event::KeyCode;

use super::list::List;
use super::request::RequestView;
use super::view::{Body, Context, Footer, Mode, View};
use panel::Panel;

#[derive(Default)]
pub(super) struct Queue {
    list: List,
    /// The request under the cursor.
    open: Option<RequestView>,
    panel: Panel,
}

impl View for Queue {
    /// The list itself is kept up to date by [`Queue::update`], whichever tab is in view.
    fn reload(&mut self, _: &mut Context) -> Result<()> {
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
            Panel::Classifying => Mode::Asking,
            Panel::Denying(_) => Mode::Typing,
            Panel::Signing(_) if self.is_in_full() => Mode::ReadingBeforeSigning,
            Panel::Signing(_) => Mode::Signing,
        }
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) {
        keys::press(self, key, context);
    }

    fn field(&mut self) -> Option<&mut String> {
        match &mut self.panel {
            Panel::Denying(reason) => Some(reason),
            _ => None,
        }
    }

    fn shows_new_terms(&self) -> bool {
        !matches!(&self.panel, Panel::Signing(signing) if signing.is_only_this_call())
    }

    fn sign(&mut self, signer: &Signer, context: &mut Context) {
        self.sign_open(signer, context);
    }
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.list.rows.len()
    }

    /// Takes the requests that wait now.
    pub(super) fn update(&mut self, waiting: Vec<Listed>, context: &mut Context) {
        let was_empty = self.list.rows.is_empty();
        if let Some(id) = self.list.replace(waiting.iter().map(rows::request).collect()) {
            self.open_request_ended(&id.into(), context);
        } else if was_empty && !waiting.is_empty() {
            context.feedback.clear_old_notice();
            self.move_cursor(context, |list| list.select(0));
        }
    }

    /// Reports that the open request ended elsewhere. No other request is opened in its place,
    /// because the person may be about to press a key that was meant for this one.
    fn open_request_ended(&mut self, id: &ApprovalId, context: &mut Context) {
        self.open = None;
        match std::mem::take(&mut self.panel) {
            Panel::Signing(_) | Panel::Denying(_) => context.feedback.interrupt(),
            Panel::Browsing | Panel::Classifying => context.feedback.ignore_keys(),
        }
        context.feedback.warn(format!("{id} {}", ending(context.control, id)));
    }

    /// Moves the cursor, and opens the request that is then under it.
    fn move_cursor(&mut self, context: &mut Context, movement: impl FnOnce(&mut List)) {
        let before = self.list.selected.clone();
        movement(&mut self.list);
        let Some(id) = self.cursor().filter(|_| self.list.selected != before) else { return };
        self.open = None;
        context.feedback.ignore_keys();
        match context.control.approvals.detail(&id).map(|it| (it.listed.status, it.open)) {
            Ok((Status::Pending, Some((request, _)))) => {
                self.open = Some(RequestView::new(request));
            }
            Ok((status, _)) => context.feedback.warn(format!("{id} {}", describe_ending(status))),
            // It stays under the cursor, so that it can be denied.
            Err(refusal) => context.feedback.warn(refusal),
        }
    }

    fn cursor(&self) -> Option<ApprovalId> {
        self.list.selected.clone().map(Into::into)
    }

    fn is_in_full(&self) -> bool {
        self.open.as_ref().is_some_and(RequestView::is_in_full)
    }
}

/// How a request that no longer waits has ended, in words that follow its id.
fn ending(control: &Control, id: &ApprovalId) -> String {
    let detail = control.approvals.detail_unlabelled(id);
    detail.map_or_else(|_| "no longer waits.".into(), |it| describe_ending(it.listed.status))
}

fn describe_ending(status: Status) -> String {
    match status {
        Status::Granted | Status::Spent => "was approved elsewhere.".into(),
        Status::Denied => "was denied elsewhere.".into(),
        Status::Released => {
            "no longer waits: a grant covers it, or its tool was classified.".into()
        }
        Status::Expired => "waited too long, and has expired.".into(),
        Status::Withdrawn => "was withdrawn: its call or its session ended.".into(),
        _ => format!("has changed: {}.", status.undecidable().detail),
    }
}
