//! What the UI knows, and how that follows the state directory.

use std::path::{Path, PathBuf};

use countersign_consent::admit::Status;
use countersign_consent::ids::{ApprovalId, SetId};
use countersign_consent::text::visible;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Reason, Refusal, Result};
use countersign_control::{Control, Overview};

use super::deciding::{Signing, Unlocked};
use super::list::List;
use super::request::Open;
use super::sets::Confirming;
use super::tabs::{self, Tab};
use crate::announce::Announcer;

/// After this long, a notice makes way for a new request.
const NEWS: Seconds = Seconds(10);

pub(super) struct Desk {
    home: PathBuf,
    pub(super) control: Control,
    pub(super) overview: Overview,
    pub(super) now: Moment,
    /// Why the state directory cannot be read. While this is set, no request and no key is held.
    pub(super) outage: Option<Refusal>,
    announcer: Announcer,
    /// The writes of unknown outcome that History has listed, by their audit entries.
    doubts_seen: Vec<u64>,
    pub(super) tab: Tab,
    pub(super) queue: List,
    /// How many drafts and proposals of read sets wait.
    pub(super) waiting_sets: usize,
    /// The rows of whichever other tab is in view.
    pub(super) table: List,
    /// The selected request.
    pub(super) open: Option<Open>,
    pub(super) panel: Panel,
    pub(super) notice: Option<Notice>,
    pub(super) key: Option<Unlocked>,
    /// What is shown has changed, and the keyboard has not been still since.
    pub(super) settling: bool,
    /// Whether the last frame had room for what a person must see to sign.
    pub(super) roomy: bool,
    pub(super) leaving: bool,
}

/// What the keys are for just now.
pub(super) enum Panel {
    Browsing,
    Help,
    Signing(Box<Signing>),
    /// A read set's sources are about to be asked. One frame is drawn first, since that takes a moment.
    Observing {
        id: SetId,
        afresh: bool,
    },
    Confirming(Box<Confirming>),
    /// The reason so far.
    Denying(String),
    /// Asking before the selected grant is revoked, or the selected session closed.
    Ending,
    /// What was being typed has nowhere to go. The rest of it, which may be a passphrase, must not
    /// be taken for commands.
    Interrupted,
}

/// What came of the last thing that happened. Escaped.
pub(super) struct Notice {
    pub(super) good: bool,
    pub(super) text: String,
    since: Moment,
}

impl Desk {
    pub(super) fn new(home: &Path) -> Result<Self> {
        let control = Control::open(home)?;
        let mut desk = Self {
            home: home.to_owned(),
            overview: control.overview()?,
            now: control.now()?,
            announcer: Announcer::new(&control.pending()?),
            control,
            outage: None,
            doubts_seen: Vec::new(),
            tab: Tab::Queue,
            queue: List::default(),
            waiting_sets: 0,
            table: List::default(),
            open: None,
            panel: Panel::Browsing,
            notice: None,
            key: None,
            settling: true,
            roomy: false,
            leaving: false,
        };
        desk.look().map(|()| desk)
    }

    pub(super) fn tell(&mut self, text: &str) {
        self.notice = Some(Notice { good: true, text: visible(text), since: self.now });
    }

    pub(super) fn warn(&mut self, text: impl ToString) {
        self.notice =
            Some(Notice { good: false, text: visible(&text.to_string()), since: self.now });
    }

    pub(super) fn refresh(&mut self) {
        let Err(refusal) = self.look() else {
            self.outage = None;
            return;
        };
        (self.key, self.open, self.notice) = (None, None, None);
        (self.queue, self.table) = Default::default();
        if self.outage.is_none() {
            self.interrupt();
        }
        // State that has gone missing is to be brought back. "Run init" would be bad advice.
        if self.outage.is_none() || refusal.reason != Reason::NotInitialized {
            self.outage = Some(refusal);
        }
    }

    fn look(&mut self) -> Result<()> {
        if self.outage.is_some() {
            // What is there now may be another directory under the same name.
            self.control = Control::open(&self.home)?;
        }
        self.overview = self.control.overview()?;
        self.lock_if_due()?;

        let waiting = self.control.pending()?;
        self.announcer.update(&waiting);
        let was_empty = self.queue.rows.is_empty();
        if let Some(id) = self.queue.replace(waiting.iter().map(tabs::request).collect()) {
            self.request_ended(&id.into())?;
        } else if was_empty && !waiting.is_empty() {
            self.notice.take_if(|notice| notice.since.plus(NEWS) < self.now);
            self.select(|queue| queue.select(0));
        }

        let rows = self.tab.rows(&self.control, &self.overview.unknown_outcomes)?;
        self.waiting_sets = self.control.waiting_sets()?;
        let asks = matches!(self.panel, Panel::Ending | Panel::Confirming(_));
        if self.table.replace(rows).is_some() && asks {
            self.warn("It has ended already.");
            self.interrupt();
        }
        if self.tab == Tab::History {
            self.doubts_seen = self.overview.unknown_outcomes.iter().map(|call| call.seq).collect();
        }
        Ok(())
    }

    /// How many writes of unknown outcome the person has yet to look at.
    pub(super) fn new_doubts(&self) -> usize {
        let calls = self.overview.unknown_outcomes.iter();
        calls.filter(|call| !self.doubts_seen.contains(&call.seq)).count()
    }

    /// Nothing takes its place until the person moves on: they may be about to press a key for it.
    fn request_ended(&mut self, id: &ApprovalId) -> Result<()> {
        self.open = None;
        if self.tab == Tab::Queue {
            self.interrupt();
            let status = self.control.detail(id)?.listed.status;
            self.warn(ending(id, status));
        }
        Ok(())
    }

    fn interrupt(&mut self) {
        match self.panel {
            Panel::Signing(_) | Panel::Confirming(_) | Panel::Denying(_) => {
                self.panel = Panel::Interrupted
            }
            Panel::Ending | Panel::Observing { .. } => self.panel = Panel::Browsing,
            Panel::Browsing => self.settling = true,
            Panel::Help | Panel::Interrupted => {}
        }
    }

    /// Moves the queue's selection, and opens the request that it comes to.
    pub(super) fn select(&mut self, movement: impl FnOnce(&mut List)) {
        let before = self.queue.selected.clone();
        movement(&mut self.queue);
        let Some(id) = self.selected().filter(|_| self.queue.selected != before) else { return };
        self.open = None;
        self.settling |= self.tab == Tab::Queue;
        match self.control.detail(&id).map(|detail| (detail.listed.status, detail.open)) {
            Ok((Status::Pending, Some((request, _)))) => self.open = Some(Open::new(request)),
            Ok((status, _)) => self.warn(ending(&id, status)),
            // It stays selected, so that it can be denied.
            Err(refusal) => self.warn(refusal),
        }
    }

    /// The rows of the tab in view.
    pub(super) fn list(&self) -> &List {
        if self.tab == Tab::Queue { &self.queue } else { &self.table }
    }

    pub(super) fn selected(&self) -> Option<ApprovalId> {
        self.queue.selected.clone().map(Into::into)
    }

    pub(super) fn switch_to(&mut self, tab: Tab) {
        (self.tab, self.table) = (tab, List::default());
        self.settling = tab == Tab::Queue;
        self.refresh();
        self.table.select(0);
    }
}

fn ending(id: &ApprovalId, status: Status) -> String {
    match status {
        Status::Granted | Status::Spent => format!("{id} was approved elsewhere."),
        Status::Denied => format!("{id} was denied elsewhere."),
        Status::Released => format!("{id} no longer waits: a grant covers it."),
        Status::Expired => format!("{id} waited too long, and has expired."),
        Status::Withdrawn => format!("{id} was withdrawn: its call or its session ended."),
        _ => format!("{id} has changed: {}.", status.undecidable().detail),
    }
}
