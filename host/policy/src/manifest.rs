//! A project's manifest: a ceiling on the calls that belong to the project.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::effect::{Effect, Extent};
use countersign_consent::text::visible;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::paths::{self, PathContext};
use countersign_disk::text_file;

use crate::rule_set::RuleSet;
use crate::rules::{Rule, parse};

pub const MANIFEST: &str = ".countersign/manifest.cedar";

pub(crate) struct Manifest {
    pub(crate) project: String,
    text: String,
    pub(crate) rules: RuleSet,
}

pub(crate) fn parse_manifest(project: &str, text: &str) -> Result<Vec<Rule>> {
    parse(&BTreeMap::from([(format!("{project}/{MANIFEST}"), text.to_owned())]), Some(project))
}

impl Manifest {
    pub(crate) fn load(
        project: &str,
        text: &str,
        links: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let rules = RuleSet::new(parse_manifest(project, text)?, links)?;
        Ok(Self { project: project.to_owned(), text: text.to_owned(), rules })
    }

    pub(crate) fn for_any_session(&self) -> Result<Self, String> {
        let rules = self.rules.for_any_session()?;
        Ok(Self { project: self.project.clone(), text: self.text.clone(), rules })
    }

    /// A call belongs to a project if its server runs or is rooted there, or if it reaches into it.
    pub(crate) fn governs(&self, server: &PathContext, effects: &[&Effect]) -> bool {
        let project = paths::fold(&self.project);
        let inside = |path: &str| paths::is_within(&paths::fold(path), &project);
        let reaches = |effect: &&Effect| {
            effect.path().into_iter().chain(effect.typed.as_deref()).any(|path| {
                inside(path)
                    || (effect.extent == Extent::Subtree
                        && paths::is_within(&project, &paths::fold(path)))
            })
        };
        inside(&server.working_directory)
            || server.roots.iter().any(|root| inside(root))
            || effects.iter().any(reaches)
    }

    pub(crate) fn check_unchanged(&self) -> Result<()> {
        let path = Path::new(&self.project).join(MANIFEST);
        // A pipe in its place would never finish being read.
        let unchanged =
            path.is_file() && text_file::read(&path).is_ok_and(|text| text == self.text);
        let detail = format!(
            "{} is missing or has been edited since it was trusted. A person must look at it and run \
             `countersign trust`.",
            path.display()
        );
        ensure!(unchanged, Reason::ManifestChanged, visible(&detail));
        Ok(())
    }
}
