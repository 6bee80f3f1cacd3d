//! What each tab lists. None of it holds a call's arguments.

use std::time::UNIX_EPOCH;

use countersign_consent::Result;
use countersign_consent::text::listed;
use countersign_consent::time::Moment;
use countersign_control::audit::{AuditEffect, Entry, Filter};
use countersign_control::readsets::SetListing;
use countersign_control::{Control, GrantListing, Listed, SessionListing};

use super::list::Row;
use super::text::{BAD, CAUTION, DIM, GOOD, PLAIN, style_of};

/// How many of the newest audit entries are listed.
const HISTORY_ENTRIES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tab {
    Queue,
    Grants,
    Sessions,
    History,
    Sets,
}

impl Tab {
    pub(super) const ALL: [Self; 5] =
        [Self::Queue, Self::Grants, Self::Sessions, Self::History, Self::Sets];

    pub(super) fn after(self, steps: usize) -> Self {
        Self::ALL[(self as usize + steps) % Self::ALL.len()]
    }

    pub(super) fn headings(self) -> &'static [&'static str] {
        match self {
            Self::Queue => &[],
            Self::Grants => &["KIND", "SERVERS", "USES", "ENDS", "ALLOWS"],
            Self::Sessions => &["ACTOR", "HELD BY", "AGE", "IDLE", "ID"],
            Self::History => &["AGO", "OUTCOME", "ACTOR", "WHAT"],
            Self::Sets => &["STATUS", "FROM", "ACTOR", "READS"],
        }
    }

    /// The title and the hint to show when the tab has no rows.
    pub(super) fn if_empty(self) -> [&'static str; 2] {
        match self {
            Self::Queue => ["Nothing is waiting.", "Requests from every agent appear here."],
            Self::Grants => {
                ["No grant is in force.", "Signing for a session, or wider, makes one."]
            }
            Self::Sessions => ["No session is open.", "One opens when an agent connects."],
            Self::History => ["Nothing has happened yet.", ""],
            Self::Sets => ["There is no read set.", "An agent can suggest one."],
        }
    }

    /// Loads the tab's rows. The queue's are loaded elsewhere, because it is refreshed on every
    /// tab.
    pub(super) fn rows(self, control: &Control, unknown_outcomes: &[Entry]) -> Result<Vec<Row>> {
        Ok(match self {
            Self::Queue => Vec::new(),
            Self::Grants => control.grants.list()?.iter().map(grant).collect(),
            Self::Sessions => control.sessions.list()?.iter().map(session).collect(),
            Self::Sets => control.read_sets.list()?.iter().map(set).collect(),
            Self::History => {
                let entries = control
                    .audit
                    .entries(&Filter { limit: Some(HISTORY_ENTRIES), ..Filter::default() })?;
                let is_pinned = |receipt: &&Entry| {
                    unknown_outcomes.iter().any(|call| receipt.event.call == Some(call.seq))
                };
                let rest = entries.iter().rev().filter(|entry| !is_pinned(entry));
                unknown_outcomes.iter().map(unknown).chain(rest.map(entry)).collect()
            }
        })
    }
}

pub(super) fn request(request: &Listed) -> Row {
    let Listed { id, actor, capability, resource, .. } = request;
    let (categories, tool) = capability.split_once(':').unwrap_or(("", capability));
    let most_severe = categories.split('+').filter_map(|word| word.parse().ok()).max();
    Row::new(id)
        .cell(actor, PLAIN)
        .cell(categories, most_severe.map_or(PLAIN, |category| style_of(category).not_bold()))
        .cell(tool, PLAIN)
        .cell(resource.as_deref().unwrap_or_default(), PLAIN)
}

fn grant(grant: &GrantListing) -> Row {
    let budget = grant.budget.map(|budget| format!(" of {budget}")).unwrap_or_default();
    let left = grant.seconds_left.map(|left| format!("in {}", left.roughly()));
    Row::new(&grant.id)
        .cell(grant.kind, PLAIN)
        .cell(grant.servers_label(), PLAIN)
        .cell(format!("{}{budget}", grant.uses), PLAIN)
        .cell(left.as_deref().unwrap_or("with session"), PLAIN)
        .cell(grant.allows.join("; "), PLAIN)
        .details(
            "servers",
            [if grant.run.is_some() { "any".into() } else { listed(&grant.servers) }],
        )
        .details("run", grant.run.iter().map(|_| "Revoking this grant ends the run."))
        .details("actor", [grant.actor_label()])
        .details("session", [grant.session.as_ref().map_or("every session", |id| id.as_str())])
        .details("ends", [&grant.ends])
        .details("allows", &grant.allows)
}

fn set(set: &SetListing) -> Row {
    let turn = set.turn_seconds_left.map(|left| format!("ends in {}", left.roughly()));
    Row::new(&set.id)
        .cell(set.status, if set.status.is_waiting() { CAUTION } else { GOOD })
        .cell(set.origin, PLAIN)
        .cell(&set.actor, PLAIN)
        .cell(set.reads.join(", "), PLAIN)
        .details("reads", [set.reads.join(", ")])
        .details("session", [&set.session])
        .details("uses", [set.uses])
        .details("turn", [turn.as_deref().unwrap_or("none is running")])
}

fn session(session: &SessionListing) -> Row {
    let holders = if session.shared {
        "Hosts join it with its token."
    } else {
        "It belongs to one host, and ends with it."
    };
    Row::new(&session.id)
        .cell(&session.actor, PLAIN)
        .cell(if session.shared { "a token" } else { "one host" }, PLAIN)
        .cell(session.age_seconds.roughly(), PLAIN)
        .cell(session.idle_seconds.roughly(), PLAIN)
        .cell(&session.id, PLAIN)
        .details("actor", [&session.actor])
        .details("held", [holders])
        .details("parent", &session.parent)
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
