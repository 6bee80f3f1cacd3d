//! The agent's tools for read sets. None of them prepares, reviews or approves one, or starts a turn.

use countersign_consent::readset::{MAX_ENTRIES, Read};
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Reply, Result};
use countersign_gate::Gate;
use countersign_gate::readsets::{LIST, READ, SUGGEST};
use serde_json::{Value, json};

/// None unless a provider is trusted, since there would be nothing to read.
pub(crate) fn definitions(gate: &Gate) -> Vec<Json> {
    let sources = gate.sources().unwrap_or_default();
    if sources.is_empty() {
        return Vec::new();
    }
    let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    let read = json!({
        "source": {"type": "string", "enum": sources, "description": "The provider: `files`, for the tool files__read."},
        "tool": {"type": "string", "description": "Its tool, without the prefix: `read`, for files__read."},
        "arguments": {"type": "object", "description": "The tool's arguments. They cannot be changed later."},
    });
    let reads = json!({"type": "array", "minItems": 1, "maxItems": MAX_ENTRIES, "items": object(read, &["source", "tool"])});
    let handle = json!({"type": "string", "description": format!("A handle from {LIST}: rh_…")});
    let tools = [
        json!({
            "name": SUGGEST,
            "description": "Suggests one to four fixed reads, which a person can then approve together as a read set. \
                Use it for reads that you will repeat, and for a source that answers `sets-only`. It reads nothing \
                and approves nothing. A new suggestion replaces your last.",
            "inputSchema": object(json!({"reads": reads}), &["reads"]),
        }),
        json!({
            "name": LIST,
            "description": "Lists the handles of the reads that a person has approved for this session, in the set's \
                order. It works only during a turn that the person started.",
            "inputSchema": object(json!({}), &[]),
            "annotations": {"readOnlyHint": true},
        }),
        json!({
            "name": READ,
            "description": "Carries out one approved read, exactly as it was approved, and returns its result. It \
                works only during a turn that the person started.",
            "inputSchema": object(json!({"handle": handle}), &["handle"]),
            "annotations": {"readOnlyHint": true},
        }),
    ];
    tools.iter().map(Json::of).collect()
}

pub(crate) fn serves(name: &str) -> bool {
    [SUGGEST, LIST, READ].contains(&name)
}

pub(crate) fn call(gate: &Gate, name: &str, mut arguments: Json) -> Result<Reply> {
    match name {
        SUGGEST => {
            let Some(Json::Array(reads)) = arguments.remove("reads") else {
                return Err(Reason::CallInvalid.because("`reads` must be a list of reads"));
            };
            check_no_more(name, &arguments)?;
            let draft = gate.suggest(reads.into_iter().map(read).collect::<Result<_>>()?)?;
            let (id, revision) = (draft.id, draft.revision);
            let text = format!(
                "Draft {id}, revision {revision}, is saved. It gives no access. Ask the person to run \
                 `countersign readset approve {id}` in their own terminal; you cannot approve it. When \
                 they have, and have started a turn, call {LIST}."
            );
            Ok(answer(&text, json!({"draft": id, "revision": revision})))
        }
        LIST => {
            check_no_more(name, &arguments)?;
            let handles = json!({"handles": gate.handles()?});
            Ok(answer(&handles.to_string(), handles))
        }
        _ => {
            let handle = text(&mut arguments, "handle")?;
            check_no_more(name, &arguments)?;
            gate.read_entry(&handle.into())
        }
    }
}

fn read(mut given: Json) -> Result<Read> {
    let (source, tool) = (text(&mut given, "source")?, text(&mut given, "tool")?);
    let arguments = given.remove("arguments").filter(|value| *value != Json::Null);
    check_no_more("a read", &given)?;
    Ok(Read { source, tool, arguments: arguments.unwrap_or(Json::EMPTY) })
}

fn text(given: &mut Json, name: &str) -> Result<String> {
    match given.remove(name) {
        Some(Json::String(text)) => Ok(text),
        _ => Err(Reason::CallInvalid.because(format!("`{name}` must be a string"))),
    }
}

fn check_no_more(what: &str, rest: &Json) -> Result<()> {
    let Some((other, _)) = rest.members().first() else { return Ok(()) };
    Err(Reason::CallInvalid.because(format!("{what} takes no {}", quoted(other))))
}

fn answer(text: &str, structured: Value) -> Reply {
    let content = json!([{"type": "text", "text": text}]);
    Reply::Result(json!({"content": content, "structuredContent": structured}).to_string())
}
