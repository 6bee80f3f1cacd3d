//! Naming the process that started this one, so that a client's hook and hosts can find one another.

use std::fs;
use std::os::unix::process::parent_id;
use std::process::Command;

use countersign_consent::Digest;

/// A name for the parent process. It includes the process's start time, because the ledger keeps the name
/// after the process has ended and its id may then be used again.
pub(crate) fn name() -> String {
    let pid = parent_id();
    let started = start_by_proc(pid).or_else(|| start_by_ps(pid));
    Digest::of_value(&(pid, started)).hex()
}

/// Linux counts that time from the boot, and a process's number means something only in its namespace.
fn start_by_proc(pid: u32) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The second field is the program's name, which can hold spaces. The time is the twenty-second.
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().nth(19)?;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    Some(format!("{} {} {ticks}", boot.trim(), namespace.display()))
}

/// For macOS. A client gives its hook and its hosts different variables, so `ps` gets none of them.
fn start_by_ps(pid: u32) -> Option<String> {
    let arguments = ["-o", "lstart=", "-p", &pid.to_string()];
    let output = Command::new("/bin/ps").args(arguments).env_clear().env("TZ", "UTC").output();
    let output = output.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
