//! The tools and arguments that one list has and another lacks.

use std::collections::{BTreeMap, BTreeSet};

use countersign_components::wit::{Category, KnownTool};
use countersign_consent::text::{count, listed, quoted};
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_gate::{Catalog, Tool};
use serde::Serialize;

/// The names of each tool's arguments.
#[derive(Default)]
pub(super) struct ToolArguments(BTreeMap<String, BTreeSet<String>>);

impl ToolArguments {
    pub(super) fn add<'a>(&mut self, tool: &str, arguments: impl IntoIterator<Item = &'a String>) {
        self.0.entry(tool.to_owned()).or_default().extend(arguments.into_iter().cloned());
    }

    pub(super) fn add_known(&mut self, known: &[KnownTool]) {
        known.iter().for_each(|tool| self.add(&tool.name, &tool.arguments));
    }

    pub(super) fn missing_from(&self, other: &Self) -> Missing {
        let mut missing = Missing::default();
        for (tool, arguments) in &self.0 {
            match other.0.get(tool).map(|shared| arguments - shared) {
                None => missing.tools.push(tool.clone()),
                Some(absent) if absent.is_empty() => {}
                Some(absent) => drop(missing.arguments.insert(tool.clone(), absent)),
            }
        }
        missing
    }
}

#[derive(Default, Serialize)]
pub(super) struct Missing {
    tools: Vec<String>,
    /// By tool, for the tools that both lists have.
    arguments: BTreeMap<String, BTreeSet<String>>,
}

impl Missing {
    /// The heading and a line for each missing item, or no lines if nothing is missing.
    pub(super) fn lines(&self, heading: &str) -> Vec<String> {
        self.first_lines(heading, usize::MAX)
    }

    /// As [`Self::lines`], but the items after the first `most` are only counted.
    pub(super) fn first_lines(&self, heading: &str, most: usize) -> Vec<String> {
        let tools = self.tools.iter().map(|tool| format!("  tool {tool}"));
        let arguments = self.arguments.iter().map(|(tool, arguments)| {
            let noun = if arguments.len() == 1 { "argument" } else { "arguments" };
            format!("  {noun} {} of {tool}", listed(arguments))
        });
        let mut items = tools.chain(arguments);
        let mut missing: Vec<_> = items.by_ref().take(most).collect();
        let more = items.count();
        missing.extend((more > 0).then(|| format!("  and {more} more, which `--json` lists")));
        if missing.is_empty() {
            missing
        } else {
            [vec![heading.into()], missing, vec![String::new()]].concat()
        }
    }
}

/// The name and schema of each of a tool's arguments.
pub(super) fn arguments_of(tool: &Tool) -> &[(String, Json)] {
    tool.definition.pointer("/inputSchema/properties").map_or(&[], Json::members)
}

/// A comparison of a live server's tools with those that a plugin knows.
#[derive(Serialize)]
pub(super) struct ServerComparison {
    listed: usize,
    unknown: Missing,
    /// The tools that the server marks as writing, but that the plugin knows only as reads.
    writes_called_reads: Vec<String>,
}

impl ServerComparison {
    pub(super) fn new(catalog: &Catalog, known: &[KnownTool]) -> Self {
        let (mut served, mut understood) = (ToolArguments::default(), ToolArguments::default());
        for tool in &catalog.tools {
            served.add(&tool.name, arguments_of(tool).iter().map(|(name, _)| name));
        }
        understood.add_known(known);
        let only_reads = |KnownTool { categories, extra, .. }: &&KnownTool| {
            extra.iter().all(|(name, _)| name != "categories")
                && !categories.is_empty()
                && categories.iter().all(|category| *category == Category::Read)
        };
        let writes =
            |tool: &&KnownTool| catalog.tool(&tool.name).is_some_and(Tool::is_marked_as_writing);
        let mislabelled = known.iter().filter(only_reads).filter(writes);
        Self {
            listed: catalog.tools.len(),
            unknown: served.missing_from(&understood),
            writes_called_reads: mislabelled.map(|tool| tool.name.clone()).collect(),
        }
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = self.unknown.lines("Unknown to the plugin, so their calls ask each time:");
        let writes = Missing { tools: self.writes_called_reads.clone(), ..Missing::default() };
        lines.extend(
            writes.lines("The server says that these write, and the plugin calls them reads:"),
        );
        let (listed, known) = (count(self.listed, "tool"), self.listed - self.unknown.tools.len());
        lines.push(format!("The server lists {listed}, and the plugin knows {known} of them."));
        lines
    }

    pub(super) fn outcome(&self) -> Result<()> {
        let tools = listed(self.writes_called_reads.iter().map(|tool| quoted(tool)));
        let detail =
            format!("the plugin can only call {tools} a read, and the server says otherwise");
        ensure!(self.writes_called_reads.is_empty(), Reason::CheckFailed, detail);
        Ok(())
    }
}
