//! One checkout's two git directories.

use std::path::{Path, PathBuf};

use countersign_confine::Bubblewrap;
use countersign_disk::paths;

use crate::git::Git;
use crate::repository::{Checkout, Repository, private_directory, run_folder};

pub(crate) struct Pair {
    pub(crate) checkout: Checkout,
    pub(crate) real: Git,
    pub(crate) private: Git,
    /// The project's private folder.
    pub(crate) private_folder: PathBuf,
    /// Where the private directory is on the host, and where it is in a sandbox.
    pub(crate) private_path: PathBuf,
    pub(crate) mounted_at: String,
    /// A copy of the real index as it was when the run started.
    pub(crate) start_index: PathBuf,
}

impl Pair {
    pub(crate) fn all(
        repository: &Repository,
        private_folder: &Path,
        bubblewrap: &Bubblewrap,
    ) -> Vec<Self> {
        let mounts = repository.mounts(private_folder);
        let pair = |(number, checkout): (usize, &Checkout)| {
            let mounted_at = paths::join(&repository.mount_point, &checkout.within);
            Self {
                checkout: checkout.clone(),
                real: checkout.git(),
                private: Git::confined(&mounted_at, bubblewrap, &mounts),
                private_folder: private_folder.to_owned(),
                private_path: private_directory(private_folder).join(&checkout.within),
                mounted_at,
                start_index: run_folder(private_folder).join(format!("start-index-{number}")),
            }
        };
        repository.checkouts.iter().enumerate().map(pair).collect()
    }

    /// The commit, or for a branch that has none, the empty tree.
    pub(crate) fn tree<'a>(&self, commit: Option<&'a str>) -> &'a str {
        commit.unwrap_or(self.checkout.empty_tree())
    }
}
