//! What an elevated command gets beyond the run's terms: from its flags, and from the table of
//! well-known commands.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::site::Site;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::paths::{self, Kind};

use super::files::{self, GivenPath};
use super::git_remotes;
use super::known::Known;
use crate::agent_protocol::Elevation;
use crate::context::Context;
use crate::profiles::PathTemplate;

/// How many sites, variables and files one command may ask for. A person has to read them all.
const MAX_FLAGS: usize = 32;

pub(super) struct Extras {
    /// The real path of the folder that it starts in.
    pub(super) directory: String,
    pub(super) sites: BTreeSet<Site>,
    /// The person's, with their values.
    pub(super) variables: BTreeMap<String, String>,
    /// Variables of the host's own making, which hold no credential.
    pub(super) settings: BTreeMap<String, String>,
    pub(super) paths: BTreeSet<GivenPath>,
}

impl Extras {
    pub(super) fn of(context: &Context, elevation: &Elevation) -> Result<Self> {
        let Elevation { command, directory, sites, variables, files, .. } = elevation;
        ensure!(
            sites.len() + variables.len() + files.len() <= MAX_FLAGS,
            Reason::ElevateInvalid,
            format!("a command may ask for {MAX_FLAGS} sites, variables and files at most")
        );
        let known = Known::of(command)?;
        let mut extras = Self {
            directory: real_directory(context, directory)?,
            sites: sites.iter().chain(&known.sites).cloned().collect(),
            variables: BTreeMap::new(),
            settings: BTreeMap::new(),
            paths: BTreeSet::new(),
        };
        for name in variables {
            extras.variables.insert(name.clone(), variable(context, name)?);
        }
        for file in files {
            extras.paths.extend(files::asked_for(context, file, &extras.directory)?);
        }
        for file in &known.local_files {
            extras.paths.extend(files::if_present(context, file, &extras.directory));
        }
        if known.uses_git_remotes {
            let fetch = git_remotes::needs(context, command)?;
            if !fetch.sites.is_empty() {
                extras.add_if_present(context, &known.variables, &known.files);
            }
            extras.add_if_present(context, &fetch.variables, &fetch.files);
            extras.sites.extend(fetch.sites);
            extras.paths.extend(fetch.repositories);
            extras.settings = fetch.settings;
        } else {
            extras.add_if_present(context, &known.variables, &known.files);
        }
        ensure!(
            extras.goes_beyond_run(context),
            Reason::ElevateInvalid,
            "this command asks for nothing that the run lacks, so run it without `elevate`. If it does \
             need more, name that with --site, --variable or --file."
        );
        Ok(extras)
    }

    fn add_if_present(&mut self, context: &Context, variables: &[String], files: &[PathTemplate]) {
        for name in variables {
            self.variables.extend(variable(context, name).ok().map(|value| (name.clone(), value)));
        }
        for file in files {
            self.add_file_if_present(context, file);
        }
    }

    fn add_file_if_present(&mut self, context: &Context, file: &PathTemplate) {
        let name = file.variable.as_deref().unwrap_or_default();
        let Some(moved) = context.request.environment.get(name).filter(|value| !value.is_empty())
        else {
            let usual = file.default.as_ref().map(|start| format!("{start}{}", file.rest));
            self.paths.extend(usual.and_then(|path| files::if_present(context, &path, "/")));
            return;
        };
        let is_told =
            self.variables.contains_key(name) || context.needs.environment.contains_key(name);
        let usual = file.default.as_ref().filter(|_| !is_told).and_then(|start| {
            paths::absolute(&format!("{start}{}", file.rest), None, Some(&context.plan.home))
        });
        // `KUBECONFIG` is a list.
        for start in moved.split(':') {
            let given =
                files::if_present(context, &format!("{start}{}", file.rest), &self.directory);
            self.paths.extend(given.map(|given| GivenPath {
                spelled: usual.clone().unwrap_or(given.spelled),
                ..given
            }));
        }
    }

    fn goes_beyond_run(&self, context: &Context) -> bool {
        let plan = &context.plan;
        !self.paths.is_empty()
            || self.sites.iter().any(|site| !plan.sites.contains(site))
            || self.variables.keys().any(|name| !plan.variables.contains(name))
    }
}

fn real_directory(context: &Context, directory: &str) -> Result<String> {
    let is_shared = |path: &str| context.plan.is_shared(path);
    let facts =
        is_shared(&paths::normalize(directory)).then(|| paths::real(&paths::Disk, directory));
    match facts {
        Some(Ok(facts)) if facts.kind == Kind::Folder && is_shared(&facts.real) => Ok(facts.real),
        _ => Err(Reason::ElevateInvalid.because(format!(
            "an elevated command has only the project, and {} is no folder in it. Go there first.",
            quoted(directory)
        ))),
    }
}

/// Its value in the shell in which the person started the run.
fn variable(context: &Context, name: &str) -> Result<String> {
    let shown = quoted(name);
    ensure!(
        !name.starts_with("COUNTERSIGN_"),
        Reason::ElevateInvalid,
        format!("{shown} is Countersign's own, and no command is given it")
    );
    let value = context.request.environment.get(name).filter(|value| !value.is_empty());
    value.cloned().ok_or_else(|| {
        Reason::ElevateInvalid.because(format!(
            "the variable {shown} was not set when the run started. Give only its name, and not a value."
        ))
    })
}
