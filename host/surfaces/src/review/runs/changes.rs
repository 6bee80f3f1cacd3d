//! The paths that have changed since a checkpoint.

use std::rc::Rc;

use countersign_consent::text::count;
use countersign_control::checkpoints::{
    ChangeKind, ChangeListing, CheckpointListing, CheckpointName,
};
use crossterm::event::KeyCode::{self, Char, Enter, Esc};

use super::diff::Diff;
use super::restore::Restore;
use crate::review::keys::distance;
use crate::review::list::{List, Row};
use crate::review::stack::{Next, Screen};
use crate::review::table::PAGE;
use crate::review::text::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, paragraph};
use crate::review::view::{Body, Context, Footer};

/// The most lines that the notes on hidden files take. The preview of a restore has them all.
const MAX_NOTE_LINES: usize = 3;

pub(super) struct Changes {
    name: CheckpointName,
    title: String,
    changes: Rc<[ChangeListing]>,
    notes: Vec<String>,
    list: List,
}

impl Changes {
    pub(super) fn open(name: CheckpointName) -> Next {
        Next::after("Comparing…", |control| {
            let (project, saved) = control.checkpoints.find(&name)?;
            let found = project.changes(&saved)?;
            let (changes, mut list) = (found.listing(), List::default());
            list.reload(changes.iter().map(row).collect());
            let title = match (changes.len(), CheckpointListing::of(&saved).title()) {
                (0, since) => format!("Nothing has changed since {since}"),
                (number, since) => format!("{} since {since}", count(number, "change")),
            };
            Ok(Next::open(Self {
                name,
                title,
                changes: changes.into(),
                notes: found.notes(),
                list,
            }))
        })
    }
}

fn row(ChangeListing { key, path, kind, note }: &ChangeListing) -> Row {
    let style = match kind {
        ChangeKind::Added => GOOD,
        ChangeKind::Modified | ChangeKind::Unreadable => CAUTION,
        ChangeKind::Deleted => BAD,
    };
    let note = note.as_ref().map(|note| format!("  ({note})")).unwrap_or_default();
    Row::new(key).cell(kind, style).cell(format!("{path}{note}"), PLAIN)
}

impl Screen for Changes {
    fn body(&mut self, width: usize, height: usize) -> Body {
        let mut lines = paragraph(&self.title, BOLD, width);
        let mut notes: Vec<_> =
            self.notes.iter().flat_map(|it| paragraph(it, DIM, width)).collect();
        if notes.len() > MAX_NOTE_LINES {
            notes.truncate(MAX_NOTE_LINES - 1);
            notes.extend(paragraph("Your policy hides other new files too.", DIM, width));
        }
        lines.extend(notes);
        lines.push("".into());
        lines.extend(self.list.lines(&[], width, height.saturating_sub(lines.len()).max(1)));
        lines.into()
    }

    fn footer(&self, _: usize) -> Footer {
        let Some(index) = self.list.position() else { return Footer::hints(&[("Esc", "back")]) };
        let hints = [("Enter", "diff"), ("r", "restore all"), ("Esc", "back"), ("↑↓", "select")];
        Footer {
            title: format!("{} of {}", index + 1, self.changes.len()),
            ..Footer::hints(&hints)
        }
    }

    fn press(&mut self, key: KeyCode, _: &mut Context) -> Next {
        let name = self.name.clone();
        match (key, self.list.position()) {
            (Esc, _) => return Next::Back,
            (Enter, Some(index)) => {
                return Diff::load(name, self.changes.clone(), index, Next::open);
            }
            // This list would be out of date after the restore, so the preview takes its place.
            (Char('r'), Some(_)) => return Restore::load(name, Next::replace),
            _ => distance(key, PAGE).into_iter().for_each(|by| self.list.step(by)),
        }
        Next::Stay
    }
}
