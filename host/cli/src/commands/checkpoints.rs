//! `checkpoint list`, `checkpoint diff` and `checkpoint restore`.

use std::path::Path;

use clap::{Args, Subcommand};
use countersign_consent::Result;
use countersign_consent::presentation::LineKind;
use countersign_consent::text::{count, quoted, visible};
use countersign_control::Control;
use countersign_control::checkpoints::{
    Cause, Change, ChangeListing, Changes, Checkpoint as Saved, CheckpointListing, Project,
    RestorePreview, RestoreReport, Text,
};
use countersign_disk::{diff, paths, project};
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
        let folder = match &self.project {
            Some(folder) => paths::from_command_line(folder)?,
            None => current_project(&control)?,
        };
        let mut project = control.checkpoints.open(&folder)?;
        match self.action {
            Action::List(format) => list(&project.list()?, &folder, format),
            Action::Diff { id, stat, format } => {
                let saved = project.find(id.as_deref())?;
                show_changes(project.changes(&saved)?, &saved, stat, format)
            }
            Action::Restore { id } => {
                let saved = project.find(id.as_deref())?;
                restore(&control, &mut project, &saved)
            }
        }
    }
}

/// The project that a run here would have. If that has no checkpoints, a folder above may have lost the
/// `.git` that made it the project, so the nearest one with checkpoints is taken.
fn current_project(control: &Control) -> Result<String> {
    // Once the working directory has been deleted, only the shell still knows its path.
    let here = paths::working_directory().or_else(|| std::env::var("PWD").ok());
    let here =
        here.ok_or_else(|| paths::unresolvable(".", &"name the project with `--project`"))?;
    let here = paths::from_command_line(&here)?;
    let home = paths::home().and_then(|home| paths::from_command_line(&home).ok());
    let found = project::find(&here, home.as_deref());
    if control.checkpoints.exist(&found) {
        return Ok(found);
    }
    for folder in paths::ancestors(&here) {
        if control.checkpoints.exist(folder) {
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
    let listed: Vec<_> = checkpoints.iter().map(CheckpointListing::of).collect();
    output::listing(format, &listed, &none, ["ID", "SAVED", "FILES", "SIZE", "BEFORE"], |it| {
        [it.id.clone(), it.time(), it.files.to_string(), it.size.clone(), it.before.clone()]
    })
}

fn summary(saved: &Saved) -> Value {
    let time = CheckpointListing::of(saved).time();
    let mut summary =
        json!({ "id": saved.id, "saved": time, "files": saved.files, "bytes": saved.bytes });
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

fn show_changes(
    mut changes: Changes,
    saved: &Saved,
    paths_only: bool,
    format: Format,
) -> Result<()> {
    changes.notes().iter().for_each(|note| output::note(note));
    let mut items = Vec::new();
    for change in &changes.changed.clone() {
        let lines = if paths_only { Vec::new() } else { changed_lines(&mut changes, change)? };
        if format.json {
            let (path, was, is) = (change.path.to_string(), change.was(), change.is());
            let mut item = json!({ "path": path, "change": change.kind, "was": was, "is": is });
            if !paths_only {
                item["lines"] = json!(lines);
            }
            items.push(item);
            continue;
        }
        let ChangeListing { kind, path, note, .. } = ChangeListing::of(change);
        let mut text = format!("{kind:<10}  {path}");
        text.extend(note.map(|note| format!("  ({note})")));
        for line in &lines {
            // A tab cannot redraw anything, and indented code is unreadable with it escaped.
            text += &format!("\n{}", line.split('\t').map(visible).collect::<Vec<_>>().join("\t"));
        }
        output::print(&(text + if paths_only { "" } else { "\n" }))?;
    }
    if format.json {
        return output::json(&items);
    }
    let title = CheckpointListing::of(saved).title();
    output::note(&format!("{} since {title}.", count(changes.changed.len(), "change")));
    Ok(())
}

/// The lines of a unified diff, not yet escaped.
fn changed_lines(changes: &mut Changes, change: &Change) -> Result<Vec<String>> {
    let (old, new) = match changes.texts(change)? {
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

fn restore(control: &Control, project: &mut Project, saved: &Saved) -> Result<()> {
    let preview = project.preview_restore(saved)?;
    preview.notes.iter().for_each(|note| output::note(note));
    let title = preview.checkpoint.title();
    if preview.steps.is_empty() {
        return say(&format!("Nothing has changed since {title}."));
    }
    say(&format!("This puts {} back to {title}.", quoted(project.folder())))?;
    for (verb, paths) in &preview.steps {
        paths.iter().take(LISTED).try_for_each(|path| say(&format!("  {verb:<10}  {path}")))?;
        if paths.len() > LISTED {
            let (more, id) = (paths.len() - LISTED, &saved.id);
            say(&format!(
                "  {verb:<10}  {more} more: see `countersign checkpoint diff --stat {id}`"
            ))?;
        }
    }
    say(RestorePreview::ASSURANCE)?;
    let signer = terminal::unlock(control, "restore")?;
    let report = project.restore(&signer, saved, preview.fingerprint)?;
    report.notes.iter().for_each(|note| output::note(note));
    output::note(&format!("To undo this: countersign checkpoint restore {}", report.undo));
    output::note(RestoreReport::GIT_NOTE);
    report.failure.map_or(Ok(()), Err)
}
