//! The benchmark: `cargo bench --bench speed [-- PART…]`. docs/speed.md has its method and figures.
//!
//! It prints each target as met or missed, and fails only if a call does not give its echo, or a
//! script fails.

mod calls;
mod client;
mod echo;
mod installation;
mod report;
mod rivals;
mod run;
mod volume;
mod waits;

use std::path::Path;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Part = fn(&Path) -> Result<()>;

const PARTS: [(&str, Part); 5] = [
    ("calls", calls::against_rivals),
    ("waits", waits::measure),
    ("load", calls::under_load),
    ("volume", volume::measure),
    ("run", run::measure),
];

fn main() -> Result<()> {
    let mut wanted: Vec<String> = std::env::args().skip(1).collect();
    if wanted == [echo::FLAG] {
        return echo::serve();
    }
    wanted.retain(|word| word != "--bench");
    if let Some(word) = wanted.iter().find(|word| PARTS.iter().all(|(name, _)| name != word)) {
        return Err(
            format!("no part `{word}`: there are calls, waits, load, volume and run").into()
        );
    }
    for (name, part) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("{name}");
            // On the build's disk, since the system's temporary folder may be in memory.
            let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
            part(&folder.path().canonicalize()?)?;
        }
    }
    Ok(())
}
