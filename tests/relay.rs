//! The protocol: what passes unchanged, what never passes, and servers that misbehave.

mod dialects;
mod failures;
mod resources;
mod setup;

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Agent, Fixture, World, assert_has, assert_lacks, eventually};

fn relayed(quirks: &[&str]) -> (Agent, Fixture, World) {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", quirks);
    (world.wrap(&server, &[]), server, world)
}

fn names(tools: &[Value]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

fn stateless(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"roots": {}, "elicitation": {}},
    });
    params
}

#[test]
fn tools_in_pages_are_all_listed_and_gated() {
    let (mut agent, _, _world) = relayed(&["paged"]);
    agent.call("search", json!({})).pending();
    let tools = agent.tools();
    assert_eq!((tools.len(), &names(&tools)[10..]), (12, &["search", "countersign_resume"][..]));
    let scoped: Vec<_> = tools
        .iter()
        .filter(|tool| tool["inputSchema"]["properties"].get("grant_scope").is_some())
        .cloned()
        .collect();
    assert_eq!(names(&scoped), ["write_file", "edit_file", "create_directory", "move_file"]);
    agent.call("unheard_of", json!({})).refused("tool-unlisted");
}

#[test]
fn a_list_with_no_end_is_a_named_error() {
    let (mut agent, server, _world) = relayed(&["endless"]);
    agent.request("tools/list", json!({})).refused("upstream-invalid").says("1,000 pages");
    agent.read("a").refused("upstream-invalid");
    assert!(server.calls().is_empty());
}

#[test]
fn unknown_fields_and_digits_pass_unchanged_both_ways() {
    let (mut agent, server, world) = relayed(&[]);
    let tool = r#"{"name":"echo","x-new":{"n":9007199254740995},"outputSchema":{"maximum":1.10}}"#;
    let result = r#"{"content":[],"structuredContent":{"id":9007199254740995,"price":1.10}, "x-new":"\u00e9"}"#;
    server.set("tools", format!("[{tool}]"));
    server.set("result", result);
    assert_has(&agent.request("tools/list", json!({})).line, tool);

    let params = r#"{"name":"echo","arguments":{"z":9007199254740995,"a":1.10},"_meta":{"x":1e2},"x-new":true}"#;
    let call = format!(
        r#"{{"jsonrpc":"2.0","id":9007199254740995,"method":"tools/call","params":{params}}}"#
    );
    agent.send_line(&call);
    let shown = world.approve(&agent.answer(9007199254740995_u64).pending(), "once").err;
    for digits in [" 9007199254740995", " 1.10"] {
        assert_has(&shown.replace("\x1b[0m", ""), digits);
    }
    agent.send_line(&call);
    assert_eq!(
        agent.answer(9007199254740995_u64).line,
        format!(r#"{{"jsonrpc":"2.0","id":9007199254740995,"result":{result}}}"#)
    );
    assert_has(&server.received(), params);
}

#[test]
fn everything_else_goes_on_while_a_call_is_held() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &["--hold", "600"]);
    let held = agent.begin("write_file", json!({"path": "a", "content": ""}));
    world.waiting(1);

    agent.request("ping", json!({"announce": true, "ask": "sampling/createMessage"})).ran();
    agent.find(|message| message["method"] == "notifications/tools/list_changed");
    agent.find(|message| message["method"] == "sampling/createMessage");
    for id in ["from-server", "unasked"] {
        agent.send_line(json!({"jsonrpc": "2.0", "id": id, "result": {"model": id}}).to_string());
    }
    assert_eq!(
        agent.request("prompts/list", json!({})).json["result"],
        json!({"answered": "prompts/list"})
    );
    assert_has(&server.received(), r#""model":"from-server""#);
    assert_lacks(&server.received(), "unasked");
    agent.request("tools/call", json!({"name": "read_text_file", "arguments": {"path": "a"}, "_meta": {"progressToken": "p"}})).ran();
    agent.find(|message| message["params"]["progressToken"] == "p");
    assert!(!agent.has_answer(held));
}

#[test]
fn a_cancellation_follows_a_call_that_was_sent() {
    let (mut agent, server, world) = relayed(&[]);
    world.approve(&agent.write("a", "hang").pending(), "once");
    let call = agent.begin("write_file", json!({"path": "a", "content": "hang"}));
    eventually("the call to be sent", || server.calls().pop());
    agent.notify("notifications/cancelled", json!({"requestId": call, "reason": "bored"}));
    let notice = eventually("the notice", || server.messages("notifications/cancelled").pop());
    assert_eq!(
        notice["params"],
        json!({"requestId": server.messages("tools/call")[0]["id"], "reason": "bored"})
    );
    eventually("the receipt", || world.audited("outcome-unknown").pop());
    assert!(!agent.has_answer(call));
}

#[test]
fn a_probe_before_initialize_is_answered_and_nothing_exits() {
    let world = World::bare().init("reads-pass");
    for quirks in [&[][..], &["dies-on-probe"]] {
        let mut agent = Agent::start(world.wrap_command(&world.fixture("fs", quirks), &[]));
        agent.request("server/discover", stateless(json!({}))).error(-32601);
        agent.greeted().read("a").ran();
    }
}

#[test]
fn the_stateless_generation_is_gated_too() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", &["stateless"]);
    let mut agent = Agent::start(world.wrap_command(&server, &[]));
    assert_eq!(
        agent.request("server/discover", stateless(json!({}))).json["result"]["supportedVersions"]
            [0],
        "2026-07-28"
    );
    let write = stateless(json!({"name": "write_file", "arguments": {"path": "a", "content": ""}}));
    let held = agent.request("tools/call", write.clone());
    assert_eq!(held.json["result"]["resultType"], "complete");
    world.approve(&held.pending(), "once");
    let mut with_roots = write.clone();
    with_roots["inputResponses"] = json!({"r": {"roots": [{"uri": "file:///"}]}});
    agent.request("tools/call", with_roots).error(-32602);
    agent.request("tools/call", write).ran();
    assert_has(&server.received(), "elicitation");
    assert_lacks(&server.received(), "roots");
}

#[test]
fn a_clients_roots_do_not_reach_a_server_that_has_a_plugin() {
    let (mut agent, server, world) = relayed(&[]);
    agent.notify("notifications/roots/list_changed", json!({}));
    agent.request("ping", json!({"ask": "roots/list"}));
    eventually("the host's own answer", || server.received().contains("-32601").then_some(()));
    assert_eq!(server.messages("initialize")[0]["params"]["capabilities"], json!({}));
    assert!(server.messages("notifications/roots/list_changed").is_empty());

    let mut bare = world.command(&["wrap", "--name", "bare", "--"]);
    bare.args(&server.command);
    let mut agent = Agent::start(bare).greeted();
    agent.request("ping", json!({"ask": "roots/list"}));
    agent.find(|message| message["method"] == "roots/list");
}

#[test]
fn a_banner_is_skipped_and_stderr_is_drained() {
    let (mut agent, _, world) = relayed(&["noisy"]);
    agent.read("a").ran();
    // Now the host has warnings of its own for the stderr that nobody reads.
    std::fs::remove_file(world.home.join("lineage.json")).unwrap();
    (0..2000).for_each(|_| drop(agent.read("a").refused("state-lost")));
}

#[test]
fn what_could_be_read_in_two_ways_is_never_forwarded() {
    let (mut agent, server, _world) = relayed(&[]);
    let read = r#""name":"read_text_file","arguments":{"path":"a"}"#;
    let call = |id: &str, params: &str| {
        format!(r#"{{"jsonrpc":"2.0",{id}"method":"tools/call","params":{{{params}}}}}"#)
    };
    let with_id = |params: &str| call(r#""id":"x","#, params);
    for (line, id, code) in [
        ("{oops".to_owned(), json!(null), -32700),
        (format!("[{}]", with_id(read)), json!(null), -32600),
        (call("", read), json!(null), -32600),
        (call(r#""id":null,"#, read), json!(null), -32600),
        (call(r#""id":"x","Method":"ping","#, read), json!("x"), -32600),
        (with_id(&format!(r#"{read},"name":"write_file""#)), json!("x"), -32600),
        (with_id(&format!(r#"{read},"NAME":"write_file""#)), json!("x"), -32600),
        (with_id(r#""name":"read_text_file","argumentſ":{"path":"b"}"#), json!("x"), -32600),
        (
            with_id(r#""name":"read_text_file","arguments":{"path":"a","pat\u0068":"b"}"#),
            json!("x"),
            -32600,
        ),
        (
            with_id(r#""name":"read_text_file","arguments":{"path":"a","Path":"b"}"#),
            json!("x"),
            -32602,
        ),
        (with_id(r#""name":"read_text_file","arguments":{"path":"\ud800"}"#), json!("x"), -32700),
        (with_id(r#""name":"read_text_file","arguments":["a"]"#), json!("x"), -32602),
        (with_id(read).replace("tools/call", "Tools/Call"), json!("x"), -32601),
    ] {
        agent.send_line(&line);
        assert_eq!(agent.answer(id).json["error"]["code"], code, "{line}");
    }
    agent.send_line(b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"\xff\"}");
    agent.answer(1).error(-32700);
    assert_lacks(&server.received(), "read_text_file");
    agent.send_line(format!("\r\n{}\r", with_id(read)));
    agent.answer("x").ran();
}

#[test]
fn a_message_past_a_limit_is_refused_by_name_and_the_next_one_works() {
    let (mut agent, server, world) = relayed(&[]);
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    for (value, reason) in
        [(deep, "message-too-deep"), (format!("\"{}\"", "x".repeat(32 << 20)), "message-too-large")]
    {
        agent.send_line(format!(r#"{{"method":"tools/call","params":{{"name":"echo","arguments":{{"a":{value}}}}},"jsonrpc":"2.0","id":"big"}}"#));
        agent.answer("big").error(-32600).refused(reason);
    }
    assert!(server.calls().is_empty());
    world.approve(&agent.write("a", "flood").pending(), "once");
    agent.write("a", "flood").is("outcome-unknown").says("32 MiB");
    agent.read("a").ran();
}

#[test]
fn a_dead_server_is_named_and_started_again() {
    let (mut agent, server, world) = relayed(&[]);
    let id = agent.write("a", "").pending();
    world.approve(&id, "once");
    let pid = server.pid();
    kill_process(pid, Signal::KILL).unwrap();
    eventually("the server to be reaped", || rustix::process::test_kill_process(pid).err());
    agent.resume(&id).ran();
    assert_eq!(
        [server.messages("initialize").len(), server.messages("notifications/initialized").len()],
        [2, 2]
    );

    let mut agent =
        Agent::start(world.command(&["wrap", "--name", "gone", "--", "/no/such/server"]));
    agent.request("initialize", json!({})).refused("upstream-unavailable").says("/no/such/server");
    agent.read("a").refused("upstream-unavailable");
}

#[test]
fn a_server_that_ignores_eof_and_sigterm_ends_with_its_host() {
    let world = World::new();
    for signal in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let server = world.fixture(&format!("{signal:?}"), &["stubborn"]);
        let agent = world.wrap(&server, &[]);
        let pid = server.pid().as_raw_pid().to_string();
        signal.inspect(|signal| {
            kill_process(rustix::process::Pid::from_child(&agent.host), *signal).unwrap()
        });
        drop(agent);
        // An orphan may stay a zombie until the system reaps it.
        let state = || {
            World::finish(std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid])).out
        };
        eventually("the server to end", || {
            Some(state()).filter(|state| state.is_empty() || state.starts_with('Z'))
        });
    }
}

#[test]
fn before_init_the_handshake_works_and_refusals_say_what_to_run() {
    let world = World::bare();
    let server = world.fixture("fs", &[]);
    let (mut agent, mut hub) = (world.wrap(&server, &[]), world.hub());
    assert_eq!((agent.tools().len(), hub.tools().len()), (12, 1));
    agent.read("a").refused("not-initialized").says("countersign init");
    hub.read("a").refused("not-initialized");
    world.run(&["pending"]).refused("not-initialized");
    assert!(server.calls().is_empty() && !world.home.exists());
    let _world = world.init("reads-pass");
    agent.read("a").ran();
}

#[test]
fn behind_mcp_names_are_unique_and_policy_uses_the_originals() {
    let world = World::bare();
    let servers = [world.fixture("a", &[]), world.fixture("b", &["stateless"])];
    let config =
        |name, server: &Fixture| format!("[servers.{name}]\ncommand = {:?}\n", server.command);
    let dead = "[servers.dead]\ncommand = ['/no/such/server']\n";
    world.state_file(
        "config.toml",
        &(config("docs", &servers[0]) + &config("mail", &servers[1]) + dead),
    );
    let rule = r#"forbid (principal, action, resource) when { context.server == "docs" && context.tool == "search" };"#;
    world.state_file("policies/test.cedar", rule);
    let world = world.init("strict");

    let mut agent = world.hub();
    let tools = agent.tools();
    assert_eq!(
        names(&tools).into_iter().filter(|name| name.ends_with("search")).collect::<Vec<_>>(),
        ["docs__search", "mail__search"]
    );
    agent.call("docs__search", json!({})).refused("policy-forbids");
    agent.call("dead__search", json!({})).refused("upstream-unavailable");
    agent.call("search", json!({})).refused("tool-unlisted");
    let id = agent.call("mail__search", json!({"q": 1})).asks("has no plugin");
    world.approve(&id, "once");
    let answer = agent.request(
        "tools/call",
        stateless(json!({"name": "countersign_resume", "arguments": {"approval_id": id}})),
    );
    assert_eq!(answer.ran().json["result"]["resultType"], "complete");
    assert_eq!((servers[0].calls().len(), &servers[1].calls()[0]["name"]), (0, &json!("search")));

    world.state_file("config.toml", &config("mail", &servers[1])).sign(&["trust"]).ok();
    assert!(names(&agent.tools()).iter().all(|name| !name.starts_with("docs")));
}
