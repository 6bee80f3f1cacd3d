//! What a tab can tell the person, and how it holds back keys that were meant for another screen.

use std::time::Duration;

use countersign_consent::text::visible;
use countersign_consent::time::{Moment, Seconds};

/// How long no key must be pressed before a screen that has changed accepts input.
const STILLNESS: Duration = Duration::from_millis(350);
/// Longer than the gap between the repeats of a key that is held down, and shorter than the gap
/// between two presses.
const REPEAT_GAP: Duration = Duration::from_millis(120);
/// A notice that is older than this is cleared when a new request arrives.
const NOTICE_LIFETIME: Seconds = Seconds(10);

pub(super) struct Feedback {
    pub(super) notice: Option<Notice>,
    /// While this is set, letters and Enter are ignored. It is cleared once no key has been pressed
    /// for this long.
    pub(super) stillness: Option<Duration>,
    /// While this is set, keys are discarded until Enter, so that the rest of a passphrase is not
    /// run as commands.
    pub(super) is_interrupted: bool,
    pub(super) now: Moment,
}

/// A message about the last action or event. Its text is already escaped.
pub(super) struct Notice {
    pub(super) is_success: bool,
    pub(super) text: String,
    since: Moment,
}

impl Feedback {
    /// Keys that were typed before the first frame are ignored.
    pub(super) fn new(now: Moment) -> Self {
        Self { notice: None, stillness: Some(STILLNESS), is_interrupted: false, now }
    }

    pub(super) fn notify(&mut self, text: &str) {
        self.notice = Some(Notice { is_success: true, text: visible(text), since: self.now });
    }

    pub(super) fn warn(&mut self, text: impl ToString) {
        let text = visible(&text.to_string());
        self.notice = Some(Notice { is_success: false, text, since: self.now });
    }

    pub(super) fn warn_expired(&mut self, limit: Seconds) {
        self.warn(format!("Nothing was signed: it was shown over {limit} ago. Here it is again."));
    }

    pub(super) fn clear_old_notice(&mut self) {
        self.notice.take_if(|notice| notice.since.plus(NOTICE_LIFETIME) < self.now);
    }

    /// Call this when the screen changes under the person.
    pub(super) fn ignore_keys(&mut self) {
        self.stillness = Some(STILLNESS);
    }

    /// Like [`Self::ignore_keys`], but only until a key that is held down has been let go.
    pub(super) fn ignore_repeats(&mut self) {
        self.stillness = self.stillness.max(Some(REPEAT_GAP));
    }

    pub(super) fn is_ignoring_keys(&self) -> bool {
        self.stillness.is_some()
    }

    /// Call this when what the person was typing into has ended.
    pub(super) fn interrupt(&mut self) {
        self.is_interrupted = true;
    }
}
