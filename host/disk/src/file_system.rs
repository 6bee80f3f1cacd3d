//! The little that the host asks of a file system, so that an author's cases can stand in for one.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

/// macOS shows the folders of this volume at the top of the file system too.
const MACOS_DATA_VOLUME: &str = "/System/Volumes/Data";

/// What is at a path, once links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Missing,
    File,
    Folder,
    /// A socket, device or pipe.
    Other,
}

/// What one name holds, without following it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Plain(Kind),
    Link(PathBuf),
}

/// The disk, or an author's stand-in for it.
pub trait FileSystem: Send + Sync {
    fn node(&self, path: &Path) -> io::Result<Node>;

    /// The names in a folder, each with what it holds.
    fn entries(&self, folder: &Path) -> io::Result<Vec<(OsString, Node)>>;

    /// The first bytes of a regular file, if it can be read.
    fn start_of(&self, file: &Path, length: u64) -> Option<Vec<u8>>;

    /// Whether other programs see these files too, so that git can be asked about them.
    fn is_real(&self) -> bool {
        false
    }

    /// A path without links, spelled as the file system itself spells it.
    fn stored_spelling(&self, path: PathBuf) -> PathBuf {
        path
    }

    /// The names in a folder that are UTF-8. There are none if it cannot be read.
    fn names(&self, folder: &Path) -> Vec<String> {
        let entries = self.entries(folder).unwrap_or_default();
        entries.into_iter().filter_map(|(name, _)| name.into_string().ok()).collect()
    }
}

pub struct Disk;

fn node_of(path: &Path, found: std::fs::FileType) -> io::Result<Node> {
    Ok(match found {
        _ if found.is_symlink() => Node::Link(path.read_link()?),
        _ if found.is_file() => Node::Plain(Kind::File),
        _ if found.is_dir() => Node::Plain(Kind::Folder),
        _ => Node::Plain(Kind::Other),
    })
}

impl FileSystem for Disk {
    fn node(&self, path: &Path) -> io::Result<Node> {
        use io::ErrorKind::{NotADirectory, NotFound};
        match path.symlink_metadata() {
            Ok(found) => node_of(path, found.file_type()),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {
                Ok(Node::Plain(Kind::Missing))
            }
            Err(error) => Err(error),
        }
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<(OsString, Node)>> {
        let describe = |entry: io::Result<std::fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name(), node_of(&entry.path(), entry.file_type()?)?))
        };
        folder.read_dir()?.map(describe).collect()
    }

    fn start_of(&self, file: &Path, length: u64) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        open_regular(file).ok()??.take(length).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    fn is_real(&self) -> bool {
        true
    }

    /// macOS opens a file by many spellings of its name, and `realpath` gives the stored one.
    fn stored_spelling(&self, path: PathBuf) -> PathBuf {
        if !cfg!(target_os = "macos") {
            return path;
        }
        let stored = path.ancestors().find_map(|existing| {
            let missing_tail = path.strip_prefix(existing).ok()?;
            let stored = existing.canonicalize().ok()?.join(missing_tail);
            Some(Path::new(without_data_volume(stored.to_str()?)).components().collect())
        });
        stored.unwrap_or(path)
    }
}

pub(crate) fn without_data_volume(path: &str) -> &str {
    match path.split_at_checked(MACOS_DATA_VOLUME.len()) {
        Some((start, rest))
            if start.eq_ignore_ascii_case(MACOS_DATA_VOLUME) && rest.starts_with('/') =>
        {
            rest
        }
        _ => path,
    }
}

/// Opens a regular file, or gives none for anything else. It never waits, as opening a pipe would.
pub(crate) fn open_regular(path: &Path) -> io::Result<Option<std::fs::File>> {
    use rustix::fs::{Mode, OFlags};
    if !path.is_file() {
        return Ok(None);
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = std::fs::File::from(rustix::fs::open(path, flags, Mode::empty())?);
    Ok(file.metadata()?.is_file().then_some(file))
}

/// A file system as one call first saw it. The plugins, the host and policy then agree on what each
/// name holds, and no name is looked up twice.
pub struct Cached {
    files: Arc<dyn FileSystem>,
    nodes: Mutex<HashMap<OsString, Node>>,
}

impl Cached {
    /// A plugin can ask about any number of names.
    const MAX_NODES: usize = 1 << 14;

    pub fn of(files: &Arc<dyn FileSystem>) -> Arc<dyn FileSystem> {
        Arc::new(Self { files: files.clone(), nodes: Mutex::default() })
    }
}

impl FileSystem for Cached {
    fn node(&self, path: &Path) -> io::Result<Node> {
        let mut nodes = self.nodes.lock();
        if let Some(node) = nodes.get(path.as_os_str()) {
            return Ok(node.clone());
        }
        let node = self.files.node(path)?;
        if nodes.len() < Self::MAX_NODES {
            nodes.insert(path.into(), node.clone());
        }
        Ok(node)
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<(OsString, Node)>> {
        self.files.entries(folder)
    }

    fn start_of(&self, file: &Path, length: u64) -> Option<Vec<u8>> {
        self.files.start_of(file, length)
    }

    fn is_real(&self) -> bool {
        self.files.is_real()
    }

    fn stored_spelling(&self, path: PathBuf) -> PathBuf {
        self.files.stored_spelling(path)
    }
}
