//! What a host writes to its standard error.

use std::io::read_to_string;

use serde_json::{Value, json};

use crate::support::{Agent, World, assert_has, assert_lacks};

#[test]
fn each_call_leaves_a_line_of_json_without_its_arguments() {
    let world = World::bare().init("reads-pass");
    let mut command = world.wrap_command(&world.fixture("fs", &[]), &[]);
    command.env("COUNTERSIGN_LOG", "trace");
    let mut agent = Agent::start(command).greeted();
    agent.read(&world.file("private-name", "text")).ran();
    let approval = agent.write(&world.path("private-name"), "private-content").pending();
    agent.read("C:private\0").refused("call-invalid");
    agent.call("odd\u{1b}[2J\u{202e}", json!({})).refused("tool-unlisted");
    drop(agent.host.stdin.take());
    let log = read_to_string(agent.host.stderr.take().unwrap()).unwrap();

    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let calls: Vec<_> = lines
        .filter(|line| line["message"] == "call" && line["server"] == "fs")
        .map(|line| json!([line["tool"], line["outcome"], line["approval"], line["reason"]]))
        .collect();
    let expected = [
        json!(["read_text_file", "allowed", null, null]),
        json!(["write_file", "pending", approval, null]),
        json!(["read_text_file", "refused", null, "call-invalid"]),
        json!([r"odd\u{1b}[2J\u{202e}", "refused", null, "tool-unlisted"]),
    ];
    assert_eq!(calls, expected);
    assert_lacks(&log, "private");
}

#[test]
fn a_misspelt_level_is_refused() {
    let world = World::bare();
    let ran = World::finish(world.command(&["pending"]).env("COUNTERSIGN_LOG", "verbose"));
    assert_has(&ran.refused("config-invalid").err, "`verbose`");
}
