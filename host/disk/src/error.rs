//! Failures of the file system, as named refusals.

use std::io;

use countersign_consent::{Reason, Refusal};

pub fn disk_full() -> Refusal {
    Reason::StoreFull.because(
        "the state directory cannot be written: its disk or quota is full. Free some space.",
    )
}

/// Names a failure to read or write the file called `what`.
pub fn io_refusal(what: impl std::fmt::Display, error: &io::Error) -> Refusal {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            disk_full()
        }
        _ => Reason::IoFailed.because(format!("{what}: {error}")),
    }
}
