//! Reading, verifying and exporting the audit log.

use std::io::Write;
use std::sync::Arc;

use countersign_consent::Result;
use countersign_ledger::ControlLedger;
use countersign_ledger::audit::{Entry, Filter, Report};

pub struct AuditLog {
    pub(crate) ledger: Arc<dyn ControlLedger>,
}

impl AuditLog {
    /// Oldest first.
    pub fn entries(&self, filter: &Filter) -> Result<Vec<Entry>> {
        self.ledger.audit_entries(filter)
    }

    pub fn verify(&self) -> Result<Report> {
        self.ledger.verify_audit()
    }

    /// Returns the number of entries written.
    pub fn export(&self, out: &mut dyn Write) -> Result<u64> {
        self.ledger.export_audit(out)
    }
}
