//! A new plugin's folder. It holds the WIT and the SDK, so it needs no copy of our repository.
//!
//! `embedded/` links to their sources. The SDK's manifest has a link of its own, and the template's
//! has another name, because `cargo package` leaves out any folder that holds a `Cargo.toml`.

use std::path::Path;
use std::{fs, io};

use countersign_consent::{Reason, Result, ensure};
use countersign_disk::io_refusal;

use super::{Language, name_of};

/// The path of each file in the new folder, and its text.
type Files = &'static [(&'static str, &'static str)];

macro_rules! embedded {
    ($($relative_path:literal = $source:literal,)+) => {
        &[$(($relative_path, include_str!(concat!("../../embedded/", $source))),)+]
    };
}

const COMMON: Files = embedded! {
    ".gitignore" = "templates/gitignore",
    "cases.toml" = "templates/cases.toml",
};

const WIT: Files = embedded! {
    "wit/plugin.wit" = "wit/plugin.wit",
    "wit/worlds.wit" = "wit/worlds.wit",
};

const RUST: Files = embedded! {
    "Cargo.toml" = "templates/rust/manifest.toml",
    "src/lib.rs" = "templates/rust/lib.rs",
    "sdk/Cargo.toml" = "sdk-manifest.toml",
    "sdk/src/bindings.rs" = "sdk-src/bindings.rs",
    "sdk/src/builders.rs" = "sdk-src/builders.rs",
    "sdk/src/call.rs" = "sdk-src/call.rs",
    "sdk/src/extra.rs" = "sdk-src/extra.rs",
    "sdk/src/http.rs" = "sdk-src/http.rs",
    "sdk/src/lib.rs" = "sdk-src/lib.rs",
    "sdk/src/path.rs" = "sdk-src/path.rs",
};

const PYTHON: Files = embedded! {
    "countersign.py" = "templates/python/countersign.py",
    "plugin.py" = "templates/python/plugin.py",
    "requirements.txt" = "templates/python/requirements.txt",
};

const JAVASCRIPT: Files = embedded! {
    "countersign.js" = "templates/javascript/countersign.js",
    "host.d.ts" = "templates/javascript/host.d.ts",
    "package.json" = "templates/javascript/package.json",
    "plugin.js" = "templates/javascript/plugin.js",
};

/// Writes a working categorizer and its cases into a folder that is missing or empty.
pub fn scaffold(folder: &Path, language: Language) -> Result<()> {
    name_of(folder)?;
    let is_free = match fs::read_dir(folder) {
        Ok(mut entries) => entries.next().is_none(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => true,
        Err(error) => return Err(io_refusal(format!("cannot use {}", folder.display()), &error)),
    };
    ensure!(
        is_free,
        Reason::IoFailed,
        format!("{} is not empty. Choose another name.", folder.display())
    );
    let (own, wit_folder) = match language {
        Language::Rust => (RUST, folder.join("sdk")),
        Language::Python => (PYTHON, folder.to_owned()),
        Language::JavaScript => (JAVASCRIPT, folder.to_owned()),
    };
    write(folder, COMMON)?;
    write(folder, own)?;
    write(&wit_folder, WIT)
}

fn write(folder: &Path, files: Files) -> Result<()> {
    files.iter().try_for_each(|(relative_path, text)| {
        let path = folder.join(relative_path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .map_err(|error| io_refusal(format!("cannot write {}", path.display()), &error))
    })
}
