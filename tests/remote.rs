//! Servers that are reached over HTTP.

mod headers_command;
mod recovery;
mod sdk;
mod sign_in;
mod sign_in_guards;
mod sse;
mod variables;

use std::io::Read;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::web::{STATELESS, Web, stateless};
use crate::support::{Agent, World, assert_has, assert_lacks, eventually, peers};

const WAIVE_ALL: &str = r#"@consent("none") permit (principal, action, resource);"#;
const SECRET: &str = "s3cr3t/of-the-host";
const HEADERS: &str = "headers = { Authorization = 'Bearer s3cr3t/of-the-host' }\n\
                       plain-headers = { X-Team = 'the-blue-team' }";

/// The server is trusted as `web`, and nothing asks.
fn world_with(web: &Web) -> World {
    let world = World::bare();
    world.state_file("config.toml", &web.entry("web", HEADERS));
    world.state_file("policies/test.cedar", WAIVE_ALL);
    world.init("strict")
}

fn wrap(world: &World, name: &str, url: &str) -> Agent {
    Agent::start(world.command(&["wrap", "--name", name, "--hold", "0", "--url", url]))
}

fn poke(text: &str) -> Value {
    json!({"text": text})
}

#[test]
fn a_session_carries_its_id_its_version_and_the_hosts_headers_with_either_kind_of_reply() {
    for quirks in [&[][..], &["json"]] {
        let web = Web::start(quirks);
        let world = world_with(&web);
        let mut agent = wrap(&world, "web", &web.url).greeted();
        agent.call("poke", poke("two\nlines")).ran().says("two\nlines");
        web.announce("resources/list_changed");
        agent.find(|message| message["method"] == "notifications/resources/list_changed");
        drop(agent);

        let asked = web.asked();
        assert_eq!(asked[1].json()["method"], "notifications/initialized");
        assert!(asked.last().unwrap().line.starts_with("DELETE /mcp "));
        for (index, request) in asked.iter().enumerate() {
            let session = ["mcp-session-id", "mcp-protocol-version"].map(|h| request.header(h));
            assert_eq!(session, if index == 0 { [""; 2] } else { ["fixture-0", "2025-06-18"] });
            assert_eq!(request.header("authorization"), format!("Bearer {SECRET}"));
            assert_eq!(request.header("x-team"), "the-blue-team");
        }
    }
}

#[test]
fn a_stateless_server_gets_the_headers_that_repeat_the_body_through_wrap_and_mcp() {
    let web = Web::start(&["stateless"]);
    let world = world_with(&web);
    world.hub().call("web__test_region", json!({"region": "north"})).ran();
    let call = stateless(json!({"name": "test_region", "arguments": {"region": "Zürich\r\nx: y"}}));
    wrap(&world, "web", &web.url).request("tools/call", call).ran();

    let names = ["mcp-protocol-version", "mcp-name", "mcp-param-region", "mcp-session-id"];
    let calls = web.messages("tools/call");
    assert_eq!(names.map(|name| calls[0].header(name)), [STATELESS, "test_region", "north", ""]);
    assert_eq!(calls[1].header("mcp-param-region"), "=?base64?WsO8cmljaA0KeDogeQ==?=");
}

#[test]
fn a_write_whose_reply_is_lost_is_outcome_unknown_and_never_sent_again() {
    for (quirks, failures) in
        [(&[][..], &["die", "500", "303", "flood"][..]), (&["json"], &["flood", "202"])]
    {
        let web = Web::start(quirks);
        let world = world_with(&web);
        let mut agent = wrap(&world, "web", &web.url).greeted();
        for failure in failures {
            let lost = agent.call("poke", poke(failure)).is("outcome-unknown");
            assert_eq!(lost.outcome()["reason"] == "message-too-large", *failure == "flood");
            agent.call("poke", poke(failure)).asks("unknown");
        }
        assert_eq!(web.messages("tools/call").len(), failures.len());
        agent.call("poke", poke("fine")).ran();
    }
}

#[test]
fn a_write_that_was_turned_away_is_refused_and_no_redirect_is_followed() {
    let web = Web::start(&[]);
    let world = world_with(&web);
    let mut agent = wrap(&world, "web", &web.url).greeted();
    for status in ["401", "429", "307", "307"] {
        agent.call("poke", poke(status)).refused("upstream-unavailable").says(status);
    }
    assert_eq!(web.messages("tools/call").len(), 4);
    assert!(web.asked().iter().all(|asked| asked.line.contains(" /mcp ")));
}

#[test]
fn a_stream_that_the_server_pauses_is_taken_up_without_sending_the_call_again() {
    let web = Web::start(&[]);
    let world = world_with(&web);
    wrap(&world, "web", &web.url).greeted().call("poke", poke("pause")).ran().says("resumed");
    assert_eq!(web.messages("tools/call").len(), 1);
}

#[test]
fn after_the_server_ends_its_session_a_call_opens_another() {
    let web = Web::start(&[]);
    let world = world_with(&web);
    let mut agent = wrap(&world, "web", &web.url).greeted();
    agent.call("poke", poke("before")).ran();
    web.forget_sessions();
    // The host learns of it from this call, unless its stream has told it first.
    let first = agent.call("poke", poke("after"));
    assert!(first.status() == "ran" || first.text().contains("did not run this"), "{first:?}");
    agent.call("poke", poke("after")).ran();
    let handshakes = web.messages("initialize");
    assert_eq!(handshakes.len(), 2);
    assert_eq!(handshakes[0].json()["params"], handshakes[1].json()["params"]);
}

#[test]
fn a_cancellation_is_a_notification_in_a_session_and_a_hang_up_without_one() {
    for is_stateless in [false, true] {
        let web = Web::start(&[]);
        let world = world_with(&web);
        let (agent, call) =
            (wrap(&world, "web", &web.url), json!({"name": "poke", "arguments": poke("hang")}));
        let (mut agent, call) =
            if is_stateless { (agent, stateless(call)) } else { (agent.greeted(), call) };
        let id = agent.send("tools/call", call);
        eventually("the call", || web.messages("tools/call").pop());
        agent.notify("notifications/cancelled", json!({"requestId": id}));
        eventually("the hang-up", || (web.hung_up_on() == 1).then_some(()));
        assert_eq!(web.messages("notifications/cancelled").len(), usize::from(!is_stateless));
    }
}

#[test]
fn a_secret_header_is_shown_nowhere_even_when_the_server_repeats_it() {
    let web = Web::start(&[]);
    let world = World::new();
    let mut shown =
        world.state_file("config.toml", &web.entry("web", HEADERS)).sign(&["trust"]).ok().out;
    assert_has(&shown, "headers.Authorization = (hidden)");
    assert_has(&shown, "the-blue-team");

    let mut command = world.command(&["wrap", "--name", "web", "--hold", "0", "--url", &web.url]);
    command.env("COUNTERSIGN_LOG", "trace");
    let mut agent = Agent::start(command).greeted();
    for text in ["leak", "401", "400", "500"] {
        let id = agent.call("poke", poke(text)).pending();
        shown += &world.run(&["show", &id, "--json"]).ok().out;
        shown += &world.approve(&id, "once").out;
        shown += &agent.resume(&id).line;
    }
    assert_has(&shown, "[hidden] is [hidden]");
    let mut errors = agent.host.stderr.take().unwrap();
    drop(agent);
    errors.read_to_string(&mut shown).unwrap();
    for listing in [&["status"][..], &["config", "list"], &["audit", "list"], &["session", "list"]]
    {
        shown += &world.run(&[listing, &["--json"]].concat()).ok().out;
    }
    for entry in [
        "headers = { Authorization = 'Bearer s3cr3t",
        "headers = 'Authorization: Bearer s3cr3t'",
        "headers = { 'Authorization: Bearer s3cr3t' = '' }",
        "headers = { Authorization = \"s3cr3t\\nHost: x\" }",
        "plain-headers = { Authorization = 's3cr3t' }",
        "headers = { Mcp-Session-Id = 's3cr3t' }",
    ] {
        world.state_file("config.toml", &web.entry("web", entry));
        shown += &world.sign(&["trust"]).refused("config-invalid").err;
    }
    assert_lacks(&shown, "s3cr3t");
}

#[test]
fn a_trusted_name_sends_its_headers_to_its_own_url_alone() {
    let (web, other) = (Web::start(&[]), Web::start(&[]));
    let world = world_with(&web);
    wrap(&world, "web", &other.url).call("poke", poke("a")).refused("server-mismatch").says("URL");
    assert!(other.asked().is_empty());

    wrap(&world, "another", &web.url).greeted().call("poke", poke("a")).pending();
    assert!(web.asked().iter().all(|asked| asked.header("authorization").is_empty()));
}

#[test]
fn a_grant_ends_with_a_change_of_url_or_header_and_a_running_host_follows_the_change() {
    let (web, other) = (Web::start(&[]), Web::start(&[]));
    let world = World::bare();
    world.state_file("config.toml", &web.entry("web", HEADERS));
    let world = world.init("strict");
    let (mut hub, mut wrapped) = (world.hub(), wrap(&world, "web", &web.url).greeted());
    let renewed = "headers = { Authorization = 'Bearer renewed-one' }";
    for (index, changed) in
        [web.entry("web", renewed), other.entry("web", renewed)].iter().enumerate()
    {
        world.sign(&["grant", "item:default", "--allow", "read", "--server", "web"]).ok();
        hub.call("web__test_simple_text", json!({})).ran();
        world.state_file("config.toml", changed).sign(&["trust"]).ok();
        hub.call("web__test_simple_text", json!({})).asks("a change to the server");
        if index == 0 {
            wrapped.request("prompts/list", json!({})).ran();
            assert_eq!(
                web.messages("prompts/list")[0].header("authorization"),
                "Bearer renewed-one"
            );
        }
    }
    wrapped.call("test_simple_text", json!({})).refused("server-mismatch");
}

#[test]
fn a_clients_roots_reach_a_remote_server_only_if_it_has_none_of_its_own() {
    for (more, passes) in [("", true), ("roots = ['$W']", false)] {
        let (web, world) = (Web::start(&[]), World::bare());
        world.state_file("config.toml", &web.entry("web", more));
        wrap(&world.init("strict"), "web", &web.url).greeted();
        let capabilities = &web.messages("initialize")[0].json()["params"]["capabilities"];
        assert_eq!(capabilities.get("roots").is_some(), passes);
    }
}

#[test]
fn a_url_is_https_or_on_this_machine_and_one_that_is_down_is_named() {
    let world = World::new();
    for url in ["http://mcp.invalid/mcp", "https://me:pw@mcp.invalid/", "mcp.invalid"] {
        assert_eq!(world.run(&["wrap", "--name", "web", "--url", url]).code, Some(2));
        world.state_file("config.toml", &format!("[servers.web]\nurl = '{url}'"));
        world.sign(&["trust"]).refused("config-invalid");
    }
    // The port is the test's own, and nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let origin = format!("http://{}", socket.local_addr().unwrap());
    let answer = wrap(&world, "web", &format!("{origin}/mcp?key=private")).call("poke", poke("a"));
    let answer = answer.refused("upstream-unavailable").says(&origin).says("refused");
    assert_lacks(answer.text(), "private");
}

#[test]
fn the_python_sdks_server_is_reached_in_both_generations() {
    let Some(sdks) = peers("a real remote server").map(|all| all.join("sdks")) else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let mut server = std::process::Command::new(sdks.join("venv/bin/python"));
    server.arg(World::repository().join("tests/sdks/server.py")).arg("--http");
    let server = server.stdin(std::os::fd::OwnedFd::from(listener)).spawn().unwrap();
    let _server = crate::support::Served { host: server, address: url.clone() };

    let (world, call) = (World::new(), json!({"name": "protocol", "arguments": {}}));
    for (mut agent, call, version) in [
        (wrap(&world, "v", &url).greeted(), call.clone(), "2025-06-18"),
        (wrap(&world, "v", &url), stateless(call), STATELESS),
    ] {
        world.approve(&agent.request("tools/call", call.clone()).pending(), "once");
        agent.request("tools/call", call).ran().says(version);
    }
}
