//! What the person is doing in the queue, with the data that each step needs.

use countersign_consent::Result;
use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::ApprovalId;
use countersign_consent::presentation::Choice;
use countersign_control::{Batch, Control, Listed, Shown};

use super::selection::LeftOut;
use crate::review::request::RequestView;
use crate::review::scroll::Scroll;

#[derive(Default)]
pub(super) enum Panel {
    #[default]
    Browsing,
    /// The person is choosing a category for the tool of the open request.
    Classifying,
    Signing(Box<Signing>),
    /// The person is typing the reason for denying the open request.
    Denying(String),
    /// The person is reading one of the selected requests.
    Reading(Box<Reading>),
    /// Every selected request has been read, and Enter signs them.
    Summary(Box<Summary>),
    /// The person is typing the reason for denying the selected requests.
    DenyingSelected(String, Scroll),
    /// The selected requests were decided, except these.
    Report(Vec<LeftOut>, Scroll),
}

/// A presentation with its ticket, and the scope that the person picked for it.
pub(super) struct Signing {
    pub(super) shown: Shown,
    pub(super) choice: Choice,
    /// Why the scope is not the one that was asked for.
    pub(super) note: Option<String>,
    /// The other waiting calls that the scope would release.
    pub(super) releases: Vec<Listed>,
}

pub(super) struct Reading {
    /// The scope that was asked for, for every selected request.
    pub(super) kind: ScopeKind,
    pub(super) view: RequestView,
    pub(super) signing: Signing,
}

pub(super) struct Summary {
    pub(super) kind: ScopeKind,
    pub(super) batch: Batch,
    pub(super) scroll: Scroll,
}

impl Signing {
    pub(super) fn open(
        control: &Control,
        id: &ApprovalId,
        category: Option<Category>,
        wanted: ScopeKind,
    ) -> Result<Self> {
        let shown = control.approvals.present_as(id, category)?;
        let (choice, note) = shown.choose(wanted)?;
        let releases = control.approvals.would_release(id, &choice.scope)?;
        Ok(Self { choice: choice.clone(), note, releases, shown })
    }

    pub(super) fn id(&self) -> &ApprovalId {
        &self.shown.presentation.approval_id
    }

    pub(super) fn reload_releases(&mut self, control: &Control) -> Result<()> {
        self.releases = control.approvals.would_release(self.id(), &self.choice.scope)?;
        Ok(())
    }

    /// Whether the person asked to sign just the call that was already on the screen.
    pub(super) fn is_only_this_call(&self) -> bool {
        self.choice.kind == ScopeKind::Once
            && self.note.is_none()
            && self.shown.presentation.classification.is_none()
    }
}
