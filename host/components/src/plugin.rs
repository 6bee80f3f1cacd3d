//! Loading a component: which roles it has, and whether it asks for more than they allow.

use std::collections::HashMap;
use std::sync::Arc;

use countersign_consent::text::{quoted, visible};
use countersign_consent::{Digest, Json, Reason, Refusal, Result};
use countersign_disk::paths::PathContext;
use serde_json::{Map, Value};
use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, HasSelf, InstancePre, Linker};

use crate::bindings::AllRoles;
use crate::imports::State;
use crate::limits::MAX_COMPONENT_BYTES;
use crate::spare::Supply;
use crate::wit::Call;
use crate::{Runtime, wasi};

pub const WIT_VERSION: &str = "1.1.0";
/// Each version only adds to the one before it, so one set of bindings serves them all.
const WIT_VERSIONS: [&str; 2] = ["1.0.0", WIT_VERSION];
const PROVIDER_ROLES: [Role; 3] = [Role::Categorizer, Role::Resolver, Role::Reader];
/// A provider needs at least one of these too.
const PLANNING_ROLES: [Role; 2] = [Role::Planner, Role::SequencePlanner];
const PACKAGE: &str = "countersign:plugin/";

/// How any WebAssembly file starts, and how a core module does.
const WASM_MAGIC: &[u8] = b"\0asm";
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

countersign_consent::words! {
    Role {
        Categorizer = "categorizer",
        Resolver = "resolver",
        Reader = "reader",
        Planner = "planner",
        /// Declares tools. It goes with the roles above.
        Provider = "provider",
        RequestCategorizer = "request-categorizer",
        Narrower = "narrower",
        Preparer = "preparer",
        SequencePlanner = "sequence-planner",
    }
}

impl Role {
    fn may_import(self, interface: &str) -> bool {
        match self {
            Self::Categorizer | Self::Resolver | Self::RequestCategorizer | Self::Narrower => {
                matches!(interface, "path-facts" | "folder-names")
            }
            Self::Reader => matches!(interface, "file-read" | "http-read"),
            Self::Preparer => interface == "http-read",
            Self::Planner | Self::SequencePlanner | Self::Provider => false,
        }
    }
}

pub struct Plugin {
    pub name: String,
    pub digest: Digest,
    pub roles: Vec<Role>,
    /// The version of the WIT that it was built against.
    pub wit_version: &'static str,
    /// The interfaces that it imports functions from.
    pub imports: Vec<String>,
    /// For a named table, its content.
    pub(crate) table: Option<Map<String, Value>>,
    /// The same as it was written, for finding the line of a mistake.
    pub(crate) table_text: String,
    pub(crate) supply: Arc<Supply>,
    /// By function name, which no two roles share.
    pub(crate) functions: HashMap<String, ComponentExportIndex>,
}

impl Plugin {
    pub fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    pub fn is_table(&self) -> bool {
        self.table.is_some()
    }
}

/// A plugin with its settings for one server.
#[derive(Clone)]
pub struct Configured {
    pub plugin: Arc<Plugin>,
    /// JSON text.
    pub settings: String,
}

impl Configured {
    /// `settings` is a server's own, as JSON text. For a named table, each of its keys and each of its
    /// tools takes the place of the table's.
    pub fn new(plugin: Arc<Plugin>, settings: Option<&str>) -> Self {
        let settings = settings.unwrap_or("{}");
        let Some(mut table) = plugin.table.clone() else {
            return Self { plugin, settings: settings.to_owned() };
        };
        for (key, value) in serde_json::from_str::<Map<_, _>>(settings).unwrap_or_default() {
            match (table.get_mut(&key), value) {
                (Some(Value::Object(tools)), Value::Object(own)) if key == "tools" => {
                    tools.extend(own);
                }
                (_, value) => drop(table.insert(key, value)),
            }
        }
        Self { plugin, settings: Value::Object(table).to_string() }
    }

    /// The call as this plugin is asked about it.
    pub fn call(&self, tool: &str, arguments: &Json, server: &PathContext) -> Call {
        Call { settings: self.settings.clone(), ..Call::new(tool, arguments, server) }
    }
}

impl Runtime {
    pub fn load(&self, name: &str, bytes: &[u8]) -> Result<Plugin> {
        let invalid = |cause: String| unloadable(name, &cause);
        check_format(bytes).map_err(invalid)?;
        let digest = Digest::of(bytes);
        let component = self.compile(bytes, &digest).map_err(|error| {
            invalid(format!("it is not a valid component ({error:#}). Build it again."))
        })?;
        let (roles, functions) = exports(&self.engine, &component).map_err(invalid)?;
        let (pre, imports) = link(&self.engine, &component, &roles).map_err(invalid)?;
        let (name, supply) = (name.to_owned(), Supply::new(pre, self.ticker.clone()));
        let exports_version = |version: &&str| {
            let suffix = format!("@{version}");
            let ty = component.component_type();
            ty.exports(&self.engine)
                .any(|(name, _)| name.starts_with(PACKAGE) && name.ends_with(&suffix))
        };
        let wit_version = WIT_VERSIONS.into_iter().rfind(exports_version).unwrap_or(WIT_VERSION);
        let plugin = Plugin {
            name,
            digest,
            roles,
            wit_version,
            imports,
            table: None,
            table_text: String::new(),
            supply,
            functions,
        };
        plugin.instantiate()?.check_types().map_err(|error| invalid(mismatch(&error)))?;
        Ok(plugin)
    }
}

fn unloadable(name: &str, cause: &str) -> Refusal {
    Reason::PluginInvalid.because(format!(
        "plugin {} cannot be used: {}",
        quoted(name),
        visible(cause)
    ))
}

fn mismatch(error: &wasmtime::Error) -> String {
    format!(
        "it does not fit countersign:plugin@{WIT_VERSION} ({error:#}). Build it against that WIT."
    )
}

fn check_format(bytes: &[u8]) -> Result<(), String> {
    if bytes.len() > MAX_COMPONENT_BYTES {
        Err(format!("it is larger than the limit of {} MiB.", MAX_COMPONENT_BYTES >> 20))
    } else if bytes.starts_with(CORE_MODULE) {
        Err("it is a core module, not a component. Make one with `wasm-tools component new`."
            .into())
    } else if !bytes.starts_with(WASM_MAGIC) {
        Err("it is not WebAssembly. Give the `.wasm` file that its build made.".into())
    } else {
        Ok(())
    }
}

/// The interface's short name, if it is one of Countersign's. Another version of one is an error.
fn our_interface(name: &str) -> Result<Option<&str>, String> {
    let Some(rest) = name.strip_prefix(PACKAGE) else { return Ok(None) };
    match rest.split_once('@').unwrap_or((rest, "none")) {
        (interface, version) if WIT_VERSIONS.contains(&version) => Ok(Some(interface)),
        (_, version) => Err(format!(
            "it was built for WIT version {version}, and this Countersign has {WIT_VERSION}. \
             Rebuild the plugin, or upgrade Countersign."
        )),
    }
}

type Functions = HashMap<String, ComponentExportIndex>;

fn exports(engine: &Engine, component: &Component) -> Result<(Vec<Role>, Functions), String> {
    let (mut roles, mut functions) = (Vec::new(), Functions::new());
    for (name, export) in component.component_type().exports(engine) {
        let interface = our_interface(name)?;
        let role = interface.and_then(|interface| interface.parse::<Role>().ok());
        let (Some(role), ComponentItem::ComponentInstance(interface)) = (role, export.ty) else {
            continue;
        };
        roles.push(role);
        let parent = component.get_export_index(None, name);
        for (function, _) in interface.exports(engine) {
            let index = component.get_export_index(parent.as_ref(), function);
            functions.extend(index.map(|index| (function.to_owned(), index)));
        }
    }
    roles.sort();
    if roles.is_empty() {
        return Err(format!(
            "it exports no role. Build it against countersign:plugin@{WIT_VERSION}."
        ));
    }
    let is_whole = PROVIDER_ROLES.iter().all(|role| roles.contains(role))
        && PLANNING_ROLES.iter().any(|role| roles.contains(role));
    if roles.contains(&Role::Provider) && !is_whole {
        return Err("a provider must export a categorizer, a resolver, a reader and a planner or \
                    sequence-planner."
            .into());
    }
    Ok((roles, functions))
}

fn link(
    engine: &Engine,
    component: &Component,
    roles: &[Role],
) -> Result<(InstancePre<State>, Vec<String>), String> {
    let mut linker = Linker::new(engine);
    AllRoles::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)
        .map_err(|error| mismatch(&error))?;
    let mut imports = Vec::new();
    for (name, import) in component.component_type().imports(engine) {
        let not_given = || {
            let roles = countersign_consent::text::listed(roles);
            format!("it imports `{name}`, which a {roles} is not given. Remove that import.")
        };
        let ComponentItem::ComponentInstance(interface) = import.ty else {
            return Err(not_given());
        };
        let mut items = interface.exports(engine);
        let has_functions =
            items.any(|(_, item)| matches!(item.ty, ComponentItem::ComponentFunc(_)));
        let is_given = match our_interface(name)? {
            Some(ours) => !has_functions || roles.iter().any(|role| role.may_import(ours)),
            None => wasi::is_standard(name),
        };
        if !is_given {
            return Err(not_given());
        }
        if wasi::is_standard(name) {
            wasi::define(&mut linker, engine, name, &interface)
                .map_err(|error| mismatch(&error))?;
        }
        imports.extend(has_functions.then(|| name.to_owned()));
    }
    Ok((linker.instantiate_pre(component).map_err(|error| mismatch(&error))?, imports))
}
