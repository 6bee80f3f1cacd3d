//! The edits that both file formats support.

use serde_json::Value;

/// The error says why the file cannot be read or changed, without naming the file.
pub(crate) type Edited<T = ()> = Result<T, String>;

#[derive(Clone, Copy)]
pub(super) enum Edit<'a> {
    Replace(&'a str),
    Add(&'a Value),
    Remove,
    RemoveKeepingComments,
    Push(&'a Value),
    Prepend(&'a [&'a str]),
    RemoveFirst(usize),
}

impl Edit<'_> {
    /// What has to be at the edit's path.
    pub(super) fn needs(self) -> &'static str {
        match self {
            Self::Replace(_) => "string",
            Self::Add(_) | Self::Remove | Self::RemoveKeepingComments => "key of a table",
            Self::Push(_) | Self::Prepend(_) | Self::RemoveFirst(_) => "list",
        }
    }
}

pub(super) fn syntax_error(language: &str, text: &str, offset: usize, why: &str) -> String {
    let line = countersign_disk::text_file::line_of(text, offset);
    format!("line {line} is not valid {language} ({})", why.trim())
}
