//! `serve`, `bridge` and `token`.

mod actors;
mod boundary;
mod bridge;
mod guards;

use std::io::Write;
use std::net::TcpStream;
use std::thread;

use reqwest::blocking::RequestBuilder;
use rustix::process::{Signal, test_kill_process};
use serde_json::{Value, json};

use crate::support::web::Web;
use crate::support::{Fixture, World, eventually, messages_of};

/// `fs` is a trusted fixture server, and `files` a provider. Everything asks.
fn world_with(quirks: &[&str]) -> (World, Fixture) {
    let world = World::bare();
    let server = world.fixture("fs", quirks);
    let files = "[servers.files]\nprovider = 'files'\nroots = ['$W']";
    let fs =
        format!("[servers.fs]\ncommand = {:?}\nroots = ['$W']\nplugins = ['fs']", server.command);
    world.state_file("config.toml", &format!("{files}\n{fs}"));
    (world.init("strict"), server)
}

fn writing(name: &str) -> Value {
    json!({"path": name, "content": "text"})
}

/// The status of a refusal, which has to give this reason.
#[track_caller]
fn refusal(request: RequestBuilder, reason: &str) -> u16 {
    let response = request.send().unwrap();
    let status = response.status().as_u16();
    messages_of(response).last().unwrap().refused(reason);
    status
}

/// Sends a request on a connection that the test can hang up.
fn send_raw(request: RequestBuilder) -> TcpStream {
    let request = request.build().unwrap();
    let (url, body) = (request.url(), request.body().unwrap().as_bytes().unwrap());
    let mut head = format!("POST {} HTTP/1.1\r\nhost: localhost\r\n", url.path());
    for (name, value) in request.headers() {
        head += &format!("{name}: {}\r\n", value.to_str().unwrap());
    }
    head += &format!("content-length: {}\r\n\r\n", body.len());
    let mut stream = TcpStream::connect(url.authority()).unwrap();
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    stream
}

#[track_caller]
fn ends(server: &Fixture) {
    let pid = server.pid();
    eventually("the server to end", || test_kill_process(pid).err());
}

#[test]
fn every_server_is_behind_one_endpoint_and_each_has_its_own_in_both_generations() {
    let (world, server) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    let all = served.http_agent(&token, "");
    let own = served.http_agent(&token, "/fs").greeted();
    for (http_agent, tool, name) in [
        (&all, "fs__write_file", "a"),
        (&all.clone().greeted(), "fs__write_file", "b"),
        (&own, "write_file", "c"),
    ] {
        let arguments = writing(&world.path(name));
        let id = http_agent.call(tool, arguments.clone()).pending();
        assert_eq!(world.list(&["pending"])[0]["actor"], "claude");
        assert!(!world.work.join(name).exists());
        world.approve(&id, "once");
        http_agent.call(tool, arguments).ran();
        assert!(world.work.join(name).exists());
    }
    assert_eq!(server.calls().len(), 3);

    let listed = all.request("tools/list", json!({})).send().unwrap().text().unwrap();
    assert!(listed.contains("\"files__") && listed.contains("\"fs__"), "{listed}");
    let prompts =
        messages_of(own.request("prompts/list", json!({})).send().unwrap()).last().unwrap();
    assert_eq!(prompts.json["result"], json!({"answered": "prompts/list"}));
    for other in ["/files", "/nothing"] {
        let request = served.http_agent(&token, other).request("tools/list", json!({}));
        assert_eq!(refusal(request, "server-unknown"), 404);
    }
}

#[test]
fn hanging_up_cancels_a_stateless_call_and_not_one_in_a_session() {
    let (world, server) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("600"));
    let http_agent = served.http_agent(&token, "");
    let in_session = send_raw(http_agent.clone().greeted().tool("fs__write_file", writing("kept")));
    let kept = world.waiting(1);
    let stateless = send_raw(http_agent.tool("fs__write_file", writing("dropped")));
    world.waiting(2);
    drop((in_session, stateless));
    assert_eq!(world.waiting(1), kept);
    world.approve(&kept[0], "once");
    let call = eventually("the call", || server.calls().pop());
    assert_eq!(call["arguments"]["path"], world.path("kept"));
}

#[test]
fn a_cancellation_or_the_end_of_a_session_withdraws_its_held_calls() {
    let (world, server) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("600"));
    let http_agent = served.http_agent(&token, "/fs").greeted();
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    let second =
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "poke"}});
    for (call, ending) in [
        (http_agent.tool("write_file", writing("a")), http_agent.post(cancel)),
        (http_agent.post(second), http_agent.bare("DELETE")),
    ] {
        let held = thread::spawn(|| messages_of(call.send().unwrap()).count());
        world.waiting(1);
        assert!(ending.send().unwrap().status().is_success());
        assert_eq!(held.join().unwrap(), 0);
        world.waiting(0);
    }
    ends(&server);
    assert_eq!(refusal(http_agent.request("ping", json!({})), "session-unknown"), 404);
}

#[test]
fn stateless_requests_with_one_id_and_one_progress_token_each_get_their_own_messages() {
    let (web, world) = (Web::start(&[]), World::bare());
    world.state_file("config.toml", &web.entry("web", ""));
    let world = world.init("reads-pass");
    let (token, served) = (world.token("claude"), world.serve("0"));
    let http_agent = served.http_agent(&token, "/web");
    let listen = http_agent
        .request("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    let mut news = messages_of(listen.send().unwrap());
    assert_eq!(news.next().unwrap().json["method"], "notifications/subscriptions/acknowledged");

    let call = json!({"name": "test_tool_with_progress", "_meta": {"progressToken": "p"}});
    let calls = [(); 6].map(|()| http_agent.request("tools/call", call.clone()));
    for call in
        calls.map(|call| thread::spawn(|| messages_of(call.send().unwrap()).collect::<Vec<_>>()))
    {
        let messages = call.join().unwrap();
        assert_eq!((messages.len(), &messages[3].json["id"]), (4, &json!(1)));
        assert!(messages[..3].iter().all(|message| message.json["params"]["progressToken"] == "p"));
    }
    http_agent.call("test_trigger_tool_change", json!({})).ran();
    let meta = json!({"io.modelcontextprotocol/subscriptionId": 1});
    assert_eq!(news.next().unwrap().json["params"]["_meta"], meta);
}

#[test]
fn a_signal_ends_the_servers_and_leaves_no_request() {
    let (world, server) = world_with(&["stubborn"]);
    let (token, mut served) = (world.token("claude"), world.serve("600"));
    let http_agent = served.http_agent(&token, "/fs").greeted();
    let _listening = http_agent.bare("GET").send().unwrap();
    let _held = send_raw(http_agent.tool("write_file", writing("a")));
    world.waiting(1);
    assert_eq!(served.stop(Signal::TERM), Some(0));
    assert!(test_kill_process(server.pid()).is_err());
    // Any command would tidy up after a dead host, so this looks for itself.
    let open =
        "SELECT (SELECT count(*) FROM approvals WHERE status = 'pending') + count(*) FROM hosts";
    assert_eq!(world.database().query_row(open, [], |row| row.get(0)), Ok(0));
}

#[test]
fn sessions_that_clients_forget_make_way_and_those_in_use_do_not() {
    let world = World::new();
    let (token, served) = (world.token("claude"), world.serve("0"));
    let open = || served.http_agent(&token, "").greeted();
    let forgotten = open();
    let _streams = [(); 16].map(|()| open().bare("GET").send().unwrap());
    assert_eq!(refusal(forgotten.request("ping", json!({})), "session-unknown"), 404);
    let another = served.http_agent(&token, "").request("tools/list", json!({}));
    assert_eq!(refusal(another, "too-many-calls"), 429);
}

#[test]
fn a_session_ends_when_its_server_is_trusted_otherwise() {
    let (world, server) = world_with(&[]);
    let (token, served) = (world.token("claude"), world.serve("0"));
    let http_agent = served.http_agent(&token, "/fs").greeted();
    let other = world.fixture("other", &[]);
    world.state_file("config.toml", &format!("[servers.fs]\ncommand = {:?}", other.command));
    world.sign(&["trust"]).ok();
    assert_eq!(refusal(http_agent.request("ping", json!({})), "session-unknown"), 404);
    ends(&server);
    served.http_agent(&token, "/fs").greeted();
    assert_eq!(other.messages("initialize").len(), 1);
}
