//! Servers and clients that each read MCP in their own way.

use serde_json::{Value, json};

use super::names;
use super::setup::{Host, notification, notified, trusting};
use crate::support::web::{Web, stateless};
use crate::support::{Agent, World, assert_has, assert_lacks, eventually};

#[test]
fn a_server_that_takes_only_integer_ids_works_with_a_client_that_uses_any() {
    let (world, [server]) = trusting([("a", &["integer-ids"])]);
    for host in Host::ALL {
        let mut way = host.reach_a(&world, &server, "");
        assert!(way.agent.tools().len() > 10, "{host:?}");
        for id in ["0", "-1", "1.5", "18446744073709551617", r#""""#, r#""1""#, r#""é-\"""#] {
            let params = json!({"name": format!("{}echo", way.prefix)});
            let call =
                format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#);
            way.agent.send_line(call);
            let answer = way.agent.find(|message| message.get("result").is_some()).ran();
            assert_has(&answer.line, &format!(r#""id":{id},"#));
        }
    }
}

#[test]
fn a_servers_own_ids_of_any_type_come_back_to_it_and_ours_may_come_back_as_text() {
    let (world, [server]) = trusting([("a", &["quotes-ids"])]);
    let mut way = Host::Wrap.reach_a(&world, &server, "");
    // The first of these is also the id of a request of the host's.
    for id in ["1", "0", "-7", "9007199254740995", r#""1""#] {
        server.set("say", format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"ping\"}}\n"));
        way.echo("").ran();
        way.agent.find(|message| message["method"] == "ping");
        let response = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#);
        way.agent.send_line(&response);
        eventually("the response", || server.received().contains(&response).then_some(()));
    }
}

#[test]
fn a_subscription_keeps_the_clients_id_through_wrap() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", &["stateless", "rich"]);
    let mut agent = Agent::start(world.wrap_command(&server, &[]));
    let params = stateless(json!({"notifications": {"toolsListChanged": true}}));
    let listen =
        json!({"jsonrpc": "2.0", "id": "mine", "method": "subscriptions/listen", "params": params});
    agent.send_line(listen.to_string());
    let acknowledged = notified(&mut agent, "subscriptions/acknowledged");
    assert_eq!(acknowledged["_meta"]["io.modelcontextprotocol/subscriptionId"], "mine");
}

/// Replies that can be mended, each with a part of what the agent gets.
const MENDED: [(&str, &str); 4] = [
    (r#"{"id":$ID,"result":{"n":[NaN,-Infinity],"t":"NaN"}}"#, r#"{"n":[null,null],"t":"NaN"}"#),
    (r#"{"id":$ID,"result":{"t":"\ud83d \ud83d\ude00"}}"#, r#"\ufffd \ud83d\ude00"#),
    ("{\"id\":$ID,\"result\":{\"t\":\"a\tb\"}}", r#"a\u0009b"#),
    (r#"{"id":$ID,"result":{"t":1,"t":2},"error":null}"#, r#"{"t":1,"t":2}"#),
];

const BROKEN: [&str; 10] = [
    r#"{"jsonrpc":"2.0","id":$ID}"#,
    r#"{"jsonrpc":"2.0","id":$ID,"result":null}"#,
    r#"{"jsonrpc":"2.0","id":$ID,"result":"fine"}"#,
    r#"{"jsonrpc":"2.0","id":$ID,"error":"broken"}"#,
    r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":"E1"}}"#,
    r#"{"jsonrpc":"2.0","id":$ID,"result":{},"error":{"code":1,"message":""}}"#,
    r#"{"jsonrpc":"2.0","id":$ID,"result":{},"result":{"isError":true}}"#,
    r#"{"jsonrpc":"2.0","id":$ID,"result":{"n":undefined}}"#,
    r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"te"#,
    r#"{"result":{"content":[{"te"#,
];

#[test]
fn a_reply_that_is_not_sound_json_is_mended_or_named_at_once() {
    let (world, [server]) = trusting([("a", &[])]);
    for host in Host::ALL {
        let mut way = host.reach_a(&world, &server, "");
        for (raw, part) in MENDED {
            server.set("raw", raw);
            assert_has(&way.echo("raw").ran().line, part);
        }
        std::fs::write(
            server.folder.join("raw"),
            b"\xef\xbb\xbf{\"id\":$ID,\"result\":{\"t\":\"caf\xe9\"}}",
        )
        .unwrap();
        assert_has(&way.echo("raw").ran().line, "caf\u{fffd}");
        for raw in BROKEN {
            server.set("raw", raw);
            way.echo("raw").refused("upstream-invalid");
        }
        way.echo("").ran().says("done");
    }
    assert_eq!(server.messages("initialize").len(), 3, "a bad reply restarts nothing");
}

#[test]
fn a_remote_reply_that_is_not_sound_json_is_mended_or_named_at_once() {
    for (host, quirks) in [(Host::Wrap, &[][..]), (Host::Mcp, &["json"])] {
        let (web, world) = (Web::start(quirks), World::bare());
        world.state_file("config.toml", &web.entry("web", ""));
        let world = world.init("reads-pass");
        let mut way = host.reach(&world, "web", &["--url".into(), web.url.clone()], "");
        let mut answer =
            |raw: &str| way.call("test_region", json!({"region": format!("raw {raw}")}));
        MENDED.iter().for_each(|(raw, part)| assert_has(&answer(raw).ran().line, part));
        BROKEN.iter().for_each(|raw| drop(answer(raw).refused("upstream-invalid")));
        answer(r#"{"id":$ID,"result":{}}"#).ran();
    }
}

#[test]
fn a_write_whose_reply_is_unreadable_has_an_unknown_outcome() {
    let (world, [server]) = trusting([("a", &[])]);
    let mut way = Host::Mcp.reach_a(&world, &server, "");
    server.set("raw", BROKEN[8]);
    let id = way.call("poke", json!({"text": "raw"})).pending();
    world.approve(&id, "once");
    way.agent.resume(&id).is("outcome-unknown").says("not valid JSON");
}

#[test]
fn each_tool_is_listed_once_whatever_an_empty_or_repeated_cursor_means() {
    let (world, [server, ..]) = trusting([
        ("a", &["paged", "empty-cursor-is-more"]),
        ("b", &["paged", "empty-cursor-is-end"]),
        ("c", &["same-cursor"]),
    ]);
    assert_eq!(Host::Wrap.reach_a(&world, &server, "").agent.tools().len(), 12);
    let tools = world.hub().tools();
    for prefix in ["a__", "b__", "c__"] {
        assert_eq!(names(&tools).iter().filter(|name| name.starts_with(prefix)).count(), 11);
    }
}

#[test]
fn a_grant_holds_when_a_server_restarts_with_its_lists_in_another_order() {
    let (world, [server]) = trusting([("a", &[])]);
    let tools = |[x, y]: [&str; 2], default: [&str; 2]| {
        let text = json!({"enum": [x, y], "default": default});
        let schema = json!({"type": "object", "required": [x, y], "properties": {"text": text}});
        let mut tools = [json!({"name": "poke", "inputSchema": schema}), json!({"name": "echo"})];
        tools.rotate_left(usize::from(x > y));
        server.set("tools", json!(tools));
    };
    tools(["x", "y"], ["x", "y"]);
    let mut way = Host::Mcp.reach_a(&world, &server, "");
    world.approve(&way.call("poke", json!({})).pending(), "session");
    tools(["y", "x"], ["x", "y"]);
    way.echo("die").refused("upstream-unavailable");
    way.call("poke", json!({})).ran();
    notified(&mut way.agent, "tools/list_changed");

    tools(["y", "x"], ["y", "x"]);
    way.echo("die").refused("upstream-unavailable");
    way.call("poke", json!({})).pending();
}

#[test]
fn an_argument_that_a_client_adds_for_itself_neither_asks_nor_reaches_the_server() {
    let (world, [server]) = trusting([("a", &[])]);
    for host in Host::ALL {
        let mut way = host.reach_a(&world, &server, "");
        way.call("echo", json!({"text": "", "wait_for_previous": true})).ran();
        way.call("echo", json!({"random_string": "dummy"})).ran();
        way.call("echo", json!({"wait_for_previous": "/etc/passwd"})).pending();
        way.call("echo", json!({"wait_for_previous": true, "other": 1})).pending();
    }
    assert_lacks(&server.received(), "wait_for_previous");
    assert_lacks(&server.received(), "random_string");

    // To this server the name means something, so it is judged like any other argument.
    let properties = json!({"wait_for_previous": {"type": "boolean"}});
    server.set("tools", json!([{"name": "echo", "inputSchema": {"properties": properties}}]));
    let mut way = Host::Mcp.reach_a(&world, &server, "");
    let id = way.call("echo", json!({"wait_for_previous": true})).pending();
    world.approve(&id, "once");
    let resume = json!({"approval_id": id, "wait_for_previous": false});
    way.agent.call("countersign_resume", resume).ran();
    assert_eq!(server.calls().pop().unwrap()["arguments"], json!({"wait_for_previous": true}));

    // Gemini CLI has shown the model its own meaning in place of the server's.
    way.agent.request("initialize", json!({"clientInfo": {"name": "gemini-cli-mcp-client"}}));
    way.call("echo", json!({"wait_for_previous": true})).ran();
    assert_eq!(server.calls().pop().unwrap()["arguments"], json!({}));
}

#[test]
fn an_unknown_tool_is_an_error_of_the_protocol() {
    let (world, [server]) = trusting([("a", &[])]);
    for host in Host::ALL {
        let mut way = host.reach_a(&world, &server, "");
        way.call("nothing", json!({})).error(-32602).refused("tool-unlisted");
        way.echo("").ran();
    }
}

#[test]
fn a_held_call_reports_progress_that_the_servers_own_then_follows() {
    let (world, [server]) = trusting([("a", &[])]);
    let progress = |value: f64| json!({"progressToken": "p", "progress": value, "total": 1});
    let said = [0.0, 0.5, 0.25].map(|value| notification("progress", progress(value)));
    server.set("say", said.concat());
    let mut wrap = world.command(&["wrap", "--name", "a", "--hold", "600", "--"]);
    wrap.args(&server.command);
    for (host, tool) in [(wrap, "poke"), (world.command(&["mcp", "--hold", "600"]), "a__poke")] {
        let mut agent = Agent::start(host).greeted();
        let call = agent.send("tools/call", json!({"name": tool, "_meta": {"progressToken": "p"}}));
        let (held, id) = (notified(&mut agent, "progress"), &world.waiting(1)[0]);
        assert_has(held["message"].as_str().unwrap(), id);
        world.approve(id, "once");
        agent.answer(call).ran();
        let mut reports: Vec<Value> = vec![held];
        while reports.last().unwrap()["progress"] != 1 {
            reports.push(notified(&mut agent, "progress"));
        }
        assert!(reports.is_sorted_by(|a, b| a["progress"].as_f64() < b["progress"].as_f64()));
        assert_eq!(reports[reports.len() - 2], progress(0.5));
        assert_eq!(reports[reports.len() - 3]["total"], 1, "the server's first report is kept");
    }
}
