//! The foot of the screen: what just happened, what is being asked, and the keys that answer it.

use countersign_consent::text::visible;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::deciding::{Signing, Typed};
use super::desk::{Desk, Notice, Panel};
use super::keys::key_for;
use super::request::terms;
use super::tabs::Tab;
use super::text::{ACCENT, BAD, CAUTION, DIM, GOOD, LABEL, Lines, beside, paragraph, row, wrap};

const CARET: &str = "▏";
const TALLEST_NOTICE: usize = 3;

pub(super) fn lines(desk: &Desk, width: usize, height: usize) -> Lines {
    let selected = desk.table.selected.as_deref().unwrap_or_default();
    let mut lines = match &desk.panel {
        Panel::Signing(signing) => sign(desk, signing, width, height),
        Panel::Denying(reason) => deny(reason, width),
        Panel::Ending if desk.tab == Tab::Grants => {
            let question = format!("Revoke {selected}? The calls that it covers will ask again.");
            paragraph(&question, CAUTION, width)
        }
        Panel::Ending if desk.tab == Tab::Sets => {
            paragraph(&format!("Revoke {selected}, with every read in it?"), CAUTION, width)
        }
        Panel::Observing { .. } => vec!["Asking each source…".dim().into()],
        Panel::Confirming(set) if set.read_through => vec![prompt(desk, &set.typed, set.submitted)],
        Panel::Confirming(_) => vec!["Read to the end, and then sign.".into()],
        Panel::Ending => {
            let question = format!("Close {selected}, with its grants, requests and delegates?");
            paragraph(&question, CAUTION, width)
        }
        Panel::Browsing | Panel::Help | Panel::Interrupted => Vec::new(),
    };
    if let Some(Notice { good, text, .. }) = &desk.notice {
        let (sign, style) = if *good { ("✓", GOOD) } else { ("!", CAUTION) };
        let text = wrap(text, width.saturating_sub(2)).take(TALLEST_NOTICE);
        lines.extend(beside(sign.bold(), 2, text).into_iter().map(|line| line.style(style)));
    }
    lines.push(hints(desk, width));
    lines
}

fn sign(desk: &Desk, signing: &Signing, width: usize, height: usize) -> Lines {
    let mut lines = terms(&signing.choice, width, height / 4);
    for note in signing.note.iter() {
        lines.extend(row(Span::styled("note", CAUTION), note, width));
    }
    lines.push(prompt(desk, &signing.typed, signing.submitted));
    lines
}

fn prompt(desk: &Desk, Typed(typed): &Typed, submitted: bool) -> Line<'static> {
    let mask = "•".repeat(typed.chars().count().min(32));
    match (&desk.key, submitted) {
        (_, true) => "Signing…".dim().into(),
        (Some(_), false) => "Your key is unlocked. Ctrl-L locks it.".into(),
        (None, false) => Line::from(vec!["Your passphrase: ".bold(), mask.into(), CARET.into()]),
    }
}

fn deny(reason: &str, width: usize) -> Lines {
    let mut lines =
        row(Span::styled("deny", BAD.bold()), "Tell the agent why, if you like.", width);
    let typed = visible(reason) + CARET;
    let typed: Vec<_> = wrap(&typed, width.saturating_sub(LABEL)).collect();
    lines.extend(beside("reason".dim(), LABEL, typed.rchunks(2).take(1).flatten().copied()));
    lines
}

/// As many as fit, and the last of them always.
fn hints(desk: &Desk, width: usize) -> Line<'static> {
    let mut keys = keys(desk);
    loop {
        let style = if desk.settling { DIM } else { ACCENT.bold() };
        let hint = |(key, does): &(String, &str)| {
            [Span::styled(key.clone(), style), format!(" {does}  ").into()]
        };
        let mut line: Line = keys.iter().flat_map(hint).collect();
        if line.width() <= width || keys.len() < 2 {
            line.extend(desk.settling.then(|| Span::raw("…")));
            return if desk.settling { line.dim() } else { line };
        }
        keys.remove(keys.len() - 2);
    }
}

fn keys(desk: &Desk) -> Vec<(String, &'static str)> {
    let open = desk.open.as_ref().filter(|_| desk.tab == Tab::Queue);
    let in_full = open.is_some_and(|open| open.is_in_full());
    let keys: &[_] = match (&desk.panel, desk.tab) {
        (Panel::Help, _) => &[("Esc", "back")],
        (Panel::Interrupted, _) => &[("Enter", "go on")],
        (Panel::Ending, _) => &[("y", "yes"), ("n", "no")],
        (Panel::Denying(_), _) => &[("Enter", "deny"), ("Esc", "back")],
        (Panel::Observing { .. }, _) => &[],
        (Panel::Confirming(set), _) if set.read_through => {
            &[("Enter", "sign"), ("↑↓", "scroll"), ("Esc", "back")]
        }
        (Panel::Confirming(_), _) => &[("Enter", "read on"), ("↑↓", "scroll"), ("Esc", "back")],
        (Panel::Signing(_), _) if in_full => &[("↑↓", "scroll"), ("←", "back to signing")],
        (Panel::Signing(_), _) => {
            &[("Enter", "sign"), ("→", "in full"), ("↑↓", "scroll"), ("Esc", "back")]
        }
        (Panel::Browsing, _) if in_full => &[("a", "back"), ("↑↓", "scroll"), ("?", "help")],
        (Panel::Browsing, _) if open.is_some() => {
            &[("a", "arguments"), ("↑↓", "select"), ("q", "quit"), ("?", "help")]
        }
        (Panel::Browsing, Tab::Grants) if desk.table.selected.is_some() => {
            &[("x", "revoke"), ("↑↓", "select"), ("Tab", "next tab"), ("q", "quit"), ("?", "help")]
        }
        (Panel::Browsing, Tab::Sets) if desk.table.selected.is_some() => &[
            ("r", "review"),
            ("p", "prepare again"),
            ("x", "revoke"),
            ("↑↓", "select"),
            ("q", "quit"),
            ("?", "help"),
        ],
        (Panel::Browsing, Tab::Sessions) if desk.table.selected.is_some() => {
            &[("x", "close"), ("↑↓", "select"), ("Tab", "next tab"), ("q", "quit"), ("?", "help")]
        }
        (Panel::Browsing, _) if desk.list().rows.is_empty() => {
            &[("Tab", "next tab"), ("q", "quit"), ("?", "help")]
        }
        (Panel::Browsing, _) => {
            &[("↑↓", "select"), ("Tab", "next tab"), ("q", "quit"), ("?", "help")]
        }
    };
    let mut decisions = Vec::new();
    if matches!(desk.panel, Panel::Browsing) && desk.tab == Tab::Queue {
        let choices = open.iter().flat_map(|open| &open.request.choices);
        decisions.extend(choices.map(|choice| (key_for(choice.kind).into(), choice.kind.word())));
        decisions.extend(desk.queue.selected.is_some().then(|| ("d".into(), "deny")));
    }
    decisions.into_iter().chain(keys.iter().map(|(key, does)| (key.to_string(), *does))).collect()
}
