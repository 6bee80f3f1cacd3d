//! `policy`.

use std::path::Path;

use clap::Subcommand;
use countersign_consent::Result;

#[derive(Subcommand)]
pub(super) enum Policy {}

impl Policy {
    pub(super) fn run(self, _home: &Path) -> Result<()> {
        match self {}
    }
}
