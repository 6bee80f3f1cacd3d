//! `install`, `uninstall` and `doctor`, always in a throwaway home folder.

mod converting;
mod doctor;
mod files;
mod granting;
mod hook_checks;
mod hooks;
mod install;
mod loadable;
mod opencode;
mod real;
mod recognising;
mod remote;
mod settings;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Agent, Fixture, Ran, World};

const BINARY: &str = env!("CARGO_BIN_EXE_countersign");
const FILESYSTEM: &str = "@modelcontextprotocol/server-filesystem";

/// A client, the file of its hook, and the event before each tool call.
type HookFile = (&'static str, &'static str, &'static str);
const HOOK_FILES: [HookFile; 6] = [
    ("claude-code", ".claude/settings.json", "PreToolUse"),
    ("codex", ".codex/hooks.json", "PreToolUse"),
    ("gemini", ".gemini/settings.json", "BeforeTool"),
    ("cursor", ".cursor/hooks.json", "preToolUse"),
    ("copilot", ".copilot/hooks/countersign.json", "preToolUse"),
    ("vscode", ".copilot/hooks/countersign.json", "preToolUse"),
];

/// A command in the work folder, without the variables that could lead it to someone's real files.
fn command(world: &World, arguments: &[&str]) -> Command {
    let mut command = world.command(arguments);
    for variable in [
        "XDG_CONFIG_HOME",
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "OPENCODE_CONFIG",
        "GEMINI_CLI_HOME",
        "COPILOT_HOME",
    ] {
        command.env_remove(variable);
    }
    command.current_dir(&world.work).env("PATH", world.top.join("bin"));
    command
}

fn run(world: &World, arguments: &[&str]) -> Ran {
    World::finish(&mut command(world, arguments))
}

/// Runs a hook with this event as its input.
fn feed(command: &mut Command, event: &Value) -> Ran {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
    let (output, text) =
        (child.wait_with_output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

#[track_caller]
fn install(world: &World) -> Ran {
    run(world, &["install", "--yes"]).ok()
}

#[track_caller]
fn uninstall(world: &World) -> Ran {
    run(world, &["uninstall", "--yes"]).ok()
}

/// Makes a file in the home folder, of which `w` is the work folder.
fn put(world: &World, name: &str, content: impl ToString) -> PathBuf {
    world.file(&format!("../{name}"), &content.to_string());
    world.top.join(name)
}

/// The work folder's `.mcp.json`, with these servers.
fn put_servers(world: &World, servers: Value) -> PathBuf {
    put(world, "w/.mcp.json", format!("{:#}\n", json!({"mcpServers": servers})))
}

/// A file without comments, in either language.
fn parsed(path: &Path) -> Value {
    let text = countersign_disk::text_file::read(path).unwrap();
    match path.extension().is_some_and(|extension| extension == "toml") {
        true => countersign_disk::text_file::parse_toml("it", &text).unwrap(),
        false => serde_json::from_str(&text).unwrap(),
    }
}

fn command_line(entry: &Value) -> Vec<String> {
    let parts = [&entry["command"], &entry["args"]].into_iter();
    let words = parts.flat_map(|part| part.as_array().cloned().unwrap_or(vec![part.clone()]));
    words.filter_map(|word| word.as_str().map(str::to_owned)).collect()
}

/// The flags between the name and the actor.
fn chosen(entry: &Value) -> String {
    let words = command_line(entry).into_iter().skip(4);
    words.take_while(|word| word != "--actor").collect::<Vec<_>>().join(" ")
}

/// Makes the fixture at this URL a known server, whose tool `poke` needs no consent.
fn know_web_fixture(world: &World, url: &str) {
    let table =
        "version = 1\n[tools.poke]\ncategory = 'read'\nunder = ['web']\narguments = ['text']\n";
    let known = format!("version = 1\n[servers.web]\nplugins = ['web']\nurls = ['{url}']\n");
    world.state_file("tables/web.toml", table).state_file("known-servers/web.toml", &known);
    world.trust_policy(r#"@consent("none") permit (principal, action, resource);"#);
}

/// An `npx` that starts the fixture server, whatever it is asked for.
fn fake_npx(world: &World) -> Fixture {
    let server = world.fixture("fs", &[]);
    let script =
        put(world, "bin/npx", format!("#!/bin/sh\nexec '{}'\n", server.command.join("' '")));
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    server
}

fn filesystem(root: &str) -> Value {
    json!({"command": "npx", "args": ["-y", FILESYSTEM, root]})
}

/// Starts an entry as a client does that passes on little of its own environment.
fn start(world: &World, entry: &Value) -> Agent {
    let filled_in = |word: &String| word.replace("${workspaceFolder}", &world.path(""));
    let words: Vec<_> = command_line(entry).iter().map(filled_in).collect();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(&world.work).env_clear();
    command.env("HOME", &world.top).env("PATH", world.top.join("bin"));
    let variables = entry["env"].as_object().or(entry["environment"].as_object());
    command.envs(variables.into_iter().flatten().map(|(k, v)| (k, v.as_str().unwrap())));
    Agent::start(command).greeted()
}

/// Every file and folder in the home folder, but for the state directory, with each file's bytes.
fn everything(world: &World) -> BTreeMap<PathBuf, Option<String>> {
    let (mut found, mut places) = (BTreeMap::new(), vec![world.top.clone()]);
    while let Some(place) = places.pop() {
        if place != world.home && !place.ends_with("server-fs") {
            places
                .extend(place.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
            let text = fs::read(&place).ok().map(|bytes| bytes.escape_ascii().to_string());
            found.insert(place, text);
        }
    }
    found
}
