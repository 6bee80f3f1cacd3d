//! The port that the page is to have, for `run`, `web` and `device pair`.

use std::str::FromStr;

use countersign_consent::{Reason, Result};

/// It is fixed because a passkey is paired with one origin, which includes the port.
pub(super) const USUAL_PORT: u16 = 7461;
pub(super) const USUAL_PROXY_PORT: u16 = 7462;

const VARIABLE: &str = "COUNTERSIGN_PAGE";

#[derive(Clone, Copy)]
pub(super) enum PagePort {
    /// Zero takes a free one.
    Number(u16),
    /// Runs serve no page.
    Off,
}

impl PagePort {
    pub(super) fn from_environment() -> Result<Self> {
        match std::env::var_os(VARIABLE).filter(|setting| !setting.is_empty()) {
            Some(setting) => (setting.to_string_lossy().parse())
                .map_err(|why| Reason::ConfigInvalid.because(format!("{VARIABLE}: {why}."))),
            None => Ok(Self::Number(USUAL_PORT)),
        }
    }

    pub(super) fn number(self) -> Option<u16> {
        match self {
            Self::Number(port) => Some(port),
            Self::Off => None,
        }
    }
}

/// The port on which the person is used to finding the page.
pub(super) fn usual() -> Result<u16> {
    Ok(PagePort::from_environment()?.number().unwrap_or(USUAL_PORT))
}

impl FromStr for PagePort {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "off" => Ok(Self::Off),
            _ => text.parse().map(Self::Number).map_err(|_| "expected a port's number, or `off`"),
        }
    }
}
