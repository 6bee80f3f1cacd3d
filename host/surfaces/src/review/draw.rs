//! Lays out the whole screen. Colour never carries information that the text does not.

use countersign_consent::text::count;
use countersign_consent::text::visible;
use ratatui::Frame;
use ratatui::layout::Margin;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};

use super::deciding::UNLOCK_LIFETIME;
use super::footer;
use super::panel::Panel;
use super::request::mark;
use super::state::ReviewState;
use super::tabs::Tab;
use super::text::{ACCENT, BAD, BOLD, CAUTION, DIM, LABEL, Lines, beside, paragraph, row, rule};

/// The columns and rows that it takes to show a request's effects together with a scope's terms.
const MIN_SIGNING_SIZE: (u16, u16) = (60, 20);
/// The most rows that a table's selected row is described in.
const MAX_DETAIL_LINES: usize = 7;

pub(super) fn screen(frame: &mut Frame, state: &mut ReviewState) {
    let (columns, rows) = MIN_SIGNING_SIZE;
    state.fits_signing = frame.area().width >= columns && frame.area().height >= rows;
    let area = frame.area().inner(Margin::new(1, 0));
    let (width, height) = (usize::from(area.width), usize::from(area.height));

    let mut lines = vec![header(state, width), rule("".into(), "".into(), width)];
    lines.extend(banners(state).iter().flat_map(|text| paragraph(text, CAUTION, width)));
    let room = height.saturating_sub(lines.len() + 1 + footer::lines(state, width, height).len());
    let (mut middle, below) = middle(state, width, room);
    // Build the footer again, because its text depends on the scroll position. Its height does not.
    let footer = footer::lines(state, width, height);
    middle.resize(room, Line::default());
    lines.extend(middle);
    let more = if below > 0 { format!("{} · PgDn", count(below, "more line")) } else { "".into() };
    let title = match (&state.panel, &state.queue.selected) {
        (Panel::Signing(_), Some(id)) => format!("Sign {id}"),
        (Panel::SetReview(set), _) => format!("Sign {}", set.shown.review.set_id),
        (Panel::Classifying, _) => "What does this tool do?".to_owned(),
        (Panel::Denying(_), Some(id)) => format!("Deny {id}"),
        _ => String::new(),
    };
    lines.push(rule(title.bold(), Span::styled(more, CAUTION), width));
    lines.extend(footer);
    frame.render_widget(Text::from(lines), area);
}

fn header(state: &ReviewState, width: usize) -> Line<'static> {
    let wide = width >= 78;
    let mut spans = vec![if wide { "Countersign  ".bold() } else { "".into() }];
    for tab in Tab::ALL {
        let name = match (tab, state.queue.rows.len(), state.waiting_sets) {
            (Tab::Queue, waiting @ 1.., _) | (Tab::Sets, _, waiting @ 1..) => {
                format!(" {tab:?} {waiting} ")
            }
            _ => format!(" {tab:?} "),
        };
        spans.push(Span::styled(name, if tab == state.tab { ACCENT.reversed() } else { DIM }));
    }
    let mode = if wide { format!("{} · ", state.overview.settings.mode).dim() } else { "".into() };
    let key = match &state.key {
        Some(key) => Span::styled(format!("unlocked {}s", state.now.until(key.until).0), CAUTION),
        None => "locked".dim(),
    };
    let used: usize = spans.iter().chain([&mode, &key]).map(Span::width).sum();
    spans.extend([" ".repeat(width.saturating_sub(used)).into(), mode, key]);
    Line::from(spans)
}

fn banners(state: &ReviewState) -> Vec<String> {
    let mut banners = Vec::new();
    if state.state_error.is_some() {
        return banners;
    }
    if state.overview.paused {
        banners.push("! Every call is paused. `countersign resume` lifts that.".into());
    }
    if let unknown @ 1.. = state.unseen_unknown_outcomes() {
        banners
            .push(format!("! {} ended as outcome-unknown. See History.", count(unknown, "write")));
    }
    if !state.fits_signing {
        let (columns, rows) = MIN_SIGNING_SIZE;
        banners.push(format!("! Signing needs a window of {columns}×{rows}."));
    }
    banners
}

/// Returns the lines between the header and the footer, and the number of lines scrolled out below.
fn middle(state: &mut ReviewState, width: usize, height: usize) -> (Lines, usize) {
    if let Panel::SetReview(set_review) = &mut state.panel {
        return set_review.lines(width, height);
    }
    let lines = match &state.state_error {
        _ if matches!(state.panel, Panel::Help) => help(),
        Some(refusal) => {
            let title = "Countersign cannot see its state directory, and will sign nothing.";
            let detail = format!("{} It keeps looking.", visible(&refusal.to_string()));
            centred([title, &detail], BAD.bold(), width, height)
        }
        None if state.list().rows.is_empty() => centred(state.tab.if_empty(), BOLD, width, height),
        None if state.tab == Tab::Queue => return queue(state, width, height),
        None => table(state, width, height),
    };
    (lines, 0)
}

fn centred([title, detail]: [&str; 2], style: Style, width: usize, height: usize) -> Lines {
    let mut lines = paragraph(title, style, width);
    lines.extend(paragraph(detail, DIM, width.min(72)));
    let above = vec![Line::default(); height.saturating_sub(lines.len()) / 2];
    above.into_iter().chain(lines.into_iter().map(Line::centered)).collect()
}

fn queue(state: &mut ReviewState, width: usize, height: usize) -> (Lines, usize) {
    // Hide the queue while a request is being signed or shown in full.
    let is_full_screen = matches!(state.panel, Panel::Signing(_) | Panel::Classifying)
        || state.open.as_ref().is_some_and(|open| open.is_in_full());
    let mut lines = Vec::new();
    if !is_full_screen {
        let rows = (height / 4).max(1);
        lines = state.queue.lines(&[], width, rows);
        let request = state.open.as_ref().map(|open| &open.request);
        let title =
            request.map(|request| format!("{} on {}", request.approval_id, request.placement));
        lines.push(rule(
            title.unwrap_or_default().dim(),
            state.queue.position_label(rows).dim(),
            width,
        ));
    }
    let room = height.saturating_sub(lines.len());
    let (detail, below) = match &mut state.open {
        Some(open) => open.lines(width, room),
        None => {
            (centred(["No request is open.", "Select one with ↑ and ↓."], BOLD, width, room), 0)
        }
    };
    lines.extend(detail);
    (lines, below)
}

fn table(state: &mut ReviewState, width: usize, height: usize) -> Lines {
    let (list, max_lines) = (&mut state.table, MAX_DETAIL_LINES.min(height / 3));
    let rows = height.saturating_sub(max_lines + 2).max(1);
    let mut lines = list.lines(state.tab.headings(), width, rows);
    let Some(selected) = list.position().and_then(|index| list.rows.get(index)) else {
        return lines;
    };
    lines.push(rule(selected.id.as_str().dim(), list.position_label(rows).dim(), width));
    lines.extend(selected.details.iter().flat_map(|(label, text)| row(label.dim(), text, width)));
    if lines.len() > height {
        let command = match state.tab {
            Tab::Grants => "grants",
            Tab::Sessions => "session list",
            Tab::Sets => "readset list",
            Tab::Queue | Tab::History => "audit list",
        };
        lines.truncate(height.saturating_sub(1));
        lines.push(mark(&format!("[shortened: see `countersign {command} --json`]"), LABEL));
    }
    lines
}

fn help() -> Lines {
    let lock = format!("lock the key now; it locks {UNLOCK_LIFETIME} after a signature");
    let keys = [
        ("o", "once: this call only"),
        ("s", "session: the same effects, until the session or run ends"),
        ("w", "wider: the whole project, for hours"),
        ("l", "lease: the next few reads, in auto mode"),
        ("", "Each shows its exact terms. Only Enter signs."),
        ("c", "classify an unknown tool, and then choose a scope"),
        ("d", "deny, with a reason for the agent"),
        ("a →", "the raw arguments, and everything else in full"),
        ("↑ ↓ j k", "select"),
        ("PgUp PgDn", "scroll; also Space, Home and End"),
        ("Tab 1-5", "queue, grants, sessions, history, read sets"),
        ("r p", "review a read set; p prepares it again first"),
        ("x", "revoke a grant or a read set, or close a session"),
        ("Ctrl-L", &lock),
        ("q Ctrl-C", "quit; requests go on waiting"),
        ("…", "When the request in view changes, keys are dimmed"),
        ("", "and ignored until the keyboard is still."),
    ];
    let line = |(key, action)| beside(Span::styled(key, ACCENT.bold()), LABEL + 2, [action]);
    keys.into_iter().flat_map(line).collect()
}
