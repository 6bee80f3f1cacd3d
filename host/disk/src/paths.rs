//! What a path really names. The host works this out itself, whatever a plugin says.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result};
use unicode_normalization::UnicodeNormalization;

const MAX_LINKS: u32 = 40;
const MAX_PATH_BYTES: usize = 4096;

/// What is at a path, once links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Missing,
    File,
    Folder,
    /// A socket, device or pipe.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matching {
    Exact,
    /// A missing name stands for the one entry of its folder that has the same NFC form.
    UnicodeEquivalent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    pub kind: Kind,
    pub real: String,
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
    fn names(&self, folder: &Path) -> Vec<String>;
}

pub struct Disk;

impl FileSystem for Disk {
    fn node(&self, path: &Path) -> io::Result<Node> {
        use io::ErrorKind::{NotADirectory, NotFound};
        Ok(Node::Plain(match path.symlink_metadata() {
            Ok(found) if found.is_symlink() => return path.read_link().map(Node::Link),
            Ok(found) if found.is_file() => Kind::File,
            Ok(found) if found.is_dir() => Kind::Folder,
            Ok(_) => Kind::Other,
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Kind::Missing,
            Err(error) => return Err(error),
        }))
    }

    fn names(&self, folder: &Path) -> Vec<String> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }
}

/// A file system as one call first saw it, so that a plugin and the host need not both walk a path.
pub struct Seen {
    files: Arc<dyn FileSystem>,
    nodes: Mutex<Vec<(OsString, Node)>>,
}

impl Seen {
    const MAX_NODES: usize = 64;

    pub fn of(files: &Arc<dyn FileSystem>) -> Arc<dyn FileSystem> {
        Arc::new(Self { files: files.clone(), nodes: Mutex::default() })
    }
}

impl FileSystem for Seen {
    fn node(&self, path: &Path) -> io::Result<Node> {
        let mut nodes = self.nodes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, node)) = nodes.iter().find(|(seen, _)| seen == path.as_os_str()) {
            return Ok(node.clone());
        }
        let node = self.files.node(path)?;
        if nodes.len() < Self::MAX_NODES {
            nodes.push((path.into(), node.clone()));
        }
        Ok(node)
    }

    fn names(&self, folder: &Path) -> Vec<String> {
        self.files.names(folder)
    }
}

/// Follows every link in an absolute path, as the system would. A missing tail stays as it is.
pub fn real(files: &dyn FileSystem, path: &str) -> Result<Facts> {
    follow(files, path, Matching::Exact)
}

pub fn follow(files: &dyn FileSystem, path: &str, matching: Matching) -> Result<Facts> {
    let cannot = |why: &dyn std::fmt::Display| unresolvable(path, why);
    if !path.starts_with('/') || path.contains('\0') || path.len() > MAX_PATH_BYTES {
        return Err(cannot(&"it is not an absolute path of at most 4,096 bytes, free of NUL"));
    }
    let (mut done, mut rest) = (PathBuf::new(), PathBuf::from(path));
    let (mut kind, mut links) = (Kind::Folder, 0);
    loop {
        let mut components = rest.components();
        let Some(component) = components.next() else { break };
        let mut after = components.as_path().to_owned();
        if component == Component::ParentDir {
            done.pop();
            kind = Kind::Folder;
        } else if component != Component::CurDir {
            done.push(component);
            let mut node = files.node(&done).map_err(|error| cannot(&error))?;
            if node == Node::Plain(Kind::Missing) && matching == Matching::UnicodeEquivalent {
                done =
                    equivalent(files, done).ok_or_else(|| cannot(&"two names are equivalent"))?;
                node = files.node(&done).map_err(|error| cannot(&error))?;
            }
            match node {
                Node::Plain(found) => kind = found,
                Node::Link(_) if links == MAX_LINKS => {
                    return Err(cannot(&"its links form a loop"));
                }
                Node::Link(target) => {
                    links += 1;
                    done.pop();
                    (kind, after) = (Kind::Folder, target.join(after));
                }
            }
        }
        rest = after;
    }
    let real = done.into_os_string().into_string().map_err(|_| cannot(&"it is not UTF-8"))?;
    Ok(Facts { kind, real })
}

/// The path of the one entry beside this missing name that has the same NFC form, if there is one.
fn equivalent(files: &dyn FileSystem, path: PathBuf) -> Option<PathBuf> {
    let wanted = path.file_name()?.to_str()?;
    let mut names = files.names(path.parent()?);
    names.retain(|name| name.nfc().eq(wanted.nfc()));
    match names.as_slice() {
        [] => Some(path),
        [only] => Some(path.with_file_name(only)),
        _ => None,
    }
}

pub fn unresolvable(path: &str, why: &dyn std::fmt::Display) -> Refusal {
    Reason::PathUnresolvable.because(format!("{} cannot be resolved: {why}", quoted(path)))
}

/// An absolute path without `.`, `..` or doubled slashes, going by its text alone.
pub fn normalize(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

/// Expands a leading `~`, and starts a relative path at `base`. None if that is not possible.
pub fn absolute(path: &str, base: Option<&str>, home: Option<&str>) -> Option<String> {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => Some(format!("{}{rest}", home?)),
        _ if path.starts_with('/') => Some(path.to_owned()),
        _ => Some(format!("{}/{path}", base?)),
    }
}

/// The real form of a path that a person typed on the command line.
pub fn from_command_line(path: &str) -> Result<String> {
    let whole = absolute(path, working_directory().as_deref(), home().as_deref());
    let whole = whole.ok_or_else(|| unresolvable(path, &"give it in full"))?;
    Ok(real(&Disk, &whole)?.real)
}

pub fn home() -> Option<String> {
    std::env::home_dir()?.into_os_string().into_string().ok()
}

pub fn working_directory() -> Option<String> {
    std::env::current_dir().ok()?.into_os_string().into_string().ok()
}

/// One spelling for all the names that a file system, or a server, may take for the same file.
/// It is only ever used to refuse more.
pub fn fold(path: &str) -> String {
    let composed: String = if path.is_ascii() { path.to_owned() } else { path.nfc().collect() };
    if cfg!(target_os = "macos") { composed.to_lowercase() } else { composed }
}

/// By whole segments.
pub fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

/// Where a server works.
#[derive(Clone)]
pub struct PathContext {
    pub files: Arc<dyn FileSystem>,
    /// Real paths.
    pub roots: Vec<String>,
    pub home: Option<String>,
    pub working_directory: String,
}

impl PathContext {
    /// This process's own, which a server that it starts inherits.
    pub fn here(roots: Vec<String>) -> Self {
        let working_directory = working_directory().unwrap_or_else(|| "/".to_owned());
        Self { files: Arc::new(Disk), roots, home: home(), working_directory }
    }
}
