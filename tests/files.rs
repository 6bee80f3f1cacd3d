//! What a call does to which file, through the `fs` plugin.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Agent, Fixture, World, assert_has};

const FORBID_PRIV: &str = r#"forbid (principal, action, resource in Path::"$W/priv");"#;

/// Reads pass, except where these rules say otherwise. `priv/k` and `ok/a` exist.
fn guarded(rules: &str) -> (Agent, Fixture, World) {
    let world = World::bare();
    world.file("priv/k", "secret");
    world.file("ok/a", "plain");
    symlink(world.path("priv"), world.path("ok/l")).unwrap();
    world.state_file("policies/test.cedar", rules);
    let world = world.init("reads-pass");
    let server = world.fixture("fs", &[]);
    (world.wrap(&server, &[]), server, world)
}

fn effects(world: &World, tool: &str, arguments: Value) -> Vec<String> {
    let root = world.path("");
    let explained = world
        .run(&[
            "explain",
            "--plugin",
            "fs",
            "--root",
            &root,
            tool,
            &arguments.to_string(),
            "--json",
        ])
        .json();
    let line = |effect: &Value| {
        let resource = effect["resource"].as_str().unwrap_or("-").replace(&root, "W");
        format!(
            "{} {resource} {}",
            effect["category"].as_str().unwrap(),
            effect["extent"].as_str().unwrap()
        )
    };
    explained["effects"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn explain_needs_no_init_and_names_each_effect() {
    let world = World::bare();
    world.file("d/a", "");
    world.file("b", "");
    assert_eq!(
        effects(&world, "write_file", json!({"path": "new", "content": ""})),
        ["create W/new itself"]
    );
    assert_eq!(effects(&world, "list_directory", json!({"path": "d"})), ["read W/d itself"]);
    assert_eq!(
        effects(&world, "search_files", json!({"path": "d", "pattern": "*"})),
        ["read W/d subtree"]
    );
    let moved = |destination| {
        effects(&world, "move_file", json!({"source": "d/a", "destination": destination}))
    };
    assert_eq!(moved("b"), ["read W/d/a itself", "delete W/d/a itself", "update W/b itself"]);
    assert_eq!(
        effects(&world, "read_file", json!({"path": "b", "force": true})),
        ["read W/b itself", "unknown - itself"]
    );
    assert_eq!(effects(&world, "format_disk", json!({})), ["unknown - itself"]);
    assert!(!world.home.exists());
}

#[test]
fn a_forbidden_file_is_one_resource_however_it_is_spelled() {
    let (mut agent, server, world) = guarded(FORBID_PRIV);
    for path in [
        &world.path("priv/k"),
        "priv/k",
        "ok/../priv/k",
        "./priv//k",
        "~/w/priv/k",
        "ok/l/k",
        "priv",
    ] {
        agent.read(path).refused("policy-forbids").says("test.cedar:1");
    }
    assert!(server.calls().is_empty() && world.list(&["pending"]).is_empty());
    agent.read("ok/a").ran();
    agent.read(&world.file("private/k", "")).ran();
}

#[test]
fn a_rule_written_through_a_link_or_loosely_holds() {
    for literal in ["$W/ok/l", "~/w/priv/", "$W/ok/..//priv"] {
        let (agent, ..) =
            &mut guarded(&format!(r#"forbid (principal, action, resource in Path::"{literal}");"#));
        agent.read("priv/k").refused("policy-forbids");
        agent.read("ok/l/k").refused("policy-forbids");
    }
}

#[test]
fn a_forbid_holds_on_the_path_as_typed() {
    let (mut agent, _, world) = guarded(FORBID_PRIV);
    symlink(world.path("ok/a"), world.path("priv/out")).unwrap();
    agent.read("priv/out").refused("policy-forbids");
}

#[test]
fn a_link_made_after_trust_does_not_widen_a_waiver() {
    let (_, server, world) =
        guarded(r#"@consent("none") permit (principal, action, resource in Path::"$W/scratch");"#);
    world.wrap(&server, &[]).write("scratch/a", "").ran();
    symlink(world.path("ok"), world.path("scratch")).unwrap();
    world.wrap(&server, &[]).write("scratch/a", "").pending();
}

#[test]
fn a_unicode_equivalent_name_is_the_same_file() {
    let (mut agent, _, world) =
        guarded("forbid (principal, action, resource in Path::\"$W/caf\u{e9}\");");
    world.file("cafe\u{301}/k", "");
    agent.read("caf\u{e9}/k").refused("policy-forbids");
    agent.read("cafe\u{301}/k").refused("policy-forbids");
    agent
        .call("search_files", json!({"path": "cafe\u{301}", "pattern": "*"}))
        .refused("policy-forbids");
}

#[test]
fn a_forbidden_path_is_left_out_of_a_search_and_refuses_a_list_that_names_it() {
    let (mut agent, server, _world) = guarded(FORBID_PRIV);
    agent.call("search_files", json!({"path": ".", "pattern": "*"})).ran();
    assert_has(&server.calls()[0]["arguments"]["excludePatterns"].to_string(), "priv");
    agent
        .call("read_multiple_files", json!({"paths": ["ok/a", "priv/k"]}))
        .refused("policy-forbids");
    agent.call("search_files", json!({"path": "ok", "pattern": "*"})).ran();
    agent.call("list_directory", json!({"path": "."})).ran();
}

#[test]
fn what_may_not_be_read_may_not_be_moved_to_where_it_can() {
    let (mut agent, _, _world) =
        guarded(r#"forbid (principal, action == Action::"read", resource in Path::"$W/priv");"#);
    agent
        .call("move_file", json!({"source": "priv/k", "destination": "ok/k"}))
        .refused("policy-forbids");
    agent.call("move_file", json!({"source": "ok/a", "destination": "ok/b"})).pending();
}

#[test]
fn a_create_grant_covers_no_overwrite_and_no_move() {
    let (mut agent, _, world) = guarded("");
    let existing = world.file("out/b", "");
    world.approve(&agent.write(&world.path("out/a"), "").pending(), "session");
    agent.write(&world.path("out/c"), "").ran();
    agent.write(&existing, "").asks("another");
    for destination in ["out/b", "out/d"] {
        agent.call("move_file", json!({"source": "ok/a", "destination": destination})).pending();
    }
    agent.write(&world.path("out-old/a"), "").pending();
    agent.write(&world.path("out/deeper/a"), "").pending();
}

#[test]
fn a_copy_into_a_granted_folder_needs_cover_for_its_source() {
    let world = World::bare();
    let server = world.fixture("copier", &[]);
    let table = "tools.echo = { category = 'create', path = 'to', also = [{ category = 'read', path = 'from' }] }";
    let config = format!(
        "command = {:?}\nroots = ['$W']\nplugins = ['rules']\nsettings.rules.{table}",
        server.command
    );
    world.state_file("config.toml", &format!("[servers.fs]\n{config}"));
    let world = world.init("strict");
    let mut agent = world.wrap(&server, &["--plugin", "rules"]);
    world.approve(&agent.call("echo", json!({"from": "a", "to": "out/1"})).pending(), "session");
    agent.call("echo", json!({"from": "a", "to": "out/2"})).ran();
    agent.call("echo", json!({"from": "b", "to": "out/3"})).pending();
}

#[test]
fn no_call_touches_the_state_directory() {
    let (_, server, world) = guarded(r#"@consent("none") permit (principal, action, resource);"#);
    symlink(&world.home, world.path("ok/s")).unwrap();
    let mut agent = world.wrap(&server, &["--root", world.top.to_str().unwrap()]);
    agent.read("state/config.toml").refused("state-directory");
    agent.write("w/ok/s/policies/mine.cedar", "").refused("state-directory");
    agent.call("search_files", json!({"path": ".", "pattern": "*"})).refused("state-directory");
    agent.call("echo", json!({"files": [{"name": "~/state/keys"}]})).refused("state-directory");
    assert!(server.calls().is_empty());
    agent.call("list_directory", json!({"path": "."})).ran();
}

#[test]
fn a_path_that_cannot_be_resolved_is_refused() {
    let (mut agent, _, world) = guarded("");
    symlink("loop", world.path("loop")).unwrap();
    agent.read("loop/x").refused("path-unresolvable");
    assert_eq!(agent.read("a\0b").status(), "refused");
    agent.call("read_text_file", json!({"path": 7})).refused("call-invalid");
}

#[test]
fn a_resource_read_is_gated_as_a_read() {
    let (mut agent, server, world) = guarded(FORBID_PRIV);
    let mut read = |uri: String| agent.request("resources/read", json!({"uri": uri}));
    for path in ["priv/k", "ok/l/k", "pri%76/k"] {
        read(format!("file://{}", world.path(path))).refused("policy-forbids");
    }
    for path in ["ok/l/../a", "ok%2F..%2Fpriv/k", "ok/a?/../../priv/k"] {
        read(format!("file://{}", world.path(path))).refused("call-invalid");
    }
    assert!(server.messages("resources/read").is_empty());
    read(format!("file://{}", world.path("ok/a"))).ran();
    read("notes://today".into()).ran();
    assert_eq!(
        world.audited("allowed")[1]["effects"][0]["resource"],
        "item:default/resources/notes:%2F%2Ftoday"
    );
}
