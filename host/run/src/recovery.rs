//! Finishing what a host that was killed had no chance to.

use std::fs;
use std::os::unix::process::parent_id;
use std::path::Path;

use countersign_confine::Bubblewrap;
use countersign_consent::Result;
use countersign_disk::project::private_folder;
use countersign_disk::run_lock;
use countersign_gate::{Gate, Launch};
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::files::{Guard, Holding, Record, SetAside, Survey};
use crate::folders::Folders;
use crate::prepare::file_rules;
use crate::{git, private_record};

/// In the private folder, from the start of a run until it has been cleaned up after.
const FILE: &str = "run.json";

#[derive(Serialize, Deserialize)]
struct Unfinished {
    /// The process id of the watchdog that this is for. A record that an earlier one left is too old to
    /// act on, since the person may have made protected files since.
    watchdog: u32,
    actor: String,
    folders: Folders,
    survey: Record,
}

pub(crate) fn note_progress(context: &Context) -> Result<()> {
    let record = Unfinished {
        watchdog: parent_id(),
        actor: context.plan.actor.clone(),
        folders: context.folders.clone(),
        survey: context.guard.survey().record(),
    };
    private_record::write(&context.private_folder, FILE, &record)
}

pub(crate) fn is_needed(private_folder: &Path) -> bool {
    private_folder.join(FILE).exists()
}

pub(crate) fn forget(private_folder: &Path) {
    let _ = fs::remove_file(private_folder.join(FILE));
}

/// For a child of the watchdog, just after the host has died. Returns the lines to show the person.
pub(crate) fn finish(state_directory: &Path, project: &str) -> Result<Vec<String>> {
    let private_folder = private_folder(state_directory, project);
    let Some(Unfinished { watchdog, actor, folders, survey }) =
        private_record::read(&private_folder, FILE)?
    else {
        return Ok(Vec::new());
    };
    if watchdog != parent_id() {
        return Ok(Vec::new());
    }
    let _lock = run_lock::take(&private_folder, project)?;
    let home = state_directory.to_owned();
    let gate = Gate::new(Launch { home, actor: actor.clone(), token: None, agent_token: None });
    let rules = file_rules(&gate.policy()?, &actor, &folders)?;
    let bubblewrap = Bubblewrap::find()?;
    let holding =
        Holding { folder: private_folder.join("set-aside"), bubblewrap: bubblewrap.clone() };
    let guard = Guard::new(Survey::from_record(survey, rules, state_directory), holding)?;
    let swept = guard.last_sweep();
    let mut lines: Vec<_> = guard.take_set_aside().iter().map(SetAside::sentence).collect();
    lines.extend(swept.err().map(|refusal| refusal.detail));
    let imported = git::recover(&private_folder, &bubblewrap, &guard);
    lines.extend(imported.unwrap_or_else(|refusal| vec![refusal.detail]));
    forget(&private_folder);
    Ok(lines)
}
