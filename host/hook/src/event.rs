//! What Claude Code writes to a hook. Fields that are not named here are passed over.

use std::io::Read;

use countersign_consent::json::JsonError;
use countersign_consent::{Json, Reason, Refusal, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

const MAX_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum Name {
    PreToolUse,
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    Stop,
    StopFailure,
    Interrupt,
    SubagentStart,
    SubagentStop,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(crate) struct Event {
    #[serde(rename = "hook_event_name")]
    pub(crate) name: Name,
    pub(crate) session_id: String,
    pub(crate) cwd: String,
    /// Only inside a subagent.
    pub(crate) agent_id: Option<String>,
    /// Of a prompt: who wrote it.
    source: Option<Json>,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
}

fn invalid(why: impl std::fmt::Display) -> Refusal {
    Reason::MessageInvalid.because(format!("the hook's input is not a Claude Code event: {why}"))
}

/// One event's text, if it is within the size limit.
pub(crate) fn read_bytes(input: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(invalid)?;
    ensure!(
        bytes.len() <= MAX_BYTES,
        Reason::MessageTooLarge,
        format!("an event may have {} MiB at most", MAX_BYTES >> 20)
    );
    Ok(bytes)
}

impl Event {
    pub(crate) fn read(input: impl Read) -> Result<Self> {
        Self::parse(&read_bytes(input)?)
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(invalid)
    }

    /// The tool that is about to be used, and its arguments.
    pub(crate) fn call(&self) -> Result<(&str, Json)> {
        let (Some(tool), Some(input)) = (&self.tool_name, &self.tool_input) else {
            return Err(invalid("it lacks `tool_name` or `tool_input`"));
        };
        match Json::parse(input.get()) {
            Ok(arguments) if arguments.is_object() => Ok((tool, arguments)),
            Ok(_) => Err(invalid("`tool_input` must be an object")),
            Err(error @ JsonError::TooDeep) => {
                Err(Reason::MessageTooDeep.because(error.to_string()))
            }
            Err(error) => Err(invalid(error)),
        }
    }

    /// Schedules, programs and other agents submit prompts too. Older clients do not say which.
    pub(crate) fn is_from_a_person(&self) -> bool {
        self.agent_id.is_none() && self.source.as_ref().is_none_or(|by| by.as_str() == Some("user"))
    }
}
