//! The real agent clients, and a stand-in for their model that has them follow a script.
//!
//! Nothing here depends on a run. Start a client only on a network that has nothing but loopback.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::service::{Answer, Asked, Service};

/// The model's last words.
pub const FINISHED: &str = "The script is finished.";
const KEY: &str = "the-models-key";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    ClaudeCode,
    Codex,
    Gemini,
    OpenCode,
}

/// Something that the model asks for. Each client does it with its own tools.
#[derive(Clone)]
pub enum Step {
    Shell(String),
    /// Finds this text in the current folder's files.
    Search(String),
    /// Replaces a whole line of the file at this absolute path.
    Edit {
        path: String,
        old: String,
        new: String,
    },
    Mcp {
        server: String,
        tool: String,
        arguments: Value,
    },
}

/// One call of one of a client's tools.
struct Call {
    name: String,
    namespace: Option<String>,
    arguments: Value,
}

fn call(name: &str, arguments: Value) -> Call {
    Call { name: name.to_owned(), namespace: None, arguments }
}

impl Client {
    /// The folders of the clients and their Node.js, which `.ci/install-agents` made.
    pub fn program_folders(peers: &Path) -> [PathBuf; 2] {
        [peers.join("agents/node/bin"), peers.join("agents/npm/bin")]
    }

    /// Its name for `countersign install`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::OpenCode => "opencode",
        }
    }

    /// The command line that has it work alone. It says nothing of the client's own prompts.
    pub fn command(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &["claude", "-p", "Go"],
            Self::Codex => &["codex", "exec", "-s", "workspace-write", "Go"],
            Self::Gemini => &["gemini", "-m", "gemini-2.5-pro", "-p", "Go"],
            Self::OpenCode => &["opencode", "run", "Go"],
        }
    }

    /// Writes its settings into a home folder, with this model and these MCP servers' command lines.
    /// Returns the variables that it needs.
    pub fn set_up(
        self,
        home: &Path,
        model: &Model,
        servers: &[(&str, &[&str])],
    ) -> Vec<(&'static str, String)> {
        let origin = model.service.origin();
        let entries = |entry: fn(&[&str]) -> Value| -> BTreeMap<_, _> {
            servers.iter().map(|(name, words)| (*name, entry(words))).collect()
        };
        let usual = entries(|words| json!({"command": words[0], "args": words[1..]}));
        let (file, settings, variables) = match self {
            Self::ClaudeCode => (
                ".claude.json",
                json!({"hasCompletedOnboarding": true, "mcpServers": usual}).to_string(),
                vec![("ANTHROPIC_BASE_URL", origin), ("ANTHROPIC_AUTH_TOKEN", KEY.into())],
            ),
            Self::Codex => {
                let mut settings = format!(
                    "model = 'gpt-5.5'\nmodel_provider = 'scripted'\n\n[model_providers.scripted]\n\
                     name = 'Scripted'\nbase_url = '{origin}/v1'\nenv_key = 'SCRIPTED_KEY'\n\
                     wire_api = 'responses'\n"
                );
                for (name, entry) in usual {
                    let (command, args) = (&entry["command"], &entry["args"]);
                    settings += &format!("\n[mcp_servers.{name}]\ncommand = {command}\nargs = {args}\n");
                }
                (".codex/config.toml", settings, vec![("SCRIPTED_KEY", KEY.into())])
            }
            Self::Gemini => (
                ".gemini/settings.json",
                json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "mcpServers": usual})
                    .to_string(),
                vec![("GOOGLE_GEMINI_BASE_URL", origin), ("GEMINI_API_KEY", KEY.into())],
            ),
            Self::OpenCode => {
                let options = json!({"baseURL": format!("{origin}/v1"), "apiKey": KEY});
                let settings = json!({
                    "model": "anthropic/claude-sonnet-4-5",
                    "provider": {"anthropic": {"options": options}},
                    "mcp": entries(|words| json!({"type": "local", "command": words})),
                });
                (".config/opencode/opencode.json", settings.to_string(), Vec::new())
            }
        };
        let path = home.join(file);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(path, settings))
            .unwrap();
        variables
    }

    /// The last of these calls gives the step's result.
    fn calls(self, step: &Step) -> Vec<Call> {
        match step {
            Step::Shell(command) => vec![self.shell(command)],
            Step::Search(text) => vec![match self {
                Self::ClaudeCode | Self::Codex => {
                    self.shell(&format!("grep -r {} .", shell_words::quote(text)))
                }
                Self::Gemini => call("grep_search", json!({"pattern": text})),
                Self::OpenCode => call("grep", json!({"pattern": text})),
            }],
            Step::Edit { path, old, new } => self.edit(path, old, new),
            Step::Mcp { server, tool, arguments } => self.mcp(server, tool, arguments.clone()),
        }
    }

    fn shell(self, command: &str) -> Call {
        match self {
            Self::ClaudeCode => call("Bash", json!({"command": command})),
            Self::Codex => call("exec_command", json!({"cmd": command, "yield_time_ms": 30_000})),
            Self::Gemini => call("run_shell_command", json!({"command": command})),
            Self::OpenCode => call("bash", json!({"command": command, "description": "A step"})),
        }
    }

    fn edit(self, path: &str, old: &str, new: &str) -> Vec<Call> {
        match self {
            Self::ClaudeCode => vec![
                call("Read", json!({"file_path": path})),
                call("Edit", json!({"file_path": path, "old_string": old, "new_string": new})),
            ],
            Self::Codex => {
                let patch = format!(
                    "*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
                );
                vec![call("apply_patch", json!(patch))]
            }
            Self::Gemini => vec![call(
                "replace",
                json!({"file_path": path, "instruction": "Edit", "old_string": old, "new_string": new}),
            )],
            Self::OpenCode => vec![
                call("read", json!({"filePath": path})),
                call("edit", json!({"filePath": path, "oldString": old, "newString": new})),
            ],
        }
    }

    fn mcp(self, server: &str, tool: &str, arguments: Value) -> Vec<Call> {
        match self {
            Self::ClaudeCode => {
                let name = format!("mcp__{server}__{tool}");
                vec![
                    call("ToolSearch", json!({"query": format!("select:{name}")})),
                    call(&name, arguments),
                ]
            }
            Self::Codex => {
                vec![Call { namespace: Some(format!("mcp__{server}")), ..call(tool, arguments) }]
            }
            Self::Gemini => vec![call(&format!("mcp_{server}_{tool}"), arguments)],
            Self::OpenCode => vec![call(&format!("{server}_{tool}"), arguments)],
        }
    }
}

/// It keeps no state: a request holds the results so far, and their number says which call is next.
pub struct Model {
    pub service: Service,
    /// For each step, the index of its last call.
    last_calls: Vec<usize>,
}

impl Model {
    pub fn start(client: Client, script: &[Step]) -> Self {
        let (mut calls, mut last_calls) = (Vec::new(), Vec::new());
        for step in script {
            calls.extend(client.calls(step));
            last_calls.push(calls.len() - 1);
        }
        Self { service: Service::start(move |asked| answer(asked, &calls)), last_calls }
    }

    /// What the client has told the model of each step so far.
    pub fn results(&self) -> Vec<String> {
        let all = self
            .service
            .asked()
            .iter()
            .map(|asked| results_in(&body_of(asked)))
            .max_by_key(Vec::len);
        let all = all.unwrap_or_default();
        self.last_calls.iter().filter_map(|index| all.get(*index).cloned()).collect()
    }

    /// Everything that has reached the model.
    pub fn received(&self) -> String {
        self.service.asked().iter().map(|asked| String::from_utf8_lossy(&asked.body)).collect()
    }
}

fn body_of(asked: &Asked) -> Value {
    serde_json::from_slice(&asked.body).unwrap_or_default()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// In whichever of the three APIs the request is.
fn results_in(body: &Value) -> Vec<String> {
    let blocks = items(&body["messages"]).iter().flat_map(|message| items(&message["content"]));
    let parts = items(&body["contents"]).iter().flat_map(|content| items(&content["parts"]));
    let is_output =
        |item: &&Value| item["type"].as_str().is_some_and(|kind| kind.ends_with("_output"));

    let anthropic =
        blocks.filter(|block| block["type"] == "tool_result").map(|block| &block["content"]);
    let openai = items(&body["input"]).iter().filter(is_output).map(|item| &item["output"]);
    let google = parts.filter_map(|part| part.get("functionResponse"));
    anthropic.chain(openai).chain(google).map(Value::to_string).collect()
}

fn answer(asked: &Asked, calls: &[Call]) -> Answer {
    if !asked.headers.values().any(|value| value.ends_with(KEY)) {
        return Answer::new(401, "");
    }
    let body = body_of(asked);
    let index = results_in(&body).len();
    // A request that offers no tools is the client's own, such as for the conversation's title.
    let next = calls.get(index).filter(|_| !items(&body["tools"]).is_empty());
    let id = format!("call_{index}");
    let events = match asked.path.as_str() {
        "/v1/messages" => anthropic_events(&id, next),
        "/v1/responses" => openai_events(&id, next),
        path if path.ends_with(":streamGenerateContent") => google_events(&id, next),
        _ => return Answer::new(404, ""),
    };
    let framed = |event: &Value| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    Answer::new(200, events.iter().map(framed).collect::<String>())
        .header("content-type", "text/event-stream")
}

fn anthropic_events(id: &str, next: Option<&Call>) -> Vec<Value> {
    let (block, delta, stop_reason) = match next {
        Some(call) => (
            json!({"type": "tool_use", "id": id, "name": call.name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": call.arguments.to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": FINISHED}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("message_{id}"), "type": "message", "role": "assistant", "model": "scripted",
        "content": [], "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn openai_events(id: &str, next: Option<&Call>) -> Vec<Value> {
    let item = match next {
        Some(Call { name, arguments: Value::String(input), .. }) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
        }
        Some(Call { name, namespace, arguments }) => json!({
            "type": "function_call", "call_id": id, "name": name, "namespace": namespace,
            "arguments": arguments.to_string(),
        }),
        None => json!({
            "type": "message", "role": "assistant", "content": [{"type": "output_text", "text": FINISHED}],
        }),
    };
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": format!("response_{id}")}}),
    ]
}

fn google_events(id: &str, next: Option<&Call>) -> Vec<Value> {
    let part = match next {
        Some(call) => {
            json!({"functionCall": {"id": id, "name": call.name, "args": call.arguments}})
        }
        None => json!({"text": FINISHED}),
    };
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}),
    ]
}
