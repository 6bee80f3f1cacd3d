//! What a sandbox starts with, as plain data. Whatever is not listed here is absent from it.

use std::collections::BTreeMap;
use std::fs;

use serde::Serialize;

/// The folders that hold the system's programs, libraries and settings.
const SYSTEM_FOLDERS: [&str; 13] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Layout {
    /// Those with shorter paths are made first. Of two at one path, the later one is on top.
    pub mounts: Vec<Mount>,
    /// The whole environment. Its values may be credentials, so they are never printed.
    #[serde(skip)]
    pub environment: BTreeMap<String, String>,
    /// The working directory.
    pub directory: String,
    /// Whether programs inside may make user namespaces. From one of those, a program can delete a
    /// file that a mount covers.
    pub user_namespaces: bool,
}

/// `path` is inside the sandbox, and `source` is outside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Mount {
    ReadOnly {
        path: String,
        source: String,
    },
    Writable {
        path: String,
        source: String,
    },
    /// An empty folder in memory, which goes when the sandbox does.
    Temporary {
        path: String,
    },
    Link {
        path: String,
        target: String,
    },
}

impl Mount {
    /// The same path inside as outside.
    pub fn read_only(path: &str) -> Self {
        Self::ReadOnly { path: path.to_owned(), source: path.to_owned() }
    }

    /// The same path inside as outside.
    pub fn writable(path: &str) -> Self {
        Self::Writable { path: path.to_owned(), source: path.to_owned() }
    }

    pub fn path(&self) -> &str {
        let (Self::ReadOnly { path, .. }
        | Self::Writable { path, .. }
        | Self::Temporary { path }
        | Self::Link { path, .. }) = self;
        path
    }
}

/// The system's folders that this machine has, read-only. One that is a link, as `/bin` often is, stays
/// a link.
pub fn system_mounts() -> Vec<Mount> {
    let mount = |path: &&str| match fs::read_link(path) {
        Ok(target) => {
            Some(Mount::Link { path: path.to_string(), target: target.to_str()?.to_owned() })
        }
        Err(_) => fs::metadata(path).is_ok().then(|| Mount::read_only(path)),
    };
    SYSTEM_FOLDERS.iter().filter_map(mount).collect()
}
