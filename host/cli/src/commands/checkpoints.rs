//! `checkpoint list`, `checkpoint diff` and `checkpoint restore`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use clap::{Args, Subcommand};
use countersign_checkpoints::{
    Cause, Change, ChangeKind, Checkpoint as Saved, Checkpoints, Comparison, Restored, Text, size,
};
use countersign_consent::presentation::LineKind;
use countersign_consent::text::{count, quoted, visible};
use countersign_consent::{Reason, Result, ensure};
use countersign_control::Control;
use countersign_disk::paths::{self, PathContext};
use countersign_disk::{diff, project};
use countersign_policy::Policy;
use countersign_surfaces::terminal::{self, say};
use serde_json::{Value, json};

use crate::output::{self, Format};

/// How many paths of each kind `restore` lists.
const LISTED: usize = 20;

#[derive(Args)]
pub(super) struct Checkpoint {
    #[command(subcommand)]
    action: Action,
    /// The project's folder, which need not exist any more [default: the current project]
    #[arg(long, global = true, value_name = "DIR")]
    project: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// List the project's checkpoints, newest first
    List(Format),
    /// Show what has changed since a checkpoint
    Diff {
        /// An id, or the start of one [default: the checkpoint of the latest run]
        id: Option<String>,
        /// List the changed paths, without their contents
        #[arg(long)]
        stat: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Save the present as a checkpoint, and put the files back as they were
    Restore {
        /// An id, or the start of one [default: the checkpoint of the latest run]
        id: Option<String>,
    },
}

impl Checkpoint {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let control = Control::open(home)?;
        let project = match &self.project {
            Some(folder) => paths::from_command_line(folder)?,
            None => current_project(control.home())?,
        };
        let checkpoints = Checkpoints::open(control.home(), &project)?;
        let mut project = Project { folder: project, control, checkpoints };
        match self.action {
            Action::List(format) => list(&project.checkpoints.list()?, &project.folder, format),
            Action::Diff { id, stat, format } => {
                let saved = project.checkpoints.find(id.as_deref())?;
                project.hide_new_files(&saved)?;
                show_changes(project.checkpoints.compare(&saved)?, &saved, stat, format)
            }
            Action::Restore { id } => {
                let saved = project.checkpoints.find(id.as_deref())?;
                restore(project, &saved)
            }
        }
    }
}

struct Project {
    folder: String,
    control: Control,
    checkpoints: Checkpoints,
}

impl Project {
    /// Hides the files made since a checkpoint that a run would hide, and says which they are. A secret
    /// that the person has added is then neither shown, copied nor removed.
    fn hide_new_files(&mut self, saved: &Saved) -> Result<()> {
        let snapshot = self.control.snapshots.current()?;
        let policy = Arc::new(Policy::load(&snapshot, self.control.home())?);
        let roots = [self.folder.clone()];
        let paths = PathContext {
            working_directory: self.folder.clone(),
            ..PathContext::here(roots.to_vec())
        };
        let mut rules = policy.file_rules(&saved.actor, paths, &roots);
        let top = rules.rulings(&self.folder, true);

        let mut hidden = self.checkpoints.compare(saved)?.changes();
        hidden.retain(|change| {
            let path = paths::join(&self.folder, &change.path.to_string());
            change.kind == ChangeKind::Added
                && (rules.is_secret(&path) || rules.rulings(&path, change.is_folder()).hides(&top))
        });
        for change in hidden.iter().take(LISTED) {
            output::note(&format!(
                "Left alone, since your policy hides it: {} (new)",
                name(change)
            ));
        }
        if hidden.len() > LISTED {
            output::note(&format!("The same goes for {}.", count(hidden.len() - LISTED, "other")));
        }
        let folder = Path::new(&self.folder);
        let absolute = |change: &Change| folder.join(OsStr::from_bytes(change.path.as_bytes()));
        self.checkpoints.hide(hidden.iter().map(absolute));
        Ok(())
    }

    /// Refuses while a run is active, and keeps one from starting until the result is dropped.
    #[cfg(target_os = "linux")]
    fn lock_out_runs(&self) -> Result<std::fs::File> {
        let private_folder = project::private_folder(self.control.home(), &self.folder);
        countersign_run::lock::take(&private_folder, &self.folder).map_err(|mut refusal| {
            if refusal.reason == Reason::RunActive {
                let folder = quoted(&self.folder);
                refusal.detail = format!("a run is active in {folder}. End it, and then restore.");
            }
            refusal
        })
    }
}

/// The project that a run here would have. If that has no checkpoints, a folder above may have lost the
/// `.git` that made it the project, so the nearest one with checkpoints is taken.
fn current_project(state_dir: &Path) -> Result<String> {
    // Once the working directory has been deleted, only the shell still knows its path.
    let here = paths::working_directory().or_else(|| std::env::var("PWD").ok());
    let here =
        here.ok_or_else(|| paths::unresolvable(".", &"name the project with `--project`"))?;
    let here = paths::from_command_line(&here)?;
    let home = paths::home().and_then(|home| paths::from_command_line(&home).ok());
    let found = project::find(&here, home.as_deref());
    if Checkpoints::exist(state_dir, &found) {
        return Ok(found);
    }
    for folder in paths::ancestors(&here) {
        if Checkpoints::exist(state_dir, folder) {
            return Ok(folder.to_owned());
        }
        if project::is_project(folder) {
            break;
        }
    }
    Ok(found)
}

fn list(checkpoints: &[Saved], project: &str, format: Format) -> Result<()> {
    if format.json {
        return output::json(&checkpoints.iter().map(summary).collect::<Vec<_>>());
    }
    let none = format!("{} has no checkpoints. Each run starts with one.", quoted(project));
    output::listing(format, checkpoints, &none, ["ID", "SAVED", "FILES", "SIZE", "BEFORE"], |it| {
        [it.id.clone(), time(it), it.files.to_string(), size(it.bytes), occasion(it)]
    })
}

fn summary(saved: &Saved) -> Value {
    let mut summary =
        json!({ "id": saved.id, "saved": time(saved), "files": saved.files, "bytes": saved.bytes });
    match &saved.cause {
        Cause::Run { program } => {
            (summary["before"], summary["program"]) = (json!("run"), json!(program));
        }
        Cause::Restore { restored } => {
            (summary["before"], summary["restored"]) = (json!("restore"), json!(restored));
        }
    }
    summary
}

fn time(saved: &Saved) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(saved.made.0)).to_string()
}

fn occasion(saved: &Saved) -> String {
    match &saved.cause {
        Cause::Run { program } => format!("running {}", quoted(program)),
        Cause::Restore { restored } => format!("restoring {restored}"),
    }
}

fn title(saved: &Saved) -> String {
    format!("{} (saved {}, before {})", saved.id, time(saved), occasion(saved))
}

fn show_changes(
    mut comparison: Comparison,
    saved: &Saved,
    paths_only: bool,
    format: Format,
) -> Result<()> {
    let changes = comparison.changes();
    let mut items = Vec::new();
    for change in &changes {
        let lines = if paths_only { Vec::new() } else { changed_lines(&mut comparison, change)? };
        if format.json {
            let (path, was, is) = (change.path.to_string(), change.was(), change.is());
            let mut item = json!({ "path": path, "change": change.kind, "was": was, "is": is });
            if !paths_only {
                item["lines"] = json!(lines);
            }
            items.push(item);
            continue;
        }
        let mut text = format!("{:<10}  {}{}", change.kind, name(change), retyped(change));
        for line in &lines {
            // A tab cannot redraw anything, and indented code is unreadable with it escaped.
            text += &format!("\n{}", line.split('\t').map(visible).collect::<Vec<_>>().join("\t"));
        }
        output::print(&(text + if paths_only { "" } else { "\n" }))?;
    }
    if format.json {
        return output::json(&items);
    }
    output::note(&format!("{} since {}.", count(changes.len(), "change"), title(saved)));
    Ok(())
}

/// The lines of a unified diff, not yet escaped.
fn changed_lines(comparison: &mut Comparison, change: &Change) -> Result<Vec<String>> {
    let (old, new) = match comparison.texts(change)? {
        (Text::Plain(old), Text::Plain(new)) => (old, new),
        (Text::Unreadable, _) | (_, Text::Unreadable) => {
            return Ok(vec!["(cannot be read)".into()]);
        }
        (Text::TooLarge, _) | (_, Text::TooLarge) => return Ok(vec!["(over 2 MiB)".into()]),
        _ => return Ok(vec!["(not text)".into()]),
    };
    if old == new {
        return Ok(Vec::new());
    }
    let marked = |(kind, text): (LineKind, String)| match kind {
        LineKind::Context => format!(" {text}"),
        LineKind::Added => format!("+{text}"),
        LineKind::Removed => format!("-{text}"),
        LineKind::Note => text,
    };
    Ok(diff::whole("", &old, &new).lines.into_iter().map(marked).collect())
}

fn name(change: &Change) -> String {
    format!("{}{}", visible(&change.path.to_string()), if change.is_folder() { "/" } else { "" })
}

/// Points out a change of type or permissions, and a link, whose target would pass for a file's text.
fn retyped(change: &Change) -> String {
    match (change.was(), change.is()) {
        (Some(was), Some(is)) if was != is => format!("  ({was} -> {is})"),
        (Some(kind), _) | (_, Some(kind)) if kind == "link" => "  (link)".to_owned(),
        _ => String::new(),
    }
}

fn restore(mut project: Project, saved: &Saved) -> Result<()> {
    #[cfg(target_os = "linux")]
    let _lock = project.lock_out_runs()?;
    project.hide_new_files(saved)?;
    let changes = project.checkpoints.compare(saved)?.changes();
    if changes.is_empty() {
        return say(&format!("Nothing has changed since {}.", title(saved)));
    }
    say(&format!("This puts {} back to {}.", quoted(&project.folder), title(saved)))?;
    for (kind, verb) in [
        (ChangeKind::Deleted, "bring back"),
        (ChangeKind::Modified, "overwrite"),
        (ChangeKind::Added, "remove"),
        (ChangeKind::Unreadable, "make readable, and restore"),
    ] {
        let of_kind: Vec<_> = changes.iter().filter(|change| change.kind == kind).collect();
        for change in of_kind.iter().take(LISTED) {
            say(&format!("  {verb:<10}  {}", name(change)))?;
        }
        if of_kind.len() > LISTED {
            let (more, id) = (of_kind.len() - LISTED, &saved.id);
            say(&format!(
                "  {verb:<10}  {more} more: see `countersign checkpoint diff --stat {id}`"
            ))?;
        }
    }
    say("The present is saved first. Files that the checkpoint ignored or hid stay as they are.")?;
    terminal::unlock(&project.control, "restore")?;
    report(&project.checkpoints.restore(saved)?)
}

fn report(restored: &Restored) -> Result<()> {
    for (from, to) in &restored.moved {
        let (from, to) = (quoted(&from.to_string()), quoted(&to.to_string()));
        output::note(&format!("The folder {from} held files that are not saved. It is now {to}."));
    }
    for (path, why) in restored.failed.iter().take(LISTED) {
        output::note(&format!("Not restored: {}: {}", quoted(&path.to_string()), visible(why)));
    }
    if restored.failed.is_empty() {
        output::note(&format!("Restored. {} undone.", count(restored.changes.len(), "change")));
    }
    output::note(&format!("To undo this: countersign checkpoint restore {}", restored.undo.id));
    output::note("Git's branches have not moved, so any commits made since are still on them.");
    ensure!(
        restored.failed.is_empty(),
        Reason::IoFailed,
        format!(
            "{} could not be restored. The others were. Put the cause right, and restore again.",
            count(restored.failed.len(), "path")
        )
    );
    Ok(())
}
