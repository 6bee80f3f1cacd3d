//! Turning a plugin's folder into a component that the sandbox accepts.

use std::fs;
use std::path::{Path, PathBuf};

use countersign_consent::text::listed;
use countersign_consent::{Reason, Result};
use countersign_disk::io_refusal;

use super::{Inspection, Language, name_of, toolchain};

/// Builds `NAME.wasm` in the folder. An earlier one is replaced only by a component that loads.
pub fn build(home: &Path, folder: &Path) -> Result<(PathBuf, Inspection)> {
    let (language, name) = (language_of(folder)?, name_of(folder)?);
    let file = folder.join(format!("{name}.wasm"));
    let unwritable = |error| io_refusal(format!("cannot write {}", file.display()), &error);
    // Build in the same folder, so that the result can be moved into place with one atomic rename.
    let scratch = tempfile::tempdir_in(folder).map_err(unwritable)?;
    let draft = scratch.path().join("component.wasm");
    let bytes = toolchain::compile(language, folder, &draft)?;
    let inspection = Inspection::load(home, &name, &bytes)?;
    fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, &file)).map_err(unwritable)?;
    Ok((file, inspection))
}

fn language_of(folder: &Path) -> Result<Language> {
    let all = || Language::ALL.iter().copied();
    let found: Vec<_> = all().filter(|language| folder.join(language.source()).is_file()).collect();
    let problem = match found[..] {
        [language] => return Ok(language),
        [] => format!(
            "has none of {}. Go to a plugin's folder, or start one with `countersign plugin new NAME`.",
            listed(all().map(Language::source))
        ),
        _ => format!("has {}. Keep one.", listed(found.into_iter().map(Language::source))),
    };
    Err(Reason::PluginInvalid.because(format!("{} {problem}", folder.display())))
}
