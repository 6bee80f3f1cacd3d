//! The person's side of a scenario: reading prompts, and signing with the throwaway key.

use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::ApprovalId;
use countersign_consent::presentation::ShownDiff;
use countersign_consent::{Reason, Result, ensure};
use countersign_control::{GrantRequest, Throwaway, places};
use countersign_surfaces::terminal::Screen;

use crate::folders::Folders;
use crate::format::Grant;
use crate::observed::Prompt;

pub(crate) struct Person<'a> {
    pub(crate) installation: &'a Throwaway,
    pub(crate) folders: &'a Folders,
}

impl Person<'_> {
    /// The prompt of a request, unless that has already ended.
    pub(crate) fn look_at(&self, id: &ApprovalId) -> Result<Prompt> {
        let open = self.installation.control.approvals.detail(id)?.open;
        let ended = || Reason::ApprovalNotPending.because("the request ended before it was shown");
        let (mut presentation, _) = open.ok_or_else(ended)?;
        // A report must not quote a file of the machine that runs the scenario.
        let is_own =
            |diff: &ShownDiff| !diff.path.starts_with('/') || self.folders.holds(&diff.path);
        presentation.diffs.retain(is_own);
        Ok(Prompt { text: Screen::unwrapped().request(&presentation), presentation })
    }

    /// Unlike a surface, this does not fall back to `once`, because the scenario would then test less than it says.
    pub(crate) fn approve(&self, id: &ApprovalId, scope: ScopeKind) -> Result<()> {
        let Throwaway { control, signer, .. } = self.installation;
        let shown = control.approvals.present(id)?;
        let (choice, note) = shown.choose(scope)?;
        let note = note.unwrap_or_else(|| format!("\"{scope}\" is not offered."));
        let why = note.trim_end_matches(" This signs once.");
        ensure!(choice.kind == scope, Reason::ScopeNotOffered, why);
        control.approvals.approve(signer, &shown, &choice.scope).map(drop)
    }

    pub(crate) fn deny(&self, id: &ApprovalId, why: &str) -> Result<()> {
        self.installation.control.approvals.deny(id, Some(why))
    }

    pub(crate) fn grant(&self, grant: &Grant) -> Result<()> {
        let Throwaway { control, signer, .. } = self.installation;
        let project = [self.folders.project.clone()];
        let given = if grant.places.0.is_empty() { &project[..] } else { &grant.places.0 };
        let places = given.iter().map(|place| places::target(place)).collect::<Result<_, _>>();
        let draft = control.grants.draft(&GrantRequest {
            categories: grant.allow.clone(),
            places: places.map_err(|why| Reason::GrantInvalid.because(why))?,
            servers: grant.servers.0.clone(),
            actor: grant.actor.clone(),
            session: None,
            lasts: grant.lasts.map(|span| span.0),
            uses: grant.uses,
            project: Some(self.folders.project.clone()),
        })?;
        control.grants.sign(signer, &draft.terms).map(drop)
    }

    pub(crate) fn revoke_all(&self) -> Result<()> {
        let grants = &self.installation.control.grants;
        let unused = grants.unused_approvals()?.into_iter().map(|it| it.listed.id.to_string());
        let ids: Vec<_> = unused.chain(grants.list()?.iter().map(|it| it.id.to_string())).collect();
        ensure!(!ids.is_empty(), Reason::GrantNotFound, "no grant or unused approval is in force");
        ids.iter().try_for_each(|id| grants.revoke(id))
    }

    pub(crate) fn pause(&self) -> Result<()> {
        countersign_control::pause(self.installation.control.home()).map(drop)
    }

    pub(crate) fn lift_pause(&self) -> Result<()> {
        self.installation.control.installation.resume(&self.installation.signer)
    }
}
