//! The terminal UI.
//!
//! [`Desk`] is all that it knows. `keys` and `deciding` change that, and `draw` shows it.

mod deciding;
mod desk;
mod draw;
mod footer;
mod keys;
mod list;
mod request;
mod sets;
mod tabs;
mod text;
mod tty;

use std::path::Path;
use std::time::{Duration, Instant};

use countersign_consent::Result;

use desk::Desk;
use tty::Tty;

/// How often the state is read again, and how long the keyboard must be still before a request
/// that has just come into view can be decided.
const TICK: Duration = Duration::from_millis(350);

/// Runs until the person leaves.
pub fn run(home: &Path) -> Result<()> {
    let mut desk = Desk::new(home)?;
    let mut tty = Tty::take()?;
    let mut refreshed = Instant::now();
    while !desk.leaving && !tty.is_told_to_end() {
        tty.draw(|frame| draw::screen(frame, &mut desk))?;
        if desk.sign_if_submitted() || desk.ask_providers_if_due() {
            continue;
        }
        match tty.next_event(TICK)? {
            Some(event) => keys::handle(&mut desk, event),
            // The keyboard has been still for a whole tick with this frame in view.
            None => desk.settling = false,
        }
        if refreshed.elapsed() >= TICK {
            desk.refresh();
            refreshed = Instant::now();
        }
    }
    Ok(())
}
