//! Recording a covered call. In one transaction the ledger checks that the view and the cover still
//! hold, spends the cover, and logs the call.

use countersign_consent::Result;
use countersign_consent::ids::ApprovalId;
use countersign_consent::readset::receipt::Attempt;
use countersign_ledger::{Commit, Committed};

use super::cover::{Covered, Uncovered};
use super::plan::Planned;
use crate::host::Host;

pub enum Record {
    Done(Recorded),
    /// An identical call has an approval that should be spent first or an unknown outcome, or a
    /// limit has no room for the call.
    AskFirst(Uncovered),
    /// A person denied the last identical call, and the agent has yet to be told.
    Denied {
        approval: ApprovalId,
        why: Option<String>,
    },
    /// Authority has changed since the view. The call has to be judged again.
    OutOfDate,
}

/// A call that may run, once.
pub struct Recorded {
    covered: Covered,
    committed: Committed,
}

pub fn record(covered: Covered, host: &Host) -> Result<Record> {
    let _span = tracing::debug_span!("record").entered();
    let call = covered.planned().for_ledger(covered.session());
    Ok(match host.ledger.commit(&call, covered.authorization())? {
        Commit::Recorded(committed) => Record::Done(Recorded { covered, committed }),
        Commit::AskFirst => Record::AskFirst(covered.set_aside()),
        Commit::Denied { approval, why } => Record::Denied { approval, why },
        Commit::OutOfDate => Record::OutOfDate,
    })
}

impl Recorded {
    pub(crate) fn planned(&self) -> &Planned {
        self.covered.planned()
    }

    /// For a read from a set, the attempt that its receipt will be about.
    pub(crate) fn attempt(&self) -> Option<&Attempt> {
        self.committed.attempt()
    }

    pub(super) fn into_parts(self) -> (Covered, Committed) {
        (self.covered, self.committed)
    }
}
