//! Lays out the whole screen. Colour never carries information that the text does not.

use countersign_consent::text::{count, visible};
use ratatui::Frame;
use ratatui::layout::Margin;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};

use super::state::ReviewState;
use super::text::{BAD, CAUTION, centred, paragraph, rule};
use super::view::Body;
use super::{footer, header, help};

/// The columns and rows that it takes to show a request's effects together with a scope's terms.
const MIN_SIGNING_SIZE: (u16, u16) = (60, 20);

pub(super) fn screen(frame: &mut Frame, state: &mut ReviewState) {
    let (columns, rows) = MIN_SIGNING_SIZE;
    state.fits_signing = frame.area().width >= columns && frame.area().height >= rows;
    let area = frame.area().inner(Margin::new(1, 0));
    let (width, height) = (usize::from(area.width), usize::from(area.height));

    let mut lines = vec![header::line(state, width), rule("".into(), "".into(), width)];
    lines.extend(banners(state).iter().flat_map(|text| paragraph(text, CAUTION, width)));
    let room = |state: &ReviewState| {
        height.saturating_sub(lines.len() + 1 + footer::of(state, width).lines.len())
    };
    // Laying out the body can change the footer, as when the end of a long text comes into view.
    let first_room = room(state);
    let mut middle = body(state, width, first_room);
    state.follow_mode();
    let room = room(state);
    if room != first_room {
        middle = body(state, width, room);
    }
    middle.lines.resize(room, Line::default());
    lines.extend(middle.lines);

    let footer = footer::of(state, width);
    let more = match middle.below {
        0 => String::new(),
        below => format!("{} · PgDn", count(below, "more line")),
    };
    lines.push(rule(footer.title.bold(), Span::styled(more, CAUTION), width));
    lines.extend(footer.lines);
    frame.render_widget(Text::from(lines), area);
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

fn body(state: &mut ReviewState, width: usize, height: usize) -> Body {
    match &state.state_error {
        _ if state.is_showing_help => help::lines().into(),
        Some(refusal) => {
            let title = "Countersign cannot see its state directory, and will sign nothing.";
            let detail = format!("{} It keeps looking.", visible(&refusal.to_string()));
            centred([title, &detail], BAD.bold(), width, height).into()
        }
        None => state.with_view(|view, _| view.body(width, height)),
    }
}
