//! One MCP server in the plan of a run, and its line in the terms.

use std::collections::BTreeMap;
use std::fmt;

use countersign_confine::Mount;
use countersign_consent::text::listed;
use countersign_gate::server::Spec;
use serde::Serialize;

/// All that is printed of it has its credentials masked.
#[derive(Clone, Debug, Serialize)]
pub struct PlannedServer {
    pub name: String,
    /// The file that declares it.
    pub source: String,
    /// Whether that is a project's file, and `install` did not write the entry on this machine.
    pub is_from_repository: bool,
    /// Its command line or its URL. A provider has neither.
    pub command: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub roots: Vec<String>,
    pub plugins: Vec<String>,
    /// The names of the variables and files that hold its credentials.
    pub credentials: Vec<String>,
    pub placement: Placement,
    #[serde(skip)]
    pub(crate) unmasked: Unmasked,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Placement {
    Sandbox(ServerSandbox),
    /// The host connects to it.
    Remote,
    /// The host carries out its calls.
    Provider,
    /// `why` also says how to include it, if it can be.
    LeftOut {
        why: String,
    },
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ServerSandbox {
    pub has_project: bool,
    /// Where it starts. None for an empty folder.
    pub directory: Option<String>,
    /// Its own program and credential files, beyond what every sandbox has.
    pub mounts: Vec<Mount>,
    /// The files that it may read though they are hidden from the agent.
    pub revealed: Vec<String>,
    /// Its roots and other paths that it names, which it will not find.
    pub not_mounted: Vec<String>,
}

/// What the server is started with.
#[derive(Clone)]
pub(crate) struct Unmasked {
    pub(crate) spec: Spec,
    /// Its entry's variables, and then the trusted configuration's.
    pub(crate) environment: BTreeMap<String, String>,
    /// The trusted configuration's alone.
    pub(crate) trusted_environment: BTreeMap<String, String>,
}

impl fmt::Debug for Unmasked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unmasked").finish_non_exhaustive()
    }
}

impl PlannedServer {
    /// What it is and what it gets, not yet escaped. `short` shortens a path.
    pub(crate) fn line(&self, short: &dyn Fn(&str) -> String) -> String {
        let name = &self.name;
        let credentials = listed(self.credentials.iter().map(|name| short(name)));
        let mut sentences = match &self.placement {
            Placement::LeftOut { why } => return format!("{name} is left out: {why}"),
            Placement::Provider => return format!("{name} is a provider, which Countersign runs."),
            Placement::Remote if credentials.is_empty() => vec![format!("{name} is remote.")],
            Placement::Remote => vec![format!("{name} is remote, and is sent {credentials}.")],
            Placement::Sandbox(sandbox) => sandbox.sentences(name, &credentials, short),
        };
        if self.is_from_repository {
            let source = short(&self.source);
            sentences.push(format!("It comes from {source}, and you have not installed it."));
            if self.unmasked.spec.remote.as_ref().is_some_and(|it| it.withholds_sign_in) {
                sentences.push(format!("It gets no sign-in of yours without `--server {name}`."));
            }
        }
        let assignment = |(name, value): (&String, &String)| format!("{name}={}", word(value));
        let assignments = self.variables.iter().map(assignment);
        let words: Vec<_> = assignments.chain(self.command.iter().map(|it| word(it))).collect();
        format!("{} ({})", sentences.join(" "), words.join(" "))
    }
}

impl ServerSandbox {
    fn sentences(
        &self,
        name: &str,
        credentials: &str,
        short: &dyn Fn(&str) -> String,
    ) -> Vec<String> {
        let mut sentences = vec![match (self.has_project, credentials.is_empty()) {
            (true, true) => format!("{name} gets the project."),
            (true, false) => format!(
                "{name} gets the project AND {credentials}, so code that the agent writes can take that."
            ),
            (false, _) => format!("{name} gets {credentials}, and not the project."),
        }];
        let read_only = self.mounts.iter().filter(|mount| matches!(mount, Mount::ReadOnly { .. }));
        let reads = outermost_few(read_only.map(|mount| short(mount.path())).collect());
        if !reads.is_empty() {
            sentences.push(format!("It reads {reads}."));
        }
        if !self.not_mounted.is_empty() {
            let missing = listed(self.not_mounted.iter().map(|path| short(path)));
            sentences.push(format!("It does not get {missing}; --read or --write adds a folder."));
        }
        sentences
    }
}

/// An installation can take dozens of mounts, and a dry run's JSON has them all.
fn outermost_few(mut paths: Vec<String>) -> String {
    const NAMED: usize = 4;
    let others = paths.len().saturating_sub(NAMED);
    paths.sort_by_key(|path| path.matches('/').count());
    paths.truncate(NAMED);
    if others > 0 {
        paths.push(format!("{others} more"));
    }
    listed(paths)
}

/// Quoted only if it would not otherwise read as one word.
fn word(text: &str) -> String {
    let is_plain = !text.is_empty() && !text.contains([' ', '\t', '"', '\'']);
    if is_plain { text.to_owned() } else { shell_words::quote(text).into_owned() }
}
