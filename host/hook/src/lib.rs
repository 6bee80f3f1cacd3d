//! The hook that Claude Code runs. It is on the agent's side, and cannot approve anything.
//!
//! It only ever objects. Where it has no objection it says nothing, so the client's own permissions
//! apply as they would without it.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod event;
mod files;
mod sessions;
mod shell;
mod watch;

use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use countersign_consent::ids::SessionToken;
use countersign_consent::time::Seconds;
use countersign_consent::{Refusal, Result};

use event::{Event, Name};
use sessions::Sessions;

/// The actor, the server and the plugin, in prompts, policies and the audit log.
const NAME: &str = "claude-code";

/// How the hook was started.
#[derive(Clone)]
pub struct Hook {
    /// Absolute.
    pub home: PathBuf,
    /// A session to join, in place of one for each of the client's.
    pub token: Option<SessionToken>,
    /// The folder that the client was started in, if it says.
    pub project: Option<String>,
    /// To stack on the bundled one.
    pub plugins: Vec<String>,
    pub hold: Option<Seconds>,
    pub deadline: Seconds,
}

/// What the client is told. The text may quote the agent.
#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    NoObjection,
    Deny(String),
    /// A session or a turn could not be seen to. To deny such an event would erase the person's
    /// prompt, or keep the agent from stopping.
    Trouble(Refusal),
}

impl From<Refusal> for Answer {
    fn from(Refusal { reason, detail }: Refusal) -> Self {
        Self::Deny(format!(
            "Countersign refused this call ({reason}): {}. Do not look for a way round that. Unless the \
             call itself can be corrected, tell the person.",
            detail.trim_end_matches('.')
        ))
    }
}

impl Hook {
    /// Answers one event by the deadline. Work that is late goes on, so end the process afterwards.
    pub fn answer(self, input: impl Read + Send + 'static) -> Answer {
        let (began, allowed) = (Instant::now(), Duration::from_secs(self.deadline.0));
        let left = || allowed.saturating_sub(began.elapsed());
        let event = match watch::within(left(), || Event::read(input)) {
            Ok(event) => event,
            Err(refusal) => return refusal.into(),
        };
        if event.name != Name::PreToolUse {
            let noted = watch::within(left(), move || self.note(&event));
            return noted.map_or_else(Answer::Trouble, |()| Answer::NoObjection);
        }
        // A call stops waiting for a person while there is still time to say so.
        let must_leave = move || began.elapsed() >= allowed - allowed / 10;
        watch::within(left(), move || self.guard(&event, &must_leave)).unwrap_or_else(Answer::from)
    }

    fn guard(&self, event: &Event, must_leave: &dyn Fn() -> bool) -> Result<Answer> {
        let (tool, arguments) = event.call()?;
        if files::TOOLS.contains(&tool) {
            return files::gate(self, event, (tool, arguments), must_leave);
        }
        if shell::TOOLS.contains(&tool)
            && let Err(refusal) = shell::check(tool, &arguments)
        {
            // The command is denied whether or not there is a log to say so in.
            let _ = Sessions::of(self, event).and_then(|all| all.record(tool, refusal.reason));
            return Err(refusal);
        }
        Ok(Answer::NoObjection)
    }

    fn note(&self, event: &Event) -> Result<()> {
        let sessions = || Sessions::of(self, event);
        match event.name {
            Name::SessionStart => files::introduce(self, event, sessions()?.join()?),
            Name::SubagentStart => sessions()?.join().map(drop),
            Name::UserPromptSubmit if event.is_from_a_person() => sessions()?.start_turn(),
            Name::Stop | Name::StopFailure | Name::Interrupt => sessions()?.end_turn(),
            Name::SubagentStop => sessions()?.end_subagent(),
            Name::SessionEnd => sessions()?.end(),
            Name::PreToolUse | Name::UserPromptSubmit | Name::Other => Ok(()),
        }
    }
}
