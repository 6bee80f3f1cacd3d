//! A server's processes, which end when the host does, however it ends.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use countersign_consent::text::visible;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::Diagnostics;

/// Joins the server's process group and waits on a pipe that only the host holds. Even SIGKILL closes
/// that pipe, and then this kills the group.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

const GRACE: Duration = Duration::from_millis(700);

/// A server and everything that it starts. The processes are absent once they have been ended.
pub(super) struct Group(Mutex<Option<Processes>>);

struct Processes {
    server: Child,
    watchdog: Child,
}

impl Group {
    pub(super) fn spawn(
        command: &[String],
        env: &BTreeMap<String, String>,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut server = Command::new(program)
            .args(arguments)
            .envs(env)
            // These are the agent's credentials, which the server must not see.
            .env_remove("COUNTERSIGN_SESSION")
            .env_remove("COUNTERSIGN_TOKEN")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .env_clear()
            .process_group(Pid::from_child(&server).as_raw_pid())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let watchdog =
            watchdog.inspect_err(|_| drop(server.kill().and_then(|()| server.wait())))?;
        let pipes = server.stdin.take().zip(server.stdout.take()).zip(server.stderr.take());
        let ((input, output), errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        thread::Builder::new().spawn(move || forward_stderr(errors))?;
        Ok((Self(Mutex::new(Some(Processes { server, watchdog }))), input, output))
    }

    /// Ends the server: waits for it to exit by itself, then sends SIGTERM, and then SIGKILL. The
    /// watchdog is reaped last, so the process group's id cannot have been reused in between.
    pub(super) fn end(&self) {
        // The lock is held throughout, so that a second caller also waits until they have exited.
        let mut processes = self.0.lock();
        let Some(Processes { mut server, mut watchdog }) = processes.take() else { return };
        let group = Pid::from_child(&server);
        for signal in [Signal::TERM, Signal::KILL] {
            let deadline = Instant::now() + GRACE;
            while matches!(server.try_wait(), Ok(None)) && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(5));
            }
            let _ = kill_process_group(group, signal);
        }
        let _ = (server.wait(), watchdog.wait());
    }
}

/// Forwards a server's stderr with control characters escaped. Reading it keeps the server from
/// blocking.
fn forward_stderr(errors: ChildStderr) -> io::Result<()> {
    let mut errors = BufReader::new(errors);
    loop {
        let mut line = Vec::new();
        if errors.by_ref().take(4096).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let shown = visible(String::from_utf8_lossy(&line).trim_end()) + "\n";
        Diagnostics.write_all(shown.as_bytes())?;
    }
}
