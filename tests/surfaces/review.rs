//! The terminal UI, on a real pty.

mod batch;
mod grants;
mod history;
mod keys;
mod reading;
mod runs;
mod screen;
mod servers;
mod sets;
mod state;

use std::process::Command;

use super::Surface;
use crate::support::{PASSPHRASE, Terminal, World, eventually};

const DOWN: &str = "\x1b[B";
const LEFT: &str = "\x1b[D";
const RIGHT: &str = "\x1b[C";
const END: &str = "\x1b[F";
const ESCAPE: &str = "\x1b";

struct Review {
    terminal: Terminal,
}

impl Review {
    /// Its PATH is the world's own, so that no test sends a notification to a real desktop.
    fn command(world: &World) -> Command {
        let mut command = world.command(Self::COMMAND);
        command.env("PATH", &world.top);
        command
    }

    /// Waits for a whole frame that passes the test, and in which keys are not being ignored.
    #[track_caller]
    fn until(&self, what: &str, wanted: impl Fn(&str) -> bool) -> String {
        const FRAME_END: &str = "\x1b[?25l";
        eventually(&format!("{what}, after:\n{}", self.terminal.screen()), || {
            let (before, screen) = (self.terminal.transcript(), self.terminal.screen());
            let whole = before.ends_with(FRAME_END) && before == self.terminal.transcript();
            (whole && !screen.trim_end().ends_with('…') && wanted(&screen)).then_some(screen)
        })
    }

    #[track_caller]
    fn sees(&self, text: &str) -> String {
        self.until(text, |screen| screen.contains(text))
    }

    /// Presses keys, and waits for what they should bring up. The UI ignores keys for a moment when
    /// it finds that the open request has ended, so whoever ends one first waits to see that.
    #[track_caller]
    fn press(&mut self, keys: &str, brings: &str) -> String {
        self.terminal.press(keys);
        self.sees(brings)
    }

    /// Leaves any panel, and opens this request, which is the selected one or the next.
    #[track_caller]
    fn select(&mut self, id: &str) -> String {
        let (title, screen) = (format!("── {id} on"), self.sees("Queue"));
        let screen = if screen.contains("? help") { screen } else { self.press(ESCAPE, "? help") };
        if screen.contains(&title) { screen } else { self.press(DOWN, &title) }
    }

    /// Approves this request with the passphrase, which leaves the key unlocked.
    #[track_caller]
    fn approve(&mut self, world: &World, id: &str, scope: &str) -> String {
        self.open(world, id, scope);
        self.press(&format!("{PASSPHRASE}\r"), &format!("Approved {id} ({scope})"))
    }
}

/// The footer's lines from the notice on.
fn notice(screen: &str) -> Option<&str> {
    let footer = screen.rsplit('─').next()?;
    footer.find("\n ✓ ").or(footer.find("\n ! ")).map(|start| &footer[start..])
}

impl Surface for Review {
    const CHANNEL: &str = "tui";
    const COMMAND: &[&str] = &["review"];

    fn start(world: &World) -> Self {
        let review = Self { terminal: Terminal::start(&Self::command(world)) };
        review.sees("? help");
        review
    }

    fn queue(&mut self, _: &World, id: &str) -> String {
        self.select(id).split(id).next().unwrap().to_owned()
    }

    fn open(&mut self, _: &World, id: &str, scope: &str) -> String {
        self.select(id) + &self.press(&scope[..1], "Enter sign")
    }

    fn open_as(&mut self, _: &World, id: &str, category: &str, scope: &str) -> String {
        self.select(id);
        self.press("c", "What does this tool do?");
        self.press(&category[..1], "counts as") + &self.press(&scope[..1], "Enter sign")
    }

    fn sign(&mut self, passphrase: &str) -> String {
        self.terminal.press(&format!("{passphrase}\r"));
        notice(&self.until("a notice", |screen| notice(screen).is_some())).unwrap().to_owned()
    }

    fn transcript(&mut self) -> String {
        self.terminal.transcript() + &self.terminal.screen()
    }
}

suite!(Review:
    signing_once_runs_the_call_once,
    signing_for_the_session_covers_the_next_call,
    an_unknown_tool_is_classified_and_its_call_runs_on_one_signature,
    it_refuses_an_agents_shell_and_a_pipe,
    a_presentation_past_its_time_is_shown_afresh,
    a_change_after_the_preview_is_refused,
    five_wrong_passphrases_lock_the_surface,
    the_passphrase_is_in_no_file_and_on_no_screen,
    the_queue_holds_no_arguments,
    markup_and_escapes_stay_text,
    a_command_is_shown_line_by_line_above_its_effects,
    facts_are_in_view_and_stay_text,
);
