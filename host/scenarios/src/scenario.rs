//! A scenario's file, parsed, and the place in it of each part.

use std::path::{Path, PathBuf};

use countersign_consent::text::{quoted, visible};
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::text_file::{self, line_of, nearest};
use serde::Deserialize;
use toml::Spanned;

use crate::folders::Folders;
use crate::format::{File, Step, VERSION};

pub(crate) struct Scenario {
    /// The file, as it was given.
    pub(crate) source: String,
    /// The file's whole path.
    pub(crate) path: PathBuf,
    text: String,
    pub(crate) file: File,
    pub(crate) folders: Folders,
}

impl Scenario {
    /// Reads a scenario with its paths as they are written.
    pub(crate) fn read(path: &Path, source: &str) -> Result<Self> {
        let text = text_file::read(path)?;
        let file = parse(source, &text)?;
        let folders = Folders::named_by(&file).map_err(|(offset, why)| {
            invalid(format!("{source}:{}: {why}", line_of(&text, offset)))
        })?;
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Ok(Self { source: source.to_owned(), path, text, file, folders })
    }

    /// The same scenario with its paths moved beneath this real folder.
    pub(crate) fn moved_to(self, root: &str) -> Result<Self> {
        let folders = self.folders.moved_to(root);
        let text = folders.to_real(&self.text);
        Ok(Self { file: parse(&self.source, &text)?, text, folders, ..self })
    }

    pub(crate) fn name(&self) -> String {
        let stem = || self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let given = self.file.name.as_deref().filter(|name| !name.trim().is_empty());
        given.map_or_else(stem, |name| self.folders.to_written(name))
    }

    /// A file of the author's that the scenario names.
    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.path.with_file_name("").join(self.folders.to_written(name))
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.file.steps.iter().map(Spanned::get_ref)
    }

    /// The server of a step that makes a call.
    pub(crate) fn server_of<'a>(&'a self, step: &'a Step) -> Option<&'a str> {
        let servers = &self.file.servers;
        let only = servers.keys().next().filter(|_| servers.len() == 1);
        step.server.as_ref().or(only).map(String::as_str)
    }

    pub(crate) fn line<T>(&self, part: &Spanned<T>) -> usize {
        line_of(&self.text, part.span().start)
    }

    /// The line on which the content of a string begins.
    pub(crate) fn first_line_of(&self, string: &Spanned<String>) -> usize {
        let written = self.text.get(string.span()).unwrap_or_default();
        let starts_below = written.starts_with("'''\n") || written.starts_with("\"\"\"\n");
        self.line(string) + usize::from(starts_below)
    }

    /// `FILE:LINE`
    pub(crate) fn place<T>(&self, part: &Spanned<T>) -> String {
        format!("{}:{}", self.source, self.line(part))
    }

    pub(crate) fn mistake<T>(&self, part: &Spanned<T>, why: impl std::fmt::Display) -> Refusal {
        invalid(format!("{}: {why}", self.place(part)))
    }
}

pub(crate) fn invalid(detail: String) -> Refusal {
    Reason::ConfigInvalid.because(visible(&detail))
}

/// `; did you mean …?`, if one of the known words is near.
pub(crate) fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, known).map_or(".".to_owned(), |near| format!("; did you mean {}?", quoted(near)))
}

fn parse(source: &str, text: &str) -> Result<File> {
    #[derive(Deserialize)]
    struct Outline {
        version: Option<Spanned<i64>>,
        case: Option<Spanned<toml::Value>>,
    }
    // These come first, or the keys of a newer file or of a file of cases would be reported as misspelt.
    let Outline { version, case } = text_file::parse_toml(source, text)?;
    if let Some(case) = case {
        let why = "this is a file of cases, which `countersign policy test` and `plugin test` run. \
                   A scenario has `[[step]]` tables.";
        return Err(invalid(format!("{source}:{}: {why}", line_of(text, case.span().start))));
    }
    if let Some(other) = version.filter(|version| *version.get_ref() != VERSION) {
        let (line, other) = (line_of(text, other.span().start), other.get_ref());
        let why = format!("this Countersign reads version {VERSION} of scenarios, not {other}");
        return Err(invalid(format!("{source}:{line}: {why}")));
    }
    text_file::parse_toml(source, text).map_err(with_suggestion)
}

/// Serde lists every key or word that it knows. Where one is near, that one is more use.
fn with_suggestion(refusal: Refusal) -> Refusal {
    let shortened = || {
        let (start, known) = refusal.detail.split_once(", expected one of ")?;
        let known = known.split(" (in ").next()?.split('`').skip(1).step_by(2);
        let near = nearest(start.rsplit('`').nth(1)?, known)?;
        Some(refusal.reason.because(format!("{start}; did you mean `{near}`?")))
    };
    shortened().unwrap_or(refusal)
}
