//! The diff of one file since a checkpoint.

use std::rc::Rc;

use countersign_control::checkpoints::{ChangeListing, CheckpointName, FileDiff};
use crossterm::event::KeyCode::{self, Char, Esc};

use crate::review::scroll::Scroll;
use crate::review::stack::{Next, Screen};
use crate::review::text::{BOLD, DIM, Lines, diff_lines, paragraph, whole_diff_lines};
use crate::review::view::{Body, Context, Footer};

pub(super) struct Diff {
    name: CheckpointName,
    changes: Rc<[ChangeListing]>,
    index: usize,
    diff: FileDiff,
    is_in_full: bool,
    /// The lines as they were last laid out, and for which width. A file can have a great many.
    laid_out: Option<(usize, Lines)>,
    scroll: Scroll,
}

impl Diff {
    pub(super) fn load(
        name: CheckpointName,
        changes: Rc<[ChangeListing]>,
        index: usize,
        show: fn(Self) -> Next,
    ) -> Next {
        let Some(key) = changes.get(index).map(|change| change.key) else { return Next::Stay };
        Next::after("Comparing…", move |control| {
            let (project, saved) = control.checkpoints.find(&name)?;
            let (diff, scroll) = (project.changes(&saved)?.diff(&key)?, Scroll::default());
            Ok(show(Self { name, changes, index, diff, is_in_full: false, laid_out: None, scroll }))
        })
    }

    fn lines(&self, width: usize) -> Lines {
        match &self.diff {
            FileDiff::Lines(diff) if self.is_in_full => whole_diff_lines(diff, width),
            FileDiff::Lines(diff) => diff_lines(diff, width),
            FileDiff::Note(note) => {
                let path = &self.changes[self.index].path;
                [paragraph(path, BOLD, width), paragraph(note, DIM, width)].concat()
            }
        }
    }

    fn go_to(&self, index: usize) -> Next {
        Self::load(self.name.clone(), self.changes.clone(), index, Next::replace)
    }
}

impl Screen for Diff {
    fn body(&mut self, width: usize, height: usize) -> Body {
        let known = self.laid_out.take().filter(|(known, _)| *known == width);
        let laid_out = known.unwrap_or_else(|| (width, self.lines(width)));
        self.scroll.window(&self.laid_out.insert(laid_out).1, height)
    }

    fn footer(&self, _: usize) -> Footer {
        let ChangeListing { kind, note, .. } = &self.changes[self.index];
        let mut title = format!("{} of {}: {kind}", self.index + 1, self.changes.len());
        title.extend(note.as_ref().map(|note| format!(" ({note})")));
        let extent = if self.is_in_full { "changes only" } else { "whole file" };
        let hints = [("n p", "next, previous"), ("a", extent), ("Esc", "back"), ("↑↓", "scroll")];
        Footer { title, ..Footer::hints(&hints) }
    }

    fn press(&mut self, key: KeyCode, _: &mut Context) -> Next {
        match key {
            Esc => return Next::Back,
            Char('n') => return self.go_to(self.index + 1),
            Char('p') if self.index > 0 => return self.go_to(self.index - 1),
            Char('a') => (self.is_in_full, self.laid_out) = (!self.is_in_full, None),
            _ => self.scroll.press(key),
        }
        Next::Stay
    }
}
