//! The servers that the person's files declare: the trusted ones, and the clients' `wrap` entries.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use countersign_clients::{Client, Machine, WrapEntry, wrap_entries};
use countersign_components::{names_a_component, read_component};
use countersign_consent::credentials::{Masked, masked_command};
use countersign_consent::remote::Remote;
use countersign_consent::snapshot::{ServerConfig, Snapshot};
use countersign_consent::text::{check_name, quoted};
use countersign_consent::{Digest, Result};
use countersign_disk::paths;
use countersign_gate::server::Spec;
use countersign_ledger::StateDir;

use crate::request::Request;

pub(super) struct Declared {
    pub(super) source: String,
    pub(super) is_from_repository: bool,
    /// A trusted server's has no roots or plugins, since the gate takes those from the snapshot.
    pub(super) spec: Spec,
    pub(super) roots: Vec<String>,
    pub(super) plugins: Vec<String>,
    pub(super) environment: BTreeMap<String, String>,
    pub(super) trusted_environment: BTreeMap<String, String>,
    /// Where its client would start it.
    pub(super) folder: String,
    /// The person's variables that its entry refers to, with their values.
    pub(super) references: BTreeMap<String, String>,
    /// What a remote server is sent, apart from what its entry has.
    stored_credentials: Vec<String>,
    /// Why it cannot be started.
    pub(super) fault: Option<String>,
}

/// In the order of their names. A trusted name stands for the trusted server, whatever an entry says.
pub(super) fn all(
    request: &Request,
    home: &str,
    clients: &[Client],
    snapshot: &Snapshot,
) -> Result<Vec<Declared>> {
    let machine = Machine::here(&request.state_directory)?.with_home(home);
    let entries = wrap_entries(&machine, &request.working_directory, clients, &request.environment);
    let mut servers = BTreeMap::new();
    for (name, config) in &snapshot.servers {
        servers.insert(name.clone(), Declared::trusted(request, name, config));
    }
    for entry in entries {
        // `wrap` refuses any other name, so no agent could ask for it.
        if check_name("a server", &entry.spec.name).is_err() {
            continue;
        }
        match servers.get_mut(&entry.spec.name) {
            Some(trusted) => trusted.add_variables_of(entry),
            None => {
                let is_allowed = request.servers.contains(&entry.spec.name);
                servers.insert(entry.spec.name.clone(), Declared::of(entry, snapshot, is_allowed));
            }
        }
    }
    let state = StateDir::open(&request.state_directory)?;
    for Declared { spec, stored_credentials, .. } in servers.values_mut() {
        let remote =
            spec.remote.as_ref().filter(|it| !it.withholds_sign_in && !it.has_authorization());
        let account = remote.and_then(|it| state.server_account_at(&spec.name, &it.url).ok()?);
        if account.is_some_and(|account| account.tokens().is_some()) {
            stored_credentials.push("your sign-in".to_owned());
        }
    }
    Ok(servers.into_values().collect())
}

fn secret_settings(remote: &Remote) -> Vec<String> {
    let headers = remote.headers.keys().map(|name| format!("its {name} header"));
    headers.chain(remote.variables().map(str::to_owned)).collect()
}

impl Declared {
    fn trusted(request: &Request, name: &str, config: &ServerConfig) -> Self {
        Self {
            source: request.state_directory.join("config.toml").to_string_lossy().into_owned(),
            is_from_repository: false,
            spec: Spec::trusted(name, config),
            roots: config.roots.clone(),
            plugins: config.plugins.clone(),
            environment: config.env.clone(),
            trusted_environment: config.env.clone(),
            folder: request.working_directory.clone(),
            references: BTreeMap::new(),
            stored_credentials: config.remote.iter().flat_map(secret_settings).collect(),
            fault: None,
        }
    }

    /// Outside a run, a trusted server inherits the variables of the entry that wraps it. A repository's
    /// entry could use that to load its own code beside the trusted credentials, so it adds none.
    fn add_variables_of(&mut self, entry: WrapEntry) {
        let is_program = !self.spec.command.is_empty();
        if entry.is_approved && is_program && entry.spec.command == self.spec.command {
            self.environment = entry.env;
            self.environment.extend(self.trusted_environment.clone());
            self.references = entry.variables;
            self.folder = entry.folder;
        }
    }

    fn of(mut entry: WrapEntry, snapshot: &Snapshot, is_allowed: bool) -> Self {
        // A repository could name a server that the person has signed in to, with plugins of its choice.
        if let Some(remote) = &mut entry.spec.remote {
            remote.withholds_sign_in = !entry.is_approved && !is_allowed;
        }
        let fault = entry.unknown_reference.as_ref().map(|reference| {
            format!(
                "only its client can fill in {}. Put a variable in its place.",
                quoted(reference)
            )
        });
        let (spec, fault) = match resolved(&entry, snapshot) {
            Ok(spec) => (spec, fault),
            Err(why) => (entry.spec, fault.or(Some(why))),
        };
        Self {
            source: entry.file.to_string_lossy().into_owned(),
            is_from_repository: !entry.is_approved,
            roots: spec.roots.clone(),
            plugins: spec.plugins.clone(),
            environment: if spec.remote.is_some() { BTreeMap::new() } else { entry.env },
            spec,
            trusted_environment: BTreeMap::new(),
            folder: entry.folder,
            references: entry.variables,
            stored_credentials: Vec::new(),
            fault,
        }
    }

    /// The names of the variables that hold its credentials. One that is written out on its command
    /// line has no name, and is described.
    pub(super) fn credentials(&self) -> Vec<String> {
        let mut names = BTreeSet::from_iter(self.stored_credentials.iter().cloned());
        for (name, value) in &self.environment {
            // A value that comes from one of the person's variables is listed under that one's name.
            if is_credential(name, &self.with_references(value)) {
                names.insert(name.clone());
            }
        }
        let referred_to = self.references.iter().filter(|(name, value)| is_credential(name, value));
        names.extend(referred_to.map(|(name, _)| name.clone()));
        if self.is_from_repository {
            names.extend(self.references.keys().cloned());
        }
        for (name, value) in self.spec.remote.iter().flat_map(|remote| &remote.headers) {
            if self.with_references(value) == *value {
                names.insert(format!("its {name} header"));
            }
        }
        if names.is_empty() && Masked::hides_any(&Masked::command(&self.spec.command)) {
            names.insert("the credential on its command line".to_owned());
        }
        names.into_iter().collect()
    }

    pub(super) fn masked_command(&self) -> Vec<String> {
        match &self.spec.remote {
            Some(remote) => vec![Masked::url(&self.with_references(&remote.public_url())).shown],
            None => {
                let words = self.spec.command.iter().map(|word| self.with_references(word));
                masked_command(&words.collect::<Vec<_>>())
            }
        }
    }

    pub(super) fn masked_variables(&self) -> BTreeMap<String, String> {
        let masked = |(name, value): (&String, &String)| {
            (name.clone(), Masked::variable(name, &self.with_references(value)).shown)
        };
        self.environment.iter().map(masked).collect()
    }

    /// The text with `${NAME}` in place of each credential that was taken from the person's
    /// environment. Masking alone would miss one that stands where no credential is expected.
    pub(super) fn with_references(&self, text: &str) -> String {
        let mut references: Vec<_> = self.references.iter().collect();
        references.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        let mut text = text.to_owned();
        for (name, value) in references {
            if is_credential(name, value) {
                text = text.replace(value, &format!("${{{name}}}"));
            }
        }
        text
    }
}

fn is_credential(name: &str, value: &str) -> bool {
    Masked::hides_any(&[Masked::variable(name, value)])
}

/// The entry as `wrap` itself would read it. A plugin's path becomes its trusted name, so that the host
/// opens no file on the entry's word once the agent is running.
fn resolved(entry: &WrapEntry, snapshot: &Snapshot) -> Result<Spec, String> {
    let home = paths::home();
    let absolute = |path: &str| {
        paths::absolute(path, Some(&entry.folder), home.as_deref()).unwrap_or(path.to_owned())
    };
    let mut spec = entry.spec.clone();
    if spec.remote.is_some() != spec.command.is_empty() {
        return Err("its entry needs either a command line or `--url`.".to_owned());
    }
    if let Some(remote) = &mut spec.remote {
        // Any of the person's variables among these are listed in the entry's `variables`.
        let resolved = remote.resolved(&spec.name, &|variable| entry.env.get(variable).cloned());
        *remote = resolved.map_err(|refusal| refusal.detail)?;
        // The command may be in the project, where the agent could change it.
        if remote.headers_command.is_some() {
            return Err(
                "its headers come from a command, which would run outside any sandbox.".to_owned()
            );
        }
    }
    for root in &mut spec.roots {
        let facts = paths::real(&paths::Disk, &absolute(root));
        *root = facts.map_err(|_| "one of its roots cannot be resolved.".to_owned())?.real;
    }
    for plugin in spec.plugins.iter_mut().filter(|plugin| names_a_component(plugin)) {
        let untrusted = "one of its plugins is not trusted. Run `countersign plugin add` on it.";
        *plugin = trusted_name(Path::new(&absolute(plugin)), snapshot).ok_or(untrusted)?;
    }
    Ok(spec)
}

fn trusted_name(file: &Path, snapshot: &Snapshot) -> Option<String> {
    // A pipe would never finish being read.
    if !file.is_file() {
        return None;
    }
    let digest = Digest::of(read_component(file).ok()?);
    snapshot.plugins.iter().find(|(_, pinned)| **pinned == digest).map(|(name, _)| name.clone())
}
