//! Checking that a diff showed only the files that were judged for it.
//!
//! An agent can send a reset, a commit or a checkout together with a diff. The diff may then be judged
//! before the other call runs, and be carried out after it.

use std::collections::BTreeSet;
use std::sync::Arc;

use countersign_consent::effect::GitOperation;
use countersign_consent::{Reason, Result, ensure};

use super::repository::Repository;
use crate::contents::FileVersion;

/// The files that an operation involved at one moment.
pub struct Listing {
    repository: Arc<Repository>,
    operation: GitOperation,
    head: (Option<FileVersion>, Option<String>),
    /// From the top of the working tree.
    pub files: BTreeSet<String>,
}

impl Listing {
    pub fn new(repository: Arc<Repository>, operation: GitOperation) -> Result<Self> {
        let head = if operation.shows_content() { repository.head()? } else { (None, None) };
        let files = repository.files(&operation)?.into_iter().collect();
        Ok(Self { repository, operation, head, files })
    }

    /// Refuses if the operation could have shown other files since this listing was made.
    pub fn check_still_complete(&self) -> Result<()> {
        let has_no_more =
            self.repository.files(&self.operation)?.iter().all(|file| self.files.contains(file));
        ensure!(
            has_no_more && self.repository.head()? == self.head,
            Reason::RepositoryUnchecked,
            "the repository changed while it was being read, so the result is withheld"
        );
        Ok(())
    }
}
