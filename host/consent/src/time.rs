//! Instants on the host's clock, which counts sleep and never steps back.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(pub u64);

/// A length of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seconds(pub u64);

impl Moment {
    pub fn plus(self, span: Seconds) -> Self {
        Self(self.0.saturating_add(span.0.saturating_mul(1000)))
    }

    /// Whole seconds from this moment until `later`, or zero if that is in the past.
    pub fn until(self, later: Self) -> Seconds {
        Seconds(later.0.saturating_sub(self.0) / 1000)
    }
}

/// Exact, for terms and settings: `90s`, `10m`, `8h`.
impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            s @ 1.. if s.is_multiple_of(3600) => write!(f, "{}h", s / 3600),
            s @ 1.. if s.is_multiple_of(60) => write!(f, "{}m", s / 60),
            s => write!(f, "{s}s"),
        }
    }
}

impl Seconds {
    /// Rounded down, for ages and time left: `42s`, `7m`, `7h 59m`.
    pub fn roughly(self) -> String {
        match self.0 {
            s @ ..120 => format!("{s}s"),
            s @ 120..3600 => format!("{}m", s / 60),
            s => format!("{}h {}m", s / 3600, s / 60 % 60),
        }
    }
}
