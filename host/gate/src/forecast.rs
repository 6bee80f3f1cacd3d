//! For a hook: what another host will make of an MCP call, so that the person is asked once at most.

use std::sync::Arc;

use countersign_consent::decide::{CallContext, Verdict, decide, replaces_client_prompt};
use countersign_consent::{Digest, Result};
use countersign_ledger::RunningServer;

use crate::call::Call;
use crate::gate::Gate;
use crate::pipeline::{self, Runner, Target};
use crate::server::Server;

impl Gate {
    pub fn running_servers(&self) -> Result<Vec<RunningServer>> {
        self.host()?.ledger.running_servers()
    }

    /// Whether the client's own prompt for this call is needless: its host will refuse it, ask a person,
    /// or use a grant that replaces that prompt. Nothing is recorded, and the answer lets nothing run.
    ///
    /// `definition` is the digest of the tool's definition, if its server is known to be running.
    pub fn makes_client_prompt_needless(
        &self,
        server: &Server,
        call: Call,
        definition: Option<&Digest>,
    ) -> Result<bool> {
        let host = self.host()?;
        let (view, session, tool) = (host.view()?, host.session()?, call.name.clone());
        let binding = host.bind(server, &view)?;
        let (name, classifier) = (&binding.identity.name, binding.classifier.clone());
        let runner = if binding.is_provider() { Runner::Provider } else { Runner::Server };
        let target = Target::offline(name, &session.actor, runner, classifier, host.policy(&view)?);
        let target = target.with_history(Arc::new(host.session_history()?));
        let described = pipeline::describe(target, call)?;
        let Ok(permitted) = pipeline::permit(described, &|_| false) else { return Ok(true) };
        let same_tool_in = |pinned: &Digest| {
            definition.is_none_or(|now| host.ledger.toolset_has(pinned, &tool, now) == Ok(true))
        };
        let context = CallContext {
            now: view.now,
            generation: view.lineage.generation,
            mode: view.snapshot.settings.mode,
            session: &session,
            server: name,
            server_identity: binding.digest,
            same_tool_in: &same_tool_in,
            is_confined: false,
        };
        let needs = permitted.needs();
        let grants = view.grants_near(&session, &Vec::from_iter(permitted.effects()));
        Ok(matches!(decide(needs, &grants, &context), Verdict::Ask(_))
            || !host.ledger.exceeded_limits(permitted.charges())?.is_empty()
            || replaces_client_prompt(needs, &grants, &context, &binding.identity.roots))
    }
}
