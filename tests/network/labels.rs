//! The provider's name for a resource, beside its id.

use std::sync::Mutex;
use std::sync::mpsc::channel;

use serde_json::{Value, json};

use super::{Prowl, any_request};
use crate::support::service::{Answer, Service};
use crate::support::tickets::Tickets;
use crate::support::{World, assert_has, assert_lacks};

fn label(world: &World, id: &str) -> Value {
    world.run(&["show", id, "--json"]).json()["presentation"]["effects"][0]["label"].take()
}

#[test]
fn a_name_is_fetched_only_when_a_person_opens_the_request() {
    let desk = Tickets::start();
    let world = desk.world("strict");
    let mut agent = world.hub();
    let id = agent.call("desk__close_ticket", json!({"id": "2"})).pending();
    world.list(&["pending"]);
    let by_an_agent = World::finish(world.command(&["show", &id]).env("COUNTERSIGN_AGENT", "1"));
    assert_lacks(&by_an_agent.ok().out, "Door sticks");
    assert!(desk.service.asked().is_empty());

    let named = "\"Door sticks\" (the provider's word)";
    let review =
        crate::support::Terminal::start(world.command(&["review"]).env("PATH", &world.top));
    assert_has(&review.sees(named), "item:default/tickets/2");
    drop(review);
    assert_has(&world.approve(&id, "once").err, named);
    assert_eq!(desk.service.lines(), ["GET /v1/tickets/2"; 2]);
    assert!(world.files_holding("Door sticks").is_empty());
    agent.resume(&id).ran();
}

#[test]
fn a_name_stays_short_text_and_a_failure_only_leaves_it_out() {
    let mut prowl = Prowl::under("");
    let id = prowl.read("GET /api/a").pending();
    prowl.will_answer([Answer::new(200, format!("\u{1b}[2J\n{}", "a".repeat(999)))]);
    assert_eq!(label(&prowl.world, &id), format!(r"\u{{1b}}[2J\n{}…", "a".repeat(115)));
    for status in [503, 401, 0] {
        prowl.will_answer([Answer::new(status, "not a name")]);
        assert_eq!(label(&prowl.world, &id), Value::Null);
    }
    let astray = prowl.read("GET /admin").pending();
    assert_eq!(label(&prowl.world, &astray), Value::Null);
    assert_eq!(prowl.service.lines(), ["GET /api/a"; 4]);
}

#[test]
fn a_service_that_never_answers_does_not_keep_a_person_from_signing() {
    let (_held, never) = channel::<()>();
    let never = Mutex::new(never);
    let silent = Service::start(move |_| {
        let _ = never.lock().unwrap().recv();
        Answer::new(0, "")
    });
    let (world, origin) = (World::bare(), silent.origin());
    world
        .fake_plugin("any-request")
        .state_file("config.toml", &any_request(&format!("origin = '{origin}'")));
    let world = world.init("strict");
    world.connect_token("p", "default", "a-token");
    let mut agent = world.hub();
    let id = agent.call("p__send", json!({"url": format!("{origin}/api/a")})).pending();
    assert_lacks(&world.approve(&id, "once").err, "provider's word");
    assert_eq!(silent.lines(), ["GET /api/a"]);
}
