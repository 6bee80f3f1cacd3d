//! What a component is, and what it can reach, for a person who has to decide whether to trust it.

use std::path::Path;
use std::sync::Arc;

use countersign_components::wit::KnownTool;
use countersign_components::{Configured, Plugin, Role, Runtime, user_cache};
use countersign_consent::text::{quoted, visible};
use countersign_consent::{Json, Result};
use countersign_gate::facts_declared_by;
use countersign_ledger::StateDir;
use countersign_providers::Service;
use serde::Serialize;

#[derive(Serialize)]
pub struct Inspection {
    /// In hex, as `sha256sum` prints it.
    pub sha256: String,
    /// The sandbox loads no component of any other version.
    pub wit_version: &'static str,
    pub roles: Vec<Role>,
    /// The interfaces that it imports functions from.
    pub imports: Vec<String>,
    /// The tools that it knows when it has no settings.
    pub tools: Vec<String>,
    /// The facts that it declares when it has no settings.
    pub facts: Vec<String>,
    /// A provider's default routes and sign-in. It is absent if the provider needs settings first.
    pub service: Option<Service>,
    /// What the plugin can do, as escaped sentences. The host enforces each of these limits.
    pub reach: Vec<String>,
}

impl Inspection {
    /// Loads and inspects a component. Its compiled code is cached for later commands.
    pub fn load(home: &Path, name: &str, bytes: &[u8]) -> Result<Self> {
        let cache = home.join(StateDir::TRUSTED).is_dir().then(|| home.join(StateDir::CACHE));
        Ok(Self::of(&Arc::new(Runtime::new(cache.or_else(user_cache))?.load(name, bytes)?)))
    }

    pub fn of(plugin: &Arc<Plugin>) -> Self {
        let mut reach = vec!["It sees the arguments of every call that it is asked about.".into()];
        if plugin.is_table() {
            reach.push("It is a table. This digest covers it and the plugin that reads it.".into());
        }
        reach.extend(plugin.roles.iter().map(|role| describe_role(*role).to_owned()));
        for sentence in plugin.imports.iter().map(|import| describe_import(import)) {
            if !reach.contains(&sentence) {
                reach.push(sentence);
            }
        }
        let plain = Configured { plugin: plugin.clone(), settings: Json::EMPTY.text() };
        let service = plugin.has(Role::Provider).then(|| Service::of(&plain).ok());
        match &service {
            Some(Some(service)) => {
                let sentence = |rest: &String| visible(&format!("By default it {rest}"));
                reach.extend(service.sentences().iter().map(sentence));
            }
            Some(None) => {
                reach.push("Its routes depend on its settings: `trust` shows them.".into())
            }
            None => {}
        }
        reach.push(
            "It cannot approve a call, write a file, start a program or open a socket.".into(),
        );
        let tools = known_tools(plugin);
        Self {
            sha256: plugin.digest.hex(),
            wit_version: plugin.wit_version,
            roles: plugin.roles.clone(),
            imports: plugin.imports.clone(),
            facts: facts_declared_by(&tools).into_iter().collect(),
            tools: tools.into_iter().map(|tool| tool.name).collect(),
            service: service.flatten(),
            reach,
        }
    }
}

fn known_tools(plugin: &Arc<Plugin>) -> Vec<KnownTool> {
    let Configured { plugin, settings } = Configured::new(plugin.clone(), None);
    let tools = plugin.has(Role::Categorizer).then(|| plugin.instantiate()?.tools(&settings));
    tools.and_then(Result::ok).unwrap_or_default()
}

fn describe_role(role: Role) -> &'static str {
    match role {
        Role::Categorizer => "It says what a call would do. Policy and grants rely on that.",
        Role::Resolver => {
            "It says which file or item a call acts on, and summarizes the call for you."
        }
        Role::Reader => "It answers the agent's reads, once they are allowed.",
        Role::Planner => {
            "It describes writes, which the host checks and carries out once they are allowed."
        }
        Role::RequestCategorizer => "It says what reading a resource or getting a prompt would do.",
        Role::Narrower => "It keeps searches and diffs away from the files that they may not show.",
        Role::Preparer => "It reads from its service to plan a write, before you are asked.",
        Role::SequencePlanner => {
            "It describes a write as steps, which the host checks and sends once they are allowed."
        }
        Role::Provider => "It offers tools of its own.",
    }
}

fn describe_import(import: &str) -> String {
    let sentence = match import.split_once('@').map_or(import, |(interface, _)| interface) {
        "countersign:plugin/path-facts" => {
            "It can learn the kind and real path of any name under the server's roots."
        }
        "countersign:plugin/folder-names" => {
            "It can list the names in any folder under those roots."
        }
        "countersign:plugin/file-read" => {
            "It can read the files and folders that an allowed call covers."
        }
        "countersign:plugin/http-read" => {
            "It can ask the host to read over HTTP, on trusted routes only."
        }
        wasi if wasi.starts_with("wasi:") => {
            "Its WASI imports lead nowhere: no files, network, environment or real clock."
        }
        _ => return format!("It can use {}.", quoted(import)),
    };
    sentence.to_owned()
}
