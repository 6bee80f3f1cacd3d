//! The tools and arguments that one list has and another lacks.

use std::collections::{BTreeMap, BTreeSet};

use countersign_components::wit::{Category, KnownTool};
use countersign_consent::text::{count, listed, quoted};
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_gate::{Catalog, Tool};
use serde::Serialize;

/// Arguments, by tool.
#[derive(Default)]
pub(super) struct Vocabulary(BTreeMap<String, BTreeSet<String>>);

impl Vocabulary {
    pub(super) fn add<'a>(&mut self, tool: &str, arguments: impl IntoIterator<Item = &'a String>) {
        self.0.entry(tool.to_owned()).or_default().extend(arguments.into_iter().cloned());
    }

    pub(super) fn add_known(&mut self, known: &[KnownTool]) {
        known.iter().for_each(|tool| self.add(&tool.name, &tool.arguments));
    }

    pub(super) fn beyond(&self, other: &Self) -> Gaps {
        let mut gaps = Gaps::default();
        for (tool, arguments) in &self.0 {
            match other.0.get(tool).map(|shared| arguments - shared) {
                None => gaps.tools.push(tool.clone()),
                Some(lacking) if lacking.is_empty() => {}
                Some(lacking) => drop(gaps.arguments.insert(tool.clone(), lacking)),
            }
        }
        gaps
    }
}

#[derive(Default, Serialize)]
pub(super) struct Gaps {
    tools: Vec<String>,
    /// By tool, for the tools that both lists have.
    arguments: BTreeMap<String, BTreeSet<String>>,
}

impl Gaps {
    /// Nothing, if there are no gaps.
    pub(super) fn lines(&self, heading: &str) -> Vec<String> {
        let tools = self.tools.iter().map(|tool| format!("  tool {tool}"));
        let arguments = self.arguments.iter().map(|(tool, arguments)| {
            let noun = if arguments.len() == 1 { "argument" } else { "arguments" };
            format!("  {noun} {} of {tool}", listed(arguments))
        });
        let gaps: Vec<_> = tools.chain(arguments).collect();
        if gaps.is_empty() {
            gaps
        } else {
            [vec![heading.into()], gaps, vec![String::new()]].concat()
        }
    }
}

/// The arguments in a tool's schema, each with its own.
pub(super) fn arguments_of(tool: &Tool) -> &[(String, Json)] {
    tool.definition.pointer("/inputSchema/properties").map_or(&[], Json::members)
}

/// A live server's tools, held against those that a plugin knows.
#[derive(Serialize)]
pub(super) struct Survey {
    listed: usize,
    unknown: Gaps,
    /// The tools that the server says write, and that the plugin can only call reads.
    writes_called_reads: Vec<String>,
}

impl Survey {
    pub(super) fn new(catalog: &Catalog, known: &[KnownTool]) -> Self {
        let (mut served, mut understood) = (Vocabulary::default(), Vocabulary::default());
        for tool in &catalog.tools {
            served.add(&tool.name, arguments_of(tool).iter().map(|(name, _)| name));
        }
        understood.add_known(known);
        let only_reads = |KnownTool { categories, .. }: &&KnownTool| {
            !categories.is_empty() && categories.iter().all(|category| *category == Category::Read)
        };
        let writes =
            |tool: &&KnownTool| catalog.tool(&tool.name).is_some_and(Tool::admits_to_writing);
        let mislabelled = known.iter().filter(only_reads).filter(writes);
        Self {
            listed: catalog.tools.len(),
            unknown: served.beyond(&understood),
            writes_called_reads: mislabelled.map(|tool| tool.name.clone()).collect(),
        }
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = self.unknown.lines("Unknown to the plugin, so their calls ask each time:");
        let writes = Gaps { tools: self.writes_called_reads.clone(), ..Gaps::default() };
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
