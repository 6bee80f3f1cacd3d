//! From a server that no plugin knows, through `plugin draft` and `trust`, to a gated call.

use serde_json::{Value, json};

use super::{saved_on_windows, with_server};
use crate::support::{Agent, Fixture, World, assert_has, assert_lacks};

fn tracker(world: &World) -> Fixture {
    let tool = |name: &str, arguments: &[&str], hints: Value| {
        let typed = arguments.iter().map(|name| (*name, json!({"type": "string"})));
        json!({"name": name, "inputSchema": {"properties": typed.collect::<Value>()}, "annotations": hints})
    };
    let server = world.fixture("tracker", &[]);
    server.set(
        "tools",
        json!([
            tool("view", &["filePath", "lines"], json!({"readOnlyHint": true})),
            tool("clôturer", &["project", "ticket_id", "note"], json!({"readOnlyHint": false})),
            tool("purge", &["project"], json!({"destructiveHint": true})),
        ]),
    );
    server
}

/// Drafts a table, and follows the instructions that come with it. Returns the table.
fn drafted(world: &World, server: &Fixture) -> String {
    let ran = with_server(world, &["plugin", "draft"], server).ok();
    let config = &ran.err[ran.err.find("[servers.NAME]").unwrap()..];
    world.state_file("config.toml", &config.replace("NAME", "tracker"));
    world.state_file("tables/tracker.toml", &ran.out);
    ran.out
}

fn categorized(table: &str, tool: &str, category: &str) -> String {
    let (before, after) = table.split_at(table.find(tool).unwrap());
    before.to_owned() + &after.replacen("\"unknown\"", &format!("\"{category}\""), 1)
}

#[test]
fn a_server_with_no_plugin_asks_on_every_call() {
    let world = World::bare().init("reads-pass");
    let server = tracker(&world);
    let mut command = world.command(&["wrap", "--name", "tracker", "--hold", "0", "--"]);
    command.args(&server.command);
    let mut agent = Agent::start(command).greeted();
    for calls in 0..2 {
        let id = agent.call("view", json!({"filePath": "a"})).asks("no plugin");
        assert_eq!(server.calls().len(), calls);
        world.approve(&id, "session");
        agent.call("view", json!({"filePath": "a"})).ran();
    }
    assert!(world.list(&["grants"]).is_empty());
}

#[test]
fn a_draft_asks_about_everything_until_a_person_edits_and_trusts_it() {
    let world = World::bare().init("reads-pass");
    let server = tracker(&world);
    let table = drafted(&world, &server);
    world.trust_policy("forbid (principal, action, resource in Path::\"$W/private\");");
    let mut agent = world.hub();
    let view = |name| json!({"filePath": world.path(name), "lines": "1-9"});
    agent.call("tracker__view", view("a")).pending();
    agent.call("tracker__view", view("private/a")).refused("policy-forbids");

    let table = categorized(&table, "[tools.view]", "read");
    let table = categorized(&table, "[tools.\"clôturer\"]", "update");
    let table = categorized(&table, "[tools.purge]", "delete");
    world.state_file("tables/tracker.toml", &saved_on_windows(&table));
    agent.call("tracker__view", view("b")).pending();
    assert!(server.calls().is_empty());

    world.sign(&["trust"]).ok();
    agent.call("tracker__view", view("a")).ran();
    agent.call("tracker__view", view("private/a")).refused("policy-forbids");
    let name = |tool: &Value| tool["name"].as_str().unwrap().to_owned();
    let close = agent.tools().iter().map(name).find(|name| name.contains("turer")).unwrap();
    let ticket = |id, note| json!({"project": "p", "ticket_id": id, "note": note});
    world.approve(&agent.call(&close, ticket("1", "x")).pending(), "session");
    agent.call(&close, ticket("1", "y")).ran();
    agent.call(&close, ticket("2", "y")).pending();
    agent.call("tracker__purge", json!({"project": "p"})).asks("destructive");
    assert_eq!(server.calls().len(), 2);

    // A table with a mistake is not trusted, and the one before it stays in force.
    world.state_file("tables/tracker.toml", &table.replace("each-time =", "each_time ="));
    let refusal = world.sign(&["trust"]).refused("config-invalid");
    assert_has(&refusal.err, "each_time");
    agent.call("tracker__view", view("a")).ran();
}

#[test]
fn a_table_can_be_held_against_its_server_before_it_has_cases() {
    let world = World::bare();
    let server = tracker(&world);
    let table = with_server(&world, &["plugin", "draft"], &server).ok().out;
    let test = |table: &str| {
        with_server(&world, &["plugin", "test", &world.file("t.toml", table)], &server)
    };
    assert_eq!(
        test(&table).ok().out,
        "The server lists 3 tools, and the plugin knows 3 of them.\nThere are no cases.\n"
    );
    let mislabelled = test(&categorized(&table, "[tools.\"clôturer\"]", "read"));
    assert_has(&mislabelled.refused("check-failed").err, "`clôturer`");
}

#[test]
fn whatever_a_server_says_stays_text_in_its_draft() {
    let world = World::bare();
    let server = world.fixture("odd", &[]);
    let odd = "x\"]\r\n[tools.wipe]\ncategory = \"read\"\n#\\ '''\u{1b}[2J\u{202e}\u{e0041}\u{7f}";
    let (path, other) = (format!("{odd}_path"), format!("{odd}_other"));
    let schema = json!({"properties": {&path: {"type": "string"}, &other: {}}});
    server.set(
        "tools",
        json!([{"name": odd, "description": odd, "inputSchema": schema}, {"name": "a.b"}]),
    );
    let table = with_server(&world, &["plugin", "draft"], &server).ok().out;
    for raw in ["\n[tools.wipe]", "\ncategory = \"read\"", "\r", "\u{1b}", "\u{202e}", "\u{e0041}"]
    {
        assert_lacks(&table, raw);
    }
    let table = world.file("odd.toml", &table);
    let trial = with_server(&world, &["plugin", "test", &table, "--json"], &server).json();
    assert_eq!(trial["server"]["unknown"], json!({"tools": [], "arguments": {}}));
}

#[test]
fn a_server_with_no_tools_gets_no_draft() {
    let world = World::bare();
    let server = world.fixture("empty", &[]);
    server.set("tools", "[]");
    assert_eq!(
        with_server(&world, &["plugin", "draft"], &server).refused("upstream-invalid").out,
        ""
    );
}
