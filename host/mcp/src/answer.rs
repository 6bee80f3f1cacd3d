//! What the agent gets when the host answers for itself: words for a model, and a name for a script.

use countersign_consent::ids::ApprovalId;
use countersign_consent::{Json, Reason, Refusal, Reply};
use countersign_gate::Outcome;
use serde_json::{Value, json};

use crate::message::{INTERNAL_ERROR, INVALID_PARAMS};

/// The host's own tool, which takes up a pending call.
pub(crate) const RESUME: &str = "countersign_resume";
const OUTCOME: &str = "countersign/outcome";

/// A result in the generation of MCP that the request was in.
pub(crate) fn result(mut result: Json, stateless: bool) -> Reply {
    if stateless && result.get("resultType").is_none() {
        result.set("resultType", "complete".into());
    }
    Reply::Result(result.text())
}

pub(crate) fn error(code: i32, refusal: &Refusal) -> Reply {
    rpc_error(code, &refusal.to_string(), status("refused", None, refusal.reason.word()))
}

fn rpc_error(code: i32, message: &str, outcome: Value) -> Reply {
    Reply::Error(json!({"code": code, "message": message, "data": {OUTCOME: outcome}}).to_string())
}

/// MCP makes an unknown tool an error of the protocol, and any other failure a result.
pub(crate) fn to_tool_call(outcome: Outcome, stateless: bool) -> Reply {
    match outcome {
        Outcome::Refused(refusal) if refusal.reason == Reason::ToolUnlisted => {
            error(INVALID_PARAMS, &refusal)
        }
        outcome => as_tool_result(outcome, stateless),
    }
}

/// Text only: a client may reject any other stand-in for a tool that has an output schema.
pub(crate) fn as_tool_result(outcome: Outcome, stateless: bool) -> Reply {
    let retry = format!("make exactly the same call again, or call {RESUME} with that approval_id");
    describe(outcome, &retry, |text, outcome| {
        let content = json!([{"type": "text", "text": text}]);
        result(
            Json::of(&json!({"content": content, "isError": true, "_meta": {OUTCOME: outcome}})),
            stateless,
        )
    })
}

/// Only a tool's result has a way to say that it is an error.
pub(crate) fn to_other_request(outcome: Outcome) -> Reply {
    describe(outcome, "send the same request again", |text, outcome| {
        rpc_error(INTERNAL_ERROR, &text, outcome)
    })
}

fn describe(outcome: Outcome, retry: &str, wrap: impl FnOnce(String, Value) -> Reply) -> Reply {
    match outcome {
        Outcome::Ran(reply) => reply,
        Outcome::Pending { approval, why } => wrap(
            format!(
                "This call has not run: it is waiting for a person's approval, as {approval}. {why} Ask \
                 them to run `countersign approve {approval}` in their own terminal; you cannot approve \
                 it. When they have, {retry}."
            ),
            status("pending", Some(&approval), &why),
        ),
        Outcome::Denied { approval, why } => wrap(
            format!(
                "A person denied this call, and it did not run.{} Do not retry it or work around it; ask \
                 them how to go on.",
                why.as_ref().map(|why| format!(" Their reason: \"{why}\".")).unwrap_or_default()
            ),
            status("denied", Some(&approval), why.as_deref().unwrap_or("no reason was given")),
        ),
        Outcome::Refused(Refusal { reason, detail }) => wrap(
            format!(
                "Countersign refused this call ({reason}): {}. {}",
                detail.trim_end_matches('.'),
                advice(reason)
            ),
            status("refused", None, reason.word()),
        ),
        Outcome::Unknown(Refusal { reason, detail }) => wrap(
            format!(
                "This write was sent, and its outcome is unknown: {}. It will not be sent again by itself. \
                 Check whether it took effect; the same call again will need a person's approval.",
                detail.trim_end_matches('.')
            ),
            status("outcome-unknown", None, reason.word()),
        ),
    }
}

fn advice(reason: Reason) -> &'static str {
    use Reason::*;
    match reason {
        PolicyForbids | PolicyNoPermit | ManifestForbids | StateDirectory | OutsideRoots => {
            "No approval can change that, so do not look for another way to the same data. Go on with the \
             rest of your work, and tell the person what you left out."
        }
        CallInvalid | ToolUnlisted | PathUnresolvable | TooManyEffects => {
            "Correct the call and try again."
        }
        RepositoryUnchecked => "Try again, and tell the person if that does not help.",
        CallTooWide => "Ask for a smaller folder.",
        SetInvalid | HandleUnknown | ResultTooLarge | SetsOnly => "Nothing was returned.",
        TurnRequired | ReadInterrupted => "Ask the person; you cannot start a turn.",
        StoreBusy | TooManyCalls | TooManyPending => "Wait a little and try again.",
        ApprovalSpent | ApprovalExpired | ApprovalWithdrawn | ApprovalNotFound | IntentChanged
        | WorldMoved => "Nothing more was run.",
        _ => "Tell the person, who can mend it.",
    }
}

fn status(status: &str, approval: Option<&ApprovalId>, reason: &str) -> Value {
    match approval {
        Some(approval) => json!({"status": status, "approval_id": approval, "reason": reason}),
        None => json!({"status": status, "reason": reason}),
    }
}
