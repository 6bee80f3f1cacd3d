//! What the screen of `classify` holds, and what each key does to it.

use countersign_consent::effect::Category;
use countersign_consent::time::Seconds;
use countersign_control::classifications::{GrantChoice, ServerTools, ToolChoice};
use countersign_suggest::Role;
use crossterm::event::KeyCode::{self, Char};
use crossterm::event::{Event, KeyEvent, KeyModifiers};

use crate::review::keys::{category_for, distance};

pub(crate) struct Editor {
    pub(crate) server: ServerTools,
    pub(super) selected: usize,
    pub(crate) view: View,
    pub(crate) grant: GrantChoice,
    pub(super) grant_lasts: Seconds,
    /// How many rows the last frame had for the list.
    pub(super) page: usize,
    pub(crate) ending: Option<Ending>,
}

#[derive(Clone, Copy)]
pub(crate) enum View {
    Tools,
    /// The selected tool's arguments, with the one that is selected.
    Arguments(usize),
    /// All about the selected tool, from this line on.
    InFull(usize),
}

#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Sign,
    Quit,
}

impl Editor {
    /// The server must have at least one tool.
    pub(crate) fn new(server: ServerTools, grant: GrantChoice, lasts: Seconds) -> Self {
        // A tool whose definition has changed needs the person's attention most.
        let selected = server.tools.iter().position(|tool| tool.change.is_some()).unwrap_or(0);
        Self {
            server,
            selected,
            view: View::Tools,
            grant,
            grant_lasts: lasts,
            page: 1,
            ending: None,
        }
    }

    pub(super) fn tool(&self) -> &ToolChoice {
        &self.server.tools[self.selected]
    }

    pub(super) fn handle(&mut self, event: Event) {
        let Event::Key(KeyEvent { code, modifiers, .. }) = event else { return };
        match code {
            Char('c') if modifiers == KeyModifiers::CONTROL => self.ending = Some(Ending::Quit),
            Char('j') if modifiers == KeyModifiers::CONTROL => self.press(KeyCode::Enter),
            _ if !(modifiers - KeyModifiers::SHIFT).is_empty() => {}
            key => self.press(key),
        }
    }

    pub(crate) fn press(&mut self, key: KeyCode) {
        let key = match key {
            Char('j') => KeyCode::Down,
            Char('k') => KeyCode::Up,
            key => key,
        };
        let tool = &mut self.server.tools[self.selected];
        let (arguments, by) = (&mut tool.choice.arguments, distance(key, self.page.cast_signed()));
        let moved = |from: usize, length: usize| {
            from.saturating_add_signed(by.unwrap_or(0)).min(length.saturating_sub(1))
        };
        match (self.view, key) {
            (View::Tools, KeyCode::Enter) => self.ending = Some(Ending::Sign),
            (View::Tools, Char('q')) => self.ending = Some(Ending::Quit),
            (View::Tools, KeyCode::Right | Char('a')) => self.view = View::Arguments(0),
            (View::Tools, Char('v')) => self.view = View::InFull(0),
            (_, KeyCode::Left | KeyCode::Esc | KeyCode::Enter | Char('q' | 'a' | 'v')) => {
                self.view = View::Tools;
            }
            (View::Arguments(index), Char(' ')) => {
                if let Some(argument) = arguments.get_mut(index) {
                    argument.role = after(Role::ALL, argument.role);
                }
            }
            (_, Char('g')) => self.grant = after(GrantChoice::ALL, self.grant),
            (_, Char('x')) => tool.choice.category = Category::Unknown,
            (_, Char(key)) => {
                tool.choice.category = category_for(key).unwrap_or(tool.choice.category)
            }
            (View::Arguments(index), _) => {
                self.view = View::Arguments(moved(index, arguments.len()))
            }
            (View::InFull(top), _) => self.view = View::InFull(moved(top, usize::MAX)),
            (View::Tools, _) => self.selected = moved(self.selected, self.server.tools.len()),
        }
    }
}

/// The next of a fixed set, or the first after the last.
fn after<T: Copy + PartialEq>(all: &[T], current: T) -> T {
    all.iter().copied().cycle().skip_while(|it| *it != current).nth(1).unwrap_or(current)
}
