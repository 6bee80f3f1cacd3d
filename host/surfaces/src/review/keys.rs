//! Handles key presses. Only Enter signs, and only while a scope's terms are on the screen.

use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_suggest::CATEGORIES;
use crossterm::event::KeyCode::{self, Backspace, Char, Enter, Esc};
use crossterm::event::{Event, KeyEvent, KeyModifiers};
use zeroize::Zeroizing;

use super::panel::Panel;
use super::state::ReviewState;
use super::tabs::Tab;

/// How many rows a page key moves in a table.
const PAGE: isize = 10;

pub(super) fn key_for(scope: ScopeKind) -> char {
    match scope {
        ScopeKind::Once => 'o',
        ScopeKind::Session => 's',
        ScopeKind::Wider => 'w',
        ScopeKind::Lease => 'l',
    }
}

/// A category's key is its first letter.
pub(crate) fn category_for(key: char) -> Option<Category> {
    CATEGORIES.into_iter().find(|category| category.word().starts_with(key))
}

pub(super) fn handle(state: &mut ReviewState, event: Event) {
    match event {
        Event::Key(KeyEvent { code: Char(c), modifiers: KeyModifiers::CONTROL, .. }) => match c {
            'c' => state.quitting = true,
            'l' => state.key = None,
            'u' => erase(state, String::clear),
            'h' => press(state, Backspace),
            'j' => press(state, Enter),
            _ => {}
        },
        Event::Key(key) if (key.modifiers - KeyModifiers::SHIFT).is_empty() => {
            press(state, key.code);
        }
        Event::Paste(text) if !state.ignoring_keys => {
            let text = Zeroizing::new(text);
            let line = text.trim_end_matches(['\r', '\n']).chars();
            line.for_each(|c| type_char(state, if c.is_control() { ' ' } else { c }));
        }
        _ => {}
    }
}

fn press(state: &mut ReviewState, key: KeyCode) {
    let browsing = matches!(state.panel, Panel::Browsing);
    let key = match key {
        Char('j') if browsing => KeyCode::Down,
        Char('k') if browsing => KeyCode::Up,
        Char(' ') if browsing => KeyCode::PageDown,
        // These keys were meant for the previous screen. Navigation keys are harmless, and still
        // work.
        Char(_) | Enter if state.ignoring_keys => return,
        key => key,
    };
    match (&state.panel, key) {
        (Panel::Browsing, _) => browse(state, key),
        (Panel::Signing(_), _) => handle_signing(state, key),
        (Panel::SetReview(_), _) => handle_set_review(state, key),
        (Panel::Classifying, Char(c)) if category_for(c).is_some() => {
            state.show_as(category_for(c))
        }
        (Panel::Classifying, Esc) => state.show_as(None),
        (Panel::LoadingSet { .. } | Panel::Classifying, _) => {}
        (Panel::Denying(reason), Enter) => state.deny(&reason.clone()),
        (Panel::Denying(_), Esc) => state.panel = Panel::Browsing,
        (Panel::Denying(_), _) => edit(state, key),
        (Panel::ConfirmingEnd, Char('y')) => state.end_selected(),
        (Panel::ConfirmingEnd, _) => state.panel = Panel::Browsing,
        // The queue may have changed while either of these panels was up.
        (Panel::Help, _) | (Panel::Interrupted, Enter | Esc) => {
            state.panel = Panel::Browsing;
            state.ignoring_keys = true;
        }
        (Panel::Interrupted, KeyCode::Up | KeyCode::Down) => {
            (state.panel, state.ignoring_keys) = (Panel::Browsing, true);
            browse(state, key);
        }
        (Panel::Interrupted, _) => {}
    }
}

fn browse(state: &mut ReviewState, key: KeyCode) {
    state.notice = None;
    match key {
        Char('q') => state.quitting = true,
        Char('?') => state.panel = Panel::Help,
        KeyCode::Tab => state.switch_to(state.tab.after(1)),
        KeyCode::BackTab => state.switch_to(state.tab.after(Tab::ALL.len() - 1)),
        Char(digit @ '1'..='5') => state.switch_to(Tab::Queue.after(digit as usize - '1' as usize)),
        _ if state.tab == Tab::Queue => browse_queue(state, key),
        Char(c @ ('r' | 'p')) if state.tab == Tab::Sets => {
            if let Some(id) = state.table.selected.clone() {
                state.panel = Panel::LoadingSet { id: id.into(), prepare_again: c == 'p' };
            }
        }
        Char('x') if state.tab != Tab::History && state.table.selected.is_some() => {
            state.panel = Panel::ConfirmingEnd;
        }
        _ => distance(key, PAGE).into_iter().for_each(|by| state.table.step(by)),
    }
}

fn browse_queue(state: &mut ReviewState, key: KeyCode) {
    let in_full = state.open.as_ref().is_some_and(|open| open.is_in_full());
    match key {
        KeyCode::Up if !in_full => state.select(|queue| queue.step(-1)),
        KeyCode::Down if !in_full => state.select(|queue| queue.step(1)),
        Char('d') if state.queue.selected.is_some() => state.panel = Panel::Denying(String::new()),
        Char('c') if state.open.as_ref().is_some_and(|it| !it.request.classify_as.is_empty()) => {
            state.panel = Panel::Classifying;
        }
        Char('a') => scroll_request(state, if in_full { KeyCode::Left } else { KeyCode::Right }),
        Char(c) => {
            let scope = ScopeKind::ALL.iter().find(|scope| key_for(**scope) == c);
            scope.into_iter().for_each(|scope| state.begin_signing(*scope));
        }
        _ => scroll_request(state, key),
    }
}

fn handle_signing(state: &mut ReviewState, key: KeyCode) {
    let in_full = state.open.as_ref().is_some_and(|open| open.is_in_full());
    match (&mut state.panel, key) {
        // The effects may have scrolled out of view, so return to the summary without signing.
        (_, Enter | Esc) if in_full => scroll_request(state, Esc),
        (Panel::Signing(signing), Enter) => (signing.submitted, state.notice) = (true, None),
        (_, Esc) => (state.panel, state.notice) = (Panel::Browsing, None),
        _ => edit(state, key),
    }
}

fn handle_set_review(state: &mut ReviewState, key: KeyCode) {
    let Panel::SetReview(set) = &mut state.panel else { return };
    match key {
        Enter if set.seen_to_end => (set.submitted, state.notice) = (true, None),
        // An Enter that is held down must stop at the end, and not go on to sign.
        Enter => {
            set.scroll(set.page());
            state.ignoring_keys = true;
        }
        Esc => (state.panel, state.notice) = (Panel::Browsing, None),
        Char(_) | Backspace => edit(state, key),
        _ => distance(key, set.page()).into_iter().for_each(|by| set.scroll(by)),
    }
}

fn edit(state: &mut ReviewState, key: KeyCode) {
    match key {
        Char(c) => type_char(state, c),
        Backspace => erase(state, |text| _ = text.pop()),
        _ => scroll_request(state, key),
    }
}

fn type_char(state: &mut ReviewState, c: char) {
    match &mut state.panel {
        Panel::Signing(signing) if state.key.is_none() => signing.input.push(c),
        Panel::SetReview(set) if state.key.is_none() && set.seen_to_end => set.input.push(c),
        Panel::Denying(reason) => reason.push(c),
        _ => {}
    }
}

fn erase(state: &mut ReviewState, how: impl FnOnce(&mut String)) {
    match &mut state.panel {
        Panel::Signing(signing) => how(&mut signing.input.0),
        Panel::SetReview(set) => how(&mut set.input.0),
        Panel::Denying(reason) => how(reason),
        _ => {}
    }
}

/// Handles the keys that scroll or expand the open request.
fn scroll_request(state: &mut ReviewState, key: KeyCode) {
    let Some(open) = &mut state.open else { return };
    match key {
        KeyCode::Right => open.show_in_full(true),
        KeyCode::Left | Esc => open.show_in_full(false),
        _ => distance(key, open.page()).into_iter().for_each(|by| open.scroll(by)),
    }
}

pub(crate) fn distance(key: KeyCode, page: isize) -> Option<isize> {
    Some(match key {
        KeyCode::Up => -1,
        KeyCode::Down => 1,
        KeyCode::PageUp => -page,
        KeyCode::PageDown => page,
        KeyCode::Home => isize::MIN,
        KeyCode::End => isize::MAX,
        _ => return None,
    })
}
