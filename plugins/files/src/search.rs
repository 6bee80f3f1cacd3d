//! The `search` tool: a breadth-first walk that stays well inside a plugin's time and memory.

use std::collections::{BTreeMap, VecDeque};

use countersign_plugin::ToolResult;
use countersign_plugin::file::{self, Entry};
use countersign_plugin::path::{self, Kind};

use crate::encoding::{Decoded, decode};
use crate::reading::one_line;

const MAX_MATCHES: usize = 200;
const MAX_ENTRIES: usize = 20_000;
const MAX_TOTAL_MIB: usize = 16;
const MAX_FILE_BYTES: u32 = 1 << 20;
/// How many of the paths that were skipped for one reason are named.
const MAX_NAMED: usize = 5;

/// How many bytes of a line are shown before and after the start of a match.
const CONTEXT: (usize, usize) = (80, 160);

pub(crate) fn search(start: &str, query: &str) -> Result<ToolResult, String> {
    let mut search = Search { query: query.to_ascii_lowercase(), ..Search::default() };
    let outcome = match file::list_folder(start) {
        Ok(entries) => search.walk(start, entries),
        Err(why) if file::read(start, 0, 1).is_err() => {
            return Err(format!("Cannot search {start}: {why}"));
        }
        Err(_) => search.file(start),
    };
    Ok(ToolResult::text(&search.report(outcome)))
}

#[derive(Default)]
struct Search {
    query: String,
    matches: Vec<String>,
    entries: usize,
    bytes: usize,
    skipped: BTreeMap<Skip, Vec<String>>,
}

/// Why a path's content was not searched, or not all of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Skip {
    TooLarge,
    Binary,
    UnknownEncoding,
    LinkOrSpecial,
    Unreadable,
}

impl Skip {
    fn reason(self) -> &'static str {
        match self {
            Self::TooLarge => "over 1 MiB",
            Self::Binary => "binary, or in an unknown encoding",
            Self::UnknownEncoding => "not Unicode, so only tried as Latin-1",
            Self::LinkOrSpecial => "a link or special file",
            Self::Unreadable => "could not be read",
        }
    }
}

/// The limit that ended a search.
struct Stopped(String);

impl Search {
    fn walk(&mut self, start: &str, entries: Vec<Entry>) -> Result<(), Stopped> {
        let mut waiting = VecDeque::new();
        self.folder(start, entries, &mut waiting)?;
        while let Some(folder) = waiting.pop_front() {
            match file::list_folder(&folder) {
                Ok(entries) => self.folder(&folder, entries, &mut waiting)?,
                Err(_) => self.skip(Skip::Unreadable, &folder),
            }
        }
        Ok(())
    }

    fn folder(
        &mut self,
        folder: &str,
        entries: Vec<Entry>,
        waiting: &mut VecDeque<String>,
    ) -> Result<(), Stopped> {
        for entry in entries {
            self.entries += 1;
            if self.entries > MAX_ENTRIES {
                return Err(Stopped(format!("{MAX_ENTRIES} files and folders")));
            }
            let path = path::join(folder, &entry.name);
            if entry.name.to_ascii_lowercase().contains(&self.query) {
                self.found(one_line(&path))?;
            }
            match entry.kind {
                Kind::Folder => waiting.push_back(path),
                Kind::File if entry.size > MAX_FILE_BYTES.into() => {
                    self.skip(Skip::TooLarge, &path)
                }
                Kind::File => self.file(&path)?,
                Kind::Other | Kind::Missing => self.skip(Skip::LinkOrSpecial, &path),
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &str) -> Result<(), Stopped> {
        if self.bytes >= MAX_TOTAL_MIB << 20 {
            return Err(Stopped(format!("{MAX_TOTAL_MIB} MiB of content")));
        }
        match file::read(path, 0, MAX_FILE_BYTES + 1) {
            Err(_) => self.skip(Skip::Unreadable, path),
            Ok(bytes) if bytes.len() > MAX_FILE_BYTES as usize => self.skip(Skip::TooLarge, path),
            Ok(bytes) => {
                self.bytes += bytes.len();
                match decode(&bytes) {
                    Decoded::Unicode(text) => self.text(path, &text)?,
                    Decoded::Guessed(text) => {
                        if !self.query.is_ascii() {
                            self.skip(Skip::UnknownEncoding, path);
                        }
                        self.text(path, &text)?;
                    }
                    Decoded::Binary => self.skip(Skip::Binary, path),
                }
            }
        }
        Ok(())
    }

    fn text(&mut self, path: &str, text: &str) -> Result<(), Stopped> {
        // Folding only ASCII keeps every offset valid in the original.
        let folded = text.to_ascii_lowercase();
        let (mut from, mut number) = (0, 1);
        while let Some(at) = folded[from..].find(&self.query).map(|found| from + found) {
            number += text[from..at].bytes().filter(|byte| *byte == b'\n').count();
            let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
            let end = text[at..].find('\n').map_or(text.len(), |newline| at + newline);
            let shown = excerpt(&text[start..end], at - start);
            self.found(format!("{}:{number}: {shown}", one_line(path)))?;
            from = end;
        }
        Ok(())
    }

    fn skip(&mut self, why: Skip, path: &str) {
        self.skipped.entry(why).or_default().push(one_line(path));
    }

    fn found(&mut self, line: String) -> Result<(), Stopped> {
        if self.matches.len() == MAX_MATCHES {
            return Err(Stopped(format!("{MAX_MATCHES} matches")));
        }
        self.matches.push(line);
        Ok(())
    }

    fn report(self, outcome: Result<(), Stopped>) -> String {
        let mut lines = self.matches;
        if lines.is_empty() {
            let is_complete = outcome.is_ok() && self.skipped.is_empty();
            let none = if is_complete {
                "[No matches.]"
            } else {
                "[Nothing matched, but not everything was searched.]"
            };
            lines.push(none.into());
        }
        if let Err(Stopped(limit)) = outcome {
            lines.push(format!("[Stopped early, after {limit}. Narrow the folder or the query.]"));
        }
        for (why, paths) in self.skipped {
            let mut named = paths[..paths.len().min(MAX_NAMED)].join(", ");
            if paths.len() > MAX_NAMED {
                named += &format!(", and {} more", paths.len() - MAX_NAMED);
            }
            lines.push(format!("[Content not searched ({}): {named}]", why.reason()));
        }
        lines.join("\n")
    }
}

fn excerpt(line: &str, at: usize) -> String {
    let start = line.floor_char_boundary(at.saturating_sub(CONTEXT.0));
    let end = line.ceil_char_boundary(at + CONTEXT.1);
    let mark = |cut| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), line[start..end].trim(), mark(end < line.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(query: &str, text: &str) -> String {
        let mut search = Search { query: query.into(), ..Search::default() };
        let outcome = search.text("/f", text);
        search.report(outcome)
    }

    #[test]
    fn each_matching_line_is_given_once_with_its_number() {
        assert_eq!(report("ab", "ab AB\r\nno\n\n \u{e9}Ab"), "/f:1: ab AB\n/f:4: \u{e9}Ab");
        assert_eq!(report("ab", "a\nb"), "[No matches.]");
    }

    #[test]
    fn a_long_line_is_cut_round_the_match() {
        let padding = "\u{20ac}".repeat(500);
        let shown = report("needle", &format!("{padding}needle{padding}"));
        assert!(shown.starts_with("/f:1: …") && shown.ends_with('…') && shown.contains("needle"));
        assert!(shown.len() < 300);
    }

    #[test]
    fn stopping_early_is_said_only_when_a_match_was_left_out() {
        assert!(!report("x", &"x\n".repeat(MAX_MATCHES)).contains("Stopped early"));
        assert!(report("x", &"x\n".repeat(MAX_MATCHES + 1)).contains("Stopped early, after 200"));
    }
}
