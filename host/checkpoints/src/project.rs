//! The operations on one project's checkpoints.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::panic::resume_unwind;
use std::path::Path;
use std::thread::{self, JoinHandle};

use countersign_consent::text::{count, listed, quoted};
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_disk::project::private_folder;

use crate::compare::Comparison;
use crate::expire::expire;
use crate::git::Git;
use crate::listing::{Entry, Listing, RelativePath};
use crate::restore::{Restored, restore};
use crate::save::{Draft, Purpose};
use crate::scan::{Basis, Scan, scan};
use crate::store::{Cause, Checkpoint, Store, files_in, store_failure};

/// How many of the paths that are left out the terms name.
const NAMED: usize = 5;

pub struct PendingCheck(JoinHandle<Result<Scan>>);

#[derive(Clone)]
pub struct Checkpoints {
    project: String,
    hidden: BTreeSet<RelativePath>,
    git: Git,
    store: Store,
}

/// What a checkpoint would leave out, apart from `.git` and the hidden paths. Nothing is escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct LeftOut {
    /// Those nearest the top come first, and folders before files. A folder ends in `/`.
    pub ignored: Vec<String>,
    pub unreadable: Vec<String>,
}

impl LeftOut {
    /// A sentence for the terms of a run, escaped for a terminal.
    pub fn sentence(&self) -> String {
        let mut parts = vec!["`.git`".to_owned(), "hidden files".to_owned()];
        if !self.ignored.is_empty() {
            parts.push(format!("what git ignores ({})", some_of(&self.ignored)));
        }
        if !self.unreadable.is_empty() {
            parts.push(format!("what you cannot read ({})", some_of(&self.unreadable)));
        }
        format!("It leaves out {}.", listed(parts))
    }
}

fn some_of(paths: &[String]) -> String {
    let others = paths.len().saturating_sub(NAMED);
    let others = (others > 0).then(|| count(others, "other"));
    listed(paths.iter().take(NAMED).map(|path| quoted(path)).chain(others))
}

impl Checkpoints {
    /// `project` is a real path. Nothing is written until a checkpoint is saved.
    pub fn open(state_dir: &Path, project: &str) -> Result<Self> {
        let state_dir = state_dir.canonicalize().or_else(|_| std::path::absolute(state_dir));
        let state_dir = state_dir.map_err(store_failure)?;
        let git = Git::find(project)?;
        let store = Store::new(&private_folder(&state_dir, project), git.clone());
        let mut this = Self { project: project.to_owned(), hidden: BTreeSet::new(), git, store };
        this.hide([state_dir]);
        Ok(this)
    }

    /// Whether a checkpoint has been saved of this project.
    pub fn exist(state_dir: &Path, project: &str) -> bool {
        let store = Store::folder_in(&private_folder(state_dir, project));
        files_in(&store, "json").is_ok_and(|records| !records.is_empty())
    }

    /// Names files and folders, by absolute path, that no new checkpoint may hold. A checkpoint
    /// remembers them, and is compared and restored without them.
    pub fn hide(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            if let Ok(relative) = path.as_ref().strip_prefix(&self.project) {
                self.hidden.insert(RelativePath(relative.as_os_str().as_bytes().to_vec()));
            }
        }
    }

    /// Starts looking through the project for [`Self::check`], so that the caller can work out the
    /// hidden paths meanwhile. No file's contents are read.
    pub fn begin_check(&self) -> PendingCheck {
        let this = self.clone();
        PendingCheck(thread::spawn(move || this.scan_present()))
    }

    /// Refuses if a checkpoint would not fit on the disk, and says what one would leave out.
    pub fn check(&self, pending: PendingCheck) -> Result<LeftOut> {
        let mut ignored = Vec::new();
        let mut draft = Draft::new(&self.store, &self.project, Purpose::Run, || {
            let mut scan = pending.0.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            scan.hide(&self.hidden);
            ignored = scan.ignored;
            Ok(scan.listing)
        })?;
        if draft.check_space().is_err() {
            // Old checkpoints usually go after a run has started, and this one would never start.
            let _ = expire(&self.store);
            draft.check_space()?;
        }
        ignored.sort_by_cached_key(|it| {
            (it.path.ancestors().count(), !it.is_folder(), it.path.clone())
        });
        let name = |it: &Entry| format!("{}{}", it.path, if it.is_folder() { "/" } else { "" });
        Ok(LeftOut {
            ignored: ignored.iter().map(name).collect(),
            unreadable: draft.listing().unreadable.iter().map(ToString::to_string).collect(),
        })
    }

    /// Saves the project as it is now, before a run of `program`.
    pub fn save(&self, program: &str, actor: &str) -> Result<Checkpoint> {
        let _lock = self.lock()?;
        let draft = Draft::new(&self.store, &self.project, Purpose::Run, || {
            Ok(self.scan_present()?.listing)
        })?;
        draft.save(Cause::Run { program: program.to_owned() }, actor)
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<Checkpoint>> {
        self.store.checkpoints()
    }

    /// The checkpoint whose id starts with `prefix`, in which `cp_` may be left out.
    ///
    /// The default is the newest from before a run. If one that a restore saved could be the default,
    /// then restoring twice would bring the damage back.
    pub fn find(&self, prefix: Option<&str>) -> Result<Checkpoint> {
        let mut found = self.list()?;
        let project = quoted(&self.project);
        let Some(prefix) = prefix else {
            let newest = found.into_iter().find(|it| matches!(it.cause, Cause::Run { .. }));
            return newest.ok_or_else(|| {
                Reason::CheckpointNotFound.because(format!(
                    "{project} has no checkpoint. `countersign run` saves one when it starts. For \
                     another project, use `--project DIR`."
                ))
            });
        };
        let digits = prefix.strip_prefix("cp_").unwrap_or(prefix);
        found.retain(|it| !digits.is_empty() && it.id.starts_with(&format!("cp_{digits}")));
        let prefix = quoted(prefix);
        ensure!(
            found.len() < 2,
            Reason::CheckpointNotFound,
            format!(
                "{prefix} could be {}. Give more of the id.",
                listed(found.iter().map(|it| &it.id))
            )
        );
        found.pop().ok_or_else(|| {
            Reason::CheckpointNotFound.because(format!(
                "{project} has no checkpoint {prefix}. `countersign checkpoint list` shows those \
                 that it has."
            ))
        })
    }

    /// What has changed since a checkpoint.
    pub fn compare(&self, checkpoint: &Checkpoint) -> Result<Comparison<'_>> {
        let saved = self.store.listing(checkpoint)?;
        let present = self.scan_since(&saved, Basis::Checkpoint(&saved))?;
        Comparison::new(&self.store, &self.project, &saved, &present)
    }

    /// Saves the present, and then puts the project back as it was. No run may be active in it.
    ///
    /// `shown` is the [`Comparison::fingerprint`] of the changes that the person agreed to undo.
    pub fn restore(&self, checkpoint: &Checkpoint, shown: Digest) -> Result<Restored> {
        const CHANGED: &str =
            "the project has changed since this was shown, so nothing was restored. Look again.";
        let _lock = self.lock()?;
        let mut agreed = self.compare(checkpoint)?;
        ensure!(agreed.fingerprint() == shown, Reason::PresentationMismatch, CHANGED);
        let saved = self.store.listing(checkpoint)?;
        let scan = || self.scan_since(&saved, Basis::Restoring(&saved));
        let cause = Cause::Restore { restored: checkpoint.id.clone() };
        let undo = Draft::new(&self.store, &self.project, Purpose::Restore, scan)?
            .save(cause, &checkpoint.actor)?;
        // The changes come from what was saved, so nothing that is not in there gets removed.
        let present = self.store.listing(&undo)?;
        let comparison = Comparison::new(&self.store, &self.project, &saved, &present)?;
        // Saving can take a while, and an editor may have written another file meanwhile.
        ensure!(comparison.is_within(&agreed.changes), Reason::PresentationMismatch, CHANGED);
        Ok(restore(&self.project, comparison, &saved, &present.hidden, undo))
    }

    fn lock(&self) -> Result<std::fs::File> {
        self.store.lock().map_err(|refusal| match refusal.reason {
            Reason::StoreFull => Reason::CheckpointTooLarge.because(refusal.detail),
            _ => refusal,
        })
    }

    fn scan_present(&self) -> Result<Scan> {
        let global_excludes = &self.git.global_excludes();
        scan(&self.project, &self.hidden, Basis::Present { global_excludes })
    }

    fn scan_since(&self, saved: &Listing, basis: Basis) -> Result<Listing> {
        let is_other_thing =
            Path::new(&self.project).symlink_metadata().is_ok_and(|it| !it.is_dir());
        ensure!(
            !is_other_thing,
            Reason::ProjectUnsuitable,
            format!("{} is no longer a folder. Move it out of the way.", quoted(&self.project))
        );
        let mut present =
            without_leftover_folders(scan(&self.project, &self.hidden, basis)?, saved);
        let paths = saved.entries.iter().map(|entry| &entry.path).chain(&saved.absent);
        present.absent = paths.filter(|path| present.find(&path.0).is_none()).cloned().collect();
        Ok(present)
    }
}

/// Drops each new folder that holds only what a restore leaves alone, such as ignored files. It would
/// otherwise show as a change that no restore undoes.
fn without_leftover_folders(scan: Scan, saved: &Listing) -> Listing {
    let Scan { listing: mut present, ignored, skipped } = scan;
    let left_alone = ignored.iter().map(|entry| &entry.path).chain(&skipped);
    let staying: BTreeSet<&[u8]> = left_alone.flat_map(RelativePath::ancestors).collect();
    let mut needed = BTreeSet::new();
    // In reverse, everything in a folder is seen before the folder is.
    present.entries.reverse();
    present.entries.retain(|entry| {
        let path = entry.path.as_bytes();
        let is_dropped = entry.is_folder()
            && staying.contains(path)
            && !needed.contains(path)
            && saved.find(path).is_none();
        if !is_dropped && !needed.contains(entry.path.split().0) {
            needed.insert(entry.path.split().0.to_vec());
        }
        !is_dropped
    });
    present.entries.reverse();
    present
}
