//! Desktop notifications. All runs and surfaces record what they send in one file, so that a request
//! gives only one notification.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use countersign_consent::ids::ApprovalId;
use countersign_consent::run;
use countersign_consent::text::{excerpt, visible};
use countersign_consent::time::Moment;
use countersign_control::Listed;
use countersign_control::writable_folders::may_be_agents;
use parking_lot::Mutex;

use super::throttle::Throttle;

const RECORD: &str = "notified.json";
const PROGRAM: &str = if cfg!(target_os = "macos") { "osascript" } else { "notify-send" };
const BODY: &str = "Decide with `countersign web` or `countersign review`.";
const MAX_NAME_CHARS: usize = 60;

#[derive(Clone)]
pub(super) struct Desktop {
    program: PathBuf,
    home: PathBuf,
    /// What this process could not send, as over SSH. It leaves those to the others.
    unsent: Arc<Mutex<HashSet<ApprovalId>>>,
}

impl Desktop {
    /// People put folders of their projects on the `PATH`, and a program from one would run unconfined.
    pub(super) fn find(home: &Path) -> Option<Self> {
        let mut found = which::which_all_global(PROGRAM).ok()?;
        let program = found.find(|path| path.is_absolute() && !may_be_agents(home, path))?;
        Some(Self { program, home: home.to_owned(), unsent: Arc::default() })
    }

    pub(super) fn notify(&self, waiting: &[&Listed], now: Moment) {
        let mut waiting = waiting.to_vec();
        waiting.retain(|request| !self.unsent.lock().contains(&request.id));
        // This never waits for the record, since whoever has it may be suspended. The next call tries again.
        let opened = self.open_record().and_then(|file| Ok(file.try_lock().map(|()| file)?));
        let due = opened.and_then(|file| change(file, |throttle| throttle.take_due(&waiting, now)));
        let due = due.unwrap_or_default();
        let summary = match due.as_slice() {
            [] => return,
            [request] => summary(request),
            many => format!("{} new requests", many.len()),
        };
        let ids: Vec<_> = due.iter().map(|request| request.id.clone()).collect();
        let desktop = self.clone();
        let _ = std::thread::Builder::new().spawn(move || desktop.send(&summary, &ids));
    }

    /// Text from the agent is only ever in the summary, which is never parsed as markup or script.
    fn send(&self, summary: &str, ids: &[ApprovalId]) -> io::Result<()> {
        let mut command = Command::new(&self.program);
        if cfg!(target_os = "macos") {
            let show = "display notification (item 2 of argv) with title (item 1 of argv)";
            command.args(["-e", "on run argv", "-e", show, "-e", "end run"]);
        } else {
            command.arg("--app-name=Countersign");
        }
        command.args(["--", summary, BODY]);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // A run that has started since the program was found may have been given its folder.
        let is_safe = !may_be_agents(&self.home, &self.program);
        if is_safe && command.status().is_ok_and(|status| status.success()) {
            return Ok(());
        }
        self.unsent.lock().extend(ids.iter().cloned());
        let file = self.open_record()?;
        file.lock()?;
        change(file, |throttle| throttle.make_due(ids))
    }

    fn open_record(&self) -> io::Result<File> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false).mode(0o600);
        options.open(self.home.join(RECORD))
    }
}

/// Changes the record, which the caller has locked. One that is damaged starts afresh.
fn change<T>(mut file: File, work: impl FnOnce(&mut Throttle) -> T) -> io::Result<T> {
    let mut before = Vec::new();
    file.read_to_end(&mut before)?;
    let mut throttle = serde_json::from_slice(&before).unwrap_or_default();
    let result = work(&mut throttle);
    let after = serde_json::to_vec(&throttle)?;
    if after != before {
        file.write_all_at(&after, 0)?;
        file.set_len(after.len() as u64)?;
    }
    Ok(result)
}

/// It names no resource, since a path, a site or a command is an argument too.
fn summary(Listed { actor, capability, placement, tool, .. }: &Listed) -> String {
    let name = |text| visible(&excerpt(text, MAX_NAME_CHARS));
    let action = match (placement.as_str(), tool.as_str()) {
        (run::PLACEMENT, "connect") => "to connect to a site",
        (run::PLACEMENT, "push") => "to push",
        (run::PLACEMENT, "elevate") => "to run a command with more access",
        (run::PLACEMENT, "protected-file") => "to add a protected file",
        _ => return format!("{} asks: {} on {}", name(actor), name(capability), name(placement)),
    };
    format!("{} asks {action}", name(actor))
}
