//! The policy of one signed snapshot: the account's rules, and the manifests of its projects.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::Result;
use countersign_consent::effect::Resource;
use countersign_consent::snapshot::Snapshot;
use countersign_disk::paths::{self, Disk};

use crate::manifest::{Manifest, parse_manifest};
use crate::rule_set::{RuleSet, leads_to};
use crate::rules::parse;

pub struct Policy {
    pub(crate) user_rules: RuleSet,
    pub(crate) manifests: Vec<Manifest>,
    /// Real and folded.
    pub(crate) state_dir: String,
}

impl Policy {
    pub fn load(snapshot: &Snapshot, state_dir: &Path) -> Result<Self> {
        let manifest =
            |(project, text): (&String, &String)| Manifest::load(project, text, &snapshot.links);
        Ok(Self {
            user_rules: RuleSet::new(parse(&snapshot.policies, None)?, &snapshot.links)?,
            manifests: snapshot.manifests.iter().map(manifest).collect::<Result<_>>()?,
            state_dir: paths::fold(&paths::from_command_line(&state_dir.to_string_lossy())?),
        })
    }

    /// The items of this server that some rule names and may treat more strictly than the rest.
    pub fn items_singled_out(&self, server: &str) -> Vec<Resource> {
        let top = Resource::Item(server.to_owned());
        let rule_sets =
            self.manifests.iter().map(|manifest| &manifest.rules).chain([&self.user_rules]);
        rule_sets.flat_map(|rules| rules.exceptions_beneath(&top, &[])).collect()
    }
}

/// The real path of each path literal that holds a link, for a snapshot to pin. A link that is made
/// or turned after a person signs must not widen what a `permit` covers.
pub fn links(snapshot: &Snapshot) -> Result<BTreeMap<String, String>> {
    let mut rules = parse(&snapshot.policies, None)?;
    for (project, text) in &snapshot.manifests {
        rules.extend(parse_manifest(project, text)?);
    }
    let literals = rules.iter().flat_map(|rule| rule.paths());
    let led = literals.map(|path| (path.to_owned(), leads_to(&Disk, path)));
    Ok(led.filter(|(path, real)| path != real).collect())
}
