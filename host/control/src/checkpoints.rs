//! Projects' checkpoints: listing them, showing what has changed since one, and restoring it.

mod changes;
mod listing;
mod restoring;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

pub use countersign_checkpoints::{Cause, Change, ChangeKind, Checkpoint, Text};
use countersign_consent::text::{quoted, visible};
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::paths::{self, Disk};
use countersign_disk::project::private_folder;
use countersign_ledger::{ControlLedger, StateDir};

use crate::writable_folders;
pub use changes::{ChangeListing, Changes, FileDiff};
pub use listing::{CheckpointListing, ProjectListing};
pub use restoring::{RestorePreview, RestoreReport};

type Store = countersign_checkpoints::Checkpoints;

pub struct Checkpoints {
    pub(crate) ledger: Arc<dyn ControlLedger>,
    pub(crate) dir: Arc<StateDir>,
}

/// A checkpoint as a surface names it: by the ids in [`Checkpoints::projects`].
#[derive(Clone, Debug, serde::Deserialize)]
pub struct CheckpointName {
    pub project: String,
    pub checkpoint: String,
}

/// One project's checkpoints.
pub struct Project {
    folder: String,
    store: Store,
    ledger: Arc<dyn ControlLedger>,
    dir: Arc<StateDir>,
    /// Keeps runs out, from the preview of a restore on.
    run_lock: Option<File>,
}

impl Checkpoints {
    /// The projects that have checkpoints, the most recently saved first.
    pub fn projects(&self) -> Result<Vec<ProjectListing>> {
        let mut projects = Vec::new();
        for folder in self.known_folders() {
            let checkpoints = self.open(&folder)?.list()?;
            let checkpoints: Vec<_> = checkpoints.iter().map(CheckpointListing::of).collect();
            if !checkpoints.is_empty() {
                let (id, folder) = (project_id(&folder), visible(&folder));
                projects.push(ProjectListing { id, folder, checkpoints });
            }
        }
        projects.sort_by_key(|project| std::cmp::Reverse(project.checkpoints[0].made));
        Ok(projects)
    }

    /// Opens a project by its id in [`Self::projects`]. The id is only compared, and never used as a
    /// path, so a page can reach no folder that has not had a run.
    pub fn open_known(&self, id: &str) -> Result<Project> {
        let folder = self.known_folders().into_iter().find(|folder| project_id(folder) == id);
        self.open(
            &folder.ok_or(Reason::CheckpointNotFound.because("no such project has had a run."))?,
        )
    }

    pub fn find(&self, name: &CheckpointName) -> Result<(Project, Checkpoint)> {
        let project = self.open_known(&name.project)?;
        project.check_not_redirected()?;
        let saved = project.find(Some(&name.checkpoint))?;
        Ok((project, saved))
    }

    /// `folder` is a real path, which need not exist any more.
    pub fn open(&self, folder: &str) -> Result<Project> {
        Ok(Project {
            folder: folder.to_owned(),
            store: Store::open(self.dir.path(), folder)?,
            ledger: self.ledger.clone(),
            dir: self.dir.clone(),
            run_lock: None,
        })
    }

    /// Whether a checkpoint has been saved of this folder.
    pub fn exist(&self, folder: &str) -> bool {
        Store::exist(self.dir.path(), folder)
    }

    /// A private folder is named by a digest of its project's path, and records that path among those
    /// that its runs could write.
    fn known_folders(&self) -> Vec<String> {
        let home = self.dir.path();
        let project_of = |(private, writable): (_, Vec<String>)| {
            writable.into_iter().find(|folder| private_folder(home, folder) == private)
        };
        writable_folders::by_private_folder(home).filter_map(project_of).collect()
    }
}

/// The name of the project's private folder.
pub(crate) fn project_id(folder: &str) -> String {
    let private = private_folder(Path::new(""), folder);
    private.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Project {
    /// Not yet escaped.
    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<Checkpoint>> {
        self.store.list()
    }

    /// The checkpoint whose id starts with `prefix`, or else that of the latest run.
    pub fn find(&self, prefix: Option<&str>) -> Result<Checkpoint> {
        self.store.find(prefix)
    }

    /// The path was real when it was recorded. An agent that could write a folder above it may have put
    /// a link there since, which would turn a diff or a restore on some other folder.
    fn check_not_redirected(&self) -> Result<()> {
        let real = paths::real(&Disk, &self.folder)?.real;
        ensure!(
            real == self.folder,
            Reason::ProjectUnsuitable,
            format!(
                "{} now leads to {} through a link. Move the link out of the way.",
                quoted(&self.folder),
                quoted(&real)
            )
        );
        Ok(())
    }
}
