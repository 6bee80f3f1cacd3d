//! An MCP client that does as little as it can between starting and stopping the clock.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Result;

const VERSION: &str = "2025-11-25";

pub(crate) struct Client {
    child: Child,
    wire: Option<Wire>,
    /// What a proxy puts before the names of tools.
    prefix: &'static str,
    requests: u64,
}

enum Wire {
    Pipes(ChildStdin, BufReader<ChildStdout>),
    /// One connection that is kept open, and the header that names the session.
    Http(BufReader<TcpStream>, String),
}

impl Client {
    pub(crate) fn on_stdio(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
        let wire = Some(Wire::Pipes(input, BufReader::with_capacity(1 << 16, output)));
        Self { child, wire, prefix: "", requests: 0 }.greet()
    }

    pub(crate) fn on_http(command: &mut Command, port: u16, prefix: &'static str) -> Result<Self> {
        let mut client = Self { child: command.spawn()?, wire: None, prefix, requests: 0 };
        let connect = |_| {
            std::thread::sleep(Duration::from_millis(50));
            TcpStream::connect(("127.0.0.1", port)).ok()
        };
        let stream = (0..200).find_map(connect).ok_or("the proxy did not listen")?;
        stream.set_nodelay(true)?;
        client.wire = Some(Wire::Http(BufReader::new(stream), String::new()));
        client.greet()
    }

    fn greet(mut self) -> Result<Self> {
        let me = json!({"name": "speed", "version": "1"});
        let hello = json!({"protocolVersion": VERSION, "capabilities": {}, "clientInfo": me});
        self.request("initialize", hello)?;
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        self.wire()?.exchange(&format!("{notice}\n"), false)?;
        self.request("tools/list", json!({}))?;
        Ok(self)
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// How long the answer took. Anything but the echo of these arguments is an error.
    pub(crate) fn call(&mut self, tool: &str, arguments: &Value) -> Result<Duration> {
        let params = json!({"name": format!("{}{tool}", self.prefix), "arguments": arguments});
        let (took, reply) = self.request("tools/call", params)?;
        let echo =
            reply["result"]["content"][0]["text"].as_str().map(serde_json::from_str::<Value>);
        match echo {
            Some(Ok(echo)) if echo == *arguments => Ok(took),
            _ => Err(format!("not the echo: {:.400}", reply.to_string()).into()),
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Result<(Duration, Value)> {
        self.requests += 1;
        let id = self.requests;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let (line, wire) = (format!("{request}\n"), self.wire()?);
        let began = Instant::now();
        let reply = wire.exchange(&line, true)?;
        Ok((began.elapsed(), serde_json::from_slice(&reply)?))
    }

    fn wire(&mut self) -> Result<&mut Wire> {
        Ok(self.wire.as_mut().ok_or("not connected")?)
    }
}

impl Wire {
    fn exchange(&mut self, line: &str, is_answered: bool) -> Result<Vec<u8>> {
        let mut reply = Vec::new();
        match self {
            Self::Pipes(input, output) => {
                input.write_all(line.as_bytes())?;
                if is_answered {
                    output.read_until(b'\n', &mut reply)?;
                }
            }
            Self::Http(stream, session) => {
                let request = format!(
                    "POST / HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n\
                     accept: application/json, text/event-stream\r\n{session}\
                     mcp-protocol-version: {VERSION}\r\ncontent-length: {}\r\n\r\n{line}",
                    line.len()
                );
                stream.get_mut().write_all(request.as_bytes())?;
                let mut header = String::new();
                while stream.read_line(&mut header)? > "\r\n".len() {
                    match header.split_once(": ") {
                        Some(("content-length", bytes)) => reply.resize(bytes.trim().parse()?, 0),
                        Some(("mcp-session-id", _)) => session.clone_from(&header),
                        _ => {}
                    }
                    header.clear();
                }
                stream.read_exact(&mut reply)?;
            }
        }
        Ok(reply)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // The end of its input ends a program on stdio.
        if !matches!(self.wire.take(), Some(Wire::Pipes(..))) {
            let _ = self.child.kill();
        }
        let _ = self.child.wait();
    }
}
