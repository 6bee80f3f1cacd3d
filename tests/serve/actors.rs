//! Which agents a grant covers, when some of them connect with a token.

use serde_json::json;

use super::{world_with, writing};
use crate::support::{Agent, World, assert_has};

/// An agent behind a local `mcp` host with this actor name.
fn local(world: &World, actor: &str) -> Agent {
    Agent::start(world.command(&["mcp", "--hold", "0", "--actor", actor])).greeted()
}

const WRITE: &str = "files__write";

#[test]
fn a_wider_approval_covers_only_the_token_that_asked() {
    let (world, _) = world_with(&[]);
    let tokens = [world.token("claude"), world.token("codex")];
    let served = world.serve("0");
    let [claude, codex] = tokens.each_ref().map(|token| served.http_agent(token, ""));
    let waiting = codex.call(WRITE, writing("waiting")).pending();

    let signed = world.approve(&claude.call(WRITE, writing("a")).pending(), "wider");
    assert_has(&signed.err, "claude's token");
    claude.call(WRITE, writing("b")).ran();
    assert_eq!(world.waiting(1), [waiting]);
    codex.call(WRITE, writing("c")).asks("does not name this agent");
    local(&world, "claude").call(WRITE, writing("d")).asks("does not name this agent");

    drop(served);
    world.serve("0").http_agent(&tokens[0], "").call(WRITE, writing("after-restart")).ran();
}

#[test]
fn a_wider_approval_of_a_local_host_covers_only_local_hosts_with_its_name() {
    let (world, _) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    let mut asking = local(&world, "claude");
    world.approve(&asking.call(WRITE, writing("a")).pending(), "wider");

    local(&world, "claude").call(WRITE, writing("b")).ran();
    local(&world, "codex").call(WRITE, writing("c")).pending();
    served.http_agent(&token, "").call(WRITE, writing("d")).pending();
}

#[test]
fn a_grant_covers_an_agent_with_a_token_only_by_naming_it() {
    let (world, _) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    let claude = served.http_agent(&token, "");

    let unnamed = world.sign(&["grant", &world.path("")]).ok();
    assert_has(&unnamed.err, "does not cover agents that have a token");
    local(&world, "claude").call(WRITE, writing("a")).ran();
    claude.call(WRITE, writing("b")).asks("does not name this agent");

    world.sign(&["grant", &world.path(""), "--actor", "claude"]).ok();
    claude.call(WRITE, writing("b")).ran();
    let grants = world.list(&["grants"]);
    let actors: Vec<_> = grants.iter().map(|g| json!([g["actor"], g["by_token"]])).collect();
    assert_eq!(actors, [json!([null, false]), json!(["claude", true])]);
    assert_has(&world.run(&["grants"]).ok().out, "claude (token)");
}

#[test]
fn a_new_token_inherits_no_grant_from_an_earlier_actor_with_its_name() {
    let (world, _) = world_with(&[]);
    let grant = || world.sign(&["grant", &world.path(""), "--actor", "claude"]).ok();
    grant();
    let (first, served) = (world.token("claude"), world.serve("0"));
    served.http_agent(&first, "").call(WRITE, writing("a")).pending();
    grant();
    served.http_agent(&first, "").call(WRITE, writing("a")).ran();

    world.run(&["token", "remove", "claude"]).ok();
    assert_eq!(world.audited("token-removed").len(), 1);
    served.http_agent(&world.token("claude"), "").call(WRITE, writing("b")).pending();
    local(&world, "claude").call(WRITE, writing("c")).ran();
}

#[test]
fn a_grant_for_a_session_names_that_sessions_actor() {
    let (world, _) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    let claude = served.http_agent(&token, "");
    claude.call(WRITE, writing("a")).pending();
    let sessions = world.list(&["session", "list"]);
    let grant = ["grant", &world.path(""), "--session", sessions[0]["id"].as_str().unwrap()];

    world.sign(&[&grant[..], &["--actor", "codex"]].concat()).refused("grant-invalid");
    world.sign(&grant).ok();
    claude.call(WRITE, writing("a")).ran();
}
