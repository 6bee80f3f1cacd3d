//! A client takes a hook that crashes or hangs to have no objection, so the work is watched.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use countersign_consent::{Reason, Result};

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// The work's own result, or a refusal if it panics or takes longer than this.
pub(crate) fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let failed = |how: &str| Reason::HookFailed.because(format!("the hook {how}"));
    let (sender, result) = mpsc::channel();
    let worker = thread::Builder::new().stack_size(STACK_BYTES);
    worker
        .spawn(move || drop(sender.send(work())))
        .map_err(|error| failed(&format!("could not start: {error}")))?;
    result.recv_timeout(time).map_err(|error| match error {
        RecvTimeoutError::Timeout => failed("did not finish by its deadline"),
        RecvTimeoutError::Disconnected => failed("crashed"),
    })?
}
