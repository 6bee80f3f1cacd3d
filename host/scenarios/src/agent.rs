//! The agent's side of a scenario: its sessions, their hosts, and the calls that go through them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use countersign_consent::ids::{ApprovalId, SessionToken};
use countersign_consent::text::quoted;
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Result};
use countersign_gate::client::is_client_plugin;
use countersign_gate::explain::DEFAULT_ACTOR;
use countersign_gate::server::{Server, Spec};
use countersign_gate::{Call, Caller, Gate, Launch, Outcome, Resumed, Upstream};
use countersign_hook::ClientCall;
use countersign_mcp::DirectServer;
use countersign_policy::Ruling;
use parking_lot::Mutex;

use crate::format::{Action, StandInReply, Step};
use crate::installation::Installation;
use crate::observed::Observed;
use crate::plugins;
use crate::scenario::{Scenario, suggestion};
use crate::stand_in::StandIn;

/// A held call comes back at once, because the person acts in a later step.
const CALLER: Caller<'static> =
    Caller { hold: Some(Seconds(0)), deadline: None, interruption: &|| None };

pub(crate) struct Agent<'a> {
    scenario: &'a Scenario,
    installation: &'a Installation<'a>,
    /// The named sessions, which outlive their hosts.
    tokens: HashMap<&'a str, SessionToken>,
    gates: HashMap<Host<'a>, Arc<Gate>>,
    /// The programs of servers that are really started.
    programs: BTreeMap<&'a str, DirectServer>,
    /// Policy's latest rulings, at any gate.
    rulings: Arc<Mutex<Vec<Ruling>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Host<'a> {
    InSession(&'a str),
    /// For steps that name no session. Each actor's host opens its own, as `wrap` and `mcp` do.
    OfActor(&'a str),
}

impl<'a> Agent<'a> {
    pub(crate) fn new(scenario: &'a Scenario, installation: &'a Installation<'a>) -> Self {
        let (tokens, gates, rulings) = Default::default();
        let started = installation.servers.iter().filter(|(_, server)| server.is_started());
        let programs = started.map(|(name, _)| (name.as_str(), DirectServer::default())).collect();
        Self { scenario, installation, tokens, gates, programs, rulings }
    }

    /// Makes the call of `step`. `resumed` is its request, if the call has already asked.
    pub(crate) fn call(
        &mut self,
        step: &'a Step,
        resumed: Option<&ApprovalId>,
        reply: Option<StandInReply>,
    ) -> Result<Observed> {
        let (name, tool) = self.target(step).ok_or(Reason::CallInvalid.because("it is no call"))?;
        let gate = self.gate(step)?;
        self.rulings.lock().clear();
        let observed = if is_client_plugin(name) {
            // A client takes a call up again by repeating it.
            let released = self.client_call(name, tool, step).map_err(Outcome::Refused).and_then(
                |ClientCall { server, call }| gate.release(&server, &call, &CALLER, &|_| ()),
            );
            released.map_or_else(Observed::of, |it| Observed::released(it, step.arguments()))
        } else {
            match resumed.map(|id| gate.resume(id, None, &|_| true)) {
                Some(Resumed::Over(outcome)) => Observed::of(outcome),
                Some(Resumed::Call { call, .. }) => self.send(&gate, name, call, reply)?,
                None => self.send(&gate, name, Call::tool(tool.into(), step.arguments()), reply)?,
            }
        };
        Ok(observed.with_rulings(std::mem::take(&mut *self.rulings.lock())))
    }

    fn send(
        &self,
        gate: &Gate,
        name: &str,
        call: Call,
        reply: Option<StandInReply>,
    ) -> Result<Observed> {
        let stand_in = self.stand_in(name, reply)?;
        let server = self.server(gate, name)?;
        let outcome = gate.call(&server, Some(self.upstream(name, &stand_in)), call, &CALLER);
        let forwarded = stand_in.received();
        Ok(Observed { used_reply: forwarded.is_some(), forwarded, ..Observed::of(outcome) })
    }

    /// The server and the tool of a step that makes a call.
    fn target(&self, step: &'a Step) -> Option<(&'a str, &'a str)> {
        let Ok(Action::Call { tool }) = step.action() else { return None };
        Some((self.scenario.server_of(step)?, tool))
    }

    fn gate(&mut self, step: &'a Step) -> Result<Arc<Gate>> {
        let session = step.session.as_deref();
        let host = session.map_or(Host::OfActor(step.actor()), Host::InSession);
        if let Some(gate) = self.gates.get(&host) {
            return Ok(gate.clone());
        }
        if let Some(name) = session.filter(|name| !self.tokens.contains_key(name)) {
            let sessions = &self.installation.throwaway.control.sessions;
            let opened = match step.parent.as_deref().and_then(|it| self.tokens.get(it)) {
                Some(parent) => sessions.delegate(parent)?,
                None => sessions.open(step.actor())?,
            };
            self.tokens.insert(name, opened.token);
        }
        let token = session.and_then(|name| self.tokens.get(name)).cloned();
        let rulings = self.rulings.clone();
        let observer = Arc::new(move |latest: &[Ruling]| *rulings.lock() = latest.to_vec());
        let gate = Arc::new(self.new_gate(step.actor(), token).observed_by(observer));
        self.gates.insert(host, gate.clone());
        Ok(gate)
    }

    fn new_gate(&self, actor: &str, token: Option<SessionToken>) -> Gate {
        let home = self.installation.throwaway.control.home().to_owned();
        Gate::new(Launch { home, actor: actor.to_owned(), token, agent_token: None })
    }

    fn server(&self, gate: &Gate, name: &str) -> Result<Server> {
        let config = gate.snapshot()?.servers.get(name).cloned().unwrap_or_default();
        let spec = Spec::trusted(name, &config);
        // A stand-in works in its first root, so that a relative path has only one meaning.
        Ok(match config.roots.first().filter(|_| !self.programs.contains_key(name)) {
            Some(root) => Server::in_folder(spec, root.clone()),
            None => Server::new(spec),
        })
    }

    fn stand_in(&self, name: &str, reply: Option<StandInReply>) -> Result<StandIn> {
        let calls = self.scenario.steps().filter_map(|step| self.target(step));
        StandIn::new(calls.filter(|(server, _)| *server == name).map(|(_, tool)| tool), reply)
    }

    /// The server's real program if one is started, or else the stand-in. A provider's calls use neither.
    fn upstream<'b>(&'b self, name: &str, stand_in: &'b StandIn) -> &'b dyn Upstream {
        match self.programs.get(name) {
            Some(program) => program,
            None => stand_in,
        }
    }

    fn client_call(&self, name: &str, tool: &str, step: &Step) -> Result<ClientCall> {
        let project = &self.scenario.folders.project;
        ClientCall::new(name, tool, step.arguments(), project, &|name| self.stacked_on(name))
    }

    /// The plugins that follow the bundled one of a hook's server.
    fn stacked_on(&self, name: &str) -> Vec<String> {
        let given = self.installation.servers.get(name).into_iter().flat_map(|it| &it.plugins);
        given.map(|it| plugins::name_of(it)).filter(|it| *it != name).map(str::to_owned).collect()
    }

    /// Refuses a misspelt tool. Its call would ask as an unknown one, and so could pass unnoticed.
    pub(crate) fn check_tools(&self) -> Result<()> {
        let gate = self.new_gate(DEFAULT_ACTOR, None);
        for spanned in &self.scenario.file.steps {
            let step = spanned.get_ref();
            let Some((name, tool)) = self.target(step) else { continue };
            let is_meant = step.reason.is_some() || step.effects.is_some();
            let server = if !is_client_plugin(name) {
                self.server(&gate, name)?
            } else if let Ok(ClientCall { server, .. }) = self.client_call(name, tool, step) {
                server
            } else {
                continue;
            };
            let binding = gate.binding(&server)?;
            let known = binding.classifier.known_tools().iter().map(|known| known.name.as_str());
            if is_meant || known.len() == 0 || known.clone().any(|known| known == tool) {
                continue;
            }
            let why = format!(
                "no plugin of {} knows the tool {}{} `countersign plugin inspect` lists a plugin's \
                 tools. If the call is meant to be unknown, add `effects = [\"unknown\"]`.",
                quoted(name),
                quoted(tool),
                suggestion(tool, known)
            );
            return Err(self.scenario.mistake(spanned, why));
        }
        Ok(())
    }

    /// Makes every server and its tools known, because a grant pins them.
    pub(crate) fn introduce_servers(&self) -> Result<()> {
        let (gate, project) = (self.new_gate(DEFAULT_ACTOR, None), &self.scenario.folders.project);
        let introduce = |name: &String| {
            if is_client_plugin(name) {
                let (client, stacked) = (name.parse().ok(), self.stacked_on(name));
                return countersign_hook::introduce(&gate, client, project, &stacked);
            }
            let (server, stand_in) = (self.server(&gate, name)?, self.stand_in(name, None)?);
            let config = server.spec.configuration(&*gate.snapshot()?)?;
            let catalog = if config.is_provider() {
                gate.provided(&server)?
            } else {
                self.upstream(name, &stand_in).connect(&config)?.catalog(None)?
            };
            gate.introduce(&server, &catalog)
        };
        let introduced = self.installation.servers.keys().try_for_each(introduce);
        gate.close();
        introduced
    }

    /// Ends every host and every server's program. The next call starts new ones.
    pub(crate) fn restart(&mut self) {
        self.gates.drain().for_each(|(_, gate)| gate.close());
        self.programs.values_mut().for_each(|program| *program = DirectServer::default());
    }
}
