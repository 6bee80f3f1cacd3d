//! Both ends of a run's connections: a client inside the run, and the test's own servers outside.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::support::run::Project;
use crate::support::{PASSPHRASE, PATIENCE, Terminal, assert_has};

/// A run whose command makes connections on the test's behalf.
pub struct Relay {
    terminal: Terminal,
    pub port: u16,
}

impl Relay {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        Self::start_through(project, flags, |run| run)
    }

    /// `wrap` is given the `run` command, and may put another round it.
    pub fn start_through(
        project: &Project,
        flags: &[&str],
        wrap: impl FnOnce(Command) -> Command,
    ) -> Self {
        project.file("relay.py", include_str!("relay.py"));
        let port = free_port();
        let number = port.to_string();
        let flags = [flags, &["--publish", &number]].concat();
        let mut terminal =
            Terminal::start(&wrap(project.run_command(&flags, &["python3", "relay.py", &number])));
        terminal.answer(PASSPHRASE);
        terminal.sees("relaying");
        Self { terminal, port }
    }

    /// A connection from inside the run to `HOST PORT` there.
    pub fn connect(&self, target: &str) -> Peer {
        let mut peer = Peer::new(TcpStream::connect(("127.0.0.1", self.port)).unwrap());
        peer.send(format!("{target}\n"));
        peer
    }

    pub fn proxy(&self) -> Peer {
        self.connect("proxy")
    }

    /// Sends a CONNECT, and leaves the answer unread.
    pub fn ask_for_tunnel(&self, site: &str) -> Peer {
        let mut peer = self.proxy();
        peer.send(format!("CONNECT {site} HTTP/1.1\r\nHost: {site}\r\n\r\n"));
        peer
    }

    #[track_caller]
    pub fn tunnel(&self, site: &str) -> Peer {
        let mut peer = self.ask_for_tunnel(site);
        assert_has(&peer.head(), "HTTP/1.1 200");
        peer
    }

    /// The status line that answers a CONNECT.
    pub fn tunnel_status(&self, site: &str) -> String {
        self.ask_for_tunnel(site).line()
    }

    /// Ends the run, and returns what the person was shown after signing.
    pub fn end(mut self) -> String {
        let _order = self.connect("exit");
        Project::ended(&mut self.terminal).ok().out
    }
}

/// One end of a connection.
pub struct Peer(pub BufReader<TcpStream>);

impl Peer {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_ref().write_all(bytes.as_ref()).unwrap();
    }

    pub fn stop_sending(&self) {
        self.0.get_ref().shutdown(Shutdown::Write).unwrap();
    }

    /// Empty once the other end has closed.
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line
    }

    /// An HTTP message up to its blank line.
    pub fn head(&mut self) -> String {
        let mut head = String::new();
        while self.0.read_line(&mut head).unwrap() > 2 {}
        head
    }

    /// An HTTP message whose body has a length, or that has none.
    pub fn message(&mut self) -> String {
        let head = self.head();
        let length = head.to_lowercase().lines().find_map(|line| {
            line.strip_prefix("content-length: ").map(|length| length.parse().unwrap())
        });
        let mut body = vec![0; length.unwrap_or(0)];
        self.0.read_exact(&mut body).unwrap();
        head + &String::from_utf8(body).unwrap()
    }

    /// `headers` are whole lines.
    pub fn get(&mut self, url: &str, headers: &str) -> String {
        self.send(format!("GET {url} HTTP/1.1\r\n{headers}\r\n"));
        self.message()
    }

    /// All that comes until the other end closes.
    pub fn rest(&mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        self.0.read_to_end(&mut rest).unwrap();
        rest
    }

    #[track_caller]
    pub fn assert_echoes(&mut self) {
        self.send("still there?\n");
        assert_eq!(self.line(), "still there?\n");
    }

    fn echo(&mut self) {
        let mut sink = self.0.get_ref().try_clone().unwrap();
        let _ = std::io::copy(&mut self.0, &mut sink).and_then(|_| sink.write_all(b"goodbye\n"));
    }
}

/// A server of the person's, on their loopback.
pub struct Server {
    pub port: u16,
    /// `localhost:PORT`
    pub site: String,
    connections: Arc<AtomicUsize>,
}

impl Server {
    /// Speaks first, echoes what it is sent, and says goodbye once the client has stopped sending.
    pub fn echo() -> Self {
        Self::start(|mut client| {
            client.send("welcome\n");
            client.echo();
        })
    }

    /// Answers each request with its own text. It can also stream, speak WebSocket and be a proxy.
    pub fn web() -> Self {
        Self::start(|mut client| {
            loop {
                let request = client.message();
                if request.is_empty() {
                    return;
                } else if request.starts_with("CONNECT ") {
                    client.send(format!("HTTP/1.1 200 OK\r\n\r\n{request}"));
                    return client.echo();
                } else if request.starts_with("GET /events ") {
                    client.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
                    client.send("a\r\ndata: one\n\r\n");
                    return client.echo();
                } else if request.to_lowercase().contains("upgrade: websocket") {
                    client.send(
                        "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n\
                                 Upgrade: websocket\r\n\r\nwelcome\n",
                    );
                    return client.echo();
                }
                client.send(format!(
                    "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: X-Server-Hop\r\n\
                     X-Server-Hop: 1\r\nX-Server-Kept: 1\r\n\r\n{request}",
                    request.len()
                ));
            }
        })
    }

    fn start(serve: fn(Peer)) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let connections = Arc::new(AtomicUsize::new(0));
        let counter = connections.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                counter.fetch_add(1, Ordering::SeqCst);
                thread::spawn(move || serve(Peer::new(stream)));
            }
        });
        Self { port, site: format!("localhost:{port}"), connections }
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The first bytes of a TLS connection to this name.
pub fn client_hello(name: &str) -> Vec<u8> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
    let name = name.to_owned().try_into().unwrap();
    let mut hello = Vec::new();
    rustls::ClientConnection::new(Arc::new(config), name).unwrap().write_tls(&mut hello).unwrap();
    hello
}
