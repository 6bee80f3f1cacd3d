//! Answering one event.

use std::io::Read;
use std::time::Instant;

use countersign_consent::{Refusal, Result};
use countersign_ledger::ClientEvent;

use crate::answer::Answer;
use crate::event::{Event, Name};
use crate::options::{Hook, duration, holding_time};
use crate::sessions::Sessions;
use crate::{files, shell, watch};

/// The answer of a hook that could not start. Whatever may be a tool call is denied.
pub fn answer_failure(refusal: Refusal, input: impl Read) -> Answer {
    match Event::read(input) {
        Ok(event) if event.name != Name::PreToolUse => Answer::Warning(refusal),
        _ => refusal.into(),
    }
}

impl Hook {
    /// Answers one event by the deadline. Work that is late goes on, so end the process afterwards.
    pub fn answer(self, input: impl Read + Send + 'static) -> Answer {
        let (began, allowed) = (Instant::now(), duration(self.deadline));
        let left = || allowed.saturating_sub(began.elapsed());
        let event = match watch::within(left(), || Event::read(input)) {
            Ok(event) => event,
            Err(refusal) => return refusal.into(),
        };
        if event.name != Name::PreToolUse {
            let noted = watch::within(left(), move || self.note(&event));
            return noted.map_or_else(Answer::Warning, |()| Answer::NoObjection);
        }
        let stop_holding = began + holding_time(self.deadline);
        watch::within(left(), move || self.guard(&event, stop_holding)).unwrap_or_else(Answer::from)
    }

    fn guard(&self, event: &Event, stop_holding: Instant) -> Result<Answer> {
        let (tool, arguments) = event.call()?;
        if files::TOOLS.contains(&tool) {
            return files::gate(self, event, (tool, arguments), stop_holding);
        }
        if shell::TOOLS.contains(&tool)
            && let Err(refusal) = shell::check(tool, &arguments)
        {
            // The command is denied whether or not there is a log to say so in.
            let _ = Sessions::of(self, event)
                .and_then(|sessions| sessions.record_refusal(tool, refusal.reason));
            return Err(refusal);
        }
        Ok(Answer::NoObjection)
    }

    fn note(&self, event: &Event) -> Result<()> {
        let sessions = || Sessions::of(self, event);
        match event.name {
            Name::SessionStart => files::introduce(self, event, sessions()?.join()?),
            Name::SubagentStart => sessions()?.join().map(drop),
            Name::UserPromptSubmit if event.is_from_a_person() => {
                sessions()?.note(ClientEvent::TurnStarted)
            }
            Name::Stop | Name::StopFailure | Name::Interrupt => {
                sessions()?.note(ClientEvent::TurnEnded)
            }
            Name::SubagentStop => sessions()?.note(ClientEvent::SubagentEnded),
            Name::SessionEnd => sessions()?.note(ClientEvent::SessionEnded),
            Name::PreToolUse | Name::UserPromptSubmit | Name::Other => Ok(()),
        }
    }
}
