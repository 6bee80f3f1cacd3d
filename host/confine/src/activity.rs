//! Checking that a frozen sandbox really stays still.
//!
//! Freezing is a SIGSTOP, which a program can undo, for example by having a change to a file send it
//! SIGCONT. But the kernel counts each time that a thread is taken off a processor, so one that has run
//! is found out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

/// How long the threads get to stop. On a busy machine, one may wait a while for its turn.
const TIME_TO_STOP: Duration = Duration::from_secs(3);

/// Every thread in the sandbox but those of process 1, read from the sandbox's own `/proc`.
#[derive(Default)]
pub(crate) struct Activity(BTreeMap<PathBuf, Thread>);

#[derive(PartialEq, Eq)]
enum Thread {
    /// With the lines that count its context switches.
    Stopped(Vec<String>),
    /// It is in a system call that no signal interrupts, and will stop when that returns. Or it is dead.
    InKernel,
    Running,
}

impl Activity {
    /// Waits until every thread has stopped.
    pub(crate) fn when_stopped() -> io::Result<Self> {
        let deadline = Instant::now() + TIME_TO_STOP;
        let mut before = Self::now();
        while Instant::now() < deadline {
            // A thread says that it has stopped an instant before the switch is counted.
            thread::sleep(Duration::from_millis(2));
            let now = Self::now();
            if now.0 == before.0 && now.0.values().all(|thread| *thread != Thread::Running) {
                return Ok(now);
            }
            before = now;
        }
        Err(io::Error::other("a process would not stop"))
    }

    /// Fails if any thread has run or been started since.
    pub(crate) fn check_unchanged(&self) -> io::Result<()> {
        let now = Self::now();
        let is_still = |(id, thread): (&PathBuf, &Thread)| {
            *thread == Thread::InKernel || now.0.get(id) == Some(thread)
        };
        if self.0.iter().all(is_still) && now.0.keys().all(|id| self.0.contains_key(id)) {
            return Ok(());
        }
        Err(io::Error::other("a process would not stay stopped"))
    }

    fn now() -> Self {
        let processes = numbered_entries(Path::new("/proc")).filter(|path| !path.ends_with("1"));
        let threads = processes.flat_map(|process| numbered_entries(&process.join("task")));
        Self(threads.filter_map(|id| Some((id.clone(), Thread::read(&id)?))).collect())
    }
}

impl Thread {
    fn read(id: &Path) -> Option<Self> {
        let status = String::from_utf8_lossy(&fs::read(id.join("status")).ok()?).into_owned();
        let state = status.lines().find_map(|line| line.strip_prefix("State:\t"))?;
        let counts = status.lines().filter(|line| line.contains("_ctxt_switches:"));
        Some(match state.chars().next()? {
            'T' | 't' => Self::Stopped(counts.map(str::to_owned).collect()),
            'D' | 'Z' | 'X' => Self::InKernel,
            _ => Self::Running,
        })
    }
}

fn numbered_entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let is_number = |name: &str| name.parse::<u32>().is_ok();
    entries.filter(move |entry| entry.file_name().to_str().is_some_and(is_number)).map(|e| e.path())
}
