//! Relaying between the person's terminal and the sandbox's own.
//!
//! The agent never holds the person's terminal, so it cannot type into it. Keys such as Ctrl-C pass
//! through as bytes, and the sandbox's terminal turns them into signals.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::Duration;

use countersign_confine::is_stopped;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Signal};
use rustix::stdio::{stderr, stdin};
use rustix::termios::{self, OptionalActions, Termios};

const ENTER_FULL_SCREEN: &[u8] = b"\x1b[?1049h";
const LEAVE_FULL_SCREEN: &[u8] = b"\x1b[?1049l";
/// Plain text, a visible cursor, and no reports of the mouse, focus, pastes or extended keys.
const RESET_MODES: &[u8] = b"\x1b[0m\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<u";

/// Time for the terminal to answer any question that the agent has put to it. The answers are then
/// thrown away, since the person's shell would take them for typing.
const TIME_FOR_ANSWERS: Duration = Duration::from_millis(30);
const SHELL_POLL: Duration = Duration::from_millis(50);

/// What writes to the person's terminal. It may add a bell or a title of its own, but only from `take`
/// until `give_back`.
pub trait Screen {
    fn take(&self);

    /// The output may stop in the middle of a character or an escape sequence.
    fn show(&self, output: &[u8]);

    fn give_back(&self);
}

/// The person's terminal, in raw mode until this is dropped.
pub(crate) struct Relay<'a> {
    screen: &'a dyn Screen,
    /// The master side of the sandbox's terminal.
    master: OwnedFd,
    original: Termios,
    /// Gets a byte when the window changes size, or when there is an order.
    wake_up: UnixStream,
    /// What has been typed, and not yet taken by the sandbox.
    typed: Vec<u8>,
    has_input: bool,
    is_full_screen: bool,
}

/// Why [`Relay::relay`] has returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Suspend,
    Finish,
}

impl<'a> Relay<'a> {
    /// Also returns a socket. Write a byte to it after sending an order.
    pub(crate) fn new(master: OwnedFd, screen: &'a dyn Screen) -> io::Result<(Self, UnixStream)> {
        let original = termios::tcgetattr(stdin())?;
        termios::tcsetattr(&master, OptionalActions::Now, &original)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let (wake_up, waker) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(signal_hook::consts::SIGWINCH, waker.try_clone()?)?;
        let typed = Vec::new();
        let relay = Self {
            screen,
            master,
            original,
            wake_up,
            typed,
            has_input: true,
            is_full_screen: false,
        };
        relay.take_terminal()?;
        Ok((relay, waker))
    }

    fn take_terminal(&self) -> io::Result<()> {
        let mut raw = self.original.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Drain, &raw)?;
        self.copy_size();
        self.screen.take();
        Ok(())
    }

    fn give_back_terminal(&self) {
        thread::sleep(TIME_FOR_ANSWERS);
        let _ = termios::tcsetattr(stdin(), OptionalActions::Flush, &self.original);
    }

    fn copy_size(&self) {
        let _ =
            termios::tcgetwinsize(stdin()).map(|size| termios::tcsetwinsize(&self.master, size));
    }

    /// Relays until there is an order.
    pub(crate) fn relay(&mut self, orders: &Receiver<Order>) -> Order {
        let mut has_output = true;
        loop {
            if let Ok(order) = orders.try_recv() {
                while self.show_output() == Ok(true) {}
                return order;
            }
            let (input, wake_up) = (stdin(), &self.wake_up);
            let writable = if self.typed.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
            let mut files = vec![PollFd::new(wake_up, PollFlags::IN)];
            let wants_input = self.has_input && self.typed.is_empty();
            files.extend(wants_input.then(|| PollFd::new(&input, PollFlags::IN)));
            files.extend(has_output.then(|| PollFd::new(&self.master, PollFlags::IN | writable)));
            if poll(&mut files, None).is_err() {
                continue;
            }
            let is_ready = |index: usize| !files[index].revents().is_empty();
            let (is_woken, has_keys) = (is_ready(0), wants_input && is_ready(1));
            if is_woken {
                let _ = (&self.wake_up).read(&mut [0; 64]);
                self.copy_size();
            }
            if has_keys {
                self.read_keys();
            }
            if !self.typed.is_empty() {
                self.typed.drain(..rustix::io::write(&self.master, &self.typed).unwrap_or(0));
            }
            has_output = has_output && self.show_output().is_ok();
        }
    }

    fn read_keys(&mut self) {
        let mut buffer = [0; 4096];
        match rustix::io::read(stdin(), &mut buffer) {
            Ok(length @ 1..) => self.typed.extend(&buffer[..length]),
            Err(Errno::INTR | Errno::AGAIN) => {}
            Ok(0) | Err(_) => self.has_input = false,
        }
    }

    /// Returns whether there was any. Fails once nothing in the sandbox has its terminal open.
    fn show_output(&mut self) -> Result<bool, Errno> {
        let mut buffer = [0; 16_384];
        let output = match rustix::io::read(&self.master, &mut buffer) {
            Ok(0) => return Err(Errno::IO),
            Ok(length) => &buffer[..length],
            Err(Errno::INTR | Errno::AGAIN) => return Ok(false),
            Err(error) => return Err(error),
        };
        let switches = [ENTER_FULL_SCREEN, LEAVE_FULL_SCREEN];
        let mut parts = output.windows(ENTER_FULL_SCREEN.len());
        if let Some(switch) = parts.rfind(|part| switches.contains(part)) {
            self.is_full_screen = switch == ENTER_FULL_SCREEN;
        }
        self.screen.show(output);
        Ok(true)
    }

    /// Undoes what a program that was killed had no chance to.
    pub(crate) fn reset_screen(&self) {
        if self.is_full_screen {
            self.screen.show(LEAVE_FULL_SCREEN);
        }
        self.screen.show(RESET_MODES);
        self.screen.show(b"\r\n");
    }

    /// Gives the terminal back to the person's shell, and returns once they resume the job.
    ///
    /// The shell sees the parent process stop. This one goes on, so that a pause or an expiry still ends
    /// the run, and `has_ended` then cuts the wait short.
    pub(crate) fn suspend(&self, has_ended: impl Fn() -> bool) {
        let Some(parent) = process::getppid() else { return };
        self.screen.give_back();
        self.give_back_terminal();
        loop {
            // Where no shell has job control, the kernel discards this and the parent does not stop.
            let _ = process::kill_current_process_group(Signal::TSTP);
            thread::sleep(SHELL_POLL);
            while is_stopped(parent) && !has_ended() {
                thread::sleep(SHELL_POLL);
            }
            if is_in_foreground() || has_ended() {
                break;
            }
        }
        if is_in_foreground() {
            let _ = self.take_terminal();
        }
    }
}

impl Drop for Relay<'_> {
    fn drop(&mut self) {
        self.screen.give_back();
        if is_in_foreground() {
            self.give_back_terminal();
        }
    }
}

pub(crate) fn is_in_foreground() -> bool {
    termios::tcgetpgrp(stderr()) == Ok(process::getpgrp())
}
