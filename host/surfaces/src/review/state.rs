//! The UI's state, and how it is reloaded from the ledger.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use countersign_consent::{Reason, Refusal, Result};
use countersign_control::{Control, Overview};

use super::feedback::Feedback;
use super::passphrase::PassphraseInput;
use super::queue::Queue;
use super::tabs::Tab;
use super::unlocked_key::UnlockedKey;
use super::view::{Context, Mode, View};
use crate::announce::Announcer;

pub(super) struct ReviewState {
    home: PathBuf,
    pub(super) control: Control,
    pub(super) overview: Overview,
    /// Why the state directory cannot be read. While this is set, the UI keeps no key and decides
    /// nothing. It keeps what was selected and typed.
    pub(super) state_error: Option<Refusal>,
    announcer: Announcer,
    /// The audit entries of the unknown-outcome writes that the person has seen in the History tab.
    seen_unknown_outcomes: Vec<u64>,
    pub(super) tab: Tab,
    pub(super) queue: Queue,
    /// The views of the other tabs.
    views: HashMap<Tab, Box<dyn View>>,
    /// How many drafts and proposals of read sets wait.
    pub(super) waiting_sets: usize,
    pub(super) feedback: Feedback,
    pub(super) is_showing_help: bool,
    pub(super) passphrase: PassphraseInput,
    /// Enter was pressed. One more frame is drawn first, since unsealing the key takes a moment.
    pub(super) submitted: bool,
    /// Whether the last frame asked for a signature.
    pub(super) was_signing: bool,
    pub(super) key: Option<UnlockedKey>,
    /// Whether the last frame had room for what a person must see to sign.
    pub(super) fits_signing: bool,
    pub(super) quitting: bool,
}

impl ReviewState {
    pub(super) fn new(home: &Path) -> Result<Self> {
        let control = Control::open(home)?;
        let mut state = Self {
            home: home.to_owned(),
            overview: control.installation.overview()?,
            feedback: Feedback::new(control.installation.now()?),
            announcer: Announcer::new(&control)?,
            control,
            state_error: None,
            seen_unknown_outcomes: Vec::new(),
            tab: Tab::Queue,
            queue: Queue::default(),
            views: Tab::ALL.iter().filter_map(|tab| Some((*tab, tab.view()?))).collect(),
            waiting_sets: 0,
            is_showing_help: false,
            passphrase: PassphraseInput::default(),
            submitted: false,
            was_signing: false,
            key: None,
            fits_signing: false,
            quitting: false,
        };
        state.reload().map(|()| state)
    }

    pub(super) fn view(&self) -> &dyn View {
        self.views.get(&self.tab).map_or(&self.queue as &dyn View, Box::as_ref)
    }

    pub(super) fn with_view<T>(&mut self, act: impl FnOnce(&mut dyn View, &mut Context) -> T) -> T {
        let Self { control, overview, feedback, views, queue, tab, fits_signing, .. } = self;
        let context = &mut Context { control, overview, feedback, fits_signing: *fits_signing };
        match views.get_mut(tab) {
            Some(view) => act(view.as_mut(), context),
            None => act(queue, context),
        }
    }

    /// Lets the tab in view do its slow work. Returns whether there was any.
    pub(super) fn work_if_due(&mut self) -> bool {
        let has_worked =
            self.state_error.is_none() && self.with_view(|view, context| view.work(context));
        if has_worked {
            self.refresh();
        }
        has_worked
    }

    pub(super) fn refresh(&mut self) {
        let Err(refusal) = self.reload() else {
            // The tab comes back into view. Text that is being typed must not lose a character.
            let is_typing = !matches!(self.view().mode(), Mode::Browsing | Mode::Asking);
            if self.state_error.take().is_some() && !is_typing {
                self.feedback.ignore_keys();
            }
            return;
        };
        self.key = None;
        if self.state_error.is_none() {
            self.feedback.notice = None;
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
        self.waiting_sets = self.control.read_sets.count_waiting()?;

        let waiting = self.control.approvals.pending()?;
        self.announcer.update(&self.control, &waiting);
        // Behind another tab, the queue must neither replace that tab's notice nor hold back its keys.
        let unseen = &mut Feedback::new(self.feedback.now);
        let feedback = if self.tab == Tab::Queue { &mut self.feedback } else { unseen };
        let (control, overview, fits_signing) = (&self.control, &self.overview, self.fits_signing);
        self.queue.update(waiting, &mut Context { control, overview, feedback, fits_signing });

        self.with_view(|view, context| view.reload(context))?;
        if self.tab == Tab::History {
            self.seen_unknown_outcomes =
                self.overview.unknown_outcomes.iter().map(|call| call.seq).collect();
        }
        Ok(())
    }

    /// Drops the unsealed key when its time is up, or after a pause, a restore or a key change.
    pub(super) fn lock_if_due(&mut self) -> Result<()> {
        self.feedback.now = self.control.installation.now()?;
        let (now, generation) = (self.feedback.now, self.overview.generation);
        self.key.take_if(|key| now >= key.until || key.generation != generation);
        Ok(())
    }

    /// How many writes of unknown outcome the person has yet to look at.
    pub(super) fn unseen_unknown_outcomes(&self) -> usize {
        let calls = self.overview.unknown_outcomes.iter();
        calls.filter(|call| !self.seen_unknown_outcomes.contains(&call.seq)).count()
    }

    pub(super) fn switch_to(&mut self, tab: Tab) {
        (self.tab, self.feedback.stillness) = (tab, None);
        if tab == Tab::Queue {
            self.feedback.ignore_keys();
        }
        self.with_view(|view, _| view.entered());
        self.refresh();
    }
}
