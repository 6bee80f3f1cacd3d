//! The path from a request to an action.

mod derive;
mod log;
mod prompt;
mod resume;
mod settle;
mod standing;
mod wait;

use std::time::{Duration, Instant};

use countersign_consent::effect::Effect;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::{ApprovalId, RequestId};
use countersign_consent::text::excerpt;
use countersign_consent::time::Seconds;
use countersign_consent::{Delivery, Json, Reason, Refusal, Reply, Result, ensure};
use countersign_ledger::Durability;
use countersign_ledger::attempts::Receipt;
use countersign_ledger::audit::{Event, Kind};

use crate::host::Host;
use crate::server::Server;
use crate::{Gate, Upstream};
use settle::Settled;
use wait::Waited;

pub(crate) use derive::{Derived, no_executor};
pub use resume::Resumed;
pub use settle::Cleared;
pub use standing::covers_held;

/// The name under which a resource read is gated, in policies, prompts and the audit log.
const RESOURCE_READ: &str = "resources/read";

#[derive(Debug)]
pub struct Call {
    tool: String,
    arguments: Json,
    reads_resource: bool,
    /// Whether the client itself will carry it out.
    is_released: bool,
    /// The agent's `grant_scope`.
    suggested: Option<ScopeKind>,
    /// The request that this revises, and the number of this revision.
    revision: Option<(RequestId, u32)>,
    /// The approval that this takes up again.
    resumes: Option<ApprovalId>,
}

impl Call {
    /// The argument by which an agent suggests a scope.
    pub const GRANT_SCOPE: &str = "grant_scope";

    pub fn tool(tool: String, arguments: Json) -> Self {
        Self {
            tool,
            arguments,
            reads_resource: false,
            is_released: false,
            suggested: None,
            revision: None,
            resumes: None,
        }
    }

    /// A call that the host only clears. The audit log says that it was `released`, and no receipt follows.
    pub fn released(tool: String, arguments: Json) -> Self {
        Self { is_released: true, ..Self::tool(tool, arguments) }
    }

    pub fn resource(uri: &str) -> Self {
        let arguments = Json::Object(vec![("uri".to_owned(), uri.into())]);
        Self { reads_resource: true, ..Self::tool(RESOURCE_READ.to_owned(), arguments) }
    }
}

/// Whoever is waiting for the answer.
pub struct Caller<'a> {
    /// How long to hold the call for a person. None for the setting.
    pub hold: Option<Seconds>,
    pub interruption: &'a dyn Fn() -> Option<Interruption>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// The client no longer wants this call.
    Cancelled,
    /// The client is going away, so there is no point in holding it.
    Leaving,
}

#[derive(Debug)]
pub enum Outcome {
    Ran(Reply),
    Pending {
        approval: ApprovalId,
        why: String,
    },
    Denied {
        approval: ApprovalId,
        why: Option<String>,
    },
    Refused(Refusal),
    /// A write was sent, and no answer came.
    Unknown(Refusal),
}

/// How far [`Gate::begin`] took a call.
pub enum Progress {
    Over(Outcome),
    /// It is recorded and owes no receipt, so all that is left is to send it upstream.
    Sendable(Cleared),
}

impl Outcome {
    /// Of a call that owes no receipt.
    pub fn of(delivery: Delivery) -> Self {
        match delivery {
            Delivery::Answered(reply) => Self::Ran(reply),
            Delivery::NotSent(refusal) | Delivery::Lost(refusal) => Self::Refused(refusal),
        }
    }
}

impl Gate {
    /// Takes one call from request to result. `upstream` is none for a provider.
    pub fn call(
        &self,
        server: &Server,
        upstream: Option<&dyn Upstream>,
        call: Call,
        caller: &Caller,
    ) -> Outcome {
        match self.begin(server, upstream, call, caller) {
            Progress::Over(outcome) => outcome,
            Progress::Sendable(cleared) => Outcome::of(send(upstream, cleared)),
        }
    }

    /// As [`Gate::call`], for an edge that can pass on a read's answer without a thread waiting for it.
    pub fn begin(
        &self,
        server: &Server,
        upstream: Option<&dyn Upstream>,
        mut call: Call,
        caller: &Caller,
    ) -> Progress {
        let (began, mut effects) = (Instant::now(), Vec::new());
        let progress = self.host().and_then(|host| {
            let progress = host.run(server, upstream, &mut call, caller, &mut effects);
            progress.inspect_err(|refusal| host.record_refusal(server, &call, &effects, refusal))
        });
        let progress = progress.unwrap_or_else(|refusal| Progress::Over(Outcome::Refused(refusal)));
        log::call(server, &call, &progress, began);
        progress
    }
}

fn send(upstream: Option<&dyn Upstream>, cleared: Cleared) -> Delivery {
    upstream.map_or_else(|| Delivery::NotSent(no_executor()), |upstream| upstream.send(cleared))
}

impl Host {
    /// Each round derives the call afresh, so what runs after a wait is checked against the files,
    /// the tools and the policy of that moment. `effects` is left holding what was found.
    fn run(
        &self,
        server: &Server,
        upstream: Option<&dyn Upstream>,
        call: &mut Call,
        caller: &Caller,
        effects: &mut Vec<Effect>,
    ) -> Result<Progress> {
        let began = Instant::now();
        // Settling checks the snapshot, so the first round may assume the one that was last seen, which
        // spares a transaction. A provider is asked nothing on an assumption.
        let mut assumed = upstream.and_then(|_| self.last_in_force());
        // Kept until the next round has settled, so that this call stays the newest waiter.
        let mut _place = None;
        loop {
            let is_assumed = assumed.is_some();
            let in_force = assumed.take().map_or_else(|| self.in_force(), Ok)?;
            let derived = self.derive(in_force.clone(), server, upstream, call, effects);
            let derived = match derived.and_then(|derived| unless_sets_only(server, derived)) {
                Err(_) if is_assumed && !self.in_force()?.is(&in_force) => continue,
                derived => derived?,
            };
            let wanted = (caller.interruption)() != Some(Interruption::Cancelled);
            ensure!(wanted, Reason::CallCancelled, "the client cancelled the call");
            let asked = match self.settle(&derived, call)? {
                Settled::Cleared(cleared) => return Ok(self.execute(cleared, &derived, upstream)),
                Settled::Denied { approval, why } => {
                    return Ok(Progress::Over(Outcome::Denied { approval, why }));
                }
                Settled::SnapshotMoved => continue,
                Settled::Asked(asked) => asked,
            };
            let hold = caller.hold.unwrap_or(derived.in_force.snapshot.settings.hold);
            let place = _place.insert(self.take_place(asked));
            match place.wait(caller, Duration::from_secs(hold.0).saturating_sub(began.elapsed()))? {
                Waited::TryAgain => {}
                Waited::Over(outcome) => return Ok(Progress::Over(outcome)),
            }
        }
    }

    fn execute(
        &self,
        cleared: Cleared,
        derived: &Derived,
        upstream: Option<&dyn Upstream>,
    ) -> Progress {
        let attempt = cleared.attempt();
        let delivery = match &derived.binding.provider {
            Some(provider) => provider.execute(
                &derived.binding.provider_call(
                    &self.store,
                    cleared.tool(),
                    cleared.arguments(),
                    cleared.effects(),
                ),
                cleared.plan(),
            ),
            None if attempt.is_none() => return Progress::Sendable(cleared),
            None => send(upstream, cleared),
        };
        let Some(entry) = attempt else { return Progress::Over(Outcome::of(delivery)) };
        let (receipt, outcome) = match delivery {
            Delivery::Answered(reply) if reply.is_failure() => {
                (Receipt::Failed, Outcome::Ran(reply))
            }
            Delivery::Answered(reply) => (Receipt::Done, Outcome::Ran(reply)),
            Delivery::NotSent(refusal) => (Receipt::Failed, Outcome::Refused(refusal)),
            Delivery::Lost(refusal) => (Receipt::Unknown, Outcome::Unknown(refusal)),
        };
        // An attempt that is left without a receipt comes to count as unknown, which is the safe side.
        if let Err(refusal) =
            self.store.write(Durability::Buffered, |tx| tx.add_receipt(entry, receipt))
        {
            tracing::warn!(reason = %refusal.reason, entry, "a receipt could not be stored");
        }
        Progress::Over(outcome)
    }

    pub(crate) fn record_refusal(
        &self,
        server: &Server,
        call: &Call,
        effects: &[Effect],
        refusal: &Refusal,
    ) {
        if refusal.reason == Reason::StoreBusy {
            return;
        }
        let recorded = self.store.write(Durability::Buffered, |tx| {
            let session = self.attend(tx).ok().map(|(_, session)| session);
            tx.record(
                call_event(&server.spec.name, call, effects, session.as_ref())
                    .refused(refusal.reason),
            )
        });
        if let Err(failure) = recorded {
            tracing::warn!(reason = %failure.reason, "a refusal could not be recorded");
        }
    }
}

fn unless_sets_only(server: &Server, derived: Derived) -> Result<Derived> {
    let config = derived.in_force.snapshot.servers.get(&server.spec.name);
    let detail = "this source is read through read sets alone. Suggest one with \
                  countersign_readset_suggest, for the person to approve.";
    ensure!(!config.is_some_and(|config| config.sets_only), Reason::SetsOnly, detail);
    Ok(derived)
}

pub(crate) fn call_event(
    server: &str,
    call: &Call,
    effects: &[Effect],
    session: Option<&countersign_consent::session::Session>,
) -> Event {
    Event {
        actor: session.map(|session| session.actor.clone()),
        session: session.map(|session| session.id.clone()),
        server: Some(server.to_owned()),
        tool: Some(excerpt(&call.tool, 128)),
        effects: effects.iter().map(Into::into).collect(),
        ..Event::new(Kind::Call)
    }
}

fn denial(approval: countersign_ledger::approvals::Approval) -> Outcome {
    Outcome::Denied { approval: approval.id, why: approval.denial }
}
