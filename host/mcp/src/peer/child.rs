//! A server's processes, which end when the host does, however it ends.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use countersign_consent::text::visible;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::Diagnostics;

/// Joins the server's process group and waits on a pipe that only the host holds. Even SIGKILL closes
/// that pipe, and then this kills the group.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

const GRACE: Duration = Duration::from_millis(700);

pub(super) struct Group {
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
            // These are the agent's ways into its session, and none of the server's business.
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
        thread::Builder::new().spawn(move || drain(errors))?;
        Ok((Self { server, watchdog }, input, output))
    }

    /// Waits for the server to take the end of its input as a hint, then asks, then insists. The
    /// watchdog is reaped last, so the group's id cannot have passed to anyone else.
    pub(super) fn end(mut self) {
        let group = Pid::from_child(&self.server);
        for signal in [Signal::TERM, Signal::KILL] {
            let deadline = Instant::now() + GRACE;
            while matches!(self.server.try_wait(), Ok(None)) && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(5));
            }
            let _ = kill_process_group(group, signal);
        }
        let _ = (self.server.wait(), self.watchdog.wait());
    }
}

/// Passes a server's stderr on as text, so that it can neither stall the server nor drive a terminal.
fn drain(errors: ChildStderr) -> io::Result<()> {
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
