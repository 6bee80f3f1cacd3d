//! The MCP servers that a client could load in a project, and whether a host of ours is before each.
//!
//! The hook leaves a guarded server's calls to its host. A project's settings can come from anyone, so
//! any doubt makes an entry unguarded, which at worst has its calls judged twice.

use std::path::{Path, PathBuf};

use countersign_consent::Refusal;
use countersign_gate::server::Spec;
use serde_json::Value;

use crate::client::Site;
use crate::entry::{Entry, entries};
use crate::file::read_document;
use crate::machine::{STATE_VARIABLE, same};
use crate::wrapping::Wrapping;
use crate::{Client, Machine};

/// With one of these keys the client may contact an address instead of starting the command, start it
/// on another machine, or give it variables that the entry does not show.
const DOUBTFUL_KEYS: [&str; 7] =
    ["url", "httpUrl", "serverUrl", "tcp", "envFile", "environment_id", "experimental_environment"];
/// How the variables start that load other code into a host, or have it hand its calls to another.
const DOUBTFUL_VARIABLES: [&str; 4] = ["LD_", "DYLD_", "GCONV_PATH", "COUNTERSIGN_RUN"];
/// The variables that move the usual state directory.
const HOME_VARIABLES: [&str; 2] = ["HOME", "XDG_DATA_HOME"];

#[derive(Default)]
pub struct LoadableServers {
    /// A name can occur in several files, and the client chooses among them.
    pub servers: Vec<LoadableServer>,
    /// Why each file that may hold more cannot be read.
    pub unreadable: Vec<Refusal>,
}

pub struct LoadableServer {
    /// The entry's key, from which the client makes the names of its tools.
    pub name: String,
    pub file: PathBuf,
    pub guard: Guard,
}

/// Which host of this installation an entry starts.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for each entry")]
pub enum Guard {
    Unguarded,
    Wrap {
        /// None if it has a variable that only the client can fill in.
        spec: Option<Spec>,
        actor: Option<String>,
        /// The folder that it starts in, unless the client chooses that.
        folder: Option<String>,
    },
    Mcp {
        actor: Option<String>,
    },
    Bridge,
}

/// Every entry in the person's own files, in this folder's, and in those of the folders above it.
pub fn loadable_servers(machine: &Machine, client: Client, project: &str) -> LoadableServers {
    let machine = machine.in_folder(project);
    let folders: Vec<_> = Path::new(project).ancestors().filter_map(Path::to_str).collect();
    let mut sites = client.own_sites(&machine);
    sites.retain(|site| site.path.exists());
    for folder in &folders {
        let mut here = client.project_sites(folder);
        if client == Client::VsCode {
            here.extend(Client::ClaudeCode.project_sites(folder));
        }
        here.retain(|new| new.path.exists() && sites.iter().all(|old| !same(&old.path, &new.path)));
        sites.extend(here);
    }
    let applies = |entry: &Entry| {
        let is_here = |own: &String| folders.iter().any(|folder| same(own, folder));
        entry.project.as_ref().is_none_or(is_here)
    };
    let mut found = LoadableServers::default();
    for site in &sites {
        let document = match read_document(&site.path, site.client.syntax()) {
            Ok(document) => document,
            Err(refusal) => {
                found.unreadable.push(refusal);
                continue;
            }
        };
        for entry in entries(&machine, site, &document).into_iter().filter(applies) {
            let node = document.get(&entry.path).unwrap_or(&Value::Null);
            let guard = guard(&machine, site, &entry, node).unwrap_or(Guard::Unguarded);
            found.servers.push(LoadableServer { name: entry.name, file: site.path.clone(), guard });
        }
    }
    found
}

fn guard(machine: &Machine, site: &Site, entry: &Entry, node: &Value) -> Option<Guard> {
    let command = entry.command()?;
    let [program, verb, flags @ ..] = command else { return None };
    let is_doubtful =
        |name: &String| DOUBTFUL_VARIABLES.iter().any(|start| name.starts_with(start));
    if DOUBTFUL_KEYS.iter().any(|key| node.get(key).is_some())
        || entry.environment.keys().any(is_doubtful)
        || !is_this_binary(machine, entry, program)
    {
        return None;
    }
    if verb == "bridge" {
        // A bridge has no state of its own, and any server could listen at an address that a project names.
        let names_address =
            flags.iter().any(|f| f.starts_with("--port") || f.starts_with("--socket"));
        return (site.project.is_none() || !names_address).then_some(Guard::Bridge);
    }
    if !has_this_state(machine, entry) {
        return None;
    }
    let wrapping = Wrapping::from_flags(flags)?;
    let actor = Some(wrapping.actor.clone()).filter(|actor| !actor.is_empty());
    match verb.as_str() {
        "wrap" => {
            let (spec, folder) = (wrapping.as_started(machine, entry), entry.folder(machine));
            Some(Guard::Wrap { spec, actor, folder })
        }
        "mcp" => Some(Guard::Mcp { actor }),
        _ => None,
    }
}

/// A link to this binary counts only outside the project, where the agent cannot point it elsewhere.
fn is_this_binary(machine: &Machine, entry: &Entry, program: &str) -> bool {
    let path = match entry.expanded(machine, program) {
        Some(program) if program.starts_with('/') => PathBuf::from(program),
        Some(name) if !name.contains('/') && !entry.environment.contains_key("PATH") => {
            which::which(name).unwrap_or_default()
        }
        _ => return false,
    };
    if Path::new(&machine.program).canonicalize().is_ok_and(|real| real == path) {
        return true;
    }
    let project = entry.project.as_ref().unwrap_or(&machine.folder);
    // The home folder and those above it are nobody's project.
    let is_in_project = path.ancestors().any(|folder| same(folder, project))
        && !Path::new(&machine.home).ancestors().any(|folder| same(folder, project));
    // What a path in `/proc` or `/dev` leads to depends on the process that opens it.
    let is_per_process = path.ancestors().any(|f| same(f, "/proc") || same(f, "/dev"));
    path.is_absolute() && !is_in_project && !is_per_process && same(&path, &machine.program)
}

fn has_this_state(machine: &Machine, entry: &Entry) -> bool {
    let state = match entry.environment.get(STATE_VARIABLE) {
        Some(told) => {
            told.as_str().and_then(|word| entry.expanded(machine, word)).map(PathBuf::from)
        }
        None if HOME_VARIABLES.iter().any(|name| entry.environment.contains_key(*name)) => None,
        None => Some(machine.usual_state()),
    };
    state.is_some_and(|state| state.is_absolute() && same(state, &machine.state))
}
