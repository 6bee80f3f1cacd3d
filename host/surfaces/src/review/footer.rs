//! The footer: the tab's question, the passphrase, the latest notice, and the keys.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::feedback::Notice;
use super::state::ReviewState;
use super::text::{ACCENT, CARET, CAUTION, DIM, GOOD, beside, wrap};
use super::view::{Footer, Hint, Mode};

const MAX_NOTICE_LINES: usize = 3;

/// The tab's footer, with everything that the UI adds to it in its `lines`.
pub(super) fn of(state: &ReviewState, width: usize) -> Footer {
    let mode = state.view().mode();
    let mut footer = match &state.state_error {
        _ if state.is_showing_help => Footer::hints(&[("Esc", "back")]),
        _ if state.feedback.is_interrupted => Footer::hints(&[("Enter", "go on")]),
        Some(_) if mode == Mode::Browsing => Footer::default(),
        Some(_) => Footer { hints: vec![("Esc", "back")], ..state.view().footer(width) },
        None => state.view().footer(width),
    };
    if mode == Mode::Browsing && !state.is_showing_help && !state.feedback.is_interrupted {
        footer.hints.extend([("Tab", "next tab"), ("q", "quit"), ("?", "help")]);
    }
    footer.lines.extend(mode.takes_passphrase().then(|| prompt(state)));
    if let Some(Notice { is_success, text, .. }) = &state.feedback.notice {
        let (sign, style) = if *is_success { ("✓", GOOD) } else { ("!", CAUTION) };
        let text = wrap(text, width.saturating_sub(2)).take(MAX_NOTICE_LINES);
        footer.lines.extend(beside(sign.bold(), 2, text).into_iter().map(|line| line.style(style)));
    }
    footer.lines.push(hints(footer.hints.clone(), state.feedback.is_ignoring_keys(), width));
    footer
}

fn prompt(state: &ReviewState) -> Line<'static> {
    let mask = "•".repeat(state.passphrase.0.chars().count().min(32));
    match (&state.key, state.submitted) {
        (_, true) => "Signing…".dim().into(),
        (Some(_), false) => "Your key is unlocked. Ctrl-L locks it.".into(),
        (None, false) => Line::from(vec!["Your passphrase: ".bold(), mask.into(), CARET.into()]),
    }
}

/// The key hints. Those that do not fit are dropped from the end, but the very last is always kept.
fn hints(mut keys: Vec<Hint>, are_ignored: bool, width: usize) -> Line<'static> {
    let style = if are_ignored { DIM } else { ACCENT.bold() };
    let hint = |(key, action): &Hint| [Span::styled(*key, style), format!(" {action}  ").into()];
    loop {
        let mut line: Line = keys.iter().flat_map(hint).collect();
        if line.width() < width || keys.len() < 2 {
            line.extend(are_ignored.then(|| Span::raw("…")));
            return if are_ignored { line.dim() } else { line };
        }
        keys.remove(keys.len() - 2);
    }
}
