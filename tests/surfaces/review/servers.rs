//! Classifying a whole server in the terminal UI.

use serde_json::json;

use super::{DOWN, END, ESCAPE, Review};
use crate::classify::{Tracker, ticket, tool};
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};
use crate::surfaces::Surface;

#[test]
fn a_servers_tools_are_corrected_and_signed_with_one_passphrase() {
    let world = World::new();
    let mut review = Review::start(&world);
    review.press("7", "No server has run yet");
    let mut tools: Vec<_> = (0..30).map(|n| tool(&format!("get_report_{n}"), "id")).collect();
    tools.extend([
        tool("get\u{1b}[2J\u{202e}", "a"),
        tool("close_ticket", "id"),
        tool("poke", "id to"),
    ]);
    let Tracker { agent, world, .. } = &mut Tracker::with(world, json!(tools));
    review.sees("33 unknown");

    let screen = review.press("c", "1 of 33");
    for part in
        ["31 read, 1 update and 1 unknown", "For 8h, agents may read", "x unknown", "q back"]
    {
        assert_has(&screen, part);
    }
    review.press(&format!("{END}r"), "+share");
    review.press(&format!("a{DOWN}  "), "has no effect of its own");
    review.press("a", "Enter sign");
    assert_lacks(&review.press("\r", "Read to the end"), "Your passphrase");

    // Going back keeps the corrections.
    review.press(ESCAPE, "32 read and 1 update");
    review.press("g", "read, create and update");
    review.press("\r", "Read to the end");
    assert_has(&review.press(END, "Your passphrase"), "33 tools: 32 read and 1 update");
    assert!(world.audited("classified").is_empty());
    assert_has(&review.press(&format!("{PASSPHRASE}\r"), "Classified 33 tools"), "33 classified");
    assert_lacks(&review.transcript(), "\u{202e}");

    agent.call("poke", json!({"id": "1", "to": "2020"})).ran();
    agent.call("close_ticket", ticket("1")).ran();

    // A waiting call that the grant would release is named before it is signed.
    world.run(&["revoke", world.list(&["grants"])[0]["id"].as_str().unwrap()]).ok();
    let id = agent.call("get_report_1", ticket("1")).pending();
    review.press("c", "(signed)");
    review.press("\r", &format!("releases  {id}"));
    review.press(ESCAPE, "q back");
    review.press("q", "33 classified");

    let mut files = world.wrap(&world.fixture("fs", &[]), &[]);
    files.tools();
    review.sees("known to its plugin");
    world
        .state_file("config.toml", "[servers.later]\ncommand = [\"true\"]\n")
        .sign(&["trust"])
        .ok();
    review.sees("not run yet: `countersign classify later` starts it");
}
