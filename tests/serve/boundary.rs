//! The host under one user, and the agent under another.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::support::{Agent, PASSPHRASE, Served, Terminal, World, assert_has};

/// Numbers with no account, so nothing on the system has to change.
const PERSON: u32 = 60_701;
const AGENT: u32 = 60_702;

#[test]
fn an_agent_under_another_user_gets_at_files_only_through_the_gate() {
    if !rustix::process::geteuid().is_root() {
        let notice = b"SKIPPED the boundary between two users: only root can be both\n";
        return std::io::stderr().write_all(notice).unwrap();
    }
    let world = World::bare();
    // The build folder may be closed to others.
    let binary = world.top.join("countersign");
    World::finish(Command::new("cp").arg(env!("CARGO_BIN_EXE_countersign")).arg(&binary)).ok();
    let (notes, run) = (world.file("notes", "private"), world.top.join("run"));
    world.state_file("config.toml", "[servers.files]\nprovider = 'files'\nroots = ['$W']");
    fs::create_dir(&run).unwrap();
    for (place, mode) in
        [(&world.top, 0o755), (&binary, 0o755), (&run, 0o755), (&world.work, 0o700)]
    {
        fs::set_permissions(place, Permissions::from_mode(mode)).unwrap();
    }
    let mut chown = Command::new("chown");
    World::finish(chown.args(["-R", &PERSON.to_string()]).args([&world.home, &world.work, &run]))
        .ok();

    let command = |user: u32, program: &Path, words: &[&str]| {
        let mut command = Command::new(program);
        command.args(words).uid(user).gid(user).current_dir(&world.top);
        command.env("COUNTERSIGN_HOME", &world.home).env("HOME", &world.top);
        command.env_remove("COUNTERSIGN_AGENT").env_remove("COUNTERSIGN_SESSION");
        command
    };
    let (person, agent) = (
        |words: &[&str]| command(PERSON, &binary, words),
        |words: &[&str]| command(AGENT, &binary, words),
    );
    let typing = |user, words: &[&str]| {
        Terminal::start_as(&command(user, &binary, words), Some(user)).answering(&[PASSPHRASE; 2])
    };
    typing(PERSON, &["init", "--policy", "strict"]).ok();
    let shown = typing(PERSON, &["token", "add", "claude"]).ok().out;
    let token = shown.split_whitespace().find(|word| word.starts_with("ca_")).unwrap();
    let socket = run.join("mcp.sock").display().to_string();
    let served = Served::start(person(&["serve", "--hold", "0", "--socket", &socket]));

    let mut bridge = agent(&["bridge", "--socket", &socket]);
    bridge.env("COUNTERSIGN_TOKEN", token).env_remove("COUNTERSIGN_HOME");
    let mut client = Agent::start(bridge).greeted();
    let id = client.call("files__read", serde_json::json!({"path": notes})).pending();

    // It has a shell, a terminal and even the passphrase.
    let state = world.home.display();
    for attack in [
        format!("cat {notes}"),
        format!("ls {state}"),
        format!("cat {state}/countersign.db"),
        format!("echo > {state}/tokens.json"),
        format!("mv {state} {state}-aside"),
        format!("rm -f {socket}"),
        format!("kill {}", served.host.id()),
    ] {
        let tried = World::finish(&mut command(AGENT, Path::new("/bin/sh"), &["-c", &attack]));
        assert!(
            tried.err.contains("denied") || tried.err.contains("not permitted"),
            "{attack}: {tried:?}"
        );
    }
    for words in [&["approve", &id][..], &["token", "add", "me"], &["pending"], &["key", "recover"]]
    {
        assert_has(&typing(AGENT, words).refused("io-failed").err, "denied");
    }
    client.resume(&id).pending();

    typing(PERSON, &["approve", &id, "--scope", "once"]).ok();
    client.resume(&id).ran().says("private");
}
