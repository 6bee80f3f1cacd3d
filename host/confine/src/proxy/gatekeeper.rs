//! What the proxy asks of whoever decides on connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};

use countersign_consent::Refusal;
use countersign_consent::site::Site;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub trait Gatekeeper: Send + Sync {
    /// Decides on one connection. It has a thread to itself, and may block while a person is asked.
    fn admit(&self, site: &Site, client: &Client) -> Result<Arc<Permit>, Blocked>;

    /// Whether a person has signed for this site. Nobody is asked, and nothing is logged.
    fn is_signed_for(&self, site: &Site) -> bool;

    /// Hears that the proxy has refused a connection which was admitted, because it would have reached
    /// something other than the site.
    fn note_refusal(&self, site: &Site, refusal: &Refusal);
}

/// Why a connection was not admitted, in words for the program that tried it.
pub struct Blocked(pub String);

/// Lets one connection leave the sandbox. The proxy holds it for as long as that connection is open.
pub struct Permit {
    pub(super) revoked: CancellationToken,
    /// Whether a loopback site should get a listener of its own inside the sandbox.
    pub(super) wants_listener: bool,
}

impl Permit {
    pub fn new(wants_listener: bool) -> Arc<Self> {
        Arc::new(Self { revoked: CancellationToken::new(), wants_listener })
    }

    /// Closes the connection.
    pub fn revoke(&self) {
        self.revoked.cancel();
    }
}

/// The program that waits for a decision.
#[derive(Default)]
pub struct Client {
    has_left: AtomicBool,
    deciding_thread: Mutex<Option<Thread>>,
}

impl Client {
    /// Whether it has closed its end. If not, the calling thread is unparked when it does.
    pub fn has_left(&self) -> bool {
        *self.deciding_thread.lock() = Some(thread::current());
        self.has_left.load(Ordering::SeqCst)
    }

    pub(super) fn leave(&self) {
        self.has_left.store(true, Ordering::SeqCst);
        if let Some(thread) = self.deciding_thread.lock().take() {
            thread.unpark();
        }
    }
}
