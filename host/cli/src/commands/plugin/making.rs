//! `plugin new`, `build`, `inspect`, `add`, `list` and `remove`.

use std::path::Path;

use clap::Subcommand;
use countersign_consent::Result;

#[derive(Subcommand)]
pub(super) enum Making {}

impl Making {
    pub(super) fn run(self, _home: &Path) -> Result<()> {
        match self {}
    }
}
