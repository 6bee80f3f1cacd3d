//! `review`.

use std::path::Path;

use clap::Subcommand;
use countersign_consent::Result;

#[derive(Subcommand)]
pub(super) enum Review {}

impl Review {
    pub(super) fn run(self, _home: &Path) -> Result<()> {
        match self {}
    }
}
