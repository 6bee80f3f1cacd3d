//! The runs in force: their signed terms, and their sites. Revoking a run's grant is what ends it.

mod sites;

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::grant::{Grant, GrantState, RunPin};
use countersign_consent::ids::{GrantId, SessionId};
use countersign_consent::run::ShownTerms;
use countersign_consent::text::visible;
use countersign_disk::project::{TERMS_RECORD, private_folder};
use countersign_ledger::{ControlLedger, StateDir};
use parking_lot::Mutex;
use serde::Serialize;

use crate::checkpoints::project_id;
use sites::Connections;
pub use sites::{SiteListing, SiteStatus};

pub struct Runs {
    ledger: Arc<dyn ControlLedger>,
    dir: Arc<StateDir>,
    /// What has been read of the audit log for each run, so that looking often costs little.
    connections: Mutex<HashMap<GrantId, Connections>>,
}

/// A run in force. Its text is escaped.
#[derive(Clone, Debug, Serialize)]
pub struct RunListing {
    pub id: GrantId,
    pub actor: String,
    pub program: String,
    pub project: String,
    /// What [`crate::checkpoints::Checkpoints::open_known`] knows the project by.
    pub project_id: String,
    pub session: Option<SessionId>,
    /// Such as `7h 59m`.
    pub time_left: String,
    /// What was signed, each under a label.
    pub terms: Vec<(String, String)>,
    pub sites: Vec<SiteListing>,
    /// How many more sites it has tried than are listed. The audit log has those.
    pub other_sites: usize,
}

impl Runs {
    pub(crate) fn new(ledger: Arc<dyn ControlLedger>, dir: Arc<StateDir>) -> Self {
        Self { ledger, dir, connections: Mutex::default() }
    }

    /// Oldest first.
    pub fn list(&self) -> Result<Vec<RunListing>> {
        let (grants, summary) = (self.ledger.grants()?, self.ledger.summary()?);
        let mut known = self.connections.lock();
        known.retain(|id, _| grants.iter().any(|it| it.grant.id() == id));
        let mut runs = Vec::new();
        for GrantState { grant, .. } in &grants {
            let terms = grant.terms();
            let Some(pin) = &terms.run else { continue };
            let connections =
                known.entry(grant.id().clone()).or_insert_with(|| Connections::of(grant));
            connections.catch_up(&*self.ledger, summary.audit_head.seq)?;
            let (sites, other_sites) = connections.sites(grant, &grants);
            runs.push(RunListing {
                id: grant.id().clone(),
                actor: terms.actor.as_ref().map(|it| visible(&it.name)).unwrap_or_default(),
                program: visible(&pin.program),
                project: visible(&pin.project),
                project_id: project_id(&pin.project),
                session: terms.session.clone(),
                time_left: summary.now.until(grant.expires().unwrap_or(summary.now)).roughly(),
                terms: self.signed_terms(grant, pin),
                sites,
                other_sites,
            });
        }
        Ok(runs)
    }

    /// The words that the person read, if the file still holds the ones that the grant pins. Otherwise
    /// only what the grant itself says is shown.
    fn signed_terms(&self, grant: &Grant, pin: &RunPin) -> Vec<(String, String)> {
        let file = private_folder(self.dir.path(), &pin.project).join(TERMS_RECORD);
        let stored = fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(shown) = stored.filter(|shown: &ShownTerms| shown.digest() == pin.plan) {
            return shown
                .rows
                .iter()
                .map(|(label, text)| (visible(label), visible(text)))
                .collect();
        }
        let note =
            "The record of its full terms is missing or has been edited. These are from its grant.";
        let allows = grant.terms().allows().into_iter().map(|text| ("May".to_owned(), text));
        [("Note".to_owned(), note.to_owned())].into_iter().chain(allows).collect()
    }
}
