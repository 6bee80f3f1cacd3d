//! Signing in to a server that is built on the official Python SDK, with that SDK's OAuth routes.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Command;

use serde_json::json;

use super::sign_in::{hears_of_new_tools, tool_names};
use super::wrap;
use crate::support::sign_in::browse;
use crate::support::{Agent, Answer, Served, World, assert_has, peers};

/// The server's address is its origin.
fn start(flags: &[&str]) -> Option<Served> {
    let sdks = peers("a real server with a sign-in")?.join("sdks");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let mut server = Command::new(sdks.join("venv/bin/python"));
    server.arg(World::repository().join("tests/sdks/guarded_server.py")).args(flags);
    Some(Served { host: server.stdin(OwnedFd::from(listener)).spawn().unwrap(), address })
}

/// Approves one note, changes the server, and then makes the call.
fn add_note(world: &World, agent: &mut Agent, server: &Served, change: &str) -> Answer {
    let id = agent.call("add_note", json!({"text": change})).pending();
    world.approve(&id, "once");
    browse(&format!("{}/test/{change}", server.address));
    agent.resume(&id)
}

#[test]
fn a_sign_in_survives_an_expired_token_a_revoked_one_and_a_need_for_more_scope() {
    let Some(server) = start(&[]) else { return };
    let world = World::new();
    let mut agent = wrap(&world, "notes", &format!("{}/mcp", server.address)).greeted();
    assert_eq!(tool_names(&mut agent), ["sign_in_needed"]);
    world.sign_in(&["notes"]).ok();
    hears_of_new_tools(&mut agent);
    assert_eq!(tool_names(&mut agent), ["add_note"]);
    add_note(&world, &mut agent, &server, "nothing").ran().says("note 1, by [hidden]");
    add_note(&world, &mut agent, &server, "expire").ran().says("note 2, by [hidden]");

    let revoked = add_note(&world, &mut agent, &server, "revoke");
    revoked.refused("sign-in-needed").says("`countersign account add notes`");
    world.sign_in(&["notes"]).ok();
    add_note(&world, &mut agent, &server, "nothing").ran().says("note 3,");

    let narrow = add_note(&world, &mut agent, &server, "demand-admin");
    narrow.refused("scope-missing").says("`countersign account add notes`");
    assert_has(&world.sign_in(&["notes"]).ok().out, "`notes` and `admin`");
    add_note(&world, &mut agent, &server, "nothing").ran().says("note 4,");
}

#[test]
fn the_sdks_sse_server_is_found_by_falling_back_and_signed_in_to() {
    let Some(server) = start(&["--sse"]) else { return };
    let world = World::new();
    let mut agent = wrap(&world, "notes", &format!("{}/sse", server.address)).greeted();
    agent.call("add_note", json!({})).refused("sign-in-needed");
    world.sign_in(&["notes"]).ok();
    add_note(&world, &mut agent, &server, "nothing").ran().says("note 1,");
    add_note(&world, &mut agent, &server, "expire").ran().says("note 2,");
}
