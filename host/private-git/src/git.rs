//! Running git on one git directory: directly on a real one, and in a sandbox on a private one.

use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use countersign_confine::{Bubblewrap, Layout, Mount, system_mounts};
use countersign_consent::text::excerpt;
use countersign_consent::{Reason, Refusal, Result};

use crate::process::{self, Limits};

const QUICK: Limits = Limits { time: Duration::from_secs(30), output_bytes: 512 << 20 };
const SLOW: Limits = Limits { time: Duration::from_secs(900), output_bytes: 16 << 30 };

/// These override every configuration file. The person's hooks and monitor may be programs in the
/// project, which the agent can write.
const SETTINGS: [(&str, &str); 5] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("core.untrackedCache", "keep"),
    ("sparse.expectFilesOutsideOfPatterns", "true"),
    ("log.showSignature", "false"),
];

const VARIABLES: [(&str, &str); 10] = [
    // Git then never looks at the project's files, so it reads no attributes and runs no filter.
    ("GIT_WORK_TREE", "/"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    // A partial clone would otherwise contact its remote for any object that the agent names.
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_AUTHOR_NAME", "Countersign"),
    ("GIT_AUTHOR_EMAIL", "countersign@localhost"),
    ("GIT_COMMITTER_NAME", "Countersign"),
    ("GIT_COMMITTER_EMAIL", "countersign@localhost"),
    ("LC_ALL", "C"),
];

/// The host's `PATH`, with its links resolved so that it also works in a sandbox. A run's watchdog has
/// already taken out the folders that an agent could have written.
static PATH: LazyLock<String> = LazyLock::new(|| {
    let path = env::var_os("PATH").unwrap_or_default();
    let absolute = env::split_paths(&path).filter(|folder| folder.is_absolute());
    let real = absolute.filter_map(|folder| Some(folder.canonicalize().ok()?.to_str()?.to_owned()));
    real.chain(["/usr/bin".to_owned(), "/bin".to_owned()]).collect::<Vec<_>>().join(":")
});

#[derive(Clone)]
pub(crate) struct Git {
    environment: BTreeMap<String, String>,
    sandbox: Option<(Bubblewrap, Vec<Mount>)>,
    limits: Limits,
}

impl Git {
    /// For a directory that no agent can write.
    pub(crate) fn real(directory: &str) -> Self {
        let mut git = Self { environment: BTreeMap::new(), sandbox: None, limits: QUICK };
        for (index, (key, value)) in SETTINGS.into_iter().enumerate() {
            git = git.with(&format!("GIT_CONFIG_KEY_{index}"), key);
            git = git.with(&format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        for (name, value) in VARIABLES {
            git = git.with(name, value);
        }
        let git = git.with("GIT_CONFIG_COUNT", &SETTINGS.len().to_string());
        git.with("PATH", &PATH).with("GIT_DIR", directory)
    }

    /// For a private directory, which `mounts` put at `directory`. The sandbox has no network, and
    /// does not hold the project.
    pub(crate) fn confined(directory: &str, bubblewrap: &Bubblewrap, mounts: &[Mount]) -> Self {
        let mut all = system_mounts();
        all.push(Mount::Temporary { path: "/tmp".to_owned() });
        all.extend_from_slice(mounts);
        Self { sandbox: Some((bubblewrap.clone(), all)), ..Self::real(directory) }
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.environment.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Leaves out the overriding settings. Only `git config` may be run this way.
    pub(crate) fn without_overrides(self) -> Self {
        self.with("GIT_CONFIG_COUNT", "0")
    }

    /// For a job whose length depends on the size of the repository.
    pub(crate) fn slow(&self) -> Self {
        Self { limits: SLOW, ..self.clone() }
    }

    pub(crate) fn bytes(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.output_of(&[&["git"], arguments].concat(), input)
    }

    /// What git prints, without its last line break.
    pub(crate) fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments, &[])?).trim_end().to_owned())
    }

    /// Gives git a line for each item of `input`, and returns the lines that it prints.
    pub(crate) fn lines(
        &self,
        arguments: &[&str],
        input: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<String>> {
        let input: String = input.into_iter().map(|line| format!("{}\n", line.as_ref())).collect();
        let printed = self.bytes(arguments, input.as_bytes())?;
        Ok(String::from_utf8_lossy(&printed).lines().map(str::to_owned).collect())
    }

    /// Runs a shell script, which finds the git directory in `$GIT_DIR`.
    pub(crate) fn script(&self, script: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.output_of(&[&["/bin/sh", "-c", script, "sh"], arguments].concat(), input)
    }

    fn output_of(&self, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut printed = Vec::new();
        self.stream(words, process::input(input).map_err(failed)?, &mut printed)?;
        Ok(printed)
    }

    /// `words` start with the program.
    pub(crate) fn stream(&self, words: &[&str], input: File, output: &mut dyn Write) -> Result<()> {
        let mut command = self.command(words)?;
        // In a group of its own, git is not interrupted by a signal to the host's group, and so leaves
        // no lock file behind.
        command.process_group(0);
        let ended = process::run(command, input, output, self.limits).map_err(failed)?;
        if !ended.status.success() {
            let said = ended.errors.split_whitespace().collect::<Vec<_>>().join(" ");
            return Err(failed(if said.is_empty() { ended.status.to_string() } else { said }));
        }
        Ok(())
    }

    fn command(&self, words: &[&str]) -> Result<Command> {
        if let Some((bubblewrap, mounts)) = &self.sandbox {
            let layout = Layout {
                mounts: mounts.clone(),
                environment: self.environment.clone(),
                directory: "/".to_owned(),
                ..Layout::default()
            };
            return bubblewrap.command(&layout, words);
        }
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).env_clear().envs(&self.environment).current_dir("/");
        Ok(command)
    }
}

pub(crate) fn failed(why: impl ToString) -> Refusal {
    Reason::GitFailed.because(format!("git failed: {}", excerpt(&why.to_string(), 400)))
}

/// The fields of output that git has printed with `-z`.
pub(crate) fn fields(printed: &[u8]) -> impl Iterator<Item = &[u8]> {
    printed.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// Whether this is the whole id of an object, and so can be taken for no option or revision.
pub(crate) fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
}

pub(crate) fn short(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}
