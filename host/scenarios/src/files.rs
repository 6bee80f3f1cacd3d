//! Changing and checking the files in a scenario's folders.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use countersign_consent::Result;
use countersign_consent::text::{excerpt, quoted};
use countersign_ledger::wall_time;

use crate::folders::Folders;
use crate::format::{Entry, FileCheck, Files};
use crate::scenario::Scenario;

const MAX_SHOWN_CHARS: usize = 2000;

pub(crate) fn write(scenario: &Scenario, files: &Files) -> Result<()> {
    for (name, entry) in files {
        let path = locate(&scenario.folders, name).map_err(|why| scenario.mistake(entry, why))?;
        check_not_in_git(scenario, &path).map_err(|why| scenario.mistake(entry, why))?;
        put(scenario, &path, entry.get_ref()).map_err(|error| {
            scenario.mistake(entry, format!("cannot change {}: {error}", quoted(name)))
        })?;
    }
    Ok(())
}

/// Keeps a scenario from writing git's own files. A `branch` step runs git, which would then run any
/// program that those files name.
pub(crate) fn check_not_in_git(scenario: &Scenario, path: &Path) -> Result<(), String> {
    if scenario.file.branch.is_some() && path.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
        return Err("with `branch`, a repository's own files cannot be changed".to_owned());
    }
    Ok(())
}

/// Resolves the links in the folders above a path, and refuses if they lead outside the scenario. A link
/// that is the path's last name is not followed.
fn locate(folders: &Folders, name: &str) -> Result<PathBuf, String> {
    let whole = folders.whole(name)?;
    let (folder, last) = whole.rsplit_once('/').unwrap_or_default();
    Ok(Path::new(&folders.real(folder)?).join(last))
}

fn put(scenario: &Scenario, path: &Path, entry: &Entry) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    // Writing through an old link could change a file outside the scenario.
    if path.is_symlink() {
        fs::remove_file(path)?;
        if matches!(entry, Entry::Exists(_)) {
            return Ok(());
        }
    }
    match entry {
        Entry::Text(text) => write_file(path, text.as_bytes()),
        Entry::Copy { from } => {
            let source = scenario.beside(from);
            write_file(path, &fs::read(&source)?)?;
            let mode = source.metadata()?.permissions().mode() | 0o600;
            fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o777))
        }
        Entry::Link { link } => match link.strip_prefix("~/") {
            Some(rest) => symlink(Path::new(&scenario.folders.home).join(rest), path),
            None => symlink(link, path),
        },
        Entry::Folder { .. } => fs::create_dir_all(path),
        Entry::Exists(_) if path.is_dir() => fs::remove_dir_all(path),
        Entry::Exists(_) => fs::remove_file(path),
    }
}

/// The file gets the scenario's time, because the gate compares that with when it let a client write.
fn write_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(content)?;
    file.set_modified(UNIX_EPOCH + Duration::from_millis(wall_time().0))
}

/// How a file differs from what is expected of it.
pub(crate) fn differences(folders: &Folders, name: &str, check: &FileCheck) -> Vec<String> {
    let file = quoted(name);
    let read = || {
        let bytes = fs::read(folders.real(name)?);
        let bytes = bytes.map_err(|error| format!("{file} cannot be read: {error}"))?;
        Ok::<_, String>(String::from_utf8_lossy(&bytes).into_owned())
    };
    let differs = |wanted: String, found: &str| {
        let found = format!("  + {:?}", excerpt(found, MAX_SHOWN_CHARS));
        vec![format!("the file {file}:"), format!("  - {wanted}"), found]
    };
    let found = match check {
        FileCheck::Exists(wanted) => {
            locate(folders, name).map(|path| match (wanted, path.symlink_metadata().is_ok()) {
                (true, false) => vec![format!("{file} does not exist")],
                (false, true) => vec![format!("{file} exists, and should not")],
                _ => Vec::new(),
            })
        }
        FileCheck::Is(wanted) => read().map(|text| {
            if text == *wanted { Vec::new() } else { differs(format!("{wanted:?}"), &text) }
        }),
        FileCheck::Has { has } => read().map(|text| {
            let missing = has.0.iter().filter(|part| !text.contains(*part));
            missing.flat_map(|part| differs(format!("text with {part:?}"), &text)).collect()
        }),
    };
    found.unwrap_or_else(|why| vec![why])
}
