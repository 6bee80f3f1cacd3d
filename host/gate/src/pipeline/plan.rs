//! Planning a provider's write, so that a person signs the very operation that the host would carry out.

use std::sync::Arc;

use countersign_consent::effect::{Effect, only_connects};
use countersign_consent::intent::Plan;
use countersign_consent::readset::{DescribedRead, ObservedSource};
use countersign_consent::session::Session;
use countersign_consent::session_history::SessionHistory;
use countersign_consent::{Digest, Json, Result};
use countersign_ledger::{CallRecord, Executor};
use countersign_providers::{Provider, ProviderCall};

use super::describe::Described;
use super::paths::locate;
use super::permit::Permitted;
use super::target::{Live, Runner, nothing_to_run};
use crate::call::Method;
use crate::host::Host;

/// A permitted call about which everything is settled but its cover.
pub struct Planned {
    permitted: Permitted,
    /// Only a provider's write has one.
    plan: Option<Plan>,
    /// What identical calls share: server, tool and arguments, whatever the order of their keys.
    key: Digest,
}

pub fn plan(permitted: Permitted, host: &Host) -> Result<Planned> {
    let _span = tracing::debug_span!("plan").entered();
    let (target, call) = (permitted.described().target(), permitted.described().call());
    let mut identity =
        Json::of(&(&target.server, &call.name, call.method != Method::CallTool)).text();
    identity.extend([&*call.arguments].into_iter().chain(&call.continuation).map(Json::canonical));
    if target.runner == Runner::Host {
        // This also keeps them apart from the calls of a configured server that is named `run`.
        identity += &Json::of(&permitted.effects()).text();
    }
    let mut planned = Planned { key: Digest::of(identity), plan: None, permitted };
    if planned.described().target().runner == Runner::Provider {
        let (provider, call) = planned.provider(host)?;
        let mut examination = planned.described().examine();
        let plan =
            provider.plan(&call, &mut |operand| locate(&mut examination, call.effects, operand))?;
        drop(examination);
        planned.plan = plan;
    }
    Ok(planned)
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
        DescribedRead {
            server_identity: self.live().binding.digest,
            tool_definition: self.described().tool_definition(),
            effects: self.effects().to_vec(),
        }
    }

    /// Whose data this read would see, as the provider's service says now.
    pub(crate) fn observe(&self, host: &Host) -> Result<ObservedSource> {
        let (provider, call) = self.provider(host)?;
        let source = provider.observe(&call)?;
        Ok(ObservedSource { account: source.account, revision: source.revision })
    }
}
