//! Reading the files that people write: configuration, policies, and tables.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use countersign_consent::credentials::Masked;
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
/// locks, are skipped.
pub fn with_extension(folder: &Path, extension: &str) -> Result<BTreeMap<String, PathBuf>> {
    let unreadable = |error| io_refusal(format!("cannot read {}", folder.display()), &error);
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if is_listed(&name, extension) {
            files.insert(name, path);
        }
    }
    Ok(files)
}

/// Whether [`with_extension`] lists a file of this name.
pub fn is_listed(name: &str, extension: &str) -> bool {
    let found = Path::new(name).extension();
    !name.starts_with('.') && found.is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Whether a file has this extension, perhaps followed by others, as in `mine.cedar.txt`.
pub fn has_extension_anywhere(path: &str, extension: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').skip(1).any(|part| part.trim().eq_ignore_ascii_case(extension))
}

/// The files in a folder and in its subfolders, by their relative paths. Links are followed. It skips
/// the named subfolders, editors' temporary files, git's store, and whatever cannot be read.
pub fn files_under(folder: &Path, skipped: &[&str]) -> Vec<String> {
    const MAX_DEPTH: usize = 8;
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_temporary = name.starts_with(".#")
            || name.starts_with("._")
            || name.ends_with(['~', '#'])
            || name.ends_with(".swp");
        let is_skipped = name == ".git" || (entry.depth() == 1 && skipped.contains(&&*name));
        !is_temporary && !is_skipped
    };
    let walk = walkdir::WalkDir::new(folder).min_depth(1).max_depth(MAX_DEPTH).follow_links(true);
    let entries = walk.sort_by_file_name().into_iter().filter_entry(is_wanted).flatten();
    let relative = |entry: walkdir::DirEntry| {
        Some(entry.path().strip_prefix(folder).ok()?.to_string_lossy().into_owned())
    };
    entries.filter(|entry| entry.file_type().is_file()).filter_map(relative).collect()
}

/// The Cedar text in a folder, by file name.
pub fn read_policies(folder: &Path) -> Result<BTreeMap<String, String>> {
    let files = with_extension(folder, "cedar")?;
    files.into_iter().map(|(name, path)| Ok((name, read(&path)?))).collect()
}

/// A file that seems to be meant for loading, and is not loaded.
#[derive(Clone, Debug)]
pub struct IgnoredFile {
    pub path: PathBuf,
    /// A sentence that says how to have it loaded.
    pub remedy: &'static str,
}

/// The files under a folder that look like policies, and that [`read_policies`] does not read.
pub fn ignored_policies(folder: &Path) -> Vec<IgnoredFile> {
    let mut ignored = Vec::new();
    for name in files_under(folder, &[]) {
        let (path, is_nested) = (folder.join(&name), name.contains('/'));
        let is_loaded = !is_nested && is_listed(&name, "cedar");
        if is_loaded || !(has_extension_anywhere(&name, "cedar") || holds_rules(&path)) {
            continue;
        }
        let remedy = if is_nested {
            "Subfolders are not read, so move it up into the folder of policies."
        } else {
            "Give it a name that ends in `.cedar` and does not start with a dot."
        };
        ignored.push(IgnoredFile { path, remedy });
    }
    ignored
}

/// Whether a file, other than documentation, has a line that starts as a Cedar rule does.
fn holds_rules(path: &Path) -> bool {
    let starts_rule = |line: &str| {
        let line = line.trim_start();
        let rest = line.strip_prefix("permit").or(line.strip_prefix("forbid"));
        rest.is_some_and(|rest| rest.trim_start().starts_with('('))
    };
    let is_documentation = path.extension().is_some_and(|found| found.eq_ignore_ascii_case("md"));
    !is_documentation && read(path).is_ok_and(|text| text.lines().any(starts_rule))
}

/// Parses TOML. A failure names the file and quotes the line, with any credential in it masked.
pub fn parse_toml<T: serde::de::DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = line_of(text, error.span().map_or(0, |span| span.start));
        let source = Masked::text(text.lines().nth(line - 1).unwrap_or_default().trim()).shown;
        let message = in_authors_words(error.message().trim(), &source);
        let detail = format!("{name}:{line}: {message} (in {})", quoted(&source));
        Reason::ConfigInvalid.because(visible(&detail))
    })
}

/// The parser words two common mistakes in terms of types, which does not say what to write.
fn in_authors_words<'a>(message: &'a str, line: &str) -> &'a str {
    match message {
        "invalid type: map, expected a sequence" if line.starts_with('[') => {
            "this table is one of a list, so its name needs double brackets: `[[…]]`"
        }
        "wanted string or table" => "expected a word in quotes",
        other => other,
    }
}

/// Parses TOML in which any value may be a credential. A failure gives the line's number and the
/// column, and quotes no value.
pub fn parse_private_toml<T: serde::de::DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let before = text.get(..offset).unwrap_or_default();
        let column = 1 + before.chars().rev().take_while(|c| *c != '\n').count();
        let (line, message) = (line_of(text, offset), without_value(error.message().trim()));
        let detail = format!("{name}:{line}: {message} (at column {column})");
        Reason::ConfigInvalid.because(visible(&detail))
    })
}

/// Serde's messages quote the value, as in `invalid type: string "…", expected a sequence`.
fn without_value(message: &str) -> String {
    let quotes_value = message.starts_with("invalid type") || message.starts_with("invalid value");
    match message.rsplit_once(", expected ") {
        Some((found, expected)) if quotes_value => {
            let kind = found.split(['"', '`']).next().unwrap_or_default().trim_end();
            format!("{kind}, expected {expected}")
        }
        _ => message.to_owned(),
    }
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
