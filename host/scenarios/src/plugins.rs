//! The plugins and tables that a scenario's servers name.

use std::path::{Path, PathBuf};

use countersign_components::{bundled, names_a_component, table};
use countersign_consent::text::{check_name, quoted};

use crate::scenario::{Scenario, suggestion};

#[derive(PartialEq)]
pub(crate) enum Source {
    /// Every installation has it.
    Bundled,
    Fixture(&'static [u8]),
    Component(PathBuf),
    Table(PathBuf),
}

/// The name that it has in the installation, and in `settings`.
pub(crate) fn name_of(given: &str) -> &str {
    let is_file = names_a_component(given) || table::names_a_file(given);
    let stem = Path::new(given).file_stem().and_then(|stem| stem.to_str());
    stem.filter(|_| is_file).unwrap_or(given)
}

pub(crate) fn find(scenario: &Scenario, given: &str) -> Result<Source, String> {
    let file = |advice: &str| {
        check_name("a plugin", name_of(given))?;
        let path = Some(scenario.beside(given)).filter(|path| path.is_file());
        path.ok_or_else(|| {
            format!("there is no file {} beside the scenario{advice}", quoted(given))
        })
    };
    if table::names_a_file(given) {
        file(".").map(Source::Table)
    } else if names_a_component(given) {
        file(". Run `countersign plugin build` first.").map(Source::Component)
    } else if bundled::plugin(given).is_some() || bundled::table(given).is_some() {
        Ok(Source::Bundled)
    } else {
        bundled::fixture(given).map(Source::Fixture).ok_or_else(|| {
            let near = suggestion(given, built_in());
            format!(
                "no bundled plugin, table or fixture is called {}{near} Give one of your own as a \
                 `.wasm` or `.toml` file.",
                quoted(given)
            )
        })
    }
}

/// The names of the bundled plugins, tables and fixtures.
pub(crate) fn built_in<'a>() -> impl Iterator<Item = &'a str> {
    let components = bundled::PLUGINS.iter().chain(bundled::FIXTURES).map(|(name, _)| *name);
    components.chain(bundled::TABLES.iter().map(|table| table.name))
}
