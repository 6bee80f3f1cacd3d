//! What a component is, and what it can reach, for a person who has to decide whether to trust it.

use std::path::Path;

use countersign_consent::Result;
use countersign_consent::text::quoted;
use countersign_sandbox::{Plugin, Role, Sandbox, WIT_VERSION};
use countersign_store::StateDir;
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
    /// Sentences. They come from its roles and imports, which it cannot misstate.
    pub reach: Vec<String>,
}

impl Inspection {
    /// After `init` the compiled code is kept, which spares the next command from compiling it.
    pub fn load(home: &Path, name: &str, bytes: &[u8]) -> Result<Self> {
        let cache = home.join(StateDir::TRUSTED).is_dir().then(|| home.join(StateDir::CACHE));
        Ok(Self::of(&Sandbox::new(cache)?.load(name, bytes)?))
    }

    pub fn of(plugin: &Plugin) -> Self {
        let mut reach = vec!["It sees the arguments of every call that it is asked about.".into()];
        reach.extend(plugin.roles.iter().map(|role| of_role(*role).to_owned()));
        for sentence in plugin.imports.iter().map(|import| of_import(import)) {
            if !reach.contains(&sentence) {
                reach.push(sentence);
            }
        }
        reach.push(
            "It cannot approve a call, write a file, start a program or open a socket.".into(),
        );
        Self {
            sha256: plugin.digest.hex(),
            wit_version: WIT_VERSION,
            roles: plugin.roles.clone(),
            imports: plugin.imports.clone(),
            reach,
        }
    }
}

fn of_role(role: Role) -> &'static str {
    match role {
        Role::Categorizer => "It says what a call would do. Policy and grants go by its word.",
        Role::Resolver => {
            "It says which file or item a call acts on, and sums the call up for you."
        }
        Role::Reader => "It answers the agent's reads, once they are cleared.",
        Role::Planner => "It describes writes, which the host checks and carries out once cleared.",
        Role::Provider => "It offers tools of its own.",
    }
}

fn of_import(import: &str) -> String {
    let sentence = match import.split_once('@').map_or(import, |(interface, _)| interface) {
        "countersign:plugin/path-facts" => {
            "It can learn the kind and real path of any name under the server's roots."
        }
        "countersign:plugin/file-read" => {
            "It can read the files and folders that a cleared call covers."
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
