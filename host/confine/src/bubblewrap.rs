//! Finding bubblewrap, and turning a [`Layout`] into its command line.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use command_fds::CommandFdExt;
use countersign_consent::{Reason, Refusal, Result, ensure};
use rustix::fs::{MemfdFlags, memfd_create};

use crate::layout::{Layout, Mount, system_mounts};
use crate::seccomp;

const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// A bubblewrap that has been seen to work on this machine.
#[derive(Clone, Debug)]
pub struct Bubblewrap {
    program: PathBuf,
}

impl Bubblewrap {
    /// Finds `bwrap` on the `PATH` and tries it. A refusal says what the person should do.
    pub fn find() -> Result<Self> {
        let program = which::which_global("bwrap").map_err(|_| {
            Reason::SandboxUnavailable.because(
                "a run needs bubblewrap 0.8 or later, and `bwrap` is not on the PATH. Install it, \
                 for example with `sudo apt install bubblewrap`.",
            )
        })?;
        let bubblewrap = Self { program };
        let layout = Layout { mounts: system_mounts(), directory: "/".into(), ..Layout::default() };
        let mut trial = bubblewrap.command(&layout, &["/bin/sh", "-c", ":"])?;
        let output =
            trial.stdin(Stdio::null()).output().map_err(|e| not_working(&e.to_string()))?;
        if !output.status.success() {
            return Err(not_working(String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(bubblewrap)
    }

    /// A command that runs `words` in a sandbox with no network, for a short job that the calling
    /// thread waits for. The sandbox ends if that thread does.
    pub fn command(&self, layout: &Layout, words: &[impl AsRef<str>]) -> Result<Command> {
        let mut command = self.prepare(layout, &["--die-with-parent", "--new-session"])?;
        command.args(words.iter().map(AsRef::as_ref));
        Ok(command)
    }

    /// The command line, up to and including the `--` before the program.
    pub(crate) fn prepare(&self, layout: &Layout, options: &[&str]) -> Result<Command> {
        let filter = seccomp::filter().map_err(|error| not_working(&error.to_string()))?;
        let filter = in_memory(&filter).map_err(|error| not_working(&error.to_string()))?;
        let filter_number = filter.as_raw_fd().to_string();

        let mut arguments = vec!["--unshare-all", "--unshare-user", "--cap-drop", "ALL"];
        arguments.extend(options);
        arguments.extend((!layout.user_namespaces).then_some("--disable-userns"));
        arguments.extend(["--seccomp", &filter_number, "--dev", "/dev", "--proc", "/proc"]);
        let mut mounts: Vec<_> = layout.mounts.iter().collect();
        mounts.sort_by_key(|mount| mount.path().len());
        for mount in mounts {
            match mount {
                Mount::ReadOnly { path, source } => arguments.extend(["--ro-bind", source, path]),
                Mount::Writable { path, source } => arguments.extend(["--bind", source, path]),
                Mount::Temporary { path } => arguments.extend(["--tmpfs", path]),
                Mount::Link { path, target } => arguments.extend(["--symlink", target, path]),
            }
        }
        arguments.extend(["--remount-ro", "/", "--chdir", &layout.directory, "--clearenv"]);
        for (name, value) in &layout.environment {
            arguments.extend(["--setenv", name, value]);
        }
        let has_nul = arguments.iter().any(|argument| argument.contains('\0'));
        ensure!(!has_nul, Reason::SandboxFailed, "a path or a variable holds a NUL character");

        // The arguments go by a file, so that no variable's value shows in a list of processes, and
        // none, such as LD_PRELOAD, acts on bubblewrap itself.
        let arguments = in_memory((arguments.join("\0") + "\0").as_bytes())
            .map_err(|error| not_working(&error.to_string()))?;
        let mut command = Command::new(&self.program);
        command.env_clear().current_dir("/");
        command.args(["--args", &arguments.as_raw_fd().to_string(), "--"]);
        command.preserved_fds(vec![arguments, filter]);
        Ok(command)
    }
}

fn in_memory(bytes: &[u8]) -> io::Result<OwnedFd> {
    let mut file = File::from(memfd_create("countersign", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}

fn not_working(why: &str) -> Refusal {
    let is_restricted = fs::read_to_string(APPARMOR_SWITCH).is_ok_and(|on| on.trim() == "1");
    let next_step = if is_restricted {
        "AppArmor keeps it from making user namespaces. Give `bwrap` the AppArmor profile in \
         docs/run.md."
    } else {
        "A run needs bubblewrap 0.8 or later, and a kernel that lets your user make user namespaces."
    };
    Reason::SandboxUnavailable
        .because(format!("bubblewrap cannot make a sandbox here ({why}). {next_step}"))
}
