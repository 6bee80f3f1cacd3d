//! Read sets, from an agent's suggestion to a receipt.

mod approving;
mod history;
mod preparing;
mod reading;
mod services;

use serde_json::{Value, json};

use crate::support::{Agent, Answer, World};

pub const SUGGEST: &str = "countersign_readset_suggest";
const LIST: &str = "countersign_readset_list";
const READ: &str = "countersign_readset_read";

const FILES: &str = "[servers.files]\nprovider = 'files'\nroots = ['$W']\n";

/// An agent behind `mcp`, with the `files` provider. `a.txt` and `notes/b.txt` exist.
pub struct Setup {
    pub agent: Agent,
    pub world: World,
}

pub fn file(path: &str) -> Value {
    json!({"source": "files", "tool": "read", "arguments": {"path": path}})
}

/// Its query is an argument that names no resource, so it may show nowhere but in a detail.
pub fn search() -> Value {
    json!({"source": "files", "tool": "search", "arguments": {"path": "notes", "query": "thimble"}})
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl Setup {
    pub fn new() -> Self {
        Self::with(FILES, "")
    }

    fn with(config: &str, policy: &str) -> Self {
        Self::in_world(World::bare(), config, policy)
    }

    fn in_world(world: World, config: &str, policy: &str) -> Self {
        world.file("a.txt", "first words");
        world.file("notes/b.txt", "a thimble in hay");
        world.state_file("config.toml", config).state_file("policies/test.cedar", policy);
        let world = world.init("strict");
        Self { agent: world.hub(), world }
    }

    /// From here on, the agent is a host in the session with this token.
    fn join(&mut self, token: &str) {
        let mut command = self.world.command(&["mcp", "--hold", "0"]);
        command.env("COUNTERSIGN_SESSION", token);
        self.agent = Agent::start(command).greeted();
    }

    /// Returns the draft's id.
    #[track_caller]
    pub fn suggest(&mut self, reads: &[Value]) -> String {
        let answer = self.agent.call(SUGGEST, json!({"reads": reads})).ran();
        text(&answer.json["result"]["structuredContent"]["draft"])
    }

    /// Returns the proposal's id.
    #[track_caller]
    pub fn prepare(&self, id: &str) -> String {
        let prepared = self.world.typing(&["readset", "prepare", id], &[]).ok().out;
        prepared[prepared.find("rs_").unwrap()..][..15].to_owned()
    }

    #[track_caller]
    pub fn propose(&mut self, reads: &[Value]) -> String {
        let draft = self.suggest(reads);
        self.prepare(&draft)
    }

    /// Returns the set's id and its handles, with a turn running.
    #[track_caller]
    pub fn approved(&mut self, reads: &[Value]) -> (String, Vec<String>) {
        let id = self.propose(reads);
        self.world.sign(&["readset", "approve", &id]).ok();
        self.start_turn(&id);
        (id, self.handles())
    }

    #[track_caller]
    pub fn start_turn(&self, set: &str) {
        let session = text(&self.show(set)["session"]);
        self.world.typing(&["turn", "start", "--session", &session], &[]).ok();
    }

    #[track_caller]
    pub fn handles(&mut self) -> Vec<String> {
        let answer = self.agent.call(LIST, json!({})).ran();
        let handles = &answer.json["result"]["structuredContent"]["handles"];
        handles.as_array().unwrap().iter().map(text).collect()
    }

    #[track_caller]
    pub fn read(&mut self, handle: &str) -> Answer {
        self.agent.call(READ, json!({"handle": handle}))
    }

    #[track_caller]
    pub fn show(&self, id: &str) -> Value {
        self.world.run(&["readset", "show", id, "--json"]).json()
    }

    #[track_caller]
    pub fn status(&self, id: &str) -> String {
        text(&self.show(id)["status"])
    }

    /// The handles of a proposal, as only a person can look them up.
    fn selectors(&self, id: &str) -> Vec<String> {
        let shown = self.show(id);
        shown["entries"].as_array().unwrap().iter().map(|entry| text(&entry["handle"])).collect()
    }

    fn receipts(&self) -> Vec<Value> {
        self.world.list(&["readset", "receipts"])
    }

    /// Makes `link` lead to this file.
    pub fn point_link_at(&self, name: &str) {
        let _ = std::fs::remove_file(self.world.path("link"));
        std::os::unix::fs::symlink(self.world.path(name), self.world.path("link")).unwrap();
    }
}
