//! The UI's state, and how it is reloaded from the ledger.

use std::path::{Path, PathBuf};

use countersign_consent::admit::Status;
use countersign_consent::ids::ApprovalId;
use countersign_consent::text::visible;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Reason, Refusal, Result};
use countersign_control::{Control, Overview, Signer};

use super::list::List;
use super::panel::Panel;
use super::request::RequestView;
use super::tabs::{self, Tab};
use crate::announce::Announcer;

/// A notice that is older than this is cleared when a new request arrives.
const NOTICE_LIFETIME: Seconds = Seconds(10);

pub(super) struct ReviewState {
    home: PathBuf,
    pub(super) control: Control,
    pub(super) overview: Overview,
    pub(super) now: Moment,
    /// Why the state directory cannot be read. While this is set, the UI keeps no request and no
    /// key.
    pub(super) state_error: Option<Refusal>,
    announcer: Announcer,
    /// The audit entries of the unknown-outcome writes that the person has seen in the History tab.
    seen_unknown_outcomes: Vec<u64>,
    pub(super) tab: Tab,
    pub(super) queue: List,
    /// How many drafts and proposals of read sets wait.
    pub(super) waiting_sets: usize,
    /// The rows of whichever other tab is in view.
    pub(super) table: List,
    /// The selected request.
    pub(super) open: Option<RequestView>,
    pub(super) panel: Panel,
    pub(super) notice: Option<Notice>,
    pub(super) key: Option<UnlockedKey>,
    /// Set when the screen changes under the person, and cleared once they stop typing. Meanwhile
    /// keys are ignored, because they were meant for the previous screen.
    pub(super) ignoring_keys: bool,
    /// Whether the last frame had room for what a person must see to sign.
    pub(super) fits_signing: bool,
    pub(super) quitting: bool,
}

/// The unsealed key, which is dropped at `until` or when the generation changes.
pub(super) struct UnlockedKey {
    pub(super) signer: Signer,
    pub(super) generation: u64,
    pub(super) until: Moment,
}

/// A message about the last action or event. Its text is already escaped.
pub(super) struct Notice {
    pub(super) is_success: bool,
    pub(super) text: String,
    since: Moment,
}

impl ReviewState {
    pub(super) fn new(home: &Path) -> Result<Self> {
        let control = Control::open(home)?;
        let mut state = Self {
            home: home.to_owned(),
            overview: control.installation.overview()?,
            now: control.installation.now()?,
            announcer: Announcer::new(&control.approvals.pending()?),
            control,
            state_error: None,
            seen_unknown_outcomes: Vec::new(),
            tab: Tab::Queue,
            queue: List::default(),
            waiting_sets: 0,
            table: List::default(),
            open: None,
            panel: Panel::Browsing,
            notice: None,
            key: None,
            ignoring_keys: true,
            fits_signing: false,
            quitting: false,
        };
        state.reload().map(|()| state)
    }

    pub(super) fn notify(&mut self, text: &str) {
        self.notice = Some(Notice { is_success: true, text: visible(text), since: self.now });
    }

    pub(super) fn warn(&mut self, text: impl ToString) {
        self.notice =
            Some(Notice { is_success: false, text: visible(&text.to_string()), since: self.now });
    }

    pub(super) fn refresh(&mut self) {
        let Err(refusal) = self.reload() else {
            self.state_error = None;
            return;
        };
        (self.key, self.open, self.notice) = (None, None, None);
        (self.queue, self.table) = Default::default();
        if self.state_error.is_none() {
            self.interrupt();
        }
        // Keep the first error if the state has disappeared. The later one advises `init`, when the
        // person should restore it.
        if self.state_error.is_none() || refusal.reason != Reason::NotInitialized {
            self.state_error = Some(refusal);
        }
    }

    fn reload(&mut self) -> Result<()> {
        if self.state_error.is_some() {
            // Open it again, because the directory may have been replaced.
            self.control = Control::open(&self.home)?;
        }
        self.overview = self.control.installation.overview()?;
        self.lock_if_due()?;

        let waiting = self.control.approvals.pending()?;
        self.announcer.update(&waiting);
        let was_empty = self.queue.rows.is_empty();
        if let Some(id) = self.queue.replace(waiting.iter().map(tabs::request).collect()) {
            self.request_ended(&id.into())?;
        } else if was_empty && !waiting.is_empty() {
            self.notice.take_if(|notice| notice.since.plus(NOTICE_LIFETIME) < self.now);
            self.select(|queue| queue.select(0));
        }

        let rows = self.tab.rows(&self.control, &self.overview.unknown_outcomes)?;
        self.waiting_sets = self.control.read_sets.count_waiting()?;
        let is_confirming = matches!(self.panel, Panel::ConfirmingEnd | Panel::SetReview(_));
        if self.table.replace(rows).is_some() && is_confirming {
            self.warn("It has ended already.");
            self.interrupt();
        }
        if self.tab == Tab::History {
            self.seen_unknown_outcomes =
                self.overview.unknown_outcomes.iter().map(|call| call.seq).collect();
        }
        Ok(())
    }

    /// Drops the unsealed key when its time is up, or after a pause, a restore or a key change.
    pub(super) fn lock_if_due(&mut self) -> Result<()> {
        self.now = self.control.installation.now()?;
        let (now, generation) = (self.now, self.overview.generation);
        if self.key.as_ref().is_some_and(|key| now >= key.until || key.generation != generation) {
            self.key = None;
        }
        Ok(())
    }

    /// How many writes of unknown outcome the person has yet to look at.
    pub(super) fn unseen_unknown_outcomes(&self) -> usize {
        let calls = self.overview.unknown_outcomes.iter();
        calls.filter(|call| !self.seen_unknown_outcomes.contains(&call.seq)).count()
    }

    /// Reports that the selected request ended elsewhere. No other request is selected in its
    /// place, because the person may be about to press a key that was meant for this one.
    fn request_ended(&mut self, id: &ApprovalId) -> Result<()> {
        self.open = None;
        if self.tab == Tab::Queue {
            self.interrupt();
            let status = self.control.approvals.detail(id)?.listed.status;
            self.warn(describe_ending(id, status));
        }
        Ok(())
    }

    fn interrupt(&mut self) {
        match self.panel {
            Panel::Signing(_) | Panel::SetReview(_) | Panel::Denying(_) => {
                self.panel = Panel::Interrupted
            }
            Panel::ConfirmingEnd | Panel::LoadingSet { .. } => self.panel = Panel::Browsing,
            Panel::Classifying => (self.panel, self.ignoring_keys) = (Panel::Browsing, true),
            Panel::Browsing => self.ignoring_keys = true,
            Panel::Help | Panel::Interrupted => {}
        }
    }

    /// Moves the queue's selection, and opens the newly selected request.
    pub(super) fn select(&mut self, movement: impl FnOnce(&mut List)) {
        let before = self.queue.selected.clone();
        movement(&mut self.queue);
        let Some(id) = self.selected().filter(|_| self.queue.selected != before) else { return };
        self.open = None;
        self.ignoring_keys |= self.tab == Tab::Queue;
        match self.control.approvals.detail(&id).map(|detail| (detail.listed.status, detail.open)) {
            Ok((Status::Pending, Some((request, _)))) => {
                self.open = Some(RequestView::new(request))
            }
            Ok((status, _)) => self.warn(describe_ending(&id, status)),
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
        self.ignoring_keys = tab == Tab::Queue;
        self.refresh();
        self.table.select(0);
    }
}

fn describe_ending(id: &ApprovalId, status: Status) -> String {
    match status {
        Status::Granted | Status::Spent => format!("{id} was approved elsewhere."),
        Status::Denied => format!("{id} was denied elsewhere."),
        Status::Released => {
            format!("{id} no longer waits: a grant covers it, or its tool was classified.")
        }
        Status::Expired => format!("{id} waited too long, and has expired."),
        Status::Withdrawn => format!("{id} was withdrawn: its call or its session ended."),
        _ => format!("{id} has changed: {}.", status.undecidable().detail),
    }
}
