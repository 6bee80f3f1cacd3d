//! The small JSON files that the host keeps in a private folder, where no sandbox can reach them.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use countersign_consent::Result;
use countersign_disk::io_refusal;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// None if there is no such file.
pub(crate) fn read<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Option<T>> {
    let path = folder.join(name);
    match fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        read => read.map(Some).map_err(|error| io_refusal(path.display(), &error)),
    }
}

/// Replaces the file in one step.
pub(crate) fn write(folder: &Path, name: &str, record: &impl Serialize) -> Result<()> {
    let path = folder.join(name);
    let write = || -> io::Result<()> {
        let file = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(&file, serde_json::to_vec(record)?)?;
        file.as_file().sync_data()?;
        file.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| io_refusal(path.display(), &error))
}
