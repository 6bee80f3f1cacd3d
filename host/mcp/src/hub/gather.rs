//! Asking several servers for a list at once, and deciding how long to wait for the slow ones.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::member::Member;
use crate::peer::ListKind;

/// Some clients give a server only 10 s to start and list its tools.
const LIST_WAIT: Duration = Duration::from_secs(8);
/// While no server has anything to show, waiting longer costs nothing.
const EMPTY_LIST_WAIT: Duration = Duration::from_secs(25);
/// Slow servers tend to be slow together, so one that answers late buys the others this long.
const STRAGGLER_WAIT: Duration = Duration::from_secs(2);
/// Most clients give up on a call after 60 s.
const CALL_WAIT: Duration = Duration::from_secs(45);

/// Refreshes these lists, and returns once all have arrived or the rest are late. Time that a server
/// has already kept an earlier request waiting counts against it.
pub(super) fn for_listing(members: &[Arc<Member>], kinds: &[ListKind]) {
    let (providers, servers): (Vec<_>, Vec<_>) =
        members.iter().cloned().partition(|member| member.peer.is_none());
    let (provided, arrivals) = (refresh(&providers, kinds), refresh(&servers, kinds));
    let (began, mut extended) = (Instant::now(), Instant::now());
    let has_entries = |it: &Arc<Member>| kinds.iter().any(|kind| it.lists.latest(*kind).is_some());
    // A provider runs inside the host, and cannot hang.
    provided.iter().for_each(drop);
    loop {
        let wait = if members.iter().any(has_entries) { LIST_WAIT } else { EMPTY_LIST_WAIT };
        let youngest = servers.iter().filter_map(|server| server.lists.busy_since()).max();
        let deadline = (youngest.unwrap_or(began).min(began) + wait).max(extended);
        match arrivals.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(true) if began.elapsed() > LIST_WAIT / 2 => {
                extended = Instant::now() + STRAGGLER_WAIT
            }
            Ok(_) => {}
            Err(_) => return,
        }
    }
}

/// Refreshes a list for a call that needs these very servers.
pub(super) fn for_call(members: &[Arc<Member>], kind: ListKind) {
    let (arrivals, deadline) = (refresh(members, &[kind]), Instant::now() + CALL_WAIT);
    while arrivals.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok() {}
}

/// The channel closes when every fetch has ended.
fn refresh(members: &[Arc<Member>], kinds: &[ListKind]) -> mpsc::Receiver<bool> {
    let (waiter, arrivals) = mpsc::channel();
    for member in members {
        kinds.iter().for_each(|kind| member.refresh(*kind, waiter.clone()));
    }
    arrivals
}
