//! Failures of SQLite, as named refusals.

use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::disk_full;
use rusqlite::ErrorCode;
use rusqlite::ffi::{SQLITE_IOERR_SHMSIZE, SQLITE_IOERR_WRITE};

pub(crate) const RESTORE: &str = "Bring back a backup with `countersign restore FILE`.";

pub(crate) fn busy() -> Refusal {
    Reason::StoreBusy.because("another process has held the database for 5 s. Try again.")
}

pub(crate) fn damaged(what: impl std::fmt::Display) -> Refusal {
    Reason::StateDamaged.because(format!("the stored state is damaged ({what}). {RESTORE}"))
}

pub(crate) trait OrRefuse<T> {
    fn or_refuse(self) -> Result<T>;
}

impl<T> OrRefuse<T> for rusqlite::Result<T> {
    fn or_refuse(self) -> Result<T> {
        self.map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => busy(),
            Some(ErrorCode::DiskFull) => disk_full(),
            // SQLite reports a quota, a size limit or no room for its index in these ways.
            _ if matches!(
                error.sqlite_extended_error_code(),
                Some(SQLITE_IOERR_WRITE | SQLITE_IOERR_SHMSIZE)
            ) =>
            {
                disk_full()
            }
            Some(
                ErrorCode::SystemIoFailure
                | ErrorCode::CannotOpen
                | ErrorCode::ReadOnly
                | ErrorCode::PermissionDenied,
            ) => Reason::IoFailed.because(format!(
                "the database cannot be used ({error}). Check its disk's space and permissions."
            )),
            _ => damaged(error),
        })
    }
}
