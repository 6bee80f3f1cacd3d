//! The rows of the History tab. None of them holds a call's arguments.

use std::time::UNIX_EPOCH;

use countersign_consent::time::{Moment, Seconds};
use countersign_control::audit::{CoveredBy, Entry, Found, SignedBy};
use countersign_control::history::{HistoryEntry, cover_name, how_signed, utc};

use crate::review::list::Row;
use crate::review::text::{BAD, CAUTION, DIM, GOOD, PLAIN};

pub(super) const HEADINGS: &[&str] = &["AGO", "OUTCOME", "SIGNED", "WHAT"];

/// `unanswered` are writes whose outcome is unknown. They go first, however old they are.
pub(super) fn of(
    unanswered: &[Entry],
    entries: &[HistoryEntry],
    project: Option<&str>,
) -> Vec<Row> {
    let pinned = unanswered.iter().map(|call| {
        let found = Found { entry: call.clone(), signed_by: None, covered_by: Vec::new() };
        let advice = "This write was sent and never answered. Check whether it happened.";
        let row =
            Row::new(format!("entry {}, outcome unknown", call.seq)).details("note", [advice]);
        described(row, &HistoryEntry::new(found, project), "outcome-unknown")
    });
    let is_pinned = |receipt: &HistoryEntry| {
        unanswered.iter().any(|call| receipt.found.entry.event.call == Some(call.seq))
    };
    let rest = entries.iter().filter(|entry| !is_pinned(entry)).map(|entry| {
        let Entry { seq, time, .. } = &entry.found.entry;
        described(Row::new(format!("entry {seq}, {}", utc(*time))), entry, entry.label())
    });
    pinned.chain(rest).collect()
}

fn described(row: Row, HistoryEntry { found, sentence }: &HistoryEntry, label: &str) -> Row {
    let Found { entry: Entry { time, event, .. }, signed_by, covered_by } = found;
    let style = match label {
        "approved" | "allowed" | "done" => GOOD,
        "denied" | "refused" | "failed" | "surface-locked" => BAD,
        "outcome-unknown" | "paused" => CAUTION,
        _ => PLAIN,
    };
    let signer = signed_by.as_ref().map(|it| it.device.as_deref().unwrap_or(it.surface.word()));
    let call = event.server.as_ref().zip(event.tool.as_ref());
    let call = call.map(|(server, tool)| format!("{tool} on {server}"));
    let session = event.session.as_ref().map(|session| format!("session {session}"));
    let from: Vec<_> = call.into_iter().chain(session).collect();
    let is_cover = |id: &&String| covered_by.iter().any(|it| it.cover.id() == Some(id));
    let covers = covered_by.iter().map(cover).collect::<Vec<_>>().join(", ");
    row.cell(ago(*time), DIM)
        .cell(label, style)
        .cell(signer.unwrap_or_default(), PLAIN)
        .cell(sentence, PLAIN)
        // The row may have shortened the sentence, and only a call has effects to say the same.
        .details("what", event.tool.is_none().then_some(sentence))
        .details("reason", &event.reason)
        .details("cover", (!covers.is_empty()).then_some(covers))
        .details("signed", signed_by.iter().map(how_signed))
        .details("", signed_by.iter().map(signature))
        .details("about", event.subject.iter().filter(|id| !is_cover(id)))
        .details("from", (!from.is_empty()).then(|| from.join(", ")))
        .details("effect", &event.effects)
}

fn cover(covered_by: &CoveredBy) -> String {
    let words = [cover_name(covered_by)].into_iter().chain(covered_by.cover.id());
    words.collect::<Vec<_>>().join(" ")
}

fn signature(SignedBy { key, time, entry, .. }: &SignedBy) -> String {
    format!("{key:.12}, {}, entry {entry}", utc(*time))
}

/// Entries are dated by the wall clock.
fn ago(time: Moment) -> String {
    const DAY: u64 = 86_400;
    let now = UNIX_EPOCH.elapsed().ok().and_then(|since| since.as_millis().try_into().ok());
    match time.until(now.map_or(time, Moment)) {
        Seconds(seconds) if seconds >= 2 * DAY => format!("{}d", seconds / DAY),
        recent => recent.roughly(),
    }
}
