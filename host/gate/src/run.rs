//! Taking one call through the pipeline, again and again until it is recorded or has another outcome.

use std::sync::Arc;
use std::time::{Duration, Instant};

use countersign_consent::effect::Effect;
use countersign_consent::ids::ApprovalId;
use countersign_consent::{Reason, Refusal, Result};
use countersign_ledger::audit::CallDetails;
use countersign_ledger::{StopWaiting, View, Waiter};

use crate::action::HostAction;
use crate::call::{Call, Caller, Interruption, Outcome};
use crate::host::Host;
use crate::pipeline::{self, Asked, Cover, Planning, Record, Recorded};
use crate::server::Server;
use crate::upstream::Upstream;
use crate::waiting::{HeldCall, Waited, cancelled};

/// A call is judged again whenever grants or policy change meanwhile, but not for ever.
pub(crate) const MAX_PASSES: usize = 1000;

/// What the gate is asked to let happen.
#[derive(Clone, Copy)]
pub(crate) enum Request<'a> {
    Call {
        server: &'a Server,
        upstream: Option<&'a dyn Upstream>,
        call: &'a Call,
        while_held: &'a dyn Fn(&ApprovalId),
    },
    /// A call that the agent's client will carry out. `on_hold` is told whenever it begins to wait.
    ClientCall {
        server: &'a Server,
        call: &'a Call,
        on_hold: &'a dyn Fn(&ApprovalId),
    },
    Action(&'a HostAction),
}

/// One call on its way through the pipeline.
pub(crate) struct Run<'a> {
    pub(crate) host: &'a Host,
    pub(crate) request: Request<'a>,
    pub(crate) caller: &'a Caller<'a>,
    pub(crate) observer: Option<&'a pipeline::Observer>,
    /// What the call was last found to do, for the log if it is refused.
    pub(crate) effects: Vec<Effect>,
    pub(crate) details: Option<CallDetails>,
}

pub(crate) enum Decided {
    Recorded(Box<Recorded>),
    /// The call will not run now: it is pending, or a person has denied it.
    NotRun(Outcome),
}

/// How one pass through the pipeline ended.
enum Pass {
    Decided(Decided),
    Waiting { waiter: Waiter, why: String },
    OutOfDate,
}

impl Run<'_> {
    /// Every pass starts from the beginning, so a call that runs after a wait is checked against the
    /// files, the tools and the policy of that moment.
    ///
    /// The first pass uses the cached view, to save a read of the ledger. That is safe because the ledger
    /// records nothing under a view that is out of date.
    pub(crate) fn until_decided(&mut self, began: Instant) -> Result<Decided> {
        let mut view = self.host.cached_view().map_or_else(|| self.host.view(), Ok)?;
        // A held call stays here during the next pass, so that it keeps its place among identical calls.
        let mut held = None;
        for _ in 0..MAX_PASSES {
            match self.pass(&view) {
                Ok(Pass::Decided(decided)) => return Ok(decided),
                Ok(Pass::Waiting { waiter, why }) => {
                    let held = held.insert(HeldCall {
                        host: self.host,
                        waiter,
                        why,
                        on_drop: self.after_waiting(),
                    });
                    let until = self.hold_until(began, &view);
                    if let Request::ClientCall { on_hold, .. } = self.request
                        && Instant::now() < until
                    {
                        on_hold(held.waiter.approval());
                    }
                    let while_held = match self.request {
                        Request::Call { while_held, .. } => while_held,
                        Request::ClientCall { .. } | Request::Action(_) => &|_: &ApprovalId| (),
                    };
                    if let Waited::Over(outcome) = held.wait(self.caller, until, while_held)? {
                        return Ok(Decided::NotRun(outcome));
                    }
                }
                // Join again, in case the view is out of date because this host's session has ended.
                Ok(Pass::OutOfDate) => drop(self.host.join()?),
                // A refusal is believed only if the view that it came from is still current.
                Err(refusal) if self.host.view()?.revision == view.revision => return Err(refusal),
                Err(_) => {}
            }
            view = self.host.view()?;
        }
        Err(keeps_changing())
    }

    /// A hook exits after each call, so its request has to outlive it.
    fn after_waiting(&self) -> StopWaiting {
        match self.request {
            Request::ClientCall { .. } => StopWaiting::KeepAfterExit,
            Request::Call { .. } | Request::Action(_) => StopWaiting::KeepWhileHostRuns,
        }
    }

    fn hold_until(&self, began: Instant, view: &View) -> Instant {
        let hold = self.caller.hold.unwrap_or(view.snapshot.settings.hold);
        let until = began + Duration::from_secs(hold.0.min(u32::MAX.into()));
        self.caller.deadline.map_or(until, |deadline| deadline.min(until))
    }

    /// The pipeline, as far as the commit.
    fn pass(&mut self, view: &Arc<View>) -> Result<Pass> {
        let host = self.host;
        let described = match self.request {
            Request::Call { server, upstream, call, .. } => {
                let target = pipeline::target(host, view, server, upstream, call)?;
                pipeline::describe(target, call.clone())?
            }
            Request::ClientCall { server, call, .. } => {
                pipeline::describe(pipeline::target(host, view, server, None, call)?, call.clone())?
            }
            Request::Action(action) => {
                pipeline::describe_action(pipeline::action_target(host, view, action)?, action)?
            }
        };
        self.effects = described.effects().cloned().collect();
        self.details = Some(pipeline::details_of(&described, &[]));
        let is_own = |path: &str| match self.request {
            Request::ClientCall { .. } => host.has_let_client_make(path),
            Request::Call { .. } | Request::Action(_) => host.has_made(path),
        };
        let permitted = pipeline::permit_observed(described, &is_own, self.observer)?;
        let Planning::Done(planned) = pipeline::plan(permitted, host)? else {
            return Ok(Pass::OutOfDate);
        };
        if (self.caller.interruption)() == Some(Interruption::Cancelled) {
            return Err(cancelled());
        }
        let mut cover = pipeline::cover(planned, host)?;
        loop {
            let covered = match cover {
                Cover::Found(covered) => covered,
                Cover::Missing(uncovered) => match pipeline::ask(uncovered, host)? {
                    Asked::Approved(covered) => covered,
                    Asked::Waiting { waiter, why } => return Ok(Pass::Waiting { waiter, why }),
                    Asked::Denied { approval, why } => return Ok(denied(approval, why)),
                    Asked::OutOfDate => return Ok(Pass::OutOfDate),
                },
            };
            match pipeline::record(covered, host)? {
                Record::Done(recorded) => {
                    return Ok(Pass::Decided(Decided::Recorded(Box::new(recorded))));
                }
                Record::AskFirst(uncovered) => cover = Cover::Missing(uncovered),
                Record::Denied { approval, why } => return Ok(denied(approval, why)),
                Record::OutOfDate => return Ok(Pass::OutOfDate),
            }
        }
    }
}

fn denied(approval: ApprovalId, why: Option<String>) -> Pass {
    Pass::Decided(Decided::NotRun(Outcome::Denied { approval, why }))
}

pub(crate) fn keeps_changing() -> Refusal {
    Reason::StoreBusy
        .because("grants or settings kept changing while the call was judged. Try again.")
}
