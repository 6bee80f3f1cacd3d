//! Telling the person that something waits: by the bell, the terminal's title and a desktop
//! notification. None of them holds a request's arguments.

mod desktop;
mod means;
mod output;
mod overlay;
mod pace;
mod terminal;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use countersign_consent::ids::{ApprovalId, SessionId};
use countersign_consent::{Reason, Result};
use countersign_control::{Control, Listed};

use desktop::Desktop;
pub use means::Means;
use pace::Pace;
pub use terminal::Terminal;

const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// Dropping it puts the terminal's title back.
pub struct Announcer {
    means: Means,
    terminal: Arc<Terminal>,
    /// In a run, the bell and the title are for its own requests, and so show which terminal waits.
    session: Option<SessionId>,
    /// The requests that were waiting at the start. They are counted, but are no news.
    earlier: HashSet<ApprovalId>,
    bell: Pace,
    desktop: Option<Desktop>,
}

impl Announcer {
    /// For a surface, which has the terminal from now on.
    pub(crate) fn new(control: &Control) -> Result<Self> {
        let terminal = Arc::new(Terminal::default());
        terminal.take();
        Ok(Self::for_run(control, Means::from_environment()?, terminal, None))
    }

    /// For a run, which takes the terminal and gives it back as it goes.
    pub fn for_run(
        control: &Control,
        means: Means,
        terminal: Arc<Terminal>,
        session: Option<SessionId>,
    ) -> Self {
        let earlier = control.approvals.pending().into_iter().flatten().map(|it| it.id).collect();
        let desktop = means.desktop.then(|| Desktop::find(control.home())).flatten();
        Self { means, terminal, session, earlier, bell: Pace::default(), desktop }
    }

    pub(crate) fn terminal(&self) -> Arc<Terminal> {
        self.terminal.clone()
    }

    /// Announces whatever is new in the queue, once however many there are. Call it regularly, since
    /// news that comes soon after other news is kept for later.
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
            rings = self.means.bell && !self.bell.take_due(&later, now).is_empty();
        }
        let count = if self.means.title { waiting.iter().filter(is_own).count() } else { 0 };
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
