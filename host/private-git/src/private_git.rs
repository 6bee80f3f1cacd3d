//! A run's private git directories, from their creation to the last import.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use countersign_confine::Bubblewrap;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_disk::{io_refusal, paths};
use parking_lot::Mutex;

use crate::create::{Target, create};
use crate::files::{remove_folder, write_json};
use crate::guard::Guard;
use crate::hide::Hiding;
use crate::pair::Pair;
use crate::push::{self, Push, PushRequest, Sent};
use crate::refs::Snapshot;
use crate::repository::{Repository, run_folder};
use crate::rules::{Covers, Rules};
use crate::salvage::salvage;
use crate::state::{Progress, State};
use crate::sync::{Phase, RoundResult, sync};
use crate::watch::{private_fingerprint, real_fingerprint};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

pub struct PrivateGit {
    private_folder: PathBuf,
    pairs: Vec<Pair>,
    /// It has a lock of its own, so that setting the covers waits for no import.
    hiding: Mutex<Hiding>,
    /// None once the run has finished.
    live: Mutex<Option<Live>>,
}

struct Live {
    state: State,
    watches: Vec<Watch>,
    /// Keeps [`recover`] away for as long as this process lives.
    _lock: File,
}

/// What says whether one checkout needs another round.
#[derive(Default)]
struct Watch {
    /// Those of the private and the real side, when the two last agreed or were compared.
    fingerprints: Option<(u64, u64)>,
    retry_at: Option<Instant>,
    retry_delay: Duration,
}

impl PrivateGit {
    /// Makes the directory that [`Repository::mounts`] names. Call [`recover`] first.
    pub fn create(
        repository: Repository,
        private_folder: &Path,
        bubblewrap: &Bubblewrap,
        covers: Covers,
    ) -> Result<Self> {
        let lock = lock(private_folder)?;
        ensure!(
            !has_leftovers(private_folder),
            Reason::GitFailed,
            "an earlier run's commits have not been imported yet. Start the run again."
        );
        remove_folder(&run_folder(private_folder))?;
        let pairs = Pair::all(&repository, private_folder, bubblewrap);
        let (mut progress, mut hiding) = (Vec::new(), Hiding::new(covers.clone(), pairs.len()));
        let mut watches = Vec::new();
        for (number, pair) in pairs.iter().enumerate() {
            let before_reading = real_fingerprint(pair);
            let real = Snapshot::read(&pair.real)?;
            let target = Target {
                project: &pairs[0].checkout.work_tree,
                directory: &pair.private_path,
                mounted_at: &pair.mounted_at,
                number,
                start_index: &pair.start_index,
            };
            create(&pair.checkout, &real, &target)
                .map_err(|error| io_refusal("the run's git directory", &error))?;
            progress.push(Progress::starting_at(&real));
            hiding.catch_up(number, pair)?;
            let fingerprints = Some((private_fingerprint(pair), before_reading));
            watches.push(Watch { fingerprints, ..Watch::default() });
        }
        let state = State { repository, covers, progress };
        write_json(&state_file(private_folder), &state)?;
        Ok(Self::new(private_folder, pairs, hiding, Live { state, watches, _lock: lock }))
    }

    fn new(folder: &Path, pairs: Vec<Pair>, hiding: Hiding, live: Live) -> Self {
        let live = Mutex::new(Some(live));
        Self { private_folder: folder.to_owned(), pairs, hiding: Mutex::new(hiding), live }
    }

    /// Says what is covered now, and has git inside overlook any newly hidden file. The next
    /// [`poll`](Self::poll) looks again at the commits that were held back. This never asks for rules.
    pub fn set_covers(&self, covers: Covers) {
        let mut hiding = self.hiding.lock();
        let has_new_hidden = !covers.hidden.is_subset(&hiding.covers.hidden);
        hiding.covers = covers;
        for (number, pair) in self.pairs.iter().enumerate().filter(|_| has_new_hidden) {
            hiding.behind.insert(number);
            // If this fails, the next poll tries again.
            hiding.catch_up(number, pair).unwrap_or_default();
        }
    }

    /// Imports what has changed. It costs little when nothing has, so call it several times a second.
    /// Whatever fails is tried again later, and reported by [`finish`](Self::finish) if it still fails.
    pub fn poll(&self, rules: &dyn Rules) {
        if let Some(live) = &mut *self.live.lock() {
            self.import(live, rules, Phase::Running);
        }
    }

    /// Makes the last import and removes the private directory, once the run's processes have ended.
    /// Returns what the person should be told. It has not been escaped for a terminal.
    pub fn finish(&self, rules: &dyn Rules) -> Result<Vec<String>> {
        let Some(mut live) = self.live.lock().take() else { return Ok(Vec::new()) };
        let mut failures = self.import(&mut live, rules, Phase::Ended);
        // One change can make way for another, as when `a` is renamed to `a/b`.
        if !failures.is_empty() || live.watches.iter().any(|watch| watch.retry_at.is_some()) {
            std::thread::sleep(FIRST_RETRY);
            failures = self.import(&mut live, rules, Phase::Ended);
        }
        let mut lines = Vec::new();
        for (pair, progress) in self.pairs.iter().zip(&live.state.progress) {
            let reports = progress.kept.values().map(|kept| &kept.report);
            lines.extend(reports.chain(progress.notes.values()).map(|line| self.about(pair, line)));
        }
        for (number, refusal) in failures.iter().rev() {
            let line = salvage(&self.pairs[*number], refusal)?;
            lines.push(self.about(&self.pairs[*number], &line));
        }
        let state = state_file(&self.private_folder);
        fs::remove_file(&state).map_err(|error| io_refusal(state.display(), &error))?;
        remove_folder(&run_folder(&self.private_folder))?;
        Ok(lines)
    }

    /// Imports, then works out exactly what a `git push` in `directory` would send. `writable` holds
    /// every folder that the agent can write.
    pub fn plan_push(
        &self,
        request: &PushRequest,
        directory: &str,
        writable: &[String],
        rules: &dyn Rules,
    ) -> Result<Push> {
        let mut live = self.live.lock();
        let live = live.as_mut().ok_or_else(|| Reason::RunEnded.because("the run has ended"))?;
        self.import(live, rules, Phase::Running);
        let holds_it = |pair: &Pair| paths::is_within(directory, &pair.checkout.work_tree);
        let number = self.pairs.iter().rposition(holds_it).ok_or_else(|| {
            let directory = quoted(directory);
            Reason::ElevateInvalid
                .because(format!("{directory} is not in the project's repository"))
        })?;
        let guard = Guard { rules, covers: &live.state.covers, pairs: &self.pairs };
        let accepted = &mut live.state.progress[number].accepted;
        push::plan(number, request, guard, accepted, writable)
    }

    /// Makes a push that has been signed. An error means that nothing was sent.
    pub fn push(&self, push: &Push, rules: &dyn Rules) -> Result<Sent> {
        let sent = push::send(&self.pairs[push.checkout], push)?;
        // This carries the new remote-tracking refs inside.
        self.poll(rules);
        Ok(sent)
    }

    /// Returns the checkouts, by number, that have commits which are not in the real repository.
    fn import(&self, live: &mut Live, rules: &dyn Rules, phase: Phase) -> Vec<(usize, Refusal)> {
        let Live { state, watches, .. } = live;
        let covers = self.hiding.lock().covers.clone();
        let has_new_covers = covers != state.covers;
        state.covers = covers;

        let (mut failures, mut has_synced) = (Vec::new(), false);
        for (number, pair) in self.pairs.iter().enumerate() {
            let watch = &mut watches[number];
            let seen = Some((private_fingerprint(pair), real_fingerprint(pair)));
            let is_due = watch.retry_at.is_some_and(|at| at <= Instant::now());
            if phase == Phase::Running && seen == watch.fingerprints && !is_due && !has_new_covers {
                continue;
            }
            (watch.fingerprints, has_synced) = (seen, true);
            let guard = Guard { rules, covers: &state.covers, pairs: &self.pairs };
            let result = sync(pair, guard, &mut state.progress[number], phase);
            let result = result.unwrap_or_else(|refusal| RoundResult {
                should_retry: true,
                changed_private_index: true,
                not_imported: Some(refusal),
            });
            failures.extend(result.not_imported.map(|refusal| (number, refusal)));
            let mut hiding = self.hiding.lock();
            hiding.behind.extend(result.changed_private_index.then_some(number));
            let is_behind = phase == Phase::Running && hiding.catch_up(number, pair).is_err();
            watch.schedule(result.should_retry || is_behind);
        }
        // With an older state, a recovery only keeps under another name what it could have applied.
        if has_synced && write_json(&state_file(&self.private_folder), state).is_err() {
            watches[0].schedule(true);
        }
        failures
    }

    fn about(&self, pair: &Pair, line: &str) -> String {
        match paths::relative(&pair.checkout.work_tree, &self.pairs[0].checkout.work_tree) {
            Some("") | None => line.to_owned(),
            Some(submodule) => format!("In the submodule {}: {line}", quoted(submodule)),
        }
    }
}

impl Watch {
    fn schedule(&mut self, should_retry: bool) {
        if should_retry {
            self.retry_delay = (self.retry_delay * 2).clamp(FIRST_RETRY, LONGEST_RETRY);
            self.retry_at = Some(Instant::now() + self.retry_delay);
        } else {
            (self.retry_at, self.retry_delay) = (None, Duration::ZERO);
        }
    }
}

/// Whether a run has made a private git directory here and has not finished with it.
pub fn has_leftovers(private_folder: &Path) -> bool {
    state_file(private_folder).exists()
}

/// Does what [`PrivateGit::finish`] would have done, for a host that has died. If that host is still
/// alive, this waits for it.
pub fn recover(
    private_folder: &Path,
    bubblewrap: &Bubblewrap,
    rules: &dyn Rules,
) -> Result<Vec<String>> {
    if !has_leftovers(private_folder) {
        return Ok(Vec::new());
    }
    let lock = lock(private_folder)?;
    let file = state_file(private_folder);
    let Ok(stored) = fs::read(&file) else { return Ok(Vec::new()) };
    let state: State = serde_json::from_slice(&stored).map_err(|error| {
        Reason::StateDamaged.because(format!(
            "{} cannot be read ({error}), so an earlier run's last commits cannot be imported. Move \
             its folder away to go on without them.",
            file.display()
        ))
    })?;
    let pairs = Pair::all(&state.repository, private_folder, bubblewrap);
    let hiding = Hiding::new(state.covers.clone(), pairs.len());
    let watches = pairs.iter().map(|_| Watch::default()).collect();
    let live = Live { state, watches, _lock: lock };
    PrivateGit::new(private_folder, pairs, hiding, live).finish(rules)
}

fn state_file(private_folder: &Path) -> PathBuf {
    run_folder(private_folder).join("state.json")
}

fn lock(private_folder: &Path) -> Result<File> {
    let path = private_folder.join("git.lock");
    let open = || {
        fs::create_dir_all(private_folder)?;
        let file = File::create(&path)?;
        file.lock()?;
        Ok(file)
    };
    open().map_err(|error| io_refusal(path.display(), &error))
}
