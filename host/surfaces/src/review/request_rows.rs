//! A waiting request as a row of a list. It holds none of the call's arguments.

use countersign_consent::ids::SessionId;
use countersign_consent::text::{count, quoted};
use countersign_control::Listed;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::list::{List, Row};
use super::text::{ACCENT, CAUTION, DIM, Lines, PLAIN, section, style_of};

/// How many characters of a session's id are shown, which is enough to tell sessions apart.
const SESSION_CHARS: usize = 7;
/// The longest sentence that fits before "(each time)" in a window of 80 columns.
const MAX_EACH_TIME_WIDTH: usize = 36;

pub(super) const HEADINGS: [&str; 5] = ["", "AGENT", "SESSION", "AGE", "WANTS TO"];

/// A row of the queue.
pub(super) fn selectable(request: &Listed, is_selected: bool) -> Row {
    let (tick, style) = if is_selected { ("[x]", ACCENT) } else { ("[ ]", DIM) };
    let row = asker(Row::new(&request.id).cell(tick, style), request);
    act(row.cell(request.age.roughly(), PLAIN), request)
}

/// Requests one to a line, each after a word such as its scope, which may be empty.
pub(super) fn table<'a>(
    requests: impl IntoIterator<Item = (&'a str, &'a Listed)>,
    width: usize,
) -> Lines {
    let row = |(word, request): (&str, &Listed)| {
        act(asker(Row::new(&request.id).cell(word, ACCENT), request), request)
    };
    let mut list = List::default();
    list.replace(requests.into_iter().map(row).collect());
    list.lines(&[], width, list.rows.len())
}

/// The waiting calls that a grant would release, or nothing if there are none.
pub(super) fn releases(requests: &[Listed], width: usize) -> Lines {
    let title = format!("Signing also releases {}", count(requests.len(), "waiting call"));
    let lines = table(requests.iter().map(|request| ("", request)), width);
    section(&title, CAUTION.bold(), lines, width)
}

fn asker(row: Row, request: &Listed) -> Row {
    row.cell(&request.actor, PLAIN).cell(short(&request.session), DIM)
}

/// A cell that is too long loses its middle, so the words "each time" at its end always stay.
fn act(row: Row, request: &Listed) -> Row {
    let (action, tool) = (request.action(), quoted(&request.tool));
    let text = match request.each_time {
        false => action.to_owned(),
        // The middle of such a sentence is the tool's name, which is what tells these requests apart.
        true if action.width() > MAX_EACH_TIME_WIDTH && action.contains(&tool) => {
            format!("use {tool} ({}, each time)", categories(request))
        }
        true => format!("{action} (each time)"),
    };
    row.escaped_cell(&text, severity(request))
}

pub(super) fn short(session: &SessionId) -> String {
    session.as_str().chars().take(SESSION_CHARS).collect()
}

/// Such as `create+delete`.
fn categories(request: &Listed) -> &str {
    request.capability.split_once(':').unwrap_or_default().0
}

fn severity(request: &Listed) -> Style {
    let most_severe = categories(request).split('+').filter_map(|word| word.parse().ok()).max();
    most_severe.map_or(PLAIN, |category| Style { fg: style_of(category).fg, ..PLAIN })
}
