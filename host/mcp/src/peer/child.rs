//! A server's processes, which end when the host does, however it ends.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::diagnostics::{Diagnostics, for_each_error_line};
use crate::launcher::{EXIT_GRACE, Launcher, Processes, Program};

/// Joins the server's process group and waits on a pipe that only the host holds. Even SIGKILL closes
/// that pipe, and the server's input with it. This then gives the server, `$1`, four seconds to exit,
/// and ends the group.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; \
    for _ in 1 2 3 4; do kill -0 $1 && sleep 1; done; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// How long a server gets between SIGTERM and SIGKILL.
const TERM_GRACE: Duration = Duration::from_secs(4);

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
    /// It ends when no process has the server's stderr open any more.
    error_reader: JoinHandle<io::Result<()>>,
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
            .args(["-c", WATCHDOG, "sh", &server.id().to_string()])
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
        let error_reader =
            thread::Builder::new().spawn(move || for_each_error_line(errors, show))?;
        let processes =
            Arc::new(Self(Mutex::new(Some(Children { server, watchdog, error_reader }))));
        Ok(Program { input: input.into(), output: output.into(), processes })
    }
}

impl Processes for Group {
    /// Ends the server: waits for it to exit by itself, then sends SIGTERM, and then SIGKILL. The
    /// watchdog is reaped last, so the process group's id cannot have been reused in between.
    fn end(&self) {
        // The lock is held throughout, so that a second caller also waits until they have exited.
        let mut processes = self.0.lock();
        let Some(Children { mut server, mut watchdog, error_reader }) = processes.take() else {
            return;
        };
        let group = Pid::from_child(&server);
        let mut has_exited = || !matches!(server.try_wait(), Ok(None));
        wait_until(EXIT_GRACE, &mut has_exited);
        let _ = kill_process_group(group, Signal::TERM);
        // A launcher such as `sh` or `npx` can die at once, while the real server is still saving.
        wait_until(TERM_GRACE, || has_exited() && error_reader.is_finished());
        let _ = kill_process_group(group, Signal::KILL);
        let _ = (server.wait(), watchdog.wait());
    }
}

fn wait_until(limit: Duration, mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + limit;
    while !is_done() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
}
