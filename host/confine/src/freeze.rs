//! Stopping and continuing every process in a sandbox, which only its process 1 may do.
//!
//! An interactive shell that sees its job stop takes the terminal back, as it does after Ctrl-Z. So a
//! shell stops before its jobs, and continues after them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{self, Pid, Signal};

/// How long the other processes may go on while the shells stop.
const TIME_FOR_SHELLS: Duration = Duration::from_millis(500);

pub(crate) fn stop_all() {
    let deadline = Instant::now() + TIME_FOR_SHELLS;
    for shell in shells_with_jobs() {
        let _ = process::kill_process(shell, Signal::STOP);
        let is_awake = || Stat::of(shell).is_some_and(|stat| matches!(stat.state, 'R' | 'S'));
        while is_awake() && Instant::now() < deadline {
            thread::sleep(Duration::from_micros(100));
        }
    }
    // To the kernel, group 1 means every process but this one.
    let _ = process::kill_process_group(Pid::INIT, Signal::STOP);
}

pub(crate) fn continue_all() {
    for id in ids().into_iter().rev().filter_map(Pid::from_raw) {
        let _ = process::kill_process(id, Signal::CONT);
    }
}

/// Whether a process is stopped at this moment.
pub fn is_stopped(id: Pid) -> bool {
    Stat::of(id).is_some_and(|stat| stat.state == 'T')
}

/// The processes that have a child in another group of their own session, oldest first.
fn shells_with_jobs() -> impl Iterator<Item = Pid> {
    let with_stat = |id| Some((id, Stat::of(Pid::from_raw(id)?)?));
    let all: BTreeMap<_, _> = ids().into_iter().filter_map(with_stat).collect();
    let jobs = all.values().filter(|child| {
        let parent = all.get(&child.parent);
        parent.is_some_and(|parent| parent.session == child.session && parent.group != child.group)
    });
    let shells: BTreeSet<_> = jobs.map(|job| job.parent).collect();
    shells.into_iter().filter_map(Pid::from_raw).filter(|shell| !shell.is_init())
}

fn ids() -> BTreeSet<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The start of `/proc/ID/stat`.
struct Stat {
    state: char,
    parent: i32,
    group: i32,
    session: i32,
}

impl Stat {
    fn of(id: Pid) -> Option<Self> {
        let line = fs::read(format!("/proc/{}/stat", id.as_raw_pid())).ok()?;
        // The program's name comes first, in brackets, and may hold any byte.
        let after_name = str::from_utf8(line.rsplit(|byte| *byte == b')').next()?).ok()?;
        let mut fields = after_name.split_whitespace();
        let state = fields.next()?.parse().ok()?;
        let mut number = || fields.next()?.parse().ok();
        Some(Self { state, parent: number()?, group: number()?, session: number()? })
    }
}
