//! Runs, and projects' checkpoints. A page names a project, a checkpoint and a file only by ids that it
//! was given, and never by a path.

use countersign_consent::text::visible;
use countersign_consent::{Digest, Result};
use countersign_control::checkpoints::{
    ChangeListing, CheckpointListing, CheckpointName, FileDiff, ProjectListing, RestorePreview,
    RestoreReport,
};
use countersign_control::runs::RunListing;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::site::{Site, User};

/// An answer takes no further diff once it has this many lines. The page asks for the others by themselves.
const LINES_IN_ANSWER: usize = 20_000;

pub(super) fn list(site: &Site, _: &User, _: IgnoredAny) -> Result<Vec<RunListing>> {
    site.control.runs.list()
}

pub(super) fn projects(site: &Site, _: &User, _: IgnoredAny) -> Result<Vec<ProjectListing>> {
    site.control.checkpoints.projects()
}

#[derive(Serialize)]
pub(super) struct ChangedPaths {
    folder: String,
    checkpoint: CheckpointListing,
    changes: Vec<ChangeListing>,
    notes: Vec<String>,
}

/// This holds no file's contents, so a phone may have it.
pub(super) fn changes(site: &Site, _: &User, name: CheckpointName) -> Result<ChangedPaths> {
    let (project, saved) = site.control.checkpoints.find(&name)?;
    let (checkpoint, changes) = (CheckpointListing::of(&saved), project.changes(&saved)?);
    Ok(ChangedPaths {
        folder: visible(project.folder()),
        checkpoint,
        changes: changes.listing(),
        notes: changes.notes(),
    })
}

#[derive(Deserialize)]
pub(super) struct WantedDiffs {
    #[serde(flatten)]
    name: CheckpointName,
    keys: Vec<Digest>,
}

/// The diffs of the first keys, in their order. There is always one for the very first.
pub(super) fn diffs(site: &Site, _: &User, wanted: WantedDiffs) -> Result<Vec<FileDiff>> {
    let (project, saved) = site.control.checkpoints.find(&wanted.name)?;
    let (mut changes, mut diffs, mut lines) = (project.changes(&saved)?, Vec::new(), 0);
    for key in &wanted.keys {
        let diff = changes.diff(key)?;
        lines += if let FileDiff::Lines(diff) = &diff { diff.lines.len() } else { 0 };
        diffs.push(diff);
        if lines >= LINES_IN_ANSWER {
            break;
        }
    }
    Ok(diffs)
}

#[derive(Serialize)]
pub(super) struct Preview {
    #[serde(flatten)]
    preview: RestorePreview,
    assurance: &'static str,
}

pub(super) fn preview(site: &Site, _: &User, name: CheckpointName) -> Result<Preview> {
    let (mut project, saved) = site.control.checkpoints.find(&name)?;
    Ok(Preview { preview: project.preview_restore(&saved)?, assurance: RestorePreview::ASSURANCE })
}

#[derive(Deserialize)]
pub(super) struct Restore {
    project: String,
    checkpoint: String,
    fingerprint: Digest,
    passphrase: String,
}

pub(super) fn restore(site: &Site, _: &User, asked: Restore) -> Result<RestoreReport> {
    let Restore { project, checkpoint, fingerprint, passphrase } = asked;
    let signer = site.unlock(passphrase)?;
    let (mut project, saved) =
        site.control.checkpoints.find(&CheckpointName { project, checkpoint })?;
    let mut report = project.restore(&signer, &saved, fingerprint)?;
    report.notes.push(RestoreReport::GIT_NOTE.to_owned());
    Ok(report)
}
