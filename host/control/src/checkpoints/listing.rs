//! Projects and checkpoints in words. All of the text is escaped.

use countersign_checkpoints::{Cause, Checkpoint, size};
use countersign_consent::text::quoted;
use countersign_consent::time::Moment;
use serde::Serialize;

use crate::history::utc;

#[derive(Clone, Debug, Serialize)]
pub struct ProjectListing {
    pub id: String,
    pub folder: String,
    /// Newest first, and never empty.
    pub checkpoints: Vec<CheckpointListing>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckpointListing {
    pub id: String,
    pub made: Moment,
    /// What was about to happen, such as "running `claude`".
    pub before: String,
    pub files: usize,
    pub size: String,
}

impl CheckpointListing {
    pub fn of(saved: &Checkpoint) -> Self {
        let before = match &saved.cause {
            Cause::Run { program } => format!("running {}", quoted(program)),
            Cause::Restore { restored } => format!("restoring {restored}"),
        };
        let (id, size) = (saved.id.clone(), size(saved.bytes));
        Self { id, made: saved.made, before, files: saved.files, size }
    }

    /// When it was saved, in UTC.
    pub fn time(&self) -> String {
        utc(self.made)
    }

    pub fn title(&self) -> String {
        format!("{} (saved {}, before {})", self.id, self.time(), self.before)
    }
}
