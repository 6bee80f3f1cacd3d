//! Deciding what a run does with one file: leave it, hide it, or make it read-only.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_consent::credentials::masked_command;
use countersign_disk::paths;
use countersign_disk::project::PROJECTS;
use countersign_policy::{FileRules, Protection, Rulings};
use rustix::fs::FileType;

use super::links;
use super::redaction::redacted;
use super::restriction::Restriction;
use super::root::{Root, RootKind};

/// A git configuration is looked through for credentials only up to this size.
const MAX_CONFIG_BYTES: u64 = 1 << 20;

pub(super) struct Judge {
    pub(super) rules: FileRules,
    pub(super) state_directory: PathBuf,
    /// Files that are restricted because a link or git's configuration leads to them.
    pub(super) led_to: HashMap<PathBuf, Restriction>,
    /// Files with a secret's name that git tracks, and which are therefore not hidden.
    pub(super) tracked: HashSet<PathBuf>,
    /// Each-time rules that apply to something that the run leaves open.
    pub(super) unenforced: BTreeSet<String>,
}

/// A root, with the rules on its top. A file is restricted if its own are stricter.
pub(super) struct RuledRoot {
    pub(super) root: Root,
    pub(super) rulings: Arc<Rulings>,
}

/// A file that is both hidden and read-only is hidden.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub(super) hidden: Option<Restriction>,
    pub(super) read_only: Option<Restriction>,
    /// If not, one that appears during the run is set aside.
    pub(super) may_be_made: bool,
}

impl Judge {
    /// Goes by the file's own name, so the folders above it have to be judged as well. With
    /// `in_secret_folder`, one of those is on the list of secrets.
    pub(super) fn judge(
        &mut self,
        top: &RuledRoot,
        path: &Path,
        kind: FileType,
        in_secret_folder: bool,
    ) -> Verdict {
        let text = path.to_string_lossy();
        let name = text.rsplit('/').next().unwrap_or_default();
        let may_be_listed = in_secret_folder || FileRules::may_be_listed(name);
        let rulings = self.rules.rulings(&text, kind.is_dir());
        let led_to = self.led_to.get(path).copied();

        let hidden = if path == self.state_directory {
            Some(Restriction::StateDirectory)
        } else if rulings.hides(&top.rulings) {
            Some(Restriction::HiddenByRule)
        } else if (may_be_listed && !self.tracked.contains(path) && self.is_secret(&text))
            || (name == "config" && holds_git_credentials(path))
        {
            Some(Restriction::Secret)
        } else if redacted(path).is_some_and(|copy| copy.lacks_any) && !self.tracked.contains(path)
        {
            Some(Restriction::Redacted)
        } else if is_for_root_alone(path) {
            Some(Restriction::Private)
        } else {
            led_to.filter(|restriction| restriction.hides())
        };
        let is_writable = top.root.kind == RootKind::Writable;
        let read_only = if !is_writable {
            None
        } else if led_to == Some(Restriction::Protected)
            || ((may_be_listed || name.eq_ignore_ascii_case(".git")) && self.runs_here(&text))
            || (kind.is_symlink() && self.redirects_protected_files(path, &text))
        {
            Some(Restriction::Protected)
        } else if hidden.is_none() && rulings.makes_read_only(&top.rulings) {
            Some(Restriction::ReadOnlyByRule)
        } else {
            led_to.filter(|restriction| !restriction.hides())
        };
        if hidden.is_none() && top.root.kind != RootKind::Installed {
            for rule in rulings.each_time_rules(is_writable && read_only.is_none()) {
                if !self.unenforced.contains(rule) {
                    self.unenforced.insert(rule.clone());
                }
            }
        }
        let may_be_made = match read_only {
            Some(Restriction::ReadOnlyByRule) => rulings.allows_creating(&top.rulings),
            other => other.is_none(),
        };
        Verdict { hidden, read_only, may_be_made }
    }

    /// Whether the list protects this folder, and makes an exception of a file in it.
    pub(super) fn is_exempt_in(&self, folder: &Path, file: &Path) -> bool {
        self.runs_here(&folder.to_string_lossy()) && !self.runs_here(&file.to_string_lossy())
    }

    /// The list has git's objects as a secret because they hold copies of other files. A nested
    /// repository needs them, so they are hidden only if a rule could keep one of those files back.
    fn is_secret(&self, path: &str) -> bool {
        let is_harmless_store = path.split_once("/.git/").is_some_and(|(work_tree, _)| {
            !self.rules.names_a_place_in(work_tree) && !self.rules.restricts_by_name_in(work_tree)
        });
        !is_harmless_store && self.rules.is_secret(path)
    }

    fn runs_here(&self, path: &str) -> bool {
        self.rules.protection(path) == Some(Protection::RunsHere)
    }

    /// Whether a link stands in for a folder in which protected files are looked for, or leads to the
    /// run's private folders, where the agent can put any.
    pub(super) fn redirects_protected_files(&self, link: &Path, text: &str) -> bool {
        let mut protected = self.led_to.iter().filter(|(_, why)| **why == Restriction::Protected);
        // Following every link would be slow. One of the links on any such way has to name this folder.
        let is_private = fs::read_link(link).is_ok_and(|to| to.iter().any(|name| name == PROJECTS))
            && links::follow(link).target.starts_with(&self.state_directory);
        is_private
            || self.rules.is_above_protected_names(text)
            || protected.any(|(place, _)| place.starts_with(link))
    }
}

/// Whether this is a nested repository's configuration, with a password or token in it.
fn holds_git_credentials(path: &Path) -> bool {
    let is_small_file = |facts: fs::Metadata| facts.is_file() && facts.len() < MAX_CONFIG_BYTES;
    if !path.ends_with(".git/config") || !path.symlink_metadata().is_ok_and(is_small_file) {
        return false;
    }
    let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let urls: Vec<_> = text.split_whitespace().filter(|word| word.starts_with("http")).collect();
    let urls: Vec<_> = urls.into_iter().map(str::to_owned).collect();
    masked_command(&urls) != urls || paths::fold_case(&text).contains("extraheader")
}

/// The kernel keeps such a file from any other user. But root owns it, even in a sandbox.
fn is_for_root_alone(path: &Path) -> bool {
    path.starts_with("/etc")
        && rustix::process::geteuid().is_root()
        && path.symlink_metadata().is_ok_and(|facts| facts.mode() & 0o004 == 0)
}
