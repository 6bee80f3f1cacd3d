//! Untrusted text as lines that a person can read, and in which different texts look different.
//!
//! Whatever would be invisible or misleading is replaced by a mark. A mark is an escape such as `\u{1b}`, or
//! starts with one of three reserved characters. Where the text itself has an escape or a reserved
//! character, that is marked too. So the plain text of a line is unambiguous without colour.

use std::fmt;

use icu_properties::CodePointMapData;
use icu_properties::props::Script;
use serde::Serialize;
use unicode_normalization::char::is_combining_mark;
use unicode_normalization::is_nfc;
use unicode_segmentation::UnicodeSegmentation;

use crate::text::is_hidden;

/// The characters that start a mark, and then those that look like them.
const RESERVED: [char; 10] = ['‹', '⇥', '␣', '⧵', '˂', 'ᐸ', '❮', '⭲', '⎵', '˽'];

pub(super) const ESCAPE_START: &str = r"\u{";

/// The backtick, and the characters that look like it.
const BACKTICKS: [char; 5] = ['`', 'ˋ', '｀', '‵', '˴'];

/// One line, safe on a terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Line {
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Span {
    Text(String),
    /// Something that the host put there.
    Mark {
        mark: Mark,
        text: String,
    },
}

crate::words! {
    Mark {
        Tab = "tab",
        /// Spaces at the end of a line.
        Space = "space",
        Cr = "cr",
        Crlf = "crlf",
        /// A line break that the layout does not show.
        Newline = "newline",
        NoNewline = "no-newline",
        /// A character that is invisible, or that could be taken for another.
        Character = "character",
        /// Says what the text after it is.
        Label = "label",
    }
}

impl Span {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Mark { text, .. } => text,
        }
    }

    pub fn is_mark(&self) -> bool {
        matches!(self, Self::Mark { .. })
    }
}

impl Line {
    /// The whole text on one line. Any line break in it is a mark.
    pub fn of(text: &str) -> Self {
        Self::reserving(text, &[])
    }

    /// The lines of a command or a message. These seldom end in a line break, so one that does is marked.
    pub fn split(text: &str) -> Vec<Self> {
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        let last = Self::of(lines.pop().unwrap_or_default());
        lines.into_iter().map(Self::of_file).chain([last]).collect()
    }

    /// A line of a file, with its ending. Here it is a missing line break that is marked.
    pub(super) fn of_file(text: &str) -> Self {
        match text.strip_suffix('\n') {
            Some(rest) if rest.ends_with('\r') => Self::of(text),
            Some(rest) => Self::of(rest),
            None => {
                let mut line = Self::of(text);
                line.push_mark(Mark::NoNewline, "‹no final newline›");
                line
            }
        }
    }

    /// The words must be the host's own.
    pub(super) fn label(words: &str) -> Self {
        Self { spans: vec![Span::Mark { mark: Mark::Label, text: format!("‹{words}›") }] }
    }

    /// The line as a terminal shows it.
    pub fn plain(&self) -> String {
        self.spans.iter().map(Span::text).collect()
    }

    fn reserving(text: &str, reserved: &[char]) -> Self {
        let body = text.trim_end_matches(['\r', '\n']);
        let words = body.trim_end_matches(' ');
        let mut line = Self::default();
        line.push_all(words, reserved);
        if let spaces @ 1.. = body.len() - words.len() {
            line.push_mark(Mark::Space, &"␣".repeat(spaces));
        }
        line.push_all(&text[body.len()..], reserved);
        line
    }

    fn push_all(&mut self, text: &str, reserved: &[char]) {
        for (index, piece) in text.split(ESCAPE_START).enumerate() {
            if index > 0 {
                self.push_mark(Mark::Label, "‹typed›");
                self.push_text(ESCAPE_START);
            }
            self.push_words(piece, reserved);
        }
    }

    fn push_words(&mut self, text: &str, reserved: &[char]) {
        if text.chars().all(|c| matches!(c, ' '..='~') && !reserved.contains(&c)) {
            return self.push_text(text);
        }
        for word in text.split_word_bounds() {
            let is_latin = word.bytes().any(|byte| byte.is_ascii_alphabetic());
            for grapheme in word.graphemes(true) {
                let misleads = |c| reserved.contains(&c) || (is_latin && imitates_latin(c));
                self.push_grapheme(grapheme, misleads);
            }
        }
    }

    fn push_grapheme(&mut self, grapheme: &str, misleads: impl Fn(char) -> bool) {
        match grapheme {
            "\t" => return self.push_mark(Mark::Tab, "⇥   "),
            "\r" => return self.push_mark(Mark::Cr, "‹CR›"),
            "\r\n" => return self.push_mark(Mark::Crlf, "‹CRLF›"),
            "\n" => return self.push_mark(Mark::Newline, "‹newline›"),
            _ if is_emoji(grapheme) => return self.push_text(grapheme),
            _ => {}
        }
        // A letter and its accent look just like the one character that combines them.
        let has_twin = !grapheme.is_ascii() && !is_nfc(grapheme);
        for (index, c) in grapheme.char_indices() {
            let text = &grapheme[index..index + c.len_utf8()];
            // An accent with nothing before it would be drawn on a mark, or in the margin.
            let is_stray = self.spans.last().is_none_or(Span::is_mark) && is_combining_mark(c);
            let differs_from_twin = has_twin && (index > 0 || !is_nfc(text));
            if is_hidden(c) || RESERVED.contains(&c) || misleads(c) || is_stray || differs_from_twin
            {
                self.push_mark(Mark::Character, &c.escape_unicode().to_string());
            } else {
                self.push_text(text);
            }
        }
    }

    fn push_text(&mut self, text: &str) {
        match self.spans.last_mut() {
            Some(Span::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.spans.push(Span::Text(text.to_owned())),
        }
    }

    fn push_mark(&mut self, mark: Mark, text: &str) {
        self.spans.push(Span::Mark { mark, text: text.to_owned() });
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.plain())
    }
}

/// The text on one line, with its marks.
pub fn legible(text: &str) -> String {
    Line::of(text).plain()
}

/// A name between backticks, which nothing in it can close.
pub(super) fn backticked(name: &str) -> String {
    format!("`{}`", Line::reserving(name, &BACKTICKS))
}

/// Only a sequence that Unicode lists is drawn as one picture. In any other, a joiner would be invisible.
fn is_emoji(grapheme: &str) -> bool {
    !grapheme.is_ascii() && emojis::get(grapheme).is_some_and(|emoji| emoji.as_str() == grapheme)
}

/// Whether a letter of another alphabet looks like a Latin one, as the Cyrillic `а` does.
fn imitates_latin(c: char) -> bool {
    const ALPHABETS: [Script; 4] =
        [Script::Cyrillic, Script::Greek, Script::Armenian, Script::Cherokee];
    !c.is_ascii()
        && ALPHABETS.contains(&CodePointMapData::<Script>::new().get(c))
        && unicode_security::skeleton(c.encode_utf8(&mut [0; 4])).all(|it| it.is_ascii())
}
