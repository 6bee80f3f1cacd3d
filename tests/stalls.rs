//! Servers and clients that stop reading.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Agent, Fixture, World, eventually};

/// An agent with a grant, whose server stopped reading in the middle of a 200 KB write.
struct Stalled {
    agent: Agent,
    server: Fixture,
    world: World,
    /// The id of that write.
    large: u64,
}

impl Stalled {
    fn new() -> Self {
        let world = World::new();
        let server = world.fixture("fs", &[]);
        let mut agent = world.wrap(&server, &[]);
        agent.tools();
        world.sign(&["grant", &world.path("")]).ok();
        server.set("stall", "");
        let mut stalled = Self { agent, server, world, large: 0 };
        stalled.large = stalled.begin_write("large", &"x".repeat(200_000));
        let marker = stalled.server.folder.join("stalled");
        eventually("the server to stall", || marker.exists().then_some(()));
        stalled
    }

    /// Starts a write, and waits until the gate has allowed it.
    fn begin_write(&mut self, name: &str, content: &str) -> u64 {
        let allowed = self.world.audited("allowed").len();
        let arguments = json!({"path": self.world.path(name), "content": content});
        let id = self.agent.begin("write_file", arguments);
        eventually("the write to be allowed", || {
            (self.world.audited("allowed").len() > allowed).then_some(())
        });
        id
    }

    fn resume_server(&self) {
        std::fs::remove_file(self.server.folder.join("stall")).unwrap();
    }

    fn cancel(&mut self, id: u64) {
        self.agent.notify("notifications/cancelled", json!({"requestId": id}));
    }

    /// Makes a call that no grant covers, which the host answers without the server.
    fn assert_host_answers(&mut self) {
        self.agent.call("echo", json!({})).pending();
    }
}

#[test]
fn cancelling_a_large_write_to_a_stalled_server_holds_up_nothing_else() {
    let mut stalled = Stalled::new();
    stalled.cancel(stalled.large);
    let ping = stalled.agent.send("ping", json!({}));
    stalled.assert_host_answers();

    stalled.resume_server();
    stalled.agent.answer(ping).ran();
    assert_eq!(stalled.server.messages("notifications/cancelled").len(), 1);
    stalled.agent.write(&stalled.world.path("next"), "text").ran();
}

#[test]
fn a_write_that_is_cancelled_while_queued_is_never_sent_and_can_be_repeated() {
    let mut stalled = Stalled::new();
    let queued = stalled.begin_write("queued", "text");
    stalled.assert_host_answers();
    stalled.cancel(queued);
    eventually("its receipt", || stalled.world.audited("failed").pop());

    stalled.resume_server();
    stalled.agent.answer(stalled.large).ran();
    stalled.agent.request("ping", json!({})).ran();
    assert_eq!(stalled.server.calls().len(), 1);
    stalled.agent.write(&stalled.world.path("queued"), "text").ran();
}

#[test]
fn when_a_stalled_server_dies_only_the_write_that_reached_it_has_an_unknown_outcome() {
    let mut stalled = Stalled::new();
    let queued = stalled.begin_write("queued", "text");
    stalled.assert_host_answers();
    kill_process(stalled.server.pid(), Signal::KILL).unwrap();
    stalled.agent.answer(stalled.large).is("outcome-unknown");
    stalled.agent.answer(queued).refused("upstream-unavailable");
}

#[test]
fn past_the_queues_limit_a_request_to_a_stalled_server_is_refused_by_name() {
    let mut stalled = Stalled::new();
    let padding = "x".repeat(22 << 20);
    for id in ["a", "b", "c"] {
        let ping = r#""jsonrpc":"2.0","method":"ping""#;
        stalled.agent.send_line(format!(r#"{{{ping},"id":"{id}","params":{{"x":"{padding}"}}}}"#));
    }
    stalled.agent.request("ping", json!({})).refused("too-many-calls");
    stalled.assert_host_answers();
    kill_process(stalled.server.pid(), Signal::KILL).unwrap();
}

#[test]
fn a_client_that_reads_late_holds_up_no_call_and_loses_no_answer() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", &[]);
    server.set("result", json!({"content": [{"type": "text", "text": "x".repeat(200_000)}]}));
    let mut command = world.wrap_command(&server, &[]);
    let mut host = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = host.stdin.take().unwrap();
    let mut send = |id: usize, method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        writeln!(input, "{request}").unwrap();
    };
    send(0, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}}));
    let read = json!({"name": "read_text_file", "arguments": {"path": world.file("a", "")}});
    for id in 1..=4 {
        send(id, "tools/call", read.clone());
        eventually("the server to get the call", || (server.calls().len() == id).then_some(()));
    }

    drop(input);
    let answers = BufReader::new(host.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(answers.filter(|line| line.len() > 200_000).count(), 4);
    assert!(host.wait().unwrap().success());
}
