//! A call on a folder meets the rules for the files in it.

use serde_json::json;

use super::{FORBID_PEM, FORBID_PRIVATE, SECRET, Servers, grant_all, project};
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_search_at_the_root_goes_on_without_the_forbidden_folder() {
    let Some(servers) = Servers::find() else { return };
    let world = project(FORBID_PRIVATE);
    world.file("private/plans.rs", "");
    let mut agent = servers.files(&world);
    for (tool, arguments) in [
        ("search_files", json!({"path": ".", "pattern": "**/*.rs"})),
        ("directory_tree", json!({"path": "."})),
    ] {
        let answer = agent.call(tool, arguments).succeeded().says("main.rs");
        assert_lacks(&answer.line, "plans.rs");
        assert_has(&answer.line, "left out `private`");
    }
}

#[test]
fn a_forbid_by_pattern_holds_for_a_dry_run_and_for_the_folder_that_holds_the_file() {
    let Some(servers) = Servers::find() else { return };
    let world = project(FORBID_PEM);
    world.file("deploy/tls/server.pem", SECRET);
    let mut agent = servers.files(&world);
    agent.tools();
    grant_all(&world, &world.path(""));
    let edit =
        |path| json!({"path": path, "dryRun": true, "edits": [{"oldText": "e", "newText": "E"}]});
    agent.call("edit_file", edit("deploy/tls/server.pem")).refused("policy-forbids");
    agent
        .call("move_file", json!({"source": "deploy", "destination": "moved"}))
        .refused("policy-forbids")
        .says("server.pem");

    agent.call("edit_file", edit("src/main.rs")).succeeded();
    agent.call("move_file", json!({"source": "src", "destination": "moved"})).succeeded();
}

#[test]
fn a_rule_about_reading_holds_for_an_edit_which_would_show_the_file() {
    let world =
        project(r#"forbid (principal, action == Action::"read", resource in Path::"$W/private");"#);
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    for dry_run in [true, false] {
        let edit = json!({"path": "private/k", "dryRun": dry_run, "edits": [{"oldText": "K", "newText": "k"}]});
        agent.call("edit_file", edit).refused("policy-forbids");
    }
    agent.write("private/new", "").pending();
}

#[test]
fn a_folder_cannot_be_moved_so_that_its_files_land_in_a_protected_place() {
    let world = project("");
    world.file("staged/workflows/ci.yml", "");
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.tools();
    grant_all(&world, &world.path(""));
    agent
        .call("move_file", json!({"source": "staged", "destination": ".github"}))
        .asks("protected file");
    agent.call("move_file", json!({"source": "staged", "destination": "docs"})).ran();
}

#[test]
fn a_read_that_cannot_be_narrowed_names_one_that_would_pass() {
    let world = crate::support::World::bare();
    world.file("private/k", "");
    world.file("src/a", "");
    let server = world.fixture("grep", &[]);
    let table = "settings.rules.tools.search = { category = 'read', path = 'in', subtree = true }";
    let entry = format!(
        "[servers.fs]\ncommand = {:?}\nroots = ['$W']\nplugins = ['rules']\n{table}",
        server.command
    );
    world.state_file("config.toml", &entry).state_file("policies/test.cedar", FORBID_PRIVATE);
    let world = world.init("reads-pass");
    let mut agent = world.wrap(&server, &["--plugin", "rules"]);
    agent
        .call("search", json!({"in": "."}))
        .refused("policy-forbids")
        .says(&world.path("src"))
        .says("Go on with");
    agent.call("search", json!({"in": "src"})).ran();

    super::git(&world, &["init", "--quiet", "src"]);
    agent.call("search", json!({"in": "src"})).ran();
    world.trust_policy(r#"forbid (principal, action, resource in Path::"$W/src/.git/config");"#);
    agent.call("search", json!({"in": "src"})).refused("policy-forbids");
}
