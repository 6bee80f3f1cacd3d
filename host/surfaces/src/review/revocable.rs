//! A list whose selected row can be ended with `x`, after a question.

use countersign_consent::Result;
use countersign_control::Control;
use crossterm::event::KeyCode;

use super::keys::distance;
use super::list::{List, Row};
use super::table::PAGE;
use super::text::{CAUTION, paragraph};
use super::view::{Context, Footer, Hint, Mode};

#[derive(Default)]
pub(super) struct RevocableList {
    pub(super) list: List,
    is_asking: bool,
}

impl RevocableList {
    pub(super) fn reload(&mut self, rows: Vec<Row>, context: &mut Context) {
        if self.list.reload(rows).is_some() && std::mem::take(&mut self.is_asking) {
            context.feedback.warn("It has ended already.");
        }
    }

    pub(super) fn mode(&self) -> Mode {
        if self.is_asking { Mode::Asking } else { Mode::Browsing }
    }

    /// `hints` are the keys that act on the selected row, and `question` is given that row's id.
    pub(super) fn footer(
        &self,
        hints: &[Hint],
        question: impl FnOnce(&str) -> String,
        width: usize,
    ) -> Footer {
        const SELECT: &[Hint] = &[("↑↓", "select")];
        match &self.list.selected {
            Some(id) if self.is_asking => Footer {
                lines: paragraph(&question(id), CAUTION, width),
                ..Footer::hints(&[("y", "yes"), ("n", "no")])
            },
            Some(_) => Footer::hints(&[hints, SELECT].concat()),
            None if self.list.rows.is_empty() => Footer::default(),
            None => Footer::hints(SELECT),
        }
    }

    /// Calls `end` once the person has said yes, and reports it with the word `done`.
    pub(super) fn press(
        &mut self,
        key: KeyCode,
        context: &mut Context,
        done: &str,
        end: impl FnOnce(&Control, &str) -> Result<()>,
    ) {
        match key {
            KeyCode::Char('x') => self.is_asking = self.list.selected.is_some(),
            KeyCode::Char('y') if self.is_asking => {
                self.is_asking = false;
                // No row is selected in its place, so that a repeated key cannot end a second one.
                let Some(id) = self.list.selected.take() else { return };
                context.feedback.ignore_keys();
                match end(context.control, &id) {
                    Ok(()) => {
                        self.list.rows.retain(|row| row.id != id);
                        context.feedback.notify(&format!("{done} {id}."));
                    }
                    Err(refusal) => context.feedback.warn(refusal),
                }
            }
            _ if self.is_asking => self.is_asking = false,
            _ => distance(key, PAGE).into_iter().for_each(|by| self.list.step(by)),
        }
    }
}
