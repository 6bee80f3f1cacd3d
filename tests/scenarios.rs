//! `countersign test`. The scenarios beside this file use every kind of step between them.

mod failures;
mod isolation;
mod mistakes;

use std::fs;

use serde_json::Value;

use crate::support::{Ran, World, assert_has};

/// A world with no installation, whose commands start in its work folder.
fn author() -> World {
    let mut world = World::bare();
    world.directory = world.work.clone();
    let shared = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("user-cache");
    fs::create_dir_all(&shared).unwrap();
    if !world.top.join(".cache").exists() {
        std::os::unix::fs::symlink(shared, world.top.join(".cache")).unwrap();
    }
    world
}

/// Runs these scenarios in one command, and returns their reports in order.
fn play(world: &World, texts: &[String], flags: &[&str]) -> (Vec<Value>, Ran) {
    let names: Vec<_> = (0..texts.len()).map(|index| format!("s{index}.toml")).collect();
    names.iter().zip(texts).for_each(|(name, text)| drop(world.file(name, text)));
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let ran = world.run(&[&["test", "--json"][..], flags, &names[..]].concat());
    let report: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}", ran.err));
    (report["scenarios"].as_array().unwrap().clone(), ran)
}

/// The first scenario in a page of the manual.
fn documented(page: &str) -> String {
    let page = fs::read_to_string(World::repository().join("docs").join(page)).unwrap();
    let start = page.find("```toml\nversion = 1").unwrap() + "```toml\n".len();
    page[start..].split("```").next().unwrap().to_owned()
}

#[test]
fn every_kind_of_step_plays_with_no_installation_and_no_terminal() {
    let world = author();
    let folder = World::repository().join("tests/scenarios");
    let mut command = world.command(&["test", folder.to_str().unwrap()]);
    let ran = World::finish(command.env("COUNTERSIGN_AGENT", "1"));
    assert_eq!(ran.code, Some(0), "{}{}", ran.out, ran.err);
    assert_has(&ran.out, "ok      recorded replies (");
    assert!(!world.home.exists());
}

#[test]
fn the_manuals_scenarios_are_found_and_pass_however_they_were_saved() {
    let world = author();
    assert_has(&world.run(&["test"]).refused("config-invalid").err, "no scenario*.toml");
    let on_windows = format!("\u{feff}{}", documented("scenarios.md").replace('\n', "\r\n"));
    world.file("scenario.toml", &on_windows);
    world.file("scenarios/fixtures.toml", &documented("fixtures.md"));
    world.file("cases.toml", "not a scenario");
    let ran = world.run(&["test", "--verbose"]);
    assert_has(&ran.out, "2 scenarios passed.");
    assert_has(&ran.out, "(scenario.toml, 3 steps)");
    assert_has(&ran.out, "effect: create item:default/tickets");
    assert_has(&ran.ok().out, "sent: POST https://tickets.example/v1/tickets (201)");
}

#[test]
fn a_scenario_uses_the_authors_own_plugin_table_and_policies() {
    let world = author();
    fs::copy(World::fake("tickets"), world.file("p/desk.wasm", "")).unwrap();
    world.file("p/desk.toml", "origin = 'https://desk.example'");
    world.file("p/notes.toml", "[tools.look]\ncategory = 'read'\npath = 'file'");
    world.file("p/reply.json", r#"{"title": "from a file"}"#);
    let rules = r#"@id("all") @consent("none") permit (principal, action == Action::"read", resource);
        @id("hr") forbid (principal, action, resource in Path::"/data/shop/hr");"#;
    world.file("p/policies/team.cedar", rules);
    let scenario = r#"
        policies = "policies"
        project = "/data/shop"
        files."hr/pay" = { from = "reply.json" }
        servers.desk = { provider = "desk.wasm", settings.desk = "desk.toml" }
        servers.notes = { plugins = ["notes.toml"] }
        [[step]]
        server = "desk"
        tool = "get_ticket"
        arguments = { id = "1" }
        expect = "runs"
        rule = "all"
        result = "from a file"
        http = [{ url = "https://desk.example/v1/tickets/1", body-file = "reply.json" }]
        [[step]]
        server = "notes"
        tool = "look"
        arguments = { file = "hr/pay" }
        expect = "refused"
        rule = "hr"
        files."hr/pay".has = "from a file"
    "#;
    world.file("p/scenario.toml", scenario);
    assert_has(&world.run(&["test", "p"]).out, "1 scenario passed.");

    world.file("p/policies/team.cedar", &rules.replace("shop/hr", "shop/other"));
    assert_has(&world.run(&["test", "p"]).refused("check-failed").out, "- refused\n      + runs");
}
