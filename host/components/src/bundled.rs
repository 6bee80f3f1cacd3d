//! The plugins and tables that the binary carries.

/// Each component, by name.
pub static PLUGINS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

pub fn plugin(name: &str) -> Option<&'static [u8]> {
    PLUGINS.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes)
}

/// The components for tests, by name. `trust` never looks here, so no installation has one unless a
/// person adds its file.
pub static FIXTURES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/fixtures.rs"));

pub fn fixture(name: &str) -> Option<&'static [u8]> {
    FIXTURES.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes)
}

pub struct BundledTable {
    pub name: &'static str,
    pub text: &'static str,
    /// What `plugin test` runs for it.
    pub cases: &'static str,
}

pub static TABLES: &[BundledTable] = include!(concat!(env!("OUT_DIR"), "/tables.rs"));

pub fn table(name: &str) -> Option<&'static BundledTable> {
    TABLES.iter().find(|table| table.name == name)
}
