//! The checks of the state directory and what is in it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use countersign_clients::Machine;
use countersign_clients::report::Report;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{count, listed, quoted};
use countersign_consent::{Digest, Reason, Refusal, Result};
use countersign_control::{Control, PluginSource, PluginStatus, Proposal};
use countersign_ledger::StateDir;

use crate::{policy, sign_ins};

const TRUST: &str = "Run `countersign trust`, which shows the change before you sign it.";
const RESTORE: &str = "Bring back a backup with `countersign restore FILE`.";

/// Returns the snapshot in force, if it can be read.
pub(crate) fn examine(machine: &Machine, report: &mut Report) -> Option<Arc<Snapshot>> {
    let home = Path::new(&machine.state);
    let opened = Control::open(home).and_then(|control| {
        let (lineage, snapshot) = (control.installation.lineage()?, control.snapshots.current()?);
        Ok((control, StateDir::open(home)?, lineage, snapshot))
    });
    let is_absent = opened.as_ref().is_err_and(|refusal| refusal.reason == Reason::NotInitialized);
    report.check("state", |report| {
        if is_absent {
            let detail = format!("Countersign is not set up in {}", home.display());
            report.fault(detail, "Run `countersign init`, or set COUNTERSIGN_HOME to where it is.");
        } else {
            permissions(home, report);
        }
        format!("{} is yours alone", home.display())
    });
    if is_absent {
        return None;
    }
    report.check("database", |report| {
        let _ = opened.as_ref().inspect_err(|refusal| refused(report, refusal, remedy(refusal)));
        "it opens, agrees with its mirror, and holds a snapshot that you signed".to_owned()
    });
    let (control, dir, lineage, snapshot) = opened.ok()?;

    report.check("writing", |report| {
        if let Err(refusal) = control.installation.check_writable() {
            refused(report, &refusal, remedy(&refusal));
        }
        "calls and decisions can be recorded".to_owned()
    });
    report.check("key", |report| {
        if let Err(refusal) = control.key.check() {
            refused(
                report,
                &refusal,
                "Run `countersign restore FILE` or `countersign key recover`.",
            );
        }
        format!("{} is sealed in its file", lineage.key.id())
    });
    report.check("audit", |report| {
        let verified = control.audit.verify();
        let entries =
            verified.inspect_err(|r| refused(report, r, RESTORE)).map_or(0, |v| v.entries);
        format!("the log verifies, up to entry {entries}")
    });
    report.check("pause", |report| {
        if lineage.paused {
            report.fault("every call is refused, since it was paused", "Run `countersign resume`.");
        }
        "calls are not paused".to_owned()
    });
    let proposal = control.snapshots.preview();
    report.check("trust", |report| {
        edits(&proposal, report);
        "your settings and policies are the ones in force".to_owned()
    });
    if let Ok(proposal) = &proposal {
        report.check("policy", |report| {
            policy::examine(machine, proposal, report);
            "`policy check` finds nothing, and every policy file is loaded".to_owned()
        });
    }
    report.check("plugins", |report| {
        plugins(&control, &dir, &snapshot, report);
        format!(
            "{} and {} pinned, each as this binary or your file has it",
            count(snapshot.plugins.len(), "plugin"),
            count(snapshot.tables.len(), "table")
        )
    });
    sign_ins::examine(&control, report);
    Some(snapshot)
}

/// A refusal's detail often ends with its remedy, which is then not said twice.
fn refused(report: &mut Report, refusal: &Refusal, mend: &str) {
    let detail = refusal.detail.strip_suffix(mend).unwrap_or(&refusal.detail);
    report.fault(format!("{}: {}", refusal.reason, detail.trim_end()), mend);
}

fn remedy(refusal: &Refusal) -> &'static str {
    match refusal.reason {
        Reason::HostOutdated => "Upgrade this binary.",
        Reason::StoreBusy => "Try again.",
        Reason::IoFailed | Reason::StoreFull => {
            "Check its disk's space, and who may use its files."
        }
        _ => RESTORE,
    }
}

fn permissions(home: &Path, report: &mut Report) {
    let keys = home.join(StateDir::KEYS).read_dir().into_iter().flatten().flatten();
    let private = [home.to_owned(), home.join("countersign.db")];
    for path in private.into_iter().chain(keys.map(|key| key.path())) {
        let Ok(found) = path.metadata() else { continue };
        let word = shell_words::quote(&path.to_string_lossy()).into_owned();
        if found.uid() != rustix::process::geteuid().as_raw() {
            let mend = "Run Countersign as that user, or make it yours with `chown`.";
            report.fault(format!("{} belongs to another user", path.display()), mend);
        }
        if found.mode() & 0o077 != 0 {
            let detail = format!("{} is open to other users", path.display());
            report.fault(detail, format!("Run `chmod go= {word}`."));
        }
    }
}

fn edits(proposal: &Result<Proposal>, report: &mut Report) {
    match proposal {
        Err(refusal) => refused(report, refusal, "Mend that, and run `countersign trust`."),
        Ok(Proposal { changes, .. }) => {
            // The pins have a check of their own.
            let is_pin = |part: &str| part == "plugins" || part.starts_with(StateDir::TABLES);
            let parts: Vec<_> = changes.iter().map(|d| &d.path).filter(|p| !is_pin(p)).collect();
            if !parts.is_empty() {
                report.fault(format!("these edits are not in force: {}", listed(parts)), TRUST);
            }
        }
    }
}

fn plugins(control: &Control, dir: &StateDir, snapshot: &Snapshot, report: &mut Report) {
    for (name, pin) in &snapshot.plugins {
        let copy = dir.read(&StateDir::trusted_file(pin)).ok().flatten();
        if copy.map(Digest::of) != Some(*pin) {
            report.fault(format!("the trusted copy of {} is lost or changed", quoted(name)), TRUST);
        }
    }
    let listing =
        control.snapshots.plugins().inspect_err(|refusal| refused(report, refusal, TRUST));
    for plugin in listing.unwrap_or_default() {
        let (problem, mend) = match (plugin.status, plugin.source) {
            (PluginStatus::Trusted, _) => continue,
            (PluginStatus::Untrusted, _) => ("has never been trusted", TRUST),
            (PluginStatus::Missing, _) => ("is pinned, but its file is gone", TRUST),
            (PluginStatus::Changed, PluginSource::Added) => {
                ("is pinned at another version than its file", TRUST)
            }
            (PluginStatus::Changed, PluginSource::Bundled) => (
                "is pinned at another version than this binary has, so it is out of date",
                "Run `countersign trust` to move to this binary's version, then renew your grants.",
            ),
        };
        report.fault(format!("{} {problem}", quoted(&plugin.name)), mend);
    }
}
