//! Making indexes on a background thread, so that a search seldom has to make one.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use countersign_consent::Result;
use parking_lot::Mutex;

use super::block::Block;
use super::files;
use super::log::Log;
use crate::directory::StateDir;

/// Its thread runs only while there is an index to make. Dropping it waits for the index that is being
/// made, so that processes as brief as a hook keep the newest blocks indexed too.
pub(in crate::sqlite) struct Indexer {
    home: PathBuf,
    thread: Mutex<Option<JoinHandle<()>>>,
    stopping: Arc<AtomicBool>,
}

impl Indexer {
    pub(in crate::sqlite) fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), thread: Mutex::default(), stopping: Arc::default() }
    }

    /// Every commit calls this. It does nothing unless the commit has filled a block.
    pub(in crate::sqlite) fn log_grew(&self, entries_before: u64, entries: u64) {
        if Block::after(entries) != Block::after(entries_before) {
            self.catch_up();
        }
    }

    pub(super) fn catch_up(&self) {
        let mut thread = self.thread.lock();
        if thread.as_ref().is_some_and(|thread| !thread.is_finished()) {
            return;
        }
        let (home, stopping) = (self.home.clone(), self.stopping.clone());
        let work = move || {
            if let Err(refusal) = index_missing(&home, &stopping) {
                tracing::debug!(reason = %refusal.reason, "the history was not indexed");
            }
        };
        *thread = std::thread::Builder::new().name("indexer".into()).spawn(work).ok();
    }
}

impl Drop for Indexer {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.get_mut().take() {
            let _ = thread.join();
        }
    }
}

fn index_missing(home: &Path, stopping: &AtomicBool) -> Result<()> {
    let dir = StateDir::open(home)?;
    let log = Log::open(&dir)?;
    let index = |block| match files::build(&log, block)? {
        Some(bytes) => files::store(&dir, block, &bytes),
        None => Ok(()),
    };
    let mut blocks = Block::all_full(log.length()?);
    // After a restore, the block that has just filled can have a file from the log that was replaced.
    if let Some(newest) = blocks.next_back()
        && files::with_stored(&dir, &log, newest, |_| ())?.is_none()
    {
        index(newest)?;
    }
    // A search starts from the newest block, so starting from the oldest shares the work with it.
    let blocks = blocks.take_while(|_| !stopping.load(Ordering::Relaxed));
    blocks.filter(|block| !files::exists(&dir, *block)).try_for_each(index)
}
