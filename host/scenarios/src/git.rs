//! Making a scenario's project a git repository.

use std::path::Path;
use std::process::{Command, Stdio};

use countersign_consent::{Reason, Result, ensure};

use crate::folders::Folders;
use crate::scenario::invalid;

/// The URL of the remote `origin`. It is never contacted, and `.example` is a reserved domain.
const ORIGIN: &str = "https://git.example/team/app.git";

/// Commits every file on this branch.
pub(crate) fn init(folders: &Folders, branch: &str) -> Result<()> {
    let project = &folders.real(&folders.project).map_err(invalid)?;
    run(project, &["init", "--quiet", "--template=", &format!("--initial-branch={branch}")])?;
    run(project, &["config", "user.name", "Scenario"])?;
    run(project, &["config", "user.email", "scenario@git.example"])?;
    run(project, &["remote", "add", "origin", ORIGIN])?;
    run(project, &["add", "--all"])?;
    run(project, &["commit", "--quiet", "--allow-empty", "--message=Start"])?;
    track(project, branch)
}

/// This touches no file, so git runs no filter that a call may have put into the repository's settings.
pub(crate) fn check_out(folders: &Folders, branch: &str) -> Result<()> {
    let project = &folders.real(&folders.project).map_err(invalid)?;
    ensure!(
        is_self_contained(&Path::new(project).join(".git")),
        Reason::GitFailed,
        "`branch` needs the repository that the scenario made, and `.git` is gone or leads elsewhere"
    );
    let reference = format!("refs/heads/{branch}");
    run(project, &["update-ref", &reference, "HEAD"])?;
    run(project, &["symbolic-ref", "HEAD", &reference])?;
    track(project, branch)
}

/// Whether git would write only within this store. A call may have replaced it with a file that names
/// another, added the file `commondir` that does the same, or moved a link into it.
fn is_self_contained(store: &Path) -> bool {
    store.is_dir() && !store.join("commondir").exists() && has_no_link(store)
}

fn has_no_link(path: &Path) -> bool {
    let mut entries = path.read_dir().into_iter().flatten().flatten();
    !path.is_symlink() && entries.all(|entry| has_no_link(&entry.path()))
}

/// Sets the branch up as if it had been pushed, so that a bare `git push` has somewhere to go.
fn track(project: &str, branch: &str) -> Result<()> {
    run(project, &["update-ref", &format!("refs/remotes/origin/{branch}"), "HEAD"])?;
    run(project, &["branch", "--quiet", &format!("--set-upstream-to=origin/{branch}")])
}

fn run(project: &str, arguments: &[&str]) -> Result<()> {
    let mut git = Command::new("git");
    // From `/`, a relative entry of PATH cannot find a `git` among the scenario's files.
    git.current_dir("/").args(["-C", project]).stdin(Stdio::null());
    git.args(["-c", "core.hooksPath=/dev/null", "-c", "maintenance.auto=false"]).args(arguments);
    // The scenario's home folder may hold settings that name programs.
    let output = git.env("GIT_CONFIG_GLOBAL", "/dev/null").output().map_err(|error| {
        Reason::GitFailed.because(format!("`branch` needs git, which cannot be started: {error}"))
    })?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), Reason::GitFailed, format!("git failed: {}", said.trim()));
    Ok(())
}
