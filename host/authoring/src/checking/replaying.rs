//! `policy diff --audit`: opening the policies and the export that an author names.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use countersign_consent::Result;
use countersign_consent::time::Moment;
use countersign_disk::io_refusal;
use countersign_gate::explain::Workbench;
use countersign_ledger::audit::ExportReader;
use countersign_replay::{Policies, Replay};

use super::{PolicySource, Report};

/// The file `-` is the standard input.
pub fn replay(
    bench: &Workbench,
    old: &PolicySource,
    new: &PolicySource,
    export: &Path,
    since: Option<Moment>,
) -> Result<Replay> {
    // Both sides get the signed links, or a rule that neither has changed could seem to have.
    let links = bench.snapshot.links.clone();
    let policies = Policies { old: old.files(bench)?, new: new.files(bench)?, links };
    let name = export.to_string_lossy();
    if name == "-" {
        let reader = ExportReader::new("the standard input", io::stdin().lock())?;
        return countersign_replay::replay(policies, reader, since);
    }
    let file =
        File::open(export).map_err(|error| io_refusal(format!("cannot read {name}"), &error));
    countersign_replay::replay(policies, ExportReader::new(&name, BufReader::new(file?))?, since)
}

impl Report for Replay {
    fn lines(&self) -> Vec<String> {
        Replay::lines(self)
    }

    fn outcome(&self) -> Result<()> {
        Replay::outcome(self)
    }
}
