//! Checking a whole set-up. Nothing here changes it, and no server is started.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod policy;
mod sign_ins;
mod state;

use countersign_clients::report::{Finding, Report, Status};
use countersign_clients::{Machine, checks};

pub fn examine(machine: &Machine) -> Vec<Finding> {
    let mut report = Report::default();
    let snapshot = state::examine(machine, &mut report);
    checks::examine(machine, snapshot.as_deref(), &mut report);
    report.findings.push(examine_sandbox());
    report.findings
}

/// Everything but `run` works without a sandbox, so its lack is no fault.
fn examine_sandbox() -> Finding {
    #[cfg(target_os = "linux")]
    let lack = countersign_confine::Bubblewrap::find().err().map(|refusal| refusal.detail);
    #[cfg(not(target_os = "linux"))]
    let lack = Some("Use Linux for runs, or guard your agent's tools with `install`.".to_owned());
    let (status, detail) = match lack {
        None => (Status::Ok, "bubblewrap works, so `run` can confine an agent"),
        Some(_) => (Status::Warning, "there is no sandbox here, so `run` will refuse to start"),
    };
    Finding { check: "sandbox", status, detail: detail.to_owned(), mend: lack }
}
