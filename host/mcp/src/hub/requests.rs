//! The requests that the hub hands to the gate for one of its servers: tool calls, prompts, resource
//! reads and completion.

use std::sync::Arc;

use countersign_consent::{Json, Reason, Refusal, Reply, Result};
use countersign_gate::{Call, Method, Outcome, Resumed};
use parking_lot::Mutex;
use serde_json::json;

use super::Hub;
use super::listing::SERVERS;
use super::member::Member;
use super::routing::{Routed, by_name, unlisted};
use super::uris::Uris;
use crate::client::PendingRequest;
use crate::forward::ForwardedRequest;
use crate::message::{INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, Request};
use crate::peer::ListKind;
use crate::tools::{self, Wanted};
use crate::{answer, readsets};

/// What the older generation of MCP answers for a resource that does not exist.
const RESOURCE_NOT_FOUND: i32 = -32002;

impl Hub {
    /// Returns an immediate reply, or none if the gate will answer later.
    pub(super) fn call_tool(
        &self,
        mut request: Request,
        pending: &Arc<PendingRequest>,
    ) -> Option<Reply> {
        let reply = match tools::wanted(&mut request) {
            Ok(wanted) => self.dispatch(wanted, request, pending).unwrap_or_else(|refusal| {
                Some(answer::to_tool_call(Outcome::Refused(refusal), pending.stateless))
            }),
            Err(reply) => Some(reply),
        };
        reply.map(|reply| in_generation(reply, Method::CallTool, pending.stateless))
    }

    fn dispatch(
        &self,
        wanted: Wanted,
        mut request: Request,
        pending: &Arc<PendingRequest>,
    ) -> Result<Option<Reply>> {
        let (members, gate, stateless) = (self.members()?, &self.edge.gate, pending.stateless);
        let named = |name: &str| members.iter().find(|member| member.name() == name).cloned();
        let (member, call) = match wanted {
            Wanted::Tool { name, .. } if name == SERVERS => {
                return Ok(Some(self.servers_report(&members)));
            }
            Wanted::Tool { name, mut arguments } if readsets::serves(&name) => {
                countersign_gate::added_arguments::remove(&mut arguments);
                let reply = readsets::call(gate, &name, arguments);
                let outcome = reply.map_or_else(Outcome::Refused, Outcome::Ran);
                return Ok(Some(answer::as_tool_result(outcome, stateless)));
            }
            Wanted::Tool { name, arguments } => {
                let (member, tool) = by_name(&members, ListKind::Tools, &name)?;
                (member, tools::call(tool, arguments, &mut request))
            }
            Wanted::Resume { approval, arguments } => {
                match gate.resume(&approval, arguments, &|name| named(name).is_some()) {
                    Resumed::Call { server, call } => {
                        (named(&server).ok_or_else(|| unlisted(ListKind::Tools, &server))?, call)
                    }
                    Resumed::Over(outcome) => {
                        return Ok(Some(answer::to_tool_call(outcome, stateless)));
                    }
                }
            }
        };
        self.start_call(member, Method::CallTool, call, request, pending);
        Ok(None)
    }

    /// As [`Hub::call_tool`], for a request that names a prompt or a resource.
    pub(super) fn pass_on(
        &self,
        method: Method,
        mut request: Request,
        pending: &Arc<PendingRequest>,
    ) -> Option<Reply> {
        let reference = request.body.pointer("/params/ref/type").and_then(Json::as_str);
        let (place, is_prompt) = match (method, reference) {
            (Method::GetPrompt, _) => ("/params/name", true),
            (Method::Complete, Some("ref/prompt")) => ("/params/ref/name", true),
            (Method::Complete, _) => ("/params/ref/uri", false),
            _ => ("/params/uri", false),
        };
        let (member, own_name) = match self.route(&request, place, is_prompt) {
            Ok(routed) => routed,
            Err(refusal) => return Some(not_routed(&refusal, &request)),
        };
        if let Some(slot) = request.body.pointer_mut(place) {
            *slot = Json::String(own_name);
        }
        let mut none = Json::EMPTY;
        let call = Call::request(method, request.body.get_mut("params").unwrap_or(&mut none));
        self.start_call(member, method, call, request, pending);
        None
    }

    /// Routes the name or URI at this place in a request.
    pub(super) fn route(&self, request: &Request, place: &str, is_prompt: bool) -> Result<Routed> {
        let shown = request.body.pointer(place).and_then(Json::as_str).ok_or_else(|| {
            let field = place.trim_start_matches("/params/").replace('/', ".");
            Reason::MessageInvalid.because(format!("`{field}` must be a string"))
        })?;
        let members = self.members()?;
        if is_prompt {
            by_name(&members, ListKind::Prompts, shown)
        } else {
            self.by_uri(&members, shown)
        }
    }

    fn start_call(
        &self,
        member: Arc<Member>,
        method: Method,
        call: Call,
        request: Request,
        pending: &Arc<PendingRequest>,
    ) {
        let forward = |peer| ForwardedRequest { peer, pending, message: request.body };
        let forwarded = member.peer.as_ref().map(forward);
        let (stateless, uris, source) = (pending.stateless, self.uris.clone(), member.clone());
        let reply_to = move |outcome| {
            let reply = match (method, outcome) {
                (Method::CallTool, outcome) => answer::to_tool_call(outcome, stateless),
                // The hub offers completion for every server, and some have none.
                (Method::Complete, Outcome::Ran(Reply::Error(error)))
                    if is_unknown_method(&error) =>
                {
                    Reply::Result(json!({"completion": {"values": []}}).to_string())
                }
                (_, outcome) => answer::to_other_request(outcome),
            };
            in_generation(with_exposed_uris(reply, &source, &uris), method, stateless)
        };
        self.edge.start_call(&member.server, forwarded, call, pending, reply_to);
    }
}

/// The error for a request whose server could not be found.
pub(super) fn not_routed(refusal: &Refusal, request: &Request) -> Reply {
    let is_older_read = request.method == "resources/read" && !request.is_stateless();
    let code = match refusal.reason {
        Reason::CallInvalid if is_older_read => RESOURCE_NOT_FOUND,
        Reason::CallInvalid | Reason::MessageInvalid => INVALID_PARAMS,
        _ => INTERNAL_ERROR,
    };
    answer::error(code, refusal)
}

fn is_unknown_method(error: &str) -> bool {
    Json::parse(error).is_ok_and(|error| error.get("code") == Some(&Json::of(&METHOD_NOT_FOUND)))
}

/// Makes each resource that a result names readable through the hub.
fn with_exposed_uris(reply: Reply, source: &Member, uris: &Mutex<Uris>) -> Reply {
    if let Reply::Result(text) = &reply
        && source.has_resources()
        && text.contains("\"uri\"")
        && let Ok(mut result) = Json::parse(text)
        && uris.lock().expose_within(source.name(), &mut result)
    {
        return Reply::Result(result.text());
    }
    reply
}

/// Adds what a stateless client requires, since the server may be of the older generation.
fn in_generation(reply: Reply, method: Method, stateless: bool) -> Reply {
    let Reply::Result(text) = &reply else { return reply };
    let Some(mut result) = stateless.then(|| Json::parse(text).ok()).flatten() else {
        return reply;
    };
    if method == Method::ReadResource && result.get("contents").is_some() {
        // A cached copy would be read without the gate.
        result.set("ttlMs", Json::of(&0));
        result.set("cacheScope", "private".into());
    }
    answer::result(result, true)
}
