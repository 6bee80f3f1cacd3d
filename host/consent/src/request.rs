//! Decisions about a request that has been put to a person: what a later identical call is told, when
//! a waiting call goes on, and what resuming the request means. A ledger runs these in its transactions.

use crate::admit::Status;
use crate::ids::RequestId;
use crate::time::{Moment, Seconds};
use crate::{Digest, Json, Reason, Refusal};

/// The argument by which an agent suggests a scope. The host removes it before a call is held or run.
pub const GRANT_SCOPE: &str = "grant_scope";

/// How long an earlier try at the same call is worth mentioning on a prompt.
const RECENT: Seconds = Seconds(600);

/// What became of the last request for an identical call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Earlier {
    pub status: Status,
    /// When it got this status.
    pub changed: Moment,
    /// Whether a later identical call has been given the denial.
    pub denial_told: bool,
}

impl Earlier {
    /// Whether the next identical call must be told of a denial. A client may have stopped waiting
    /// without saying so, and would otherwise never hear the person's answer.
    pub fn owes_denial(&self, kept_for: Seconds, now: Moment) -> bool {
        self.status == Status::Denied && !self.denial_told && now < self.changed.plus(kept_for)
    }

    fn sentence(&self, repeats_unknown: bool, now: Moment) -> Option<String> {
        if now >= self.changed.plus(RECENT) {
            return None;
        }
        let ago = self.changed.until(now).roughly();
        Some(match self.status {
            Status::Spent if !repeats_unknown => format!("An identical call just ran, {ago} ago."),
            Status::Denied => format!("An identical call was denied {ago} ago."),
            Status::Stale => {
                "A file or tool that it touches changed since it was last asked.".into()
            }
            Status::Outdated => {
                "Settings, policies or keys changed since it was last asked.".into()
            }
            Status::Expired => "An earlier request for it expired unused.".into(),
            _ => return None,
        })
    }
}

/// The sentences about a call's past that open the reasons on its prompt. `repeats_unknown` says that
/// an identical write was sent and never answered.
pub fn history(
    earlier: Option<Earlier>,
    revision: u32,
    repeats_unknown: bool,
    now: Moment,
) -> Vec<String> {
    let mut sentences = Vec::new();
    if repeats_unknown {
        sentences.push(
            "An identical write was sent and its outcome is unknown: it may have happened already."
                .to_owned(),
        );
    }
    sentences.extend(earlier.and_then(|earlier| earlier.sentence(repeats_unknown, now)));
    if revision > 1 {
        sentences.push(format!("This is revision {revision} of the request."));
    }
    sentences
}

/// What a call that waits on a request should do now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WaitStep {
    /// The person has not decided.
    KeepWaiting,
    /// It is approved, but an identical call that arrived later gets to spend the approval.
    LetNewerCallRun,
    /// Something changed that may let the call run, or make it a new question.
    TryAgain,
    Denied,
    Over(Refusal),
}

/// The newest of several identical calls is the one that a client is most likely still waiting for.
pub fn wait_step(status: Status, has_newer_waiter: bool) -> WaitStep {
    match status {
        Status::Pending => WaitStep::KeepWaiting,
        Status::Granted if has_newer_waiter => WaitStep::LetNewerCallRun,
        Status::Granted | Status::Released | Status::Spent | Status::Stale | Status::Outdated => {
            WaitStep::TryAgain
        }
        Status::Denied => WaitStep::Denied,
        Status::Expired | Status::Withdrawn | Status::Revised => WaitStep::Over(over(status)),
    }
}

/// A stored request that an agent wants to resume.
pub struct Resumable {
    pub id: RequestId,
    pub status: Status,
    /// The highest revision that this request has had.
    pub last_revision: u32,
    /// The arguments are deleted when a request ends.
    pub arguments: Option<Json>,
    /// The person's reason, if they denied it and gave one.
    pub denial: Option<String>,
}

/// What resuming a request comes to. None of these approves anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resumption {
    /// Make the same call again.
    Same {
        arguments: Json,
    },
    /// Make the call with other arguments, as this revision of the request.
    Revised {
        arguments: Json,
        revises: (RequestId, u32),
    },
    Denied {
        why: Option<String>,
    },
    Over(Refusal),
}

/// A request can be revised while it is open, and after a denial.
pub fn resume(request: Resumable, given: Option<Json>) -> Resumption {
    let is_denied = request.status == Status::Denied;
    match (request.arguments, given) {
        (Some(held), None) => Resumption::Same { arguments: held },
        (Some(held), Some(given)) if are_same(&given, &held) => {
            Resumption::Same { arguments: held }
        }
        (held, Some(arguments)) if held.is_some() || is_denied => {
            Resumption::Revised { arguments, revises: (request.id, request.last_revision + 1) }
        }
        _ if is_denied => Resumption::Denied { why: request.denial },
        _ => Resumption::Over(over(request.status)),
    }
}

fn are_same(given: &Json, held: &Json) -> bool {
    let mut given = given.clone();
    // Held arguments keep a `grant_scope` only if it is the tool's own argument.
    if held.get(GRANT_SCOPE).is_none() {
        given.remove(GRANT_SCOPE);
    }
    given.canonical() == held.canonical()
}

/// Whether a request is for a method of the protocol, such as `resources/read`, and not for a tool. No
/// server defines a method, so the digest of its name stands in for a definition.
pub fn is_protocol_method(name: &str, definition: &Digest) -> bool {
    Digest::of(name) == *definition
}

/// What an agent is told of an id that is unknown, or is another session's.
pub fn missing() -> Refusal {
    Reason::ApprovalNotFound.because("this session has no request with that id")
}

/// What an agent is told of a request that can no longer run.
pub fn over(status: Status) -> Refusal {
    const AGAIN: &str = "Make the call again if it is still wanted.";
    match status {
        Status::Spent => Reason::ApprovalSpent.because("that request has been run already"),
        Status::Expired => {
            Reason::ApprovalExpired.because(format!("that request expired. {AGAIN}"))
        }
        Status::Withdrawn => {
            Reason::ApprovalWithdrawn.because(format!("that request was withdrawn. {AGAIN}"))
        }
        _ => {
            let Refusal { reason, detail } = status.undecidable();
            reason.because(format!("{detail}. {AGAIN}"))
        }
    }
}
