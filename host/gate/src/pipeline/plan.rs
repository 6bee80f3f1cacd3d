//! Planning a provider's write, so that a person signs the very operation that the host would carry out.

use std::sync::Arc;

use countersign_components::Role;
use countersign_consent::effect::{Effect, only_connects, only_reads};
use countersign_consent::intent::Plan;
use countersign_consent::readset::{DescribedRead, ObservedSource};
use countersign_consent::session::Session;
use countersign_consent::session_history::SessionHistory;
use countersign_consent::{Digest, Json, Reason, Result, sequence};
use countersign_ledger::{CallRecord, Executor};
use countersign_providers::{Prepared, Provider, ProviderCall, WriteContext, is_prepared};

use super::describe::Described;
use super::paths::locate;
use super::permit::Permitted;
use super::prepare::PreparingReads;
use super::target::{Live, Runner, nothing_to_run};
use crate::call::Method;
use crate::host::Host;

#[expect(clippy::large_enum_variant, reason = "it is matched at once, and never stored")]
pub enum Planning {
    Done(Planned),
    /// Authority has changed since the view. The call has to be judged again.
    OutOfDate,
}

/// A permitted call about which everything is settled but its cover.
pub struct Planned {
    permitted: Permitted,
    /// Only a provider's write has one.
    plan: Option<Plan>,
    /// What the provider read to make that plan, if it read anything.
    prepared: Option<Prepared>,
    /// What identical calls share: server, tool and arguments, whatever the order of their keys.
    key: Digest,
}

pub fn plan(permitted: Permitted, host: &Host) -> Result<Planning> {
    let _span = tracing::debug_span!("plan").entered();
    let (target, call) = (permitted.described().target(), permitted.described().call());
    let mut identity =
        Json::of(&(&target.server, &call.name, call.method != Method::CallTool)).text();
    identity.extend([&*call.arguments].into_iter().chain(&call.continuation).map(Json::canonical));
    if target.runner == Runner::Host {
        // This also keeps them apart from the calls of a configured server that is named `run`.
        identity += &Json::of(&permitted.effects()).text();
    }
    let planned = Planned { key: Digest::of(identity), plan: None, prepared: None, permitted };
    match planned.described().target().runner {
        Runner::Provider => plan_for_provider(planned, host),
        Runner::Server | Runner::Client | Runner::Host => Ok(Planning::Done(planned)),
    }
}

fn plan_for_provider(mut planned: Planned, host: &Host) -> Result<Planning> {
    let (provider, call) = planned.provider(host)?;
    provider.check(&call)?;
    let has_steps = provider.plugin().has(Role::SequencePlanner) && !only_reads(call.effects);
    let earlier = if has_steps { host.ledger.sent_steps(&planned.key)? } else { Vec::new() };
    let session =
        is_prepared(provider.plugin(), call.effects).then(|| host.session()).transpose()?;
    let write = session.as_ref().map(|session| planned.for_ledger(session));
    let reads = write.map(|write| PreparingReads::of(&planned.permitted, write));
    if let Some(reads) = &reads
        && !reads.record(host)?
    {
        return Ok(Planning::OutOfDate);
    }

    let ask_provider = || -> Result<_> {
        let described = planned.described();
        // Each question gets its own examination, whose time must not include the wait for the service.
        let resolve = &mut |operand: &_| described.examine().resolve(operand);
        let prepared = reads.as_ref().map(|_| provider.prepare(&call, &earlier, resolve));
        let prepared = prepared.transpose()?;
        let context = WriteContext { earlier: &earlier, prepared: prepared.as_ref() };
        let mut examination = described.examine();
        let locate = &mut |operand| locate(&mut examination, call.effects, operand);
        Ok((provider.plan(&call, context, locate)?, prepared))
    };
    (planned.plan, planned.prepared) = match (ask_provider(), &reads) {
        (Err(refusal), Some(reads)) => {
            return reads.for_agent(refusal, host)?.map_or(Ok(Planning::OutOfDate), Err);
        }
        (answer, _) => answer?,
    };
    if let Some(why) = sequence::why_it_asks(&earlier) {
        planned.permitted.insist_on_signature(&why);
    }
    Ok(Planning::Done(planned))
}

impl Planning {
    /// For a caller that cannot judge the call again. Only a provider's write can be out of date here.
    pub(crate) fn done(self) -> Result<Planned> {
        match self {
            Self::Done(planned) => Ok(planned),
            Self::OutOfDate => {
                Err(Reason::WorldMoved.because("grants or settings have changed. Try again."))
            }
        }
    }
}

impl Permitted {
    /// What a read set pins of this call without asking its service.
    pub(crate) fn as_read(&self) -> DescribedRead {
        DescribedRead {
            server_identity: self.described().target().state.binding.digest,
            tool_definition: self.described().tool_definition(),
            effects: self.effects().to_vec(),
        }
    }
}

impl Planned {
    pub(super) fn permitted(&self) -> &Permitted {
        &self.permitted
    }

    pub(super) fn described(&self) -> &Described {
        self.permitted.described()
    }

    pub(super) fn live(&self) -> &Live {
        &self.described().target().state
    }

    pub(crate) fn effects(&self) -> &[Effect] {
        self.permitted.effects()
    }

    /// The history that the call was judged on, if policy went by one.
    pub(crate) fn history(&self) -> Option<&Arc<SessionHistory>> {
        self.described().target().history()
    }

    pub(super) fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    pub(super) fn prepared(&self) -> Option<&Prepared> {
        self.prepared.as_ref()
    }

    /// The call as the ledger needs to know it.
    pub(super) fn for_ledger<'a>(&'a self, session: &'a Session) -> CallRecord<'a> {
        let (target, call) = (self.described().target(), self.described().call());
        CallRecord {
            revision: self.live().view.revision,
            session,
            key: self.key,
            server: &target.server,
            tool: &call.name,
            effects: self.effects(),
            charges: self.permitted.charges(),
            executor: match target.runner {
                Runner::Client => Executor::Client,
                Runner::Host if only_connects(self.effects()) => Executor::Proxy,
                Runner::Host | Runner::Server | Runner::Provider => Executor::Host,
            },
            details: Some(self.permitted.details()),
            history: self.permitted.history().for_ledger(),
            resumes: call.resumes.as_ref(),
            revises: call.revises.as_ref(),
        }
    }

    pub(super) fn provider<'a>(
        &'a self,
        host: &'a Host,
    ) -> Result<(&'a Provider, ProviderCall<'a>)> {
        let (described, binding) = (self.described(), &self.live().binding);
        let (provider, _) = binding.provider.as_ref().ok_or_else(nothing_to_run)?;
        let call = ProviderCall {
            state: &host.state,
            server: &binding.identity.name,
            paths: binding.classifier.paths(),
            tool: &described.call().name,
            arguments: described.arguments(),
            effects: self.effects(),
            restricted: Some(self.permitted.restricted().clone()),
        };
        Ok((provider, call))
    }

    /// What a read set pins of this call without asking its service.
    pub(crate) fn as_read(&self) -> DescribedRead {
        self.permitted.as_read()
    }

    /// Whose data this read would see, as the provider's service says now.
    pub(crate) fn observe(&self, host: &Host) -> Result<ObservedSource> {
        let (provider, call) = self.provider(host)?;
        let source = provider.observe(&call)?;
        Ok(ObservedSource { account: source.account, revision: source.revision })
    }
}
