//! Process 1 of a sandbox. It starts the command, stops and continues every process when told to, and
//! reports how the command ends.
//!
//! It exits when the command does, or when its channel to the host closes, however the host has ended.
//! The kernel then kills all that is left in the sandbox. Nothing inside can signal or trace it.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use countersign_consent::text::quoted;
use rustix::io::retry_on_intr;
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};
use rustix::pty::{self, OpenptFlags};
use serde::{Deserialize, Serialize};

use crate::channel::{Channel, exactly};
use crate::freeze::{continue_all, is_stopped, stop_all};
use crate::syscalls;

/// What a shell reports for a program that it cannot start.
const CANNOT_START: i32 = 127;

/// The first message. It comes with a descriptor for each standard stream that is not the terminal.
///
/// The reply comes with the sandbox's mount and network namespaces, and then the master side of its
/// terminal if it has one.
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) is_terminal: [bool; 3],
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    Execute(Vec<String>),
    Freeze,
    Thaw,
}

/// What has become of a sandbox's command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// It was stopped from inside, as by Ctrl-Z.
    Stopped,
    /// It exited with this code, or with 128 plus the number of the signal that ended it.
    Exited(i32),
}

pub(crate) fn main() -> io::Result<()> {
    // Anywhere else, freezing would stop all of the person's processes.
    if !process::getpid().is_init() {
        return Err(io::Error::other("this is not process 1 of a sandbox"));
    }
    syscalls::close_inherited_on_exec()?;
    let channel = Arc::new(Channel::from_stdin()?);
    let (mounts, network) = (File::open("/proc/self/ns/mnt")?, File::open("/proc/self/ns/net")?);
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;

    let (Setup { is_terminal }, given) = channel.receive()?;
    let (master, terminal) = is_terminal.contains(&true).then(open_terminal).transpose()?.unzip();
    let mut given = given.into_iter();
    let mut streams = Vec::new();
    for is_terminal in is_terminal {
        match terminal.as_ref().filter(|_| is_terminal) {
            Some(terminal) => streams.push(terminal.try_clone()?),
            None => streams.extend(given.next()),
        }
    }
    let mut reply = vec![mounts.as_fd(), network.as_fd()];
    reply.extend(master.as_ref().map(AsFd::as_fd));
    channel.send(&(), &reply)?;
    drop((mounts, network, master));

    let words = loop {
        if let (Order::Execute(words), _) = channel.receive()? {
            break words;
        }
    };
    let Some(command) = start(&words, exactly(streams)?, terminal.as_ref())? else {
        return channel.send(&Event::Exited(CANNOT_START), &[]);
    };
    let is_frozen = Arc::new(AtomicBool::new(false));
    let (from_host, flag) = (channel.clone(), is_frozen.clone());
    let (queue, orders) = mpsc::channel();
    thread::Builder::new().spawn(move || listen(&from_host, &queue))?;
    thread::Builder::new().spawn(move || obey(&orders, &flag))?;
    reap(command, &channel, &is_frozen)
}

/// Opens a terminal of the sandbox's own, and makes it this session's. Returns its master and slave.
fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = pty::openpt(flags)?;
    pty::unlockpt(&master)?;
    let slave = pty::ioctl_tiocgptpeer(&master, flags)?;
    process::ioctl_tiocsctty(&slave)?;
    Ok((master, slave))
}

/// Starts the command as the terminal's foreground job. If it cannot be started, this says so on its
/// standard error and returns none.
fn start(
    words: &[String],
    [input, output, errors]: [OwnedFd; 3],
    terminal: Option<&OwnedFd>,
) -> io::Result<Option<Pid>> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut complaints = File::from(errors.try_clone()?);
    let mut command = Command::new(program);
    command.args(arguments).stdin(input).stdout(output).stderr(errors).process_group(0);
    let job = match command.spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(error) => {
            let program = quoted(program);
            writeln!(
                complaints,
                "countersign: {program} cannot be started in the sandbox: {error}"
            )?;
            return Ok(None);
        }
    };
    if let Some(terminal) = terminal {
        rustix::termios::tcsetpgrp(terminal, job)?;
        // It was stopped if it used the terminal before it had it.
        process::kill_process_group(job, Signal::CONT)?;
    }
    Ok(Some(job))
}

/// Programs inside can make a freeze slow. So another thread obeys the orders, and neither the host nor
/// the end of the sandbox waits for that.
fn listen(channel: &Channel, queue: &Sender<Order>) {
    while channel.receive().is_ok_and(|(order, _)| queue.send(order).is_ok()) {}
    std::process::exit(0);
}

/// Of the orders that are waiting, only the last matters.
fn obey(orders: &Receiver<Order>, is_frozen: &AtomicBool) {
    while let Ok(order) = orders.recv() {
        match orders.try_iter().last().unwrap_or(order) {
            Order::Freeze => {
                is_frozen.store(true, Ordering::SeqCst);
                stop_all();
            }
            Order::Thaw => {
                continue_all();
                is_frozen.store(false, Ordering::SeqCst);
            }
            Order::Execute(_) => {}
        }
    }
}

/// Collects every process that ends, until the command does.
fn reap(command: Pid, channel: &Channel, is_frozen: &AtomicBool) -> io::Result<()> {
    loop {
        let changed = retry_on_intr(|| process::wait(WaitOptions::UNTRACED))?;
        let Some((_, status)) = changed.filter(|(id, _)| *id == command) else { continue };
        if let Some(code) = status.exit_status().or(status.terminating_signal().map(|n| 128 + n)) {
            return channel.send(&Event::Exited(code), &[]);
        }
        if !is_frozen.load(Ordering::SeqCst) && is_stopped(command) {
            channel.send(&Event::Stopped, &[])?;
        }
    }
}
