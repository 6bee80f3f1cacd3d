//! What has changed since a checkpoint, apart from the files that policy hides.

use std::sync::Arc;

use countersign_checkpoints::{Change, ChangeKind, Checkpoint, Comparison, Text, size};
use countersign_consent::presentation::ShownDiff;
use countersign_consent::text::{count, visible};
use countersign_consent::{Digest, Result};
use countersign_disk::diff;
use countersign_disk::paths::{self, PathContext};
use countersign_policy::Policy;
use serde::Serialize;

use super::Project;

/// How many hidden files are named.
const NAMED: usize = 20;

pub struct Changes<'a> {
    comparison: Comparison<'a>,
    /// Sorted by path.
    pub changed: Vec<Change>,
    /// The files made since the checkpoint that a run would hide. A secret that the person has added is
    /// neither shown, copied nor removed.
    pub(super) hidden: Vec<Change>,
}

/// One changed path. Its text is escaped.
#[derive(Clone, Debug, Serialize)]
pub struct ChangeListing {
    /// What a surface names it by. A path can hold any bytes, and is never taken from a page.
    pub key: Digest,
    /// A folder ends in `/`.
    pub path: String,
    pub kind: ChangeKind,
    /// A change of type or permissions, or that it is a link, whose target would pass for a file's text.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileDiff {
    Lines(Box<ShownDiff>),
    /// Why there are no lines to show.
    Note(String),
}

impl ChangeListing {
    pub fn of(change: &Change) -> Self {
        let slash = if change.is_folder() { "/" } else { "" };
        let note = match (change.was(), change.is()) {
            (Some(was), Some(is)) if was != is => Some(format!("{was} -> {is}")),
            (Some(kind), _) | (_, Some(kind)) if kind == "link" => Some(kind),
            _ => None,
        };
        let path = visible(&change.path.to_string()) + slash;
        Self { key: Digest::of(change.path.as_bytes()), path, kind: change.kind, note }
    }
}

impl Project {
    pub fn changes(&self, saved: &Checkpoint) -> Result<Changes<'_>> {
        let policy = Arc::new(Policy::load(&self.ledger.summary()?.snapshot, self.dir.path())?);
        let roots = [self.folder.clone()];
        let paths = PathContext {
            working_directory: self.folder.clone(),
            ..PathContext::here(roots.to_vec())
        };
        let mut rules = policy.file_rules(&saved.actor, paths, &roots)?;
        let top = rules.rulings(&self.folder, true);

        let comparison = self.store.compare(saved)?;
        let (hidden, changed) = comparison.changes().into_iter().partition(|change: &Change| {
            let path = paths::join(&self.folder, &change.path.to_string());
            change.kind == ChangeKind::Added
                && (rules.is_secret(&path) || rules.rulings(&path, change.is_folder()).hides(&top))
        });
        Ok(Changes { comparison, changed, hidden })
    }
}

impl Changes<'_> {
    pub fn listing(&self) -> Vec<ChangeListing> {
        self.changed.iter().map(ChangeListing::of).collect()
    }

    /// Escaped sentences that name the hidden files.
    pub fn notes(&self) -> Vec<String> {
        let name = |change| ChangeListing::of(change).path;
        let named = self.hidden.iter().take(NAMED).map(name);
        let mut notes: Vec<_> =
            named.map(|it| format!("Left alone, since your policy hides it: {it} (new)")).collect();
        if let others @ 1.. = self.hidden.len().saturating_sub(NAMED) {
            notes.push(format!("The same goes for {}.", count(others, "other")));
        }
        notes
    }

    /// What one of [`Self::changed`] held in the checkpoint, and what it holds now.
    pub fn texts(&mut self, change: &Change) -> Result<(Text, Text)> {
        self.comparison.texts(change)
    }

    /// The diff of the change that has this key. A hidden file has none, as if it had not changed.
    pub fn diff(&mut self, key: &Digest) -> Result<FileDiff> {
        let has_key = |change: &&Change| Digest::of(change.path.as_bytes()) == *key;
        let Some(change) = self.changed.iter().find(has_key) else {
            return Ok(FileDiff::Note("This is no longer among the changes.".to_owned()));
        };
        let why = match self.comparison.texts(change)? {
            (Text::Plain(old), Text::Plain(new)) if old != new => {
                let diff = diff::between(
                    &change.path.to_string(),
                    Some(old.as_bytes()),
                    Some(new.as_bytes()),
                );
                return Ok(FileDiff::Lines(Box::new(diff.shown(None))));
            }
            _ if change.is_folder() => "It is a folder.",
            (Text::Plain(old), Text::Plain(_)) if old.is_empty() => "It is empty.",
            (Text::Plain(_), Text::Plain(_)) => "Its contents are the same.",
            (Text::Unreadable, _) | (_, Text::Unreadable) => "It cannot be read.",
            (Text::TooLarge, _) | (_, Text::TooLarge) => {
                "There is no diff, because it is over 2 MiB."
            }
            _ => "There is no diff, because it is not UTF-8 text.",
        };
        let sizes = ["Before", "Now"].into_iter().zip(change.sizes());
        let sizes = sizes.filter_map(|(side, bytes)| Some(format!(" {side}: {}.", size(bytes?))));
        Ok(FileDiff::Note(why.to_owned() + &sizes.collect::<String>()))
    }
}
