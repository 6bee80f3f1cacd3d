//! A running `countersign web`, and plain HTTP to it.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Terminal, World, eventually};

pub struct Server {
    pub terminal: Terminal,
    pub port: u16,
}

/// The words that a terminal has printed with this in them, once there are so many.
pub fn printed(terminal: &Terminal, part: &str, count: usize) -> Vec<String> {
    eventually(&format!("{part} at the terminal"), || {
        let all = terminal.transcript();
        assert!(!all.contains("countersign: "), "{all}");
        let whole_lines = all.rsplit_once('\n')?.0;
        let words = whole_lines.split_whitespace().filter(|word| word.contains(part));
        Some(words.map(str::to_owned).collect::<Vec<_>>()).filter(|words| words.len() >= count)
    })
}

fn port_in(word: &str) -> u16 {
    word.rsplit(':').next().unwrap().split(['/', ',']).next().unwrap().parse().unwrap()
}

impl Server {
    pub fn start(world: &World, remote: Option<&str>) -> Self {
        let mut words = vec!["web", "--port", "0"];
        words.extend(
            remote.into_iter().flat_map(|origin| ["--origin", origin, "--proxy-port", "0"]),
        );
        // So that no notification reaches the desktop of whoever runs the tests.
        let terminal = Terminal::start(world.command(&words).env("PATH", world.top.join("bin")));
        Self { port: port_in(&printed(&terminal, "#token=", 1)[0]), terminal }
    }

    pub fn origin(&self) -> String {
        format!("http://localhost:{}", self.port)
    }

    pub fn link(&self) -> String {
        printed(&self.terminal, "#token=", 1).pop().unwrap()
    }

    pub fn proxy_port(&self) -> u16 {
        port_in(&printed(&self.terminal, "127.0.0.1:", 1)[0])
    }

    /// A client that sends what the page sends, and is not signed in.
    pub fn anonymous(&self) -> Client {
        Client::of(self.port, &self.origin())
    }

    /// A client that has used the link.
    pub fn user(&self) -> Client {
        self.anonymous().signed_in("link", token_of(&self.link()))
    }
}

pub fn token_of(link: &str) -> Value {
    json!({"token": link.rsplit('=').next()})
}

#[derive(Clone)]
pub struct Client {
    pub port: u16,
    headers: Vec<(&'static str, String)>,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Client {
    pub fn of(port: u16, origin: &str) -> Self {
        let host = origin.split_once("://").unwrap().1;
        Self { port, headers: vec![("Host", host.into()), ("Origin", origin.into())] }
    }

    /// The same, with this header replaced or left out.
    pub fn with(&self, name: &'static str, value: Option<&str>) -> Self {
        let mut changed = self.clone();
        changed.headers.retain(|(other, _)| *other != name);
        changed.headers.extend(value.map(|value| (name, value.to_owned())));
        changed
    }

    /// The same, with the token that this request gets.
    pub fn signed_in(&self, route: &str, body: Value) -> Self {
        let token = self.post(route, body).ok()["token"].take();
        self.with("Authorization", Some(&format!("Bearer {}", token.as_str().unwrap())))
    }

    pub fn send(&self, method_and_path: &str, body: &str) -> Reply {
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let request = format!(
            "{method_and_path} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let (mut stream, mut reply) =
            (TcpStream::connect(("127.0.0.1", self.port)).unwrap(), String::new());
        stream
            .write_all(request.as_bytes())
            .and_then(|()| stream.read_to_string(&mut reply))
            .unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn post(&self, route: &str, body: Value) -> Reply {
        self.send(&format!("POST /api/{route}"), &body.to_string())
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn refused(self, reason: &str) -> Self {
        crate::support::assert_has(&self.body, &format!(r#""reason":"{reason}""#));
        assert!((400..500).contains(&self.status));
        self
    }
}
