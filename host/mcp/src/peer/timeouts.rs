//! How long a server gets. Every limit follows from one setting, `COUNTERSIGN_SERVER_TIMEOUT`.

use std::sync::LazyLock;
use std::time::Duration;

const VARIABLE: &str = "COUNTERSIGN_SERVER_TIMEOUT";
/// The longest that any common client waits for a call by default.
const DEFAULT: Duration = Duration::from_secs(600);
const MINUTE: Duration = Duration::from_secs(60);

pub(super) static TIMEOUTS: LazyLock<Timeouts> = LazyLock::new(|| Timeouts::new(configured()));

#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    /// How often the others are checked.
    pub(super) tick: Duration,
    /// The silence after which a server is pinged.
    pub(super) ping: Duration,
    /// The silence after which a server has hung. It is long, because a server with one thread cannot
    /// answer a ping while it works on a call.
    pub(super) silence: Duration,
    /// For a request after a reply that may have been its own, on a server that does answer pings.
    pub(super) after_damaged_reply: Duration,
    /// For a call without progress, on a server that does answer pings.
    pub(super) call: Duration,
    /// For the handshake, before which a server may have to download itself.
    pub(super) start: Duration,
    /// For `server/discover`, from when the server has read it.
    pub(super) probe: Duration,
    /// For any other request.
    pub(super) request: Duration,
}

impl Timeouts {
    pub(super) fn new(silence: Duration) -> Self {
        Self {
            tick: (silence / 200).min(Duration::from_secs(1)),
            ping: silence / 40,
            silence,
            after_damaged_reply: silence / 20,
            call: silence * 6,
            start: (silence / 5).max(silence.min(2 * MINUTE)),
            probe: (silence / 2).min(MINUTE / 4),
            request: (silence / 10).max(silence.min(MINUTE)),
        }
    }
}

fn configured() -> Duration {
    let Some(text) = std::env::var_os(VARIABLE).filter(|text| !text.is_empty()) else {
        return DEFAULT;
    };
    match text.to_str().and_then(|text| text.trim().parse::<u32>().ok()) {
        Some(seconds @ 1..) => Duration::from_secs(seconds.into()),
        _ => {
            tracing::warn!("{VARIABLE} is ignored: it must be a whole number of seconds above 0");
            DEFAULT
        }
    }
}
