//! The WIT's `extra` entries, read into typed values. An entry that is not listed here is refused,
//! because it might have made the call harder to allow.

use std::collections::BTreeSet;

use countersign_consent::Digest;
use countersign_consent::credentials::masked_command;
use countersign_consent::effect::{GitOperation, Shows};
use countersign_consent::facts::Facts;
use countersign_consent::text::quoted;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::wit::Extra;

/// The entries of an effect. `wit/plugin.wit` says what each means.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct EffectExtra {
    pub argument: Option<String>,
    pub no_follow: bool,
    pub not_moved: bool,
    pub mentions: Vec<String>,
    pub commands: Vec<Vec<String>>,
    pub shows: Option<Shows>,
    pub git: Option<GitOperation>,
    pub facts: Facts,
    pub branches: Option<BranchQuery>,
    pub connect: Option<Site>,
    pub execute: Option<Vec<String>>,
}

impl EffectExtra {
    /// The entries that a stacked categorizer is shown, as a plugin writes them.
    pub fn for_stacked(&self) -> Extra {
        let site = |Site { host, port }: &Site| ("connect", json!({ "host": host, "port": port }));
        let command = |words: &Vec<String>| ("execute", json!(words));
        let entries = self.connect.iter().map(site).chain(self.execute.iter().map(command));
        let facts = (!self.facts.is_empty()).then(|| ("facts", json!(self.facts)));
        entries.chain(facts).map(|(name, value)| (name.to_owned(), value.to_string())).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    pub host: String,
    pub port: u16,
}

/// The branches that an effect changes, for the host to name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BranchQuery {
    pub folder: String,
    pub which: WhichBranches,
    pub checkouts: Option<Vec<String>>,
    pub remote: Option<String>,
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WhichBranches {
    Current,
    All,
    Pushed,
}

/// The entries of an outline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutlineExtra {
    pub code: Option<String>,
}

/// The entries of a known tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolExtra {
    pub facts: Vec<String>,
    pub categories: Vec<AddedCategory>,
    pub definition: Option<Digest>,
}

/// A category that the WIT's frozen enum has no case for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AddedCategory {
    Connect,
    Execute,
}

/// The entries of a call that say how its server was started. Credentials are masked. A server that
/// is not a program has none.
pub fn of_program(command: &[String], variables: &BTreeSet<String>) -> Extra {
    if command.is_empty() {
        return Extra::new();
    }
    let entries = [("command", json!(masked_command(command))), ("variables", json!(variables))];
    entries.map(|(name, value)| (name.to_owned(), value.to_string())).into()
}

/// An error finishes the sentence "the plugin failed:".
pub fn parse<T: DeserializeOwned + Default>(extra: &Extra) -> Result<T, String> {
    let mut entries = Map::new();
    for (name, json) in extra {
        let unusable =
            |_| format!("its answer has {}, which needs a newer Countersign", quoted(name));
        let value: Value = serde_json::from_str(json).map_err(unusable)?;
        // Each is read alone first, so that a failure can name its entry.
        T::deserialize(Map::from_iter([(name.clone(), value.clone())])).map_err(unusable)?;
        if entries.insert(name.clone(), value).is_some() {
            return Err(format!("its answer has {} twice", quoted(name)));
        }
    }
    if entries.is_empty() {
        return Ok(T::default());
    }
    T::deserialize(entries).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_is_not_told_the_credentials_on_a_command_line() {
        let command = ["dbhub", "--dsn", "postgres://app:hunter2@db/shop", "--token", "hunter2"];
        let entries = of_program(&command.map(String::from), &BTreeSet::new());
        let told = format!("{entries:?}");
        assert!(told.contains("postgres://") && !told.contains("hunter2"), "{told}");
    }
}
