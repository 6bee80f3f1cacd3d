//! A plugin that was built against a released WIT version keeps working.
//!
//! If one of these fails, mend the host. Building the component again would hide the break.

use std::fs;

use serde_json::json;

use crate::support::{World, assert_has};

const SHA256: &str = "47ed3734d73e271165c68bc8821822b04bc67425511dab19ef7eb9793f6b1035";

fn file() -> String {
    format!("{}/tests/frozen/provider-1.0.0.wasm", World::repository().display())
}

#[test]
fn the_frozen_component_is_unchanged_and_has_every_role_and_import() {
    let inspection = World::bare().run(&["plugin", "inspect", &file(), "--json"]).json();
    assert_eq!(inspection["sha256"], SHA256);
    assert_eq!(inspection["wit_version"], "1.0.0");
    let roles = ["categorizer", "resolver", "reader", "planner", "provider"];
    assert_eq!(inspection["roles"], json!(roles));
    for import in ["path-facts", "file-read", "http-read"] {
        assert_has(&inspection["imports"].to_string(), &format!("/{import}@1.0.0"));
    }
}

#[test]
fn the_frozen_component_still_plays_every_role() {
    let world = World::bare().init("reads-pass");
    world.sign(&["plugin", "add", &file(), "--name", "frozen"]).ok();
    world.state_file("config.toml", "[servers.old]\nprovider = 'frozen'\nroots = ['$W']");
    world.sign(&["trust"]).ok();
    let mut agent = world.hub();
    let tools = agent.tools();
    let [show, fetch, save] = ["show", "fetch", "save"].map(|tool| {
        let mut names = tools.iter().map(|listed| listed["name"].as_str().unwrap());
        names.find(|name| name.ends_with(tool)).unwrap()
    });

    let arguments = json!({"path": "note", "text": "hello"});
    let id = agent.call(save, arguments.clone()).pending();
    assert_has(&world.approve(&id, "once").out, "A frozen summary");
    agent.resume(&id).ran();
    assert_eq!(fs::read_to_string(world.path("note")).unwrap(), "frozen: hello");
    agent.call(save, arguments).asks("the frozen plugin found a file there");

    assert_eq!(agent.call(show, json!({"path": "note"})).ran().text(), "frozen: hello");
    assert_eq!(agent.call(show, json!({"path": "."})).ran().text(), "note\n");
    // It declares no route, so the host does not send its request.
    agent.call(fetch, json!({})).refused("route-refused").says("trusted routes");
}
