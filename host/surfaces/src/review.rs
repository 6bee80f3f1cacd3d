//! The terminal UI.
//!
//! [`ReviewState`] holds what all tabs share, and each tab is a [`view::View`] with its own state.
//! `input` and `signing` change the state, and `draw` renders it.

mod draw;
mod feedback;
mod footer;
mod grants;
mod header;
mod help;
mod history;
mod input;
pub(crate) mod keys;
mod list;
mod passphrase;
mod queue;
mod read_to_sign;
mod request;
mod request_rows;
mod revocable;
mod runs;
mod scroll;
mod servers;
mod sessions;
mod set_review;
mod sets;
mod signing;
mod stack;
mod state;
mod table;
mod tabs;
pub(crate) mod text;
pub(crate) mod tty;
mod unlocked_key;
mod view;

use std::path::Path;
use std::time::{Duration, Instant};

use countersign_consent::Result;

use state::ReviewState;
use tty::Tty;

/// How often the state is reloaded.
const TICK: Duration = Duration::from_millis(350);

/// Runs until the person quits.
pub fn run(home: &Path) -> Result<()> {
    let mut state = ReviewState::new(home)?;
    let mut tty = Tty::enter()?;
    let mut refreshed = Instant::now();
    while !state.quitting && !tty.was_signalled() {
        tty.draw(|frame| draw::screen(frame, &mut state))?;
        if state.sign_if_submitted() || state.work_if_due() {
            continue;
        }
        match tty.next_event(state.feedback.stillness.unwrap_or(TICK))? {
            Some(event) => input::handle(&mut state, event),
            // No key was pressed for all that time while this frame was shown.
            None => state.feedback.stillness = None,
        }
        if refreshed.elapsed() >= TICK {
            state.refresh();
            refreshed = Instant::now();
        }
    }
    Ok(())
}
