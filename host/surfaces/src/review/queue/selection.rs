//! The requests that the person has selected, to decide them together.

use countersign_consent::Digest;
use countersign_consent::ids::ApprovalId;
use countersign_control::{Listed, Selected};

#[derive(Default)]
pub(super) struct Selection {
    /// In the order of the queue.
    pub(super) entries: Vec<Entry>,
    pub(super) left_out: Vec<LeftOut>,
}

pub(super) struct Entry {
    pub(super) request: Listed,
    /// The digest of the presentation that has been on the screen. Without one it cannot be signed.
    pub(super) read: Option<Digest>,
}

/// A request that was selected, and will not be decided with the others.
pub(super) struct LeftOut {
    pub(super) request: Listed,
    /// A sentence, which is not yet escaped.
    pub(super) why: String,
}

impl Selection {
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn position(&self, id: &ApprovalId) -> Option<usize> {
        self.entries.iter().position(|entry| entry.request.id == *id)
    }

    pub(super) fn contains(&self, id: &ApprovalId) -> bool {
        self.position(id).is_some()
    }

    /// Adds a request, unless it is selected already.
    pub(super) fn add(&mut self, request: &Listed, read: Option<Digest>) {
        if self.is_empty() {
            self.left_out.clear();
        }
        if !self.contains(&request.id) {
            self.left_out.retain(|left_out| left_out.request.id != request.id);
            let place = self.entries.partition_point(|entry| entry.request.asked <= request.asked);
            self.entries.insert(place, Entry { request: request.clone(), read });
        }
    }

    pub(super) fn remove(&mut self, id: &ApprovalId) -> Option<Listed> {
        self.position(id).map(|index| self.entries.remove(index).request)
    }

    pub(super) fn leave_out(&mut self, id: &ApprovalId, why: impl ToString) {
        if let Some(request) = self.remove(id) {
            self.left_out.push(LeftOut { request, why: why.to_string() });
        }
    }

    pub(super) fn ids(&self) -> Vec<ApprovalId> {
        self.entries.iter().map(|entry| entry.request.id.clone()).collect()
    }

    pub(super) fn first_unread(&self) -> Option<ApprovalId> {
        self.entries.iter().find(|it| it.read.is_none()).map(|it| it.request.id.clone())
    }

    /// The requests that have been read, each with what was on the screen.
    pub(super) fn read(&self) -> Vec<Selected> {
        let selected = |it: &Entry| Some(Selected { id: it.request.id.clone(), digest: it.read? });
        self.entries.iter().filter_map(selected).collect()
    }
}
