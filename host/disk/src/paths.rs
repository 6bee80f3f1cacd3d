//! What a path really names. The host works this out itself, whatever a plugin says.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result};
use unicode_normalization::UnicodeNormalization;

use crate::file_system::without_data_volume;
pub use crate::file_system::{Cached, Disk, FileSystem, Kind, Node};

const MAX_LINKS: u32 = 40;
const MAX_PATH_BYTES: usize = 4096;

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

/// Follows every link in an absolute path, as the system would. A missing tail stays as it is.
pub fn real(files: &dyn FileSystem, path: &str) -> Result<Facts> {
    follow(files, path, Matching::Exact)
}

/// Where the name itself is, which is what a delete or a move acts on: the links above it are
/// followed, and it is not. None unless the name is a link.
pub fn link_itself(files: &dyn FileSystem, path: &str) -> Result<Option<String>> {
    let Some((folder, name)) = path.rsplit_once('/') else { return Ok(None) };
    let entry = join(&real(files, &format!("{folder}/"))?.real, name);
    let node = files.node(Path::new(&entry)).map_err(|error| unresolvable(path, &error))?;
    Ok(matches!(node, Node::Link(_)).then_some(entry))
}

/// Refuses an absolute path in which `..` comes after a link. Some programs then go up from the link,
/// and others from its target.
pub fn check_one_meaning(files: &dyn FileSystem, path: &str) -> Result<()> {
    if path.split('/').any(|name| name == "..")
        && real(files, &normalize(path))?.real != real(files, path)?.real
    {
        return Err(unresolvable(path, &"`..` after a link can mean two places"));
    }
    Ok(())
}

/// As [`real`], with a choice of how names are matched.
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
    let real = files
        .stored_spelling(done)
        .into_os_string()
        .into_string()
        .map_err(|_| cannot(&"it is not UTF-8"))?;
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
    if cfg!(target_os = "macos") {
        return fold_case(without_data_volume(path));
    }
    if path.is_ascii() { path.to_owned() } else { path.nfc().collect() }
}

/// One spelling for the names that a case-insensitive file system takes for the same. To such a
/// system `ß` is `ss` and a ligature is its letters, which changing case twice brings about.
pub fn fold_case(path: &str) -> String {
    if path.is_ascii() {
        return path.to_ascii_lowercase();
    }
    let decomposed = path.nfd().flat_map(char::to_lowercase);
    decomposed.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// `name`, which may be a relative path, beneath `folder`.
pub fn join(folder: &str, name: &str) -> String {
    if name.is_empty() {
        folder.to_owned()
    } else {
        format!("{}/{name}", folder.trim_end_matches('/'))
    }
}

/// The rest of `path` after `folder`, by whole segments. It is empty for the folder itself.
pub fn relative<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The path and each folder above it, nearest first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    Path::new(path).ancestors().filter_map(Path::to_str)
}

/// By whole segments.
pub fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

/// The disk that a server works on, and the folders from which its paths start.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_macos_takes_for_one_file_fold_to_one_spelling() {
        let on_macos = |path| fold_case(without_data_volume(path));
        let expected = on_macos("/Users/me/caf\u{e9}/office/strasse");
        for spelling in [
            "/users/ME/CAFE\u{301}/O\u{fb03}ce/Stra\u{df}e",
            "/System/Volumes/Data/Users/me/caf\u{e9}/of\u{fb01}ce/STRA\u{1e9e}E",
            "/system/volumes/data/Users/me/caf\u{e9}/office/\u{17f}trasse",
        ] {
            assert_eq!(on_macos(spelling), expected, "{spelling}");
        }
        assert_ne!(on_macos("/System/Volumes/Database/Users"), on_macos("/Users"));
    }

    #[test]
    fn a_relative_path_goes_by_whole_segments() {
        assert_eq!(relative("/w/app/a/b", "/w/app"), Some("a/b"));
        assert_eq!(relative("/w/app", "/w/app"), Some(""));
        assert_eq!(relative("/w", "/"), Some("w"));
        assert_eq!(relative("/w/app-old", "/w/app"), None);
    }
}
