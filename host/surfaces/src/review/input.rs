//! Handles the UI's own keys, and hands the others to the tab in view. Only Enter signs.

use crossterm::event::KeyCode::{self, Backspace, Char, Enter, Esc};
use crossterm::event::{Event, KeyEvent, KeyModifiers};
use zeroize::Zeroizing;

use super::state::ReviewState;
use super::tabs::Tab;
use super::view::Mode;

pub(super) fn handle(state: &mut ReviewState, event: Event) {
    match event {
        Event::Key(KeyEvent { code: Char(c), modifiers: KeyModifiers::CONTROL, .. }) => match c {
            'c' => state.quitting = true,
            'l' => state.key = None,
            'u' => edit(state, String::clear),
            'h' => press(state, Backspace),
            'j' => press(state, Enter),
            _ => {}
        },
        Event::Key(key) if (key.modifiers - KeyModifiers::SHIFT).is_empty() => {
            press(state, key.code);
        }
        Event::Paste(text) if !state.feedback.is_ignoring_keys() => {
            let text = Zeroizing::new(text);
            let line = text.trim_end_matches(['\r', '\n']).chars();
            type_text(state, line.map(|c| if c.is_control() { ' ' } else { c }));
        }
        _ => {}
    }
}

fn press(state: &mut ReviewState, key: KeyCode) {
    let mode = state.view().mode();
    let is_covered = state.is_showing_help || state.feedback.is_interrupted;
    let browsing = mode == Mode::Browsing && !is_covered;
    let key = match key {
        Char('j') if browsing => KeyCode::Down,
        Char('k') if browsing => KeyCode::Up,
        Char(' ') if browsing => KeyCode::PageDown,
        // These keys were meant for the previous screen. Navigation keys are harmless, and still
        // work.
        Char(_) | Enter if state.feedback.is_ignoring_keys() && !state.view().is_harmless(key) => {
            return;
        }
        key => key,
    };
    if is_covered {
        return uncover(state, key);
    }
    let is_typing = mode == Mode::Typing || mode.takes_passphrase();
    if browsing || matches!(key, Enter | Esc) {
        state.feedback.notice = None;
    }
    match key {
        Char(c) if is_typing => type_text(state, [c]),
        Backspace if is_typing => edit(state, |text| _ = text.pop()),
        Char('q') if browsing => state.quitting = true,
        Char('?') if browsing => state.is_showing_help = true,
        KeyCode::Tab if browsing => state.switch_to(state.tab.after(1)),
        KeyCode::BackTab if browsing => state.switch_to(state.tab.after(Tab::ALL.len() - 1)),
        Char(digit @ '1'..='9') if browsing => {
            Tab::for_key(digit).into_iter().for_each(|tab| state.switch_to(tab));
        }
        // The error hides the tab, so nothing in it may be decided. Esc only leaves a question.
        _ if state.state_error.is_some() && (browsing || key != Esc) => {}
        Enter if mode == Mode::Signing => state.submitted = true,
        _ => state.with_view(|view, context| view.press(key, context)),
    }
}

/// Handles a key while the help is shown, or after an interruption.
fn uncover(state: &mut ReviewState, key: KeyCode) {
    let is_move = state.feedback.is_interrupted && matches!(key, KeyCode::Up | KeyCode::Down);
    if state.is_showing_help || is_move || matches!(key, Enter | Esc) {
        (state.is_showing_help, state.feedback.is_interrupted) = (false, false);
        // The queue may have changed meanwhile.
        state.feedback.ignore_keys();
    }
    if is_move {
        press(state, key);
    }
}

fn type_text(state: &mut ReviewState, text: impl IntoIterator<Item = char>) {
    if !state.view().mode().takes_passphrase() {
        edit(state, |field| field.extend(text));
    } else if state.key.is_none() {
        text.into_iter().for_each(|c| state.passphrase.push(c));
    }
}

/// Changes the passphrase, or the text field of the tab in view.
fn edit(state: &mut ReviewState, change: impl FnOnce(&mut String)) {
    match state.view().mode() {
        Mode::Signing | Mode::ReadingBeforeSigning => change(&mut state.passphrase.0),
        Mode::Typing => {
            state.with_view(|view, _| view.field().map(change));
            state.refresh();
        }
        Mode::Browsing | Mode::Asking => {}
    }
}
