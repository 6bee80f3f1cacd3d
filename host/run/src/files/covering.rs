//! Questions about what a survey has found, and the mounts that follow from it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use countersign_confine::{Cover, CoverKind};
use countersign_policy::Protection;
use rustix::fs::FileType;

use super::restriction::Restriction;
use super::root::{Root, RootKind};
use super::survey::Survey;

/// What policy lets a run do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Open,
    /// It is writable, and is pointed out when it is pushed.
    Ci,
    ReadOnly,
    Hidden,
}

impl Survey {
    /// Each covered path, leaving out those that a cover above them already restricts as much.
    pub(crate) fn restricted(&self) -> impl Iterator<Item = (&PathBuf, Restriction)> {
        let all = self.covered.iter().map(|(path, restriction)| (path, *restriction));
        all.filter(|(path, restriction)| !self.is_redundant(path, *restriction))
    }

    pub(crate) fn hidden(&self) -> impl Iterator<Item = &PathBuf> {
        self.restricted().filter(|(_, restriction)| restriction.hides()).map(|(path, _)| path)
    }

    fn is_redundant(&self, path: &Path, restriction: Restriction) -> bool {
        let mut above = path.ancestors().skip(1).filter_map(|folder| self.covered.get(folder));
        above.any(|outer| outer.hides() || !restriction.hides())
    }

    /// The strictest cover on a path or above it.
    pub(crate) fn restriction_on(&self, path: &Path) -> Option<Restriction> {
        path.ancestors().filter_map(|above| self.covered.get(above)).max().copied()
    }

    /// The files that are hidden by default, and by no rule.
    pub(crate) fn secret_files(&self) -> impl Iterator<Item = &PathBuf> {
        let secrets = self.covered.iter().filter(|(_, why)| why.is_secret());
        secrets.map(|(path, _)| path).filter(|path| !path.is_dir())
    }

    /// Stops hiding these files, which git tracks. A secret folder that holds one is then hidden file
    /// by file.
    pub(crate) fn reveal_tracked(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        for file in files {
            for path in file.ancestors() {
                if !self.covered.get(path).is_some_and(|why| why.is_secret()) {
                    continue;
                }
                self.judge.tracked.insert(path.to_owned());
                self.judge.led_to.retain(|place, why| place != path || !why.hides());
                let Some(top) = self.root_of(path).cloned() else { continue };
                match self.judge.judge(&top, path, kind_at(path), true).read_only {
                    Some(restriction) => drop(self.covered.insert(path.to_owned(), restriction)),
                    None => drop((self.covered.remove(path), self.accepted.remove(path))),
                }
            }
        }
    }

    /// What policy says of a path, whether or not anything is there.
    pub(crate) fn access(&mut self, path: &Path) -> Access {
        let Some(top) = self.root_of(path).cloned() else { return Access::Open };
        let is_ci = self.judge.rules.protection(&path.to_string_lossy())
            == Some(Protection::ActsOncePushed);
        let mut access = match self.restriction_on(path) {
            Some(restriction) if restriction.hides() => return Access::Hidden,
            Some(_) => Access::ReadOnly,
            // It can make its folder a git store, and what will be beside it is not known here.
            None if path.ends_with("HEAD") => Access::ReadOnly,
            None if is_ci => Access::Ci,
            None => Access::Open,
        };
        for above in path.ancestors().take_while(|above| *above != top.root.source) {
            let kind = if above == path { kind_at(path) } else { FileType::Directory };
            let verdict = self.judge.judge(&top, above, kind, above == path);
            if verdict.hidden.is_some() {
                return Access::Hidden;
            }
            if verdict.read_only.is_some() {
                access = Access::ReadOnly;
            }
        }
        access
    }

    /// Whether a link at this path would stand in for a folder in which protected files are looked for.
    pub(crate) fn would_redirect_protected_files(&self, path: &Path) -> bool {
        self.judge.redirects_protected_files(path, &path.to_string_lossy())
    }

    /// Whether one of the person's own rules hides this file, whether or not it exists.
    pub(crate) fn is_hidden_by_rule(&mut self, path: &Path) -> bool {
        let Some(top) = self.root_of(path).cloned() else { return false };
        self.judge.rules.rulings(&path.to_string_lossy(), false).hides(&top.rulings)
    }

    /// Whether one of the person's own rules could hide anything in this folder.
    pub(crate) fn may_hide_by_rule_in(&self, folder: &str) -> bool {
        self.judge.rules.names_a_place_in(folder) || self.judge.rules.restricts_by_name_in(folder)
    }

    /// The each-time rules about files that the run leaves open.
    pub(crate) fn unenforced_rules(&self) -> &BTreeSet<String> {
        &self.judge.unenforced
    }

    /// The mounts for some covered paths, wherever a root shows them. The folders above each are pinned,
    /// so that it cannot be moved out from under its rule. A file in `revealed` is only made read-only.
    pub(super) fn mounts_for<'a>(
        &self,
        paths: impl Iterator<Item = &'a PathBuf>,
        revealed: &[PathBuf],
    ) -> BTreeSet<Cover> {
        let mut covers = BTreeSet::new();
        for path in paths {
            let Some(&restriction) = self.covered.get(path) else { continue };
            if self.is_redundant(path, restriction) {
                continue;
            }
            let kind =
                if revealed.contains(path) { CoverKind::ReadOnly } else { restriction.cover(path) };
            for root in self.roots.iter().map(|top| &top.root) {
                let Ok(rest) = path.strip_prefix(&root.source) else { continue };
                let inside: PathBuf = root.path.join(rest).components().collect();
                covers.extend(pins_above(&inside, root));
                covers.insert(Cover { path: inside.into(), kind: kind.clone() });
            }
        }
        covers
    }

    /// The same goes for a mount inside a writable folder, such as the project inside one from `--write`.
    pub(super) fn pins_above_mount_points(&self) -> Vec<Cover> {
        let pins = |point| self.roots.iter().flat_map(move |top| pins_above(point, &top.root));
        self.mount_points.iter().map(PathBuf::as_path).flat_map(pins).collect()
    }
}

fn pins_above(path: &Path, root: &Root) -> Vec<Cover> {
    let is_movable = |folder: &&Path| {
        root.kind == RootKind::Writable && folder.starts_with(&root.path) && *folder != root.path
    };
    let folders = path.ancestors().skip(1).take_while(is_movable);
    folders.map(|folder| Cover { path: folder.into(), kind: CoverKind::Pinned }).collect()
}

/// A path that is not there counts as a file.
fn kind_at(path: &Path) -> FileType {
    rustix::fs::lstat(path)
        .map_or(FileType::RegularFile, |stat| FileType::from_raw_mode(stat.st_mode))
}
