//! `policy check`: mistakes in a set of policies, found without any call.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use countersign_components::bundled::TABLES;
use countersign_components::table::{self, RULES};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{count, quoted};
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_disk::text_file;
use countersign_gate::explain::Workbench;
use countersign_policy as policy;
use countersign_policy::lint::facts::FactUse;
use countersign_policy::lint::{self, KnownServer, Warning};
use serde::Serialize;

use super::facts::DeclaredFacts;
use super::{PolicySource, Report, bundled};

/// The bundled plugins whose servers have no accounts to choose between.
const WITH_ONE_ACCOUNT: [&str; 4] = ["github", "memory", "playwright", "sql"];

#[derive(Default, Serialize)]
pub struct Findings {
    rules: usize,
    /// The first mistake in each file and each undeclared fact, with its line.
    errors: Vec<String>,
    warnings: Vec<Warning>,
    /// Part of the `--json` format. It is always empty, because whether a `forbid` stops a recursive
    /// call depends on what the folder holds when the call is made.
    blocked: [(); 0],
    #[serde(skip)]
    has_undeclared_facts: bool,
}

/// `plugins` are further plugins and tables whose facts the rules may read.
pub fn check(
    bench: &Workbench,
    home: &Path,
    source: &PolicySource,
    plugins: &[String],
) -> Result<Findings> {
    let (mut findings, mut rules, mut uses) = (Findings::default(), Vec::new(), Vec::new());
    for (file, text) in source.files(bench)? {
        match policy::parse(&BTreeMap::from([(file.clone(), text.clone())]), None) {
            Ok(parsed) => {
                uses.extend(lint::facts::uses(&file, &text, &parsed));
                rules.extend(parsed);
            }
            Err(refusal) => findings.errors.push(refusal.detail),
        }
    }
    findings.rules = rules.len();
    if findings.errors.is_empty() {
        findings.warnings = lint::check(&rules, &known_servers(&bench.snapshot)?);
    }
    if !uses.is_empty() || !plugins.is_empty() {
        let declared = DeclaredFacts::for_author(bench, home, source.cases()?.as_ref(), plugins)?;
        findings.warnings.extend(declared.near_misses(&uses));
        for FactUse { name, place, .. } in &uses {
            let Some(why) = declared.undeclared(name) else { continue };
            findings
                .errors
                .push(format!("{place}: the rule reads the fact {}, which {why}", quoted(name)));
            findings.has_undeclared_facts = true;
        }
    }
    if let PolicySource::Folder(folder) = source {
        for file in text_file::ignored_policies(folder) {
            let rule = file.path.strip_prefix(folder).unwrap_or(&file.path).display().to_string();
            let detail = format!("is not loaded. {}", file.remedy.trim_end_matches('.'));
            findings.warnings.push(Warning { rule, detail });
        }
    }
    Ok(findings)
}

/// The same check on a snapshot's policies and manifests, for `trust` and `doctor`. An undeclared fact
/// is only a warning here, since a project's manifest may be about a plugin that this person lacks.
pub fn policy_warnings(home: &Path, snapshot: &Snapshot) -> Result<Vec<Warning>> {
    let mut warnings = lint::check_snapshot(snapshot, &known_servers(snapshot)?)?;
    let uses = lint::facts::uses_in_snapshot(snapshot)?;
    if !uses.is_empty() {
        let declared = DeclaredFacts::of_proposal(home, snapshot)?;
        warnings.extend(declared.near_misses(&uses));
        for FactUse { rule, name, place } in uses {
            let Some(why) = declared.undeclared(&name) else { continue };
            // A rule with no `@id` is named by its place already.
            let place = if rule == place { String::new() } else { format!(" at {place}") };
            let detail = format!("reads the fact {}{place}, which {why}", quoted(&name));
            warnings.push(Warning { rule, detail });
        }
    }
    Ok(warnings)
}

/// The trusted servers, and one named after each table and each bundled plugin that has tools.
fn known_servers(snapshot: &Snapshot) -> Result<Vec<KnownServer>> {
    let mut tools_by_plugin = bundled_tools()?;
    let mut tables: BTreeMap<_, _> = TABLES.iter().map(|it| (it.name, it.text)).collect();
    tables.retain(|name, _| !snapshot.plugins.contains_key(*name));
    tables.extend(snapshot.tables.iter().map(|(name, it)| (name.as_str(), it.text.as_str())));
    tools_by_plugin.extend(tables.iter().map(|(name, text)| (*name, table::tools_in(text))));
    let server = |name: &str, plugin: &str, tools| KnownServer {
        name: name.to_owned(),
        tools,
        has_one_account: WITH_ONE_ACCOUNT.contains(&plugin) || tables.contains_key(plugin),
    };
    let mut servers = Vec::new();
    for (name, config) in &snapshot.servers {
        let plugin = config.categorizers.iter().chain(&config.plugins).next();
        let plugin = plugin.map_or("", String::as_str);
        let mut tools = tools_by_plugin.get(plugin).cloned().unwrap_or_default();
        tools.extend(config.settings.get(plugin).into_iter().flat_map(|it| tools_in_table(it)));
        servers.push(server(name, plugin, tools));
    }
    for (plugin, tools) in tools_by_plugin {
        if !snapshot.servers.contains_key(plugin) {
            servers.push(server(plugin, plugin, tools));
        }
    }
    Ok(servers)
}

/// The tools that each bundled plugin's cases use.
fn bundled_tools<'a>() -> Result<BTreeMap<&'a str, Vec<String>>> {
    let mut tools_by_plugin = BTreeMap::new();
    for (plugin, _) in bundled::PLUGINS {
        let Some(suite) = bundled::plugin(plugin)? else { continue };
        if plugin == RULES || !suite.file.after.is_empty() {
            continue;
        }
        let mut tools = BTreeSet::new();
        for case in suite.file.cases.into_iter().map(toml::Spanned::into_inner) {
            // A case with only `unknown` may be about a tool that does not exist.
            if case.effects.is_some_and(|effects| effects != ["unknown"]) {
                tools.insert(case.tool);
            }
        }
        tools_by_plugin.insert(plugin, tools.into_iter().collect());
    }
    Ok(tools_by_plugin)
}

fn tools_in_table(settings: &str) -> Vec<String> {
    let table = Json::parse(settings).unwrap_or(Json::EMPTY);
    let tools = table.get("tools").map_or(&[][..], Json::members);
    tools.iter().map(|(name, _)| name.clone()).collect()
}

impl Report for Findings {
    fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.errors.iter().map(|error| format!("error: {error}")).collect();
        let warning = |Warning { rule, detail }: &Warning| format!("warning: {rule} {detail}");
        lines.extend(self.warnings.iter().map(warning));
        if self.errors.is_empty() {
            let warnings = count(self.warnings.len(), "warning");
            lines.push(format!("{}, no errors, {warnings}.", count(self.rules, "rule")));
        }
        lines
    }

    fn outcome(&self) -> Result<()> {
        ensure!(
            !self.has_undeclared_facts,
            Reason::PolicyInvalid,
            "a rule reads a fact that nothing declares. If a plugin of yours does, give `--plugin FILE`."
        );
        let detail = format!("{} cannot be trusted as written", count(self.errors.len(), "file"));
        ensure!(self.errors.is_empty(), Reason::PolicyInvalid, detail);
        Ok(())
    }
}
