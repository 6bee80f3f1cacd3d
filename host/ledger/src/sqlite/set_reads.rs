//! Checking a read from a set while it runs, and storing how it ended.

use countersign_consent::ids::SessionId;
use countersign_consent::readset::confirm::Readable;
use countersign_consent::readset::receipt::Attempt;
use countersign_consent::{Reason, Result, ensure};

use super::tx::Tx;
use crate::calls::ReadEnding;
use crate::view::Revision;

pub(super) fn readable(tx: &Tx, session: &SessionId) -> Result<Readable> {
    tx.check_not_paused()?;
    tx.readable(session)
}

/// Of the revision, only the snapshot has to be the same: a grant that comes or goes meanwhile has
/// nothing to do with a read set.
pub(super) fn check(tx: &Tx, attempt: &Attempt, judged_under: Revision) -> Result<()> {
    readable(tx, &attempt.session)?.check_still_valid(&attempt.handle, &attempt.turn)?;
    ensure!(
        tx.revision().snapshot == judged_under.snapshot,
        Reason::WorldMoved,
        "settings or policies changed during this read. Read it again."
    );
    Ok(())
}

pub(super) fn finish(tx: &Tx, attempt: &Attempt, ending: ReadEnding) -> Result<()> {
    match ending {
        ReadEnding::Value { terms, value, judged_under } => {
            check(tx, attempt, judged_under)?;
            let receipt = tx.receipt_key()?.seal(attempt, terms, value);
            tx.finish_set_read(attempt.seq, Ok(&receipt))
        }
        ReadEnding::Failed(reason) => tx.finish_set_read(attempt.seq, Err(reason)),
    }
}
