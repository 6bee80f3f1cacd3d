//! The History tab. None of it holds a call's arguments.

use std::time::UNIX_EPOCH;

use countersign_consent::Result;
use countersign_consent::time::Moment;
use countersign_control::audit::{AuditEffect, Entry, Filter};
use crossterm::event::KeyCode;

use super::keys::distance;
use super::list::{List, Row};
use super::table::{self, PAGE};
use super::text::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, centred};
use super::view::{Body, Context, Footer, View};

/// How many of the newest audit entries are listed.
const HISTORY_ENTRIES: usize = 200;

#[derive(Default)]
pub(super) struct History {
    list: List,
}

impl View for History {
    fn entered(&mut self) {
        self.list = List::default();
    }

    fn reload(&mut self, context: &mut Context) -> Result<()> {
        let filter = Filter { limit: Some(HISTORY_ENTRIES), ..Filter::default() };
        let entries = context.control.audit.entries(&filter)?;
        let unknown_outcomes = &context.overview.unknown_outcomes;
        let is_pinned = |receipt: &&Entry| {
            unknown_outcomes.iter().any(|call| receipt.event.call == Some(call.seq))
        };
        let rest = entries.iter().rev().filter(|entry| !is_pinned(entry));
        self.list.reload(unknown_outcomes.iter().map(unknown).chain(rest.map(entry)).collect());
        Ok(())
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        if self.list.rows.is_empty() {
            return centred(["Nothing has happened yet.", ""], BOLD, width, height).into();
        }
        let headings = ["AGO", "OUTCOME", "ACTOR", "WHAT"];
        table::lines(&mut self.list, &headings, "audit list", width, height).into()
    }

    fn footer(&self, _: usize) -> Footer {
        Footer::hints(&[("↑↓", "select")])
    }

    fn press(&mut self, key: KeyCode, _: &mut Context) {
        distance(key, PAGE).into_iter().for_each(|by| self.list.step(by));
    }
}

/// A write that was sent and never answered. These stay at the top, however old they are.
fn unknown(call: &Entry) -> Row {
    let advice = "This write was sent and never answered. Check whether it happened.";
    let row = Row::new(format!("entry {}, outcome unknown", call.seq)).details("note", [advice]);
    described(row, call, "outcome-unknown")
}

fn entry(entry: &Entry) -> Row {
    let event = &entry.event;
    let outcome = event.outcome.as_deref().filter(|_| event.tool.is_some());
    let row = Row::new(format!("entry {}", entry.seq));
    let words = [Some(event.kind.word()), event.outcome.as_deref(), event.reason.as_deref()];
    let row = row.details("event", [words.into_iter().flatten().collect::<Vec<_>>().join(", ")]);
    described(row, entry, outcome.unwrap_or(event.kind.word()))
}

fn described(row: Row, Entry { time, event, .. }: &Entry, outcome: &str) -> Row {
    let style = match outcome {
        "approved" | "allowed" | "done" => GOOD,
        "denied" | "refused" | "failed" | "surface-locked" => BAD,
        "outcome-unknown" | "paused" => CAUTION,
        _ => PLAIN,
    };
    // Entries are dated by the wall clock.
    let now = UNIX_EPOCH.elapsed().ok().and_then(|since| since.as_millis().try_into().ok());
    let describe_effect = |AuditEffect { category, resource, .. }: &AuditEffect| {
        resource.as_ref().map_or(category.to_string(), |resource| format!("{category} {resource}"))
    };
    let call = event.server.as_ref().zip(event.tool.as_ref());
    let what = match (call, event.effects.iter().max_by_key(|effect| effect.category)) {
        (Some((_, tool)), Some(AuditEffect { resource: Some(resource), .. })) => {
            format!("{tool} {resource}")
        }
        _ => event.summary(),
    };
    row.cell(time.until(now.map_or(*time, Moment)).roughly(), DIM)
        .cell(outcome, style)
        .cell(event.actor.as_deref().unwrap_or_default(), PLAIN)
        .cell(what, PLAIN)
        .details("call", call.map(|(server, tool)| format!("{tool} on {server}")))
        .details("about", &event.subject)
        .details("cover", event.covers.iter().map(|cover| cover.id().unwrap_or("a waiver")))
        .details("session", &event.session)
        .details("effect", event.effects.iter().map(describe_effect))
}
