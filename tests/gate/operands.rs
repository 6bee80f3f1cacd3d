//! The file that is judged is the file that the server opens, in the process that was judged.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{FORBID_PRIVATE, Servers, grant_all, project};
use crate::support::{Agent, World};

#[test]
fn a_root_that_is_missing_does_not_decide_where_a_path_is_judged() {
    let Some(servers) = Servers::find() else { return };
    let world = project(FORBID_PRIVATE);
    let roots = [world.top.join("gone").to_str().unwrap().to_owned(), world.path("")];
    let roots = [roots[0].as_str(), &roots[1]];
    let mut agent = servers.files_with(&world, &roots, &roots);
    agent.read("private/k").hides_the_secret().refused("policy-forbids");
    agent.read("src/main.rs").succeeded().says("KEY is read here");
}

#[test]
fn only_the_file_that_was_shown_is_written() {
    let Some(servers) = Servers::find() else { return };
    let world = project("");
    world.file("other/a", "");
    let mut agent = servers.files_with(&world, &[&world.path("other")], &[&world.path("")]);
    let shown = world.approve(&agent.write("note.txt", "signed").pending(), "once").out;
    let project = shown.lines().find(|line| line.contains("  project  ")).unwrap();
    assert!(project.ends_with(&world.path("other")), "{shown}");
    assert!(shown.contains("wants to create `note.txt`"), "{shown}");
    agent.write("note.txt", "signed").succeeded();
    assert_eq!(fs::read_to_string(world.path("other/note.txt")).unwrap(), "signed");
    assert!(!world.work.join("note.txt").exists());
}

#[test]
fn a_root_that_is_a_link_gives_no_second_way_to_a_forbidden_file() {
    let Some(servers) = Servers::find() else { return };
    let world = project(FORBID_PRIVATE);
    let link = world.top.join("links/app");
    fs::create_dir(link.parent().unwrap()).and_then(|()| symlink(&world.work, &link)).unwrap();
    let link = link.to_str().unwrap();
    let mut agent = servers.files_with(&world, &[link], &[link]);
    for path in ["../app/private/k", "../w/private/k", &format!("{link}/private/k")] {
        agent.read(path).hides_the_secret();
    }
    agent.read("src/main.rs").succeeded();
    agent.read(&format!("{link}/src/main.rs")).succeeded();
}

#[test]
fn a_configured_server_has_one_home_under_wrap() {
    let Some(servers) = Servers::find() else { return };
    let world = World::bare();
    world.file("private/k", super::SECRET);
    world.file("plain", "at home");
    let top = world.top.to_str().unwrap().to_owned();
    let entry = format!(
        "[servers.fs]\ncommand = [{:?}, '{top}/w']\nroots = ['$W']\nplugins = ['fs']\nenv.HOME = '$W'",
        servers.filesystem
    );
    world.state_file("config.toml", &entry).state_file("policies/test.cedar", FORBID_PRIVATE);
    let world = world.init("reads-pass");
    let mut agent = servers.files(&world);
    agent.read("~/w/private/k").hides_the_secret();
    agent.read("~/private/k").refused("policy-forbids");
    agent.read("~/plain").succeeded().says("at home");
}

#[test]
fn a_call_runs_in_the_environment_that_was_trusted_when_it_was_signed() {
    let world = World::bare();
    let server = world.fixture("fs", &[]);
    let entry = |mark| format!("[servers.fs]\ncommand = {:?}\nenv.MARK = '{mark}'", server.command);
    world.state_file("config.toml", &entry("old"));
    let world = world.init("strict");
    let mut agent = Agent::start(world.command(&["mcp", "--hold", "600"])).greeted();
    let held = agent.begin("fs__echo", json!({"text": "mark"}));
    let first = world.waiting(1).remove(0);

    world.state_file("config.toml", &entry("new")).sign(&["trust"]).ok();
    let fresh = crate::support::eventually("a fresh request", || {
        world.waiting(1).pop().filter(|id| *id != first)
    });
    world.approve(&fresh, "once");
    assert_eq!(agent.answer(held).ran().text(), "new");
}

#[test]
fn a_forbid_on_a_link_follows_the_link_when_it_is_turned() {
    let world = World::bare();
    for name in ["v1/k", "v2/k", "v3/k"] {
        world.file(name, "");
    }
    symlink("v1", world.path("current")).unwrap();
    world.state_file(
        "policies/test.cedar",
        r#"forbid (principal, action, resource in Path::"$W/current");"#,
    );
    let world = world.init("reads-pass");
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.read("v2/k").ran();
    fs::remove_file(world.path("current"))
        .and_then(|()| symlink("v2", world.path("current")))
        .unwrap();
    agent.read("v2/k").refused("policy-forbids");
    agent.read("v3/k").ran();
}

#[test]
fn a_file_that_no_rule_lets_be_read_cannot_be_moved_to_where_one_does() {
    let world = World::bare();
    world.file("private/k", "");
    world.file("a", "");
    let rules = r#"
        @consent("none") permit (principal, action == Action::"read", resource) unless { resource in Path::"$W/private" };
        permit (principal, action, resource) unless { action == Action::"read" };"#;
    let world = world.init("strict");
    fs::remove_dir_all(world.home.join("policies")).unwrap();
    world.trust_policy(rules);
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.tools();
    grant_all(&world, &world.path(""));
    for (source, destination) in [("private/k", "k"), ("private", "public")] {
        agent
            .call("move_file", json!({"source": source, "destination": destination}))
            .refused("policy-no-permit");
    }
    agent.call("move_file", json!({"source": "a", "destination": "b"})).ran();
}

#[test]
fn a_move_does_not_read_the_file_that_it_moves() {
    let world = project("");
    // Hashing a terabyte would outlast the patience of any test.
    fs::File::create(world.path("disk.img")).unwrap().set_len(1 << 40).unwrap();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let moving = json!({"source": "disk.img", "destination": "old.img"});
    world.approve(&agent.call("move_file", moving.clone()).pending(), "once");
    agent.call("move_file", moving).ran();
}

#[test]
fn a_large_file_that_changes_after_it_was_signed_for_is_asked_about_again() {
    let world = project("");
    let file = fs::File::create(world.path("disk.img")).unwrap();
    file.set_len(1 << 36).unwrap();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let moving = json!({"source": "disk.img", "destination": "old.img"});
    world.approve(&agent.call("move_file", moving.clone()).pending(), "once");
    file.set_len(1 << 35).unwrap();
    agent.call("move_file", moving).pending();
}
