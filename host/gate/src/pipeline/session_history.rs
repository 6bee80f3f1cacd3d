//! The part that a session's history plays in a call: what the call is judged on, and what it will add.

use std::sync::Arc;

use countersign_consent::decide::Gap;
use countersign_consent::effect::Effect;
use countersign_consent::session_history::{ReadKind, SessionHistory};
use countersign_ledger::CallHistory;
use countersign_policy::{HistoryReason, Ruling};

/// The history that a call is judged on.
#[derive(Clone)]
pub(super) enum JudgedOn {
    /// No rule asks about it, or the call is only being explained.
    Nothing,
    History(Arc<SessionHistory>),
    /// The agent cannot work without its model, which has seen all that the session has read anyway.
    ModelService,
}

impl JudgedOn {
    pub(super) fn history(&self) -> Option<&Arc<SessionHistory>> {
        if let Self::History(history) = self { Some(history) } else { None }
    }
}

/// What policy's rulings on a call say about the history.
pub(super) struct HistoryRulings {
    judged_on: JudgedOn,
    reads: Option<ReadKind>,
    reasons: Vec<HistoryReason>,
    /// The effects as they would be if the history had not made any of them each-time. It is `None` if
    /// `reasons` is empty.
    effects_before: Option<Vec<Effect>>,
}

impl HistoryRulings {
    pub(super) fn of(rulings: &[Ruling], judged_on: &JudgedOn) -> Self {
        let reads = if rulings.iter().any(|ruling| ruling.reads_secret) {
            Some(ReadKind::Secret)
        } else if matches!(judged_on, JudgedOn::ModelService) {
            Some(ReadKind::ModelService)
        } else {
            rulings.iter().all(|ruling| ruling.is_routine).then_some(ReadKind::Routine)
        };
        let reasons: Vec<_> = rulings.iter().flat_map(|it| it.history_reasons.clone()).collect();
        let effects_before = (!reasons.is_empty())
            .then(|| rulings.iter().map(Ruling::effect_before_history).collect());
        Self { judged_on: judged_on.clone(), reads, reasons, effects_before }
    }

    pub(super) fn for_ledger(&self) -> CallHistory<'_> {
        CallHistory {
            judged_on: self.judged_on.history().map(|history| &**history),
            reads: self.reads,
            effects_before: self.effects_before.as_deref(),
        }
    }

    /// The reason as a prompt gives it, with what the session has read if a rule insists because of that.
    pub(super) fn sentence(&self, gap: &Gap) -> String {
        let is_it = |reason: &&HistoryReason| *gap == Gap::PerAct(reason.mark.clone());
        match self.reasons.iter().find(is_it) {
            Some(HistoryReason { mark, cause }) => {
                Gap::PerAct(format!("{mark}: {cause}")).sentence()
            }
            None => gap.sentence(),
        }
    }
}
