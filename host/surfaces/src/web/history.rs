//! The page's History. It contains no call arguments, and its text is escaped here.

use countersign_consent::Result;
use countersign_consent::text::{excerpt, visible};
use countersign_consent::time::Moment;
use countersign_control::activity::Hour;
use countersign_control::audit::{AuditEffect, CoveredBy, Filter, Found, Kind, SignedBy};
use countersign_control::history::{HistoryEntry, Query, cover_name, current_project, how_signed};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::site::{Site, User};

const PAGE_ENTRIES: usize = 50;
const MAX_EFFECTS: usize = 20;

#[derive(Serialize)]
pub(super) struct Activity {
    hours: Vec<Hour>,
    /// The number of the newest entry. The page searches again when it changes.
    newest: u64,
}

pub(super) fn activity(site: &Site, _: &User, _: IgnoredAny) -> Result<Activity> {
    let log = &site.control.audit;
    Ok(Activity { hours: site.activity.lock().last_day(log)?, newest: log.newest()? })
}

#[derive(Deserialize)]
pub(super) struct Search {
    query: Query,
    /// The `older` of the page before this one.
    cursor: Option<u64>,
}

#[derive(Serialize)]
pub(super) struct Results {
    /// Newest first.
    entries: Vec<ShownEntry>,
    older: Option<u64>,
    /// What the paths in the sentences are relative to.
    project: Option<String>,
}

#[derive(Serialize)]
struct ShownEntry {
    seq: u64,
    time: Moment,
    kind: Kind,
    label: String,
    sentence: String,
    reason: Option<String>,
    actor: Option<String>,
    server: Option<String>,
    tool: Option<String>,
    session: Option<String>,
    subject: Option<String>,
    effects: Vec<String>,
    more_effects: usize,
    signed_by: Option<Signer>,
    covered_by: Vec<ShownCover>,
}

#[derive(Serialize)]
struct ShownCover {
    name: &'static str,
    id: Option<String>,
    signed_by: Option<Signer>,
}

#[derive(Serialize)]
struct Signer {
    how: String,
    key: String,
    time: Moment,
    entry: u64,
}

pub(super) fn search(site: &Site, _: &User, asked: Search) -> Result<Results> {
    let (Search { mut query, cursor }, project) = (asked, current_project());
    if project.is_none() {
        // A page that runs share has no folder of its own for `./` to stand for.
        query.file = query.file.trim().trim_start_matches("./").to_owned();
    }
    let filter = Filter { last_entry: cursor, limit: Some(PAGE_ENTRIES), ..query.filter()? };
    let page = site.control.audit.search(&filter, project.as_deref())?;
    Ok(Results {
        entries: page.entries.iter().map(shown).collect(),
        older: page.older,
        project: project.as_deref().map(line),
    })
}

fn shown(entry: &HistoryEntry) -> ShownEntry {
    let Found { entry: logged, signed_by, covered_by } = &entry.found;
    let (event, text) = (&logged.event, |text: &Option<String>| text.as_deref().map(line));
    let cover = |it: &CoveredBy| ShownCover {
        name: cover_name(it),
        id: it.cover.id().map(line),
        signed_by: it.signed_by.as_ref().map(signer),
    };
    ShownEntry {
        seq: logged.seq,
        time: logged.time,
        kind: event.kind,
        label: line(entry.label()),
        sentence: entry.sentence.clone(),
        reason: text(&event.reason),
        actor: text(&event.actor),
        server: text(&event.server),
        tool: text(&event.tool),
        session: event.session.as_ref().map(|session| line(session.as_str())),
        subject: text(&event.subject),
        effects: event.effects.iter().take(MAX_EFFECTS).map(effect).collect(),
        more_effects: event.effects.len().saturating_sub(MAX_EFFECTS),
        signed_by: signed_by.as_ref().map(signer),
        covered_by: covered_by.iter().map(cover).collect(),
    }
}

fn signer(signed_by: &SignedBy) -> Signer {
    let SignedBy { key, time, entry, .. } = signed_by;
    Signer { how: how_signed(signed_by), key: line(key.as_str()), time: *time, entry: *entry }
}

fn effect(effect: &AuditEffect) -> String {
    line(&effect.to_string())
}

fn line(text: &str) -> String {
    visible(&excerpt(text, 1000))
}
