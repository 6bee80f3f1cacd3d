//! Servers that are slow, hang, crash or flood. Each fails only its own calls, and by name.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::names;
use super::setup::{Host, entry, notification, notified, trusting};
use crate::support::web::{Web, stateless};
use crate::support::{Agent, World, assert_has, assert_lacks, eventually};

/// A timeout in seconds that a test can wait for, and that a busy machine still meets.
const SHORT: &str = "5";

#[test]
fn a_server_that_needs_seconds_to_save_finishes_however_its_host_ends() {
    let world = World::new();
    let ends = [("saves", None), ("saves", Some(Signal::KILL)), ("saves-on-sigterm", None)];
    std::thread::scope(|scope| {
        for (index, (quirk, signal)) in ends.into_iter().enumerate() {
            let mut server = world.fixture(&index.to_string(), &[quirk]);
            // The shell stands for a launcher such as npx, which a signal ends at once.
            let launcher = ["sh", "-c", "\"$@\"; exit", "sh"].map(str::to_owned);
            server.command.splice(..0, launcher);
            let agent = world.wrap(&server, &[]);
            scope.spawn(move || {
                signal.inspect(|it| kill_process(Pid::from_child(&agent.host), *it).unwrap());
                drop(agent);
                eventually("the server to save", || fs::read(server.folder.join("saved")).ok());
            });
        }
    });
}

#[test]
fn a_server_that_is_slow_to_start_is_not_taken_for_an_old_one() {
    let world = World::bare().init("reads-pass");
    let probe = |server| {
        let mut command = world.wrap_command(&server, &[]);
        command.env("COUNTERSIGN_SERVER_TIMEOUT", "12");
        let mut agent = Agent::start(command);
        (agent.send("server/discover", stateless(json!({}))), agent)
    };
    let mut slow = world.fixture("slow", &["stateless"]);
    slow.command.splice(..0, ["sh", "-c", "sleep 7; exec \"$@\"", "sh"].map(str::to_owned));
    let [(slow_probe, mut slow), (old_probe, mut old)] =
        [slow, world.fixture("old", &["ignores-probe"])].map(probe);
    slow.answer(slow_probe).ran();
    old.answer(old_probe).error(-32601);
    old.greeted().read("a").ran();
}

#[test]
fn a_late_server_is_named_in_the_list_then_announced_and_next_time_remembered() {
    let (world, [_, late]) = trusting([("a", &[]), ("late", &["rich"])]);
    late.set("stall", "");
    let mut agent = world.hub();
    agent.call("a__echo", json!({})).ran();
    let listed = agent.request("tools/list", json!({}));
    assert_has(&listed.line, "a__echo");
    assert_lacks(&listed.line, "late__echo");
    assert_eq!(listed.json["result"]["_meta"]["countersign/missing"][0]["server"], "late");
    assert_has(&listed.line, "missing from this list: late (upstream-unavailable)");
    agent.call("countersign_servers", json!({})).ran().says("late: upstream-unavailable");
    assert_eq!(agent.request("prompts/list", json!({})).json["result"]["prompts"], json!([]));

    fs::remove_file(late.folder.join("stall")).unwrap();
    notified(&mut agent, "tools/list_changed");
    notified(&mut agent, "prompts/list_changed");
    let tools = agent.tools();
    assert!(
        names(&tools).contains(&"late__echo") && !names(&tools).contains(&"countersign_servers")
    );
    drop(agent);

    // A client that lists only once gets the tools now, and its call waits for the server.
    late.set("stall", "");
    let mut agent = world.hub();
    assert!(names(&agent.tools()).contains(&"late__echo"));
    let call = agent.begin("late__echo", json!({}));
    assert!(!agent.has_answer(call));
    fs::remove_file(late.folder.join("stall")).unwrap();
    agent.answer(call).ran();
}

#[test]
fn a_hung_server_is_named_and_started_again_while_the_others_work() {
    let (world, [server, _]) = trusting([("a", &[]), ("b", &[])]);
    std::thread::scope(|scope| {
        for host in Host::ALL {
            let mut way = host.reach_a(&world, &server, SHORT);
            scope.spawn(move || {
                let tool = format!("{}echo", way.prefix);
                let hung = way.agent.begin(&tool, json!({"text": "freeze"}));
                if !matches!(host, Host::Wrap) {
                    way.agent.call("b__echo", json!({})).ran();
                }
                way.agent.answer(hung).refused("upstream-unavailable").says("taken to have hung");
                way.echo("").ran();
            });
        }
    });
}

#[test]
fn a_long_call_finishes_and_one_that_is_never_answered_is_named() {
    let (web, world) = (Web::start(&[]), World::bare());
    let (slow, lost) = (world.fixture("a", &[]), world.fixture("b", &[]));
    let config = entry("a", &slow.command) + &entry("b", &lost.command) + &web.entry("web", "");
    world.state_file("config.toml", &config);
    let world = world.init("reads-pass");
    let mut agent = Host::Mcp.reach_a(&world, &slow, SHORT).agent;
    let remote = agent.call("web__poke", json!({"text": "hang"})).pending();
    world.approve(&remote, "once");

    let remote = agent.begin("web__poke", json!({"text": "hang"}));
    let never = agent.begin("b__echo", json!({"text": "hang"}));
    // It outlasts the timeout, and the server answers pings meanwhile.
    agent.call("a__echo", json!({"text": "slow"})).ran().says("done");
    slow.set("raw", "Traceback: this is all the answer there is");
    agent.call("a__echo", json!({"text": "raw"})).refused("upstream-invalid").says("not a reply");
    agent.answer(never).refused("upstream-unavailable").says("did not answer in 30s");
    agent.answer(remote).is("outcome-unknown").says("did not answer in 30s");
    eventually("the call to be cancelled", || lost.messages("notifications/cancelled").pop());
}

#[test]
fn a_server_that_crashes_in_a_loop_is_given_a_rest() {
    let (world, [_, crashing]) = trusting([("a", &[]), ("b", &["crashes"])]);
    let mut way = Host::Serve.reach_a(&world, &crashing, "");
    let mut call = || way.agent.call("b__echo", json!({})).refused("upstream-unavailable");
    eventually("the rest", || call().text().contains("3 times in a row").then_some(()));
    assert_eq!(crashing.messages("initialize").len(), 3);
    way.agent.call("countersign_servers", json!({})).ran().says("b: upstream-unavailable");

    // A server that a call brings down is started again every time.
    (0..5).for_each(|_| drop(way.echo("die").refused("upstream-unavailable")));
    way.echo("").ran();
}

#[test]
fn a_flood_from_one_server_does_not_reach_the_client_or_pass_for_another() {
    let (world, [flooding, other]) = trusting([("a", &[]), ("b", &[])]);
    let mut agent = world.hub();
    let call = |name, text, token| json!({"name": name, "arguments": {"text": text}, "_meta": {"progressToken": token}});
    let waiting = agent.send("tools/call", call("b__echo", "hang", "theirs"));
    assert_eq!(notified(&mut agent, "progress")["progressToken"], "theirs");
    let lines = [
        notification("progress", json!({"progressToken": "theirs", "progress": 9})),
        notification("progress", json!({"progressToken": "own", "progress": 9})),
        notification("tools/list_changed", json!({})),
        notification("message", json!({"level": "info", "data": "chatter"})),
    ];
    flooding.set("say", lines.concat().repeat(5000));
    agent.send("tools/call", call("a__echo", "", "own"));
    let mut before = String::new();
    while let message = agent.find(|_| true)
        && message.json.get("result").is_none()
    {
        before += &message.line;
    }
    assert!((1..500).contains(&before.matches("list_changed").count()));
    assert!((1..5000).contains(&before.matches("\"own\"").count()));
    assert!(!before.contains("theirs") && !before.contains("chatter"));

    fs::remove_file(flooding.folder.join("say")).unwrap();
    agent.call("a__echo", json!({"text": "endless"})).refused("message-too-large");
    agent.call("b__echo", json!({})).ran();
    agent.notify("notifications/cancelled", json!({"requestId": waiting}));
    assert_eq!(other.messages("initialize").len(), 1);
}

#[test]
fn one_servers_malformed_list_does_not_spoil_the_whole() {
    let (world, [odd, broken, _]) = trusting([("a", &[]), ("b", &[]), ("c", &[])]);
    let schema = json!({"properties": {"x": true}, "required": null});
    odd.set("tools", json!([{"name": "echo", "description": null, "inputSchema": schema}]));
    broken.set("tools", "7");
    let listed = world.hub().request("tools/list", json!({})).json["result"].take();
    let mended = json!({"type": "object", "properties": {"x": {}}});
    assert_eq!(listed["tools"][0], json!({"name": "a__echo", "inputSchema": mended}));
    assert_eq!(listed["tools"][1]["name"], "c__read_text_file");
    assert_eq!(listed["_meta"]["countersign/missing"][0]["reason"], "upstream-invalid");
}

#[test]
fn a_server_that_floods_its_client_with_requests_is_refused_past_the_limit() {
    let (world, [server]) = trusting([("a", &[])]);
    let ping = |id| format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": "ping"}));
    server.set("say", (0..=4096).map(ping).collect::<String>());
    let mut way = Host::Wrap.reach_a(&world, &server, "");
    let call = way.agent.begin("echo", json!({}));
    (0..4096).for_each(|id| assert_eq!(way.agent.find(|_| true).json["id"], id));
    assert_eq!(way.agent.find(|_| true).ran().json["id"], call);
    eventually("the refusal", || server.received().contains("too-many-calls").then_some(()));
}
