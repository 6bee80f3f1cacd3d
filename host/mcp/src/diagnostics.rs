//! Standard error for a host. A client may never read it, so writes never block: they are queued,
//! and dropped when the queue is full.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use countersign_consent::text::visible;

/// Each write is passed on whole, or not at all.
pub struct Diagnostics;

impl Diagnostics {
    /// Gives what is queued a moment to be written, before the process ends.
    pub fn drain() {
        let deadline = Instant::now() + Duration::from_millis(200);
        while UNWRITTEN.load(Ordering::SeqCst) > 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

static UNWRITTEN: AtomicUsize = AtomicUsize::new(0);

static QUEUE: LazyLock<mpsc::SyncSender<Vec<u8>>> = LazyLock::new(|| {
    let (sender, queue) = mpsc::sync_channel::<Vec<u8>>(256);
    std::thread::spawn(move || {
        // Use a duplicate descriptor, so that a blocked write does not hold the process's stderr
        // lock.
        let mut out = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        queue.iter().try_for_each(|bytes| {
            out.write_all(&bytes).map(|()| UNWRITTEN.fetch_sub(1, Ordering::SeqCst)).map(drop)
        })
    });
    sender
});

impl Write for Diagnostics {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        UNWRITTEN.fetch_add(1, Ordering::SeqCst);
        if QUEUE.try_send(bytes.to_vec()).is_err() {
            UNWRITTEN.fetch_sub(1, Ordering::SeqCst);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads a server's stderr to its end, and passes on each line with its control characters escaped.
pub fn for_each_error_line(errors: impl Read, mut show: impl FnMut(&str)) -> io::Result<()> {
    let mut errors = BufReader::new(errors);
    loop {
        let mut line = Vec::new();
        if errors.by_ref().take(4096).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        show(&visible(String::from_utf8_lossy(&line).trim_end()));
    }
}
