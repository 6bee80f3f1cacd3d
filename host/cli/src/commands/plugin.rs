//! `plugin`.

mod checking;
mod making;

use std::path::Path;

use clap::Subcommand;
use countersign_consent::Result;

#[derive(Subcommand)]
pub(super) enum Plugin {
    #[command(flatten)]
    Making(making::Making),
    #[command(flatten)]
    Checking(checking::Checking),
}

impl Plugin {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        match self {
            Self::Making(command) => command.run(home),
            Self::Checking(command) => command.run(home),
        }
    }
}
