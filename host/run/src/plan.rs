//! The plan of a run: everything that it will be given, as plain data. The signature pins its digest.

use std::path::PathBuf;

use countersign_checkpoints::LeftOut;
use countersign_confine::Mount;
use countersign_consent::site::Site;
use countersign_consent::time::Seconds;
use countersign_disk::paths::is_within;
use serde::Serialize;

use crate::files::Restriction;
use crate::planned_server::PlannedServer;

/// It holds no credential, so it can be printed. Its text is not yet escaped.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// With the arguments that a profile adds, and with credentials masked.
    pub command: Vec<String>,
    pub project: String,
    /// Where the command starts.
    pub directory: String,
    pub home: String,
    pub actor: String,
    pub lasts: Seconds,
    pub profiles: Vec<String>,
    /// The project, and then the folders from `--write`.
    pub write: Vec<String>,
    pub read: Vec<String>,
    /// What the profiles add to the system's folders, read-only.
    pub toolchains: Vec<String>,
    /// The files that hold the client's own sign-in.
    pub sign_in: Vec<String>,
    pub mounts: Vec<Mount>,
    pub restricted: Vec<RestrictedPath>,
    pub sites: Vec<Site>,
    pub publish: Vec<u16>,
    /// The names of the variables that come from the person's environment.
    pub variables: Vec<String>,
    /// Those of them that hold credentials.
    pub credentials: Vec<String>,
    pub servers: Vec<PlannedServer>,
    pub user_namespaces: bool,
    /// Forbidden files that the agent can read from git's history.
    pub exposed_history: Vec<String>,
    /// Rules that would ask each time, where the kernel cannot stop to ask.
    pub unenforced_rules: Vec<String>,
    /// The rules that go by facts. They hold for tool calls, and not for what the agent does directly.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules_on_facts: Vec<String>,
    pub checkpoint_leaves_out: LeftOut,
}

#[derive(Clone, Debug, Serialize)]
pub struct RestrictedPath {
    pub path: String,
    pub is_hidden: bool,
    pub reason: Restriction,
}

impl RestrictedPath {
    pub(crate) fn of((path, reason): (&PathBuf, Restriction)) -> Self {
        Self { path: path.to_string_lossy().into_owned(), is_hidden: reason.hides(), reason }
    }
}

impl Plan {
    pub(crate) fn server(&self, name: &str) -> Option<&PlannedServer> {
        self.servers.iter().find(|server| server.name == name)
    }

    /// Whether a path is in the project or an added folder, and so is the same file inside and outside.
    pub(crate) fn is_shared(&self, path: &str) -> bool {
        let mut folders = self.write.iter().chain(&self.read).chain([&self.project]);
        folders.any(|folder| is_within(path, folder))
    }
}
