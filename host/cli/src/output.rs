//! Data goes to stdout and messages to stderr. Text from elsewhere is escaped on its way to either.

use std::io::{self, Write};

use countersign_consent::text::{visible, visible_json};
use countersign_consent::{Reason, Result};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// The `--json` flag of a listing.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

/// Prints text that is already escaped. A closed pipe, as with `| head`, is not an error.
pub(crate) fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Reason::IoFailed.because(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints an already escaped message to stderr. A failure is ignored, because the action that the
/// message reports has already happened.
pub(crate) fn note(text: &str) {
    let _ = countersign_surfaces::terminal::say(text);
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value)
        .map_err(|error| Reason::IoFailed.because(error.to_string()))?;
    print(&visible_json(&text))
}

/// Prints the items as JSON or as a table. An empty table is a message instead.
pub(crate) fn listing<T: Serialize, const N: usize>(
    format: Format,
    items: &[T],
    if_empty: &str,
    headings: [&str; N],
    row: impl Fn(&T) -> [String; N],
) -> Result<()> {
    if format.json {
        return json(&items);
    }
    if items.is_empty() {
        note(if_empty);
        return Ok(());
    }
    table(std::iter::once(headings.map(str::to_owned)).chain(items.iter().map(row)))
}

pub(crate) fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| visible(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|n| rows.iter().map(|row| row[n].width()).max().unwrap_or(0).min(48));
    let padded = |(cell, width): (&String, usize)| {
        format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width()) + 2))
    };
    rows.iter().try_for_each(|row| {
        print(row.iter().zip(widths).map(padded).collect::<String>().trim_end())
    })
}

/// A table's cell for something that may be absent.
pub(crate) fn cell(value: Option<&impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), ToString::to_string)
}
