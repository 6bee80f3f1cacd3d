//! Lays out the Queue tab.

use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::text::count;
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::draw_batch;
use super::keys::key_for;
use super::panel::{Panel, Signing};
use super::state::Queue;
use crate::review::request::terms;
use crate::review::request_rows::{HEADINGS, short};
use crate::review::text::{
    ACCENT, BAD, BOLD, CAUTION, DIM, Lines, centred, field, paragraph, row, rule,
};
use crate::review::view::{Body, Footer, Hint};
use crate::terminal::shorten;

/// The most lines that a scope's terms take before they are shortened.
const MAX_TERMS_LINES: usize = 6;

pub(super) fn body(queue: &mut Queue, width: usize, height: usize) -> Body {
    match &mut queue.panel {
        Panel::Reading(reading) => reading.view.body(width, height),
        Panel::Summary(summary) => {
            let lines = draw_batch::summary(summary, &queue.selection, width);
            summary.scroll.window(&lines, height)
        }
        Panel::DenyingSelected(_, scroll) => {
            scroll.window(&draw_batch::denied(&queue.selection, width), height)
        }
        Panel::Report(left_out, scroll) => {
            scroll.window(&draw_batch::left_out(left_out, width), height)
        }
        _ => list_and_request(queue, width, height),
    }
}

fn list_and_request(queue: &mut Queue, width: usize, height: usize) -> Body {
    if queue.list.rows.is_empty() {
        let words = ["Nothing is waiting.", "Requests from every agent appear here."];
        return centred(words, BOLD, width, height).into();
    }
    // Hide the list while a request is being signed or shown in full.
    let is_full_screen =
        matches!(queue.panel, Panel::Signing(_) | Panel::Classifying) || queue.is_in_full();
    let mut lines = if is_full_screen { Vec::new() } else { list(queue, width, height) };
    let room = height.saturating_sub(lines.len());
    let request = match &mut queue.open {
        Some(open) => open.body(width, room),
        None => {
            centred(["No request is open.", "Choose one with ↑ and ↓."], BOLD, width, room).into()
        }
    };
    lines.extend(request.lines);
    Body { lines, below: request.below }
}

fn list(queue: &mut Queue, width: usize, height: usize) -> Lines {
    let rows = (height / 4).max(1);
    let mut lines = queue.list.lines(&HEADINGS, width, rows);
    let request = queue.open.as_ref().map(|open| &open.request);
    let title = request.map(|it| format!("{} on {}", it.approval_id, it.placement));
    lines.push(rule(title.unwrap_or_default().dim(), queue.list.position_label(rows).dim(), width));
    lines
}

pub(super) fn footer(queue: &Queue, width: usize) -> Footer {
    let id = queue.list.selected.as_deref().unwrap_or_default();
    let selected = queue.selection.entries.len();
    match &queue.panel {
        Panel::Browsing if queue.selection.is_empty() => {
            Footer { lines: suggestion(queue, width), ..Footer::hints(&browsing_hints(queue)) }
        }
        Panel::Browsing => Footer {
            title: format!("{selected} selected"),
            lines: paragraph(
                "A scope's key shows each, and then one passphrase signs them all.",
                DIM,
                width,
            ),
            hints: selection_hints(queue),
        },
        Panel::Classifying => Footer {
            title: "What does this tool do?".into(),
            lines: categories(queue, width),
            hints: vec![("Esc", "leave it unknown")],
        },
        Panel::Signing(signing) => Footer {
            title: format!("Sign {id}"),
            lines: signing_terms(signing, signing.releases.len(), width),
            hints: if queue.is_in_full() {
                vec![("↑↓", "scroll"), ("←", "back to signing")]
            } else {
                vec![("Enter", "sign"), ("→", "in full"), ("↑↓", "scroll"), ("Esc", "back")]
            },
        },
        Panel::Denying(reason) => denial(format!("Deny {id}"), reason, width),
        Panel::DenyingSelected(reason, _) => {
            denial(format!("Deny {}", count(selected, "request")), reason, width)
        }
        Panel::Reading(reading) => {
            let (signing, id) = (&reading.signing, reading.signing.id());
            let session = short(&reading.view.request.session);
            let number = queue.selection.position(id).map_or(0, |index| index + 1);
            Footer {
                title: format!("Read {number} of {selected}: {id} from {session}"),
                lines: signing_terms(
                    signing,
                    queue.releases_outside_selection(signing).len(),
                    width,
                ),
                hints: if queue.is_in_full() {
                    vec![("↑↓", "scroll"), ("←", "back to reading")]
                } else {
                    vec![
                        ("Enter", "next"),
                        ("x", "leave out"),
                        ("←", "previous"),
                        ("→", "in full"),
                        ("↑↓", "scroll"),
                        ("Esc", "back"),
                    ]
                },
            }
        }
        Panel::Summary(summary) => Footer {
            title: format!("Sign {}", count(selected, "request")),
            lines: draw_batch::summary_terms(summary, width),
            hints: vec![("Enter", "sign"), ("←", "read again"), ("↑↓", "scroll"), ("Esc", "back")],
        },
        Panel::Report(..) => Footer::hints(&[("Enter", "go on")]),
    }
}

fn denial(title: String, reason: &str, width: usize) -> Footer {
    let question = row(Span::styled("deny", BAD.bold()), "Tell the agent why, if you like.", width);
    let lines = [question, field("reason", reason, width)].concat();
    Footer { title, lines, hints: vec![("Enter", "deny"), ("Esc", "back")] }
}

/// Points out a suggested grant. Only its key shows the terms, and nothing chooses it.
fn suggestion(queue: &Queue, width: usize) -> Lines {
    let choice = queue.open.as_ref().and_then(|open| open.request.choice(ScopeKind::Similar));
    let text = "You have approved calls like this before. m shows a grant that covers them.";
    choice.map(|_| paragraph(text, ACCENT, width)).unwrap_or_default()
}

/// The categories that the open request's tool can be given. None is selected.
fn categories(queue: &Queue, width: usize) -> Lines {
    let line = |(category, effects): &(Category, String)| {
        let key = Span::styled(format!("{category:.1}  "), ACCENT.bold());
        key + Span::raw(shorten(effects, width.saturating_sub(3)))
    };
    queue.open.iter().flat_map(|open| &open.request.classify_as).map(line).collect()
}

fn signing_terms(signing: &Signing, releases: usize, width: usize) -> Lines {
    let mut lines = terms(&signing.choice, width, MAX_TERMS_LINES);
    if let Some(classification) = &signing.shown.presentation.classification {
        let text =
            format!("and this tool is classified as {} from now on", classification.category);
        lines.extend(row("".into(), &text, width));
    }
    if releases > 0 {
        let text = format!("{}, listed above", count(releases, "other waiting call"));
        lines.extend(row(Span::styled("releases", CAUTION), &text, width));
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
    hints.extend(queue.can_classify().then_some(("c", "classify")));
    hints.extend(queue.cursor().map(|_| ("d", "deny")));
    if queue.is_in_full() {
        hints.extend([("a", "back"), ("↑↓", "scroll")]);
    } else if !queue.list.rows.is_empty() {
        hints.extend(request.map(|_| ("a", "in full")));
        hints.extend(
            (queue.len() > 1).then_some([("x", "select"), ("A", "all")]).into_iter().flatten(),
        );
        hints.push(("↑↓", "move"));
    }
    hints
}

fn selection_hints(queue: &Queue) -> Vec<Hint> {
    let scopes = [ScopeKind::Once, ScopeKind::Session, ScopeKind::Wider];
    let mut hints = Vec::from(scopes.map(|scope| (key_for(scope), scope.word())));
    hints.extend([("d", "deny"), ("x", "select")]);
    if queue.is_in_full() {
        hints.extend([("a", "back"), ("↑↓", "scroll")]);
    } else {
        hints.extend([("A", "all"), ("Esc", "none"), ("↑↓", "move")]);
    }
    hints
}
