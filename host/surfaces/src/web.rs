//! The page: one for this machine, and one behind the person's own HTTPS proxy for a phone.
//!
//! The server keeps what it has shown and what is to be signed. The page gets text to render, and sends
//! back only a handle with a passphrase or a passkey's proof.

mod decide;
mod entry;
mod kept;
mod listen;
mod pair;
mod routes;
mod sets;
mod views;

use std::sync::Arc;
use std::time::Duration;

use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Refusal, Result};
use countersign_control::Control;
use countersign_control::activity::Activity;
use countersign_control::devices::Origin;
use countersign_control::readsets::ShownSet;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::announce::Announcer;
use crate::terminal::say;
use decide::Opened;
use entry::Visitor;
use kept::Kept;
pub use pair::pair;

const WATCH_EVERY: Duration = Duration::from_millis(400);

/// A name that the person's proxy serves, and the loopback port that it forwards to.
pub struct Remote {
    pub origin: Origin,
    pub port: u16,
}

/// One origin. No token, challenge or handle of one is good on another.
struct Site {
    control: Arc<Control>,
    origin: Origin,
    links: Kept<()>,
    challenges: Kept<()>,
    visitors: Kept<Visitor>,
    opened: Kept<Arc<Opened>>,
    reviews: Kept<Arc<ShownSet>>,
    activity: Mutex<Activity>,
}

impl Site {
    fn new(control: &Arc<Control>, origin: Origin) -> Arc<Self> {
        Arc::new(Self {
            control: control.clone(),
            origin,
            links: Kept::new(1, Seconds(600)),
            challenges: Kept::new(1024, Seconds(300)),
            visitors: Kept::new(64, Seconds(86_400)),
            opened: Kept::new(32, Seconds(3600)),
            reviews: Kept::new(32, Seconds(3600)),
            activity: Mutex::default(),
        })
    }

    fn is_local(&self) -> bool {
        self.origin.local_port().is_some()
    }

    /// Prints a link that works once, in place of any earlier one.
    fn print_link(&self) -> Result<()> {
        say(&format!("  {}/#token={}\n", self.origin, self.links.add(())?))
    }
}

fn failed(error: impl std::fmt::Display) -> Refusal {
    Reason::IoFailed.because(format!("cannot serve the page: {error}"))
}

/// Serves until the process is interrupted.
pub fn serve(control: Control, port: u16, remote: Option<Remote>) -> Result<()> {
    let control = Arc::new(control);
    let announcer = Announcer::new(&control.pending()?);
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
        std::thread::spawn(move || watch(&control, announcer));
        servers.join_next().await.transpose().map_err(failed)?.transpose().map_err(failed).map(drop)
    })
}

/// Rings for new requests whether or not a page is open.
fn watch(control: &Control, mut announcer: Announcer) {
    loop {
        std::thread::sleep(WATCH_EVERY);
        // The page asks the same question, and shows a failure.
        if let Ok(waiting) = control.pending() {
            announcer.update(&waiting);
        }
    }
}
