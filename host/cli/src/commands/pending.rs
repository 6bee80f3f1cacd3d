//! `pending`: the requests that wait for a person.

use std::io::{self, IsTerminal};

use countersign_consent::Result;
use countersign_consent::text::{count, visible};
use countersign_control::{Control, Listed};
use countersign_surfaces::terminal::{Screen, shorten, wrap};
use unicode_width::UnicodeWidthStr;

use crate::output::{self, Format};

const MAX_AGENT_WIDTH: usize = 16;
/// `se_` and eight digits, which is enough to tell sessions apart.
const SHORT_SESSION_WIDTH: usize = 11;
const GAP: usize = 2;

pub(super) fn list(control: &Control, format: Format) -> Result<()> {
    let waiting = control.approvals.pending()?;
    if format.json {
        output::json(&waiting)?;
    } else if waiting.is_empty() {
        output::note("Nothing is waiting.");
    } else {
        output::print(&table(&waiting, Screen::of(&io::stdout(), false).width()))?;
        if io::stdout().is_terminal() {
            output::note("\n`countersign approve` goes through them, with one passphrase.");
        }
    }
    let overview = control.installation.overview()?;
    if overview.paused {
        output::note("Every call is paused. `countersign resume` lifts that.");
    }
    if let unknown @ 1.. = overview.unknown_outcomes.len() {
        output::note(&format!(
            "{} ended as outcome-unknown. See `countersign status`.",
            count(unknown, "write")
        ));
    }
    Ok(())
}

/// Sessions' ids are cut if the table is too wide. A request that still does not fit goes beneath its row.
fn table(waiting: &[Listed], width: usize) -> String {
    let heading = ["ID", "AGENT", "SESSION", "AGE", "WANTS TO"].map(str::to_owned);
    let mut rows: Vec<_> = std::iter::once(heading).chain(waiting.iter().map(cells)).collect();
    let widths = |rows: &[[String; 5]]| -> [usize; 5] {
        std::array::from_fn(|n| rows.iter().map(|row| row[n].width()).max().unwrap_or(0) + GAP)
    };
    if widths(&rows).iter().sum::<usize>() - GAP > width {
        for [_, _, session, ..] in &mut rows {
            *session = session.chars().take(SHORT_SESSION_WIDTH).collect();
        }
    }
    let [widths @ .., _] = widths(&rows);
    let [indent, ..] = widths;
    let line = |[cells @ .., request]: &[String; 5]| {
        let padded =
            |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width - cell.width());
        let start: String = cells.iter().zip(widths).map(padded).collect();
        if start.width() + request.width() <= width {
            return start + request;
        }
        let beneath = wrap(request, width - indent).map(|row| format!("\n{:indent$}{row}", ""));
        start.trim_end().to_owned() + &beneath.collect::<String>()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn cells(request: &Listed) -> [String; 5] {
    let Listed { id, actor, session, age, each_time, .. } = request;
    let (actor, action) = (visible(actor), request.action());
    [
        id.to_string(),
        shorten(&actor, MAX_AGENT_WIDTH),
        session.to_string(),
        age.roughly(),
        format!("{action}{}", if *each_time { " (each time)" } else { "" }),
    ]
}
