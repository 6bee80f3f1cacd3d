//! `COUNTERSIGN_NOTIFY`: which of the bell, the title and the desktop notification are on.

use std::env;

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result};

const VARIABLE: &str = "COUNTERSIGN_NOTIFY";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct NotifySettings {
    pub(super) bell: bool,
    pub(super) title: bool,
    pub(super) desktop: bool,
}

impl NotifySettings {
    pub fn from_environment() -> Result<Self> {
        let setting = env::var_os(VARIABLE).filter(|setting| !setting.is_empty());
        let setting = setting.unwrap_or_else(|| "bell,title,desktop".into());
        let mut settings = Self::default();
        for word in setting.to_string_lossy().split(',').map(str::trim) {
            match word {
                "bell" => settings.bell = true,
                "title" => settings.title = true,
                "desktop" => settings.desktop = true,
                "off" if setting == "off" => {}
                _ => {
                    return Err(Reason::ConfigInvalid.because(format!(
                        "{VARIABLE} has {}. Set it to `off`, or to any of `bell,title,desktop`.",
                        quoted(word)
                    )));
                }
            }
        }
        // Such a terminal would print the escape sequences as text.
        settings.title &=
            env::var_os("TERM").is_some_and(|name| !name.is_empty() && name != "dumb");
        Ok(settings)
    }

    pub fn is_off(self) -> bool {
        self == Self::default()
    }
}
