//! Running one git command, within a bound on its time and its output.

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result};

const TIME_LIMIT: Duration = Duration::from_secs(20);
const MAX_OUTPUT_BYTES: u64 = 32 << 20;

/// Git, as the server would run it in one folder.
#[derive(Clone, Debug)]
pub(super) struct Git {
    folder: String,
    home: Option<String>,
    /// Settings that take the place of the repository's own.
    overrides: Vec<(String, String)>,
}

pub(super) enum Output {
    Printed(String),
    Failed,
    NotInstalled,
}

impl Git {
    pub(super) fn new(folder: &str, home: Option<&str>) -> Self {
        let git = Self {
            folder: folder.to_owned(),
            home: home.map(str::to_owned),
            overrides: Vec::new(),
        };
        // The server may run as the repository's owner even where the host does not.
        git.with("safe.directory", "*")
    }

    pub(super) fn with(mut self, key: &str, value: &str) -> Self {
        self.overrides.push((key.to_owned(), value.to_owned()));
        self
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Result<Output> {
        let mut command = Command::new("git");
        // From `/`, a relative entry of PATH cannot find a `git` that the agent wrote.
        command.current_dir("/").args(["-C", &self.folder]).args(arguments);
        command.envs(self.home.iter().map(|home| ("HOME", home)));
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        command.env("GIT_CONFIG_COUNT", self.overrides.len().to_string());
        for (index, (key, value)) in self.overrides.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        match output_of(command) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Output::NotInstalled),
            other => other.map_err(|error| self.cannot_look(&error.to_string())),
        }
    }

    /// What a command prints, or none if it fails.
    pub(super) fn try_text(&self, arguments: &[&str]) -> Result<Option<String>> {
        match self.run(arguments)? {
            Output::Printed(text) => Ok(Some(text)),
            Output::Failed => Ok(None),
            Output::NotInstalled => Err(self.cannot_look("git is not on Countersign's PATH")),
        }
    }

    /// The names that a command prints with `-z`.
    pub(super) fn names(&self, arguments: &[&str]) -> Result<Vec<String>> {
        let failed = || self.cannot_look(&format!("`git {}` failed", arguments[0]));
        let text = self.try_text(arguments)?.ok_or_else(failed)?;
        Ok(text.split('\0').filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    pub(super) fn cannot_look(&self, why: &str) -> Refusal {
        let folder = quoted(&self.folder);
        Reason::RepositoryUnchecked
            .because(format!("the repository {folder} cannot be checked: {why}"))
    }
}

fn output_of(mut command: Command) -> io::Result<Output> {
    let mut child = command.spawn()?;
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, printed) = mpsc::channel();
    let read = move || {
        let mut bytes = Vec::new();
        sender.send(stdout.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes))
    };
    let bytes = std::thread::Builder::new().spawn(read).and_then(|_| {
        match printed.recv_timeout(TIME_LIMIT) {
            Ok(Ok(bytes)) if bytes.len() as u64 > MAX_OUTPUT_BYTES => {
                Err(io::Error::other("git names over 32 MiB of files"))
            }
            Ok(read) => read,
            Err(_) => Err(io::Error::other("git took over 20 s")),
        }
    });
    if bytes.is_err() {
        child.kill()?;
    }
    let succeeded = child.wait()?.success();
    let text = String::from_utf8_lossy(&bytes?).into_owned();
    Ok(if succeeded { Output::Printed(text) } else { Output::Failed })
}
