//! A copy in memory of a file or folder that was set aside. The agent may still hold the original open,
//! so it is this copy that a person is shown, signs for, and gets back.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt, PermissionsExt};
use countersign_confine::open_exactly;
use countersign_consent::Digest;
use countersign_consent::presentation::Diff;
use countersign_disk::diff;
use rustix::fs::OFlags;

/// More than this is too much for a person to read and sign.
const MAX_ENTRIES: usize = 256;
const MAX_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub(crate) struct Copy {
    /// By their paths from the folder that holds the top one. A folder comes before what it holds.
    entries: Vec<(PathBuf, Entry)>,
    bytes: u64,
}

enum Entry {
    Folder,
    File { content: Vec<u8>, is_executable: bool },
    Link(PathBuf),
}

impl Copy {
    pub(crate) fn read(path: &Path) -> io::Result<Self> {
        let mut copy = Self::default();
        copy.add(&open_parent(path)?, path.file_name().unwrap_or_default().into())?;
        Ok(copy)
    }

    fn add(&mut self, top: &Dir, path: PathBuf) -> io::Result<()> {
        if self.entries.len() == MAX_ENTRIES || self.bytes > MAX_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let facts = top.symlink_metadata(&path)?;
        if facts.is_dir() {
            self.entries.push((path.clone(), Entry::Folder));
            let names = top.read_dir(&path)?.map(|entry| Ok(entry?.file_name()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            names.sort();
            return names.into_iter().try_for_each(|name| self.add(top, path.join(name)));
        }
        let entry = if facts.is_symlink() {
            Entry::Link(top.read_link_contents(&path)?)
        } else {
            let mut content = Vec::new();
            let mut options = OpenOptions::new();
            options.read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed());
            let length =
                top.open_with(&path, &options)?.take(MAX_BYTES).read_to_end(&mut content)?;
            self.bytes += length as u64;
            if self.bytes >= MAX_BYTES || !facts.is_file() {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            Entry::File { content, is_executable: facts.permissions().mode() & 0o111 != 0 }
        };
        self.entries.push((path, entry));
        Ok(())
    }

    /// Each file and link, by the path that it would have beside `path`, with what exactly it is.
    pub(crate) fn manifest(&self, path: &Path) -> Vec<(String, String)> {
        let describe = |entry: &Entry| match entry {
            Entry::Folder => None,
            Entry::Link(target) => Some(format!("a link to {}", target.display())),
            Entry::File { content, is_executable: false } => Some(Digest::of(content).to_string()),
            Entry::File { content, .. } => Some(format!("{}, executable", Digest::of(content))),
        };
        let entries = self.entries.iter();
        entries.filter_map(|(name, entry)| Some((beside(path, name), describe(entry)?))).collect()
    }

    /// The content of each file, as a diff that adds it.
    pub(crate) fn diffs(&self, path: &Path) -> Vec<Diff> {
        let added = |(name, entry): &(PathBuf, Entry)| match entry {
            Entry::File { content, .. } => {
                Some(diff::whole(&beside(path, name), "", &String::from_utf8_lossy(content)))
            }
            Entry::Folder | Entry::Link(_) => None,
        };
        self.entries.iter().filter_map(added).collect()
    }

    /// Writes the copy at `path`. It overwrites nothing.
    pub(crate) fn write(&self, path: &Path) -> io::Result<()> {
        let top = open_parent(path)?;
        for (name, entry) in &self.entries {
            match entry {
                Entry::Folder if top.symlink_metadata(name).is_ok_and(|facts| facts.is_dir()) => {}
                Entry::Folder => top.create_dir(name)?,
                Entry::Link(target) => top.symlink_contents(target, name)?,
                Entry::File { content, is_executable } => {
                    let mut options = OpenOptions::new();
                    options.write(true).create_new(true).mode(if *is_executable {
                        0o777
                    } else {
                        0o666
                    });
                    top.open_with(name, &options)?.write_all(content)?;
                }
            }
        }
        Ok(())
    }
}

fn beside(path: &Path, name: &Path) -> String {
    path.with_file_name(name).to_string_lossy().into_owned()
}

fn open_parent(path: &Path) -> io::Result<Dir> {
    let parent = path.parent().unwrap_or(path);
    Ok(Dir::from(open_exactly(parent, OFlags::RDONLY | OFlags::DIRECTORY)?))
}
