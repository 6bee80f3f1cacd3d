//! `review`.

use std::path::Path;

use clap::Subcommand;
use countersign_consent::Result;

#[derive(Subcommand)]
pub(super) enum Review {
    /// Decide requests as they come, in a terminal UI that also has grants, sessions and history
    Review,
}

impl Review {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        countersign_surfaces::review::run(home)
    }
}
