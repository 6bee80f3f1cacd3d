//! Telling the person that a request has come: a bell, and a desktop notification without arguments.

use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};

use countersign_consent::ids::ApprovalId;
use countersign_consent::text::{excerpt, visible};
use countersign_control::Listed;

pub(crate) struct Announcer {
    known: HashSet<ApprovalId>,
}

impl Announcer {
    /// Requests that are already waiting are not announced, because the person can see them.
    pub(crate) fn new(waiting: &[Listed]) -> Self {
        Self { known: waiting.iter().map(|request| request.id.clone()).collect() }
    }

    /// Announces whatever is new in the queue, once however many there are.
    pub(crate) fn update(&mut self, waiting: &[Listed]) {
        let new: Vec<_> =
            waiting.iter().filter(|request| !self.known.contains(&request.id)).collect();
        *self = Self::new(waiting);
        let title = match new.as_slice() {
            [] => return,
            [Listed { actor, capability, placement, .. }] => {
                visible(&format!("{actor} asks: {} on {placement}", excerpt(capability, 60)))
            }
            many => format!("{} new requests", many.len()),
        };
        // Failures are ignored. Announcements are optional, and the machine may have no desktop.
        let _ = std::io::stderr().write_all(b"\x07");
        let mut command = notifier(&title);
        std::thread::spawn(move || {
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()
        });
    }
}

/// The notification command. Text from the agent is passed only as the title argument, which is
/// never parsed as markup or script.
fn notifier(title: &str) -> Command {
    const BODY: &str = "Countersign is waiting for your decision.";
    let mut command =
        Command::new(if cfg!(target_os = "macos") { "osascript" } else { "notify-send" });
    if cfg!(target_os = "macos") {
        let show = "display notification (item 2 of argv) with title (item 1 of argv)";
        command.args(["-e", "on run argv", "-e", show, "-e", "end run"]);
    } else {
        command.arg("--app-name=Countersign");
    }
    command.args(["--", title, BODY]);
    command
}
