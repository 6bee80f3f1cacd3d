//! The loopback address that a browser comes back to after signing in.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Result};
use url::form_urlencoded;

const WAIT: Duration = Duration::from_secs(600);
const MAX_REQUEST_BYTES: u64 = 64 << 10;

pub(super) struct Redirect {
    listener: TcpListener,
    pub(super) url: String,
}

impl Redirect {
    pub(super) fn listen(port: u16) -> Result<Self> {
        let listen = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            Ok(Self { url: format!("http://{}/", listener.local_addr()?), listener })
        };
        listen().map_err(|error: io::Error| {
            Reason::SignInFailed.because(format!("cannot listen on port {port}: {error}"))
        })
    }

    /// The code from the first visit that brings this state. Any other visit changes nothing.
    pub(super) fn code(self, state: &str) -> Result<String> {
        let (state, (sender, outcomes)) = (Digest::of(state), mpsc::channel());
        // A thread for each, because a browser opens connections that it never uses.
        thread::spawn(move || {
            for stream in self.listener.incoming().flatten() {
                let sender = sender.clone();
                thread::spawn(move || answer(&stream, state, &sender));
            }
        });
        let late = "the browser did not come back within 10 minutes. Nothing was changed.";
        outcomes.recv_timeout(WAIT).unwrap_or(Err(Reason::SignInFailed.because(late)))
    }
}

fn answer(
    mut stream: &TcpStream,
    state: Digest,
    sender: &Sender<Result<String>>,
) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    let lines = BufReader::new(stream.take(MAX_REQUEST_BYTES)).lines().map_while(io::Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let query = head.first().and_then(|line| line.strip_prefix("GET /?")?.split(' ').next());
    let field = |name: &str| {
        let mut fields = form_urlencoded::parse(query?.as_bytes());
        fields.find(|(known, _)| known == name).map(|(_, value)| value.into_owned())
    };
    let outcome = (field("state").map(Digest::of) == Some(state)).then(|| {
        field("code").ok_or_else(|| {
            let why = quoted(&field("error").unwrap_or("no code".to_owned()));
            Reason::SignInFailed
                .because(format!("the service answered {why}. Nothing was changed."))
        })
    });
    let (status, text) = match &outcome {
        Some(Ok(_)) => ("200 OK", "You can close this tab. Countersign goes on in the terminal."),
        Some(Err(_)) => ("200 OK", "The account was not connected. The terminal says why."),
        None => ("400 Bad Request", "This is not the sign-in that Countersign is waiting for."),
    };
    let written = write!(
        stream,
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncache-control: no-store\r\n\
         connection: close\r\ncontent-length: {}\r\n\r\n{text}",
        text.len()
    );
    // Nobody is listening once another visit has settled it.
    outcome.into_iter().for_each(|outcome| drop(sender.send(outcome)));
    written
}
