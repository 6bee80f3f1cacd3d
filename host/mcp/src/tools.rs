//! Tools as the agent sees them and calls them: the server's own, `grant_scope`, and the host's one tool.

use countersign_consent::ids::ApprovalId;
use countersign_consent::request::GRANT_SCOPE;
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Refusal, Reply, Result};
use countersign_gate::server::Server;
use countersign_gate::{Call, Catalog, Gate};
use serde_json::json;

use crate::answer::{self, RESUME};
use crate::message::{self, INVALID_PARAMS, Request};

pub(crate) fn resume_definition() -> Json {
    Json::of(&json!({
        "name": RESUME,
        "description": "Takes up a call that came back `pending`: waits for the person's decision and, if they \
            approved, runs the call and returns its result. Give `arguments` only to replace the request with \
            a revised one, which needs its own approval. This tool approves nothing.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "approval_id": {"type": "string", "description": "The id that came with `pending`: ap_…"},
                "arguments": {"type": "object", "description": "All the new arguments for the same tool."},
            },
            "required": ["approval_id"],
            "additionalProperties": false,
        },
    }))
}

/// What is listed in place of the tools of a server that is waiting for a sign-in.
pub(crate) const SIGN_IN_NEEDED: &str = "sign_in_needed";

/// A client shows a failed listing to nobody, and an agent reads a tool's description. Calling the tool
/// gives the same refusal as any other call would.
pub(crate) fn sign_in_definition(name: &str, refusal: &Refusal) -> Json {
    let description = format!(
        "This server's tools are not available yet. {} Tell the person so if you need the server; you \
         cannot sign in for them. Its tools then replace this one, with no restart.",
        refusal.detail
    );
    Json::of(
        &json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": {}}}),
    )
}

pub(crate) fn list_before_sign_in(refusal: &Refusal, stateless: bool) -> Reply {
    let mut result = if stateless {
        Json::of(&json!({"cacheScope": "private", "ttlMs": 0}))
    } else {
        Json::EMPTY
    };
    let tools = vec![sign_in_definition(SIGN_IN_NEEDED, refusal), resume_definition()];
    result.set("tools", Json::Array(tools));
    answer::result(result, stateless)
}

/// The definitions to list, with their original names. It also tells the ledger of the server. Before
/// `init`, or if a plugin will not load, the tools are still listed, and each call says what is wrong.
pub(crate) fn definitions<'a>(
    gate: &Gate,
    server: &Server,
    catalog: &'a Catalog,
) -> Vec<(&'a str, Json)> {
    let binding = gate.introduce(server, catalog).and_then(|()| gate.binding(server)).ok();
    let scope = Json::of(&json!({
        "type": "string",
        "enum": ["once", "session"],
        "description": "Optional. Suggests to the person how far their approval should go: `session` if you \
            expect to make more changes of this kind in the same place. They choose.",
    }));
    let mut definitions = Vec::new();
    for tool in &catalog.tools {
        let mut definition = tool.definition.clone();
        if binding.as_ref().is_some_and(|binding| binding.classifier.takes_grant_scope(&tool.name))
            && !tool.has_argument(GRANT_SCOPE)
            && let Some(schema) = definition.get_mut("inputSchema")
        {
            let mut properties = schema.get("properties").cloned().unwrap_or(Json::EMPTY);
            properties.set(GRANT_SCOPE, scope.clone());
            schema.set("properties", properties);
        }
        definitions.push((tool.name.as_str(), definition));
    }
    definitions
}

pub(crate) enum Wanted {
    Tool { name: String, arguments: Json },
    Resume { approval: ApprovalId, arguments: Option<Json> },
}

/// Reads a `tools/call`, and takes the arguments out of the message.
pub(crate) fn wanted(request: &mut Request) -> Result<Wanted, Reply> {
    let invalid = |why: String| answer::error(INVALID_PARAMS, &Reason::MessageInvalid.because(why));
    let name = request.param("name").and_then(Json::as_str).map(str::to_owned);
    let name = name.ok_or_else(|| invalid("`name` must be the name of a tool".into()))?;
    let given = request.param_mut("arguments").map(|slot| std::mem::replace(slot, Json::EMPTY));
    let arguments = object("`arguments`", given).map_err(invalid)?.unwrap_or(Json::EMPTY);
    if name != RESUME {
        return Ok(Wanted::Tool { name, arguments });
    }
    // A resumed call is sent as it was first asked, so nothing else from this message may go with it.
    call(name, Json::EMPTY, request);
    resumption(arguments).map_err(|refusal| {
        answer::to_tool_call(countersign_gate::Outcome::Refused(refusal), request.is_stateless())
    })
}

/// The call for the gate. Anything else that the agent sent with it moves from the message into the call.
pub(crate) fn call(name: String, arguments: Json, request: &mut Request) -> Call {
    let call = Call::tool(name, arguments);
    match request.body.get_mut("params") {
        Some(params) => call.with_continuation_from(params),
        None => call,
    }
}

fn resumption(mut given: Json) -> Result<Wanted> {
    countersign_gate::added_arguments::remove(&mut given);
    let invalid = |why: String| -> Refusal { Reason::CallInvalid.because(why) };
    let Some(Json::String(approval)) = given.remove("approval_id") else {
        return Err(invalid("`approval_id` must be the id that came with `pending`".into()));
    };
    let arguments = object("`arguments`", given.remove("arguments")).map_err(invalid)?;
    match given.members().first() {
        Some((other, _)) => Err(invalid(format!(
            "{RESUME} has no argument {}, and approves nothing",
            quoted(other)
        ))),
        None => Ok(Wanted::Resume { approval: approval.into(), arguments }),
    }
}

fn object(what: &str, value: Option<Json>) -> Result<Option<Json>, String> {
    match value {
        None | Some(Json::Null) => Ok(None),
        Some(value) if value.is_object() => message::check_case(&value, &[]).map(|()| Some(value)),
        Some(_) => Err(format!("{what} must be an object")),
    }
}

/// The host lists everything at once, so it has given out no cursor.
pub(crate) fn check_no_cursor(request: &Request) -> Result<(), Reply> {
    let has_cursor = request.param("cursor").is_some_and(|cursor| *cursor != Json::Null);
    let unknown =
        Reason::MessageInvalid.because("that cursor is unknown; ask for the list without one");
    if has_cursor { Err(answer::error(INVALID_PARAMS, &unknown)) } else { Ok(()) }
}
