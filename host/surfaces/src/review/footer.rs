//! The footer: the latest notice, the current question, and the keys that answer it.

use countersign_consent::effect::Category;
use countersign_consent::text::visible;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::keys::key_for;
use super::panel::{Panel, Signing};
use super::passphrase::PassphraseInput;
use super::request::terms;
use super::state::{Notice, ReviewState};
use super::tabs::Tab;
use super::text::{ACCENT, BAD, CAUTION, DIM, GOOD, LABEL, Lines, beside, paragraph, row, wrap};
use crate::terminal::shorten;

const CARET: &str = "▏";
const MAX_NOTICE_LINES: usize = 3;

pub(super) fn lines(state: &ReviewState, width: usize, height: usize) -> Lines {
    let selected = state.table.selected.as_deref().unwrap_or_default();
    let mut lines = match &state.panel {
        Panel::Signing(signing) => sign(state, signing, width, height),
        Panel::Classifying => categories(state, width),
        Panel::Denying(reason) => deny(reason, width),
        Panel::ConfirmingEnd if state.tab == Tab::Grants => {
            let question = format!("Revoke {selected}? The calls that it covers will ask again.");
            paragraph(&question, CAUTION, width)
        }
        Panel::ConfirmingEnd if state.tab == Tab::Sets => {
            paragraph(&format!("Revoke {selected}, with every read in it?"), CAUTION, width)
        }
        Panel::LoadingSet { .. } => vec!["Asking each source…".dim().into()],
        Panel::SetReview(set) if set.seen_to_end => vec![prompt(state, &set.input, set.submitted)],
        Panel::SetReview(_) => vec!["Read to the end, and then sign.".into()],
        Panel::ConfirmingEnd => {
            let question = format!("Close {selected}, with its grants, requests and delegates?");
            paragraph(&question, CAUTION, width)
        }
        Panel::Browsing | Panel::Help | Panel::Interrupted => Vec::new(),
    };
    if let Some(Notice { is_success, text, .. }) = &state.notice {
        let (sign, style) = if *is_success { ("✓", GOOD) } else { ("!", CAUTION) };
        let text = wrap(text, width.saturating_sub(2)).take(MAX_NOTICE_LINES);
        lines.extend(beside(sign.bold(), 2, text).into_iter().map(|line| line.style(style)));
    }
    lines.push(hints(state, width));
    lines
}

/// The categories that the open request's tool can be given. None is selected.
fn categories(state: &ReviewState, width: usize) -> Lines {
    let line = |(category, effects): &(Category, String)| {
        let key = Span::styled(format!("{category:.1}  "), ACCENT.bold());
        key + Span::raw(shorten(effects, width.saturating_sub(3)))
    };
    state.open.iter().flat_map(|open| &open.request.classify_as).map(line).collect()
}

fn sign(state: &ReviewState, signing: &Signing, width: usize, height: usize) -> Lines {
    let mut lines = terms(&signing.choice, width, height / 4);
    if let Some(classification) = &signing.shown.presentation.classification {
        let text =
            format!("and this tool is classified as {} from now on", classification.category);
        lines.extend(row("".into(), &text, width));
    }
    for note in signing.note.iter() {
        lines.extend(row(Span::styled("note", CAUTION), note, width));
    }
    lines.push(prompt(state, &signing.input, signing.submitted));
    lines
}

fn prompt(
    state: &ReviewState,
    PassphraseInput(input): &PassphraseInput,
    submitted: bool,
) -> Line<'static> {
    let mask = "•".repeat(input.chars().count().min(32));
    match (&state.key, submitted) {
        (_, true) => "Signing…".dim().into(),
        (Some(_), false) => "Your key is unlocked. Ctrl-L locks it.".into(),
        (None, false) => Line::from(vec!["Your passphrase: ".bold(), mask.into(), CARET.into()]),
    }
}

fn deny(reason: &str, width: usize) -> Lines {
    let mut lines =
        row(Span::styled("deny", BAD.bold()), "Tell the agent why, if you like.", width);
    let input = visible(reason) + CARET;
    let input: Vec<_> = wrap(&input, width.saturating_sub(LABEL)).collect();
    lines.extend(beside("reason".dim(), LABEL, input.rchunks(2).take(1).flatten().copied()));
    lines
}

/// The key hints. Those that do not fit are dropped from the end, but the very last is always kept.
fn hints(state: &ReviewState, width: usize) -> Line<'static> {
    let mut keys = keys(state);
    loop {
        let style = if state.ignoring_keys { DIM } else { ACCENT.bold() };
        let hint = |(key, action): &(String, &str)| {
            [Span::styled(key.clone(), style), format!(" {action}  ").into()]
        };
        let mut line: Line = keys.iter().flat_map(hint).collect();
        if line.width() <= width || keys.len() < 2 {
            line.extend(state.ignoring_keys.then(|| Span::raw("…")));
            return if state.ignoring_keys { line.dim() } else { line };
        }
        keys.remove(keys.len() - 2);
    }
}

fn keys(state: &ReviewState) -> Vec<(String, &'static str)> {
    let open = state.open.as_ref().filter(|_| state.tab == Tab::Queue);
    let in_full = open.is_some_and(|open| open.is_in_full());
    let keys: &[_] = match (&state.panel, state.tab) {
        (Panel::Help, _) => &[("Esc", "back")],
        (Panel::Classifying, _) => &[("Esc", "leave it unknown")],
        (Panel::Interrupted, _) => &[("Enter", "go on")],
        (Panel::ConfirmingEnd, _) => &[("y", "yes"), ("n", "no")],
        (Panel::Denying(_), _) => &[("Enter", "deny"), ("Esc", "back")],
        (Panel::LoadingSet { .. }, _) => &[],
        (Panel::SetReview(set), _) if set.seen_to_end => {
            &[("Enter", "sign"), ("↑↓", "scroll"), ("Esc", "back")]
        }
        (Panel::SetReview(_), _) => &[("Enter", "read on"), ("↑↓", "scroll"), ("Esc", "back")],
        (Panel::Signing(_), _) if in_full => &[("↑↓", "scroll"), ("←", "back to signing")],
        (Panel::Signing(_), _) => {
            &[("Enter", "sign"), ("→", "in full"), ("↑↓", "scroll"), ("Esc", "back")]
        }
        (Panel::Browsing, _) if in_full => &[("a", "back"), ("↑↓", "scroll"), ("?", "help")],
        (Panel::Browsing, _) if open.is_some() => {
            &[("a", "arguments"), ("↑↓", "select"), ("q", "quit"), ("?", "help")]
        }
        (Panel::Browsing, Tab::Grants) if state.table.selected.is_some() => {
            &[("x", "revoke"), ("↑↓", "select"), ("Tab", "next tab"), ("q", "quit"), ("?", "help")]
        }
        (Panel::Browsing, Tab::Sets) if state.table.selected.is_some() => &[
            ("r", "review"),
            ("p", "prepare again"),
            ("x", "revoke"),
            ("↑↓", "select"),
            ("q", "quit"),
            ("?", "help"),
        ],
        (Panel::Browsing, Tab::Sessions) if state.table.selected.is_some() => {
            &[("x", "close"), ("↑↓", "select"), ("Tab", "next tab"), ("q", "quit"), ("?", "help")]
        }
        (Panel::Browsing, _) if state.list().rows.is_empty() => {
            &[("Tab", "next tab"), ("q", "quit"), ("?", "help")]
        }
        (Panel::Browsing, _) => {
            &[("↑↓", "select"), ("Tab", "next tab"), ("q", "quit"), ("?", "help")]
        }
    };
    let mut decisions = Vec::new();
    if matches!(state.panel, Panel::Browsing) && state.tab == Tab::Queue {
        let choices = open.iter().flat_map(|open| &open.request.choices);
        decisions.extend(choices.map(|choice| (key_for(choice.kind).into(), choice.kind.word())));
        let can_classify = open.is_some_and(|open| !open.request.classify_as.is_empty());
        decisions.extend(can_classify.then(|| ("c".into(), "classify")));
        decisions.extend(state.queue.selected.is_some().then(|| ("d".into(), "deny")));
    }
    decisions
        .into_iter()
        .chain(keys.iter().map(|(key, action)| (key.to_string(), *action)))
        .collect()
}
