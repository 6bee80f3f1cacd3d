//! A running sandbox, as the host holds it.
//!
//! ```text
//! host ─┬─ bwrap ── init (process 1) ── the command
//!       └─ helper (mounts and sockets)
//! ```
//!
//! The init and the helper are this same binary. Each ends when its channel to the host closes.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};

use countersign_consent::{Reason, Refusal, Result};
use parking_lot::Mutex;

use crate::bubblewrap::Bubblewrap;
use crate::channel::{Channel, exactly};
use crate::covers::Cover;
use crate::helper::{self, Request};
use crate::init::{self, Event, Order, Setup};
use crate::layout::{Layout, Mount};

/// Where this binary is, inside every sandbox.
pub const BINARY: &str = "/run/countersign/bin/countersign";
/// A folder in memory that holds the binary, the covers' files and the agent's socket.
const OWN_FOLDER: &str = "/run/countersign";

const INIT_ARGUMENT: &str = "--sandbox-init";
const HELPER_ARGUMENT: &str = "--sandbox-helper";

/// The code of a command that was killed.
const KILLED: i32 = 137;

/// If this process was started as a sandbox's init or helper, does that job and returns the exit code.
/// Call it first in `main`, before any thread is started.
pub fn run_as_part_of_sandbox() -> Option<ExitCode> {
    let ended = match std::env::args_os().nth(1)?.to_str()? {
        INIT_ARGUMENT => init::main(),
        HELPER_ARGUMENT => helper::main(),
        _ => return None,
    };
    Some(ended.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

/// One of a command's standard streams.
pub enum Stream {
    /// A terminal of the sandbox's own. See [`Sandbox::take_terminal`].
    Terminal,
    File(OwnedFd),
}

pub struct Sandbox {
    init: Channel,
    helper: Mutex<Channel>,
    /// Bubblewrap and the helper, until they have been waited for.
    processes: Mutex<Vec<Child>>,
    /// How many callers want the sandbox frozen. Held while an order is sent.
    freezes: Mutex<usize>,
    terminal: Mutex<Option<OwnedFd>>,
}

/// The sandbox is continued once every one of these has been dropped.
#[must_use]
pub struct Frozen<'a>(&'a Sandbox);

impl Sandbox {
    /// Builds the sandbox. Nothing runs in it until [`Self::execute`].
    pub fn start(bubblewrap: &Bubblewrap, layout: &Layout, streams: [Stream; 3]) -> Result<Self> {
        let binary = std::env::current_exe().map_err(failed)?.to_string_lossy().into_owned();
        let mut layout = layout.clone();
        layout.mounts.push(Mount::Temporary { path: OWN_FOLDER.to_owned() });
        layout.mounts.push(Mount::ReadOnly { path: BINARY.to_owned(), source: binary });

        let (init, init_end) = Channel::pair().map_err(failed)?;
        let (helper, helper_end) = Channel::pair().map_err(failed)?;
        let sandbox = Self {
            init,
            helper: Mutex::new(helper),
            processes: Mutex::default(),
            freezes: Mutex::default(),
            terminal: Mutex::default(),
        };
        let mut command = bubblewrap.prepare(&layout, &["--as-pid-1", "--new-session"])?;
        command.args([BINARY, INIT_ARGUMENT]).stderr(Stdio::piped());
        let mut outer = spawn(command, init_end)?;
        let errors = outer.stderr.take();
        sandbox.processes.lock().push(outer);
        let mut command = Command::new("/proc/self/exe");
        command.arg(HELPER_ARGUMENT).env_clear().current_dir("/").stderr(Stdio::null());
        sandbox.processes.lock().push(spawn(command, helper_end)?);

        sandbox.set_up(streams).map_err(|error| {
            sandbox.kill();
            let mut printed = String::new();
            let _ = errors.map(|mut errors| errors.read_to_string(&mut printed));
            if printed.is_empty() { failed(error) } else { failed(printed.trim()) }
        })?;
        Ok(sandbox)
    }

    fn set_up(&self, streams: [Stream; 3]) -> io::Result<()> {
        let is_terminal = streams.each_ref().map(|stream| matches!(stream, Stream::Terminal));
        let files = streams.iter().filter_map(|stream| match stream {
            Stream::File(file) => Some(file.as_fd()),
            Stream::Terminal => None,
        });
        self.init.send(&Setup { is_terminal }, &files.collect::<Vec<_>>())?;
        let ((), mut files) = self.init.receive()?;
        if is_terminal.contains(&true) {
            *self.terminal.lock() = files.pop();
        }
        let [mounts, network] = exactly(files)?;
        let helper = self.helper.lock();
        helper.send(&(), &[mounts.as_fd(), network.as_fd()])?;
        helper.receive::<Result<(), String>>()?.0.map_err(io::Error::other)
    }

    /// The master side of the sandbox's terminal, if a stream was [`Stream::Terminal`].
    pub fn take_terminal(&self) -> Option<OwnedFd> {
        self.terminal.lock().take()
    }

    /// The covers are in force when this returns.
    pub fn cover(&self, covers: BTreeSet<Cover>) -> Result<()> {
        self.ask(&Request::Cover(covers)).map(drop).map_err(failed)
    }

    /// A listener inside the sandbox, whose connections the host accepts.
    pub fn listen(&self, address: SocketAddr) -> Result<TcpListener> {
        self.socket(&Request::Listen(address)).map(Into::into)
    }

    /// The same for a Unix socket, at a path under `/run/countersign`.
    pub fn listen_unix(&self, path: &str) -> Result<UnixListener> {
        self.socket(&Request::ListenUnix(path.to_owned())).map(Into::into)
    }

    /// Connects to something that listens inside the sandbox.
    pub fn connect(&self, address: SocketAddr) -> Result<TcpStream> {
        let socket = self.socket(&Request::Socket { is_ipv6: address.is_ipv6() })?;
        rustix::net::connect(&socket, &address).map_err(|error| {
            Reason::SiteUnreachable.because(format!("{address} in the sandbox: {error}"))
        })?;
        Ok(socket.into())
    }

    fn socket(&self, request: &Request) -> Result<OwnedFd> {
        let [socket] = self.ask(request).and_then(exactly).map_err(failed)?;
        Ok(socket)
    }

    fn ask(&self, request: &Request) -> io::Result<Vec<OwnedFd>> {
        let helper = self.helper.lock();
        helper.send(request, &[])?;
        let (result, files) = helper.receive::<Result<(), String>>()?;
        result.map(|()| files).map_err(io::Error::other)
    }

    /// Starts the sandbox's one command.
    pub fn execute(&self, words: &[String]) -> Result<()> {
        let freezes = self.freezes.lock();
        self.init.send(&Order::Execute(words.to_vec()), &[]).map_err(failed)?;
        if *freezes > 0 {
            self.init.send(&Order::Freeze, &[]).map_err(failed)?;
        }
        Ok(())
    }

    /// Has every process sent SIGSTOP, without waiting. When the last [`Frozen`] is dropped they all
    /// continue, including any that had stopped by itself. A program can also continue itself, so where
    /// that matters, use [`Frozen::await_stop`] and [`Frozen::has_held`].
    pub fn freeze(&self) -> Frozen<'_> {
        let mut freezes = self.freezes.lock();
        *freezes += 1;
        // If this fails, the sandbox has ended and there is nothing to stop.
        let _ = self.init.send(&Order::Freeze, &[]);
        Frozen(self)
    }

    /// Waits until the command stops or ends. Only one thread may call this.
    pub fn wait(&self) -> Event {
        self.init.receive().map_or(Event::Exited(KILLED), |(event, _)| event)
    }

    /// Waits until the command ends, and returns its exit code.
    pub fn wait_for_exit(&self) -> i32 {
        loop {
            if let Event::Exited(code) = self.wait() {
                return code;
            }
        }
    }

    /// Ends every process in the sandbox, and returns when they are gone.
    pub fn kill(&self) {
        let mut processes = self.processes.lock();
        self.init.close();
        self.helper.lock().close();
        for mut process in processes.drain(..) {
            let _ = process.wait();
        }
    }

    /// Whether [`Self::kill`] has been called.
    pub fn is_killed(&self) -> bool {
        self.processes.lock().is_empty()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Frozen<'_> {
    /// Waits until every thread has stopped, and returns whether they all did.
    pub fn await_stop(&self) -> bool {
        self.0.ask(&Request::AwaitStop).is_ok() || self.0.is_killed()
    }

    /// Whether no thread has run since [`Self::await_stop`].
    pub fn has_held(&self) -> bool {
        self.0.ask(&Request::CheckStill).is_ok() || self.0.is_killed()
    }
}

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        let mut freezes = self.0.freezes.lock();
        *freezes -= 1;
        if *freezes == 0 {
            let _ = self.0.init.send(&Order::Thaw, &[]);
        }
    }
}

/// The process gets a group of its own, so that no key at the person's terminal signals it. The command
/// is used up, because it holds the child's end of the channel.
fn spawn(mut command: Command, channel: OwnedFd) -> Result<Child> {
    command.stdin(channel).stdout(Stdio::null()).process_group(0).spawn().map_err(failed)
}

fn failed(why: impl std::fmt::Display) -> Refusal {
    Reason::SandboxFailed.because(format!("the sandbox failed: {why}"))
}
