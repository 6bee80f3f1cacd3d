//! Putting a call to a person, or finding that one has signed it already.

use countersign_consent::Result;
use countersign_consent::ids::ApprovalId;
use countersign_ledger::{Answer, Question, Waiter};

use super::cover::{Covered, Uncovered};
use super::{classification_offers, prompt};
use crate::host::Host;

#[expect(clippy::large_enum_variant, reason = "it is matched at once, and never stored")]
pub enum Asked {
    /// A person has signed exactly what the call would do now.
    Approved(Covered),
    /// The request waits for a person, for these reasons.
    Waiting {
        waiter: Waiter,
        why: String,
    },
    Denied {
        approval: ApprovalId,
        why: Option<String>,
    },
    /// Authority has changed since the view. The call has to be judged again.
    OutOfDate,
}

/// Only here are files hashed and a preview made, since most calls need neither.
pub fn ask(uncovered: Uncovered, host: &Host) -> Result<Asked> {
    let _span = tracing::debug_span!("ask").entered();
    let Uncovered { planned, session, is_covered } = &uncovered;
    let mut draft = prompt::draft(planned, session, host)?;
    classification_offers::add(&mut draft, planned, session, host)?;
    let question = Question {
        draft: &draft,
        needs: planned.permitted().needs(),
        is_covered: *is_covered,
        is_confined: planned.described().is_confined(),
    };
    Ok(match host.ledger.ask(&planned.for_ledger(session), &question)? {
        Answer::Approved { id, intent } => Asked::Approved(uncovered.approved(id, intent)),
        Answer::Waiting { waiter, why } => Asked::Waiting { waiter, why },
        Answer::Denied { approval, why } => Asked::Denied { approval, why },
        Answer::OutOfDate => Asked::OutOfDate,
    })
}
