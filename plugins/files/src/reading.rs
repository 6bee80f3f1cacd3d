//! The `list` and `read` tools. An error is text for the agent.

use countersign_plugin::path::Kind;
use countersign_plugin::{ToolResult, file};

const MAX_ENTRIES: usize = 10_000;

/// The most bytes that follow the first one of a UTF-8 character.
const MAX_CONTINUATION: u32 = 3;

pub(crate) fn list(folder: &str) -> Result<ToolResult, String> {
    let entries =
        file::list_folder(folder).map_err(|why| format!("Cannot list {folder}: {why}"))?;
    let mut lines = Vec::new();
    for entry in entries.iter().take(MAX_ENTRIES) {
        let name = one_line(&entry.name);
        lines.push(match entry.kind {
            Kind::Folder => format!("{name}/"),
            Kind::File => format!("{name} ({} bytes)", entry.size),
            Kind::Other | Kind::Missing => format!("{name} (link or special file)"),
        });
    }
    match entries.len() {
        0 => lines.push("[The folder is empty.]".into()),
        1..=MAX_ENTRIES => {}
        all => lines.push(format!("[Stopped early: these are {MAX_ENTRIES} of {all} entries.]")),
    }
    Ok(ToolResult::text(&lines.join("\n")))
}

pub(crate) fn read(path: &str, offset: u64, length: u32) -> Result<ToolResult, String> {
    // Enough to finish the last character, and one more byte to learn whether the file goes on.
    let bytes = file::read(path, offset, length + MAX_CONTINUATION + 1)
        .map_err(|why| format!("Cannot read {path}: {why}"))?;
    let (text, end) = page(&bytes, offset > 0, length as usize)
        .ok_or_else(|| format!("{path} is not UTF-8 text, and `read` returns only text."))?;
    if end == bytes.len() {
        return Ok(ToolResult::text(text));
    }
    let note = format!("[The file goes on: read again with offset {}.]", offset + end as u64);
    Ok(ToolResult::texts([text, &note]))
}

/// A name with its line breaks escaped, so that it cannot pass for two entries.
pub(crate) fn one_line(name: &str) -> String {
    name.replace('\n', "\\n").replace('\r', "\\r")
}

/// The characters that start within the first `length` bytes, and where they end.
fn page(bytes: &[u8], mid_file: bool, length: usize) -> Option<(&str, usize)> {
    let next_boundary = |from: usize| {
        let rest = bytes.iter().skip(from).take(MAX_CONTINUATION as usize);
        from + rest.take_while(|byte| *byte & 0xc0 == 0x80).count()
    };
    let start = if mid_file { next_boundary(0) } else { 0 };
    let end = next_boundary(length.min(bytes.len()));
    Some((str::from_utf8(bytes.get(start..end)?).ok()?, end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_of_any_length_add_up_to_the_file() {
        let file = "a\u{e9}\u{20ac}\u{1f600}z\u{1f600}";
        for length in 1..=file.len() + 1 {
            let (mut seen, mut offset) = (String::new(), 0);
            while offset < file.len() {
                let (text, end) = page(&file.as_bytes()[offset..], offset > 0, length).unwrap();
                seen += text;
                offset += end;
            }
            assert_eq!(seen, file, "pages of {length}");
        }
    }

    #[test]
    fn an_offset_inside_a_character_starts_at_the_next() {
        assert_eq!(page(&"\u{20ac}ab".as_bytes()[1..], true, 10), Some(("ab", 4)));
    }

    #[test]
    fn other_encodings_are_not_passed_off_as_text() {
        assert_eq!(page(b"caf\xe9", false, 10), None);
        assert_eq!(page(b"\x80abc", false, 10), None);
    }
}
