//! `clients`.

use std::path::Path;

use clap::Subcommand;
use countersign_consent::Result;

#[derive(Subcommand)]
pub(super) enum Clients {}

impl Clients {
    pub(super) fn run(self, _: &Path) -> Result<()> {
        match self {}
    }
}
