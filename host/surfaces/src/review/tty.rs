//! The person's terminal: taken over while the UI runs, and given back however that ends.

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

use crate::terminal::lost;

pub(super) struct Tty {
    /// On stderr, which is the stream that is known to be a terminal.
    terminal: Terminal<CrosstermBackend<BufWriter<Stderr>>>,
    told_to_end: Arc<AtomicBool>,
    colour: bool,
}

impl Tty {
    pub(super) fn take() -> Result<Self> {
        let told_to_end = Arc::default();
        for signal in [SIGTERM, SIGINT, SIGQUIT] {
            signal_hook::flag::register(signal, Arc::clone(&told_to_end)).map_err(lost)?;
        }
        // Before the message, which would otherwise go away with the alternate screen.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stderr()));
        let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let tty = Self { terminal: Terminal::new(backend).map_err(lost)?, told_to_end, colour };
        terminal::enable_raw_mode().map_err(lost)?;
        // A paste then comes as one event, and is never taken for keys.
        execute!(io::stderr(), EnterAlternateScreen, EnableBracketedPaste).map_err(lost)?;
        Ok(tty)
    }

    pub(super) fn is_told_to_end(&self) -> bool {
        self.told_to_end.load(Ordering::Relaxed)
    }

    pub(super) fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> Result<()> {
        let drawn = self.terminal.draw(|frame| {
            paint(frame);
            // crossterm would leave the colours out too, but would reset bold and dim in their place.
            if !self.colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        });
        drawn.map(drop).map_err(lost)
    }

    /// None if nothing at all happens for so long.
    pub(super) fn next_event(&self, patience: Duration) -> Result<Option<Event>> {
        event::poll(patience).and_then(|ready| ready.then(event::read).transpose()).map_err(lost)
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    // Leaving the alternate screen a second time would move the cursor back over a panic's message.
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        // The rest of a passphrase must not reach the shell. A terminal that is gone needs nothing.
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
        let _ = execute!(io::stderr(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}
