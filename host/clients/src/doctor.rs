//! Checking a whole set-up. Nothing here changes it, and no server is started.

mod clients;
mod policy;
mod report;
mod state;

use crate::Machine;
use report::Report;
pub use report::{Finding, Status};

pub fn examine(machine: &Machine) -> Vec<Finding> {
    let mut report = Report::default();
    let snapshot = state::examine(machine, &mut report);
    clients::examine(machine, snapshot.as_deref(), &mut report);
    report.findings
}
