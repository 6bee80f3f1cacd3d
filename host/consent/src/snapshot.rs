//! The snapshot: the settings, policies and plugin pins that a person signed with `trust`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::remote::Remote;
use crate::signed::{Domain, Subject};
use crate::time::Seconds;

pub const VERSION: u32 = 1;

crate::words! {
    Mode {
        /// Session grants and timed grants apply.
        Manual = "manual",
        /// Reads may share a lease, and no grant covers a write.
        Auto = "auto",
    }
}

impl Mode {
    /// Parses a mode, including its older spellings. Callers treat an unknown word as manual.
    pub fn read(word: &str) -> Option<Self> {
        match word.trim().to_lowercase().as_str() {
            "manual" | "manuel" | "session" => Some(Self::Manual),
            "auto" | "fenetre" => Some(Self::Auto),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Settings {
    pub mode: Mode,
    /// How long a session may be idle.
    pub session_ttl: Seconds,
    pub lease_ttl: Seconds,
    pub lease_budget: u64,
    /// How long a timed grant lasts unless the person says otherwise.
    pub grant_ttl: Seconds,
    /// How long a signed approval may go unspent.
    pub approval_ttl: Seconds,
    /// How long a request waits for a person.
    pub pending_ttl: Seconds,
    /// How long after being shown a request may be signed.
    #[serde(deserialize_with = "capped_presentation_ttl")]
    pub presentation_ttl: Seconds,
    /// How long a call is held before the agent is told `pending`.
    pub hold: Seconds,
    /// How long a turn lasts if nothing ends it.
    pub turn_ttl: Seconds,
}

pub const LONGEST_PRESENTATION: Seconds = Seconds(120);

/// The limit also holds for a snapshot that was signed with a longer time.
fn capped_presentation_ttl<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Seconds, D::Error> {
    Ok(Seconds::deserialize(from)?.min(LONGEST_PRESENTATION))
}

impl Settings {
    /// Each setting by its key, spelled as a person would write it.
    pub fn shown(&self) -> [(&'static str, String); 10] {
        [
            ("mode", self.mode.to_string()),
            ("session-ttl", self.session_ttl.to_string()),
            ("lease-ttl", self.lease_ttl.to_string()),
            ("lease-budget", self.lease_budget.to_string()),
            ("grant-ttl", self.grant_ttl.to_string()),
            ("approval-ttl", self.approval_ttl.to_string()),
            ("pending-ttl", self.pending_ttl.to_string()),
            ("presentation-ttl", self.presentation_ttl.to_string()),
            ("hold", self.hold.to_string()),
            ("turn-ttl", self.turn_ttl.to_string()),
        ]
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Manual,
            session_ttl: Seconds(28_800),
            lease_ttl: Seconds(90),
            lease_budget: 20,
            grant_ttl: Seconds(28_800),
            approval_ttl: Seconds(600),
            pending_ttl: Seconds(3600),
            presentation_ttl: LONGEST_PRESENTATION,
            hold: Seconds(45),
            turn_ttl: Seconds(900),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    pub version: u32,
    pub settings: Settings,
    /// Cedar text, by file name.
    pub policies: BTreeMap<String, String>,
    /// Cedar text, by project folder.
    pub manifests: BTreeMap<String, String>,
    /// For each path in a policy that contained a symbolic link, its target at the time of signing.
    pub links: BTreeMap<String, String>,
    pub plugins: BTreeMap<String, Digest>,
    /// A table is named wherever a plugin can be, so none has a plugin's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<String, Table>,
    pub servers: BTreeMap<String, ServerConfig>,
}

impl Snapshot {
    /// What a server's identity holds for the plugin or table of this name, if it is trusted.
    pub fn pin(&self, name: &str) -> Option<Digest> {
        match self.tables.get(name) {
            Some(table) => self.plugins.get(&table.plugin).map(|reader| table.pin(reader)),
            None => self.plugins.get(name).copied(),
        }
    }

    /// The plugin that is run for this name, which is another one if the name is a table's.
    pub fn component_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.tables.get(name).map_or(name, |table| &table.plugin)
    }
}

/// A named table, which says what each of a server's tools does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// The plugin that reads it.
    pub plugin: String,
    /// TOML, as the person saw it.
    pub text: String,
}

impl Table {
    /// What a table means depends on the component that reads it, so one digest covers both.
    pub fn pin(&self, reader: &Digest) -> Digest {
        Digest::of_value(&(reader, &self.text))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerConfig {
    /// Empty for a remote server, and for a provider, which is then the first of `plugins`.
    pub command: Vec<String>,
    pub remote: Option<Remote>,
    pub env: BTreeMap<String, String>,
    pub roots: Vec<String>,
    pub plugins: Vec<String>,
    /// If any are given, these plugins categorize calls, and `plugins` only supplies the resolver.
    pub categorizers: Vec<String>,
    /// JSON text, by plugin.
    pub settings: BTreeMap<String, String>,
    /// Whether it can be read through a read set and in no other way.
    pub sets_only: bool,
}

impl ServerConfig {
    /// Whether the host itself carries out its calls, with no MCP server behind it.
    pub fn is_provider(&self) -> bool {
        self.command.is_empty() && self.remote.is_none()
    }
}

/// What `trust` signs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trust {
    /// The digest of the snapshot's stored text.
    pub snapshot: Digest,
    /// The snapshot that the person was shown the change from.
    pub replaces: Option<Digest>,
}

impl Subject for Trust {
    const DOMAIN: Domain = Domain::Trust;
}
