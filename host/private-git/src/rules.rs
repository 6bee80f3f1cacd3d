//! What the run's policy says about the project's files. Every path here is absolute.

use std::collections::BTreeSet;

use countersign_disk::paths;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Open,
    /// A CI definition, which acts only once it is pushed.
    Ci,
    ReadOnly,
    Hidden,
}

pub trait Rules {
    /// The path need not exist.
    fn access(&self, path: &str) -> Access;

    /// Whether a link at this path could supply a protected file, as a link named `.github` could
    /// supply `.github/hooks`.
    fn is_parent_of_protected(&self, path: &str) -> bool;
}

/// The files and folders that mounts cover at present.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Covers {
    pub hidden: BTreeSet<String>,
    /// What these hold is the person's own, or has been signed for.
    pub read_only: BTreeSet<String>,
}

impl Covers {
    pub(crate) fn hides(&self, path: &str) -> bool {
        paths::ancestors(path).any(|place| self.hidden.contains(place))
    }

    pub(crate) fn keeps_read_only(&self, path: &str) -> bool {
        paths::ancestors(path).any(|place| self.read_only.contains(place))
    }

    pub(crate) fn has_any_beneath(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let has = |set: &BTreeSet<String>| {
            set.range(prefix.clone()..).next().is_some_and(|path| path.starts_with(&prefix))
        };
        has(&self.hidden) || has(&self.read_only)
    }
}
