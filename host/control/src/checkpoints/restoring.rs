//! Showing what a restore would do, and then doing exactly that.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use countersign_checkpoints::{ChangeKind, Checkpoint, Restored};
use countersign_consent::text::{count, quoted, visible};
use countersign_consent::{Digest, Reason, Refusal, Result};
use countersign_disk::project::private_folder;
use countersign_disk::run_lock;
use serde::Serialize;

use super::{ChangeListing, CheckpointListing, Project};
use crate::signer::Signer;

/// How many of the paths that failed are named.
const NAMED: usize = 20;

/// What a restore would do. Its text is escaped.
#[derive(Clone, Debug, Serialize)]
pub struct RestorePreview {
    pub folder: String,
    pub checkpoint: CheckpointListing,
    /// Each is a verb, such as `overwrite`, with its paths. It is empty if nothing has changed.
    pub steps: Vec<(&'static str, Vec<String>)>,
    /// Sentences about the new files that policy hides.
    pub notes: Vec<String>,
    /// A digest of the changes and the changed files. [`Project::restore`] refuses if it no longer matches.
    pub fingerprint: Digest,
}

impl RestorePreview {
    pub const ASSURANCE: &str =
        "The present is saved first. Files that the checkpoint ignored or hid stay as they are.";
}

/// How a restore went. Its text is escaped.
#[derive(Clone, Debug, Serialize)]
pub struct RestoreReport {
    /// What was moved, what failed, and otherwise how much was undone.
    pub notes: Vec<String>,
    /// The checkpoint that undoes the restore.
    pub undo: String,
    /// Set if some paths could not be restored.
    pub failure: Option<Refusal>,
}

impl RestoreReport {
    pub const GIT_NOTE: &str =
        "Git's branches have not moved, so any commits made since are still on them.";

    fn of(Restored { undo, changes, moved, failed }: Restored) -> Self {
        let mut notes = Vec::new();
        for (from, to) in &moved {
            let (from, to) = (quoted(&from.to_string()), quoted(&to.to_string()));
            notes.push(format!("The folder {from} held files that are not saved. It is now {to}."));
        }
        for (path, why) in failed.iter().take(NAMED) {
            notes.push(format!("Not restored: {}: {}", quoted(&path.to_string()), visible(why)));
        }
        if failed.is_empty() {
            notes.push(format!("Restored. {} undone.", count(changes.len(), "change")));
        }
        let failure = (!failed.is_empty()).then(|| {
            Reason::IoFailed.because(format!(
                "{} could not be restored. The others were. Put the cause right, and restore again.",
                count(failed.len(), "path")
            ))
        });
        Self { notes, undo: undo.id, failure }
    }
}

impl Project {
    /// Refuses while a run is active. No run can start in the project until this value is dropped.
    pub fn preview_restore(&mut self, saved: &Checkpoint) -> Result<RestorePreview> {
        let notes = self.prepare_restore(saved)?;
        let mut comparison = self.store.compare(saved)?;
        let changes = comparison.changes();
        let verbs = [
            (ChangeKind::Deleted, "bring back"),
            (ChangeKind::Modified, "overwrite"),
            (ChangeKind::Added, "remove"),
            (ChangeKind::Unreadable, "make readable, and restore"),
        ];
        let step = |(kind, verb)| {
            let of_kind = changes.iter().filter(|change| change.kind == kind);
            (verb, of_kind.map(|change| ChangeListing::of(change).path).collect::<Vec<_>>())
        };
        Ok(RestorePreview {
            folder: visible(&self.folder),
            checkpoint: CheckpointListing::of(saved),
            steps: verbs.into_iter().map(step).filter(|(_, paths)| !paths.is_empty()).collect(),
            notes,
            fingerprint: comparison.fingerprint(),
        })
    }

    /// Undoes the changes of the preview that had this fingerprint. Nothing is signed, but only the
    /// passphrase makes a [`Signer`], so no surface can restore without it.
    pub fn restore(
        &mut self,
        _: &Signer,
        saved: &Checkpoint,
        shown: Digest,
    ) -> Result<RestoreReport> {
        self.prepare_restore(saved)?;
        self.store.restore(saved, shown).map(RestoreReport::of)
    }

    /// Keeps runs out, and has the store leave the new hidden files alone. Returns the notes on those.
    fn prepare_restore(&mut self, saved: &Checkpoint) -> Result<Vec<String>> {
        self.lock_out_runs()?;
        let changes = self.changes(saved)?;
        let (folder, notes) = (Path::new(&self.folder), changes.notes());
        let paths =
            changes.hidden.iter().map(|it| folder.join(OsStr::from_bytes(it.path.as_bytes())));
        let paths: Vec<_> = paths.collect();
        drop(changes);
        self.store.hide(paths);
        Ok(notes)
    }

    fn lock_out_runs(&mut self) -> Result<()> {
        if self.run_lock.is_some() {
            return Ok(());
        }
        let lock = run_lock::take(&private_folder(self.dir.path(), &self.folder), &self.folder);
        self.run_lock = Some(lock.map_err(|mut refusal| {
            if refusal.reason == Reason::RunActive {
                let folder = quoted(&self.folder);
                refusal.detail = format!("a run is active in {folder}. End it, and then restore.");
            }
            refusal
        })?);
        Ok(())
    }
}
