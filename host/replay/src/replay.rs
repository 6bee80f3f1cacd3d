//! Going through an export in order, and keeping each session's history and each limit's count on the way.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::Path;

use countersign_consent::limit::{self, Charge, Tallies};
use countersign_consent::session_history::ReadKind;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::time::Moment;
use countersign_consent::{Reason, Result};
use countersign_ledger::audit::{Entry, Event, ExportReader, Kind, SessionHistories};
use countersign_policy::{self as policy, Policy};

use crate::call::LoggedCall;
use crate::change::Change;
use crate::judge::Judge;
use crate::outcome::{Outcome, Strictness};
use crate::report::{Replay, Totals};

/// A placeholder, because the log does not say where the state directory was. Calls that touched it were
/// logged as refused, and stay refused in a replay.
const NO_STATE_DIRECTORY: &str = "/countersign-state-directory";

/// The refusals that no change of the account's policy can lift.
const REFUSED_UNDER_ANY_POLICY: [Reason; 4] =
    [Reason::StateDirectory, Reason::HumanOnly, Reason::ManifestForbids, Reason::OutsideRun];

pub struct Policies {
    /// Cedar text, by file name.
    pub old: BTreeMap<String, String>,
    pub new: BTreeMap<String, String>,
    /// Where the paths in rules led when they were signed.
    pub links: BTreeMap<String, String>,
}

/// Compares the calls from `since` on. Earlier ones still add to histories and limits.
pub fn replay(
    Policies { old, new, links }: Policies,
    mut export: ExportReader<impl BufRead>,
    since: Option<Moment>,
) -> Result<Replay> {
    let (old_rules, new_rules) = (policy::parse(&old, None)?, policy::parse(&new, None)?);
    let loosened = policy::loosened_rules(&old_rules, &new_rules, &links)?;
    let load = |policies| {
        let snapshot = Snapshot { policies, links: links.clone(), ..Snapshot::default() };
        Policy::load(&snapshot, Path::new(NO_STATE_DIRECTORY))
    };
    let mut replayer = Replayer {
        judge: Judge::new(load(old)?, load(new)?),
        histories: SessionHistories::default(),
        tallies: Default::default(),
        since: since.unwrap_or(Moment(0)),
        totals: Totals::default(),
    };
    while let Some(mut entry) = export.next_entry()? {
        replayer.totals.entries += 1;
        if entry.event.kind == Kind::Call {
            replayer.replay_call(&mut entry);
        }
        replayer.histories.note(&entry.event);
    }
    Ok(replayer.totals.finish(export.last_entry, replayer.judge.evaluated, loosened))
}

struct Replayer {
    judge: Judge,
    /// What was really read, which is the same for both policies.
    histories: SessionHistories,
    /// Under the old policy, and under the new one.
    tallies: [Tallies; 2],
    since: Moment,
    totals: Totals,
}

impl Replayer {
    fn replay_call(&mut self, entry: &mut Entry) {
        let (event, now) = (&entry.event, entry.time);
        let is_compared = now >= self.since && is_first_entry_of_call(event);
        if !is_compared && !event.is_allowed_call() {
            return;
        }
        let Some(call) = LoggedCall::new(event, self.histories.before(event)) else {
            self.totals.without_effects += usize::from(is_compared);
            return;
        };
        if REFUSED_UNDER_ANY_POLICY.iter().any(|reason| is_refused_as(event, *reason)) {
            return self.totals.add(entry, None);
        }
        let outcomes = self.judge.outcomes(&call);
        let charges = outcomes.each_ref().map(|outcome| charges(outcome, event));
        if is_compared {
            let [old, new] =
                [0, 1].map(|side| match self.tallies[side].exceeded(&charges[side], now) {
                    exceeded if exceeded.is_empty() => Cow::Borrowed(&outcomes[side]),
                    exceeded => Cow::Owned(outcomes[side].past(exceeded)),
                });
            let was_forbidden = is_refused_as(event, Reason::PolicyForbids);
            // The log does not say whether a plugin can leave places out of a read, but a refusal that
            // leaving them out would have avoided shows that it cannot.
            let cannot_be_narrowed = was_forbidden
                && old.strictness != Strictness::Refuse
                && old.not_narrowed().strictness == Strictness::Refuse;
            let (old, new) = match cannot_be_narrowed {
                true => (old.not_narrowed(), new.not_narrowed()),
                false => (&*old, &*new),
            };
            self.totals.add(entry, Change::between(old, new));
            self.totals.unexplained_refusals +=
                usize::from(was_forbidden && old.strictness != Strictness::Refuse);
        }
        if event.is_allowed_call() {
            self.tallies.iter_mut().zip(&charges).for_each(|(tally, call)| tally.count(call, now));
        }
        // Earlier releases did not log that a read was of a secret.
        if event.details.is_none() && outcomes.iter().any(|outcome| outcome.reads_secret) {
            entry.event.reads = Some(ReadKind::Secret);
        }
    }
}

/// A call that asks is logged again when it runs, is denied or is cancelled. Only its first entry is
/// compared, so that it counts once.
fn is_first_entry_of_call(event: &Event) -> bool {
    event.outcome.as_deref() == Some("asked")
        || (event.subject.is_none() && !is_refused_as(event, Reason::CallCancelled))
}

fn is_refused_as(event: &Event, reason: Reason) -> bool {
    event.reason.as_deref() == Some(reason.word())
}

fn charges(outcome: &Outcome, event: &Event) -> Vec<Charge> {
    let mut charges = outcome.charges.clone();
    limit::raise_to(&mut charges, &event.counted);
    charges
}
