//! Where `install` runs: the person's folders, the state directory, and this binary.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use countersign_consent::{Reason, Result};
use countersign_disk::{io_refusal, paths};

pub(crate) const STATE_VARIABLE: &str = "COUNTERSIGN_HOME";
pub(crate) const MACOS_DATA: &str = "Library/Application Support";
const NAME: &str = "countersign";

#[derive(Clone)]
pub struct Machine {
    pub(crate) home: String,
    /// The current folder.
    pub folder: String,
    pub state: String,
    /// This binary, by a full path: a client that is started from a desktop has no useful `PATH`.
    pub(crate) program: String,
}

impl Machine {
    pub fn here(state: &Path) -> Result<Self> {
        let unknown = |what| Reason::PathUnresolvable.because(format!("{what} is not known"));
        let text = |path: PathBuf, what| {
            path.into_os_string().into_string().map_err(|_| {
                Reason::PathUnresolvable.because(format!("the path of {what} is not UTF-8"))
            })
        };
        let this = std::env::current_exe().map_err(|error| io_refusal("this binary", &error))?;
        // A package manager's link outlives an upgrade, and the file behind it may not.
        let linked = which::which(NAME).ok().filter(|link| link.is_absolute() && same(link, &this));
        let state = std::path::absolute(state).map_err(|e| io_refusal(state.display(), &e))?;
        Ok(Self {
            home: paths::home().ok_or_else(|| unknown("the home folder"))?,
            folder: paths::working_directory().ok_or_else(|| unknown("the current folder"))?,
            state: text(state, "the state directory")?,
            program: text(linked.unwrap_or(this), "this binary")?,
        })
    }

    /// The same machine, for a person with this home folder.
    pub fn with_home(self, home: &str) -> Self {
        Self { home: home.to_owned(), ..self }
    }

    /// The same machine, seen from another current folder.
    pub(crate) fn in_folder(&self, folder: &str) -> Self {
        Self { folder: folder.to_owned(), ..self.clone() }
    }

    pub(crate) fn in_home(&self, path: &str) -> PathBuf {
        Path::new(&self.home).join(path)
    }

    /// Where a host looks for its state when its client passes on nothing but `HOME`.
    pub(crate) fn usual_state(&self) -> PathBuf {
        self.in_home(if cfg!(target_os = "macos") { MACOS_DATA } else { ".local/share" }).join(NAME)
    }

    /// The state directory, if a host would have to be told of it.
    pub(crate) fn unusual_state(&self) -> Option<&str> {
        (Path::new(&self.state) != self.usual_state()).then_some(&self.state)
    }

    /// Whether a program is Countersign: this binary or another.
    pub(crate) fn is_countersign(&self, program: &str) -> bool {
        program == self.program || Path::new(program).file_name().is_some_and(|name| name == NAME)
    }
}

/// This process's variables, as far as they are text.
pub(crate) fn own_environment() -> BTreeMap<String, String> {
    let text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    std::env::vars_os().filter_map(text).collect()
}

/// Whether two paths are the same, or lead to the same file.
pub(crate) fn same(one: impl AsRef<Path>, other: impl AsRef<Path>) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    real(one.as_ref()) == real(other.as_ref())
}
