//! The terminal that is being written to: its size, its colours and its labelled rows.

use std::io::IsTerminal;

use countersign_consent::effect::Category;
use crossterm::style::{Attribute, Color, ContentStyle, Stylize};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::wrap::wrap;

/// The width of the column of labels.
pub(super) const INDENT: usize = 11;
const MIN_WIDTH: usize = 40;

pub struct Screen {
    pub(super) width: usize,
    pub(super) height: usize,
    colour: bool,
    /// Whether nothing is shortened.
    pub(super) in_full: bool,
}

/// The text, cut to a width with an ellipsis if it is wider.
pub fn shorten(text: &str, width: usize) -> String {
    let mut used = 0;
    let too_wide = text.char_indices().find(|(_, c)| {
        used += c.width().unwrap_or(0).max(1);
        used >= width
    });
    match too_wide {
        Some((end, c)) if end + c.len_utf8() < text.len() => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    }
}

/// Keeps both ends, because a path's last name matters as much as its first.
pub(crate) fn shorten_middle(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    shorten(text, width / 2)
        + reversed(&shorten(&reversed(text), width / 2)).trim_start_matches('…')
}

impl Screen {
    pub fn of(stream: &impl IsTerminal, in_full: bool) -> Self {
        let size = crossterm::terminal::size().ok().filter(|_| stream.is_terminal());
        let size = size.filter(|&(columns, rows)| usize::from(columns) >= MIN_WIDTH && rows > 0);
        let (width, height) =
            size.map_or((80, 24), |(columns, rows)| (columns.into(), rows.into()));
        let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { width, height, colour: stream.is_terminal() && wants_colour, in_full }
    }

    /// For text that a program reads: nothing is shortened or coloured, and only a vast line is wrapped.
    pub fn unwrapped() -> Self {
        Self { width: 1 << 20, height: usize::MAX, colour: false, in_full: true }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    fn paint(&self, text: &str, style: ContentStyle) -> String {
        if self.colour { style.apply(text).to_string() } else { text.to_owned() }
    }

    pub fn bold(&self, text: &str) -> String {
        self.paint(text, ContentStyle::new().attribute(Attribute::Bold))
    }

    pub fn dim(&self, text: &str) -> String {
        self.paint(text, ContentStyle::new().attribute(Attribute::Dim))
    }

    pub fn tinted(&self, text: &str, colour: Color) -> String {
        self.paint(text, ContentStyle::new().with(colour))
    }

    /// A labelled row. The text is wrapped and indented here, because if the terminal wrapped it,
    /// padding in untrusted text could imitate another row.
    pub fn row(&self, label: &str, colour: Option<Color>, text: &str) -> String {
        self.rows(label, colour, text).join("\n")
    }

    pub(super) fn rows(&self, label: &str, colour: Option<Color>, text: &str) -> Vec<String> {
        let room = self.width.saturating_sub(INDENT.max(label.width() + 3));
        let mut label = Some(self.label(label, colour));
        let row = |text| label.take().unwrap_or_else(|| " ".repeat(INDENT)) + text;
        wrap(text, room).map(row).collect()
    }

    pub(super) fn label(&self, label: &str, colour: Option<Color>) -> String {
        let padded =
            format!("  {label}{} ", " ".repeat((INDENT - 3).saturating_sub(label.width())));
        colour.map_or_else(|| self.dim(&padded), |colour| self.tinted(&padded, colour))
    }

    /// A row in which the host says that something is not shown here.
    pub(super) fn remark(&self, text: &str) -> String {
        format!("{:INDENT$}{}", "", self.tinted(&format!("[{text}]"), Color::Yellow))
    }
}

pub(crate) fn colour_of(category: Category) -> Color {
    match category {
        Category::Read => Color::Blue,
        Category::Create => Color::Green,
        Category::Update => Color::Yellow,
        Category::Delete => Color::Red,
        Category::Connect => Color::Cyan,
        Category::Execute | Category::Share | Category::Unknown => Color::Magenta,
    }
}
