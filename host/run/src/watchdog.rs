//! The process that the person's shell starts. It starts the host as its child, and each watches the
//! other: if this one is killed the host ends the run, and if the host is killed this one cleans up.
//!
//! It is also the process that stops at Ctrl-Z, so that the host never has to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use countersign_consent::Result;
use countersign_disk::io_refusal;
use countersign_disk::paths::{self, Disk};
use countersign_disk::project::private_folder;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use rustix::stdio::stdin;
use rustix::termios::{self, OptionalActions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::folders::Folders;
use crate::request::Request;
use crate::{recovery, terminal};

/// Set in the host, to the person's own `PATH`.
const PERSONS_PATH: &str = "COUNTERSIGN_RUN_PATH";

const RECOVERY_ARGUMENT: &str = "--run-recovery";

pub(crate) const ENDING_SIGNALS: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

/// How long the sandboxes of a dead host get to go. They need only an instant.
const TIME_TO_DIE: Duration = Duration::from_secs(2);

/// Whether this process is the host. If so, it will be told when the watchdog dies.
pub fn become_host() -> bool {
    let is_host = env::var_os(PERSONS_PATH).is_some();
    if is_host {
        let _ = process::set_parent_process_death_signal(Some(Signal::HUP));
    }
    is_host
}

/// The environment as the person set it, in either process. Variables that are not UTF-8 are left out.
pub fn persons_environment() -> BTreeMap<String, String> {
    let as_text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    let mut environment: BTreeMap<_, _> = env::vars_os().filter_map(as_text).collect();
    if let Some(path) = environment.remove(PERSONS_PATH) {
        environment.insert("PATH".to_owned(), path);
    }
    environment
}

/// Starts the host with this process's own arguments, and returns its exit code.
pub fn watch(request: &Request) -> Result<i32> {
    let failed = |error| io_refusal("the run's host cannot be started", &error);
    let folders = Folders::of(request)?;
    let persons_path = env::var("PATH").unwrap_or_default();
    let terminal_modes = termios::tcgetattr(stdin());
    let mut signals = Signals::new(ENDING_SIGNALS).map_err(failed)?;
    let _ = process::set_child_subreaper(Some(process::getpid()));

    let mut command = Command::new(env::current_exe().map_err(failed)?);
    command.arg0("countersign").args(env::args_os().skip(1));
    let path = safe_path(&persons_path, &folders);
    command.env("PATH", &path).env(PERSONS_PATH, persons_path);
    let id = Pid::from_child(&command.spawn().map_err(failed)?);
    let pass_on = move || {
        for signal in signals.forever().filter_map(Signal::from_named_raw) {
            let _ = process::kill_process(id, signal);
        }
    };
    thread::Builder::new().spawn(pass_on).map_err(failed)?;

    let status = wait_for_host(id).map_err(failed)?;
    let signal = status.terminating_signal();
    let code = status.exit_status().unwrap_or(128 + signal.unwrap_or_default());
    if request.is_dry {
        return Ok(code);
    }
    if signal.is_some() {
        wait_for_orphans();
    }
    if let Some(modes) = terminal_modes.ok().filter(|_| terminal::is_in_foreground()) {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &modes);
    }
    if recovery::is_needed(&private_folder(&request.state_directory, &folders.project)) {
        // This process has the person's PATH, and the agent may have replaced the binary's file by now.
        let mut command = Command::new("/proc/self/exe");
        command.arg(RECOVERY_ARGUMENT).arg(&request.state_directory).arg(&folders.project);
        command.env("PATH", path).current_dir("/").status().map_err(failed)?;
    }
    Ok(code)
}

/// If the watchdog has started this process to clean up after a host, does that and returns the lines
/// to show the person.
pub fn run_as_recovery() -> Option<Vec<String>> {
    let [argument, state_directory, project] =
        env::args_os().skip(1).collect::<Vec<_>>().try_into().ok()?;
    if argument != RECOVERY_ARGUMENT {
        return None;
    }
    let finished = recovery::finish(state_directory.as_ref(), &project.to_string_lossy());
    Some(finished.unwrap_or_else(|refusal| vec![refusal.to_string()]))
}

/// The person's `PATH`, without the folders in which an agent could have put a `git` or a `bwrap`.
fn safe_path(path: &str, folders: &Folders) -> String {
    let is_safe = |entry: &&str| {
        let is_safe_spelling = |path: &str| !folders.may_be_agents(path);
        paths::real(&Disk, entry).is_ok_and(|facts| is_safe_spelling(&facts.real))
            && is_safe_spelling(&paths::normalize(entry))
    };
    let safe: Vec<_> = path.split(':').filter(is_safe).collect();
    if safe.is_empty() { "/nonexistent".to_owned() } else { safe.join(":") }
}

/// The host's orphans become this process's children, so those are collected on the way.
fn wait_for_host(host: Pid) -> io::Result<WaitStatus> {
    loop {
        match rustix::io::retry_on_intr(|| process::wait(WaitOptions::empty()))? {
            Some((id, status)) if id == host => return Ok(status),
            _ => {}
        }
    }
}

fn wait_for_orphans() {
    let deadline = Instant::now() + TIME_TO_DIE;
    while Instant::now() < deadline {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => thread::sleep(Duration::from_millis(5)),
            Err(_) => return,
        }
    }
}
