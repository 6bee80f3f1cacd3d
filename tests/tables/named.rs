//! A table in the state directory, from `trust` to a call.

use std::fs;

use serde_json::{Value, json};

use super::guarded;
use crate::support::{World, assert_has, assert_lacks};

const NOTES: &str = r#"version = 1

[tools.show]
category = "read"
under = ["notes"]
item = ["id"]

[tools.open]
category = "read"
url = "url"
"#;

fn listed(world: &World, name: &str) -> Value {
    let row = world.list(&["plugin", "list"]).into_iter().find(|row| row["name"] == name).unwrap();
    json!([row["kind"], row["source"], row["status"]])
}

fn doctor(world: &World) -> String {
    world.run(&["doctor"]).out
}

#[test]
fn a_table_gates_calls_only_as_it_was_trusted() {
    let world = World::new();
    let note = || json!({"id": "a"});
    world.state_file("tables/notes.toml", &format!("\u{feff}{}", NOTES.replace('\n', "\r\n")));
    assert_eq!(listed(&world, "notes"), json!(["table", "added", "untrusted"]));
    assert_has(&doctor(&world), "`notes` has never been trusted");
    let (mut agent, server) = guarded(&world, "notes", &["show", "open"]);
    agent.call("show", note()).refused("plugin-untrusted").says("`countersign trust`");

    let shown = world.sign(&["trust"]).ok().err;
    assert_has(&shown, "tables/notes.toml");
    assert_has(&shown, "Table `notes` describes 2 tools");
    world.run(&["doctor"]).ok();
    world.approve(&agent.call("show", note()).pending(), "session");
    agent.call("show", note()).ran();

    // An edit counts for nothing until it is trusted, and then it ends the server's grants.
    world.state_file("tables/notes.toml", &NOTES.replace("url = \"url\"", "under = [\"notes\"]"));
    assert_eq!(listed(&world, "notes"), json!(["table", "added", "changed"]));
    assert_has(&doctor(&world), "`notes` is pinned at another version than its file");
    agent.call("show", note()).ran();
    assert_has(&world.sign(&["trust"]).ok().err, "- url = \"url\"");
    agent.call("show", note()).pending();

    assert_has(&world.run(&["plugin", "list"]).ok().out, "table");
    assert_has(&world.sign(&["plugin", "remove", "notes"]).err, "is a table. Delete");
    fs::remove_file(world.home.join("tables/notes.toml")).unwrap();
    assert_eq!(listed(&world, "notes"), json!(["table", "added", "missing"]));
    world.sign(&["trust"]).ok();
    agent.call("show", note()).refused("plugin-untrusted");
    assert_eq!(server.calls().len(), 2);
}

#[test]
fn a_rule_about_a_site_or_a_file_holds_for_a_tables_url() {
    let world = World::bare();
    let rules = r#"forbid (principal, action, resource in Site::"other.example");
                   forbid (principal, action, resource in Path::"$W/private");"#;
    world.state_file("tables/notes.toml", NOTES).state_file("policies/mine.cedar", rules);
    let world = world.init("strict");
    let (mut agent, server) = guarded(&world, "notes", &["open"]);
    let mut open = |url: &str| agent.call("open", json!({"url": url}));

    world.approve(&open("https://docs.example/a").pending(), "session");
    open("https://docs.example/b").ran();
    open("https://docs.example@other.example/").refused("policy-forbids");
    open("https://docs.example\\@other.example/").refused("call-invalid");
    open(&format!("file://{}", world.path("%70rivate/a"))).refused("policy-forbids");
    open("ftp://docs.example/a").asks("neither a web site nor a file");
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn a_table_with_a_mistake_is_not_trusted_and_one_that_is_not_loaded_is_named() {
    let world = World::new();
    for (text, expected) in [
        (
            NOTES.replace("under", "undre"),
            "tool `show`: unknown key `undre`; did you mean `under`?",
        ),
        (NOTES.replace("url = ", "sql = "), "only the plugin `sql` reads the key `sql`"),
        (format!("plugin = \"rulez\"\n{NOTES}"), "there is no plugin `rulez`"),
        (format!("plugin = \"files\"\n{NOTES}"), "names `files`, which reads no tables"),
        (NOTES.replace("[tools.open]", "[tools.open"), "notes.toml:8"),
    ] {
        let refusal = world.state_file("tables/notes.toml", &text).sign(&["trust"]);
        let refusal = refusal.refused("config-invalid").err;
        assert_has(&refusal, "tables/notes.toml");
        assert_has(&refusal, expected);
    }

    world.state_file("tables/notes.toml", NOTES).state_file("tables/notes.cases.toml", "");
    for name in ["fs.toml", "mail.toml.txt", "team/chat.toml"] {
        world.state_file(&format!("tables/{name}"), NOTES);
    }
    for shown in [world.sign(&["trust"]).ok().err, doctor(&world)] {
        assert_has(&shown, "A plugin has this name");
        assert_has(&shown, "mail.toml.txt is not loaded");
        assert_has(&shown, "chat.toml is not loaded");
        assert_lacks(&shown, "notes.cases");
    }
    assert_eq!(listed(&world, "fs"), json!(["component", "bundled", "trusted"]));
}

#[test]
fn a_persons_table_or_plugin_takes_the_place_of_a_bundled_table() {
    let world = World::new();
    let effect = |tool: &str| {
        let found = world.run(&["explain", "--plugin", "time", tool, r#"{"id": "a"}"#]).ok().out;
        found.lines().next().unwrap().to_owned()
    };
    assert_has(&effect("get_current_time"), "read item:default/clock");
    let shown = world.state_file("tables/time.toml", NOTES).sign(&["trust"]).ok().err;
    assert_has(&shown, "It replaces the bundled one.");
    assert_has(&effect("get_current_time"), "unknown");
    assert_has(&effect("show"), "read item:default/notes/a");

    let add = |name| world.sign(&["plugin", "add", &World::fake("tickets"), "--name", name]);
    assert_has(&add("time").refused("plugin-invalid").err, "you have a table `time`");
    add("context7").ok();
    assert_eq!(listed(&world, "context7"), json!(["component", "added", "trusted"]));
    assert_has(&world.typing(&["trust"], &[]).ok().err, "Nothing has changed");
}

#[test]
fn a_servers_settings_replace_single_tools_of_its_table() {
    let world = World::bare();
    let config = "[servers.mine]\ncommand = [\"true\"]\nplugins = [\"notes\"]\n\
                  [servers.mine.settings.notes.tools.open]\ncategory = \"share\"\n";
    world.state_file("tables/notes.toml", NOTES).state_file("config.toml", config);
    let world = world.init("strict");
    let explained = |tool| world.run(&["explain", "--server", "mine", tool]).ok().out;
    assert_has(&explained("open"), "share");
    assert_has(&explained("show"), "read item:default/notes (subtree)");
}

#[test]
fn the_authors_commands_and_backups_know_a_table_by_its_name() {
    let (world, elsewhere) = (World::bare(), World::bare());
    let cases = "[[case]]\nname = \"x\"\ntool = \"show\"\narguments = { id = 1 }\n\
                 effects = [\"read item:default/notes/1\"]\n";
    world.state_file("tables/notes.toml", NOTES).state_file("tables/notes.cases.toml", cases);
    let world = world.init("strict");
    let file = world.home.join("tables/notes.toml");
    for given in ["notes", file.to_str().unwrap()] {
        assert_eq!(world.run(&["plugin", "test", given, "--json"]).json()["passed"], 1);
    }

    world.state_file(
        "policies/mine.cedar",
        r#"forbid (principal, action, resource) when { context.tool == "shwo" };
           forbid (principal, action, resource in Item::"notes/notes/a");"#,
    );
    let found = world.run(&["policy", "check"]).out;
    assert_has(&found, "did you mean `show`?");
    assert_has(&found, "did you mean `notes/default/notes/a`?");

    world.sign(&["backup", &world.path("backup")]).ok();
    elsewhere.sign(&["restore", &world.path("backup")]).ok();
    assert_eq!(listed(&elsewhere, "notes"), json!(["table", "added", "trusted"]));
}
