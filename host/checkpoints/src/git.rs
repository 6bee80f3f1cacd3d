//! Running git on our own store, with none of the person's or the project's settings.

use std::env;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::{disk_full, paths};
use rustix::fs::CWD;

use crate::folder::read_file;
use crate::ignore::MAX_RULES_BYTES;

/// Searched before the PATH, on which people put folders that a run can write.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/bin", "/bin", "/usr/local/bin"];

/// Blobs go into packs whole and uncompressed. That is fastest, and makes their size predictable.
const SETTINGS: [&str; 4] = [
    "core.compression=0",
    "core.bigFileThreshold=16m",
    "fastimport.unpackLimit=0",
    "pack.writeReverseIndex=false",
];

#[derive(Clone)]
pub(crate) struct Git {
    program: PathBuf,
}

impl Git {
    /// Finds a git that is not inside the project.
    pub(crate) fn find(project: &str) -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        for folder in SYSTEM_FOLDERS.into_iter().map(PathBuf::from).chain(env::split_paths(&path)) {
            let is_outside =
                |path: &Path| path.canonicalize().is_ok_and(|it| !it.starts_with(project));
            let program = folder.join("git");
            if folder.is_absolute() && is_outside(&folder) && is_outside(&program) {
                return Ok(Self { program });
            }
        }
        Err(Reason::GitFailed.because(
            "checkpoints need git, and it is not on the PATH. Install it, for example with `sudo \
             apt install git`.",
        ))
    }

    /// In a process group of its own, so that a Ctrl-C meant for the agent does not reach it.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().current_dir("/").process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn in_store(&self, git_dir: &Path, arguments: &[&str]) -> Command {
        let mut command = self.command();
        command.env("GIT_DIR", git_dir);
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command
    }

    /// The text of the person's global ignore file.
    pub(crate) fn global_excludes(&self) -> Vec<u8> {
        let mut command = self.command();
        for name in ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"] {
            command.envs(env::var_os(name).map(|value| (name, value)));
        }
        command.args(["config", "--type=path", "--get", "core.excludesFile"]);
        let file = match printed(command.output()) {
            Ok(path) => Some(PathBuf::from(path.trim_end_matches('\n'))),
            Err(_) => configuration_folder().map(|folder| folder.join("git/ignore")),
        };
        let file = file.filter(|file| file.is_absolute()).and_then(|file| file.canonicalize().ok());
        let text = file.and_then(|it| read_file(CWD, it.as_os_str().as_bytes(), MAX_RULES_BYTES));
        text.unwrap_or_default()
    }
}

fn configuration_folder() -> Option<PathBuf> {
    match env::var_os("XDG_CONFIG_HOME") {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(Path::new(&paths::home()?).join(".config")),
    }
}

/// Runs a command that reads all of its input before it prints much.
pub(crate) fn run_with_input(mut command: Command, input: &[u8]) -> Result<String> {
    let mut child = command.stdin(Stdio::piped()).spawn().map_err(failed)?;
    let written = child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input));
    let text = printed(child.wait_with_output())?;
    written.map_err(failed)?;
    Ok(text)
}

/// What a command printed, or why it failed.
pub(crate) fn printed(output: io::Result<Output>) -> Result<String> {
    const SIGXFSZ: i32 = 25;
    let output = output.map_err(failed)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    // The environment is empty, so the messages are in English.
    let message = String::from_utf8_lossy(&output.stderr);
    let signs = ["No space left", "Out of diskspace", "quota exceeded", "File too large"];
    if signs.iter().any(|sign| message.contains(sign)) || output.status.signal() == Some(SIGXFSZ) {
        return Err(disk_full());
    }
    Err(failed(message.lines().next().unwrap_or(&output.status.to_string())))
}

pub(crate) fn failed(why: impl std::fmt::Display) -> Refusal {
    Reason::GitFailed.because(format!("git failed on the store of checkpoints: {why}"))
}
