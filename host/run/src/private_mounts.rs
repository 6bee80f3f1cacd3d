//! Getting the private home and temporary folders ready for a sandbox.
//!
//! They hold whatever an earlier run left, which may be links that lead out of them. Each is prepared
//! while no sandbox has it, so a link in the way can simply be removed.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use countersign_confine::Mount;
use countersign_consent::Result;
use countersign_disk::io_refusal;
use countersign_disk::paths;

use crate::private_record;
use crate::profiles::Needs;

const SHARED_COPIES: &str = "settings";
/// Lists the copies in the private home. Variables can move them, so the next run could not tell.
const COPIED: &str = "copied.json";

/// Replaces the settings that an earlier run was given, or made, with copies of the person's own.
pub(crate) fn refresh_home(private_folder: &Path, needs: &Needs) -> Result<()> {
    let failed = |error| io_refusal(private_folder.display(), &error);
    let home = make_folder(private_folder, Path::new("home")).map_err(failed)?;
    let earlier: Vec<String> = private_record::read(private_folder, COPIED)?.unwrap_or_default();
    for name in earlier.iter().chain(&needs.stale) {
        clear(&home, Path::new(name)).map_err(failed)?;
    }
    let names: Vec<_> = needs.copies.iter().map(|(name, _)| name).collect();
    private_record::write(private_folder, COPIED, &names)?;
    let mut copies = needs.copies.iter();
    copies.try_for_each(|(name, bytes)| write_file(&home, Path::new(name), bytes)).map_err(failed)
}

/// Writes the copies that the run's other sandboxes get too, where no sandbox can change them.
pub(crate) fn write_shared_copies(private_folder: &Path, needs: &Needs) -> Result<()> {
    let written = clear(private_folder, Path::new(SHARED_COPIES)).and_then(|folder| {
        fs::create_dir(&folder)?;
        let mut shared = needs.copies.iter().filter(|(name, _)| needs.shared_copies.contains(name));
        shared.try_for_each(|(name, bytes)| write_file(&folder, Path::new(name), bytes))
    });
    written.map_err(|error| io_refusal(private_folder.display(), &error))
}

/// Mounts for those copies, apart from any in whose place the sandbox is given something else.
pub(crate) fn shared_copies(
    private_folder: &Path,
    needs: &Needs,
    home: &str,
    given: &[Mount],
) -> Vec<Mount> {
    let mut mounts = Vec::new();
    for name in &needs.shared_copies {
        let (path, source) =
            (paths::join(home, name), private_folder.join(SHARED_COPIES).join(name));
        if source.is_file() && !given.iter().any(|mount| paths::is_within(&path, mount.path())) {
            mounts.push(Mount::ReadOnly { path, source: source.to_string_lossy().into_owned() });
        }
    }
    mounts
}

/// Makes a mount point for each mount that lies in a private folder.
pub(crate) fn prepare(private_folder: &Path, mounts: &[Mount]) -> Result<()> {
    let prepare_all = || {
        for (_, source) in mounts.iter().filter_map(|mount| private(private_folder, mount)) {
            fs::create_dir_all(source)?;
            fs::set_permissions(source, Permissions::from_mode(0o700))?;
        }
        for mount in mounts {
            let Some((top, rest)) = locate(private_folder, mounts, mount.path()) else { continue };
            match mount {
                Mount::ReadOnly { source, .. } | Mount::Writable { source, .. }
                    if !Path::new(source).is_dir() =>
                {
                    write_file(top, rest, b"")?;
                }
                Mount::Link { .. } => drop(clear(top, rest)?),
                _ => drop(make_folder(top, rest)?),
            }
        }
        Ok(())
    };
    prepare_all().map_err(|error| io_refusal(private_folder.display(), &error))
}

/// Removes the temporary files, and the empty files that were mounted over. A client would fail on one
/// of those if the person later removed their own.
pub(crate) fn clean_up(private_folder: &Path, mounts: &[Mount]) {
    for mount in mounts {
        let Some((top, rest)) = locate(private_folder, mounts, mount.path()) else { continue };
        if let Ok(top) = cap_std::fs::Dir::open_ambient_dir(top, cap_std::ambient_authority()) {
            let _ = top.remove_file(rest);
        }
    }
    let _ = fs::remove_dir_all(private_folder.join("tmp"));
}

/// The path and the source of a mount, if it is of a writable folder in the private one.
fn private<'a>(private_folder: &Path, mount: &'a Mount) -> Option<(&'a str, &'a Path)> {
    let Mount::Writable { path, source } = mount else { return None };
    Path::new(source).starts_with(private_folder).then_some((path, Path::new(source)))
}

/// The private folder that a path in the sandbox lies in, if any, and the rest of the path.
fn locate<'a>(
    private_folder: &Path,
    mounts: &'a [Mount],
    path: &'a str,
) -> Option<(&'a Path, &'a Path)> {
    let above = mounts.iter().filter(|it| it.path() != path && paths::is_within(path, it.path()));
    let (top, source) = private(private_folder, above.max_by_key(|mount| mount.path().len())?)?;
    Some((source, Path::new(paths::relative(path, top)?)))
}

fn make_folder(top: &Path, rest: &Path) -> io::Result<PathBuf> {
    let mut path = top.to_owned();
    for name in rest {
        path.push(name);
        match path.symlink_metadata() {
            Ok(facts) if facts.is_dir() => {
                let mode = facts.permissions().mode() | 0o700;
                fs::set_permissions(&path, Permissions::from_mode(mode))?;
            }
            Ok(_) => fs::remove_file(&path).and_then(|()| fs::create_dir(&path))?,
            Err(_) => fs::create_dir(&path)?,
        }
    }
    Ok(path)
}

fn write_file(top: &Path, rest: &Path, content: &[u8]) -> io::Result<()> {
    let mut options = fs::File::options();
    options.write(true).create_new(true).mode(0o600).open(clear(top, rest)?)?.write_all(content)
}

/// Removes whatever is at a path, and returns the whole path.
fn clear(top: &Path, rest: &Path) -> io::Result<PathBuf> {
    let (folder, name) = rest.parent().zip(rest.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let path = make_folder(top, folder)?.join(name);
    match path.symlink_metadata() {
        Ok(facts) if facts.is_dir() => fs::remove_dir_all(&path)?,
        Ok(_) => fs::remove_file(&path)?,
        Err(_) => {}
    }
    Ok(path)
}
