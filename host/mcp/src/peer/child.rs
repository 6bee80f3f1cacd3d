//! A server's processes, which end when the host does, however it ends.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::diagnostics::{Diagnostics, for_each_error_line};
use crate::launcher::{Launcher, Processes, Program};

/// Joins the server's process group and waits on a pipe that only the host holds. Even SIGKILL closes
/// that pipe, and then this kills the group.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

const GRACE: Duration = Duration::from_millis(700);

/// Starts a server as a child of the host, with the host's own environment and working directory.
pub(crate) struct ChildLauncher;

impl Launcher for ChildLauncher {
    fn launch(
        &self,
        _: &str,
        command: &[String],
        env: &BTreeMap<String, String>,
    ) -> Result<Program> {
        Group::spawn(command, env).map_err(|error| {
            let program = quoted(command.first().map_or("", String::as_str));
            let detail = format!(
                "the server's program {program} cannot be started ({error}). Check its command line."
            );
            Reason::UpstreamUnavailable.because(detail)
        })
    }
}

/// A server and everything that it starts. The children are absent once they have been ended.
struct Group(Mutex<Option<Children>>);

struct Children {
    server: Child,
    watchdog: Child,
}

impl Group {
    fn spawn(command: &[String], env: &BTreeMap<String, String>) -> io::Result<Program> {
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
        let show = |line: &str| drop(Diagnostics.write_all(format!("{line}\n").as_bytes()));
        thread::Builder::new().spawn(move || for_each_error_line(errors, show))?;
        let processes = Arc::new(Self(Mutex::new(Some(Children { server, watchdog }))));
        Ok(Program { input: input.into(), output: output.into(), processes })
    }
}

impl Processes for Group {
    /// Ends the server: waits for it to exit by itself, then sends SIGTERM, and then SIGKILL. The
    /// watchdog is reaped last, so the process group's id cannot have been reused in between.
    fn end(&self) {
        // The lock is held throughout, so that a second caller also waits until they have exited.
        let mut processes = self.0.lock();
        let Some(Children { mut server, mut watchdog }) = processes.take() else { return };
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
