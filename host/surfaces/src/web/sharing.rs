//! One page for every run and `web`: both ends of the socket by which they use it and get its links.
//! A *user* here is such a process, and not a browser.
//!
//! The server greets each user with a line that has its port and its [`Owner`], and answers each line
//! with a new link. A user that stops sending gets an empty line, unless the server ends with it.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use countersign_consent::{Reason, Result};
use countersign_control::Control;
use countersign_control::devices::Origin;
use countersign_disk::pages::Pages;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::error::failed;
use super::listen;
use super::site::Site;

/// A `web` that has been suspended still accepts connections, but never answers.
const WAIT_FOR_GREETING: Duration = Duration::from_secs(3);

/// Whose process serves the page.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Owner {
    /// It ends when its last user has gone.
    Runs,
    /// It ends when the person stops it.
    Web,
}

struct Server {
    site: Arc<Site>,
    port: u16,
    owner: Owner,
    users: Mutex<usize>,
}

/// Serves the page on localhost, with this as its first user.
pub(super) fn serve(
    control: &Arc<Control>,
    port: u16,
    owner: Owner,
    first_user: UnixStream,
) -> Result<()> {
    let (port, site) = listen::serve(control, port, "--port", Origin::local)?;
    let server = Arc::new(Server { site, port, owner, users: Mutex::new(0) });
    // Without the socket the page still works, and others serve one of their own.
    let listener = Pages::of(control.home()).listen(port);
    server.admit(first_user).map_err(failed)?;
    let Ok(listener) = listener else { return Ok(()) };
    let accept = move || {
        for user in listener.incoming() {
            if user.and_then(|user| server.admit(user)).is_err() {
                thread::sleep(Duration::from_millis(100));
            }
        }
    };
    thread::Builder::new().spawn(accept).map(drop).map_err(failed)
}

impl Server {
    fn admit(self: &Arc<Self>, user: UnixStream) -> io::Result<()> {
        let (server, mut users) = (self.clone(), self.users.lock());
        thread::Builder::new().spawn(move || server.serve_user(&user))?;
        *users += 1;
        Ok(())
    }

    fn serve_user(&self, mut user: &UnixStream) {
        // Wait until this user has been counted, so that the server cannot end after greeting it.
        drop(self.users.lock());
        let _ = writeln!(user, "{}", serde_json::json!([self.port, self.owner]));
        let mut token: Option<String> = None;
        for _ in BufReader::new(user).lines().map_while(io::Result::ok) {
            // A new link takes the place of this user's last one, and leaves the others' alone.
            token.take().and_then(|last| self.site.links.take(&last));
            let Ok(new) = self.site.links.add(()) else { break };
            let _ = writeln!(user, "{}/#token={}", self.site.origin, token.insert(new));
        }
        token.and_then(|last| self.site.links.take(&last));
        *self.users.lock() -= 1;
        if self.owner == Owner::Runs && *self.users.lock() == 0 {
            self.end_unless_used();
        }
        let _ = writeln!(user);
    }

    /// A restore can take long, and another run may come meanwhile.
    fn end_unless_used(&self) {
        let _finished = self.site.finish_signing();
        let users = self.users.lock();
        if *users == 0 {
            std::process::exit(0);
        }
    }
}

/// A user's end of the socket. A page that a run started is served while any of these is open.
pub(super) struct Connection {
    pub(super) stream: BufReader<UnixStream>,
    pub(super) port: u16,
    pub(super) owner: Owner,
    pub(super) is_served_here: bool,
    /// The server's process, if this one started it.
    pub(super) child: Option<Child>,
}

impl Connection {
    /// Reads the greeting. A server that could not start sends the reason in its place.
    pub(super) fn open(stream: UnixStream) -> Result<Self> {
        let (mut stream, mut line) = (BufReader::new(stream), String::new());
        stream.read_line(&mut line).map_err(failed)?;
        match serde_json::from_str(&line) {
            Ok((port, owner)) => {
                Ok(Self { stream, port, owner, is_served_here: false, child: None })
            }
            Err(_) if line.is_empty() => Err(failed("its process has ended")),
            Err(_) => Err(Reason::IoFailed.because(line.trim_end())),
        }
    }

    /// Connects to the page that is already served on this port, if there is one.
    pub(super) fn to(pages: &Pages, port: u16) -> Option<Self> {
        let stream = pages.connect(port).ok()?;
        stream.set_read_timeout(Some(WAIT_FOR_GREETING)).ok()?;
        let connection = Self::open(stream).ok()?;
        connection.stream.get_ref().set_read_timeout(None).ok().map(|()| connection)
    }

    /// Connects to the pages on the other ports, one at a time.
    pub(super) fn to_others(pages: &Pages, port: u16) -> impl Iterator<Item = Self> {
        let others = pages.shared_ports().into_iter().filter(move |other| *other != port);
        others.filter_map(|other| Self::to(pages, other))
    }
}
