//! The person's terminal, shared between the thread that announces and the one that shows an agent's output.

use std::io::{self, Write};

use parking_lot::Mutex;

use super::overlay::Overlay;

/// It writes to stderr, which every command that announces has checked to be a terminal.
#[derive(Default)]
pub struct Terminal(Mutex<Overlay>);

impl Terminal {
    /// Lets the bell and the title be used, from now until [`Self::give_back`].
    pub fn take(&self) {
        self.write(Overlay::take);
    }

    /// Puts the title back.
    pub fn give_back(&self) {
        self.write(Overlay::give_back);
    }

    /// Shows an agent's output.
    pub fn show(&self, output: &[u8]) {
        self.write(|overlay, bytes| overlay.pass(output, bytes));
    }

    pub(super) fn announce(&self, waiting: usize, rings: bool) {
        self.write(|overlay, bytes| overlay.announce(waiting, rings, bytes));
    }

    fn write(&self, compose: impl FnOnce(&mut Overlay, &mut Vec<u8>)) {
        let (mut overlay, mut bytes) = (self.0.lock(), Vec::new());
        compose(&mut overlay, &mut bytes);
        // A terminal that has gone away takes nothing, and its hang-up ends the command.
        let _ = io::stderr().write_all(&bytes);
    }
}
