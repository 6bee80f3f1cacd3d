//! The disk that a case describes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use countersign_consent::text::quoted;
use countersign_disk::paths::{FileSystem, Kind, Node};
use serde::Deserialize;
use toml::Value;

use super::case_path::whole_path;

/// A `paths` table. Whatever holds one of its paths is a folder, and anything else is missing.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Value>")]
pub(super) struct Paths(BTreeMap<PathBuf, Entry>);

#[derive(Clone)]
struct Entry {
    node: Node,
    content: String,
}

impl Entry {
    fn of(node: Node) -> Self {
        Self { node, content: String::new() }
    }

    fn parse(value: &Value) -> Option<Self> {
        let only = |key| value.as_table().filter(|table| table.len() == 1)?.get(key)?.as_str();
        Some(match (value.as_str(), only("link"), only("content")) {
            (Some("file"), ..) => Self::of(Node::Plain(Kind::File)),
            (Some("folder"), ..) => Self::of(Node::Plain(Kind::Folder)),
            (Some("other"), ..) => Self::of(Node::Plain(Kind::Other)),
            (Some("missing"), ..) => Self::of(Node::Plain(Kind::Missing)),
            (_, Some(target), _) => Self::of(Node::Link(target.into())),
            (.., Some(content)) => Self { node: Node::Plain(Kind::File), content: content.into() },
            _ => return None,
        })
    }
}

impl TryFrom<BTreeMap<String, Value>> for Paths {
    type Error = String;

    fn try_from(table: BTreeMap<String, Value>) -> Result<Self, String> {
        let entry = |(path, value): (&String, &Value)| {
            let entry = Entry::parse(value).ok_or_else(|| {
                format!(
                    "the path {} is {value}; use \"file\", \"folder\", \"other\", \"missing\", \
                     {{ link = \"TARGET\" }} or {{ content = \"TEXT\" }}",
                    quoted(path)
                )
            })?;
            Ok((whole_path(path)?.into(), entry))
        };
        table.iter().map(entry).collect::<Result<_, _>>().map(Self)
    }
}

impl Paths {
    /// These paths, with a case's own in place of any that they share.
    pub(super) fn with(&self, own: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(own.0.clone()).collect())
    }

    pub(super) fn add_folder(&mut self, path: &str) {
        self.0.entry(path.into()).or_insert(Entry::of(Node::Plain(Kind::Folder)));
    }

    pub(super) fn content(&self, path: &Path) -> Option<&str> {
        let file = self.0.get(path).filter(|entry| entry.node == Node::Plain(Kind::File));
        file.map(|entry| entry.content.as_str())
    }

    fn beneath(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        let present = self.0.iter().filter(|(_, entry)| entry.node != Node::Plain(Kind::Missing));
        present.filter_map(move |(path, _)| path.strip_prefix(folder).ok())
    }
}

impl FileSystem for Paths {
    fn node(&self, path: &Path) -> io::Result<Node> {
        Ok(match self.0.get(path) {
            Some(entry) => entry.node.clone(),
            None if path.parent().is_none() || self.beneath(path).next().is_some() => {
                Node::Plain(Kind::Folder)
            }
            None => Node::Plain(Kind::Missing),
        })
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<(OsString, Node)>> {
        let mut names: Vec<_> =
            self.beneath(folder).filter_map(|rest| rest.iter().next()).collect();
        names.dedup();
        names
            .into_iter()
            .map(|name| Ok((name.to_owned(), self.node(&folder.join(name))?)))
            .collect()
    }

    fn start_of(&self, file: &Path, length: u64) -> Option<Vec<u8>> {
        Some(self.content(file)?.bytes().take(usize::try_from(length).ok()?).collect())
    }
}
