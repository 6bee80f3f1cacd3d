//! Reading from the person. Whatever was typed before a question appeared is thrown away.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_control::Passphrase;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::terminal;
use rustix::io::ioctl_fionread;
use rustix::termios::{QueueSelector, tcflush};
use zeroize::Zeroizing;

/// How long no key must be pressed before a question is asked. Earlier keys are discarded.
const QUIET_PERIOD: Duration = Duration::from_millis(250);
pub(crate) const MAX_PASSPHRASE_BYTES: usize = 1024;
const MAX_SECRET_BYTES: usize = 16 << 10;

/// Keeps the terminal in raw mode, with echo off, until it is dropped.
struct RawMode;

pub(crate) fn terminal_error(error: io::Error) -> Refusal {
    Reason::TerminalRequired.because(format!("the terminal cannot be used: {error}"))
}

fn abandoned() -> Refusal {
    Reason::Abandoned.because("nothing was signed or changed.")
}

impl RawMode {
    fn begin() -> Result<Self> {
        Self::begin_unread_since(Instant::now())
    }

    /// If nothing has been typed since the terminal was last read, that time counts as quiet.
    fn begin_unread_since(since: Instant) -> Result<Self> {
        terminal::enable_raw_mode().map_err(terminal_error)?;
        let raw_mode = Self;
        let mut wait = match ioctl_fionread(io::stdin()) {
            Ok(0) => QUIET_PERIOD.saturating_sub(since.elapsed()),
            _ => QUIET_PERIOD,
        };
        tcflush(io::stdin(), QueueSelector::IFlush)
            .map_err(|errno| terminal_error(errno.into()))?;
        while event::poll(wait).map_err(terminal_error)? {
            event::read().map_err(terminal_error)?;
            wait = QUIET_PERIOD;
        }
        Ok(raw_mode)
    }

    fn ask<T>(&self, prompt: &str, answer: impl FnOnce() -> Result<T>) -> Result<T> {
        write!(io::stderr(), "{prompt}").map_err(terminal_error)?;
        let answer = answer();
        write!(io::stderr(), "\r\n").map_err(terminal_error)?;
        answer
    }

    /// Reads a line without echoing it. If too much is typed, the result is just over `limit` bytes
    /// long, so that the caller can refuse it.
    fn masked(&self, prompt: &str, limit: usize) -> Result<Zeroizing<String>> {
        // Allocate the whole buffer now, because reallocating would leave copies in memory.
        let mut typed = Zeroizing::new(String::with_capacity(limit + 4));
        self.ask(prompt, || {
            loop {
                match next_key()? {
                    (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(typed),
                    (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(typed.pop()),
                    (KeyCode::Char('u'), true) => typed.clear(),
                    (KeyCode::Char(c), false) if typed.len() <= limit => typed.push(c),
                    _ => {}
                }
            }
        })
    }

    fn passphrase(&self, prompt: &str) -> Result<Passphrase> {
        let typed = self.masked(prompt, MAX_PASSPHRASE_BYTES)?;
        if typed.is_empty() {
            return Err(abandoned());
        }
        let fits = typed.len() <= MAX_PASSPHRASE_BYTES;
        ensure!(fits, Reason::PassphraseUnfit, "it may have 1,024 bytes at most.");
        Ok(Passphrase::new(&typed))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
    }
}

/// The next key, and whether Control was held. Escape, Control-C and Control-D give up.
fn next_key() -> Result<(KeyCode, bool)> {
    loop {
        let Event::Key(KeyEvent { code, modifiers, .. }) = event::read().map_err(terminal_error)?
        else {
            continue;
        };
        return match (code, modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => Err(abandoned()),
            key => Ok(key),
        };
    }
}

pub fn ask_passphrase(prompt: &str) -> Result<Passphrase> {
    RawMode::begin()?.passphrase(prompt)
}

/// The same, for a command that has been busy since `began` and has not read the terminal.
pub fn ask_passphrase_after_work(prompt: &str, began: Instant) -> Result<Passphrase> {
    RawMode::begin_unread_since(began)?.passphrase(prompt)
}

/// Reads a secret such as a token, without echoing it. It may be empty.
pub fn ask_secret(prompt: &str) -> Result<Zeroizing<String>> {
    let typed = RawMode::begin()?.masked(prompt, MAX_SECRET_BYTES)?;
    let fits = typed.len() <= MAX_SECRET_BYTES;
    ensure!(fits, Reason::SignInFailed, "it may have 16 KiB at most.");
    Ok(typed)
}

/// Reads a new passphrase, and then the same one again to confirm it.
pub fn ask_new_passphrase() -> Result<Passphrase> {
    let raw_mode = RawMode::begin()?;
    let first = raw_mode.passphrase("Choose a new passphrase (10 characters or more): ")?;
    first.check()?;
    let same = raw_mode.passphrase("The same passphrase again: ")? == first;
    ensure!(same, Reason::PassphraseUnfit, "the two differ. Nothing was changed.");
    Ok(first)
}

/// Waits for one of these keys. There is no default.
pub fn ask_key(prompt: &str, keys: &[char]) -> Result<char> {
    RawMode::begin()?.ask(prompt, || {
        loop {
            if let (KeyCode::Char(key), false) = next_key()?
                && keys.contains(&key)
            {
                return write!(io::stderr(), "{key}").map(|()| key).map_err(terminal_error);
            }
        }
    })
}
