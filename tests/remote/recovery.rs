//! A server or a token service that fails for a while, and then works again.

use super::sign_in::{accounts, hears_of_new_tools, tool_names, world_with};
use super::{WAIVE_ALL, poke, wrap};
use crate::support::guarded::Guarded;
use crate::support::{Agent, eventually};

#[test]
fn neither_a_bad_body_for_another_call_nor_a_failed_ping_ends_a_slow_call() {
    let server = Guarded::start(&["open", "busy-at-one-ping"]);
    let world = world_with(&server, "");
    world.trust_policy(WAIVE_ALL);
    let mut command = world.command(&["wrap", "--name", "web", "--url", &server.url("/mcp")]);
    command.env("COUNTERSIGN_SERVER_TIMEOUT", "10");
    let mut agent = Agent::start(command).greeted();
    let count = |part| server.asked("POST").iter().filter(|it| it.body.contains(part)).count();
    let slow = agent.begin("poke", poke("hold"));
    eventually("the call", || (count("hold") == 1).then_some(()));
    for body in [
        "<html>busy</html>",
        r#"{"jsonrpc":"2.0","result":{"#,
        r#"{"jsonrpc":"2.0","id":999,"result":{}}"#,
        r#"{"jsonrpc":"2.0","id":HELD,"result":{"content":[],"isError":true}}"#,
    ] {
        agent.call("poke", poke(&format!("body {body}"))).is("outcome-unknown");
    }
    // A damaged reply that was blamed on the slow call would end it within three pings.
    let before = count("ping");
    eventually("more pings", || (count("ping") >= before + 5).then_some(()));
    assert!(!agent.has_answer(slow) && server.state().release());
    agent.answer(slow).ran();
    assert_eq!(count("cancelled"), 0);
}

#[test]
fn a_handshake_that_met_a_passing_401_is_tried_again() {
    let server = Guarded::start(&[]);
    let world = world_with(&server, "");
    world.trust_policy(WAIVE_ALL);
    world.sign_in(&["web"]).ok();
    server.state().quirks = vec!["rejects-all".into()];
    let mut agents =
        [(wrap(&world, "web", &server.url("/mcp")).greeted(), ""), (world.hub(), "web__")];
    for (agent, prefix) in &mut agents {
        assert_eq!(tool_names(agent), [format!("{prefix}sign_in_needed")]);
    }
    server.state().quirks.clear();
    for (agent, prefix) in &mut agents {
        eventually("the server to be tried again", || {
            let answer = agent.call(&format!("{prefix}sign_in_needed"), serde_json::json!({}));
            (!answer.line.contains("sign-in-needed")).then_some(())
        });
        hears_of_new_tools(agent);
        agent.call(&format!("{prefix}poke"), poke("a")).ran();
    }
}

#[test]
fn a_rejected_token_names_the_command_and_is_kept_until_it_works_again() {
    for (start, failures) in [
        (&["no-refresh"][..], &["rejects-all"][..]),
        (&[], &["declines-with-200", "declines-with-400"]),
    ] {
        let server = Guarded::start(start);
        let world = world_with(&server, "");
        world.trust_policy(WAIVE_ALL);
        world.sign_in(&["web"]).ok();
        let mut agent = wrap(&world, "web", &server.url("/mcp")).greeted();
        for failure in failures {
            if start.is_empty() {
                server.state().oauth.access.clear();
                server.state().quirks = vec!["token-service-busy".into()];
                agent.call("poke", poke("a")).refused("upstream-unavailable");
            }
            server.state().quirks = vec![failure.to_string()];
            agent.call("poke", poke("a")).refused("sign-in-needed").says("account add web");
            assert_eq!(tool_names(&mut agent), ["sign_in_needed"]);
            assert_eq!(accounts(&world), ["default expired"]);
            server.state().quirks.clear();
            agent.call("poke", poke("a")).ran();
            hears_of_new_tools(&mut agent);
            eventually("the status", || (accounts(&world) == ["default connected"]).then_some(()));
        }
    }
}
