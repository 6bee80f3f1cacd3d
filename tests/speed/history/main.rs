//! Measures searches of an audit log of a million entries. It needs only the ledger crate:
//!
//! ```sh
//! cargo bench --package countersign-ledger --bench history
//! ```

mod installation;

use std::error::Error;
use std::time::{Duration, Instant};

use countersign_consent::effect::Resource;
use countersign_consent::time::Moment;
use countersign_ledger::StateDir;
use countersign_ledger::audit::{Filter, Found};

use installation::{Installation, PROJECT, RARE_FILE, STEP_MS};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ENTRIES: u64 = 1_000_000;
/// A page of the web surface, and the entry that shows whether there is another.
const LIMIT: usize = 51;
const ROUNDS: usize = 9;
const TARGET: Duration = Duration::from_millis(200);

fn searches(start: Moment) -> Vec<(&'static str, Filter)> {
    let all = || Filter { limit: Some(LIMIT), ..Filter::default() };
    let text = |text: &str| Filter { text: text.to_owned(), ..all() };
    let some = |text: &str| Some(text.to_owned());
    let time_of = |entry: u64| Some(Moment(start.0 + entry * STEP_MS));
    let path = |path: String| Some(Resource::Path(path));
    vec![
        ("The newest page", all()),
        ("A page near the start", Filter { last_entry: Some(2000), ..all() }),
        ("A very common word", text("read")),
        ("A rare word", text(RARE_FILE)),
        ("A word in no entry", text("nowhere")),
        ("One letter, common", text("e")),
        ("One letter, in no entry", text("%")),
        ("Two letters, in no entry", text("sz")),
        ("Non-ASCII, rare", text("RÉSUMÉ")),
        ("Two common words, never together", text(".rs .ts")),
        ("Eight common words and a rare one", text("/ e s r c home ada work quarterly")),
        ("Eight common words, never together", text("/ e s r c home .rs .ts")),
        ("A file by name", Filter { file_name: some(RARE_FILE), ..all() }),
        ("A file by path", Filter { resource: path(format!("{PROJECT}/{RARE_FILE}")), ..all() }),
        ("A folder, by an agent that is absent", {
            Filter { resource: path(PROJECT.to_owned()), actor: some("Claude"), ..all() }
        }),
        ("An agent and a server, never together", {
            Filter { actor: some("codex"), server: some("files"), ..all() }
        }),
        ("A rare outcome", Filter { outcome: some("outcome-unknown"), ..all() }),
        ("An hour, long ago", Filter { since: time_of(9000), until: time_of(9120), ..all() }),
        (
            "Every field",
            Filter {
                file_name: some("src"),
                actor: some("claude"),
                server: some("files"),
                outcome: some("allowed"),
                since: time_of(0),
                until: time_of(ENTRIES - 1000),
                ..text("update abc")
            },
        ),
    ]
}

/// Opens the ledger afresh, as `audit list` does, so that nothing is remembered from another search.
fn search(installation: &Installation, filter: &Filter) -> Result<(Duration, Vec<Found>)> {
    let began = Instant::now();
    let found = countersign_ledger::open_control(installation.home())?.search_audit(filter)?;
    Ok((began.elapsed(), found))
}

fn ms(time: Duration) -> String {
    format!("{:.1}", time.as_secs_f64() * 1000.0)
}

fn main() -> Result<()> {
    let installation = Installation::new()?;
    let searches = searches(installation.start);
    // The entries are judged as they are written, which gives what a scan would find.
    let mut expected = vec![Vec::new(); searches.len()];
    installation.add_entries(ENTRIES, |entry| {
        for ((_, filter), expected) in searches.iter().zip(&mut expected) {
            expected.extend(filter.matches(entry).then_some(entry.seq));
        }
    })?;

    let absent = Filter { text: "nowhere".to_owned(), ..Filter::default() };
    println!("With no index, the first search: {} ms", ms(search(&installation, &absent)?.0));
    let size = |name| installation.size_of(name).map(|bytes| bytes / 1_000_000);
    let (log, index) = (size("countersign.db")?, size(StateDir::HISTORY_INDEX)?);
    println!("The database takes {log} MB, and the index {index} MB\n");

    println!("| Search | Found | Median, ms | Slowest, ms |\n| --- | ---: | ---: | ---: |");
    let mut slowest = Duration::ZERO;
    for ((name, filter), expected) in searches.iter().zip(&expected) {
        let expected = &expected[expected.len().saturating_sub(LIMIT)..];
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            let (time, found) = search(&installation, filter)?;
            if !found.iter().map(|found| &found.entry.seq).eq(expected) {
                return Err(format!("{name}: the search and the scan disagree").into());
            }
            times.push(time);
        }
        times.sort();
        let (median, worst) = (times[ROUNDS / 2], times[ROUNDS - 1]);
        println!("| {name} | {} | {} | {} |", expected.len(), ms(median), ms(worst));
        slowest = slowest.max(median);
    }
    let verdict = if slowest < TARGET { "met" } else { "MISSED" };
    println!("\nThe target of {TARGET:?} is {verdict}: the slowest median is {} ms", ms(slowest));

    let mut commits = installation.commit_reads(50_000)?;
    let mean = commits.iter().sum::<Duration>() / u32::try_from(commits.len())?;
    commits.sort();
    let (median, tail) = (commits[commits.len() / 2], commits[commits.len() * 99 / 100]);
    println!(
        "50,000 reads were committed: median {median:?}, mean {mean:?}, 99th percentile {tail:?}"
    );
    println!("The first search after them: {} ms", ms(search(&installation, &absent)?.0));
    std::fs::remove_file(installation.home().join(StateDir::HISTORY_INDEX).join("500"))?;
    println!("With one block's index missing: {} ms", ms(search(&installation, &absent)?.0));
    Ok(())
}
