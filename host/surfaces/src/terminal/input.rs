//! Reading from the person. Whatever was typed before a question appeared is thrown away.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use countersign_consent::text::visible;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_control::Passphrase;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::terminal;
use rustix::io::ioctl_fionread;
use rustix::termios::{QueueSelector, tcflush};
use unicode_width::UnicodeWidthStr;
use zeroize::Zeroizing;

/// How long no key must be pressed before a question is asked. Earlier keys are discarded.
const QUIET_PERIOD: Duration = Duration::from_millis(250);
pub(crate) const MAX_PASSPHRASE_BYTES: usize = 1024;
const MAX_LINE_BYTES: usize = 1024;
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
        self.ask(prompt, || Ok(read_line(limit, false, |_| Ok(()))?.unwrap_or_default()))
    }

    fn passphrase(&self, prompt: &str) -> Result<Passphrase> {
        passphrase_from(&self.masked(prompt, MAX_PASSPHRASE_BYTES)?)
    }
}

fn passphrase_from(typed: &str) -> Result<Passphrase> {
    if typed.is_empty() {
        return Err(abandoned());
    }
    let fits = typed.len() <= MAX_PASSPHRASE_BYTES;
    ensure!(fits, Reason::PassphraseUnfit, "it may have 1,024 bytes at most.");
    Ok(Passphrase::new(typed))
}

/// Reads up to Enter, and calls `edited` after each key. Returns no line if `stops_at_tab` is set and
/// Tab is pressed before anything is typed.
fn read_line(
    limit: usize,
    stops_at_tab: bool,
    mut edited: impl FnMut(&str) -> Result<()>,
) -> Result<Option<Zeroizing<String>>> {
    // Allocate the whole buffer now, because reallocating would leave copies in memory.
    let mut typed = Zeroizing::new(String::with_capacity(limit + 4));
    loop {
        match next_key()? {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(Some(typed)),
            (KeyCode::Tab, _) if stops_at_tab && typed.is_empty() => return Ok(None),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(typed.pop()),
            (KeyCode::Char('u'), true) => typed.clear(),
            (KeyCode::Char(c), false) if typed.len() <= limit => typed.push(c),
            _ => continue,
        }
        edited(&typed)?;
    }
}

/// Replaces the row that the cursor is on.
fn redraw(text: &str) -> Result<()> {
    let row = format!("\r{}{text}", terminal::Clear(terminal::ClearType::CurrentLine));
    io::stderr().write_all(row.as_bytes()).map_err(terminal_error)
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

/// Returns no passphrase if the person presses Tab in its place.
pub(super) fn ask_passphrase_or_tab(prompt: &str) -> Result<Option<Passphrase>> {
    let typed =
        RawMode::begin()?.ask(prompt, || read_line(MAX_PASSPHRASE_BYTES, true, |_| Ok(())))?;
    typed.map(|typed| passphrase_from(&typed)).transpose()
}

/// Asks for the passphrase, in a command that has been busy since `began` and has not read the
/// terminal.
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

/// Waits for a line that is exactly one of these letters. There is no default.
///
/// Any other line is masked, so a passphrase that is typed here by habit is not shown and chooses nothing.
pub(super) fn ask_letter<T: Copy>(prompt: &str, answers: &[(char, T)]) -> Result<T> {
    let find = |typed: &str| answers.iter().find(|(letter, _)| typed.chars().eq([*letter]));
    let echo = |typed: &str| {
        let shown = if typed.is_empty() || find(typed).is_some() { typed } else { "?" };
        redraw(&format!("{prompt}{shown}"))
    };
    RawMode::begin()?.ask(prompt, || {
        loop {
            let typed = read_line(MAX_PASSPHRASE_BYTES, false, echo)?.unwrap_or_default();
            match find(&typed) {
                Some((_, answer)) => return Ok(*answer),
                None => redraw(&format!("That is not one of the choices.\r\n{prompt}"))?,
            }
        }
    })
}

/// Reads a line and shows it as it is typed. If it outgrows the window, its end stays in view.
pub(super) fn ask_line(prompt: &str, width: usize) -> Result<String> {
    let echo = |typed: &str| {
        let row = format!("{prompt}{}", visible(typed));
        let mut ends = row.char_indices().map(|(index, _)| &row[index..]);
        redraw(ends.find(|end| end.width() < width).unwrap_or_default())
    };
    let typed = RawMode::begin()?.ask(prompt, || read_line(MAX_LINE_BYTES, false, echo))?;
    Ok(typed.unwrap_or_default().to_string())
}

/// Prints text a window at a time, and waits after each.
pub(super) fn page(text: &str, height: usize) -> Result<()> {
    let _raw_mode = RawMode::begin()?;
    let (rows, window) = (text.lines().collect::<Vec<_>>(), height.saturating_sub(1).max(1));
    let (mut shown, mut step) = (0, window);
    loop {
        let end = rows.len().min(shown + step);
        let status = match rows.len() - end {
            0 => "[the end: press q]".to_owned(),
            left => format!("[{left} to go: Space a page, Enter a row, a all, q back]"),
        };
        let next: String = rows[shown..end].iter().map(|row| format!("{row}\r\n")).collect();
        redraw(&(next + &status))?;
        shown = end;
        step = match next_key()?.0 {
            KeyCode::Char('q') => return redraw(""),
            KeyCode::Char(' ') | KeyCode::PageDown => window,
            KeyCode::Enter | KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::Char('a') | KeyCode::End => rows.len(),
            _ => 0,
        };
    }
}
