//! Ceilings on a plugin's size, memory, time and replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use wasmtime::{Engine, ResourceLimiter, bail};

pub const MAX_COMPONENT_BYTES: usize = 64 << 20;
const MAX_MEMORY_BYTES: usize = 256 << 20;
const MAX_TIME: Duration = Duration::from_secs(2);
/// What the host may spend on opening and judging files for one instance.
const MAX_FILE_TIME: Duration = Duration::from_secs(30);

/// For an answer that only describes a call.
pub(crate) const MAX_DESCRIPTION_BYTES: usize = 4 << 20;
/// For a read's result or a plan, which may carry content.
pub(crate) const MAX_CONTENT_BYTES: usize = 32 << 20;

const TICK: Duration = Duration::from_millis(20);

/// What one instance has used. Time is a thread's own, so it is paused to pass to another thread.
pub(crate) struct Budget {
    memory: usize,
    /// The time that was used before `started`.
    earlier: Duration,
    started: Duration,
    file_time: Duration,
}

impl Budget {
    pub(crate) fn new() -> Self {
        Self {
            memory: 0,
            earlier: Duration::ZERO,
            started: processor_time(),
            file_time: Duration::ZERO,
        }
    }

    pub(crate) fn pause(&mut self) {
        self.earlier = self.used();
    }

    pub(crate) fn resume(&mut self) {
        self.started = processor_time();
    }

    fn used(&self) -> Duration {
        self.earlier.saturating_add(processor_time().saturating_sub(self.started))
    }

    /// Processor time is counted, so neither a busy machine nor a slow service is held against it.
    pub(crate) fn check_time(&self) -> wasmtime::Result<()> {
        if self.used() > MAX_TIME {
            bail!("it ran past the limit of {} s", MAX_TIME.as_secs());
        }
        Ok(())
    }

    /// Does work of the host's that has limits of its own, and is not held against the plugin.
    pub(crate) fn excuse<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.pause();
        let done = work();
        self.resume();
        done
    }

    /// Reads files for the plugin. That has its own limit, so that a policy with many rules to check does
    /// not make a plugin fail.
    pub(crate) fn read_files<T>(&mut self, work: impl FnOnce() -> T) -> wasmtime::Result<T> {
        if self.file_time > MAX_FILE_TIME {
            bail!("it read files past the limit of {} s", MAX_FILE_TIME.as_secs());
        }
        let began = processor_time();
        let done = self.excuse(work);
        self.file_time += processor_time().saturating_sub(began);
        Ok(done)
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(bytes);
        if self.memory > MAX_MEMORY_BYTES {
            bail!("it asked for more than the limit of {} MiB of memory", MAX_MEMORY_BYTES >> 20);
        }
        Ok(true)
    }
}

impl ResourceLimiter for Budget {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        256
    }

    fn tables(&self) -> usize {
        64
    }

    fn memories(&self) -> usize {
        8
    }
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or(Duration::MAX)
}

/// Interrupts running plugins so that they check their time. It sleeps while none runs.
pub(crate) struct Ticker {
    activity: Arc<Activity>,
    thread: Thread,
}

#[derive(Default)]
struct Activity {
    running: AtomicUsize,
    /// Set by each new instance, so that a burst of short calls wakes the thread only once.
    lately: AtomicBool,
}

/// Ticks go on for as long as one of these exists.
pub(crate) struct Running(Arc<Activity>);

impl Ticker {
    pub(crate) fn start(engine: &Engine) -> std::io::Result<Arc<Self>> {
        let activity = Arc::new(Activity::default());
        let (engine, seen) = (engine.weak(), Arc::downgrade(&activity));
        let tick = move || {
            while let Some(wanted) = seen.upgrade().map(|activity| activity.wants_tick()) {
                if wanted {
                    thread::sleep(TICK);
                    engine.upgrade().inspect(Engine::increment_epoch);
                } else {
                    thread::park();
                }
            }
        };
        let thread = thread::Builder::new().name("plugin-ticker".into()).spawn(tick)?;
        Ok(Arc::new(Self { activity, thread: thread.thread().clone() }))
    }

    pub(crate) fn run(&self) -> Running {
        self.activity.running.fetch_add(1, Ordering::SeqCst);
        if !self.activity.lately.swap(true, Ordering::SeqCst) {
            self.thread.unpark();
        }
        Running(self.activity.clone())
    }
}

impl Activity {
    fn wants_tick(&self) -> bool {
        self.lately.swap(false, Ordering::SeqCst) || self.running.load(Ordering::SeqCst) > 0
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Drop for Ticker {
    /// Lets go of the shared state first, so that the thread wakes to find it gone.
    fn drop(&mut self) {
        self.activity = Arc::default();
        self.thread.unpark();
    }
}
