//! The sites that a run could not reach: what the model is told then, and the person at the end.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use countersign_consent::ids::ApprovalId;
use countersign_consent::site::Site;
use countersign_consent::text::{count, excerpt};
use countersign_consent::{Reason, Refusal};
use parking_lot::Mutex;

use crate::page;

/// Many programs retry a connection by themselves, which should not put a denied site to the person again.
const DENIAL_STANDS_FOR: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: usize = 4096;
const MAX_IN_SUMMARY: usize = 20;
const MAX_REASON_CHARS: usize = 300;

/// Why each site was last blocked, in any of the run's sandboxes. A process hosts one run at a time.
static BLOCKED: Mutex<BTreeMap<Site, Cause>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub(super) enum Cause {
    Waiting(ApprovalId),
    Denied { why: Option<String>, at: Instant },
    Refused(Refusal),
}

impl Cause {
    pub(super) fn denied_now(why: Option<String>) -> Self {
        Self::Denied { why, at: Instant::now() }
    }

    /// What the program that tried to connect is told.
    pub(super) fn advice(&self, site: &Site, state_directory: &Path) -> String {
        let why = match self {
            Self::Waiting(approval) => format!(
                "the connection to {site} is waiting for a person as {approval}.{} Try again once \
                 they have approved it, as with `countersign approve {approval}`.",
                page::where_to_decide(state_directory)
            ),
            Self::Denied { why: Some(why), .. } => {
                let why = excerpt(why, MAX_REASON_CHARS);
                format!("a person denied the connection to {site}, and said: \"{why}\".")
            }
            Self::Denied { why: None, .. } => format!("a person denied the connection to {site}."),
            Self::Refused(refusal) if is_forbidden(refusal) => {
                return format!(
                    "the connection to {site} is forbidden ({}). For a site that is not, a command \
                     that needs a credential can ask with `countersign elevate --site HOST -- \
                     COMMAND`.",
                    sentence(refusal)
                );
            }
            Self::Refused(refusal) => return refusal.to_string(),
        };
        format!(
            "{why} A command that needs a credential can ask with `countersign elevate --site \
             {site} -- COMMAND`."
        )
    }

    fn summary(&self, site: &Site) -> String {
        match self {
            Self::Waiting(approval) => {
                format!(
                    "A connection to {site} was blocked while it waited for you, as {approval}."
                )
            }
            Self::Denied { .. } => format!("You denied a connection to {site}."),
            // This names the site itself, and says what it led to.
            Self::Refused(refusal) if refusal.reason == Reason::AddressRefused => {
                format!("A connection was refused ({}).", sentence(refusal))
            }
            Self::Refused(refusal) => {
                format!("A connection to {site} was refused ({}).", refusal.reason)
            }
        }
    }
}

fn is_forbidden(refusal: &Refusal) -> bool {
    matches!(
        refusal.reason,
        Reason::PolicyForbids | Reason::PolicyNoPermit | Reason::ManifestForbids
    )
}

fn sentence(refusal: &Refusal) -> String {
    refusal.to_string().trim_end_matches('.').to_owned()
}

pub(super) fn note(site: &Site, cause: Cause) {
    let mut blocked = BLOCKED.lock();
    if blocked.len() < MAX_REMEMBERED || blocked.contains_key(site) {
        blocked.insert(site.clone(), cause);
    }
}

/// A site that waited or was denied, and has now been allowed, needs no mention. A refusal still does.
pub(super) fn note_admitted(site: &Site) {
    let mut blocked = BLOCKED.lock();
    if !matches!(blocked.get(site), Some(Cause::Refused(_))) {
        blocked.remove(site);
    }
}

pub(super) fn recent_denial(site: &Site) -> Option<Cause> {
    let cause = BLOCKED.lock().get(site).cloned()?;
    matches!(cause, Cause::Denied { at, .. } if at.elapsed() < DENIAL_STANDS_FOR).then_some(cause)
}

/// A line for each site that was refused or is still waiting. Call it once the run's networks are dropped.
pub(crate) fn take_summary() -> Vec<String> {
    let blocked = std::mem::take(&mut *BLOCKED.lock());
    let named = blocked.iter().take(MAX_IN_SUMMARY);
    let mut lines: Vec<_> = named.map(|(site, cause)| cause.summary(site)).collect();
    if blocked.len() > MAX_IN_SUMMARY {
        let others = count(blocked.len() - MAX_IN_SUMMARY, "other site");
        lines.push(format!("{others} could not be reached. `countersign audit list` has them."));
    }
    lines
}
