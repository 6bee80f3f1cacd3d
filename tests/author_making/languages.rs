//! From an empty folder to a gated call, with each template in each language.

use std::fs;
use std::io::Write;

use serde_json::json;

use super::author::Author;
use super::{grant_all, trust_server};
use crate::support::{World, assert_has, peers};

fn swaps_in_the_template(author: &Author) {
    let world = &author.world;
    author.passes_its_workflow();
    let (server, notes) = (world.fixture("fs", &[]), world.file("notes", "kept"));
    trust_server(world, &server, "");
    let mut agent = world.wrap(&server, &[]);
    agent.call("list_directory", json!({"path": "."})).ran();

    author.add();
    trust_server(world, &server, "categorizers = ['mine', 'secrets']");
    agent.call("list_directory", json!({"path": "."})).asks("`mine` does not know this tool");
    agent.read("notes").ran();
    agent.call("read_text_file", json!({})).refused("call-invalid").says("`path` is missing");
    agent.read(".env").asks("likely to hold secrets");

    grant_all(world);
    agent.write(&notes, "changed").ran();
    agent.write(&world.path("new"), "").ran();
    agent.write("~/w/notes", "").asks("would empty the file");
    agent.write("~/w/other", "").ran();
    let id = agent.write(&notes, "").asks("would empty the file");
    assert_eq!(fs::read_to_string(&notes).unwrap(), "changed");
    world.approve(&id, "once");
    agent.resume(&id).ran();
    assert_eq!(fs::read_to_string(&notes).unwrap(), "");
}

fn passes_as_a_provider_until_its_policy_is_broken(author: &Author) {
    author.passes_its_workflow();
    let policy = author.edit("policies/wiki.cedar", "*@example.com", "*");
    let ran = author.shell("countersign test");
    assert_eq!(ran.code, Some(1));
    assert_has(&ran.out, "a share outside example.com is refused");
    author.write("policies/wiki.cedar", &policy);
}

/// One test for both templates, because cargo gives their modules one name in the shared build folder.
#[test]
fn new_rust_plugins_pass_their_workflows_and_gate_calls() {
    let Some(author) = Author::start("rust", &[]) else { return };
    swaps_in_the_template(&author);
    author.write("src/lib.rs", "fn broken(");
    assert_has(&author.build().refused("plugin-invalid").err, "src/lib.rs:1");

    let Some(author) = Author::start("rust", &["--provider"]) else { return };
    passes_as_a_provider_until_its_policy_is_broken(&author);
}

#[test]
fn a_new_python_categorizer_passes_its_workflow_and_gates_calls() {
    let Some(author) = Author::start("python", &[]) else { return };
    swaps_in_the_template(&author);
}

#[test]
fn a_new_javascript_categorizer_passes_its_workflow_and_gates_calls() {
    let Some(author) = Author::start("javascript", &[]) else { return };
    swaps_in_the_template(&author);
}

#[test]
fn a_new_python_provider_passes_its_workflow() {
    let Some(author) = Author::start("python", &["--provider"]) else { return };
    passes_as_a_provider_until_its_policy_is_broken(&author);
}

#[test]
fn a_new_javascript_provider_passes_its_workflow_until_its_code_is_broken() {
    let Some(author) = Author::start("javascript", &["--provider"]) else { return };
    passes_as_a_provider_until_its_policy_is_broken(&author);
    author.edit("plugin.js", "version: call.prepared.version", "version: 1");
    author.build().ok();
    let ran = author.shell("countersign test");
    assert_eq!(ran.code, Some(1));
    assert_has(&ran.out, "the signed edit replaces the version that was shown");
}

#[test]
fn the_workflow_of_each_language_passes_actionlint() {
    let Some(peers) = peers("the new plugins' workflows") else { return };
    let actionlint = peers.join("actionlint/bin/actionlint");
    if !actionlint.is_file() {
        // Written directly, because the test harness hides what a passing test prints.
        let notice = b"SKIPPED actionlint: .ci/install-actionlint needs micromamba or Go\n";
        return std::io::stderr().write_all(notice).unwrap();
    }
    let world = World::bare();
    // YAML would read the last of these names as a number.
    for (language, name) in [("rust", "a"), ("python", "é.b"), ("javascript", "1.10")] {
        world.run(&["plugin", "new", name, "--lang", language]).ok();
        let mut lint = world.program(actionlint.to_str().unwrap());
        World::finish(lint.arg(format!("{name}/.github/workflows/test.yml"))).ok();
    }
}
