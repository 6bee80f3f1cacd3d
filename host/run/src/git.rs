//! A run's git directory: what the plan needs to know of the repository, and importing while it runs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use countersign_confine::{Bubblewrap, Mount};
use countersign_consent::text::{count, listed, quoted};
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::paths;
use countersign_private_git::{self as private_git, Covers, PrivateGit, Repository, Rules};
use walkdir::WalkDir;

use crate::context::Context;
use crate::files::{Access, Guard, Restriction, Survey};

const POLL_EVERY: Duration = Duration::from_millis(100);

/// How many forbidden files are looked for in the object store by their content.
const MAX_HASHED_FILES: usize = 2000;

/// How many exposed files a refusal names.
const MAX_NAMED: usize = 5;

/// The project's repository, if it has one. `writable` holds the folders that the agent can write.
pub(crate) fn open(project: &str, writable: &[String]) -> Result<Option<Repository>> {
    let Some(repository) = Repository::open(project)? else { return Ok(None) };
    repository.check_out_of_reach(writable)?;
    Ok(Some(repository))
}

/// The mounts for the run's own git directory. If the project may only be read, so may that.
pub(crate) fn mounts(
    repository: &Repository,
    private_folder: &Path,
    is_writable: bool,
) -> Vec<Mount> {
    let restricted = |mount| match mount {
        Mount::Writable { path, source } if !is_writable => Mount::ReadOnly { path, source },
        other => other,
    };
    repository.mounts(private_folder).into_iter().map(restricted).collect()
}

/// Stops hiding the files that have a secret's name, but that git tracks as they are.
pub(crate) fn reveal_tracked(repository: &Repository, survey: &mut Survey) -> Result<()> {
    let secrets: Vec<_> = survey.secret_files().map(|path| text(path)).collect();
    survey.reveal_tracked(repository.tracked_unchanged(&secrets)?.into_iter().map(PathBuf::from));
    Ok(())
}

/// The forbidden files that the agent could read from git's objects. Unless the person has allowed
/// that, any one of them refuses the run.
pub(crate) fn exposed_history(
    repository: &Repository,
    survey: &mut Survey,
    project: &str,
    private_folder: &Path,
    is_allowed: bool,
) -> Result<Vec<String>> {
    if !survey.may_hide_by_rule_in(project) {
        return Ok(Vec::new());
    }
    let forbidden = survey.restricted().filter(|(_, why)| *why == Restriction::HiddenByRule);
    let forbidden = forbidden.map(|(path, _)| path).filter(|path| path.starts_with(project));
    let forbidden: Vec<_> = forbidden.cloned().collect();
    let entries =
        forbidden.iter().flat_map(|path| WalkDir::new(path).follow_root_links(false)).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file()).take(MAX_HASHED_FILES);
    let files: Vec<_> = files.map(|entry| text(entry.path())).collect();

    let mut open_folders = HashMap::new();
    let mut is_forbidden = |path: &str| is_hidden_by_rule(survey, &mut open_folders, path);
    let mut exposed = match repository.history(private_folder, &mut is_forbidden) {
        Ok(exposed) => exposed,
        Err(_) if is_allowed => forbidden.iter().map(|path| text(path)).collect(),
        Err(refusal) => {
            return Err(Reason::HistoryExposed.because(format!(
                "git's history could not be checked for forbidden files ({}). Try `git gc \
                 --prune=now`, or sign for a possible exposure with `--expose-history`.",
                refusal.detail
            )));
        }
    };
    exposed.extend(repository.left_in_store(&files)?);

    let name = |path: &String| quoted(paths::relative(path, project).unwrap_or(path));
    let others = exposed.len().checked_sub(MAX_NAMED).filter(|others| *others > 0);
    let names = exposed.iter().take(MAX_NAMED).map(name);
    ensure!(
        exposed.is_empty() || is_allowed,
        Reason::HistoryExposed,
        format!(
            "your rules keep {} from the agent, but it could read that from git's objects. Remove it \
             from them as docs/run-git.md shows, or sign for the exposure with \
             `--expose-history`.",
            listed(names.chain(others.map(|others| count(others, "other"))))
        )
    );
    Ok(exposed.into_iter().collect())
}

/// Refuses if a policy that was trusted during the run hides a file that git's objects hold.
pub(crate) fn check_no_new_exposure(context: &Context) -> Result<()> {
    let Some(repository) = &context.repository else { return Ok(()) };
    let (plan, survey) = (&context.plan, &mut *context.guard.survey());
    let exposed =
        exposed_history(repository, survey, &plan.project, &context.private_folder, true)?;
    let Some(file) = exposed.iter().find(|file| !plan.exposed_history.contains(file)) else {
        return Ok(());
    };
    Err(Reason::HistoryExposed.because(format!(
        "the run was stopped, because the new policy hides {}, which the agent could read from git's \
         objects.",
        quoted(&plan.in_project(file))
    )))
}

/// `open_folders` remembers of each folder whether no rule can hide any of its files, as is usual.
fn is_hidden_by_rule(
    survey: &mut Survey,
    open_folders: &mut HashMap<String, bool>,
    path: &str,
) -> bool {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    if !open_folders.contains_key(folder) {
        let any_file = Path::new(folder).join("*");
        let is_open = !survey.may_hide_by_rule_in(folder) && !survey.is_hidden_by_rule(&any_file);
        open_folders.insert(folder.to_owned(), is_open);
    }
    !open_folders[folder] && survey.is_hidden_by_rule(Path::new(path))
}

/// Imports what a host that died has left, and returns the lines to show the person.
pub(crate) fn recover(
    private_folder: &Path,
    bubblewrap: &Bubblewrap,
    guard: &Guard,
) -> Result<Vec<String>> {
    private_git::recover(private_folder, bubblewrap, guard)
}

/// Imports what an earlier run left, and makes this one's git directory if the project has a repository.
pub(crate) fn start(context: &Context) -> Result<()> {
    for line in recover(&context.private_folder, &context.bubblewrap, &context.guard)? {
        context.report(format!("From an earlier run: {line}"));
    }
    let Some(repository) = context.repository.clone() else { return Ok(()) };
    let covers = covers(&context.guard.survey(), &context.plan.project);
    let git = PrivateGit::create(repository, &context.private_folder, &context.bubblewrap, covers)?;
    context.git.get_or_init(|| git);
    Ok(())
}

/// Imports commits as they are made, and returns when the run has ended.
pub(crate) fn follow(context: &Context) {
    while !context.has_ended() {
        if let Some(git) = context.git.get() {
            note_covers(context, &context.guard.survey());
            git.poll(&*context.guard);
        }
        thread::park_timeout(POLL_EVERY);
    }
}

/// Has git inside overlook the files that are hidden now.
pub(crate) fn note_covers(context: &Context, survey: &Survey) {
    if let Some(git) = context.git.get() {
        git.set_covers(covers(survey, &context.plan.project));
    }
}

/// Makes the last import. Call it once new protected files have been set aside.
pub(crate) fn finish(context: &Context) -> Vec<String> {
    let Some(git) = context.git.get() else { return Vec::new() };
    note_covers(context, &context.guard.survey());
    git.finish(&*context.guard).unwrap_or_else(|refusal| vec![refusal.to_string()])
}

fn covers(survey: &Survey, project: &str) -> Covers {
    let mut covers = Covers::default();
    for (path, restriction) in survey.restricted().filter(|(path, _)| path.starts_with(project)) {
        if restriction.hides() {
            covers.hidden.insert(text(path));
        } else {
            covers.read_only.insert(text(path));
        }
    }
    covers
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl Rules for Guard {
    fn access(&self, path: &str) -> private_git::Access {
        match self.survey().access(Path::new(path)) {
            Access::Open => private_git::Access::Open,
            Access::Ci => private_git::Access::Ci,
            Access::ReadOnly => private_git::Access::ReadOnly,
            Access::Hidden => private_git::Access::Hidden,
        }
    }

    fn is_parent_of_protected(&self, path: &str) -> bool {
        self.survey().would_redirect_protected_files(Path::new(path))
    }
}
