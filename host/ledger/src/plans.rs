//! The parts of a provider's write that come before and after its commit: the read that prepares it,
//! and the steps of a plan that has several.
//!
//! ```text
//! sent_steps ─▶ record_preparation ─▶ commit ─▶ (start_step ─▶ send ─▶ end_step)… ─▶ receipt
//! ```

use countersign_consent::sequence::{PlacedStep, SentStep};
use countersign_consent::{Digest, Result};

use crate::calls::{CallRecord, Receipt};

/// Each method is one transaction.
pub trait Plans {
    /// Logs that a provider is about to read for this call, whose effects are to be only its reads. This
    /// spends nothing. Returns false, and logs nothing, where a commit would be out of date.
    fn record_preparation(&self, reads: &CallRecord) -> Result<bool>;

    /// The steps that calls with this key have sent, in the order of sending. They are forgotten once
    /// such a call has the receipt [`Receipt::Done`]. Refuses while another call is sending them.
    fn sent_steps(&self, call: &Digest) -> Result<Vec<SentStep>>;

    /// Notes, durably, that the committed write `entry` is about to send this step. `earlier` is what
    /// [`Self::sent_steps`] gave when it was planned. Refuses if another call has changed that since, and
    /// during a pause.
    fn start_step(&self, entry: u64, step: &PlacedStep, earlier: &[SentStep]) -> Result<()>;

    /// Records, durably, how a step went. Until then its outcome is unknown.
    fn end_step(&self, entry: u64, step: &PlacedStep, receipt: Receipt) -> Result<()>;
}
