//! The named tables that `trust` pins: the bundled ones, and those in the person's `tables` folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use countersign_components::{bundled, table};
use countersign_consent::snapshot::Table;
use countersign_consent::text::{check_name, visible};
use countersign_consent::{Reason, Result};
use countersign_disk::text_file;
use countersign_ledger::StateDir;

/// Every table whose name is not a plugin's. One of the person's takes the place of a bundled one.
pub(super) fn read(
    home: &Path,
    is_plugin: impl Fn(&str) -> bool,
) -> Result<BTreeMap<String, Table>> {
    let mut tables = bundled_tables()?;
    tables.retain(|name, _| !is_plugin(name));
    for (name, file) in own_files(home)?.into_iter().filter(|(name, _)| !is_plugin(name)) {
        check_name("a table", &name).map_err(|why| {
            Reason::ConfigInvalid.because(visible(&format!("{}: {why}", file.display())))
        })?;
        tables.insert(name, table::read(&file)?);
    }
    Ok(tables)
}

pub(super) fn bundled_tables() -> Result<BTreeMap<String, Table>> {
    let parse = |it: &bundled::BundledTable| Ok((it.name.into(), table::parse(it.name, it.text)?));
    bundled::TABLES.iter().map(parse).collect()
}

pub(super) fn is_bundled(name: &str, table: &Table) -> bool {
    bundled::table(name).is_some_and(|bundled| bundled.text == table.text)
}

/// The files in the person's folder of tables, by the name that each would be trusted by.
pub(super) fn own_files(home: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let folder = home.join(StateDir::TABLES);
    let files =
        if folder.exists() { text_file::with_extension(&folder, "toml")? } else { BTreeMap::new() };
    let named = |(file, path): (String, _)| Some((name_of(&file)?.to_owned(), path));
    Ok(files.into_iter().filter_map(named).collect())
}

/// The name of the table in a `.toml` file of that folder. A file of cases holds no table.
pub(super) fn name_of(file: &str) -> Option<&str> {
    let (name, _) = file.rsplit_once('.')?;
    Some(name).filter(|name| !name.rsplit('.').take(1).any(|end| end.eq_ignore_ascii_case("cases")))
}
