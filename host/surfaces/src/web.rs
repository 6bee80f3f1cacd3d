//! The web page. It is served on localhost, and optionally for a phone behind the person's own
//! HTTPS proxy.
//!
//! The server keeps each presentation and the text to be signed. The page receives text to render,
//! and sends back only a handle with a passphrase or a passkey's proof.

mod assets;
mod auth;
mod decide;
mod error;
mod expiring_map;
mod history;
mod listen;
mod pair;
mod routes;
mod sets;
mod site;
mod views;

use std::sync::Arc;
use std::time::Duration;

use countersign_consent::Result;
use countersign_control::Control;
use countersign_control::devices::Origin;
use tokio::task::JoinSet;

use crate::announce::Announcer;
use crate::terminal::say;
use error::failed;
pub use pair::pair;
use site::Site;

const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// A name that the person's proxy serves, and the loopback port that it forwards to.
pub struct Remote {
    pub origin: Origin,
    pub port: u16,
}

/// Serves until the process is interrupted.
pub fn serve(control: Control, port: u16, remote: Option<Remote>) -> Result<()> {
    let control = Arc::new(control);
    let announcer = Announcer::new(&control.approvals.pending()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(failed)?.block_on(async {
        let mut servers = JoinSet::new();
        let mut start = |listeners: Vec<tokio::net::TcpListener>, site: &Arc<Site>| {
            for listener in listeners {
                servers.spawn(axum::serve(listener, routes::router(site)).into_future());
            }
        };
        let (port, listeners) = listen::loopback(port, "--port").await?;
        let local = Site::new(&control, Origin::local(port));
        start(listeners, &local);
        if let Some(Remote { origin, port }) = remote {
            let (port, listeners) = listen::loopback(port, "--proxy-port").await?;
            start(listeners, &Site::new(&control, origin.clone()));
            say(&format!(
                "For a phone, have your proxy forward {origin} to 127.0.0.1:{port}, and run:\n  \
                 countersign device pair --origin {origin}\n"
            ))?;
        }
        say("Open this link. It works once: Enter prints another, and Control-C stops the page.")?;
        local.print_link()?;

        std::thread::spawn(move || {
            std::io::stdin()
                .lines()
                .map_while(|line| line.ok())
                .try_for_each(|_| local.print_link())
        });
        std::thread::spawn(move || announce_new_requests(&control, announcer));
        servers.join_next().await.transpose().map_err(failed)?.transpose().map_err(failed).map(drop)
    })
}

/// Announces new requests at the terminal, whether or not a page is open.
fn announce_new_requests(control: &Control, mut announcer: Announcer) {
    loop {
        std::thread::sleep(POLL_INTERVAL);
        // A failure is ignored here, because the page makes the same query and reports it.
        if let Ok(waiting) = control.approvals.pending() {
            announcer.update(&waiting);
        }
    }
}
