//! The bundled plugins: their cases, and what a grant does and does not cover at the real gate.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::{findings, source};
use crate::support::{Agent, Fixture, World, assert_has};

fn bundled() -> Vec<String> {
    let files = fs::read_dir(source("plugins/dist")).unwrap().map(|entry| entry.unwrap().path());
    let names: Vec<_> = files.map(|file| file.file_stem().unwrap().display().to_string()).collect();
    assert!(names.contains(&"fs".to_owned()));
    names
}

fn cases_of(plugin: &str) -> String {
    fs::read_to_string(source(&format!("plugins/{plugin}/cases.toml"))).unwrap()
}

#[test]
fn every_bundled_plugin_passes_all_of_its_cases() {
    let world = World::bare();
    for plugin in bundled() {
        let trial = world.run(&["plugin", "test", &plugin, "--json"]);
        assert_eq!(findings(&trial)["failed"], json!([]), "{plugin}");
        assert_eq!(trial.json()["passed"], cases_of(&plugin).matches("[[case]]").count());
    }
    assert!(!world.home.exists(), "a test needs no state, and makes none");
}

#[test]
fn every_tool_and_argument_of_a_bundled_plugin_has_a_case() {
    let world = World::new();
    let clients = ["claude-code", "codex", "copilot", "cursor", "gemini", "opencode", "vscode"];
    let others = ["files", "fs", "git", "github", "google", "memory", "workspace"];
    let others = others.into_iter().chain(["fetch", "playwright", "sql"]);
    for plugin in clients.into_iter().chain(others) {
        let comparison = world.run(&["plugin", "diff", plugin, plugin, "--json"]).json();
        assert_eq!(comparison["uncovered"], json!({plugin: {"tools": [], "arguments": {}}}));
    }
}

/// Each of these is a way in which a product of this kind has gone wrong.
#[test]
fn the_known_pitfalls_stay_among_the_cases() {
    let pitfalls = [
        ("git", "an option in place of target is unknown"),
        ("git", "an option in place of start_timestamp is unknown"),
        ("git", "checking out a dot asks each time"),
        ("git", "checking out a name that is also a file asks each time"),
        ("github", "the same tool can delete"),
        ("github", "a method never seen is unknown"),
        ("github", "a merge of it asks each time, and says that no commit is pinned"),
        ("github", "a pin that the server ignores is not passed off as one"),
        ("google", "trashing is a delete"),
        ("google", "no tool takes the label TRASH"),
        ("google", "a new parent shares the file"),
        ("google", "two parents are no single resource"),
        ("google", "parents given in any other way are unknown"),
        ("google", "a spare id does not change the resource"),
        ("google", "a copy reads its source"),
        ("google", "a subject cannot add a header"),
        ("google", "an upload reads the local file"),
        ("workspace", "trashing is a delete"),
        ("workspace", "the label TRASH is a delete"),
        ("workspace", "a new parent shares the file"),
        ("workspace", "two parents are no single resource"),
        ("workspace", "parents given in any other way are unknown"),
        ("workspace", "a spare id does not change the resource"),
        ("workspace", "a copy reads its source"),
        ("workspace", "guests are reached even when no mail is sent"),
        ("workspace", "a subject cannot add a header"),
        ("workspace", "an upload reads the local file"),
    ];
    for (plugin, name) in pitfalls {
        assert!(cases_of(plugin).contains(&format!("name = \"{name}\"\n")), "{plugin}: {name}");
    }
}

/// An agent in front of a fixture that lists these tools, guarded by a bundled plugin.
fn guarded(world: &World, plugin: &str, tools: &[&str]) -> (Agent, Fixture) {
    let server = world.fixture(plugin, &[]);
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    server.set("tools", tools.iter().map(tool).collect::<Value>());
    (world.wrap(&server, &["--name", plugin, "--plugin", plugin]), server)
}

fn with(base: &Value, more: Value) -> Value {
    let members = base.as_object().unwrap().iter().chain(more.as_object().unwrap());
    members.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Signs a call for the session, and shows that the grant then covers it more than once.
#[track_caller]
fn granted(world: &World, agent: &mut Agent, tool: &str, arguments: Value) {
    world.approve(&agent.call(tool, arguments.clone()).pending(), "session");
    agent.call(tool, arguments.clone()).ran();
    agent.call(tool, arguments).ran();
}

/// The call asks, with exactly these categories. Returns what the person is shown.
#[track_caller]
fn asks(world: &World, agent: &mut Agent, call: (&str, Value), categories: &[&str]) -> String {
    let id = agent.call(call.0, call.1).pending();
    let detail = world.run(&["show", &id, "--json"]).json();
    let effects = detail["presentation"]["effects"].as_array().unwrap();
    let found: BTreeSet<_> = effects.iter().map(|e| e["category"].as_str().unwrap()).collect();
    assert_eq!(found, categories.iter().copied().collect());
    world.run(&["show", &id]).ok().out
}

#[test]
fn grants_to_read_and_switch_branches_cover_no_option_and_no_checkout_of_a_file() {
    let world = World::new();
    world.file("notes", "");
    let (mut agent, server) = guarded(&world, "git", &["git_diff", "git_checkout"]);
    let repository = json!({"repo_path": world.path("")});
    let diff = |target| with(&repository, json!({"target": target}));
    let checkout = |name| with(&repository, json!({"branch_name": name}));

    granted(&world, &mut agent, "git_diff", diff("main"));
    asks(&world, &mut agent, ("git_diff", diff("--output=notes")), &["unknown"]);
    granted(&world, &mut agent, "git_checkout", checkout("main"));
    agent.call("git_checkout", checkout("topic")).ran();
    for name in [".", "notes"] {
        asks(&world, &mut agent, ("git_checkout", checkout(name)), &["update"]);
    }
    assert_eq!(server.calls().len(), 5);
}

#[test]
fn a_granted_review_tool_asks_again_for_another_method_and_a_merge_always_asks() {
    let world = World::new();
    let (review, update, merge) =
        ("pull_request_review_write", "update_pull_request", "merge_pull_request");
    let (mut agent, server) = guarded(&world, "github", &[review, update, merge]);
    let pull = json!({"owner": "octo", "repo": "app", "pullNumber": 7});
    let method = |method| with(&pull, json!({"method": method}));

    granted(&world, &mut agent, review, method("create"));
    asks(&world, &mut agent, (review, method("delete_pending")), &["delete"]);
    asks(&world, &mut agent, (review, method("zzz")), &["unknown"]);
    granted(&world, &mut agent, update, with(&pull, json!({"title": "x"})));
    let shown = asks(&world, &mut agent, (merge, pull), &["update"]);
    assert_has(&shown, "none: whatever the branch holds");
    assert_eq!(server.calls().len(), 4);
}

#[test]
fn drive_grants_cover_no_trashing_sharing_other_file_second_parent_or_upload() {
    let world = World::new();
    let (update, create, copy) = ("update_drive_file", "create_drive_file", "copy_drive_file");
    let (mut agent, server) = guarded(&world, "workspace", &[update, create, copy]);
    let file = json!({"user_google_email": "me@example.com", "file_id": "F"});
    let new = json!({"user_google_email": "me@example.com", "file_name": "x", "folder_id": "P"});
    granted(&world, &mut agent, update, with(&file, json!({"name": "x"})));
    granted(&world, &mut agent, create, with(&new, json!({"content": "x"})));

    let upload = format!("file://{}", world.file("a.md", ""));
    let uncovered: [(_, _, &[_]); 6] = [
        (update, with(&file, json!({"trashed": true})), &["delete"]),
        (update, with(&file, json!({"add_parents": "P"})), &["update", "share", "create"]),
        (update, with(&file, json!({"id": "F", "file_id": "G"})), &["update", "unknown"]),
        (create, with(&new, json!({"content": "x", "folder_id": "P,Q"})), &["create"]),
        (create, with(&new, json!({"fileUrl": upload})), &["create", "read"]),
        (copy, with(&file, json!({"parent_folder_id": "P"})), &["create", "read"]),
    ];
    for (tool, arguments, categories) in uncovered {
        asks(&world, &mut agent, (tool, arguments), categories);
    }
    assert_eq!(server.calls().len(), 4);
}

#[test]
fn mail_and_calendar_grants_cover_no_trashing_added_header_or_guest() {
    let world = World::new();
    let (label, draft, event) =
        ("modify_gmail_message_labels", "draft_gmail_message", "manage_event");
    let (mut agent, server) = guarded(&world, "workspace", &[label, draft, event]);
    let labelled = |label| json!({"message_id": "m", "add_label_ids": [label]});
    let entry = json!({"action": "create", "summary": "x"});

    granted(&world, &mut agent, label, labelled("STARRED"));
    asks(&world, &mut agent, (label, labelled("TRASH")), &["delete"]);
    granted(&world, &mut agent, draft, json!({"subject": "x", "body": "x"}));
    let injected = json!({"subject": "x\r\nBcc: a@example.com", "body": "x"});
    agent.call(draft, injected).refused("call-invalid");
    granted(&world, &mut agent, event, entry.clone());
    let guests = json!({"attendees": ["a@example.com"], "send_updates": "none"});
    asks(&world, &mut agent, (event, with(&entry, guests)), &["create", "share"]);
    assert_eq!(server.calls().len(), 6);
}
