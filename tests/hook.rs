//! `hook`, run as a client runs it: one process for each event.

mod clients;
mod commands;
mod failures;
mod files;
mod housekeeping;
mod limits;
mod mcp;
mod one_question;
mod sessions;
mod shell;
mod suggestions;

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{PASSPHRASE, Ran, Terminal, World, assert_has};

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

    fn bash(&self, command: &str) -> Ran {
        self.call("Bash", json!({"command": command, "description": "Run a command"}))
    }

    fn write(&self, name: &str, content: &str) -> Ran {
        self.call("Write", json!({"file_path": self.world.path(name), "content": content}))
    }
}

/// A repository in which reads pass, `priv` is forbidden, and `prod` is signed for each time.
fn project() -> World {
    let world = World::bare();
    world.state_file(
        "policies/test.cedar",
        r#"forbid (principal, action, resource in Path::"$W/priv");
           @consent("each-time") permit (principal, action, resource in Path::"$W/prod");"#,
    );
    let world = world.init("reads-pass");
    world.file("docs/a.md", "needle in the docs\n");
    world.file("prod/app.yml", "x: 1\n");
    let commit =
        "git init -q && git add . && git -c user.name=A -c user.email=a@b.c commit -qm One";
    in_project(&world, commit);
    world.file("priv/k", "needle of the forbidden\n");
    world
}

/// Runs a command as the client would, and returns what it printed.
fn in_project(world: &World, command: &str) -> String {
    World::finish(world.program("bash").args(["-c", command]).current_dir(&world.work)).ok().out
}

/// Signs `countersign grant` in the project.
fn grant(world: &World, arguments: &[&str]) -> Ran {
    let mut command = world.command(&["grant"]);
    Terminal::start(command.args(arguments).current_dir(&world.work)).answering(&[PASSPHRASE]).ok()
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
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code(), out, err }
}

impl Ran {
    /// It raised no objection, and left the call to the client's own rules.
    #[track_caller]
    fn passes(self) {
        let ran = self.ok();
        assert_eq!((&*ran.out, &*ran.err), ("", ""));
    }

    /// It told the client not to ask.
    #[track_caller]
    fn allows(self) {
        let expected = json!({"hookEventName": "PreToolUse", "permissionDecision": "allow"});
        assert_eq!(self.specific_output(), expected);
    }

    #[track_caller]
    fn specific_output(self) -> Value {
        let ran = self.ok();
        assert_ne!(ran.out, "", "the hook said nothing");
        ran.json()["hookSpecificOutput"].take()
    }

    #[track_caller]
    fn blocks(self, saying: &str) -> String {
        assert_eq!((self.code, &*self.out), (Some(2), ""), "{}", self.err);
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
