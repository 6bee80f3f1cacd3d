//! Who gets in, and what they can reach.

use std::thread;

use serde_json::json;

use super::{ends, refusal, world_with, writing};
use crate::support::{HttpAgent, World, assert_lacks, messages_of};

#[test]
fn nothing_is_served_without_a_token() {
    let (world, server) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    let digest = countersign_consent::Digest::of(&token).to_string();
    let session = world.run(&["session", "open"]).ok().out;
    for wrong in ["", "ca_0", &token[..token.len() - 1], &digest, session.trim()] {
        for below in ["", "/fs", "/fs/more"] {
            let http_agent = served.http_agent(wrong, below);
            for request in [
                http_agent.tool("fs__echo", json!({})),
                http_agent.bare("GET"),
                http_agent.bare("DELETE"),
            ] {
                assert_eq!(refusal(request, "token-invalid"), 401);
            }
        }
    }
    assert_eq!(server.received(), "");
    served.http_agent(&token, "").call("fs__echo", json!({})).pending();
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_a_token() {
    let world = World::new();
    let (token, served) = (world.token("claude"), world.serve("0"));
    let list = || served.http_agent(&token, "").request("tools/list", json!({}));
    for host in
        ["evil.example", "localhost.evil.example", "evil.example@localhost", "localhost/x", ""]
    {
        assert_eq!(refusal(list().header("host", host), "origin-refused"), 403, "{host}");
    }
    for origin in ["https://evil.example", "null", "http://127.0.0.1:1", "http://localhost"] {
        assert_eq!(refusal(list().header("origin", origin), "origin-refused"), 403, "{origin}");
    }
    let own = format!("http://127.0.0.1:{}", served.port());
    for (header, value) in [("origin", own.as_str()), ("host", "localhost:1"), ("host", "[::1]")] {
        assert_eq!(list().header(header, value).send().unwrap().status(), 200, "{value}");
    }
}

#[test]
fn a_removed_token_stops_at_once_with_its_requests_and_its_servers() {
    let (world, server) = world_with(&[]);
    let (token, kept, served) = (world.token("claude"), world.token("codex"), world.serve("600"));
    let http_agent = served.http_agent(&token, "/fs").greeted();
    let call = http_agent.tool("write_file", writing("a"));
    let held = thread::spawn(|| messages_of(call.send().unwrap()).count());
    world.waiting(1);

    world.run(&["token", "remove", "claude"]).ok();
    assert_eq!(refusal(http_agent.request("ping", json!({})), "token-invalid"), 401);
    world.waiting(0);
    assert_eq!(held.join().unwrap(), 0);
    ends(&server);
    assert!(server.calls().is_empty() && world.list(&["session", "list"]).is_empty());
    served.http_agent(&kept, "").greeted();
    assert_ne!(world.token("claude"), token);
    assert_eq!(refusal(http_agent.request("ping", json!({})), "token-invalid"), 401);
}

#[test]
fn one_agent_cannot_use_anothers_session_grant_or_approval() {
    let (world, _server) = world_with(&[]);
    let (first, second, served) = (world.token("claude"), world.token("codex"), world.serve("0"));
    let (claude, codex) = (served.http_agent(&first, "").greeted(), served.http_agent(&second, ""));
    let id = claude.call("fs__write_file", writing("a")).pending();
    world.approve(&id, "session");

    let borrowed = HttpAgent { token: second, ..claude.clone() };
    assert_eq!(refusal(borrowed.tool("fs__write_file", writing("a")), "session-unknown"), 404);
    assert_eq!(refusal(borrowed.bare("DELETE"), "session-unknown"), 404);
    codex.call("countersign_resume", json!({"approval_id": id})).refused("approval-not-found");
    codex.call("fs__write_file", writing("b")).pending();
    served.http_agent(&first, "").call("fs__write_file", writing("b")).ran();
}

#[test]
fn no_route_or_method_reaches_a_persons_controls() {
    let (world, _server) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    let http_agent = served.http_agent(&token, "");
    let id = http_agent.call("fs__write_file", writing("a")).pending();
    for path in ["/", "/api/requests", &format!("/api/requests/{id}/decide"), "/mcp/fs/approve"] {
        let elsewhere =
            HttpAgent { url: http_agent.url.replace("/mcp", path), ..http_agent.clone() };
        for method in ["GET", "POST"] {
            assert_eq!(refusal(elsewhere.bare(method), "method-unknown"), 404);
        }
    }
    assert_eq!(refusal(http_agent.request("approve", json!({"id": id})), "method-unknown"), 404);
    assert_eq!(world.waiting(1), [id]);
}

#[test]
fn what_is_malformed_too_large_or_at_odds_with_its_headers_is_not_passed_on() {
    let (world, server) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    let http_agent = served.http_agent(&token, "/fs");
    let call = || http_agent.tool("echo", json!({}));
    let without_session = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    for (request, status) in [
        (call().header("mcp-name", "poke"), 400),
        (call().header("mcp-method", "tools/list"), 400),
        (call().body(r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call"}"#), 400),
        (http_agent.post(json!([without_session])), 400),
        (http_agent.post(without_session), 400),
        (http_agent.bare("POST").header("content-type", "text/plain").body("{}"), 415),
        (http_agent.bare("GET"), 405),
    ] {
        assert_eq!(refusal(request, "message-invalid"), status);
    }
    assert_eq!(refusal(call().body(vec![b' '; (32 << 20) + 1]), "message-too-large"), 413);
    assert_eq!(server.received(), "");
}

#[test]
fn a_token_is_shown_once_stored_as_a_digest_and_made_only_by_a_person() {
    let world = World::new();
    world.run(&["token", "add", "claude"]).refused("terminal-required");
    let token = world.token("claude");
    world.typing(&["token", "add", "claude"], &[]).refused("token-invalid");
    assert_eq!(world.list(&["token", "list"])[0]["actor"], "claude");
    assert_eq!(world.audited("added")[0]["actor"], "claude");
    assert!(world.files_holding(&token[3..]).is_empty());
    assert_lacks(&world.run(&["token", "remove", &token]).refused("token-invalid").err, &token);

    let served = world.serve("0");
    world.state_file("tokens.json", "{");
    let request = served.http_agent(&token, "").request("tools/list", json!({}));
    assert_eq!(refusal(request, "state-damaged"), 503);
    World::bare().run(&["serve", "--port", "0"]).refused("not-initialized");
    world.run(&["token", "list"]).refused("state-damaged");
}
