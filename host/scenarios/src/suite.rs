//! Finding scenarios, checking them all, and then playing them side by side.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::thread;

use countersign_components::user_cache;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::text_file;
use parking_lot::Mutex;

use crate::report::{Report, ScenarioReport};
use crate::scenario::Scenario;
use crate::{mistakes, process};

pub struct Options {
    /// Whether a scenario may start a server's program, which is not confined.
    pub start_servers: bool,
}

/// `given` are files and folders. With none, this looks in the current folder.
pub fn test(given: &[PathBuf], options: &Options) -> Result<Report> {
    let load = |path: &PathBuf| {
        let source = path.to_string_lossy();
        let scenario = Scenario::read(path, &source)
            .map_err(|refusal| Box::new(ScenarioReport::of_file(&source).with_error(&refusal)))?;
        match mistakes::check(&scenario, options.start_servers) {
            Ok(()) => Ok(scenario),
            Err(refusal) => Err(Box::new(ScenarioReport::not_run(&scenario).with_error(&refusal))),
        }
    };
    let loaded: Vec<_> = find(given)?.iter().map(load).collect();
    let scenarios = if loaded.iter().all(Result::is_ok) {
        play_all(loaded.iter().flatten().collect())
    } else {
        let not_run = |scenario: Scenario| ScenarioReport::not_run(&scenario);
        loaded.into_iter().map(|it| it.map_or_else(|report| *report, not_run)).collect()
    };
    Ok(Report { scenarios })
}

fn find(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if given.is_empty() {
        return in_folder(Path::new(""));
    }
    let mut found = Vec::new();
    for path in given {
        found.extend(if path.is_dir() { in_folder(path)? } else { vec![path.clone()] });
    }
    Ok(found)
}

fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = |folder: PathBuf| -> Result<Vec<PathBuf>> {
        let here = Path::new(".").join(&folder);
        let files = here.is_dir().then(|| text_file::with_extension(&here, "toml")).transpose()?;
        Ok(files.unwrap_or_default().into_keys().map(|name| folder.join(name)).collect())
    };
    let is_scenario = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.starts_with("scenario") || folder.ends_with("scenarios")
    };
    let mut found: Vec<_> = list(folder.to_owned())?.into_iter().filter(is_scenario).collect();
    found.extend(list(folder.join("scenarios"))?);
    let place = match folder.to_string_lossy() {
        name if name.is_empty() => "this folder".into(),
        name => name,
    };
    let detail = format!(
        "{place} has no scenario*.toml and no scenarios/*.toml. Write one, or name a file."
    );
    ensure!(!found.is_empty(), Reason::ConfigInvalid, detail);
    Ok(found)
}

/// The reports are in the order of the scenarios.
fn play_all(scenarios: Vec<&Scenario>) -> Vec<ScenarioReport> {
    let workers = thread::available_parallelism().map_or(1, usize::from).min(scenarios.len());
    let (queue, reports) =
        (Mutex::new(scenarios.into_iter().enumerate()), Mutex::new(BTreeMap::new()));
    let (next, cache) = (|| queue.lock().next(), user_cache());
    thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                while let Some((index, scenario)) = next() {
                    let report = process::play(scenario, cache.as_deref());
                    reports.lock().insert(index, report);
                }
            });
        }
    });
    reports.into_inner().into_values().collect()
}
