//! A client on stdio, carried to `serve`.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{ends, world_with, writing};
use crate::support::web::{Web, stateless};
use crate::support::{Agent, Served, World, eventually, peers};

#[test]
fn a_bridge_carries_both_generations_and_what_the_server_asks() {
    let (web, world) = (Web::start(&[]), World::bare());
    world.state_file("config.toml", &web.entry("web", ""));
    let world = world.init("reads-pass");
    let (token, served) = (world.token("claude"), world.serve("600"));

    let mut agent = served.bridge(&world, &token, &["web"]).greeted();
    let call = agent.begin("test_sampling", json!({"prompt": "?"}));
    let question = agent.find(|message| message["method"] == "sampling/createMessage");
    agent.send_line(
        json!({"jsonrpc": "2.0", "id": question.json["id"], "result": {"said": "yes"}}).to_string(),
    );
    agent.answer(call).ran().says("yes");
    web.announce("tools/list_changed");
    agent.find(|message| message["method"] == "notifications/tools/list_changed");

    let mut agent = served.bridge(&world, &token, &[]);
    agent.request("tools/list", stateless(json!({}))).ran();
    let call = json!({"name": "web__test_region", "arguments": {"region": "Zürich"}});
    agent.request("tools/call", stateless(call)).ran();
    let held = agent.send("tools/call", stateless(json!({"name": "web__poke"})));
    world.waiting(1);
    agent.notify("notifications/cancelled", json!({"requestId": held}));
    world.waiting(0);
    assert!(!world.top.join("none").exists());
}

#[test]
fn a_bridge_says_what_is_wrong_with_its_token_and_ends_its_session_when_it_leaves() {
    let (world, server) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    let mut command = world.command(&["bridge", "--port", served.port()]);
    World::finish(command.env_remove("COUNTERSIGN_TOKEN")).refused("token-invalid");
    served
        .bridge(&world, "ca_0123456789", &[])
        .request("initialize", json!({}))
        .refused("token-invalid");
    drop(served.bridge(&world, &token, &["fs"]).greeted());
    ends(&server);
}

#[test]
fn a_bridge_outlives_a_host_on_a_socket_and_never_sends_a_call_twice() {
    let (world, server) = world_with(&[]);
    let (token, socket) = (world.token("claude"), world.top.join("mcp.sock"));
    let place = ["--socket", socket.to_str().unwrap()];
    let serve = || world.command(&[&["serve", "--hold", "0"], &place[..]].concat());
    fs::write(&socket, "not a socket").unwrap();
    World::finish(&mut serve()).refused("io-failed");
    assert_eq!(fs::read_to_string(&socket).unwrap(), "not a socket");
    fs::remove_file(&socket).unwrap();

    let mut served = Served::start(serve());
    World::finish(&mut serve()).refused("io-failed");
    let mut command = world.command(&[&["bridge", "fs"], &place[..]].concat());
    command.env("COUNTERSIGN_TOKEN", &token);
    let mut agent = Agent::start(command).greeted();
    world.approve(&agent.write(&world.path("a"), "hang").pending(), "once");
    let write = agent.begin("write_file", json!({"path": world.path("a"), "content": "hang"}));
    eventually("the call", || server.calls().pop());
    served.stop(Signal::KILL);
    agent.answer(write).is("outcome-unknown");
    agent.call("write_file", writing("b")).refused("upstream-unavailable").says("mcp.sock");

    let mut served = Served::start(serve());
    // The first call may be the one that finds the old session gone.
    agent.call("write_file", writing("b"));
    agent.call("write_file", writing("b")).pending();
    assert_eq!(server.calls().len(), 1);
    assert_eq!(served.stop(Signal::INT), Some(0));
    assert!(!socket.exists());
}

#[test]
fn the_python_client_works_through_a_bridge() {
    let Some(sdks) = peers("a real client behind a bridge").map(|all| all.join("sdks")) else {
        return;
    };
    let (world, _server) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    // This server is of the older generation, so the client has to fall back.
    let mut command = std::process::Command::new(sdks.join("venv/bin/python"));
    command.arg(sdks.join("client.py")).arg(env!("CARGO_BIN_EXE_countersign"));
    command.args(["bridge", "--port", served.port(), "fs"]).env("COUNTERSIGN_TOKEN", token);
    let mut agent = Agent::start(command);
    let id = agent.call("echo", json!({})).pending();
    world.approve(&id, "once");
    agent.resume(&id).ran();
}
