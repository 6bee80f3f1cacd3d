//! Reading the files that people write: configuration, policies, and tables.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use countersign_consent::text::{quoted, visible};
use countersign_consent::{Reason, Result, ensure};

use crate::error::io_refusal;

const MAX_TEXT_BYTES: usize = 8 << 20;

/// The text of a file, without any byte-order mark and with plain line ends.
pub fn read(path: &Path) -> Result<String> {
    let bytes = read_bytes(path, MAX_TEXT_BYTES, Reason::ConfigInvalid)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !malformed,
        Reason::ConfigInvalid,
        format!("{} is not UTF-8 text. Save it as UTF-8.", path.display())
    );
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn read_bytes(path: &Path, limit: usize, too_large: Reason) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| io_refusal(format!("cannot read {}", path.display()), &error))?;
    let detail = format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20);
    ensure!(bytes.len() <= limit, too_large, detail);
    Ok(bytes)
}

/// The files in a folder that end in `.extension`, by file name. Hidden files, such as an editor's
/// locks, are passed over.
pub fn with_extension(folder: &Path, extension: &str) -> Result<BTreeMap<String, PathBuf>> {
    let unreadable = |error| io_refusal(format!("cannot read {}", folder.display()), &error);
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if !name.starts_with('.')
            && path.extension().is_some_and(|e| e.eq_ignore_ascii_case(extension))
        {
            files.insert(name, path);
        }
    }
    Ok(files)
}

/// The Cedar text in a folder, by file name.
pub fn read_policies(folder: &Path) -> Result<BTreeMap<String, String>> {
    let files = with_extension(folder, "cedar")?;
    files.into_iter().map(|(name, path)| Ok((name, read(&path)?))).collect()
}

/// Parses TOML. A failure names the file and the line.
pub fn parse_toml<T: serde::de::DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = line_of(text, error.span().map_or(0, |span| span.start));
        let source = text.lines().nth(line - 1).unwrap_or_default().trim();
        let detail = format!("{name}:{line}: {} (in {})", error.message().trim(), quoted(source));
        Reason::ConfigInvalid.because(visible(&detail))
    })
}

/// The line, from 1, that a byte is on.
pub fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// The known word that a misspelt one was most likely meant to be.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distance =
        |candidate| (strsim::damerau_levenshtein(&word.to_lowercase(), candidate), candidate);
    let near = known.into_iter().map(distance).filter(|(distance, _)| *distance <= 2);
    near.min().map(|(_, candidate)| candidate)
}
