//! Lays out the screen of `classify`. Colour never carries information that the text does not.

use countersign_consent::text::{count, visible};
use countersign_control::classifications::{ToolChoice, ToolStatus, tally};
use ratatui::Frame;
use ratatui::layout::Margin;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};
use unicode_width::UnicodeWidthStr;

use super::state::{Editor, View};
use crate::review::text::{
    ACCENT, BOLD, CAUTION, LABEL, Lines, PLAIN, diff_lines, padded, paragraph, row, rule, style_of,
};
use crate::terminal::{shorten, shorten_middle};

/// The rows that the selected tool is described in.
const DETAIL_ROWS: usize = 5;
const GRANT_ROWS: usize = 2;
const MAX_NAME_WIDTH: usize = 30;

type Hints = &'static [(&'static str, &'static str)];

pub(crate) const CATEGORY_HINTS: Hints = &[
    ("r", "read"),
    ("c", "create"),
    ("u", "update"),
    ("d", "delete"),
    ("s", "share"),
    ("x", "unknown"),
];

pub(super) fn screen(frame: &mut Frame, editor: &mut Editor) {
    let area = frame.area().inner(Margin::new(1, 0));
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let hints = [CATEGORY_HINTS, hints(editor.view)].map(hint_line);
    let mut lines = body(editor, width, height.saturating_sub(hints.len()));
    lines.extend(hints);
    frame.render_widget(Text::from(lines), area);
}

/// All but the hints. The terminal UI shows this too, in a frame of its own.
pub(crate) fn body(editor: &mut Editor, width: usize, height: usize) -> Lines {
    let mut footer = vec![rule("".into(), "".into(), width)];
    footer.extend(fitted(row("grant".bold(), &grant(editor), width), GRANT_ROWS));

    let mut lines = vec![header(editor, width)];
    let room = height.saturating_sub(footer.len() + 2);
    let (name, position) = (visible(&editor.tool().name), editor.selected + 1);
    let name = shorten_middle(&name, width / 2).bold();
    let position = format!("{position} of {}", editor.server.tools.len()).dim();
    if let View::InFull(top) = editor.view {
        let mut all = detail(editor.tool(), width);
        all.extend(
            editor.tool().change.iter().flat_map(|diff| diff_lines(&diff.shown(None), width)),
        );
        let top = top.min(all.len().saturating_sub(room));
        (editor.view, editor.page) = (View::InFull(top), room.max(1));
        let below = all.len().saturating_sub(top + room);
        let more = if below > 0 { count(below, "more line") } else { String::new() };
        lines.push(rule(name, Span::styled(more, CAUTION), width));
        lines.extend(all.into_iter().skip(top).take(room));
        lines.resize(room + 2, Line::default());
    } else {
        editor.page = room.saturating_sub(DETAIL_ROWS + 1).max(1);
        lines.push(rule("".into(), "".into(), width));
        lines.extend(match editor.view {
            View::Arguments(selected) => arguments(editor.tool(), selected, width, editor.page),
            View::Tools | View::InFull(_) => tools(editor, width),
        });
        lines.resize(editor.page + 2, Line::default());
        lines.push(rule(name, position, width));
        lines.extend(fitted(detail(editor.tool(), width), DETAIL_ROWS));
    }
    lines.extend(footer);
    lines
}

fn header(editor: &Editor, width: usize) -> Line<'static> {
    let title = format!("Classify {}  ", visible(editor.server.name()));
    let totals =
        shorten(&tally(editor.server.tools.iter()), width.saturating_sub(title.width()) + 1);
    Line::from(vec![title.bold(), totals.dim()])
}

/// Exactly this many lines, the last of which says so if some were left out.
fn fitted(mut lines: Lines, rows: usize) -> Lines {
    if lines.len() > rows {
        lines.truncate(rows - 1);
        lines.push(Line::styled(padded("", LABEL) + "[shortened: v shows all of it]", CAUTION));
    }
    lines.resize(rows, Line::default());
    lines
}

/// The rows that are in view, with the selected one as near the middle as it can be.
fn window<T>(all: &[T], selected: usize, rows: usize) -> impl Iterator<Item = (bool, &T)> {
    let top = selected.saturating_sub(rows / 2).min(all.len().saturating_sub(rows));
    all.iter().enumerate().skip(top).take(rows).map(move |(index, it)| (index == selected, it))
}

/// A row of a list: a name, a word, and the rest.
fn entry(
    is_selected: bool,
    name: &str,
    names: usize,
    word: Span<'static>,
    rest: String,
) -> Line<'static> {
    let name = padded(&shorten_middle(&visible(name), names), names + 1);
    let (mark, style) = if is_selected { ("› ", ACCENT.bold()) } else { ("  ", PLAIN) };
    Line::from(vec![Span::styled(format!("{mark}{name}"), style), word, rest.into()])
}

fn name_width<'a>(names: impl Iterator<Item = &'a String>) -> usize {
    names.map(|name| visible(name).width()).max().unwrap_or(0).min(MAX_NAME_WIDTH) + 1
}

fn tools(editor: &Editor, width: usize) -> Lines {
    let names = name_width(editor.server.tools.iter().map(|tool| &tool.name));
    let line = |(is_selected, tool): (bool, &ToolChoice)| {
        let (category, effects) = (tool.choice.category, tool.effects());
        let first = effects.first().map_or("", |first| first.split_once(' ').map_or("", |it| it.1));
        // The other effects are named even where there is no room for their resources.
        let mut notes: Vec<_> = effects
            .iter()
            .skip(1)
            .filter_map(|it| it.split(' ').next())
            .map(|it| format!(" +{it}"))
            .collect();
        notes.sort();
        notes.dedup();
        notes.extend(match tool.status() {
            ToolStatus::Changed => Some(" (changed)".to_owned()),
            ToolStatus::Signed if !tool.is_change() => Some(" (signed)".to_owned()),
            ToolStatus::Signed | ToolStatus::New => None,
        });
        let notes = notes.concat();
        let resource = shorten(first, width.saturating_sub(names + 11 + notes.width()).max(1));
        let word = Span::styled(padded(category.word(), 8), style_of(category));
        entry(is_selected, &tool.name, names, word, resource + &notes)
    };
    window(&editor.server.tools, editor.selected, editor.page).map(line).collect()
}

fn arguments(tool: &ToolChoice, selected: usize, width: usize, rows: usize) -> Lines {
    let all = &tool.choice.arguments;
    if all.is_empty() {
        return paragraph("This tool has no arguments.", BOLD, width);
    }
    let names = name_width(all.iter().map(|argument| &argument.name));
    let line = |(is_selected, argument): (bool, &countersign_suggest::Argument)| {
        let (word, meaning) = (padded(argument.role.word(), LABEL).bold(), argument.role.meaning());
        entry(is_selected, &argument.name, names, word, meaning.to_owned())
    };
    window(all, selected, rows).map(line).collect()
}

fn detail(tool: &ToolChoice, width: usize) -> Lines {
    let mut lines = Vec::new();
    if tool.change.is_some() {
        let text = "Its definition is not the one that was classified. v shows how.";
        lines.extend(row(Span::styled("changed", CAUTION), text, width));
    }
    lines.extend(tool.effects().iter().flat_map(|effect| effect_row(effect, width)));
    if !tool.description.is_empty() {
        lines.extend(row("described".dim(), &tool.description, width));
    }
    lines
}

/// An effect's phrase, with its category as the label.
pub(crate) fn effect_row(effect: &str, width: usize) -> Lines {
    let (word, rest) = effect.split_once(' ').unwrap_or((effect, ""));
    row(Span::styled(word, word.parse().map_or(BOLD, style_of)), rest, width)
}

fn grant(editor: &Editor) -> String {
    let shorten = |roots: String| shorten_middle(&roots, 32);
    editor.server.grant_sentence(editor.grant, editor.grant_lasts, shorten)
}

pub(crate) fn hints(view: View) -> Hints {
    match view {
        View::Tools => &[
            ("↑↓", "select"),
            ("a", "arguments"),
            ("v", "view"),
            ("g", "change grant"),
            ("Enter", "sign"),
            ("q", "quit"),
        ],
        View::Arguments(_) => &[("↑↓", "select"), ("Space", "change its role"), ("Esc", "back")],
        View::InFull(_) => &[("↑↓", "scroll"), ("Esc", "back")],
    }
}

pub(crate) fn hint_line(hints: Hints) -> Line<'static> {
    let hint = |(key, action): &(&'static str, &str)| {
        [Span::styled(*key, ACCENT.bold()), format!(" {action}  ").into()]
    };
    hints.iter().flat_map(hint).collect()
}
