//! `mcp`: the tools of every trusted server and provider behind one endpoint.

mod member;
mod names;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{io, thread};

use countersign_consent::text::quoted;
use countersign_consent::time::Seconds;
use countersign_consent::{Json, Reason, Reply, Result};
use countersign_gate::{Gate, Outcome, Resumed};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::client::{Client, PendingRequest, Service, unknown_method};
use crate::edge::Edge;
use crate::forward::ForwardedRequest;
use crate::launcher::Launcher;
use crate::message::{
    self, META_SERVER, METHOD_NOT_FOUND, Request, STATEFUL_VERSIONS, STATELESS_VERSION,
    UNSUPPORTED_VERSION,
};
use crate::own_client::identity;
use crate::peer::ChildLauncher;
use crate::stdio::{self, Streams};
use crate::tools::{self, Wanted};
use crate::{answer, readsets};
use member::Member;

/// Serves on standard input and output, until the client leaves.
pub fn hub(gate: Gate, hold: Option<Seconds>) -> io::Result<()> {
    let client = stdio::client();
    stdio::serve(&client, start(Edge::new(Arc::new(gate), hold), &client)?)
}

/// Serves on these streams until their input ends. The gate stays open for its other users.
pub fn hub_on(streams: Streams, edge: Edge) -> io::Result<()> {
    streams.serve(|client| start(edge, client))
}

pub(crate) fn start(edge: Edge, client: &Arc<Client>) -> io::Result<Arc<dyn Service>> {
    let members = Mutex::new(Some(BTreeMap::new()));
    let hub = Arc::new(Hub { edge, client: client.clone(), members });
    let warming = hub.clone();
    thread::Builder::new().spawn(move || {
        let warmed = warming.members().and_then(|members| {
            warming
                .edge
                .gate
                .warm_up(&members.iter().map(|member| &member.server).collect::<Vec<_>>())
        });
        if let Err(refusal) = warmed {
            tracing::warn!("calls will be refused until this is mended: {refusal}");
        }
    })?;
    Ok(hub)
}

/// Runs a trusted server for just long enough to learn its tools, so that a grant can pin them.
pub fn introduce(gate: &Gate, name: &str) -> Result<()> {
    let snapshot = gate.snapshot()?;
    let Some(config) = snapshot.servers.get(name) else { return Ok(()) };
    let launcher: Arc<dyn Launcher> = Arc::new(ChildLauncher);
    let member = Member::new(name, config, &launcher, &Client::new(drop));
    let catalog = member.catalog(gate, true);
    member.stop();
    gate.introduce(&member.server, &*catalog?)
}

struct Hub {
    edge: Edge,
    client: Arc<Client>,
    /// None once they have been stopped.
    members: Mutex<Option<BTreeMap<String, Arc<Member>>>>,
}

impl Service for Hub {
    fn request(self: Arc<Self>, request: Request, pending: Arc<PendingRequest>) {
        let version = message::stated_version(&request.body);
        if let Some(version) = version.filter(|version| version.as_str() != Some(STATELESS_VERSION))
        {
            let data = json!({"supported": [STATELESS_VERSION], "requested": version.as_str()});
            let error = json!({"code": UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data});
            return pending.answer(&Reply::Error(error.to_string()));
        }
        let result = match request.method.as_str() {
            "tools/call" => return pending.start(move |pending| self.call_tool(request, pending)),
            "tools/list" => return pending.spawn(move |_| self.list_tools(&request)),
            "initialize" => {
                let wanted = request.param("protocolVersion").and_then(Json::as_str);
                let version = wanted
                    .filter(|v| STATEFUL_VERSIONS.contains(v))
                    .unwrap_or(STATEFUL_VERSIONS[0]);
                let capabilities = json!({"tools": {"listChanged": true}});
                json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": identity()})
            }
            "server/discover" => uncached(
                json!({"supportedVersions": [STATELESS_VERSION], "capabilities": {"tools": {}}}),
            ),
            "ping" => json!({}),
            other => {
                return pending.answer(&answer::error(METHOD_NOT_FOUND, &unknown_method(other)));
            }
        };
        pending.answer(&answer::result(Json::of(&result), pending.stateless));
    }

    /// The hub keeps no state that a client's notification could change.
    fn notification(&self, _: &str, _: Json) {}

    /// The hub asks its client nothing.
    fn response(&self, _: &Json, _: &Json) {}

    fn shut_down(&self) {
        self.edge.gate.close();
        self.stop_servers();
    }

    fn stop_servers(&self) {
        let members = self.members.lock().take().unwrap_or_default();
        thread::scope(|scope| {
            members.values().for_each(|member| drop(scope.spawn(|| member.stop())))
        });
    }
}

/// The next `trust` may change the answer, so a client should not keep it.
fn uncached(mut result: Value) -> Value {
    result["resultType"] = "complete".into();
    result["cacheScope"] = "private".into();
    result["ttlMs"] = 0.into();
    result["_meta"] = json!({META_SERVER: identity()});
    result
}

impl Hub {
    /// The servers of the snapshot in force. One that it has dropped or replaced is stopped.
    fn members(&self) -> Result<Vec<Arc<Member>>> {
        let trusted = &self.edge.gate.snapshot()?.servers;
        let mut members = self.members.lock();
        let Some(members) = members.as_mut() else { return Ok(Vec::new()) };
        let outdated = |name: &String, member: &mut Arc<Member>| {
            !trusted.get(name).is_some_and(|c| member.is_described_by(c))
        };
        members.extract_if(.., outdated).for_each(|(_, member)| member.stop());
        let launcher = &self.edge.launcher;
        for (name, config) in trusted.iter().filter(|(name, c)| launcher.offers(name, c)) {
            members
                .entry(name.clone())
                .or_insert_with(|| Arc::new(Member::new(name, config, launcher, &self.client)));
        }
        Ok(members.values().cloned().collect())
    }

    /// A server that cannot be listed is left out, so that the others can still be used.
    fn list_tools(&self, request: &Request) -> Reply {
        if let Err(reply) = tools::check_no_cursor(request) {
            return reply;
        }
        let members = self.members().unwrap_or_default();
        let mut listed: Vec<Json> = thread::scope(|scope| {
            let asking: Vec<_> =
                members.iter().map(|member| scope.spawn(|| self.tools_of(member))).collect();
            asking.into_iter().flat_map(|asked| asked.join().unwrap_or_default()).collect()
        });
        listed.extend(readsets::definitions(&self.edge.gate));
        listed.push(tools::resume_definition());
        let mut result =
            if request.is_stateless() { Json::of(&uncached(json!({}))) } else { Json::EMPTY };
        result.set("tools", Json::Array(listed));
        Reply::Result(result.text())
    }

    fn tools_of(&self, member: &Member) -> Vec<Json> {
        let server = member.name();
        let renamed = |(tool, mut definition): (&str, Json)| {
            definition.set("name", Json::String(names::exposed(server, tool)));
            definition
        };
        match member.catalog(&self.edge.gate, true) {
            Ok(catalog) => tools::definitions(&self.edge.gate, &member.server, &catalog)
                .into_iter()
                .map(renamed)
                .collect(),
            Err(refusal) => {
                tracing::warn!("the tools of {} are left out: {refusal}", quoted(server));
                Vec::new()
            }
        }
    }

    /// Returns an immediate reply, or none if the gate will answer later.
    fn call_tool(&self, mut request: Request, pending: &Arc<PendingRequest>) -> Option<Reply> {
        let outcome = match tools::wanted(&mut request) {
            Ok(wanted) => self
                .dispatch(wanted, request, pending)
                .unwrap_or_else(|refusal| Some(Outcome::Refused(refusal))),
            Err(reply) => return Some(reply),
        };
        outcome.map(|outcome| reply_to(outcome, pending.stateless))
    }

    fn dispatch(
        &self,
        wanted: Wanted,
        mut request: Request,
        pending: &Arc<PendingRequest>,
    ) -> Result<Option<Outcome>> {
        let members = self.members()?;
        let named = |name: &str| members.iter().find(|member| member.name() == name);
        let (member, call) = match wanted {
            Wanted::Tool { name, arguments } if readsets::serves(&name) => {
                return Ok(Some(Outcome::Ran(readsets::call(&self.edge.gate, &name, arguments)?)));
            }
            Wanted::Tool { name, arguments } => {
                let (member, tool) = self.route(&members, &name)?;
                (member, tools::call(tool, arguments, &mut request))
            }
            Wanted::Resume { approval, arguments } => {
                match self.edge.gate.resume(&approval, arguments, &|name| named(name).is_some()) {
                    Resumed::Call { server, call } => {
                        (named(&server).ok_or_else(|| unlisted(&server))?, call)
                    }
                    Resumed::Over(outcome) => return Ok(Some(outcome)),
                }
            }
        };
        let forward = |peer| ForwardedRequest { peer, pending, id: None, message: request.body };
        let forwarded = member.peer.as_ref().map(forward);
        let stateless = pending.stateless;
        let reply = move |outcome| reply_to(outcome, stateless);
        self.edge.start_call(&member.server, forwarded, call, pending, reply);
        Ok(None)
    }

    /// The server and the original name of an exposed tool.
    fn route<'a>(
        &self,
        members: &'a [Arc<Member>],
        exposed: &str,
    ) -> Result<(&'a Arc<Member>, String)> {
        let mut failure = unlisted(exposed);
        for afresh in [false, true] {
            for member in members.iter().filter(|m| exposed.starts_with(&names::prefix(m.name()))) {
                let is_it = |tool: &&countersign_gate::Tool| {
                    names::exposed(member.name(), &tool.name) == exposed
                };
                match member
                    .catalog(&self.edge.gate, afresh)
                    .map(|c| c.tools.iter().find(is_it).map(|t| t.name.clone()))
                {
                    Ok(Some(tool)) => return Ok((member, tool)),
                    Ok(None) => {}
                    Err(refusal) => failure = refusal,
                }
            }
        }
        Err(failure)
    }
}

fn reply_to(outcome: Outcome, stateless: bool) -> Reply {
    match answer::to_tool_call(outcome, stateless) {
        // The server may be of the older generation.
        Reply::Result(text) if stateless => {
            Json::parse(&text).map_or(Reply::Result(text), |result| answer::result(result, true))
        }
        reply => reply,
    }
}

fn unlisted(name: &str) -> countersign_consent::Refusal {
    Reason::ToolUnlisted
        .because(format!("no trusted server has the tool {}; list the tools again", quoted(name)))
}
