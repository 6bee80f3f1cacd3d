//! Classifying the tools that no plugin knows.

mod forbids;
mod pins;
mod prompts;
mod screen;
mod storage;
mod tables;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Agent, Fixture, Ran, Terminal, World, assert_has, assert_lacks};

/// A tool whose arguments are texts. A name that ends in `?` is optional.
pub fn tool(name: &str, arguments: &str) -> Value {
    let all = || arguments.split_whitespace();
    let properties = all().map(|name| (name.trim_end_matches('?'), json!({"type": "string"})));
    let required: Vec<_> = all().filter(|name| !name.ends_with('?')).collect();
    let schema = json!({"properties": properties.collect::<Value>(), "required": required});
    json!({"name": name, "description": "Does one thing.", "inputSchema": schema})
}

/// A server with no plugin, and an agent that has listed its tools.
pub struct Tracker {
    pub agent: Agent,
    pub server: Fixture,
    pub world: World,
}

impl Tracker {
    pub fn new(preset: &str) -> Self {
        Self::with(World::bare().init(preset), Self::tools())
    }

    pub fn tools() -> Value {
        json!([
            tool("get_ticket", "id filename?"),
            tool("close_ticket", "id note?"),
            tool("delete_ticket", "id"),
            tool("frobnicate", "id"),
        ])
    }

    pub fn with(world: World, tools: Value) -> Self {
        let server = world.fixture("tracker", &[]);
        server.set("tools", tools);
        Self { agent: Self::start(&world, &server, &["--hold", "0"]), server, world }
    }

    pub fn start(world: &World, server: &Fixture, flags: &[&str]) -> Agent {
        let mut command = world.command(&["wrap", "--name", "tracker", "--root", &world.path("")]);
        command.args(flags).arg("--").args(&server.command);
        let mut agent = Agent::start(command).greeted();
        agent.tools();
        agent
    }

    /// Starts the server again, with these tools.
    pub fn restart_with(&mut self, tools: Value) {
        self.server.set("tools", tools);
        self.agent = Self::start(&self.world, &self.server, &["--hold", "0"]);
    }

    pub fn classify(&self, choices: &str) -> Ran {
        let flags = choices.split(' ').flat_map(|choice| ["--as", choice]);
        self.world.sign(&["classify", "tracker"].into_iter().chain(flags).collect::<Vec<_>>())
    }

    pub fn table(&self) -> PathBuf {
        fs::read_dir(self.world.home.join("classified")).unwrap().next().unwrap().unwrap().path()
    }

    /// The call's effects, as its prompt lists them.
    #[track_caller]
    pub fn capability(&mut self, tool: &str, arguments: Value) -> String {
        let id = self.agent.call(tool, arguments).pending();
        self.world.run(&["show", &id, "--json"]).json()["capability"].as_str().unwrap().to_owned()
    }
}

pub fn ticket(id: &str) -> Value {
    json!({"id": id})
}

#[test]
fn only_the_named_tools_are_shown_and_signed_and_a_running_host_uses_them() {
    let mut tracker = Tracker::new("reads-pass");
    let waiting =
        tracker.agent.call("get_ticket", ticket("1")).asks("countersign classify tracker");
    let shown = tracker.classify("get_ticket=read close_ticket=update").ok().out;
    assert_has(&shown, "ticket/{id}");
    assert_lacks(&shown, "delete_ticket");

    let Tracker { agent, world, .. } = &mut tracker;
    assert!(world.list(&["pending"]).is_empty() && world.list(&["grants"]).is_empty());
    agent.resume(&waiting).ran();
    agent.call("delete_ticket", ticket("1")).asks("no plugin");
    world.approve(&agent.call("close_ticket", ticket("1")).pending(), "session");
    agent.call("close_ticket", ticket("1")).ran();
    let explained = world.run(&["explain", "--server", "tracker", "get_ticket", r#"{"id": "1"}"#]);
    assert_has(&explained.ok().out, "runs without a question");

    // Classifying one more tool ends no grant.
    tracker.classify("frobnicate=read").ok();
    tracker.agent.call("close_ticket", json!({"id": "1", "note": "again"})).ran();
    tracker.classify("get_ticket=unknown").ok();
    tracker.agent.call("get_ticket", ticket("1")).asks("no plugin");
    assert_eq!(tracker.world.audited("classified").len(), 3);
    tracker.world.run(&["audit", "verify"]).ok();
}

#[test]
fn a_read_with_a_path_url_command_or_recipient_is_more_than_a_read() {
    let mut nested = tool("get_page", "id filename? url? command? to? sql?");
    let step = tool("", "label? outputPath?")["inputSchema"].take();
    nested["inputSchema"]["properties"]["steps"] = json!({"type": "array", "items": step});
    nested["annotations"] = json!({"readOnlyHint": true});
    let mut tracker = Tracker::with(World::bare().init("reads-pass"), json!([nested]));
    tracker.classify("get_page=read").ok();
    tracker.agent.call("get_page", json!({"id": "1", "steps": [{"label": "a"}]})).ran();
    for (name, value, expected) in [
        ("filename", json!("out.txt"), "create"),
        ("steps", json!([{"label": "a"}, {"outputPath": "out.txt"}]), "create"),
        ("url", json!("https://docs.example/a"), "connect"),
        ("command", json!("ls"), "unknown"),
        ("to", json!("a@example.com"), "share"),
        ("sql", json!("this is no statement"), "unknown"),
    ] {
        let capability = tracker.capability("get_page", json!({"id": "1", name: value}));
        assert_eq!(capability, format!("read+{expected}:get_page"), "{name}");
    }
    let state = tracker.world.home.join("config.toml");
    let answer = tracker.agent.call("get_page", json!({"id": "1", "filename": state}));
    assert_eq!(answer.status(), "refused");
    assert_eq!(tracker.server.calls().len(), 1);
}

#[test]
fn a_classification_holds_only_for_its_program_and_for_tools_that_no_plugin_knows() {
    let tracker = Tracker::new("reads-pass");
    tracker.classify("get_ticket=read").ok();
    let Tracker { world, .. } = &tracker;
    let other = world.fixture("other", &[]);
    other.set("tools", Tracker::tools());
    Tracker::start(world, &other, &["--hold", "0"]).call("get_ticket", ticket("1")).pending();

    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.tools();
    let refusal =
        world.sign(&["classify", "fs", "--as", "write_file=read"]).refused("tool-unlisted");
    assert_has(&refusal.err, "plugin");
    world.sign(&["classify", "fs", "--as", "echo=read"]).ok();
    agent.call("echo", json!({})).ran();
    agent.write(&world.path("a"), "").pending();
}

#[test]
fn a_relative_script_in_another_folder_is_another_program() {
    let Tracker { world, server, .. } = &Tracker::new("reads-pass");
    let start = |folder: &str| {
        let folder = world.path(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(format!("{folder}/server.sh"), "exec \"$@\"").unwrap();
        let mut command =
            world.command(&["wrap", "--name", "own", "--hold", "0", "--", "sh", "server.sh"]);
        command.args(&server.command).current_dir(folder);
        let mut agent = Agent::start(command).greeted();
        agent.tools();
        agent
    };
    let mut first = start("a");
    let shown = world.sign(&["classify", "own", "--as", "get_ticket=read"]).ok().out;
    assert_has(&shown, &world.path("a"));
    first.call("get_ticket", ticket("1")).ran();
    start("b").call("get_ticket", ticket("1")).asks("no plugin");
}

#[test]
fn sql_has_the_effects_of_its_statements() {
    let tools = json!([tool("execute_sql", "query")]);
    let mut tracker = Tracker::with(World::bare().init("reads-pass"), tools);
    tracker.classify("execute_sql=read").ok();
    tracker.agent.call("execute_sql", json!({"query": "SELECT * FROM a"})).ran();
    let capability = tracker.capability("execute_sql", json!({"query": "DROP TABLE a"}));
    assert_eq!(capability, "read+delete:execute_sql");
    assert_has(&fs::read_to_string(tracker.table()).unwrap(), "plugin = \"sql\"");
    assert_has(&tracker.world.sign(&["trust"]).ok().out, "Nothing has changed");
}

#[test]
fn a_forbidden_item_is_not_read_unasked_as_a_resource() {
    let mut tracker = Tracker::new("reads-pass");
    tracker.classify("get_ticket=read").ok();
    let rule = r#"forbid (principal, action, resource in Item::"tracker/default/ticket/7");"#;
    tracker.world.trust_policy(rule);
    tracker.agent.call("get_ticket", ticket("7")).refused("policy-forbids");
    tracker.agent.request("resources/read", json!({"uri": "ticket://7"})).pending();
}

#[test]
fn a_configured_server_is_started_for_its_tools_and_json_signs_nothing() {
    let world = World::bare();
    let server = world.fixture("tracker", &[]);
    server.set("tools", Tracker::tools());
    world.state_file("config.toml", &format!("[servers.tracker]\ncommand = {:?}", server.command));
    let world = world.init("read-only");
    let suggested = world.list(&["classify", "tracker"]);
    let categories: Vec<_> = suggested.iter().map(|tool| &tool["category"]).collect();
    assert_eq!(categories, ["read", "update", "delete", "unknown"]);

    let mut agent = world.hub();
    let refused = agent.call("tracker__get_ticket", ticket("1"));
    assert_eq!(refused.says("countersign classify tracker").status(), "refused");
    world.sign(&["classify", "tracker", "--as", "get_ticket=read"]).ok();
    agent.call("tracker__get_ticket", ticket("1")).ran();
}

#[test]
fn a_mistake_is_named_and_only_a_person_at_a_terminal_classifies() {
    let tracker = Tracker::new("strict");
    let (world, command) = (&tracker.world, ["classify", "tracker", "--as", "get_ticket=read"]);
    world.run(&command).refused("terminal-required");
    Terminal::start(world.command(&command).env("COUNTERSIGN_AGENT", "1"))
        .finish()
        .refused("agent-shell");
    world.typing(&command, &["not the passphrase"]).refused("passphrase-wrong");
    world.sign(&["classify", "nothing"]).refused("server-unknown");
    assert_has(&tracker.classify("get_tiket=read").refused("tool-unlisted").err, "`get_ticket`?");
    tracker.classify("get_ticket=read get_ticket=delete").refused("call-invalid");
    assert_eq!(tracker.classify("get_ticket=write").code, Some(2));
    assert!(world.audited("classified").is_empty());
    assert!(world.files_holding("[tools.get_ticket]").is_empty());
}
