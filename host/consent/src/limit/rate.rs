//! The text of a limit: `20/1h`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::quoted;
use crate::time::Seconds;

/// Counts are kept for this long, so a rule whose window is made longer still sees all of them.
pub const LONGEST_WINDOW: Seconds = Seconds(31 * 24 * 3600);

/// Every call that matches a limit reads the counts in its window, so their number is bounded.
const HIGHEST_COUNT: u64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rate {
    pub most: u64,
    pub window: Seconds,
}

impl Rate {
    /// Whether this lets through nothing that `other` would stop.
    pub fn is_as_strict_as(self, other: Self) -> bool {
        let windows_in_other = other.window.0.div_ceil(self.window.0.max(1));
        self.most.saturating_mul(windows_in_other) <= other.most
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (count, window) = text
            .split_once('/')
            .ok_or("it needs a count, a slash and a length of time, such as \"20/1h\"")?;
        Ok(Self { most: parse_count(count.trim())?, window: parse_window(window.trim())? })
    }
}

fn parse_count(text: &str) -> Result<u64, String> {
    match text.parse() {
        Ok(count @ 1..=HIGHEST_COUNT) => Ok(count),
        Ok(0) => {
            Err("the count cannot be 0. To ask every time, use `@consent(\"each-time\")`".into())
        }
        _ => {
            Err(format!("the count {} is no whole number from 1 to {HIGHEST_COUNT}", quoted(text)))
        }
    }
}

fn parse_window(text: &str) -> Result<Seconds, String> {
    // "20/h" and "20/hour" mean one hour.
    let one = if text.starts_with(char::is_alphabetic) { "1" } else { "" };
    let window = humantime::parse_duration(&format!("{one}{text}")).map_err(|_| {
        format!("{} is not a length of time, such as `30s`, `10m`, `1h` or `7d`", quoted(text))
    })?;
    let seconds = Seconds(window.as_secs());
    if window.subsec_nanos() > 0 || !(Seconds(1)..=LONGEST_WINDOW).contains(&seconds) {
        return Err(format!("the time {} must be whole seconds, from 1s to 31d", quoted(text)));
    }
    Ok(seconds)
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.most, self.window)
    }
}
