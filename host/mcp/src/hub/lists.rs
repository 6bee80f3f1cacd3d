//! One server's lists as they were last fetched, and the fetches that are under way. A fetch can outlast
//! the request that started it, so that a slow server holds up nobody.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use countersign_consent::{Json, Reason, Result};
use parking_lot::Mutex;

use crate::peer::ListKind;

pub(super) type Entries = Arc<Vec<Json>>;

/// How often a fetch starts again because the list changed meanwhile.
const MAX_REPEATS: u32 = 2;

#[derive(Default)]
pub(super) struct Lists(Mutex<HashMap<ListKind, List>>);

#[derive(Default)]
struct List {
    latest: Option<Result<Entries>>,
    fetch: Option<Fetch>,
}

struct Fetch {
    began: Instant,
    /// Each is sent whether the fetch succeeded.
    waiters: Vec<Sender<bool>>,
    is_stale: bool,
    repeats: u32,
    /// Whether the client has been answered without its result.
    was_missed: bool,
}

#[derive(PartialEq, Eq)]
pub(super) enum Fetched {
    Stale,
    /// The client has another version of the list than this one.
    News,
    Done,
}

impl Lists {
    /// Waits on the fetch of this list. Returns whether there was none, so that the caller has to do it.
    pub(super) fn join(&self, kind: ListKind, waiter: Sender<bool>) -> bool {
        let mut lists = self.0.lock();
        let slot = &mut lists.entry(kind).or_default().fetch;
        let is_new = slot.is_none();
        let (waiters, is_stale, repeats, was_missed) = Default::default();
        let new = Fetch { began: Instant::now(), waiters, is_stale, repeats, was_missed };
        slot.get_or_insert(new).waiters.push(waiter);
        is_new
    }

    pub(super) fn finish(&self, kind: ListKind, result: Result<Entries>) -> Fetched {
        let mut lists = self.0.lock();
        let list = lists.entry(kind).or_default();
        let Some(mut fetch) = list.fetch.take() else { return Fetched::Done };
        if fetch.is_stale && fetch.repeats < MAX_REPEATS && result.is_ok() {
            (fetch.is_stale, fetch.repeats) = (false, fetch.repeats + 1);
            list.fetch = Some(fetch);
            return Fetched::Stale;
        }
        let before = list.latest.as_ref().and_then(|latest| latest.as_ref().ok());
        let is_news = fetch.was_missed && before != result.as_ref().ok();
        let is_ok = list.latest.insert(result).is_ok();
        for waiter in fetch.waiters {
            let _ = waiter.send(is_ok);
        }
        if is_news { Fetched::News } else { Fetched::Done }
    }

    /// Supplies entries to use until the first fetch has finished.
    pub(super) fn seed_from_cache(&self, kind: ListKind, entries: Entries) {
        self.0.lock().entry(kind).or_default().latest.get_or_insert(Ok(entries));
    }

    /// The list has changed, so a fetch that is under way may bring the old one.
    pub(super) fn note_change(&self, kind: ListKind) {
        if let Some(List { fetch: Some(fetch), .. }) = self.0.lock().get_mut(&kind) {
            fetch.is_stale = true;
        }
    }

    pub(super) fn forget(&self, kind: ListKind) {
        self.note_change(kind);
        self.0.lock().entry(kind).or_default().latest = None;
    }

    /// When the oldest fetch that is still under way began.
    pub(super) fn busy_since(&self) -> Option<Instant> {
        self.0.lock().values().filter_map(|list| Some(list.fetch.as_ref()?.began)).min()
    }

    pub(super) fn latest(&self, kind: ListKind) -> Option<Entries> {
        self.0.lock().get(&kind)?.latest.clone()?.ok()
    }

    /// The entries to answer the client with now.
    pub(super) fn for_client(&self, kind: ListKind) -> Result<Entries> {
        let mut lists = self.0.lock();
        let list = lists.entry(kind).or_default();
        list.fetch.iter_mut().for_each(|fetch| fetch.was_missed = true);
        let detail =
            "the server has not answered yet. It may still be starting, so try again soon.";
        list.latest.clone().unwrap_or_else(|| Err(Reason::UpstreamUnavailable.because(detail)))
    }
}
