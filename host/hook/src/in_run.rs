//! The hook inside a run. One half is in the sandbox, and passes each tool call to the other half,
//! which is in the run's host.
//!
//! The agent can send the host any event that it likes. So no event opens a session or starts a turn
//! here, and the host keeps its own working directory.

use std::io::Read;
use std::time::Instant;

use countersign_consent::time::Seconds;
use countersign_consent::{Json, Result};
use countersign_disk::paths;
use countersign_gate::server::Server;
use countersign_gate::{Caller, Gate, Interruption};

use crate::answer::Answer;
use crate::event::{self, Event, Name};
use crate::options::{NAME, duration, holding_time};
use crate::{files, shell, watch};

/// The half in the sandbox. `ask_host` is given the event of a tool call. If it fails or is late, the
/// call is denied.
pub fn answer_through_run(
    deadline: Seconds,
    input: impl Read + Send + 'static,
    ask_host: impl FnOnce(Vec<u8>) -> Result<Answer> + Send + 'static,
) -> Answer {
    let relay = move || {
        let bytes = event::read_bytes(input)?;
        match Event::parse(&bytes)?.name {
            Name::PreToolUse => ask_host(bytes),
            _ => Ok(Answer::NoObjection),
        }
    };
    watch::within(duration(deadline), relay).unwrap_or_else(Answer::from)
}

/// The half in the run's host.
pub struct RunHook<'a> {
    pub gate: &'a Gate,
    pub project: &'a str,
    /// Whether a path names the same file inside the sandbox as outside it.
    pub is_shared: &'a dyn Fn(&str) -> bool,
    /// The names of trusted plugins, to stack on the bundled one.
    pub plugins: Vec<String>,
    pub hold: Option<Seconds>,
    pub deadline: Seconds,
    pub interruption: &'a dyn Fn() -> Option<Interruption>,
}

impl RunHook<'_> {
    pub fn answer(&self, input: impl Read) -> Answer {
        let stop_holding = Instant::now() + holding_time(self.deadline);
        let answered = Event::read(input).and_then(|event| match event.name {
            Name::PreToolUse => self.guard(&event, stop_holding),
            _ => Ok(Answer::NoObjection),
        });
        answered.unwrap_or_else(Answer::from)
    }

    fn guard(&self, event: &Event, stop_holding: Instant) -> Result<Answer> {
        let (tool, arguments) = event.call()?;
        if shell::TOOLS.contains(&tool) {
            shell::check(tool, &arguments).inspect_err(|refusal| {
                let _ = self.gate.record_refusal(NAME, tool, refusal.reason);
            })?;
        }
        if !files::TOOLS.contains(&tool) || self.is_private_to_sandbox(tool, &arguments, &event.cwd)
        {
            return Ok(Answer::NoObjection);
        }
        let directory = self.shared_real_path(&event.cwd).unwrap_or(self.project.to_owned());
        let spec = files::spec(self.project.to_owned(), &self.plugins);
        let caller = Caller {
            hold: self.hold,
            deadline: Some(stop_holding),
            interruption: self.interruption,
        };
        Ok(files::judge(self.gate, &Server::in_folder(spec, directory), tool, arguments, &caller))
    }

    /// Whether the call's file is in a place such as `/tmp` or the home folder. The host would see
    /// another file at that path than the agent does, so only the sandbox can decide about it.
    fn is_private_to_sandbox(&self, tool: &str, arguments: &Json, directory: &str) -> bool {
        let text = |name: &str| arguments.get(name).and_then(Json::as_str);
        let is_absolute = |pattern: &&str| tool == "Glob" && pattern.starts_with(['/', '~']);
        let named = files::PATH_ARGUMENTS.into_iter().find_map(text);
        let typed = text("pattern").filter(is_absolute).or(named).unwrap_or(".");
        let path = paths::absolute(typed, Some(directory), paths::home().as_deref());
        path.is_some_and(|path| self.shared_real_path(&path).is_none())
    }

    /// None unless the path is shared with the sandbox, both as it is spelled and as it resolves.
    fn shared_real_path(&self, path: &str) -> Option<String> {
        if !(self.is_shared)(&paths::normalize(path)) {
            return None;
        }
        let real = paths::real(&paths::Disk, path).ok()?.real;
        (self.is_shared)(&real).then_some(real)
    }
}
