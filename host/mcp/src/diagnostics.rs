//! Standard error for a host. A client may never read it, so nothing here waits: what it is too slow for
//! is dropped.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::{LazyLock, mpsc};

/// Each write is passed on whole, or not at all.
pub struct Diagnostics;

static QUEUE: LazyLock<mpsc::SyncSender<Vec<u8>>> = LazyLock::new(|| {
    let (sender, queue) = mpsc::sync_channel::<Vec<u8>>(256);
    std::thread::spawn(move || {
        // A handle of its own, so that being stuck here does not hold the process's lock on stderr.
        let mut out = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        queue.iter().try_for_each(|bytes| out.write_all(&bytes))
    });
    sender
});

impl Write for Diagnostics {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = QUEUE.try_send(bytes.to_vec());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
