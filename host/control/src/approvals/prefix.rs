//! Finding a request by the start of its id.

use countersign_consent::admit::Status;
use countersign_consent::ids::{ApprovalId, Id};
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Reason, Refusal, Result};

use super::Approvals;

const MAX_NAMED: usize = 5;

impl Approvals {
    /// The one request whose id starts like this, with or without `ap_`. A person picks a prefix by
    /// looking at the queue, so requests that have left it count only if none in it matches.
    pub fn resolve(&self, prefix: &str) -> Result<ApprovalId> {
        let missing = || {
            let detail =
                format!("there is no request {}. See `countersign pending`.", quoted(prefix));
            Reason::ApprovalNotFound.because(detail)
        };
        let start = start_of::<ApprovalId>(prefix).ok_or_else(missing)?;
        let mut found = self.ledger.requests_starting_with(&start)?;
        if found.iter().any(|(_, status)| *status == Status::Pending) {
            found.retain(|(_, status)| *status == Status::Pending);
        }
        match &found[..] {
            [] => Err(missing()),
            [(id, _)] => Ok(id.clone()),
            _ => Err(ambiguous(prefix, found.iter().map(|(id, _)| id.as_str()))),
        }
    }
}

/// What an id of this kind has to start with to match what was typed. Nothing matches an empty prefix.
pub(crate) fn start_of<T: Id>(typed: &str) -> Option<String> {
    let kind = format!("{}_", T::PREFIX);
    let typed = typed.to_ascii_lowercase();
    let digits = typed.strip_prefix(&kind).unwrap_or(&typed);
    (!digits.is_empty()).then(|| format!("{kind}{digits}"))
}

pub(crate) fn ambiguous<'a>(prefix: &str, ids: impl ExactSizeIterator<Item = &'a str>) -> Refusal {
    let more = ids.len().saturating_sub(MAX_NAMED);
    let more = (more > 0).then(|| format!("{more} more"));
    let named = listed(ids.take(MAX_NAMED).map(str::to_owned).chain(more));
    let detail = format!("{} matches {named}. Type more of the id.", quoted(prefix));
    Reason::ApprovalAmbiguous.because(detail)
}
