//! Stopping and continuing every process in a sandbox, which only its process 1 may do.
//!
//! An interactive shell that sees its job stop takes the terminal back, as it does after Ctrl-Z. So a
//! shell stops before its jobs, and continues after them.

use std::collections::{HashMap, HashSet};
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
    for (id, _) in oldest_first().into_iter().rev() {
        let _ = process::kill_process(id, Signal::CONT);
    }
}

/// Whether a process is stopped at this moment.
pub fn is_stopped(id: Pid) -> bool {
    Stat::of(id).is_some_and(|stat| stat.state == 'T')
}

/// The processes that have a child in another group of their own session, oldest first.
fn shells_with_jobs() -> Vec<Pid> {
    let all = oldest_first();
    let by_id: HashMap<_, _> = all.iter().map(|(id, stat)| (id.as_raw_pid(), stat)).collect();
    let is_job = |child: &&Stat| {
        let parent = by_id.get(&child.parent);
        parent.is_some_and(|parent| parent.session == child.session && parent.group != child.group)
    };
    let shells: HashSet<_> = by_id.values().copied().filter(is_job).map(|job| job.parent).collect();
    all.iter().map(|(id, _)| *id).filter(|id| shells.contains(&id.as_raw_pid())).collect()
}

/// Every process but this one. Their ids do not give their ages, because ids wrap round.
fn oldest_first() -> Vec<(Pid, Stat)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let others = ids.filter(|id| !id.is_init());
    let mut all: Vec<_> = others.filter_map(|id| Some((id, Stat::of(id)?))).collect();
    all.sort_by_key(|(id, stat)| (stat.started, id.as_raw_pid()));
    all
}

/// Some fields of `/proc/ID/stat`.
struct Stat {
    state: char,
    parent: i32,
    group: i32,
    session: i32,
    /// In clock ticks since the machine started.
    started: u64,
}

impl Stat {
    fn of(id: Pid) -> Option<Self> {
        let line = fs::read(format!("/proc/{}/stat", id.as_raw_pid())).ok()?;
        // The program's name comes first, in brackets, and may hold any byte.
        let after_name = str::from_utf8(line.rsplit(|byte| *byte == b')').next()?).ok()?;
        let fields: Vec<_> = after_name.split_whitespace().collect();
        Some(Self {
            state: fields.first()?.parse().ok()?,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
        })
    }
}
