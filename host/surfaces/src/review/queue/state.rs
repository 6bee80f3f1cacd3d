//! The queue's state: what waits, what is under the cursor, and what is selected.

use countersign_consent::admit::Status;
use countersign_consent::ids::ApprovalId;
use countersign_control::Listed;

use super::ending::describe_ending;
use super::panel::{Panel, Signing};
use super::selection::Selection;
use crate::review::list::List;
use crate::review::request::RequestView;
use crate::review::request_rows::selectable;
use crate::review::view::Context;

#[derive(Default)]
pub(in crate::review) struct Queue {
    pub(super) waiting: Vec<Listed>,
    pub(super) list: List,
    /// The request under the cursor.
    pub(super) open: Option<RequestView>,
    pub(super) selection: Selection,
    pub(super) panel: Panel,
    /// Requests have come or gone since it was last worked out which calls a scope would release.
    pub(super) has_changed: bool,
}

impl Queue {
    pub(in crate::review) fn len(&self) -> usize {
        self.list.rows.len()
    }

    /// Returns the id of the request under the cursor, if it is no longer listed.
    pub(super) fn redraw_rows(&mut self) -> Option<ApprovalId> {
        let row = |it: &Listed| selectable(it, self.selection.contains(&it.id));
        self.list.replace(self.waiting.iter().map(row).collect()).map(Into::into)
    }

    /// Lists the calls that the scope on the screen would release, beneath its request.
    pub(super) fn show_releases(&mut self) {
        let releases = match &self.panel {
            Panel::Signing(signing) => signing.releases.clone(),
            Panel::Reading(reading) => self.releases_outside_selection(&reading.signing),
            _ => Vec::new(),
        };
        self.request_in_view().into_iter().for_each(|view| view.show_releases(releases.clone()));
    }

    pub(super) fn releases_outside_selection(&self, signing: &Signing) -> Vec<Listed> {
        signing.releases.iter().filter(|it| !self.selection.contains(&it.id)).cloned().collect()
    }

    pub(super) fn request_in_view(&mut self) -> Option<&mut RequestView> {
        match &mut self.panel {
            Panel::Reading(reading) => Some(&mut reading.view),
            _ => self.open.as_mut(),
        }
    }

    /// Moves the cursor, and opens the request that is then under it.
    pub(super) fn move_cursor(&mut self, context: &mut Context, movement: impl FnOnce(&mut List)) {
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

    /// Classifying is about one request, so it is not offered while several are selected.
    pub(super) fn can_classify(&self) -> bool {
        let has_offers = self.open.as_ref().is_some_and(|it| !it.request.classify_as.is_empty());
        has_offers && self.selection.is_empty()
    }

    pub(super) fn cursor(&self) -> Option<ApprovalId> {
        self.list.selected.clone().map(Into::into)
    }

    pub(super) fn is_in_full(&self) -> bool {
        match &self.panel {
            Panel::Reading(reading) => reading.view.is_in_full(),
            _ => self.open.as_ref().is_some_and(RequestView::is_in_full),
        }
    }
}
