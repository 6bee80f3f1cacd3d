//! Answering providers' requests from somewhere other than the network, as `countersign test` does.

use std::sync::Arc;
use std::time::Duration;

pub use countersign_components::wit::Response;
use countersign_consent::route::Request;
use parking_lot::RwLock;

/// This is global, so that no gate or surface in the process can miss the replacement and reach the
/// real network.
static REPLACEMENT: RwLock<Option<Arc<dyn Transport>>> = RwLock::new(None);

pub trait Transport: Send + Sync {
    /// `request` has passed the route checks, and has no credential. The reply is scrubbed, retried and
    /// redirected as a real one would be.
    fn exchange(
        &self,
        request: &Request,
        body: &[u8],
        purpose: Purpose,
    ) -> Result<Response, TransportError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A reader's or a preparer's request.
    Read,
    /// A reader's request for the name of an item, to show at a prompt.
    Label,
    /// What is sent only once: a planned request, or one for an OAuth token.
    Write,
}

/// Why there is no reply. The text holds nothing of the request.
#[derive(Debug)]
pub enum TransportError {
    NotSent(String),
    /// The service may have got the request.
    Lost(String),
    TooLarge,
}

impl std::fmt::Display for TransportError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotSent(why) => write!(f, "could not be reached ({why})"),
            Self::Lost(why) => write!(f, "gave no whole reply ({why})"),
            Self::TooLarge => write!(f, "sent a reply past the limit of 32 MiB"),
        }
    }
}

/// From now on, every request of a provider in this process goes to `transport`. Another can take its
/// place, but there is no way back to the network.
pub fn replace_network(transport: Arc<dyn Transport>) {
    *REPLACEMENT.write() = Some(transport);
}

pub(crate) fn replacement() -> Option<Arc<dyn Transport>> {
    REPLACEMENT.read().clone()
}

/// Skips the pause when the replies are recorded, so that a scenario with retries stays fast.
pub(crate) fn wait_before_retry(time: Duration) {
    if replacement().is_none() {
        std::thread::sleep(time);
    }
}
