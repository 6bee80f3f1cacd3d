//! Filling a new private git directory. No agent has seen it yet, so the host writes it directly.

use std::env;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use countersign_disk::paths;

use crate::config::Config;
use crate::files::passes_through;
use crate::refs::{BRANCHES, Head, MARKER, MERGE_FILES, Snapshot};
use crate::repository::Checkout;

const FOLDERS: [&str; 6] =
    ["objects/info", "objects/pack", "refs/heads", "refs/tags", "info", "hooks"];

/// Where a checkout's private directory goes.
pub(crate) struct Target<'a> {
    pub(crate) project: &'a str,
    /// On the host, and in a sandbox.
    pub(crate) directory: &'a Path,
    pub(crate) mounted_at: &'a str,
    /// The checkout's place among the repository's.
    pub(crate) number: usize,
    /// Gets a copy of the index that the agent cannot reach.
    pub(crate) start_index: &'a Path,
}

pub(crate) fn create(checkout: &Checkout, real: &Snapshot, target: &Target) -> io::Result<()> {
    let directory = target.directory;
    for folder in FOLDERS {
        fs::create_dir_all(directory.join(folder))?;
    }
    let stores: String = checkout.borrowed_stores(target.number).map(|path| path + "\n").collect();
    fs::write(directory.join("objects/info/alternates"), stores)?;
    write_refs(real, directory)?;

    let (own, common) = (Path::new(&checkout.directory), Path::new(&checkout.common));
    copy(&own.join("index"), target.start_index)?;
    copy(target.start_index, &directory.join("index"))?;
    for name in fs::read_dir(own)?.flatten().map(|entry| entry.file_name()) {
        if name.as_encoded_bytes().starts_with(b"sharedindex.") {
            copy(&own.join(&name), &directory.join(&name))?;
        }
    }
    let merge_files = MERGE_FILES.into_iter().filter(|_| real.merging.is_some());
    for name in merge_files.chain(["info/sparse-checkout"]) {
        copy(&own.join(name), &directory.join(name))?;
    }
    for name in ["shallow", "info/attributes", "info/exclude"] {
        copy(&common.join(name), &directory.join(name))?;
    }

    let mut config = checkout.config.for_run();
    if !checkout.within.is_empty() {
        config.set("core.worktree", &checkout.work_tree);
    }
    for (key, name) in [("core.excludesfile", "ignore"), ("core.attributesfile", "attributes")] {
        let Some(file) = global_file(&checkout.config, key, name) else { continue };
        if can_lead_into(&file, target.project) {
            // An agent could make it a link to any file, so only git inside may open it.
            config.set(key, &file.to_string_lossy());
        } else {
            let copied = format!("info/global-{name}");
            copy(&file, &directory.join(&copied)).unwrap_or_default();
            config.set(key, &paths::join(target.mounted_at, &copied));
        }
    }
    fs::write(directory.join("config"), config.text())?;
    fs::write(directory.join(MARKER), "This is a run's private git directory.\n")
}

fn write_refs(real: &Snapshot, directory: &Path) -> io::Result<()> {
    // Branches are not packed. If one were, deleting its file would bring back its packed value, and
    // `rm -rf .git` could look for a moment like a reset.
    let (branches, others): (Vec<_>, Vec<_>) =
        real.refs.iter().partition(|(name, _)| name.starts_with(BRANCHES));
    let packed: String = others.iter().map(|(name, id)| format!("{id} {name}\n")).collect();
    fs::write(directory.join("packed-refs"), packed)?;
    let branches = branches.into_iter().map(|(name, id)| (name, format!("{id}\n")));
    let symbolic = real.symbolic.iter().map(|(name, target)| (name, format!("ref: {target}\n")));
    for (name, content) in branches.chain(symbolic) {
        let file = directory.join(name);
        fs::create_dir_all(file.parent().unwrap_or(directory))?;
        fs::write(file, content)?;
    }
    let head = match &real.head {
        Head::Branch(name) => format!("ref: {name}\n"),
        Head::Detached(id) => format!("{id}\n"),
    };
    fs::write(directory.join("HEAD"), head)
}

/// The file that a setting names, or else its default in the person's `~/.config/git`.
fn global_file(config: &Config, key: &str, name: &str) -> Option<PathBuf> {
    let home = paths::home();
    if let Some(named) = config.get(key) {
        return Some(paths::absolute(named, None, home.as_deref()).unwrap_or(named.into()).into());
    }
    let folder = env::var("XDG_CONFIG_HOME").ok().filter(|folder| folder.starts_with('/'));
    let folder = folder.or_else(|| Some(paths::join(&home?, ".config")))?;
    Some(Path::new(&folder).join("git").join(name))
}

fn can_lead_into(file: &Path, project: &str) -> bool {
    file.is_relative() || passes_through(file, &[project])
}

/// Copies a file if it is there. The copy keeps its time, by which git knows whether it can trust the
/// times in an index.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = match File::open(from) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let mut copy = File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}
