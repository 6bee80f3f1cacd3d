//! An installation that release 0.1.0 made still works, and gets today's defaults.
//!
//! `frozen/make-installation.py` made the archive, and shows what is in it.

use std::fs;
use std::process::Command;

use rustix::time::{ClockId, clock_gettime};
use serde_json::json;

use crate::support::{Agent, Answer, World, assert_has, assert_lacks};

/// The old state directory, with the old `backup` and `audit.jsonl` beside it.
fn old_installation() -> World {
    let world = World::bare();
    let archive = World::repository().join("tests/frozen/installation-0.1.0.tar.xz");
    let mut tar = Command::new("tar");
    World::finish(tar.args(["--no-same-owner", "-xJf"]).arg(archive).current_dir(&world.top)).ok();
    world.share_cache();

    // The host's clock moves on by the machine's uptime. Pretend that the archive was made just now,
    // so that its grant is still in force on a machine that has been up for weeks.
    #[cfg(target_os = "linux")]
    let uptime = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let uptime = clock_gettime(ClockId::Monotonic);
    world.sql(&format!("UPDATE installation SET uptime_ms = {}", uptime.tv_sec * 1000));
    world
}

fn read(agent: &mut Agent, path: &str) -> Answer {
    agent.call("files__read", json!({"path": path}))
}

fn write(agent: &mut Agent, path: &str) -> Answer {
    agent.call("files__write", json!({"path": path, "content": "new"}))
}

#[test]
fn an_old_installation_opens_whole() {
    let world = old_installation();
    assert_eq!(world.run(&["status", "--json"]).json()["generation"], 1);
    assert_eq!(world.list(&["grants"])[0]["servers"], json!(["files"]));
    assert_eq!(world.audited("policy-forbids").len(), 1);
    let receipt =
        world.list(&["audit", "list", "--search", "RECEIPT", "--outcome", "done"]).remove(0);
    assert_eq!(receipt["signed_by"]["surface"], "cli");
    assert_eq!(world.list(&["readset", "receipts"])[0]["seal"], "sound");
    assert_has(&world.typing(&["account", "list"], &[]).ok().out, "connected");
    let plugins = world.list(&["plugin", "list"]);
    let tickets = plugins.iter().find(|plugin| plugin["name"] == "tickets").unwrap();
    assert_eq!(tickets["status"], "trusted");
}

#[test]
fn an_old_audit_log_and_export_verify_and_the_old_key_goes_on_signing() {
    let world = old_installation();
    let key = world.run(&["key", "show"]).ok().out;
    let export = world.top.join("audit.jsonl");
    World::bare().run(&["audit", "verify", export.to_str().unwrap(), "--key", key.trim()]).ok();
    world.run(&["audit", "verify"]).ok();

    let mut agent = world.wrap(&world.fixture("fs", &[&world.path("")]), &[]);
    let id = agent.write("a", "").pending();
    world.approve(&id, "once");
    agent.resume(&id).ran();
    world.run(&["audit", "verify", "--key", key.trim()]).ok();
}

#[test]
fn an_old_installation_classifies_a_server_once_its_plugins_are_todays() {
    let world = old_installation();
    let server = world.fixture("notes", &[]);
    let mut command = world.command(&["wrap", "--name", "notes", "--hold", "0", "--"]);
    command.args(&server.command);
    let mut agent = Agent::start(command).greeted();
    agent.call("poke", json!({})).pending();
    let classify =
        || world.sign(&["classify", "notes", "--as", "poke=update", "--grant", "writes"]);
    assert_has(&classify().refused("config-invalid").err, "countersign trust");
    world.sign(&["trust"]).ok();
    classify().ok();
    agent.call("poke", json!({})).ran();
}

#[test]
fn old_pinned_plugins_rules_and_grants_go_on_gating_calls() {
    let world = old_installation();
    let (mut hub, notes) = (world.hub(), world.file("notes.txt", "some words"));
    read(&mut hub, &notes).ran().says("some words");
    write(&mut hub, &notes).ran();
    read(&mut hub, &world.file("vault/a", "")).refused("policy-forbids");

    let mut wrapped = world.wrap(&world.fixture("fs", &[&world.path("")]), &[]);
    wrapped.read(&notes).pending();
    wrapped.read("vault/a").refused("policy-forbids");
}

#[test]
fn an_old_backup_restores_on_a_new_machine() {
    let (old, new) = (old_installation(), World::bare());
    new.sign(&["restore", old.top.join("backup").to_str().unwrap()]).ok();
    new.share_cache();
    new.run(&["audit", "verify"]).ok();
    assert_has(&fs::read_to_string(new.home.join("config.toml")).unwrap(), "frozen-env-secret");
    let mut hub = new.hub();
    read(&mut hub, &new.file("vault/a", "")).refused("policy-forbids");
    let id = read(&mut hub, &new.file("notes.txt", "some words")).pending();
    new.approve(&id, "once");
    hub.resume(&id).ran().says("some words");
}

#[test]
fn doctor_names_outdated_bundled_plugins_and_trust_moves_on() {
    let world = old_installation();
    let found = world.run(&["doctor"]).refused("check-failed").out;
    assert_has(
        &found,
        "`fs` is pinned at another version than this binary has, so it is out of date",
    );
    assert_has(&found, "Run `countersign trust` to move to this binary's version");
    assert_has(&found, "mine.cedar:4 may never match");
    assert_lacks(&found, "`tickets`");

    assert_lacks(&world.sign(&["trust"]).ok().out, "frozen-");
    world.run(&["doctor"]).ok();
    world.sign(&["grant", &world.path(""), "--server", "files"]).ok();
    read(&mut world.hub(), &world.file("notes.txt", "")).ran();
}

#[test]
fn install_and_doctor_say_that_a_hook_needs_trust_first() {
    let world = old_installation();
    let install = || world.run(&["install", "cursor", "--yes"]).ok().err;
    let missing = "refuses calls until these plugins are trusted: `shell` and `cursor`";
    assert_has(&install(), &format!("Run `countersign trust`. The hook of cursor {missing}"));
    assert_has(&world.run(&["doctor"]).refused("check-failed").out, missing);
    world.sign(&["trust"]).ok();
    assert_lacks(&install(), "trust");
    assert_has(
        &world.run(&["doctor"]).ok().out,
        "cursor: its shell, file tools and web tools are guarded",
    );
}

#[test]
fn an_old_installation_gets_encrypted_backups_and_the_time_limit_with_no_signature() {
    let (world, elsewhere) = (old_installation(), World::bare());
    assert_eq!(world.run(&["config", "list", "--json"]).json()["presentation-ttl"], 120);
    let backup = world.path("backup");
    world.typing(&["backup", &backup], &[]).ok();
    assert_lacks(&String::from_utf8_lossy(&fs::read(&backup).unwrap()), "frozen-");
    elsewhere.sign(&["restore", &backup]).ok();
    assert!(!elsewhere.files_holding("frozen-env-secret").is_empty());
}

#[test]
fn an_old_grant_does_not_cover_a_secret_file() {
    let world = old_installation();
    let mut hub = world.hub();
    read(&mut hub, &world.file("README.md", "")).ran();
    read(&mut hub, &world.file(".env", "KEY=value")).pending();
}

#[test]
fn an_old_grant_does_not_cover_a_protected_file() {
    let world = old_installation();
    let mut hub = world.hub();
    write(&mut hub, &world.file("src/main.rs", "")).ran();
    write(&mut hub, &world.file(".husky/pre-commit", "")).pending();
}

#[test]
fn an_old_hook_goes_on_judging_file_tools_and_judges_commands_after_trust() {
    let world = old_installation();
    let hook = |tool, input| world.hook(tool, input).err;
    let forbidden = world.file("vault/a", "");
    assert_has(&hook("Read", json!({"file_path": forbidden})), "(policy-forbids)");
    assert_has(&hook("Bash", json!({"command": "cat vault/a"})), "`countersign trust`");
    world.sign(&["trust"]).ok();
    assert_has(&hook("Bash", json!({"command": "cat vault/a"})), "(policy-forbids)");
}

#[test]
fn a_bundled_table_asks_for_trust_after_an_upgrade_and_can_be_tested_before_it() {
    let world = old_installation();
    let mut agent = world.wrap(&world.fixture("docs", &[]), &["--plugin", "context7"]);
    agent.read("a").refused("plugin-untrusted").says("must run `countersign trust`");
    assert_has(&world.run(&["doctor"]).out, "`context7` has never been trusted");
    world.run(&["plugin", "test", "context7"]).ok();
    let shown = world.sign(&["trust"]).ok().err;
    assert_has(&shown, "+ context7 sha256:");
    assert_lacks(&shown, "query-docs");
    agent.read("a").asks("plugin `context7` does not know this tool");
}
