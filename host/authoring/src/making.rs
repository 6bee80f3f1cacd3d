//! Starting, building and inspecting a plugin.

mod build;
mod inspect;
mod scaffold;
mod templates;
mod toolchain;
mod world;

use std::path::Path;

use countersign_consent::text::check_name;
use countersign_consent::{Reason, Result};

pub use build::build;
pub use countersign_components::Role;
pub use inspect::Inspection;
pub use scaffold::scaffold;

countersign_consent::words! {
    Language {
        Rust = "rust",
        Python = "python",
        JavaScript = "javascript",
    }
}

/// What a new plugin starts as.
#[derive(Clone, Copy)]
pub enum Template {
    Categorizer,
    Provider,
}

impl Language {
    /// The file that an author edits.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "plugin.py",
            Self::JavaScript => "plugin.js",
        }
    }

    /// What must be on the machine before `setup`.
    fn prerequisite(self) -> &'static str {
        match self {
            Self::Rust => "Rust from rustup",
            Self::Python => "Python 3.10 or later",
            Self::JavaScript => "Node.js 20 or later",
        }
    }

    /// The command, for the plugin's folder, that checks its types.
    fn check(self) -> &'static str {
        match self {
            Self::Rust => "cargo clippy -- -D warnings",
            Self::Python => ".venv/bin/mypy",
            Self::JavaScript => "npm run check",
        }
    }

    /// The command, for the plugin's folder, that installs what building needs.
    pub fn setup(self) -> &'static str {
        match self {
            Self::Rust => "rustup target add wasm32-unknown-unknown",
            Self::Python => "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
            Self::JavaScript => "npm install",
        }
    }
}

/// A plugin is named after its folder.
fn name_of(folder: &Path) -> Result<String> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    check_name("a plugin", &name).map_err(|why| {
        Reason::PluginInvalid.because(format!("{why}. A plugin is named after its folder."))
    })?;
    Ok(name)
}
