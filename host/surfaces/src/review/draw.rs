//! The screen, from top to bottom. Colour only ever repeats what the words and marks say.

use countersign_consent::text::count;
use countersign_consent::text::visible;
use ratatui::Frame;
use ratatui::layout::Margin;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};

use super::deciding::IDLE;
use super::desk::{Desk, Panel};
use super::footer;
use super::request::mark;
use super::tabs::Tab;
use super::text::{ACCENT, BAD, BOLD, CAUTION, DIM, LABEL, Lines, beside, paragraph, row, rule};

/// The columns and rows that it takes to show a request's effects together with a scope's terms.
const LEAST_TO_SIGN: (u16, u16) = (60, 20);
/// The most rows that a table's selected row is described in.
const FACTS: usize = 7;

pub(super) fn screen(frame: &mut Frame, desk: &mut Desk) {
    let (columns, rows) = LEAST_TO_SIGN;
    desk.roomy = frame.area().width >= columns && frame.area().height >= rows;
    let area = frame.area().inner(Margin::new(1, 0));
    let (width, height) = (usize::from(area.width), usize::from(area.height));

    let mut lines = vec![header(desk, width), rule("".into(), "".into(), width)];
    lines.extend(banners(desk).iter().flat_map(|text| paragraph(text, CAUTION, width)));
    let room = height.saturating_sub(lines.len() + 1 + footer::lines(desk, width, height).len());
    let (mut middle, below) = middle(desk, width, room);
    // Its words, but not its height, depend on how far the middle has been read.
    let footer = footer::lines(desk, width, height);
    middle.resize(room, Line::default());
    lines.extend(middle);
    let more = if below > 0 { format!("{} · PgDn", count(below, "more line")) } else { "".into() };
    let title = match (&desk.panel, &desk.queue.selected) {
        (Panel::Signing(_), Some(id)) => format!("Sign {id}"),
        (Panel::Confirming(set), _) => format!("Sign {}", set.shown.review.set_id),
        (Panel::Denying(_), Some(id)) => format!("Deny {id}"),
        _ => String::new(),
    };
    lines.push(rule(title.bold(), Span::styled(more, CAUTION), width));
    lines.extend(footer);
    frame.render_widget(Text::from(lines), area);
}

fn header(desk: &Desk, width: usize) -> Line<'static> {
    let wide = width >= 78;
    let mut spans = vec![if wide { "Countersign  ".bold() } else { "".into() }];
    for tab in Tab::ALL {
        let name = match (tab, desk.queue.rows.len(), desk.waiting_sets) {
            (Tab::Queue, waiting @ 1.., _) | (Tab::Sets, _, waiting @ 1..) => {
                format!(" {tab:?} {waiting} ")
            }
            _ => format!(" {tab:?} "),
        };
        spans.push(Span::styled(name, if tab == desk.tab { ACCENT.reversed() } else { DIM }));
    }
    let mode = if wide { format!("{} · ", desk.overview.settings.mode).dim() } else { "".into() };
    let key = match &desk.key {
        Some(key) => Span::styled(format!("unlocked {}s", desk.now.until(key.until).0), CAUTION),
        None => "locked".dim(),
    };
    let used: usize = spans.iter().chain([&mode, &key]).map(Span::width).sum();
    spans.extend([" ".repeat(width.saturating_sub(used)).into(), mode, key]);
    Line::from(spans)
}

fn banners(desk: &Desk) -> Vec<String> {
    let mut banners = Vec::new();
    if desk.outage.is_some() {
        return banners;
    }
    if desk.overview.paused {
        banners.push("! Every call is paused. `countersign resume` lifts that.".into());
    }
    if let unknown @ 1.. = desk.new_doubts() {
        banners
            .push(format!("! {} ended as outcome-unknown. See History.", count(unknown, "write")));
    }
    if !desk.roomy {
        let (columns, rows) = LEAST_TO_SIGN;
        banners.push(format!("! Signing needs a window of {columns}×{rows}."));
    }
    banners
}

/// What lies between the header and the footer, and how many more lines of it there are below.
fn middle(desk: &mut Desk, width: usize, height: usize) -> (Lines, usize) {
    if let Panel::Confirming(confirming) = &mut desk.panel {
        return confirming.lines(width, height);
    }
    let lines = match &desk.outage {
        _ if matches!(desk.panel, Panel::Help) => help(),
        Some(refusal) => {
            let title = "Countersign cannot see its state directory, and will sign nothing.";
            let detail = format!("{} It keeps looking.", visible(&refusal.to_string()));
            centred([title, &detail], BAD.bold(), width, height)
        }
        None if desk.list().rows.is_empty() => centred(desk.tab.if_empty(), BOLD, width, height),
        None if desk.tab == Tab::Queue => return queue(desk, width, height),
        None => table(desk, width, height),
    };
    (lines, 0)
}

fn centred([title, detail]: [&str; 2], style: Style, width: usize, height: usize) -> Lines {
    let mut lines = paragraph(title, style, width);
    lines.extend(paragraph(detail, DIM, width.min(72)));
    let above = vec![Line::default(); height.saturating_sub(lines.len()) / 2];
    above.into_iter().chain(lines.into_iter().map(Line::centered)).collect()
}

fn queue(desk: &mut Desk, width: usize, height: usize) -> (Lines, usize) {
    // What is being signed or read in full has the screen to itself.
    let alone = matches!(desk.panel, Panel::Signing(_))
        || desk.open.as_ref().is_some_and(|open| open.is_in_full());
    let mut lines = Vec::new();
    if !alone {
        let rows = (height / 4).max(1);
        lines = desk.queue.lines(&[], width, rows);
        let request = desk.open.as_ref().map(|open| &open.request);
        let title =
            request.map(|request| format!("{} on {}", request.approval_id, request.placement));
        lines.push(rule(title.unwrap_or_default().dim(), desk.queue.place(rows).dim(), width));
    }
    let room = height.saturating_sub(lines.len());
    let (detail, below) = match &mut desk.open {
        Some(open) => open.lines(width, room),
        None => {
            (centred(["No request is open.", "Select one with ↑ and ↓."], BOLD, width, room), 0)
        }
    };
    lines.extend(detail);
    (lines, below)
}

fn table(desk: &mut Desk, width: usize, height: usize) -> Lines {
    let (list, tallest) = (&mut desk.table, FACTS.min(height / 3));
    let rows = height.saturating_sub(tallest + 2).max(1);
    let mut lines = list.lines(desk.tab.headings(), width, rows);
    let Some(selected) = list.position().and_then(|index| list.rows.get(index)) else {
        return lines;
    };
    lines.push(rule(selected.id.as_str().dim(), list.place(rows).dim(), width));
    lines.extend(selected.facts.iter().flat_map(|(label, text)| row(label.dim(), text, width)));
    if lines.len() > height {
        let command = match desk.tab {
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
    let lock = format!("lock the key now; it locks {IDLE} after a signature");
    let keys = [
        ("o", "once: this call only"),
        ("s", "session: the same effects, until the session ends"),
        ("w", "wider: the whole project, for hours"),
        ("l", "lease: the next few reads, in auto mode"),
        ("", "Each shows its exact terms. Only Enter signs."),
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
    let line = |(key, does)| beside(Span::styled(key, ACCENT.bold()), LABEL + 2, [does]);
    keys.into_iter().flat_map(line).collect()
}
