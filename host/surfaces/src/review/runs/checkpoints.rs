//! One project's checkpoints.

use countersign_consent::Result;
use countersign_control::checkpoints::{
    Checkpoint, CheckpointListing, CheckpointName, ProjectListing,
};
use crossterm::event::KeyCode::{self, Char, Enter, Esc};
use ratatui::style::Stylize;

use super::changes::Changes;
use super::restore::Restore;
use crate::review::keys::distance;
use crate::review::list::{List, Row};
use crate::review::stack::{Next, Screen};
use crate::review::table::PAGE;
use crate::review::text::{DIM, PLAIN};
use crate::review::view::{Body, Context, Footer};
use crate::terminal::shorten_middle;

pub(super) struct Checkpoints {
    project: String,
    folder: String,
    list: List,
}

impl Checkpoints {
    pub(super) fn of(project: &ProjectListing) -> Self {
        Self { project: project.id.clone(), folder: project.folder.clone(), list: List::default() }
    }
}

fn row(saved: &Checkpoint) -> Row {
    let listing = CheckpointListing::of(saved);
    Row::new(&listing.id)
        .cell(&listing.id, DIM)
        .cell(listing.time().replace('T', " ").get(..16).unwrap_or_default(), PLAIN)
        .cell(listing.files, PLAIN)
        .cell(&listing.size, PLAIN)
        .cell(&listing.before, PLAIN)
}

impl Screen for Checkpoints {
    fn reload(&mut self, Context { control, feedback, .. }: &mut Context) -> Result<Next> {
        match control.checkpoints.open_known(&self.project).and_then(|project| project.list()) {
            Ok(saved) => drop(self.list.reload(saved.iter().map(row).collect())),
            Err(refusal) => {
                feedback.warn(refusal);
                return Ok(Next::Back);
            }
        }
        Ok(Next::Stay)
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        let title = shorten_middle(&format!("Checkpoints of {}", self.folder), width);
        let mut lines = vec![title.bold().into()];
        let headings = ["ID", "SAVED (UTC)", "FILES", "SIZE", "BEFORE"];
        lines.extend(self.list.lines(&headings, width, height.saturating_sub(2).max(1)));
        lines.into()
    }

    fn footer(&self, _: usize) -> Footer {
        Footer::hints(&[
            ("Enter", "changes since"),
            ("r", "restore"),
            ("Esc", "back"),
            ("↑↓", "select"),
        ])
    }

    fn press(&mut self, key: KeyCode, _: &mut Context) -> Next {
        let name = |checkpoint| CheckpointName { project: self.project.clone(), checkpoint };
        match (key, self.list.selected.clone().map(name)) {
            (Esc, _) => return Next::Back,
            (Enter, Some(name)) => return Changes::open(name),
            (Char('r'), Some(name)) => return Restore::load(name, Next::open),
            _ => distance(key, PAGE).into_iter().for_each(|by| self.list.step(by)),
        }
        Next::Stay
    }
}
