//! The page that a run serves. It is a process of its own, so that no passphrase passes through the
//! run's host, and so that other runs can go on using it. It ends when the last of them has gone.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;
use std::{env, thread};

use countersign_consent::Result;
use countersign_consent::text::visible;
use countersign_control::Control;
use countersign_disk::pages::Pages;
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::client::{Event, PageClient};
use super::error::failed;
use super::sharing::{self, Connection, Owner};
use super::{listen, say_if_moved};
use crate::terminal::{require_person, say};

const ARGUMENT: &str = "--run-page";

/// These timeouts are reached only if a process has been suspended, or the machine has all but stopped.
const WAIT_FOR_LINK: Duration = Duration::from_secs(10);
const WAIT_FOR_END: Duration = Duration::from_secs(1);

/// Keeps a page served until it is dropped or this process dies.
pub struct RunPage {
    client: Arc<PageClient>,
    events: Receiver<Event>,
    port: u16,
}

impl RunPage {
    /// Returns at once, so that the page starts while the person reads and signs.
    pub fn start(home: &Path, port: u16) -> Result<Self> {
        let home = home.to_owned();
        let (client, events) = PageClient::start(move || connect(&home, port))?;
        Ok(Self { client, events, port })
    }

    /// Prints a link to the page, or else why there is none. The run goes on either way.
    pub fn print_link(&self) -> Result<()> {
        self.client.ask_for_link();
        let why = loop {
            match self.events.recv_timeout(WAIT_FOR_LINK) {
                Ok(Event::Connected { .. }) => {}
                Ok(Event::Link { link, port }) => {
                    say_if_moved(self.port, port)?;
                    say(
                        "Decide on this page. The link works once; `countersign web` prints another.",
                    )?;
                    return say(&format!("  {}\n", visible(&link)));
                }
                Ok(Event::Failed(refusal)) => break visible(&refusal.detail),
                Err(_) => break "it does not answer".to_owned(),
            }
        };
        let why = why.trim_end_matches('.');
        say(&format!("This run has no page ({why}). Decide with `countersign review`."))
    }
}

impl Drop for RunPage {
    fn drop(&mut self) {
        self.client.leave();
        while self.events.recv_timeout(WAIT_FOR_END).is_ok() {}
    }
}

/// Joins or starts a page on `port`, because passkeys are paired with that port. If another program has
/// it, this joins a page on any other port, or starts one on a free port.
fn connect(home: &Path, port: u16) -> Result<Connection> {
    let pages = Pages::of(home);
    let _lock = pages.lock_startup();
    let start_on_port = || {
        listen::wait_for_last_server(&pages, port);
        (port != 0).then(|| start_process(home, port).ok()).flatten()
    };
    let found = Connection::to(&pages, port).or_else(start_on_port);
    let found = found.or_else(|| Connection::to_others(&pages, port).next());
    found.map_or_else(|| start_process(home, 0), Ok)
}

/// Starts the page's server. Its stdout is a socket, which becomes this run's connection to it.
fn start_process(home: &Path, port: u16) -> Result<Connection> {
    let (ours, theirs) = UnixStream::pair().map_err(failed)?;
    // An agent may have replaced the binary's file by now.
    let mut child = Command::new("/proc/self/exe")
        .arg0("countersign")
        .arg(ARGUMENT)
        .arg(home)
        .arg(port.to_string())
        .stdout(OwnedFd::from(theirs))
        .spawn()
        .map_err(failed)?;
    match Connection::open(ours) {
        Ok(connection) => Ok(Connection { child: Some(child), ..connection }),
        Err(refusal) => {
            let _ = child.wait();
            Err(refusal)
        }
    }
}

/// If a run has started this process to serve the page, does that. It returns only if it cannot.
pub fn serve_if_started_by_run() -> Option<Result<()>> {
    let [argument, home, port] = env::args_os().skip(1).collect::<Vec<_>>().try_into().ok()?;
    let port = port.to_str()?.parse().ok().filter(|_| argument == ARGUMENT)?;
    Some(require_person("run").and_then(|()| {
        let mut user = UnixStream::from(leave_terminal().map_err(failed)?);
        let control = Control::open(&PathBuf::from(home)).map(Arc::new);
        let served = control.and_then(|control| {
            sharing::serve(&control, port, Owner::Runs, user.try_clone().map_err(failed)?)
        });
        if let Err(refusal) = served {
            let _ = writeln!(user, "{}", visible(&refusal.detail));
            return Err(refusal);
        }
        drop(user);
        loop {
            thread::park();
        }
    }))
}

/// The page must neither stop at this run's Ctrl-Z nor end with its terminal, since other runs may be
/// using it. Returns what was its output.
fn leave_terminal() -> io::Result<OwnedFd> {
    rustix::process::setsid()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&nothing).and(dup2_stdout(&nothing)).and(dup2_stderr(&nothing))?;
    Ok(output)
}
