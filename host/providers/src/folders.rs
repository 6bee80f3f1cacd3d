//! A provider's file operations, confined to its folders and to the effects that were cleared.
//!
//! Every path here is real, and is opened one name at a time from its root without following a link.
//! A link that is slipped in after the check therefore fails the call instead of redirecting it.

use std::ffi::OsString;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, MetadataExt, OpenOptions};
use countersign_components::FileRead;
use countersign_components::wit::{Entry, Kind};
use countersign_consent::effect::{Category, Effect, Extent};
use countersign_consent::intent::Part;
use countersign_consent::{Digest, Json};
use countersign_disk::paths;
use rustix::fs::{RenameFlags, renameat_with};

use crate::atomic_write;
use crate::plan::{MAX_BODY_BYTES, has};
use crate::read_scope::ReadScope;

#[derive(Default)]
pub(crate) struct Folders {
    pub(crate) roots: Vec<String>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) scope: ReadScope,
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
        self.scope.check(path, &real).map_err(io::Error::other)?;
        Ok(real)
    }

    /// Returns what to tell the agent, as moving and deleting do.
    pub(crate) fn write(&self, path: &str, body: &[Part], arguments: &Json) -> io::Result<String> {
        let bytes = self.join(body, arguments)?;
        let (dir, name) = self.entry(path)?;
        if self.may(Category::Update, path, Extent::Itself) && dir.symlink_metadata(&name).is_ok() {
            atomic_write::replace(&dir, &name, &bytes)?;
        } else {
            atomic_write::create(&dir, &name, &bytes)?;
        }
        Ok(format!("Wrote {} bytes to {path}", bytes.len()))
    }

    /// Replaces what is at the destination only if an update of it was cleared.
    pub(crate) fn move_path(&self, source: &str, destination: &str) -> io::Result<String> {
        let ((from, old_name), (to, new_name)) = (self.entry(source)?, self.entry(destination)?);
        let moved = from.symlink_metadata(&old_name)?;
        if moved.is_dir() && !self.may(Category::Delete, source, Extent::Subtree) {
            return Err(io::Error::other("the source has become a folder"));
        }
        // The system reports success for such a rename, and leaves both names in place.
        if let Ok(replaced) = to.symlink_metadata(&new_name)
            && (replaced.dev(), replaced.ino()) == (moved.dev(), moved.ino())
            && !moved.is_dir()
            && moved.nlink() > 1
        {
            return Err(io::Error::other("the two paths are hard links to one file"));
        }
        let may_replace = self.may(Category::Update, destination, Extent::Itself);
        let flags = if may_replace { RenameFlags::empty() } else { RenameFlags::NOREPLACE };
        renameat_with(&from, &old_name, &to, &new_name, flags)?;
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

    /// A plan's body. A file that has grown past the limit is read only in part, and counts as changed.
    pub(crate) fn join(&self, body: &[Part], arguments: &Json) -> io::Result<Vec<u8>> {
        let mut whole = Vec::new();
        for part in body {
            match part {
                Part::Bytes(_) | Part::Argument(_) => {
                    whole.extend(part.inline(arguments).ok_or(io::ErrorKind::InvalidInput)?);
                }
                Part::File { path, digest } => {
                    let start = whole.len();
                    self.open(path)?.take(MAX_BODY_BYTES).read_to_end(&mut whole)?;
                    if Digest::of(&whole[start..]) != *digest {
                        return Err(io::Error::other(format!("{path} has changed")));
                    }
                }
            }
        }
        Ok(whole)
    }

    fn entries(&self, path: &str) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let folder = self.readable(path)?;
        for entry in self.folder(Path::new(&folder))?.entries()? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            // One that has just been removed is no longer in the folder.
            let Ok(found) = entry.metadata() else { continue };
            if !self.lists(&folder, &name, found.is_symlink()) {
                continue;
            }
            let (kind, size) = match found.file_type() {
                kind if kind.is_file() => (Kind::File, found.len()),
                kind if kind.is_dir() => (Kind::Folder, 0),
                _ => (Kind::Other, 0),
            };
            entries.push(Entry { name, kind, size });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Whether a listing shows this entry: neither it nor the target of its link is restricted.
    fn lists(&self, folder: &str, name: &str, is_link: bool) -> bool {
        let path = format!("{}/{name}", folder.trim_end_matches('/'));
        if !self.scope.lists(folder, &path) {
            return false;
        }
        match is_link.then(|| paths::real(&paths::Disk, &path)) {
            Some(Ok(target)) => self.scope.lists(folder, &target.real),
            _ => true,
        }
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
