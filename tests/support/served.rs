//! A running `serve`, and a client of it that speaks plain HTTP.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use reqwest::blocking::{Client, RequestBuilder, Response};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::web::{STATELESS, stateless};
use super::{Agent, Answer, PATIENCE, World};

pub struct Served {
    pub host: Child,
    /// What it printed: a URL, or the path of a socket.
    pub address: String,
}

/// An agent that calls one endpoint over HTTP. It uses stateless MCP until it has sent
/// `initialize`.
#[derive(Clone)]
pub struct HttpAgent {
    pub url: String,
    pub token: String,
    pub session: Option<String>,
}

impl World {
    #[track_caller]
    pub fn token(&self, actor: &str) -> String {
        let shown = self.typing(&["token", "add", actor], &[]).ok().out;
        shown.split_whitespace().find(|word| word.starts_with("ca_")).unwrap().to_owned()
    }

    /// `serve` on a free port.
    pub fn serve(&self, hold: &str) -> Served {
        Served::start(self.command(&["serve", "--port", "0", "--hold", hold]))
    }
}

impl Served {
    pub fn start(mut command: Command) -> Self {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut host = command.spawn().unwrap();
        let line = BufReader::new(host.stdout.take().unwrap()).lines().next();
        let Some(Ok(address)) = line else { panic!("{:?}", host.wait_with_output()) };
        Self { host, address }
    }

    pub fn port(&self) -> &str {
        self.address.trim_start_matches("http://127.0.0.1:").trim_end_matches("/mcp")
    }

    /// `below` is empty, or `/SERVER`.
    pub fn http_agent(&self, token: &str, below: &str) -> HttpAgent {
        HttpAgent {
            url: format!("{}{below}", self.address),
            token: token.to_owned(),
            session: None,
        }
    }

    /// An agent behind `bridge`, which is given no state directory.
    pub fn bridge(&self, world: &World, token: &str, server: &[&str]) -> Agent {
        let mut command = world.command(&["bridge", "--port", self.port()]);
        command.args(server).env("COUNTERSIGN_HOME", world.top.join("none"));
        command.env("COUNTERSIGN_TOKEN", token);
        Agent::start(command)
    }

    /// Returns its exit code.
    pub fn stop(&mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_child(&self.host), signal).unwrap();
        self.host.wait().unwrap().code()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.host.kill().and_then(|()| self.host.wait());
    }
}

impl HttpAgent {
    /// With no header but the token and the session's.
    pub fn bare(&self, method: &str) -> RequestBuilder {
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        let mut request = client.build().unwrap().request(method.parse().unwrap(), &self.url);
        if !self.token.is_empty() {
            request = request.bearer_auth(&self.token);
        }
        self.session.iter().fold(request, |request, id| request.header("mcp-session-id", id))
    }

    pub fn post(&self, message: Value) -> RequestBuilder {
        self.bare("POST").header("content-type", "application/json").body(message.to_string())
    }

    /// Every request has the id 1.
    pub fn request(&self, method: &str, params: Value) -> RequestBuilder {
        let message =
            |params| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        if self.session.is_some() {
            return self.post(message(params));
        }
        let name = params["name"].as_str().or(params["uri"].as_str()).map(str::to_owned);
        let request = self.post(message(stateless(params)));
        let request =
            request.header("mcp-protocol-version", STATELESS).header("mcp-method", method);
        name.iter().fold(request, |request, name| request.header("mcp-name", name))
    }

    pub fn tool(&self, name: &str, arguments: Value) -> RequestBuilder {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
    }

    #[track_caller]
    pub fn call(&self, name: &str, arguments: Value) -> Answer {
        messages_of(self.tool(name, arguments).send().unwrap()).last().unwrap()
    }

    #[track_caller]
    pub fn greeted(mut self) -> Self {
        let client = json!({"name": "root", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        let message = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        let response = self.post(message).send().unwrap();
        let session = response.headers().get("mcp-session-id").cloned();
        messages_of(response).last().unwrap().ran();
        self.session = Some(session.unwrap().to_str().unwrap().to_owned());
        let notified = self.post(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        assert_eq!(notified.send().unwrap().status(), 202);
        self
    }
}

/// The messages of a response, whether it is one or a stream of them, as they come.
pub fn messages_of(response: Response) -> impl Iterator<Item = Answer> {
    BufReader::new(response).lines().map_while(Result::ok).filter_map(|line| {
        let json = serde_json::from_str(line.trim_start_matches("data:")).ok()?;
        Some(Answer { line, json })
    })
}
