//! Checking a whole set-up. Nothing here changes it, and no server is started.

mod clients;
mod state;

use serde::Serialize;

use crate::Machine;

countersign_consent::words! {
    Status {
        Ok = "ok",
        /// Worth knowing, and perhaps meant.
        Warning = "warning",
        Fault = "fault",
    }
}

/// Its text is not yet escaped.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What was checked: a part of the state, a client, or `hooks`.
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
    /// What to do about it.
    pub mend: Option<String>,
}

pub fn examine(machine: &Machine) -> Vec<Finding> {
    let mut report = Report::default();
    let snapshot = state::examine(machine, &mut report);
    clients::examine(machine, snapshot.as_deref(), &mut report);
    report.findings
}

#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    /// What the next findings are about.
    check: &'static str,
}

impl Report {
    /// Runs one check. If it finds nothing amiss, what it returns is noted as being well.
    fn check(&mut self, check: &'static str, look: impl FnOnce(&mut Self) -> String) {
        self.check = check;
        let before = self.findings.len();
        let detail = look(self);
        if self.findings.len() == before {
            self.findings.push(Finding { check, status: Status::Ok, detail, mend: None });
        }
    }

    fn add(&mut self, status: Status, detail: impl Into<String>, mend: impl Into<String>) {
        let (check, detail, mend) = (self.check, detail.into(), Some(mend.into()));
        self.findings.push(Finding { check, status, detail, mend });
    }

    fn fault(&mut self, detail: impl Into<String>, mend: impl Into<String>) {
        self.add(Status::Fault, detail, mend);
    }

    fn warn(&mut self, detail: impl Into<String>, mend: impl Into<String>) {
        self.add(Status::Warning, detail, mend);
    }
}
