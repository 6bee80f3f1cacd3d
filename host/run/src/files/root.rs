//! A folder that a run mounts, as the survey needs to know it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Root {
    /// Its real path outside the sandbox.
    pub(crate) source: PathBuf,
    /// Its path inside.
    pub(crate) path: PathBuf,
    pub(crate) kind: RootKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RootKind {
    /// The project, or a folder from `--write`.
    Writable,
    /// A folder from `--read`.
    Readable,
    /// Part of the system or of a toolchain. These are large and seldom change, so the survey goes
    /// only where a rule could apply and where secrets are likely.
    Installed,
}

impl Root {
    /// One that has the same path inside as outside.
    pub(crate) fn at(path: &str, kind: RootKind) -> Self {
        Self { source: path.into(), path: path.into(), kind }
    }
}
