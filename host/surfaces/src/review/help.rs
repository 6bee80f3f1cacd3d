//! The list of keys that `?` shows. It must fit a window of 24 rows.

use ratatui::text::Span;

use super::tabs::Tab;
use super::text::{ACCENT, LABEL, Lines, beside};
use super::unlocked_key::UNLOCK_LIFETIME;

pub(super) fn lines() -> Lines {
    let lock = format!("lock the key now; it locks {UNLOCK_LIFETIME} after a signature");
    let tabs = format!("Tab 1-{}", Tab::ALL.len());
    let keys = [
        ("o", "once: this call only"),
        ("s", "session: the same effects, until the session or run ends"),
        ("m", "similar: a grant that is suggested after repeated approvals"),
        ("w", "wider: the project or site, for hours"),
        ("l", "lease: the next few reads, in auto mode"),
        ("c", "classify an unknown tool, and then choose a scope"),
        ("d", "deny, with a reason for the agent"),
        ("x A", "select one, or all but each-time acts, to decide together"),
        ("a →", "the request in full, with whole files and every argument"),
        ("↑ ↓ j k", "move; PgUp, PgDn, Space, Home and End scroll"),
        (&tabs, "change tab"),
        ("x", "in other tabs: revoke a grant or a set, or close a session"),
        ("r p", "review a read set; p prepares it again first"),
        ("/ ← →", "in History: search, and turn the pages"),
        ("t s c", "in Runs: terms, sites, checkpoints; in Servers: c classifies"),
        ("Ctrl-L", &lock),
        ("q Ctrl-C", "quit; requests go on waiting"),
        ("…", "dimmed keys are ignored until the keyboard is still"),
    ];
    let line = |(key, action)| beside(Span::styled(key, ACCENT.bold()), LABEL + 2, [action]);
    keys.into_iter().flat_map(line).collect()
}
