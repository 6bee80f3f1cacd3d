//! The example provider, from its first search to a closed ticket.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::tickets::Tickets;

#[test]
fn the_example_searches_creates_and_closes() {
    let desk = Tickets::start();
    let world = desk.world("reads-pass");
    let mut agent = world.hub();
    let found = agent.call("desk__search_tickets", json!({"query": "Printer"})).ran();
    let found: Value = serde_json::from_str(found.text()).unwrap();
    assert_eq!([&found["tickets"][0]["id"], &found["tickets"][1]["id"]], ["1", "3"]);
    assert_eq!(desk.service.lines(), ["POST /v1/search"; 3]);
    agent.call("desk__get_ticket", json!({"id": "2"})).says("Door sticks");
    assert_eq!(agent.call("desk__get_ticket", json!({"id": "9"})).json["result"]["isError"], true);
    agent.call("desk__get_ticket", json!({"id": "../me"})).refused("call-invalid");

    let ticket = |title: &str| json!({"title": title, "body": "\"é\"\n"});
    let id = agent.call("desk__create_ticket", ticket("No tea")).pending();
    let shown = world.run(&["show", &id, "--json"]).json();
    assert_has(shown["presentation"]["plan"].as_str().unwrap(), r#""title":"No tea""#);
    assert_eq!(desk.desk.lock().unwrap().tickets.len(), 3);
    world.approve(&id, "session");
    agent.resume(&id).ran().says(r#""id":"4""#);
    assert_eq!(desk.service.asked().pop().unwrap().json(), ticket("No tea"));
    agent.call("desk__create_ticket", ticket("No milk")).ran().says(r#""id":"5""#);

    let id = agent.call("desk__close_ticket", json!({"id": "4"})).pending();
    world.approve(&id, "session");
    agent.resume(&id).ran().says(r#""closed":true"#);
    agent.call("desk__close_ticket", json!({"id": "5"})).pending();
}
