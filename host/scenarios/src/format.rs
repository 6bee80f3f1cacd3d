//! The keys of a scenario's file. docs/scenarios.md says what each means.

mod http;
mod step;
mod values;

use std::collections::BTreeMap;

use serde::{Deserialize, de};
use toml::{Spanned, Table, Value};

pub(crate) use http::{Answer, Recording};
pub(crate) use step::{Action, Expect, FileCheck, Grant, StandInReply, Step};
pub(crate) use values::Texts;

pub(crate) const VERSION: i64 = 1;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct File {
    #[serde(rename = "version")]
    _version: de::IgnoredAny,
    pub(crate) name: Option<String>,
    pub(crate) policies: Option<Spanned<Texts>>,
    pub(crate) policy: Option<Spanned<String>>,
    pub(crate) project: Option<Spanned<String>>,
    pub(crate) home: Option<Spanned<String>>,
    pub(crate) branch: Option<Spanned<String>>,
    pub(crate) settings: BTreeMap<String, Spanned<Value>>,
    pub(crate) files: Files,
    pub(crate) servers: BTreeMap<String, Spanned<Server>>,
    pub(crate) http: Vec<Spanned<Recording>>,
    #[serde(rename = "step")]
    pub(crate) steps: Vec<Spanned<Step>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub(crate) struct Server {
    pub(crate) provider: Option<String>,
    pub(crate) plugins: Vec<String>,
    pub(crate) categorizers: Vec<String>,
    pub(crate) settings: Table,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) roots: Option<Vec<String>>,
    pub(crate) accounts: Option<Vec<String>>,
    pub(crate) command: Vec<String>,
    pub(crate) stand_in: bool,
}

impl Server {
    /// Whether a program of the author's is started for it.
    pub(crate) fn is_started(&self) -> bool {
        !self.command.is_empty() && !self.stand_in
    }

    pub(crate) fn all_plugins(&self) -> impl Iterator<Item = &String> {
        self.provider.iter().chain(&self.plugins).chain(&self.categorizers)
    }
}

/// What to put on the disk, by path.
pub(crate) type Files = BTreeMap<String, Spanned<Entry>>;

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "a file is its text, { from = \"FILE\" }, { link = \"TARGET\" }, \
                     { folder = true }, or false")]
pub(crate) enum Entry {
    Text(String),
    Copy {
        from: String,
    },
    Link {
        link: String,
    },
    Folder {
        folder: bool,
    },
    /// Only `false` is valid, and removes the file.
    Exists(bool),
}
