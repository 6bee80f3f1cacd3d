//! The disk as one entry of the log shows it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_disk::paths::{FileSystem, Kind, Node, PathContext};

/// The paths that a call acted on. Everything else is missing, and every folder is empty.
#[derive(Default)]
pub(crate) struct LoggedFiles(pub(crate) BTreeMap<PathBuf, Kind>);

impl LoggedFiles {
    pub(crate) fn into_context(self) -> PathContext {
        let (files, working_directory) = (Arc::new(self), "/".to_owned());
        PathContext { files, roots: Vec::new(), home: None, working_directory }
    }
}

impl FileSystem for LoggedFiles {
    fn node(&self, path: &Path) -> io::Result<Node> {
        Ok(Node::Plain(self.0.get(path).copied().unwrap_or(Kind::Missing)))
    }

    fn entries(&self, _: &Path) -> io::Result<Vec<(OsString, Node)>> {
        Ok(Vec::new())
    }

    fn start_of(&self, _: &Path, _: u64) -> Option<Vec<u8>> {
        None
    }
}
