//! A provider's file operations, confined to its folders and to the effects that were cleared.
//!
//! Every path here is real, and is opened one name at a time from its root without following a link.
//! A link that is slipped in after the check therefore fails the call instead of redirecting it.

use std::ffi::OsString;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, OpenOptions};
use countersign_components::FileRead;
use countersign_components::wit::{Entry, Kind};
use countersign_consent::effect::{Category, Effect, Extent};
use countersign_consent::intent::Part;
use countersign_consent::{Digest, Json};
use countersign_disk::paths;
use rustix::fs::{RenameFlags, renameat_with};

use crate::plan::has;

#[derive(Default)]
pub(crate) struct Folders {
    pub(crate) roots: Vec<String>,
    pub(crate) effects: Vec<Effect>,
}

impl Folders {
    /// Opens a folder, making those on the way that the call has a `create` effect on.
    fn folder(&self, path: &Path) -> io::Result<Dir> {
        let found = self.roots.iter().find_map(|root| Some((root, path.strip_prefix(root).ok()?)));
        let (root, rest) =
            found.ok_or_else(|| io::Error::other("it is not inside a chosen folder"))?;
        let mut dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        let mut here = PathBuf::from(root);
        for name in rest {
            here.push(name);
            if self.may(Category::Create, &here.to_string_lossy(), Extent::Itself)
                && !dir.exists(name)
            {
                dir.create_dir(name)?;
            }
            dir = dir.open_dir_nofollow(name)?;
        }
        Ok(dir)
    }

    /// The folder that holds a path, and the path's name in it.
    fn entry(&self, path: &str) -> io::Result<(Dir, OsString)> {
        let path = Path::new(path);
        let (parent, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        Ok((self.folder(parent)?, name.to_owned()))
    }

    fn open(&self, path: &str) -> io::Result<File> {
        let (dir, name) = self.entry(path)?;
        let mut options = OpenOptions::new();
        let file =
            dir.open_with(name, options.read(true).follow(FollowSymlinks::No).nonblock(true))?;
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::other("it is not a file"))
        }
    }

    fn may(&self, category: Category, path: &str, extent: Extent) -> bool {
        has(&self.effects, category, path, extent)
    }

    /// The real form of a path that a reader asks for, if a cleared read reaches it.
    fn readable(&self, path: &str) -> io::Result<String> {
        let real = paths::real(&paths::Disk, path).map_err(|r| io::Error::other(r.detail))?.real;
        let reaches = |effect: &Effect| {
            effect.path().is_some_and(|top| match effect.extent {
                Extent::Itself => real == top,
                Extent::Subtree => paths::is_within(&real, top),
            })
        };
        let cleared = self.effects.iter().filter(|e| e.category == Category::Read).any(reaches);
        if cleared { Ok(real) } else { Err(io::Error::other("it is outside this call's effects")) }
    }

    /// Returns what to tell the agent, as moving and deleting do.
    pub(crate) fn write(&self, path: &str, body: &[Part], arguments: &Json) -> io::Result<String> {
        let bytes = self.join(body, arguments, u64::MAX)?;
        self.replace(path, &bytes)?;
        Ok(format!("Wrote {} bytes to {path}", bytes.len()))
    }

    pub(crate) fn move_path(&self, source: &str, destination: &str) -> io::Result<String> {
        let from = self.entry(source)?;
        let is_folder = from.0.symlink_metadata(&from.1)?.is_dir();
        if is_folder && !self.may(Category::Delete, source, Extent::Subtree) {
            return Err(io::Error::other("the source has become a folder"));
        }
        self.rename(&from, &self.entry(destination)?, destination)?;
        Ok(format!("Moved {source} to {destination}"))
    }

    pub(crate) fn delete(&self, path: &str) -> io::Result<String> {
        let (dir, name) = self.entry(path)?;
        match dir.symlink_metadata(&name)?.is_dir() {
            true if self.may(Category::Delete, path, Extent::Subtree) => dir.remove_dir_all(name),
            true => dir.remove_dir(name),
            false => dir.remove_file(name),
        }?;
        Ok(format!("Deleted {path}"))
    }

    /// A plan's body. No more than `limit` bytes of a file are read, so a longer one has changed.
    pub(crate) fn join(&self, body: &[Part], arguments: &Json, limit: u64) -> io::Result<Vec<u8>> {
        let mut whole = Vec::new();
        for part in body {
            match part {
                Part::Bytes(_) | Part::Argument(_) => {
                    whole.extend(part.inline(arguments).ok_or(io::ErrorKind::InvalidInput)?);
                }
                Part::File { path, digest } => {
                    let start = whole.len();
                    self.open(path)?.take(limit).read_to_end(&mut whole)?;
                    if Digest::of(&whole[start..]) != *digest {
                        return Err(io::Error::other(format!("{path} has changed")));
                    }
                }
            }
        }
        Ok(whole)
    }

    /// Writes beside the file and renames, so that a failure leaves the old content whole.
    fn replace(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        let target = self.entry(path)?;
        let name = format!(".countersign-{}.tmp", hex::encode(countersign_ledger::random::<6>()));
        let draft = (target.0.try_clone()?, OsString::from(name));
        let mut file =
            draft.0.open_with(&draft.1, OpenOptions::new().write(true).create_new(true))?;
        let mut fill = || {
            if let Ok(old) = target.0.symlink_metadata(&target.1) {
                file.set_permissions(old.permissions())?;
            }
            file.write_all(bytes)?;
            file.sync_all()?;
            self.rename(&draft, &target, path)
        };
        fill().inspect_err(|_| drop(draft.0.remove_file(&draft.1)))
    }

    /// Replaces what is there only if an update of it was cleared.
    fn rename(&self, from: &(Dir, OsString), to: &(Dir, OsString), path: &str) -> io::Result<()> {
        let may_replace = self.may(Category::Update, path, Extent::Itself);
        let flags = if may_replace { RenameFlags::empty() } else { RenameFlags::NOREPLACE };
        Ok(renameat_with(&from.0, &from.1, &to.0, &to.1, flags)?)
    }

    fn entries(&self, path: &str) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in self.folder(Path::new(&self.readable(path)?))?.entries()? {
            let entry = entry?;
            // One that has just been removed is no longer in the folder.
            let Ok(found) = entry.metadata() else { continue };
            let (kind, size) = match found.file_type() {
                kind if kind.is_file() => (Kind::File, found.len()),
                kind if kind.is_dir() => (Kind::Folder, 0),
                _ => (Kind::Other, 0),
            };
            entries.push(Entry {
                name: entry.file_name().to_string_lossy().into_owned(),
                kind,
                size,
            });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }
}

impl FileRead for Folders {
    fn read(&self, path: &str, offset: u64, length: u32) -> Result<Vec<u8>, String> {
        let read = || {
            let (mut file, mut bytes) = (self.open(&self.readable(path)?)?, Vec::new());
            file.seek(SeekFrom::Start(offset))?;
            file.take(length.into()).read_to_end(&mut bytes).map(|_| bytes)
        };
        read().map_err(|error| format!("cannot read {path}: {error}"))
    }

    fn list_folder(&self, path: &str) -> Result<Vec<Entry>, String> {
        self.entries(path).map_err(|error| format!("cannot list {path}: {error}"))
    }
}
