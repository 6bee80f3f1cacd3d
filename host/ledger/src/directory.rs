//! The state directory. Everything in it is for its owner alone.

use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt as _, PermissionsExt};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, OpenOptions, OpenOptionsExt};
use countersign_consent::ids::KeyId;
use countersign_consent::{Digest, Reason, Refusal, Result, ensure};
use countersign_disk::io_refusal;

use crate::random::random;

#[derive(Debug)]
pub struct StateDir {
    dir: Dir,
    path: PathBuf,
}

impl StateDir {
    pub const CONFIG: &str = "config.toml";
    pub const POLICIES: &str = "policies";
    /// Components that the next `trust` will pin.
    pub const PLUGINS: &str = "plugins";
    /// Named tables that the next `trust` will pin.
    pub const TABLES: &str = "tables";
    /// Components that have been pinned, by digest.
    pub const TRUSTED: &str = "trusted";
    /// A table for each server that a person has classified.
    pub const CLASSIFIED: &str = "classified";
    pub const CACHE: &str = "cache";
    /// The indexes of the audit log, which are made again if they are deleted.
    pub const HISTORY_INDEX: &str = "history-index";
    /// Each project's private folder. Agents write in these, so nothing may follow their links.
    pub const PROJECTS: &str = "projects";
    pub const KEYS: &str = "keys";

    pub fn key_file(id: &KeyId) -> String {
        format!("{}/{id}.json", Self::KEYS)
    }

    pub fn trusted_file(digest: &Digest) -> String {
        format!("{}/{}.wasm", Self::TRUSTED, digest.hex())
    }

    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let path = path.canonicalize()?;
            // A handle can be had on another user's folder too, which would then seem to be empty.
            path.read_dir()?;
            Ok(Self { dir: Dir::open_ambient_dir(&path, cap_std::ambient_authority())?, path })
        };
        open().map_err(|error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => not_initialized(path),
            _ => io_refusal(format!("cannot open the state directory {}", path.display()), &error),
        })
    }

    /// Refuses a folder that others rely on, since it would be closed to them and to every call.
    pub fn check_place(path: &Path) -> Result<()> {
        const STICKY: u32 = 0o1000;
        let is_shared = path.metadata().is_ok_and(|found| found.permissions().mode() & STICKY != 0);
        let holds_home = path
            .canonicalize()
            .is_ok_and(|real| std::env::home_dir().is_some_and(|home| home.starts_with(real)));
        let detail = format!(
            "{} cannot be the state directory. Set COUNTERSIGN_HOME to a folder of its own.",
            path.display()
        );
        ensure!(!is_shared && !holds_home, Reason::ConfigInvalid, detail);
        Ok(())
    }

    pub fn create(path: &Path) -> Result<Self> {
        Self::check_place(path)?;
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
            .and_then(|()| std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o700)))
            .map_err(|error| io_refusal(format!("cannot make {}", path.display()), &error))?;
        Self::open(path)
    }

    /// The real path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has(&self, name: &str) -> bool {
        self.dir.exists(name)
    }

    /// A file's content, or none if there is no such file.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.unless_missing(name, self.dir.read(name))
    }

    /// The names in a folder, sorted; none if there is no such folder.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let names = self.dir.read_dir(folder).and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        });
        let mut names: Vec<String> = self.unless_missing(folder, names)?.unwrap_or_default();
        names.sort();
        Ok(names)
    }

    /// Replaces a file in one step, and syncs it to disk.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.prepare(name, bytes)?.place()
    }

    /// Writes a file's new content under another name. Prepare a file before a decision and place it
    /// afterwards, so that a full disk is noticed while nothing has happened yet.
    pub fn prepare(&self, name: &str, bytes: &[u8]) -> Result<PreparedFile<'_>> {
        let draft = format!("{name}.{}.tmp", hex::encode(random::<4>()));
        self.write_new(&draft, bytes)?;
        Ok(PreparedFile { dir: self, draft, name: name.to_owned() })
    }

    /// Writes and syncs a file that must not exist yet. If that fails, nothing of it is left.
    pub(crate) fn write_new(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let mut file = self.create_file(name)?;
        file.write_all(bytes).and_then(|()| file.sync_all()).map_err(|error| {
            let _ = self.remove(name);
            self.failure(name, &error)
        })
    }

    /// Makes a file that must not exist yet, and the folders above it.
    pub(crate) fn create_file(&self, name: &str) -> Result<std::fs::File> {
        self.create_folder(folder_of(name))?;
        let file =
            self.dir.open_with(name, OpenOptions::new().write(true).create_new(true).mode(0o600));
        file.map(cap_std::fs::File::into_std).map_err(|error| self.failure(name, &error))
    }

    /// Makes a folder and those above it, unless it exists.
    pub(crate) fn create_folder(&self, name: &str) -> Result<()> {
        let made = self.dir.create_dir_with(name, DirBuilder::new().recursive(true).mode(0o700));
        made.map_err(|error| self.failure(name, &error))
    }

    pub(crate) fn open_file(&self, name: &str) -> Result<Option<std::fs::File>> {
        self.unless_missing(name, self.dir.open(name).map(cap_std::fs::File::into_std))
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> Result<()> {
        let renamed = self.dir.rename(from, &self.dir, to);
        let synced = renamed.and_then(|()| self.dir.open(folder_of(to))?.sync_all());
        synced.map_err(|error| self.failure(to, &error))
    }

    /// Removes a file if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.unless_missing(name, self.dir.remove_file(name)).map(drop)
    }

    fn unless_missing<T>(&self, name: &str, result: io::Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failure(name, &error)),
        }
    }

    pub(crate) fn failure(&self, name: &str, error: &io::Error) -> Refusal {
        io_refusal(self.path.join(name).display(), error)
    }
}

/// See [`StateDir::prepare`]. If this is dropped, the file stays as it was.
#[must_use]
pub struct PreparedFile<'a> {
    dir: &'a StateDir,
    draft: String,
    name: String,
}

impl PreparedFile<'_> {
    pub fn place(self) -> Result<()> {
        self.dir.rename(&self.draft, &self.name)
    }
}

impl Drop for PreparedFile<'_> {
    fn drop(&mut self) {
        let _ = self.dir.remove(&self.draft);
    }
}

fn folder_of(name: &str) -> &str {
    name.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

pub(crate) fn not_initialized(path: &Path) -> Refusal {
    Reason::NotInitialized.because(format!(
        "Countersign is not set up in {}. A person must run `countersign init` in a terminal.",
        path.display()
    ))
}
