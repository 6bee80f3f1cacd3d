//! The terminal UI.
//!
//! [`ReviewState`] holds all of its state. `keys` and `deciding` change the state, and `draw`
//! renders it.

mod deciding;
mod draw;
mod footer;
pub(crate) mod keys;
mod list;
mod panel;
mod passphrase;
mod request;
mod set_review;
mod sets;
mod state;
mod tabs;
pub(crate) mod text;
pub(crate) mod tty;

use std::path::Path;
use std::time::{Duration, Instant};

use countersign_consent::Result;

use state::ReviewState;
use tty::Tty;

/// How often the state is reloaded. It is also how long no key must be pressed before a newly shown
/// request accepts input.
const TICK: Duration = Duration::from_millis(350);

/// Runs until the person quits.
pub fn run(home: &Path) -> Result<()> {
    let mut state = ReviewState::new(home)?;
    let mut tty = Tty::enter()?;
    let mut refreshed = Instant::now();
    while !state.quitting && !tty.was_signalled() {
        tty.draw(|frame| draw::screen(frame, &mut state))?;
        if state.sign_if_submitted() || state.ask_providers_if_due() {
            continue;
        }
        match tty.next_event(TICK)? {
            Some(event) => keys::handle(&mut state, event),
            // No key was pressed for a whole tick while this frame was shown.
            None => state.ignoring_keys = false,
        }
        if refreshed.elapsed() >= TICK {
            state.refresh();
            refreshed = Instant::now();
        }
    }
    Ok(())
}
