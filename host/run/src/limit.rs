//! A limit on how many of something the agent can have the host hold at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use countersign_consent::{Reason, Result, ensure};

pub(crate) struct Limit {
    most: usize,
    /// What is counted, in the plural.
    what: &'static str,
    taken: Arc<AtomicUsize>,
}

/// One of those that a [`Limit`] counts. Dropping it makes room for another.
pub(crate) struct Slot(Arc<AtomicUsize>);

impl Limit {
    pub(crate) fn new(most: usize, what: &'static str) -> Self {
        Self { most, what, taken: Arc::default() }
    }

    pub(crate) fn take(&self) -> Result<Slot> {
        let taken_before = self.taken.fetch_add(1, Ordering::SeqCst);
        let slot = Slot(self.taken.clone());
        ensure!(
            taken_before < self.most,
            Reason::TooManyCalls,
            format!("a run may have {} {} at once. Let one end first.", self.most, self.what)
        );
        Ok(slot)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
