//! The web page. It is served on localhost, and optionally for a phone behind the person's own
//! HTTPS proxy.
//!
//! The server keeps each presentation and the text to be signed. The page receives text to render,
//! and sends back only a handle with a passphrase or a passkey's proof.

mod assets;
mod auth;
mod batch;
mod client;
mod decide;
mod error;
mod expiring_map;
mod history;
mod listen;
#[cfg(target_os = "linux")]
mod of_run;
mod pair;
mod routes;
mod runs;
mod servers;
mod sets;
mod sharing;
mod site;
mod views;

use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use countersign_consent::Result;
use countersign_consent::text::visible;
use countersign_control::Control;
use countersign_control::devices::Origin;
use countersign_disk::pages::Pages;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::announce::{Announcer, Terminal};
use crate::terminal::say;
use client::{Event, PageClient};
use error::failed;
#[cfg(target_os = "linux")]
pub use of_run::{RunPage, serve_if_started_by_run};
pub use pair::pair;
use sharing::{Connection, Owner};

/// The port on which `countersign web` serves the page, or joins one that is being served.
#[derive(Clone, Copy)]
pub enum Port {
    Exactly(u16),
    /// This port, unless a run already serves the page on another.
    Usually(u16),
}

/// A name that the person's proxy serves, and the loopback port that it forwards to.
pub struct Remote {
    pub origin: Origin,
    pub port: u16,
}

/// Serves the page, or uses the one that is being served, until the process is interrupted.
pub fn serve(control: Control, port: Port, remote: Option<Remote>) -> Result<()> {
    let control = Arc::new(control);
    let announcer = Announcer::new(&control)?;
    let terminal = announcer.terminal();
    restore_title_on_signals(terminal.clone())?;
    if let Some(Remote { origin, port }) = remote {
        let _lock = Pages::of(control.home()).lock_startup();
        let (port, _) = listen::serve(&control, port, "--proxy-port", |_| origin.clone())?;
        say(&format!(
            "For a phone, have your proxy forward {origin} to 127.0.0.1:{port}, and run:\n  \
             countersign device pair --origin {origin}\n"
        ))?;
    }
    // New requests are announced whether or not a page is open.
    announcer.watch(control.clone())?;
    let ended = print_links(control, port);
    terminal.give_back();
    ended
}

/// Prints a sign-in link at the start, at each Enter, and whenever another process takes over the page.
fn print_links(control: Arc<Control>, wanted: Port) -> Result<()> {
    let (client, events) = PageClient::start(move || connect(&control, wanted))?;
    let asker = client.clone();
    let lines = || std::io::stdin().lines().map_while(|line| line.ok());
    thread::spawn(move || lines().for_each(|_| asker.ask_for_link()));
    for event in events {
        match event {
            Event::Connected { port, is_served_here } => {
                let (Port::Exactly(wanted) | Port::Usually(wanted)) = wanted;
                say_if_moved(wanted, port)?;
                say(if is_served_here {
                    "Open this link. It works once: Enter prints another. Control-C stops the page."
                } else {
                    "A run or another `countersign web` is serving the page, and Control-C leaves it.\n\
                     Open this link. It works once: Enter prints another."
                })?;
                client.ask_for_link();
            }
            Event::Link { link, .. } => say(&format!("  {}\n", visible(&link)))?,
            Event::Failed(refusal) => return Err(refusal),
        }
    }
    Ok(())
}

fn connect(control: &Arc<Control>, wanted: Port) -> Result<Connection> {
    let pages = Pages::of(control.home());
    let _lock = pages.lock_startup();
    let (Port::Exactly(port) | Port::Usually(port)) = wanted;
    let of_a_run = || match wanted {
        Port::Exactly(_) => None,
        Port::Usually(_) => Connection::to_others(&pages, port).find(|it| it.owner == Owner::Runs),
    };
    if let Some(connection) = Connection::to(&pages, port).or_else(of_a_run) {
        return Ok(connection);
    }
    listen::wait_for_last_server(&pages, port);
    let (ours, theirs) = UnixStream::pair().map_err(failed)?;
    sharing::serve(control, port, Owner::Web, theirs)?;
    Ok(Connection { is_served_here: true, ..Connection::open(ours)? })
}

fn say_if_moved(wanted: u16, port: u16) -> Result<()> {
    if wanted == 0 || wanted == port {
        return Ok(());
    }
    say(&format!(
        "The page is on port {port}, so a passkey from port {wanted} will not work on it.\n\
         Another program may have port {wanted}: do not type your passphrase there."
    ))
}

fn restore_title_on_signals(terminal: Arc<Terminal>) -> Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM]).map_err(failed)?;
    let wait = move || {
        for signal in signals.forever() {
            terminal.give_back();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    thread::Builder::new().spawn(wait).map(drop).map_err(failed)
}
