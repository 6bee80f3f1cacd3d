//! Writing a new plugin's folder.

use std::path::Path;
use std::{fs, io};

use countersign_consent::{Reason, Result, ensure};
use countersign_disk::io_refusal;

use super::{Language, Template, name_of, templates};

/// Writes a working plugin and its tests into a folder that is missing or empty.
pub fn scaffold(folder: &Path, language: Language, template: Template) -> Result<()> {
    let name = name_of(folder)?;
    let is_free = match fs::read_dir(folder) {
        Ok(mut entries) => entries.next().is_none(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => true,
        Err(error) => return Err(io_refusal(format!("cannot use {}", folder.display()), &error)),
    };
    ensure!(
        is_free,
        Reason::IoFailed,
        format!("{} is not empty. Choose another name.", folder.display())
    );
    for (relative_path, text) in templates::fixed(language, template) {
        write(folder, relative_path, text)?;
    }
    for (relative_path, text) in templates::filled_in(&name, language, template) {
        write(folder, relative_path, &text)?;
    }
    Ok(())
}

fn write(folder: &Path, relative_path: &str, text: &str) -> Result<()> {
    let path = folder.join(relative_path);
    fs::create_dir_all(path.parent().unwrap_or(folder))
        .and_then(|()| fs::write(&path, text))
        .map_err(|error| io_refusal(format!("cannot write {}", path.display()), &error))
}
