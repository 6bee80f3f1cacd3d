//! The HTTP+SSE transport of 2024.

use serde_json::json;

use super::{WAIVE_ALL, poke, wrap};
use crate::support::guarded::Guarded;
use crate::support::web::stateless;
use crate::support::{World, eventually};

fn world_with(server: &Guarded, more: &str) -> World {
    let world = World::bare();
    world.state_file("config.toml", &server.entry("web", "/sse", more));
    world.state_file("policies/test.cedar", WAIVE_ALL);
    world.init("strict")
}

#[test]
fn the_old_transport_is_chosen_by_a_setting_or_by_falling_back() {
    for (setting, posts) in [("", 1), ("transport = 'sse'", 0)] {
        let server = Guarded::start(&["open"]);
        let world =
            world_with(&server, &format!("headers = {{ X-Key = 's3cr3t-key' }}\n{setting}"));
        let mut agent = wrap(&world, "web", &server.url("/sse"));
        agent.request("server/discover", stateless(json!({}))).error(-32601);
        let mut agent = agent.greeted();
        agent.call("poke", poke("leak")).ran().says("x-key: [hidden]");
        assert_eq!(server.asked("POST /sse").len(), 2 * posts);

        let id = agent.begin("poke", poke("hang"));
        eventually("the call", || server.state().pokes.contains(&"hang".into()).then_some(()));
        agent.notify("notifications/cancelled", json!({"requestId": id}));
        eventually("the cancellation", || {
            server.asked("POST /messages").into_iter().find(|it| it.body.contains("cancelled"))
        });
    }
    let server = Guarded::start(&["open"]);
    let world = world_with(&server, "transport = 'http'");
    world.hub().call("web__poke", poke("a")).refused("upstream-unavailable").says("405");
    assert!(server.asked("GET").is_empty());
}

#[test]
fn a_write_whose_stream_is_lost_is_outcome_unknown_and_never_sent_again() {
    let server = Guarded::start(&["open"]);
    let world = world_with(&server, "");
    let mut agent = wrap(&world, "web", &server.url("/sse")).greeted();
    agent.call("poke", poke("die")).is("outcome-unknown");
    agent.call("poke", poke("die")).asks("unknown");
    agent.call("poke", poke("fine")).ran();
    assert_eq!(server.state().pokes, ["die", "fine"]);
    assert_eq!(server.asked("GET /sse").len(), 2);
}

#[test]
fn an_endpoint_on_another_origin_is_sent_nothing() {
    let (server, other) = (Guarded::start(&["open"]), Guarded::start(&["open"]));
    let world = world_with(&server, "headers = { X-Key = 's3cr3t-key' }");
    let mut hub = world.hub();
    let elsewhere = other.url("/mcp");
    for endpoint in [&elsewhere, elsewhere.trim_start_matches("http:")] {
        server.state().endpoint = Some(endpoint.to_owned());
        hub.call("web__poke", poke("a")).refused("upstream-invalid").says("another origin");
    }
    assert!(other.asked("").is_empty());
}
