//! The demo's agent: a small MCP client of this same binary's `mcp` command.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub(super) struct Agent {
    host: Child,
    replies: BufReader<ChildStdout>,
    requests: u64,
}

impl Agent {
    pub(super) fn connect(home: &Path) -> io::Result<Self> {
        let mut host = Command::new(std::env::current_exe()?)
            .args(["mcp", "--actor", "demo-agent", "--hold", "0"])
            .env("COUNTERSIGN_HOME", home)
            .env_remove("COUNTERSIGN_SESSION")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let replies = BufReader::new(host.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let mut agent = Self { host, replies, requests: 0 };
        let client = json!({"name": "demo-agent", "version": "1"});
        agent.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        )?;
        agent.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(agent)
    }

    pub(super) fn call(&mut self, tool: &str, arguments: Value) -> io::Result<Value> {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    fn request(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.requests += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}),
        )?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let mut reply: Value = serde_json::from_str(&line)?;
        reply.get_mut("result").map(Value::take).ok_or_else(|| io::Error::other(line))
    }

    fn send(&mut self, message: &Value) -> io::Result<()> {
        writeln!(self.host.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?, "{message}")
    }
}

impl Drop for Agent {
    /// Waiting closes the host's input, which ends it.
    fn drop(&mut self) {
        let _ = self.host.wait();
    }
}
