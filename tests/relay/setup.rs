//! Trusted fixture servers, and an agent on each way of reaching them.

use serde_json::{Value, json};

use crate::support::{Agent, Fixture, Served, World};

/// `echo` is a read that needs no signature, and `poke` is a write.
const TABLE: &str = "version = 1\n\
    tools.echo = { category = 'read', subtree = true, arguments = ['text'] }\n\
    tools.poke = { category = 'update', subtree = true, arguments = ['text'] }\n";

pub fn entry(name: &str, command: &[String]) -> String {
    format!(
        "[servers.{name}]\ncommand = {command:?}\nplugins = ['rules']\n\
         [servers.{name}.settings.rules]\n{TABLE}"
    )
}

/// A world that trusts a fixture server under each of these names, with these quirks.
pub fn trusting<const N: usize>(servers: [(&str, &[&str]); N]) -> (World, [Fixture; N]) {
    let world = World::bare();
    let fixtures = servers.map(|(name, quirks)| world.fixture(name, quirks));
    let entries = servers.iter().zip(&fixtures).map(|((name, _), it)| entry(name, &it.command));
    world.state_file("config.toml", &entries.collect::<String>());
    (world.init("reads-pass"), fixtures)
}

/// An agent that has shaken hands, and what it puts before the name of a tool.
pub struct Way {
    pub agent: Agent,
    pub prefix: String,
    _served: Option<Served>,
}

#[derive(Clone, Copy, Debug)]
pub enum Host {
    Wrap,
    Mcp,
    Serve,
}

impl Host {
    pub const ALL: [Self; 3] = [Self::Wrap, Self::Mcp, Self::Serve];

    /// `target` is how `wrap` is told of the server, and `timeout` is `COUNTERSIGN_SERVER_TIMEOUT`.
    pub fn reach(self, world: &World, name: &str, target: &[String], timeout: &str) -> Way {
        let mut command = world.command(match self {
            Self::Wrap => &["wrap", "--hold", "0", "--name"],
            Self::Mcp => &["mcp", "--hold", "0"],
            Self::Serve => &["serve", "--hold", "0", "--port", "0"],
        });
        command.env("COUNTERSIGN_SERVER_TIMEOUT", timeout);
        let (agent, prefix, served) = match self {
            Self::Wrap => {
                command.arg(name).args(target);
                (Agent::start(command), String::new(), None)
            }
            Self::Mcp => (Agent::start(command), format!("{name}__"), None),
            Self::Serve => {
                let (token, served) = (world.token("agent"), Served::start(command));
                (served.bridge(world, &token, &[]), format!("{name}__"), Some(served))
            }
        };
        Way { agent: agent.greeted(), prefix, _served: served }
    }

    /// Reaches the fixture that is trusted as `a`.
    pub fn reach_a(self, world: &World, server: &Fixture, timeout: &str) -> Way {
        self.reach(world, "a", &[&["--".to_owned()], &server.command[..]].concat(), timeout)
    }
}

impl Way {
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> crate::support::Answer {
        self.agent.call(&format!("{}{tool}", self.prefix), arguments)
    }

    #[track_caller]
    pub fn echo(&mut self, text: &str) -> crate::support::Answer {
        self.call("echo", json!({"text": text}))
    }
}

pub fn notification(method: &str, params: Value) -> String {
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params})
    )
}

#[track_caller]
pub fn notified(agent: &mut Agent, method: &str) -> Value {
    let method = format!("notifications/{method}");
    agent.find(|message| message["method"] == method).json["params"].take()
}
