//! Waking the calls that wait, in any process. SQLite has no notifications, so a writer rewrites one
//! small file after its commit, and each process that has a waiting call watches that file's folder.

use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use countersign_consent::{Reason, Result};
use notify::{Config, PollWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use crate::calls::Subscription;
use crate::directory::StateDir;
use crate::random::random;

const FOLDER: &str = "changes";
const SIGNAL: &str = "changes/signal";

/// How often the file is read where the system will not watch it, as when a user's watches have run out.
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Wakes every subscriber. If this fails, they find the change when their own timeouts run out.
pub(super) fn announce(dir: &StateDir) {
    // The first subscriber makes the file, so without it there is nobody to wake.
    if let Ok(signal) = std::fs::OpenOptions::new().write(true).open(dir.path().join(SIGNAL)) {
        let _ = signal.write_all_at(&random::<8>(), 0);
    }
}

/// The subscribers of one handle share a watcher, which ends with the last of them.
#[derive(Default)]
pub(super) struct Changes(Mutex<Weak<Watch>>);

type Threads = Arc<Mutex<Vec<Thread>>>;

struct Watch {
    threads: Threads,
    _watcher: Mutex<Box<dyn Watcher + Send>>,
}

struct Subscriber {
    watch: Arc<Watch>,
    thread: Thread,
}

impl Changes {
    pub(super) fn subscribe(&self, dir: &StateDir) -> Result<Subscription> {
        let mut shared = self.0.lock();
        let watch = match shared.upgrade() {
            Some(watch) => watch,
            None => Arc::new(Watch::start(dir)?),
        };
        *shared = Arc::downgrade(&watch);
        watch.threads.lock().push(thread::current());
        Ok(Subscription { _guard: Box::new(Subscriber { watch, thread: thread::current() }) })
    }
}

impl Watch {
    fn start(dir: &StateDir) -> Result<Self> {
        if let Err(refusal) = dir.create_file(SIGNAL)
            && !dir.has(SIGNAL)
        {
            return Err(refusal);
        }
        let (folder, threads) = (dir.path().join(FOLDER), Threads::default());
        let watch = |mut watcher: Box<dyn Watcher + Send>| {
            watcher.watch(&folder, RecursiveMode::NonRecursive).map(|()| watcher)
        };
        let polling =
            Config::default().with_poll_interval(POLL_INTERVAL).with_compare_contents(true);
        let watcher = notify::recommended_watcher(waker(&threads))
            .and_then(|watcher| watch(Box::new(watcher)))
            .or_else(|_| watch(Box::new(PollWatcher::new(waker(&threads), polling)?)))
            .map_err(|error| {
                Reason::IoFailed.because(format!("cannot watch {}: {error}", folder.display()))
            })?;
        Ok(Self { threads, _watcher: Mutex::new(watcher) })
    }
}

fn waker(threads: &Threads) -> impl FnMut(notify::Result<notify::Event>) + Send + use<> {
    let threads = threads.clone();
    move |event| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            threads.lock().iter().for_each(Thread::unpark);
        }
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        let mut threads = self.watch.threads.lock();
        if let Some(index) = threads.iter().position(|thread| thread.id() == self.thread.id()) {
            threads.swap_remove(index);
        }
    }
}
