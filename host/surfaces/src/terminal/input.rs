//! Reading from the person. Whatever was typed before a question appeared is thrown away.

use std::io::{self, Write};
use std::time::Duration;

use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_control::Passphrase;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::terminal;
use rustix::termios::{QueueSelector, tcflush};
use zeroize::Zeroizing;

/// How long the keyboard must be still before a question is asked. Earlier keys were meant for
/// whatever was there before.
const SETTLE: Duration = Duration::from_millis(250);
pub(crate) const MAX_PASSPHRASE_BYTES: usize = 1024;
const MAX_SECRET_BYTES: usize = 16 << 10;

/// The terminal with echo off, for as long as this lives.
struct Quiet;

pub(crate) fn lost(error: io::Error) -> Refusal {
    Reason::TerminalRequired.because(format!("the terminal cannot be used: {error}"))
}

fn abandoned() -> Refusal {
    Reason::Abandoned.because("nothing was signed or changed.")
}

impl Quiet {
    fn begin() -> Result<Self> {
        terminal::enable_raw_mode().map_err(lost)?;
        let quiet = Self;
        tcflush(io::stdin(), QueueSelector::IFlush).map_err(|errno| lost(errno.into()))?;
        while event::poll(SETTLE).map_err(lost)? {
            event::read().map_err(lost)?;
        }
        Ok(quiet)
    }

    fn ask<T>(&self, prompt: &str, answer: impl FnOnce() -> Result<T>) -> Result<T> {
        write!(io::stderr(), "{prompt}").map_err(lost)?;
        let answer = answer();
        write!(io::stderr(), "\r\n").map_err(lost)?;
        answer
    }

    /// A line that is not shown. If more than `limit` bytes were typed, it is longer than that.
    fn masked(&self, prompt: &str, limit: usize) -> Result<Zeroizing<String>> {
        // It never grows, which would leave copies behind.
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

impl Drop for Quiet {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
    }
}

/// The next key, and whether Control was held. Escape, Control-C and Control-D give up.
fn next_key() -> Result<(KeyCode, bool)> {
    loop {
        let Event::Key(KeyEvent { code, modifiers, .. }) = event::read().map_err(lost)? else {
            continue;
        };
        return match (code, modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => Err(abandoned()),
            key => Ok(key),
        };
    }
}

pub fn ask_passphrase(prompt: &str) -> Result<Passphrase> {
    Quiet::begin()?.passphrase(prompt)
}

/// A token or the like, which may be empty.
pub fn ask_secret(prompt: &str) -> Result<Zeroizing<String>> {
    let typed = Quiet::begin()?.masked(prompt, MAX_SECRET_BYTES)?;
    let fits = typed.len() <= MAX_SECRET_BYTES;
    ensure!(fits, Reason::SignInFailed, "it may have 16 KiB at most.");
    Ok(typed)
}

/// Asks twice.
pub fn ask_new_passphrase() -> Result<Passphrase> {
    let quiet = Quiet::begin()?;
    let first = quiet.passphrase("Choose a new passphrase (10 characters or more): ")?;
    first.check()?;
    let same = quiet.passphrase("The same passphrase again: ")? == first;
    ensure!(same, Reason::PassphraseUnfit, "the two differ. Nothing was changed.");
    Ok(first)
}

/// Waits for one of these keys. There is no default.
pub fn ask_key(prompt: &str, keys: &[char]) -> Result<char> {
    Quiet::begin()?.ask(prompt, || {
        loop {
            if let (KeyCode::Char(key), false) = next_key()?
                && keys.contains(&key)
            {
                return write!(io::stderr(), "{key}").map(|()| key).map_err(lost);
            }
        }
    })
}
