//! The client's file tools at the gate.

use std::fs;

use serde_json::json;

use super::{Claude, finish};
use crate::support::{World, assert_has};

#[test]
fn a_request_outlives_the_hook_and_the_retry_spends_its_approval_once() {
    let world = World::new();
    let (claude, path) = (Claude::new(&world), world.file("notes", "old\n"));
    let id = claude.write("notes", "new\n").leaves_request();
    assert_eq!(claude.write("notes", "new\n").leaves_request(), id);
    assert_eq!(world.waiting(1), [id.as_str()]);
    let shown = world.run(&["show", &id]).ok().out;
    ["claude-code", "- old", "+ new"].iter().for_each(|part| assert_has(&shown, part));

    world.approve(&id, "once");
    claude.write("notes", "other\n").leaves_request();
    Claude { session: "second", ..claude }.write("notes", "new\n").leaves_request();
    claude.write("notes", "new\n").allows();
    assert_ne!(claude.write("notes", "new\n").leaves_request(), id);

    let [released] = &world.audited("released")[..] else { panic!("not one release") };
    assert_has(&released.to_string(), &id);
    assert_eq!(world.audited("allowed"), world.audited("released"));
    assert!(world.audited("outcome-unknown").is_empty());
    assert_eq!(fs::read_to_string(path).unwrap(), "old\n", "only the client writes");
}

#[test]
fn a_held_call_goes_on_when_approved_and_hears_why_when_denied() {
    let world = World::new();
    let claude = Claude { flags: &["--hold", "600", "--deadline", "600"], ..Claude::new(&world) };
    let read = |name| claude.begin("Read", json!({"file_path": world.path(name)}));
    let held = read("a");
    world.approve(&world.waiting(1)[0], "once");
    finish(held).allows();

    let held = read("a");
    world.run(&["deny", &world.waiting(1)[0], "--reason", "not that one"]).ok();
    finish(held).blocks("not that one");

    // As when the person interrupts the client.
    let mut held = read("b");
    world.waiting(1);
    held.kill().and_then(|()| held.wait()).unwrap();
    world.waiting(0);
}

#[test]
fn policy_reaches_every_file_tool_however_it_spells_the_path() {
    let world = World::bare();
    let forbid = r#"forbid (principal, action, resource in Path::"$W/secret");"#;
    world.state_file("policies/test.cedar", forbid);
    let world = world.init("reads-pass");
    let (claude, key) = (Claude::new(&world), world.file("secret/key", ""));
    world.file("src/a", "");
    std::os::unix::fs::symlink(&key, world.path("src/link")).unwrap();
    claude.read("src/a").passes();
    for (tool, input) in [
        ("Read", json!({"file_path": "src/link"})),
        ("Write", json!({"file_path": "~/w/secret/new", "content": ""})),
        ("Edit", json!({"file_path": key, "old_string": "", "new_string": "x"})),
        ("MultiEdit", json!({"file_path": key, "edits": []})),
        ("NotebookEdit", json!({"notebook_path": key, "new_source": ""})),
        ("NotebookRead", json!({"notebook_path": key})),
        ("Glob", json!({"path": "src", "pattern": world.path("secret/*")})),
        ("Grep", json!({"pattern": "x", "path": "secret"})),
        ("LS", json!({"path": world.path("")})),
    ] {
        claude.call(tool, input).blocks("(policy-forbids)");
    }
    let search_in = |folder| {
        let (cwd, input) = (world.path(folder), json!({"pattern": "x"}));
        claude.send("PreToolUse", json!({"cwd": cwd, "tool_name": "Grep", "tool_input": input}))
    };
    let narrower = search_in("src").specific_output();
    assert_eq!(narrower["updatedInput"], json!({"glob": "!**/link", "pattern": "x"}));
    world.file("docs/a", "");
    search_in("docs").passes();
    search_in("secret").blocks("(policy-forbids)");
    claude.call("Read", json!({"file_path": world.home.join("key")})).blocks("(state-directory)");

    world.file(".env", "");
    claude.read(".env").leaves_request();
    world.run(&["pause"]).ok();
    claude.read("src/a").blocks("(paused)");
}

#[test]
fn a_project_grant_made_before_the_first_call_covers_all_but_the_hooks_own_settings() {
    let world = World::new();
    let claude = Claude::new(&world);
    claude.send("SessionStart", json!({"source": "startup"})).passes();
    world.sign(&["grant", &world.path("")]).ok();
    claude.write("src/new", "").allows();
    claude.write(".claude/settings.json", "{}").leaves_request();
    claude.call("Read", json!({"file_path": world.top.join("outside")})).leaves_request();
    claude.call("Read", json!({"file_path": "a", "added_later": true})).leaves_request();
}

#[test]
fn a_search_that_would_show_a_restricted_file_is_changed_to_leave_it_out() {
    let world = World::bare();
    let forbid = r#"forbid (principal, action, resource) when { resource.path like "*.pem" };"#;
    world.state_file("policies/test.cedar", forbid);
    let world = world.init("reads-pass");
    let claude = Claude::new(&world);
    for object in 0..300 {
        world.file(&format!(".git/objects/{:02x}/{object:038x}", object % 256), "");
    }
    claude.call("Grep", json!({"pattern": "KEY"})).passes();
    for name in [".env", "tls/server.pem"] {
        world.file(name, "");
        let said = claude.call("Grep", json!({"pattern": "KEY"})).specific_output();
        assert_has(said["updatedInput"]["glob"].as_str().unwrap(), &format!("!**/{name}"));
        assert_has(said["additionalContext"].as_str().unwrap(), name);
        assert_eq!(said.get("permissionDecision"), None, "a waiver skips no prompt");
        claude.call("Grep", said["updatedInput"].clone()).passes();
    }
    claude.call("Grep", json!({"pattern": "KEY", "glob": "*.rs"})).passes();
    assert!(world.list(&["pending"]).is_empty());
}
