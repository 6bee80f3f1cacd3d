//! Finding the process that keeps the database locked, so that a refusal can name it.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use countersign_consent::{Reason, Refusal};
use parking_lot::Mutex;
use rustix::process::{Flock, FlockOffsetType, FlockType, Pid, fcntl_getlk};

/// The bytes that SQLite locks, as its file format documents them: the suffix of the file, the first
/// byte and the length. A writer holds the first of these, and a process that closes the database the last.
const LOCKS: [(&str, u64, u64); 3] = [("-shm", 120, 1), ("-shm", 121, 2), ("", 0x4000_0000, 512)];

/// Closing any descriptor of a file drops all of this process's POSIX locks on it, SQLite's included.
/// So a file that was opened here stays open, and is used again.
static OPENED: Mutex<Vec<File>> = Mutex::new(Vec::new());

/// Adds the holder's process id to a `store-busy` refusal. Any other refusal is returned as it is.
pub(super) fn name_holder(refusal: Refusal, database: &Path) -> Refusal {
    if refusal.reason != Reason::StoreBusy {
        return refusal;
    }
    match LOCKS.iter().find_map(|lock| holder_of(database, lock)) {
        Some(pid) => Reason::StoreBusy.because(format!(
            "the database stayed locked for 5 s, and process {pid} holds the lock. If that process is \
             stopped, continue it with `kill -CONT {pid}`, or end it.",
            pid = pid.as_raw_nonzero()
        )),
        None => refusal,
    }
}

fn holder_of(database: &Path, &(suffix, start, length): &(&str, u64, u64)) -> Option<Pid> {
    let mut path = database.as_os_str().to_owned();
    path.push(suffix);
    let wanted = Path::new(&path).metadata().ok()?;
    let is_wanted = |file: &File| {
        file.metadata()
            .is_ok_and(|found| (found.dev(), found.ino()) == (wanted.dev(), wanted.ino()))
    };
    let mut opened = OPENED.lock();
    if !opened.iter().any(is_wanted) {
        opened.push(File::open(&path).ok()?);
    }
    // Only an exclusive lock is in the way of a read lock, so ordinary readers are never named.
    let (typ, offset_type) = (FlockType::ReadLock, FlockOffsetType::Set);
    let probe = Flock { start, length, pid: None, typ, offset_type };
    fcntl_getlk(opened.iter().find(|file| is_wanted(file))?, &probe).ok()??.pid
}
