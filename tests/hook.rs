//! `hook`, run as Claude Code runs it: one process for each event.

mod failures;
mod files;
mod sessions;
mod shell;

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Ran, World, assert_has};

/// One conversation of the client, or one subagent in it.
#[derive(Clone, Copy)]
struct Claude<'a> {
    world: &'a World,
    session: &'a str,
    subagent: Option<&'a str>,
    flags: &'a [&'a str],
    token: Option<&'a str>,
}

impl<'a> Claude<'a> {
    fn new(world: &'a World) -> Self {
        Self { world, session: "first", subagent: None, flags: &["--hold", "0"], token: None }
    }

    fn command(&self) -> Command {
        let mut command = self.world.command(&["hook"]);
        command.args(self.flags).env("CLAUDE_PROJECT_DIR", &self.world.work);
        command.env("COUNTERSIGN_AGENT", "1").envs(self.token.map(|t| ("COUNTERSIGN_SESSION", t)));
        command
    }

    fn event(&self, name: &str, more: Value) -> String {
        let mut event = json!({
            "hook_event_name": name, "session_id": self.session, "cwd": self.world.work,
            "transcript_path": "/nowhere.jsonl", "permission_mode": "default",
        });
        let fields = event.as_object_mut().unwrap();
        fields.extend(self.subagent.map(|id| ("agent_id".to_owned(), id.into())));
        fields.extend(more.as_object().unwrap().clone());
        event.to_string()
    }

    fn send(&self, name: &str, more: Value) -> Ran {
        finish(start(self.command(), self.event(name, more)))
    }

    #[track_caller]
    fn says(&self, name: &str) {
        self.send(name, json!({})).passes();
    }

    fn begin(&self, tool: &str, input: Value) -> Child {
        let event = self.event("PreToolUse", json!({"tool_name": tool, "tool_input": input}));
        start(self.command(), event)
    }

    fn call(&self, tool: &str, input: Value) -> Ran {
        finish(self.begin(tool, input))
    }

    fn read(&self, name: &str) -> Ran {
        self.call("Read", json!({"file_path": self.world.path(name)}))
    }

    fn write(&self, name: &str, content: &str) -> Ran {
        self.call("Write", json!({"file_path": self.world.path(name), "content": content}))
    }
}

fn spawn(mut command: Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn start(command: Command, input: impl AsRef<[u8]>) -> Child {
    let mut hook = spawn(command);
    // It stops reading what is too large.
    let _ = hook.stdin.take().unwrap().write_all(input.as_ref());
    hook
}

fn finish(hook: Child) -> Ran {
    let output = hook.wait_with_output().unwrap();
    // The client would take that for a decision, such as to skip its own prompt, or for context.
    assert!(output.stdout.is_empty(), "the hook wrote to stdout");
    let err = String::from_utf8(output.stderr).unwrap();
    Ran { code: output.status.code(), out: String::new(), err }
}

impl Ran {
    #[track_caller]
    fn passes(self) {
        assert_eq!(self.ok().err, "");
    }

    #[track_caller]
    fn blocks(self, saying: &str) -> String {
        assert_eq!(self.code, Some(2), "{}", self.err);
        assert_has(&self.err, saying);
        self.err
    }

    /// The id of the request that it left for a person.
    #[track_caller]
    fn leaves_request(self) -> String {
        let said = self.blocks("waiting for a person's approval");
        said.split([' ', '.']).find(|word| word.starts_with("ap_")).unwrap().to_owned()
    }
}
