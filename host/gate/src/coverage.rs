//! What the host needs for an action that lasts, such as a connection: to learn that what allowed it has
//! gone, and to log that it was stopped.

use std::sync::Arc;

use countersign_consent::session_history::SessionHistory;
use countersign_consent::site::Site;
use countersign_consent::{Reason, Result, run};
use countersign_ledger::RefusedCall;

use crate::action::HostAction;
use crate::gate::Gate;
use crate::pipeline::{self, Cover};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Waived,
    Granted,
    /// Policy permits the action, and a person would be asked.
    Missing,
}

impl Gate {
    /// Takes the pipeline's steps as far as `cover`. Nothing is recorded or spent, so the answer lets
    /// nothing start.
    pub fn coverage(&self, action: &HostAction) -> Result<Coverage> {
        self.coverage_apart_from(action, &[])
    }

    /// As [`Gate::coverage`], as if the session had not read these sites. An open connection is in the
    /// session's history itself, and must not be closed because of that.
    pub fn coverage_apart_from(&self, action: &HostAction, sites: &[Site]) -> Result<Coverage> {
        let host = self.host()?;
        let mut target = pipeline::action_target(&host, &host.view()?, action)?;
        if let Some(history) = target.history() {
            let mut history = SessionHistory::clone(history);
            for site in sites {
                history.sites.remove(&site.host().to_string());
            }
            target = target.with_history(Arc::new(history));
        }
        let permitted = pipeline::permit(pipeline::describe_action(target, action)?, &|_| false)?;
        let is_waived = permitted.needs().iter().all(|need| need.waived);
        Ok(match pipeline::cover(pipeline::plan(permitted, &host)?.done()?, &host)? {
            Cover::Found(_) if is_waived => Coverage::Waived,
            Cover::Found(_) => Coverage::Granted,
            Cover::Missing(_) => Coverage::Missing,
        })
    }

    /// Whether a limit has no room for the action, so that a person would be asked whatever covers it.
    /// That is no part of its coverage, since a limit ends nothing that it has already counted.
    pub fn is_over_limit(&self, action: &HostAction) -> Result<bool> {
        let host = self.host()?;
        let target = pipeline::action_target(&host, &host.view()?, action)?;
        let permitted = pipeline::permit(pipeline::describe_action(target, action)?, &|_| false)?;
        Ok(!host.ledger.exceeded_limits(permitted.charges())?.is_empty())
    }

    /// Logs a refusal of an action that the host has made by itself, outside the pipeline.
    pub fn record_stopped(&self, action: &HostAction, reason: Reason) -> Result<()> {
        let (server, tool, effects) = (Some(run::SERVER), action.tool, &action.effects);
        self.host()?.record_refusal(&RefusedCall { server, tool, effects, details: None, reason });
        Ok(())
    }
}
