//! `plugin add`, `list` and `remove`.

use std::fs;

use countersign_consent::Digest;
use serde_json::{Value, json};

use super::{component, configure, grant_all, trust_server};
use crate::support::{PASSPHRASE, Ran, World, assert_has, assert_lacks};

fn add(world: &World, like: &str, name: &str) -> Ran {
    world.sign(&["plugin", "add", &component(like), "--name", name])
}

fn listed(world: &World, name: &str) -> Value {
    let row = world.list(&["plugin", "list"]).into_iter().find(|row| row["name"] == name);
    row.unwrap_or_default()
}

fn sha256(bundled: &str) -> String {
    Digest::of(fs::read(component(bundled)).unwrap()).hex()
}

#[track_caller]
fn assert_nothing_to_trust(world: &World) {
    assert_has(&world.sign(&["trust"]).ok().out, "Nothing has changed");
}

#[test]
fn a_plugin_gates_calls_from_when_it_is_added_until_it_is_removed() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let ask = || {
        let mut agent = world.wrap(&server, &["--plugin", "mine"]);
        agent.read("a")
    };
    ask().refused("plugin-untrusted");

    let shown = add(&world, "fs", "mine").ok().out;
    assert_has(&shown, &sha256("fs"));
    assert_has(&shown, "kind and real path");
    let expected = json!({
        "name": "mine", "kind": "component", "sha256": sha256("fs"), "source": "added", "status": "trusted", "servers": []
    });
    assert_eq!(listed(&world, "mine"), expected);
    assert_nothing_to_trust(&world);
    ask().pending();

    world.sign(&["plugin", "remove", "mine"]).ok();
    assert_eq!(listed(&world, "mine"), Value::Null);
    assert_nothing_to_trust(&world);
    ask().refused("plugin-untrusted");
}

#[test]
fn without_a_signature_nothing_is_added_or_removed() {
    let world = World::new();
    let command = ["plugin", "add", &component("fs"), "--name", "mine"];
    let unsigned = |command: &[&str]| {
        world.run(command).refused("terminal-required");
        let mut terminal = world.terminal(command);
        assert!(terminal.prompts());
        terminal.press("\x03");
    };
    unsigned(&command);
    assert_eq!(listed(&world, "mine"), Value::Null);
    world.sign(&command).ok();
    unsigned(&["plugin", "remove", "mine"]);
    assert_eq!(listed(&world, "mine")["status"], "trusted");
}

#[test]
fn what_was_shown_is_what_is_pinned() {
    let world = World::new();
    let file = world.path("mine.wasm");
    fs::copy(component("secrets"), &file).unwrap();
    let terminal = world.terminal(&["plugin", "add", &file]);
    assert!(terminal.prompts());
    fs::copy(component("rules"), &file).unwrap();
    terminal.answering(&[PASSPHRASE]).ok();
    assert_eq!(
        world.run(&["plugin", "inspect", "mine", "--json"]).json()["sha256"],
        sha256("secrets")
    );
    assert_nothing_to_trust(&world);
}

#[test]
fn adding_and_removing_trust_no_other_edit() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    world.state_file(
        "policies/open.cedar",
        "@consent(\"none\") permit (principal, action, resource);",
    );
    world.fake_plugin("out-of-bounds");
    configure(&world, &server, "");
    for command in [&["add", &component("secrets"), "--name", "mine"][..], &["remove", "mine"]] {
        assert_lacks(&world.sign(&[&["plugin"], command].concat()).ok().out, "open.cedar");
        assert_eq!(listed(&world, "out-of-bounds")["status"], "untrusted");
        assert_eq!(listed(&world, "fs")["servers"], json!([]));
        world.wrap(&server, &[]).read("a").pending();
    }
}

#[test]
fn an_edited_or_lost_file_is_listed_and_leaves_the_pin_in_force() {
    let world = World::new();
    add(&world, "fs", "mine").ok();
    let file = world.home.join("plugins/mine.wasm");
    fs::write(&file, "something else").unwrap();
    assert_eq!(listed(&world, "mine")["status"], "changed");
    fs::remove_file(&file).unwrap();
    assert_eq!(listed(&world, "mine")["status"], "missing");
    assert_eq!(listed(&world, "mine")["sha256"], sha256("fs"));
    world.wrap(&world.fixture("fs", &[]), &["--plugin", "mine"]).read("a").pending();
    world.sign(&["plugin", "remove", "mine"]).ok();
}

#[test]
fn add_warns_before_it_replaces_a_file_that_was_never_trusted() {
    let world = World::new();
    world.state_file("plugins/mine.WASM", "a draft");
    assert_has(&add(&world, "secrets", "mine").ok().out, "replaces plugins/mine.WASM");
    assert_nothing_to_trust(&world);
    assert_lacks(&add(&world, "rules", "mine").ok().out, "never trusted");
}

#[test]
fn add_refuses_bad_components_and_names_before_it_asks() {
    let world = World::new();
    let (good, before) = (component("secrets"), world.list(&["plugin", "list"]));
    for (file, name, why) in [
        (&World::fake("forbidden-import"), "mine", "is not given"),
        (&world.file("a.wasm", "text"), "mine", "not WebAssembly"),
        (&good, "../policies/x", "is not a valid name"),
        (&good, "", "is not a valid name"),
        (&good, "FS", "there is a plugin `fs`"),
    ] {
        let ran = world.typing(&["plugin", "add", file, "--name", name], &[]);
        assert_has(&ran.refused("plugin-invalid").err, why);
    }
    assert_eq!(world.list(&["plugin", "list"]), before);
}

#[test]
fn a_new_version_asks_again_and_one_that_would_break_its_server_is_refused() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    add(&world, "secrets", "mine").ok();
    trust_server(&world, &server, "categorizers = ['fs', 'mine']");
    grant_all(&world);
    let mut agent = world.wrap(&server, &[]);
    agent.read("a").ran();

    // `rules` refuses settings that it cannot read.
    let lines = "categorizers = ['fs', 'mine']\nsettings.mine = { colour = 'red' }";
    trust_server(&world, &server, lines);
    assert_has(&add(&world, "rules", "mine").refused("config-invalid").err, "server `fs`");
    assert_eq!(listed(&world, "mine")["sha256"], sha256("secrets"));

    grant_all(&world);
    agent.read("a").ran();
    assert_has(&add(&world, "fs", "mine").ok().out, "It will gate `fs`");
    agent.read("a").pending();
}

#[test]
fn a_new_version_is_not_checked_against_a_damaged_neighbour() {
    let world = World::new();
    add(&world, "secrets", "mine").ok();
    trust_server(&world, &world.fixture("fs", &[]), "categorizers = ['fs', 'mine']");
    fs::copy(component("git"), world.home.join(format!("trusted/{}.wasm", sha256("fs")))).unwrap();
    assert_has(&add(&world, "fs", "mine").refused("plugin-untrusted").err, "lost or damaged");
    world.sign(&["trust"]).ok();
    add(&world, "fs", "mine").ok();
}

#[test]
fn remove_refuses_while_a_server_uses_the_plugin() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let remove = |name| world.sign(&["plugin", "remove", name]);
    add(&world, "secrets", "mine").ok();
    add(&world, "files", "fs").ok();
    trust_server(&world, &server, "categorizers = ['mine']");
    for name in ["mine", "fs"] {
        assert_eq!(listed(&world, name)["servers"], json!(["fs"]));
        assert_has(&remove(name).refused("plugin-invalid").err, "is used by server `fs`");
    }
    trust_server(&world, &server, "");
    remove("mine").ok();
    assert_has(&remove("mine").refused("plugin-invalid").err, "not a trusted plugin");
}

#[test]
fn a_bundled_plugin_can_be_replaced_and_brought_back_but_not_removed() {
    let world = World::new();
    let remove = || world.sign(&["plugin", "remove", "git"]);
    assert_has(&remove().refused("plugin-invalid").err, "is bundled");
    assert_has(&add(&world, "secrets", "git").ok().out, "It replaces the bundled one");
    assert_eq!(listed(&world, "git")["source"], "added");
    remove().ok();
    let git = listed(&world, "git");
    assert_eq!((&git["source"], &git["sha256"]), (&json!("bundled"), &json!(sha256("git"))));
    assert_nothing_to_trust(&world);
}
