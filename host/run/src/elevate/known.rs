//! The table of well-known commands, and what each of them needs.

use countersign_consent::Result;
use countersign_consent::site::Site;
use countersign_disk::text_file;
use serde::Deserialize;

use crate::profiles::PathTemplate;

#[derive(Deserialize)]
struct Table {
    known: Vec<Known>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Known {
    commands: Vec<String>,
    pub(super) sites: Vec<Site>,
    pub(super) variables: Vec<String>,
    /// Written as in a profile.
    pub(super) files: Vec<PathTemplate>,
    /// In the command's directory.
    pub(super) local_files: Vec<String>,
    pub(super) uses_git_remotes: bool,
}

impl Known {
    /// The command's entry, or an empty one. A program that is given by its path, such as `./gh`, is
    /// not the well-known one.
    pub(super) fn of(command: &[String]) -> Result<Self> {
        let table: Table =
            text_file::parse_toml("known_commands.toml", include_str!("known_commands.toml"))?;
        let starts_command = |start: &String| {
            let words: Vec<_> = start.split(' ').collect();
            command.get(..words.len()).is_some_and(|first| first == words)
        };
        let mut entries = table.known.into_iter();
        Ok(entries.find(|known| known.commands.iter().any(starts_command)).unwrap_or_default())
    }
}
