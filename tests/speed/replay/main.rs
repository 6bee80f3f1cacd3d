//! How fast `policy diff --audit` replays an export. It fails below the target.

#![expect(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

mod export;

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::time::Instant;

use countersign_ledger::audit::ExportReader;

/// Entries a second.
const TARGET: f64 = 50_000.0;
const ROUNDS: usize = 3;

fn main() {
    let rate = measure("A team's policy", 1_000_000, "");
    measure("The same, on a short export", 100_000, "");
    measure(
        "With a rule that lets only identical calls share a verdict",
        20_000,
        export::NO_SHARING,
    );
    assert!(rate >= TARGET, "the target is {TARGET} entries a second");
}

/// Returns the median of entries a second, from reading the policies to the last line of the report.
fn measure(what: &str, entries: u32, more_rules: &str) -> f64 {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut out = BufWriter::new(file.as_file());
    let distinct = export::write(&mut out, entries.into());
    out.flush().unwrap();
    let megabytes = file.as_file().metadata().unwrap().len() / 1_000_000;
    let round = |_| {
        let began = Instant::now();
        let reader = ExportReader::new("export", BufReader::new(File::open(&file).unwrap()));
        let found = countersign_replay::replay(export::policies(more_rules), reader.unwrap(), None);
        let found = found.unwrap();
        let summary = found.lines().pop().unwrap();
        let rate = f64::from(entries) / began.elapsed().as_secs_f64();
        assert!(found.easier > 0 && found.harder > 0, "{summary}");
        (rate, found.calls, found.evaluated, summary)
    };
    let mut rounds: [_; ROUNDS] = std::array::from_fn(round);
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (rate, calls, evaluated, summary) = &rounds[ROUNDS / 2];
    println!(
        "{what}: {rate:.0} entries a second (from {:.0} to {:.0})",
        rounds[0].0,
        rounds[ROUNDS - 1].0
    );
    println!("  {entries} entries in {megabytes} MB, with {calls} calls");
    println!("  {distinct} calls are distinct, and {evaluated} were put to Cedar");
    println!("  {summary}");
    *rate
}
