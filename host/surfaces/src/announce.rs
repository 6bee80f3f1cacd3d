//! Telling the person that something waits: by the bell, the terminal's title and a desktop
//! notification. None of them holds a request's arguments.

mod desktop;
mod output;
mod overlay;
mod settings;
mod terminal;
mod throttle;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use countersign_consent::ids::{ApprovalId, SessionId};
use countersign_consent::{Reason, Result};
use countersign_control::{Control, Listed};

use desktop::Desktop;
pub use settings::NotifySettings;
pub use terminal::Terminal;
use throttle::Throttle;

const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// Dropping it puts the terminal's title back.
pub struct Announcer {
    settings: NotifySettings,
    terminal: Arc<Terminal>,
    /// In a run, the bell and the title are for its own requests, and so show which terminal waits.
    session: Option<SessionId>,
    /// The requests that were waiting at the start. They count in the title, but are not announced.
    earlier: HashSet<ApprovalId>,
    bell: Throttle,
    desktop: Option<Desktop>,
}

impl Announcer {
    /// Makes the announcer of `review` or `web`, which may use the bell and the title at once.
    pub(crate) fn new(control: &Control) -> Result<Self> {
        let terminal = Arc::new(Terminal::default());
        terminal.take();
        Ok(Self::for_run(control, NotifySettings::from_environment()?, terminal, None))
    }

    /// Makes the announcer of a run. It uses the bell and the title only after [`Terminal::take`].
    pub fn for_run(
        control: &Control,
        settings: NotifySettings,
        terminal: Arc<Terminal>,
        session: Option<SessionId>,
    ) -> Self {
        let earlier = control.approvals.pending().into_iter().flatten().map(|it| it.id).collect();
        let desktop = settings.desktop.then(|| Desktop::find(control.home())).flatten();
        Self { settings, terminal, session, earlier, bell: Throttle::default(), desktop }
    }

    pub(crate) fn terminal(&self) -> Arc<Terminal> {
        self.terminal.clone()
    }

    /// Makes one announcement for all the new requests in the queue. Call it regularly, because a request
    /// that arrives soon after an announcement is held back until a later call.
    pub(crate) fn update(&mut self, control: &Control, waiting: &[Listed]) {
        let is_own = |it: &&Listed| self.session.as_ref().is_none_or(|own| *own == it.session);
        let mut later: Vec<_> =
            waiting.iter().filter(|it| !self.earlier.contains(&it.id)).collect();
        let mut rings = false;
        if !later.is_empty()
            && let Ok(now) = control.installation.now()
        {
            if let Some(desktop) = &self.desktop {
                desktop.notify(&later, now);
            }
            later.retain(is_own);
            rings = self.settings.bell && !self.bell.take_due(&later, now).is_empty();
        }
        let count = if self.settings.title { waiting.iter().filter(is_own).count() } else { 0 };
        self.terminal.announce(count, rings);
    }

    /// Goes on announcing, on a thread of its own, for as long as the process lives.
    pub fn watch(mut self, control: Arc<Control>) -> Result<()> {
        let watch = move || {
            // Listing the queue takes the write lock. Every new request is logged, so an empty queue
            // stays empty for as long as the log does not grow.
            let mut empty_at = None;
            loop {
                let length = control.installation.audit_length().ok();
                // A failure is passed over, because whatever the person or the agent does next reports it.
                if length != empty_at
                    && let Ok(waiting) = control.approvals.pending()
                {
                    self.update(&control, &waiting);
                    empty_at = length.filter(|_| waiting.is_empty());
                }
                std::thread::sleep(POLL_INTERVAL);
            }
        };
        let spawned = std::thread::Builder::new().spawn(watch);
        spawned.map(drop).map_err(|error| Reason::IoFailed.because(format!("no thread: {error}")))
    }
}

impl Drop for Announcer {
    fn drop(&mut self) {
        self.terminal.give_back();
    }
}
