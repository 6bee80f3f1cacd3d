//! Finding the person's edits to the tables of classifications, for `trust` to show and sign.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::classification::{Classification, RULES, SQL};
use countersign_consent::presentation::ShownDiff;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Result, ensure};
use countersign_disk::diff;
use countersign_disk::text_file::{self, IgnoredFile};
use countersign_ledger::{ControlLedger, StateDir};
use countersign_suggest::text;
use serde::Deserialize;

use super::{check_entries, file};

#[derive(Default)]
pub(crate) struct Edits {
    pub(crate) changes: Vec<Classification>,
    /// One for each change, escaped.
    pub(crate) diffs: Vec<ShownDiff>,
    pub(crate) ignored: Vec<IgnoredFile>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    version: Option<u32>,
    plugin: Option<String>,
    #[serde(default)]
    tools: BTreeMap<String, toml::Table>,
}

pub(crate) fn find(ledger: &dyn ControlLedger, dir: &StateDir) -> Result<Edits> {
    let (in_force, mut edits) = (ledger.classifications()?, Edits::default());
    let installation = ledger.summary()?.lineage.installation;
    let name_of = |server: &str, program: &Digest| file::name(&installation, server, program);
    let mut servers: BTreeSet<_> =
        in_force.iter().map(|it| (it.server.clone(), it.program)).collect();
    for name in text_file::files_under(&dir.path().join(StateDir::CLASSIFIED), &[]) {
        let server = name.rsplit_once('-').map_or("", |(server, _)| server);
        let seen = ledger.unknown_tools(server)?.into_iter();
        servers.extend(seen.map(|(_, unknown)| (server.to_owned(), unknown.program)));
        let name = format!("{}/{name}", StateDir::CLASSIFIED);
        let is_loaded = servers.iter().any(|(server, program)| name_of(server, program) == name);
        if !is_loaded && text_file::has_extension_anywhere(&name, "toml") {
            let remedy = "`countersign classify` names the files in this folder. Put any other table \
                          in the `tables` folder.";
            edits.ignored.push(IgnoredFile { path: dir.path().join(name), remedy });
        }
    }
    for (server, program) in servers {
        let own = in_force.iter().filter(|it| it.server == server && it.program == program);
        let first = edits.changes.len();
        let name = name_of(&server, &program);
        edits.compare(
            ledger,
            dir,
            &name,
            &server,
            program,
            &own.map(|it| (&*it.tool, it)).collect(),
        )?;
        check_entries(ledger, dir, &edits.changes[first..])?;
    }
    Ok(edits)
}

impl Edits {
    fn compare(
        &mut self,
        ledger: &dyn ControlLedger,
        dir: &StateDir,
        name: &str,
        server: &str,
        program: Digest,
        in_force: &BTreeMap<&str, &Classification>,
    ) -> Result<()> {
        let written = read(dir, name)?;
        let tools = in_force.keys().copied().chain(written.keys().map(String::as_str));
        for tool in tools.collect::<BTreeSet<_>>() {
            let (old, mut entry) = (in_force.get(tool), written.get(tool).map(Json::of));
            if let Some(entry) = entry.as_mut().filter(|entry| entry.get("definition").is_none()) {
                let pin = match old.and_then(|old| old.pin()) {
                    Some(pin) => pin,
                    None => last_seen(ledger, server, program, tool, name)?,
                };
                entry.set("definition", Json::of(&pin));
            }
            let old = old.and_then(|old| old.entry.as_ref());
            if old.map(Json::canonical) != entry.as_ref().map(Json::canonical) {
                let shown =
                    |entry: Option<&Json>| entry.map(|it| sorted(tool, it)).unwrap_or_default();
                let title = format!("{name}: {}", quoted(tool));
                self.diffs
                    .push(diff::whole(&title, &shown(old), &shown(entry.as_ref())).shown(None));
                let (server, tool) = (server.to_owned(), tool.to_owned());
                self.changes.push(Classification { server, program, tool, entry });
            }
        }
        Ok(())
    }
}

/// A missing file classifies nothing.
fn read(dir: &StateDir, name: &str) -> Result<BTreeMap<String, toml::Table>> {
    let path = dir.path().join(name);
    let table: Table = match path.symlink_metadata() {
        Ok(_) => text_file::parse_toml(name, &text_file::read(&path)?)?,
        Err(_) => Table::default(),
    };
    let is_known = table.version.is_none_or(|version| version == 1)
        && table.plugin.as_deref().is_none_or(|plugin| [RULES, SQL].contains(&plugin));
    let detail = format!("{name}: `version` must be 1, and `plugin` must be `{RULES}` or `{SQL}`");
    ensure!(is_known, Reason::ConfigInvalid, detail);
    Ok(table.tools)
}

/// An entry that the person has written without a pin is pinned to the definition that was seen last.
fn last_seen(
    ledger: &dyn ControlLedger,
    server: &str,
    program: Digest,
    tool: &str,
    file: &str,
) -> Result<Digest> {
    let seen = ledger.unknown_tools(server)?.into_iter().map(|(_, unknown)| unknown);
    let mut tools = seen.filter(|unknown| unknown.program == program).flat_map(|it| it.tools);
    tools.find(|listed| listed.name == tool).map(|listed| listed.definition).ok_or_else(|| {
        let why = "the server has not listed it, or its plugin knows it";
        Reason::ConfigInvalid
            .because(format!("{file}: {} cannot be classified: {why}", quoted(tool)))
    })
}

/// An entry as TOML, with its keys in one order, so that a diff shows only what differs.
fn sorted(tool: &str, entry: &Json) -> String {
    text::toml(tool, &Json::parse(&entry.canonical()).unwrap_or_else(|_| entry.clone()))
}
