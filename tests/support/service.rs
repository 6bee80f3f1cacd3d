//! An HTTP service on loopback that records what it is asked, and a person who connects to it.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::{Ran, Terminal, World};

pub struct Service {
    address: SocketAddr,
    asked: Arc<Mutex<Vec<Asked>>>,
    stopped: Arc<AtomicBool>,
}

#[derive(Clone, Debug)]
pub struct Asked {
    pub method: String,
    /// The path and the query, as they were sent.
    pub target: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// By name, in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

pub struct Answer {
    /// 0 to hang up without a word.
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Service {
    pub fn start(answer: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, asked, stopped) =
            (listener.local_addr().unwrap(), Arc::default(), Arc::default());
        let service = Self { address, asked, stopped };
        let (answer, log, stopped) =
            (Arc::new(answer), service.asked.clone(), service.stopped.clone());
        std::thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let (answer, log) = (answer.clone(), log.clone());
                std::thread::spawn(move || {
                    let asked = Asked::read(&stream)?;
                    log.lock().unwrap().push(asked.clone());
                    answer(&asked).write(&stream).ok()
                });
            }
        });
        service
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far.
    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    /// The same, as `GET /path`.
    pub fn lines(&self) -> Vec<String> {
        self.asked().iter().map(|asked| format!("{} {}", asked.method, asked.path)).collect()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl Asked {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let mut words = head.first()?.split(' ');
        let (method, target) = (words.next()?.to_owned(), words.next()?);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let fields = head.iter().skip(1).filter_map(|line| line.split_once(':'));
        let headers: BTreeMap<_, _> =
            fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let (target, path, query) = (target.to_owned(), path.to_owned(), form(query.as_bytes()));
        Some(Self { method, target, path, query, headers, body })
    }

    /// Empty if it was not sent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn form(&self) -> BTreeMap<String, String> {
        form(&self.body)
    }
}

fn form(bytes: &[u8]) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(bytes).into_owned().collect()
}

impl Answer {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    fn write(self, mut stream: &TcpStream) -> io::Result<()> {
        let Self { status: status @ 1.., headers, body } = self else { return Ok(()) };
        let headers: String = headers.iter().map(|(k, v)| format!("{k}: {v}\r\n")).collect();
        let framing = format!("connection: close\r\ncontent-length: {}\r\n", body.len());
        stream.write_all(format!("HTTP/1.1 {status} -\r\n{headers}{framing}\r\n").as_bytes())?;
        stream.write_all(&body)
    }
}

impl World {
    /// Runs `account add`, and pastes this token.
    pub fn paste_token(&self, server: &str, name: &str, token: &str) -> Ran {
        let mut terminal = self.terminal(&["account", "add", server, name]);
        terminal.paste("Token:", token);
        terminal.finish()
    }

    #[track_caller]
    pub fn connect_token(&self, server: &str, name: &str, token: &str) -> Ran {
        self.paste_token(server, name, token).ok()
    }
}

impl Terminal {
    /// Types a line once this prompt is in view.
    #[track_caller]
    pub fn paste(&mut self, prompt: &str, line: &str) {
        self.sees(prompt);
        self.press(&format!("{line}\r"));
    }
}
