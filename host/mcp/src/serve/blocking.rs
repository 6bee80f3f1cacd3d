//! Runs blocking work away from the threads that handle HTTP.

use countersign_consent::Reason;

use super::rejection::Rejection;

/// Runs work that may wait for the ledger or for a server to start.
pub(super) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Rejection> + Send + 'static,
) -> Result<T, Rejection> {
    let panicked = |_| Reason::IoFailed.because("Countersign hit a bug of its own; see its stderr");
    tokio::task::spawn_blocking(work).await.map_err(panicked)?
}
