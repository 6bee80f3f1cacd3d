//! The `google` provider, against a stand-in that holds each request to Google's discovery documents.

mod accounts;
mod consent;
mod discovery;
mod fields;
mod reading;
mod sign_in;
mod stand_in;
mod writing;

use serde_json::Value;

use crate::support::sign_in::browse;
use crate::support::{Agent, Answer, World, assert_lacks};
use stand_in::Google;

const ANN: &str = "ann@example.com";
const BOB: &str = "bob@example.com";
const WAIVED: &str = crate::network::WAIVE_ALL;

/// An agent behind `mcp`, with Ann's Google account as `default` and the work folder as `files`.
struct Setup {
    agent: Agent,
    world: World,
    google: Google,
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|entry| entry[key].as_str().unwrap()).collect()
}

impl Setup {
    fn new(policy: &str) -> Self {
        Self::with("", policy)
    }

    fn with(settings: &str, policy: &str) -> Self {
        let (world, google) = (World::bare(), Google::start());
        let config = format!(
            "[servers.files]\nprovider = 'files'\nroots = ['$W']\n\
             [servers.google]\nprovider = 'google'\nroots = ['$W']\n\
             [servers.google.settings.google]\norigin = '{}'\n{settings}",
            google.origin()
        );
        world.state_file("config.toml", &config).state_file("policies/test.cedar", policy);
        let world = world.init("strict");
        let setup = Self { agent: world.hub(), world, google };
        setup.connect("default", ANN);
        setup
    }

    /// Runs `account add`, signs in as this person in the browser, and returns what it printed.
    fn connect(&self, name: &str, person: &'static str) -> String {
        let command = ["account", "add", "google", name, "--client-id", sign_in::CLIENT];
        let mut terminal = self.world.terminal(&command);
        terminal.paste("Client secret", sign_in::SECRET);
        let link = terminal.sign_in_link(&self.google.origin());
        self.google.state().issuer.in_browser = person;
        assert_eq!(browse(&link), 200);
        let printed = terminal.finish().ok().err;
        assert_lacks(&printed, "s3cr3t");
        self.google.state().sent.clear();
        printed
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let answer = self.agent.call(&format!("google__{tool}"), arguments);
        assert_lacks(&answer.line, "s3cr3t");
        answer
    }

    /// The result of a call that needs no signature, and succeeds.
    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value) -> String {
        let answer = self.call(tool, arguments).ran();
        assert_ne!(answer.json["result"]["isError"], true, "{}", answer.line);
        answer.text().to_owned()
    }

    #[track_caller]
    fn json(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments)).unwrap()
    }

    /// The result of a call that asks, and is signed.
    #[track_caller]
    fn signed(&mut self, scope: &str, tool: &str, arguments: Value) -> String {
        let id = self.call(tool, arguments.clone()).pending();
        self.world.approve(&id, scope);
        self.text(tool, arguments)
    }
}
