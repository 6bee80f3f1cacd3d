//! `plugin test`, `diff` and `draft`.

use std::path::Path;

use clap::Subcommand;
use countersign_consent::Result;

#[derive(Subcommand)]
pub(super) enum Checking {}

impl Checking {
    pub(super) fn run(self, _home: &Path) -> Result<()> {
        match self {}
    }
}
