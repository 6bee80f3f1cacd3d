//! Finding the line of a table that a message is about. A table's plugin sees it as JSON, without lines.

use countersign_consent::{Reason, Refusal};
use serde_json::Map;

use crate::Plugin;

impl Plugin {
    /// For a table, the line on which this tool's entry gives this fact.
    pub fn line_of_fact(&self, tool: &str, fact: &str) -> Option<usize> {
        line_in_entry(&self.table_text, tool, ["facts", fact])
    }

    /// Adds the line to a message such as "tool `send`: in `facts`: `To` is no name for a fact".
    pub(crate) fn with_table_line(&self, refusal: Refusal, settings: &str) -> Refusal {
        // A server's own settings can replace a tool's entry, and are in another file.
        let is_as_written =
            self.is_table() && serde_json::from_str::<Map<_, _>>(settings).ok() == self.table;
        let about_a_tool = refusal.detail.strip_prefix("tool ");
        let about_a_tool =
            about_a_tool.filter(|_| is_as_written && refusal.reason == Reason::CallInvalid);
        let line = about_a_tool.and_then(|message| {
            // What follows a semicolon is advice, whose words need not be in the table.
            let mut words = message.split(';').next()?.split('`').skip(1).step_by(2);
            line_in_entry(&self.table_text, words.next()?, words)
        });
        match line {
            Some(line) => refusal.reason.because(format!("{} (line {line})", refusal.detail)),
            None => refusal,
        }
    }
}

/// The line of the last of these words that can be found, in their order, in a tool's entry.
fn line_in_entry<'a>(
    text: &str,
    tool: &str,
    words: impl IntoIterator<Item = &'a str>,
) -> Option<usize> {
    let lines: Vec<_> = text.lines().map(|line| line.trim().replace(['"', '\''], "")).collect();
    let is_own_header = |line: &String| {
        let rest = line.trim_start_matches('[').strip_prefix("tools.");
        rest.and_then(|rest| rest.strip_prefix(tool))
            .is_some_and(|rest| rest.starts_with([']', '.']))
    };
    let is_own_key = |line: &String| {
        line.strip_prefix(tool).is_some_and(|rest| rest.trim_start().starts_with(['=', '.']))
    };
    let start = lines.iter().position(is_own_header).or(lines.iter().position(is_own_key))?;
    let is_in_entry = |line: &&String| !line.starts_with("[tools.") || is_own_header(line);
    let entry: Vec<_> = lines.iter().skip(start).take_while(is_in_entry).collect();
    let mut offset = 0;
    for word in words {
        let has_word = |line: &&String| {
            let mut parts = line.split(|c: char| c.is_whitespace() || "=,.[]{}".contains(c));
            !line.starts_with('#') && parts.any(|part| part == word)
        };
        offset += entry.iter().skip(offset).position(has_word).unwrap_or_default();
    }
    Some(start + offset + 1)
}
