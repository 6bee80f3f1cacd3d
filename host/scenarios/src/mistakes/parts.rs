//! Mistakes in the parts that both a scenario and its steps can have.

use std::path::Path;

use countersign_consent::Result;
use countersign_consent::text::quoted;
use toml::Spanned;

use crate::format::{Entry, Files, Recording};
use crate::scenario::Scenario;
use crate::{files, policies};

pub(super) fn check_policies(scenario: &Scenario, inline: Option<&Spanned<String>>) -> Result<()> {
    let files = policies::files(scenario, inline)?;
    countersign_policy::parse(&files, None).map(drop).map_err(|refusal| {
        refusal.reason.because(refusal.detail.replace(policies::INLINE_FILE, &scenario.source))
    })
}

pub(super) fn check_files(scenario: &Scenario, files: &Files) -> Result<()> {
    for (name, entry) in files {
        let wrong = |why: String| scenario.mistake(entry, why);
        let path = scenario.folders.whole(name).map_err(wrong)?;
        files::check_not_in_git(scenario, Path::new(&path)).map_err(wrong)?;
        match entry.get_ref() {
            Entry::Copy { from } if !scenario.beside(from).is_file() => {
                return Err(wrong(format!(
                    "there is no file {} beside the scenario",
                    quoted(from)
                )));
            }
            Entry::Exists(true) | Entry::Folder { folder: false } => {
                return Err(wrong("give the file's text, or `{ folder = true }`".into()));
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn check_recordings(
    scenario: &Scenario,
    recordings: &[Spanned<Recording>],
) -> Result<()> {
    for recording in recordings {
        if let Some(why) = recording.get_ref().mistake() {
            return Err(scenario.mistake(recording, why));
        }
        let file = recording.get_ref().body_file.as_ref();
        if let Some(file) = file.filter(|file| !scenario.beside(file).is_file()) {
            let why = format!("there is no file {} beside the scenario", quoted(file));
            return Err(scenario.mistake(recording, why));
        }
    }
    Ok(())
}

pub(super) fn first_of<T>(mistakes: impl IntoIterator<Item = (bool, T)>) -> Option<T> {
    mistakes.into_iter().find_map(|(applies, why)| applies.then_some(why))
}
