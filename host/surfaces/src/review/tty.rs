//! Switches the terminal to raw mode for the UI, and restores it however the UI ends.

use std::io::{self, BufWriter, Stderr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use countersign_consent::Result;
use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;
use ratatui::{Frame, Terminal};
use rustix::termios::{QueueSelector, tcflush};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};

use crate::terminal::terminal_error;

pub(crate) struct Tty {
    /// On stderr, which is the stream that is known to be a terminal.
    terminal: Terminal<CrosstermBackend<BufWriter<Stderr>>>,
    signalled: Arc<AtomicBool>,
    colour: bool,
}

impl Tty {
    pub(crate) fn enter() -> Result<Self> {
        let signalled = Arc::default();
        for signal in [SIGTERM, SIGINT, SIGQUIT] {
            signal_hook::flag::register(signal, Arc::clone(&signalled)).map_err(terminal_error)?;
        }
        // Restore the terminal before a panic is printed, or the message would vanish with the
        // alternate screen.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore_terminal();
            report(panic);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stderr()));
        let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let tty =
            Self { terminal: Terminal::new(backend).map_err(terminal_error)?, signalled, colour };
        terminal::enable_raw_mode().map_err(terminal_error)?;
        // With bracketed paste, pasted text arrives as one event and is never treated as key
        // presses.
        execute!(io::stderr(), EnterAlternateScreen, EnableBracketedPaste)
            .map_err(terminal_error)?;
        Ok(tty)
    }

    pub(crate) fn was_signalled(&self) -> bool {
        self.signalled.load(Ordering::Relaxed)
    }

    pub(crate) fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> Result<()> {
        let drawn = self.terminal.draw(|frame| {
            paint(frame);
            // Remove the colours here. crossterm's own handling of NO_COLOR would also reset bold
            // and dim.
            if !self.colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        });
        drawn.map(drop).map_err(terminal_error)
    }

    /// Waits for the next event. Returns `None` on a timeout.
    pub(crate) fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        event::poll(timeout)
            .and_then(|ready| ready.then(event::read).transpose())
            .map_err(terminal_error)
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        restore_terminal();
    }
}

fn restore_terminal() {
    // Leaving the alternate screen a second time would move the cursor back over a panic's message.
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        // Discard unread input, so that the rest of a passphrase cannot reach the shell. Errors are
        // ignored, because the terminal may be gone.
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
        let _ = execute!(io::stderr(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}
