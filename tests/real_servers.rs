//! The plugins `playwright`, `fetch` and `sql` in front of the servers that they guard.

mod browser;
mod fetch;
mod postgres;
mod sql;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Agent, Answer, World, peers};

/// The path of a program that `.ci/install-plugin-servers` has installed.
fn installed(program: &str) -> Option<String> {
    Some(format!("{}/plugin-servers/{program}", peers(program)?.display()))
}

/// `wrap` round a server that has its plugin's name.
fn wrap(world: &World, plugin: &str, server: &[&str]) -> Command {
    let mut command = world.command(&["wrap", "--name", plugin, "--plugin", plugin, "--hold", "0"]);
    command.args(["--root", &world.path(""), "--"]).args(server).current_dir(&world.work);
    // The servers are to contact only what the test has started.
    for name in ["http_proxy", "https_proxy", "all_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    command
}

/// The plugin knows each of the server's tools and arguments, and calls none of its writes a read.
#[track_caller]
fn assert_fits(plugin: &str, server: &[&str], tools: usize) {
    let world = World::new();
    let trial = world.run(&[&["plugin", "test", plugin, "--json", "--"], server].concat()).json();
    let unknown = json!({"tools": [], "arguments": {}});
    let expected = json!({"listed": tools, "unknown": unknown, "writes_called_reads": []});
    assert_eq!(trial["server"], expected);
}

/// An agent, and a person who signs whatever it is asked about.
struct Session<'a> {
    world: &'a World,
    agent: Agent,
    signatures: usize,
}

impl<'a> Session<'a> {
    fn start(world: &'a World, command: Command) -> Self {
        Self { world, agent: Agent::start(command).greeted(), signatures: 0 }
    }

    /// Makes a call that must succeed. If it asks, the person signs with this scope.
    #[track_caller]
    fn call(&mut self, scope: &str, tool: &str, arguments: Value) -> Answer {
        let mut answer = self.agent.call(tool, arguments.clone());
        if answer.status() == "pending" {
            self.world.approve(&answer.pending(), scope);
            self.signatures += 1;
            answer = self.agent.call(tool, arguments);
        }
        assert!(!is_error(&answer), "{}", answer.line);
        answer.ran()
    }
}

fn is_error(answer: &Answer) -> bool {
    answer.json["result"]["isError"] == true || answer.json.get("error").is_some()
}
