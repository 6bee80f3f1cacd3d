//! Arguments that a client adds to every tool for its own use, and then sends on by mistake. They are
//! removed before a call is judged, so they neither cause a question nor reach the server.

use countersign_consent::Json;

use crate::catalog::Tool;

/// Gemini CLI orders its calls by this.
const WAIT_FOR_PREVIOUS: &str = "wait_for_previous";
const GEMINI: &str = "gemini-cli-mcp-client";
/// Cursor adds this to a tool that has no arguments.
const RANDOM_STRING: &str = "random_string";

/// The argument of this call that is the client's own, if there is one. `client` is the name that the
/// client gave itself, and believing it can only take an argument away.
pub(crate) fn find(
    arguments: &Json,
    tool: Option<&Tool>,
    client: Option<&str>,
) -> Option<&'static str> {
    let is_declared = |name| tool.is_some_and(|tool| tool.has_argument(name));
    if let Some(Json::Bool(_)) = arguments.get(WAIT_FOR_PREVIOUS) {
        // Gemini CLI shows the model its own description in place of the server's, so the value
        // was not meant for the server. Only a server that cannot do without it still gets it.
        let is_replaced =
            client == Some(GEMINI) && !tool.is_some_and(|tool| tool.requires(WAIT_FOR_PREVIOUS));
        return (is_replaced || !is_declared(WAIT_FOR_PREVIOUS)).then_some(WAIT_FOR_PREVIOUS);
    }
    let is_placeholder =
        matches!(arguments.members(), [(name, Json::String(_))] if name == RANDOM_STRING);
    (is_placeholder && !is_declared(RANDOM_STRING)).then_some(RANDOM_STRING)
}

/// For a tool of the host's own, none of which has such an argument.
pub fn remove(arguments: &mut Json) {
    find(arguments, None, None).and_then(|name| arguments.remove(name));
}
