//! Lays out the Queue tab.

use countersign_consent::effect::Category;
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::Queue;
use super::keys::key_for;
use super::panel::{Panel, Signing};
use crate::review::request::terms;
use crate::review::text::{ACCENT, BAD, BOLD, CAUTION, Lines, centred, field, row, rule};
use crate::review::view::{Body, Footer, Hint};
use crate::terminal::shorten;

/// The most lines that a scope's terms take before they are shortened.
const MAX_TERMS_LINES: usize = 6;

pub(super) fn body(queue: &mut Queue, width: usize, height: usize) -> Body {
    if queue.list.rows.is_empty() {
        let words = ["Nothing is waiting.", "Requests from every agent appear here."];
        return centred(words, BOLD, width, height).into();
    }
    // Hide the list while a request is being signed or shown in full.
    let is_full_screen =
        matches!(queue.panel, Panel::Signing(_) | Panel::Classifying) || queue.is_in_full();
    let mut lines = if is_full_screen { Vec::new() } else { list(queue, width, height) };
    let room = height.saturating_sub(lines.len());
    let (detail, below) = match &mut queue.open {
        Some(open) => open.lines(width, room),
        None => {
            (centred(["No request is open.", "Choose one with ↑ and ↓."], BOLD, width, room), 0)
        }
    };
    lines.extend(detail);
    Body { lines, below }
}

fn list(queue: &mut Queue, width: usize, height: usize) -> Lines {
    let rows = (height / 4).max(1);
    let mut lines = queue.list.lines(&[], width, rows);
    let request = queue.open.as_ref().map(|open| &open.request);
    let title = request.map(|it| format!("{} on {}", it.approval_id, it.placement));
    lines.push(rule(title.unwrap_or_default().dim(), queue.list.position_label(rows).dim(), width));
    lines
}

pub(super) fn footer(queue: &Queue, width: usize) -> Footer {
    let id = queue.list.selected.as_deref().unwrap_or_default();
    match &queue.panel {
        Panel::Browsing => Footer::hints(&browsing_hints(queue)),
        Panel::Classifying => Footer {
            title: "What does this tool do?".into(),
            lines: categories(queue, width),
            hints: vec![("Esc", "leave it unknown")],
        },
        Panel::Signing(signing) => Footer {
            title: format!("Sign {id}"),
            lines: signing_terms(signing, width),
            hints: if queue.is_in_full() {
                vec![("↑↓", "scroll"), ("←", "back to signing")]
            } else {
                vec![("Enter", "sign"), ("→", "in full"), ("↑↓", "scroll"), ("Esc", "back")]
            },
        },
        Panel::Denying(reason) => {
            let label = Span::styled("deny", BAD.bold());
            let question = row(label, "Tell the agent why, if you like.", width);
            Footer {
                title: format!("Deny {id}"),
                lines: [question, field("reason", reason, width)].concat(),
                hints: vec![("Enter", "deny"), ("Esc", "back")],
            }
        }
    }
}

/// The categories that the open request's tool can be given. None is selected.
fn categories(queue: &Queue, width: usize) -> Lines {
    let line = |(category, effects): &(Category, String)| {
        let key = Span::styled(format!("{category:.1}  "), ACCENT.bold());
        key + Span::raw(shorten(effects, width.saturating_sub(3)))
    };
    queue.open.iter().flat_map(|open| &open.request.classify_as).map(line).collect()
}

fn signing_terms(signing: &Signing, width: usize) -> Lines {
    let mut lines = terms(&signing.choice, width, MAX_TERMS_LINES);
    if let Some(classification) = &signing.shown.presentation.classification {
        let text =
            format!("and this tool is classified as {} from now on", classification.category);
        lines.extend(row("".into(), &text, width));
    }
    for note in signing.note.iter() {
        lines.extend(row(Span::styled("note", CAUTION), note, width));
    }
    lines
}

fn browsing_hints(queue: &Queue) -> Vec<Hint> {
    let request = queue.open.as_ref().map(|open| &open.request);
    let choices = request.iter().flat_map(|request| &request.choices);
    let mut hints: Vec<_> = choices.map(|it| (key_for(it.kind), it.kind.word())).collect();
    hints.extend(request.filter(|it| !it.classify_as.is_empty()).map(|_| ("c", "classify")));
    hints.extend(queue.cursor().map(|_| ("d", "deny")));
    if queue.is_in_full() {
        hints.extend([("a", "back"), ("↑↓", "scroll")]);
    } else if !queue.list.rows.is_empty() {
        hints.extend(request.map(|_| ("a", "arguments")));
        hints.push(("↑↓", "move"));
    }
    hints
}
