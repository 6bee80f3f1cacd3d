//! A throwaway state directory beside a throwaway work folder, and the binary run against them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{Agent, Fixture, Terminal, assert_has, eventually, first_state};

pub const PASSPHRASE: &str = "correct horse battery";

pub struct World {
    _folder: tempfile::TempDir,
    /// Holds everything else. It is also the home folder of what is run.
    pub top: PathBuf,
    /// The state directory.
    pub home: PathBuf,
    /// Where agents work.
    pub work: PathBuf,
    /// Where commands start.
    pub directory: PathBuf,
    /// If set, commands get these variables in place of the test's own.
    pub environment: Option<BTreeMap<String, String>>,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    /// At a terminal, both streams are in both fields.
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.err);
        self
    }

    /// It was refused, by this name.
    #[track_caller]
    pub fn refused(self, reason: &str) -> Self {
        assert_has(&self.err, &format!("countersign: {reason}:"));
        assert_eq!(self.code, Some(1), "{}", self.err);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }
}

impl World {
    /// Before `init`.
    pub fn bare() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let world = Self {
            _folder: folder,
            home: top.join("state"),
            work: top.join("w"),
            directory: top.clone(),
            environment: None,
            top,
        };
        fs::create_dir(&world.work).unwrap();
        world
    }

    /// After `init`, with the `strict` policy.
    pub fn new() -> Self {
        Self::bare().init("strict")
    }

    /// Whatever is in the state directory by now is trusted too.
    pub fn init(self, preset: &str) -> Self {
        if self.home.exists() || self.directory != self.top {
            return self.init_with_own_key(preset);
        }
        first_state::copy(preset, &self.home);
        self.share_cache();
        self
    }

    /// Always runs `init`, so that no other world has this one's key or installation id.
    pub fn init_with_own_key(self, preset: &str) -> Self {
        self.share_cache();
        self.typing(&["init", "--policy", preset], &[PASSPHRASE, PASSPHRASE]).ok();
        self
    }

    /// The tests share compiled code, which would otherwise take most of their time.
    pub fn share_cache(&self) {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        fs::create_dir_all(&cache).and_then(|()| fs::create_dir_all(&self.home)).unwrap();
        std::os::unix::fs::symlink(cache, self.home.join("cache")).unwrap();
    }

    /// A path in the work folder.
    pub fn path(&self, name: &str) -> String {
        self.work.join(name).to_str().unwrap().trim_end_matches('/').to_owned()
    }

    /// Makes a file in the work folder, and returns its path.
    pub fn file(&self, name: &str, content: &str) -> String {
        put(&self.work.join(name), content.as_bytes());
        self.path(name)
    }

    /// Makes a file in the state directory. `$W` in the text stands for the work folder.
    pub fn state_file(&self, name: &str, text: &str) -> &Self {
        put(&self.home.join(name), text.replace("$W", &self.path("")).as_bytes());
        self
    }

    /// Puts one of the fake components where the next `trust` will find it.
    pub fn fake_plugin(&self, name: &str) -> &Self {
        put(&self.home.join(format!("plugins/{name}.wasm")), &fs::read(Self::fake(name)).unwrap());
        self
    }

    pub fn fake(name: &str) -> String {
        format!("{}/tests/components/{name}.wasm", Self::repository().display())
    }

    pub fn repository() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_countersign"));
        command.args(arguments);
        // With no installation, the authors' tools keep compiled code in the user's cache.
        if let ["plugin" | "policy" | "explain" | "test", ..] = arguments {
            let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("user-cache");
            command.env("XDG_CACHE_HOME", shared);
        }
        command
    }

    /// Any program, as the person would start it.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for name in [
            "COUNTERSIGN_AGENT",
            "COUNTERSIGN_NOTIFY",
            "COUNTERSIGN_PAGE",
            "COUNTERSIGN_SESSION",
            "NO_COLOR",
        ] {
            command.env_remove(name);
        }
        if let Some(environment) = &self.environment {
            // One by one, because a copy of a `Command` cannot tell that `env_clear` was called.
            for (name, _) in std::env::vars_os() {
                command.env_remove(name);
            }
            command.envs(environment);
        }
        command
            .current_dir(&self.directory)
            .env("COUNTERSIGN_HOME", &self.home)
            .env("HOME", &self.top);
        command
    }

    /// Runs a command with no terminal.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        Self::finish(&mut self.command(arguments))
    }

    pub fn finish(command: &mut Command) -> Ran {
        Self::finish_on(command, Stdio::null())
    }

    /// Shows Claude Code's hook one tool call, which it answers at once.
    pub fn hook(&self, tool: &str, input: Value) -> Ran {
        let event = serde_json::json!({
            "hook_event_name": "PreToolUse", "session_id": "one", "cwd": self.work,
            "tool_name": tool, "tool_input": input,
        });
        let event = fs::File::open(self.file("../event.json", &event.to_string())).unwrap();
        Self::finish_on(
            self.command(&["hook", "--hold", "0"]).env_remove("CLAUDE_PROJECT_DIR"),
            event.into(),
        )
    }

    fn finish_on(command: &mut Command, input: Stdio) -> Ran {
        let output = command.stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// The array that a listing prints with `--json`.
    #[track_caller]
    pub fn list(&self, arguments: &[&str]) -> Vec<Value> {
        serde_json::from_value(self.run(&[arguments, &["--json"]].concat()).json()).unwrap()
    }

    pub fn terminal(&self, arguments: &[&str]) -> Terminal {
        Terminal::start(&self.command(arguments))
    }

    /// Runs a command at a terminal, and types these at its passphrase prompts.
    pub fn typing(&self, arguments: &[&str], passphrases: &[&str]) -> Ran {
        self.terminal(arguments).answering(passphrases)
    }

    /// Runs a command at a terminal, and gives the right passphrase if it asks.
    pub fn sign(&self, arguments: &[&str]) -> Ran {
        self.typing(arguments, &[PASSPHRASE])
    }

    #[track_caller]
    pub fn approve(&self, id: &str, scope: &str) -> Ran {
        self.sign(&["approve", id, "--scope", scope]).ok()
    }

    /// Adds a policy file and trusts it.
    #[track_caller]
    pub fn trust_policy(&self, text: &str) {
        self.state_file("policies/test.cedar", text).sign(&["trust"]).ok();
    }

    /// The ids of the waiting requests, once there are this many.
    #[track_caller]
    pub fn waiting(&self, count: usize) -> Vec<String> {
        let ids = || {
            self.list(&["pending"])
                .iter()
                .map(|row| row["id"].as_str().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        eventually(&format!("{count} waiting requests"), || {
            Some(ids()).filter(|ids| ids.len() == count)
        })
    }

    /// The audit entries with this outcome or refusal.
    pub fn audited(&self, outcome: &str) -> Vec<Value> {
        self.list(&["audit", "list", "--outcome", outcome])
    }

    pub fn fixture(&self, name: &str, quirks: &[&str]) -> Fixture {
        Fixture::new(self.top.join(format!("server-{name}")), quirks)
    }

    /// `wrap` round a fixture, rooted in the work folder. Unless the flags say otherwise, it is called
    /// `fs`, has that plugin, and answers `pending` at once.
    pub fn wrap_command(&self, server: &Fixture, flags: &[&str]) -> Command {
        let mut command = self.command(&["wrap"]);
        for (flag, default) in
            [("--name", "fs"), ("--plugin", "fs"), ("--hold", "0"), ("--root", &self.path(""))]
        {
            command.args([flag, default].iter().filter(|_| !flags.contains(&flag)));
        }
        command.args(flags).arg("--").args(&server.command);
        command
    }

    /// An agent that has shaken hands through [`Self::wrap_command`].
    pub fn wrap(&self, server: &Fixture, flags: &[&str]) -> Agent {
        Agent::start(self.wrap_command(server, flags)).greeted()
    }

    /// An agent that has shaken hands with `mcp`.
    pub fn hub(&self) -> Agent {
        Agent::start(self.command(&["mcp", "--hold", "0"])).greeted()
    }

    pub fn database(&self) -> rusqlite::Connection {
        let connection = rusqlite::Connection::open(self.home.join("countersign.db")).unwrap();
        connection.busy_timeout(super::PATIENCE).unwrap();
        connection
    }

    #[track_caller]
    pub fn sql(&self, statements: &str) {
        self.database().execute_batch(statements).unwrap();
    }

    /// Moves the host's clock on. To the host this is the same as that time having passed, and the wall
    /// clock then having been stepped back by as much.
    pub fn advance_clock(&self, seconds: u64) {
        self.sql(&format!("UPDATE installation SET clock_ms = clock_ms + {seconds} * 1000"));
    }

    /// The files under the state directory that hold this text.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let (mut found, mut places) = (Vec::new(), vec![self.home.clone()]);
        while let Some(place) = places.pop() {
            if place.is_dir() && !place.is_symlink() {
                places.extend(place.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if fs::read(&place)
                .is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
            {
                found.push(place);
            }
        }
        found
    }
}

fn put(path: &Path, bytes: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
}
