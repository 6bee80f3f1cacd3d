//! The History tab: searching the audit log, and paging through what was found.

mod form;
mod rows;

use countersign_consent::Result;
use countersign_consent::text::visible;
use countersign_control::audit::Filter;
use countersign_control::history::{Page, Query, current_project};
use crossterm::event::KeyCode::{self, Char, Enter, Esc};
use ratatui::style::Stylize;

use super::keys::distance;
use super::list::List;
use super::table::{self, PAGE};
use super::text::{BOLD, CAUTION, Lines, centred};
use super::view::{Body, Context, Footer, Mode, View};
use crate::terminal::shorten;
use form::Form;

const PAGE_ENTRIES: usize = 100;

#[derive(Default)]
pub(super) struct History {
    form: Form,
    is_editing: bool,
    /// Where each page starts, from the second to the one in view.
    cursors: Vec<u64>,
    /// What `page` answers. The search is repeated only when this changes.
    asked: Option<Asked>,
    page: Page,
    /// What is wrong with the search, escaped.
    problem: Option<String>,
    /// What the paths in the list are relative to.
    project: Option<String>,
    list: List,
}

#[derive(PartialEq)]
struct Asked {
    query: Query,
    /// The page's cursor, or for the first page the newest entry of the log.
    last_entry: u64,
}

impl View for History {
    fn entered(&mut self) {
        (self.project, self.asked) = (current_project(), None);
        self.turn_to_first_page();
    }

    fn reload(&mut self, context: &mut Context) -> Result<()> {
        if self.asked.as_ref().is_some_and(|asked| asked.query != self.form.query) {
            self.turn_to_first_page();
        }
        let log = &context.control.audit;
        let last_entry = self.cursors.last().map_or_else(|| log.newest(), |cursor| Ok(*cursor))?;
        let asked = Asked { query: self.form.query.clone(), last_entry };
        if self.asked.as_ref() != Some(&asked) {
            (self.page, self.problem) = match asked.query.filter() {
                Ok(filter) => {
                    let (last_entry, limit) = (Some(last_entry), Some(PAGE_ENTRIES));
                    let filter = Filter { last_entry, limit, ..filter };
                    (log.search(&filter, self.project.as_deref())?, None)
                }
                Err(refusal) => (Page::default(), Some(visible(&refusal.detail))),
            };
            self.asked = Some(asked);
        }
        let is_whole_log = self.form.is_blank() && self.cursors.is_empty();
        let pinned = if is_whole_log { &context.overview.unknown_outcomes[..] } else { &[] };
        let rows = rows::of(pinned, &self.page.entries, self.project.as_deref());
        if self.list.reload(rows).is_some() {
            // New entries have pushed the selected one off the end of the page.
            self.list.select(usize::MAX);
        }
        Ok(())
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        let mut lines = Lines::new();
        if !self.form.is_blank() && !self.is_editing {
            let search = shorten(&self.form.summary(), width.saturating_sub(8));
            lines.push("Search  ".dim() + search.bold());
        }
        let room = height.saturating_sub(lines.len());
        lines.extend(match &self.problem {
            Some(problem) => centred(["This search is incomplete.", problem], CAUTION, width, room),
            None if self.list.rows.is_empty() => {
                let hint = "The history holds names, paths and ids, but no arguments.";
                centred(["No entry matches.", hint], BOLD, width, room)
            }
            None if self.is_editing => self.list.lines(rows::HEADINGS, width, room.max(2) - 1),
            None => table::lines(&mut self.list, rows::HEADINGS, "audit list", width, room),
        });
        lines.into()
    }

    fn footer(&self, width: usize) -> Footer {
        if self.is_editing {
            return Footer {
                title: "Search the history".to_owned(),
                lines: self.form.lines(width),
                hints: vec![("Enter", "done"), ("Tab ↑↓", "field"), ("Esc", "clear all")],
            };
        }
        let (has_newer, has_older) = (!self.cursors.is_empty(), self.page.older.is_some());
        let hints = [
            Some(("/", "search")),
            (!self.form.is_blank()).then_some(("Esc", "clear")),
            has_newer.then_some(("←", "newer")),
            has_older.then_some(("→", "older")),
            Some(("↑↓", "select")),
        ];
        let number = (has_newer || has_older).then(|| format!("Page {}", self.cursors.len() + 1));
        let hints = hints.into_iter().flatten().collect();
        Footer { title: number.unwrap_or_default(), lines: Lines::new(), hints }
    }

    fn mode(&self) -> Mode {
        if self.is_editing { Mode::Typing } else { Mode::Browsing }
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) {
        match key {
            Esc => (self.form, self.is_editing) = (Form::default(), false),
            Enter if self.is_editing => self.is_editing = false,
            KeyCode::Tab | KeyCode::Down if self.is_editing => self.form.step(1),
            KeyCode::BackTab | KeyCode::Up if self.is_editing => self.form.step(-1),
            _ if self.is_editing => return,
            Char('/') => self.is_editing = true,
            KeyCode::Right if self.page.older.is_some() => {
                self.cursors.extend(self.page.older);
                self.list = List::default();
            }
            KeyCode::Left if !self.cursors.is_empty() => {
                self.cursors.pop();
                self.list = List::default();
            }
            _ => return distance(key, PAGE).into_iter().for_each(|by| self.list.step(by)),
        }
        if let Err(refusal) = self.reload(context) {
            context.feedback.warn(refusal);
        }
    }

    /// Searching decides nothing.
    fn is_harmless(&self, key: KeyCode) -> bool {
        self.is_editing || key == Char('/')
    }

    fn field(&mut self) -> Option<&mut String> {
        Some(self.form.focused())
    }
}

impl History {
    fn turn_to_first_page(&mut self) {
        self.cursors.clear();
        self.list = List::default();
    }
}
