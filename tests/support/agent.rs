//! An MCP client that speaks raw lines to a host.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};

use super::PATIENCE;

pub struct Agent {
    pub host: Child,
    lines: mpsc::Receiver<String>,
    /// What has arrived and has not been asked for yet.
    unread: Vec<Answer>,
    requests: u64,
}

/// A message from the host.
#[derive(Clone, Debug)]
pub struct Answer {
    pub line: String,
    pub json: Value,
}

impl Agent {
    pub fn start(mut command: Command) -> Self {
        // Nobody reads its stderr, as is so with some clients.
        let mut host = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, lines)) =
            (BufReader::new(host.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { host, lines, unread: Vec::new(), requests: 0 }
    }

    pub fn greeted(self) -> Self {
        self.greeted_in("2025-06-18")
    }

    pub fn greeted_in(mut self, version: &str) -> Self {
        let client = json!({"name": "root", "version": "1"});
        let params = json!({"protocolVersion": version, "capabilities": {"roots": {}}, "clientInfo": client});
        let answer = self.request("initialize", params);
        assert_eq!(answer.json["result"]["protocolVersion"], version, "{}", answer.line);
        self.notify("notifications/initialized", json!({}));
        self
    }

    pub fn send_line(&mut self, line: impl AsRef<[u8]>) {
        self.host.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_line(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Sends a request, and returns its id without waiting.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        self.send_line(
            json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params})
                .to_string(),
        );
        self.requests
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The first message that passes the test, or none if the host ends first.
    pub fn try_find(&mut self, wanted: impl Fn(&Value) -> bool) -> Option<Answer> {
        loop {
            if let Some(index) = self.unread.iter().position(|answer| wanted(&answer.json)) {
                return Some(self.unread.remove(index));
            }
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => {
                    self.unread.push(Answer { json: serde_json::from_str(&line).ok()?, line })
                }
                Err(mpsc::RecvTimeoutError::Disconnected) => return None,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    panic!("no such message came; unread: {:?}", self.unread)
                }
            }
        }
    }

    #[track_caller]
    pub fn find(&mut self, wanted: impl Fn(&Value) -> bool) -> Answer {
        self.try_find(wanted).expect("the host ended, or sent what is not JSON")
    }

    #[track_caller]
    pub fn answer(&mut self, id: impl Into<Value>) -> Answer {
        let id = id.into();
        self.find(|message| message.get("id") == Some(&id) && message.get("method").is_none())
    }

    /// Whether an answer to this request came before that to a ping sent now.
    pub fn has_answer(&mut self, id: u64) -> bool {
        self.request("ping", json!({}));
        self.unread.iter().any(|answer| answer.json["id"] == id)
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Answer {
        let id = self.send(method, params);
        self.answer(id)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let id = self.begin(tool, arguments);
        self.answer(id)
    }

    #[track_caller]
    pub fn read(&mut self, path: &str) -> Answer {
        self.call("read_text_file", json!({"path": path}))
    }

    #[track_caller]
    pub fn write(&mut self, path: &str, content: &str) -> Answer {
        self.call("write_file", json!({"path": path, "content": content}))
    }

    #[track_caller]
    pub fn resume(&mut self, approval: &str) -> Answer {
        self.call("countersign_resume", json!({"approval_id": approval}))
    }

    pub fn tools(&mut self) -> Vec<Value> {
        let mut answer = self.request("tools/list", json!({}));
        serde_json::from_value(answer.json["result"]["tools"].take()).expect(&answer.line)
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.host.kill().and_then(|()| self.host.wait()).unwrap();
    }
}

impl Drop for Agent {
    /// Leaves as a client does, by closing the host's input.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.host.kill();
        }
        let _ = self.host.wait();
    }
}

impl Answer {
    pub fn outcome(&self) -> &Value {
        let key = "countersign/outcome";
        self.json["result"]["_meta"].get(key).unwrap_or(&self.json["error"]["data"][key])
    }

    /// `ran`, or the outcome's status.
    pub fn status(&self) -> &str {
        let ran = if self.json.get("result").is_some() { "ran" } else { "error" };
        self.outcome()["status"].as_str().unwrap_or(ran)
    }

    pub fn text(&self) -> &str {
        self.json["result"]["content"][0]["text"]
            .as_str()
            .or(self.json["error"]["message"].as_str())
            .unwrap()
    }

    #[track_caller]
    pub fn is(self, status: &str) -> Self {
        assert_eq!(self.status(), status, "{}", self.line);
        self
    }

    #[track_caller]
    pub fn ran(self) -> Self {
        self.is("ran")
    }

    /// Returns the approval's id.
    #[track_caller]
    pub fn pending(self) -> String {
        self.is("pending").outcome()["approval_id"].as_str().unwrap().to_owned()
    }

    /// It asks, and gives this reason. Returns the approval's id.
    #[track_caller]
    pub fn asks(self, because: &str) -> String {
        super::assert_has(self.outcome()["reason"].as_str().unwrap_or(&self.line), because);
        self.pending()
    }

    #[track_caller]
    pub fn refused(self, reason: &str) -> Self {
        assert_eq!(self.outcome()["reason"], reason, "{}", self.line);
        self.is("refused")
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        super::assert_has(self.text(), part);
        self
    }

    #[track_caller]
    pub fn error(self, code: i32) -> Self {
        assert_eq!(self.json["error"]["code"], code, "{}", self.line);
        self
    }
}
