//! The `files` provider, and a provider that tries to go past what was allowed.

mod content;
mod links;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Agent, Answer, World, assert_has, assert_lacks};

/// Behind `mcp`, with every eligible effect waived.
fn provider(name: &str) -> (Agent, World) {
    provider_under(name, "")
}

fn provider_under(name: &str, rules: &str) -> (Agent, World) {
    let world = World::bare();
    world
        .fake_plugin("out-of-bounds")
        .state_file("config.toml", &format!("[servers.p]\nprovider = '{name}'\nroots = ['$W']"));
    world.state_file(
        "policies/test.cedar",
        &format!(r#"@consent("none") permit (principal, action, resource); {rules}"#),
    );
    let world = world.init("strict");
    (world.hub(), world)
}

/// Makes a call, and signs for it if it asks, as a delete that cannot be undone does.
#[track_caller]
fn signing(agent: &mut Agent, world: &World, tool: &str, arguments: Value) -> Answer {
    let answer = agent.call(tool, arguments.clone());
    if answer.status() != "pending" {
        return answer;
    }
    world.approve(&answer.pending(), "once");
    agent.call(tool, arguments)
}

fn content(world: &World, name: &str) -> Option<String> {
    fs::read_to_string(world.path(name)).ok()
}

#[test]
fn files_lists_reads_searches_writes_moves_and_deletes() {
    let (mut agent, world) = provider("files");
    agent.call("p__write", json!({"path": "d/e/a.txt", "content": "a needle\n"})).ran();
    agent.call("p__list", json!({"path": "d/e"})).says("a.txt");
    agent.call("p__read", json!({"path": "d/e/a.txt"})).says("a needle");
    agent.call("p__search", json!({"path": ".", "query": "needle"})).says("a.txt");

    fs::set_permissions(world.path("d/e/a.txt"), fs::Permissions::from_mode(0o750)).unwrap();
    agent.call("p__write", json!({"path": "d/e/a.txt", "content": "é"})).ran();
    agent.call("p__move", json!({"source": "d/e", "destination": "f"})).ran();
    assert_eq!(
        (content(&world, "d/e/a.txt"), content(&world, "f/a.txt")),
        (None, Some("é".into()))
    );
    assert_eq!(fs::metadata(world.path("f/a.txt")).unwrap().permissions().mode() & 0o777, 0o750);

    let mut delete = |arguments| signing(&mut agent, &world, "p__delete", arguments);
    assert_eq!(delete(json!({"path": "f"})).json["result"]["isError"], true);
    delete(json!({"path": "f", "recursive": true})).ran();
    delete(json!({"path": "d"})).ran();
    assert_eq!(delete(json!({"path": ".", "recursive": true})).json["result"]["isError"], true);
    assert_eq!(world.work.read_dir().unwrap().count(), 0);
}

#[test]
fn files_stays_inside_its_folders() {
    let (mut agent, world) = provider("files");
    fs::write(world.top.join("outside"), "a needle").unwrap();
    symlink(world.top.join("outside"), world.path("link")).unwrap();
    symlink(world.top.join("new"), world.path("dangling")).unwrap();
    for path in ["../outside", "link", "dangling", "~/outside"] {
        agent.call("p__read", json!({"path": path})).is("refused");
        agent.call("p__write", json!({"path": path, "content": "x"})).is("refused");
    }
    assert_lacks(
        agent.call("p__search", json!({"path": ".", "query": "needle"})).text(),
        "a needle",
    );
    assert_eq!(
        (content(&world, "../outside"), content(&world, "../new")),
        (Some("a needle".into()), None)
    );
}

#[test]
fn a_reader_reads_only_what_was_allowed_and_only_while_reading() {
    let (mut agent, world) = provider("out-of-bounds");
    let (path, other) = (world.file("a", "mine"), world.file("d/b", "not mine"));
    let mut act = |act: &str, other: &str| {
        agent.call("p__act", json!({"act": act, "path": path, "other": other}))
    };
    act("read", "").says("mine");
    act("read-other", &other).refused("plugin-failed").says("outside this call's effects");
    act("read-list-other", &world.path("d"))
        .refused("plugin-failed")
        .says("outside this call's effects");
    act("read-early", "").refused("plugin-failed").says("only a reader may do");
    act("read-facts", "").refused("plugin-failed").says("only while categorizing or resolving");
    act("read-garbage", "").refused("plugin-failed").says("not an MCP tool result");
    act("read-http", "http://localhost/").refused("route-refused").says("trusted routes");
    agent
        .call("p__act", json!({"act": "read", "path": world.top.join("outside")}))
        .refused("outside-roots");
}

#[test]
fn a_plan_must_stay_within_the_calls_effects() {
    let (mut agent, world) = provider("out-of-bounds");
    let (path, other) = (world.path("new"), world.file("b", "not mine"));
    let mut act = |act: &str, other: &str| {
        agent.call("p__act", json!({"act": act, "path": path, "other": other}))
    };
    for (plan, would) in [
        ("plan-other", "update"),
        ("plan-delete", "delete"),
        ("plan-move", "delete"),
        ("plan-upload", "read"),
    ] {
        act(plan, &other).refused("plan-refused").says(&format!("would {would}"));
    }
    act("plan-http", "http://localhost/").refused("plan-refused");
    act("plan-read", &other).refused("plugin-failed").says("only a reader may do");
    assert_eq!((content(&world, "new"), content(&world, "b")), (None, Some("not mine".into())));
    act("plan", "").ran();
    assert_eq!(content(&world, "new").unwrap(), "out-of-bounds");
}

#[test]
fn the_plan_is_shown_and_a_trusted_provider_can_be_granted_before_it_has_run() {
    let world = World::bare();
    world.state_file("config.toml", "[servers.files]\nprovider = 'files'\nroots = ['$W']");
    let world = world.init("strict");
    world.sign(&["grant", &world.path("app")]).ok();
    let mut agent = world.hub();
    agent.call("files__write", json!({"path": "app/a", "content": "x"})).ran();
    let id = agent.call("files__delete", json!({"path": "app/a"})).pending();
    let shown = world.run(&["show", &id, "--json"]).json();
    assert_eq!(shown["placement"], "provider:files");
    assert_has(shown["presentation"]["plan"].as_str().unwrap(), "delete app/a");
}
