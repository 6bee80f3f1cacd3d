//! From a call to what it needs: categorize, resolve, policy and plan. No transaction is open here.

use std::sync::Arc;

use countersign_consent::decide::Need;
use countersign_consent::effect::{
    Category, DEFAULT_ACCOUNT, Effect, Extent, Resource, only_reads,
};
use countersign_consent::grant::{Pin, ScopeKind};
use countersign_consent::intent::Plan;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Refusal, Result};
use countersign_disk::paths;
use countersign_policy::Question;

use super::{Call, RESOURCE_READ};
use crate::host::{Host, InForce};
use crate::server::{Binding, Server};
use crate::{Catalog, Tool, Upstream};

pub(crate) struct Derived {
    pub(crate) in_force: InForce,
    pub(crate) binding: Arc<Binding>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) tool_definition: Digest,
    pub(crate) needs: Vec<Need>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) plan: Option<Plan>,
    /// What identical calls share: server, tool and arguments, whatever the order of their keys.
    pub(crate) key: Digest,
}

impl Derived {
    pub(crate) fn pin(&self) -> Pin {
        let name = self.binding.identity.name.clone();
        Pin { name, identity: self.binding.digest, tools: self.catalog.digest }
    }
}

/// What stands for a tool's definition in a resource read, which has none that could change.
pub(super) fn resource_read_definition() -> Digest {
    Digest::of(RESOURCE_READ)
}

pub(crate) fn no_executor() -> Refusal {
    Reason::ServerUnknown.because("this server has neither a command nor a provider")
}

impl Host {
    pub(crate) fn derive(
        &self,
        in_force: InForce,
        server: &Server,
        upstream: Option<&dyn Upstream>,
        call: &mut Call,
        effects: &mut Vec<Effect>,
    ) -> Result<Derived> {
        in_force.check_not_paused()?;
        let binding = self.bind(server, &in_force)?;
        let catalog = match (&binding.provided, upstream) {
            (Some(catalog), _) => catalog.clone(),
            (None, Some(upstream)) => {
                upstream.catalog((!call.reads_resource).then_some(&call.tool))?
            }
            (None, None) => return Err(no_executor()),
        };
        self.note(server, &binding, &catalog)?;
        let tool = if call.reads_resource { None } else { Some(listed_tool(&catalog, call)?) };

        let (name, classifier) = (&server.spec.name, &binding.classifier);
        let mut examination = classifier.examine(&call.tool, &call.arguments);
        *effects = match tool {
            Some(_) => examination.effects()?,
            None => vec![resource_read(&call.arguments)?],
        };
        if only_reads(effects) && tool.is_some_and(Tool::admits_to_writing) {
            effects.push(Effect::unknown("its server says that this tool writes".to_owned()));
        }

        let (actor, around) = (&self.actor()?, classifier.surroundings());
        let question =
            Question { actor, server: name, tool: &call.tool, arguments: &call.arguments, around };
        let needs = self.policy(&in_force)?.needs(&question, effects)?;
        let effects: Vec<_> = needs.iter().map(|need| need.effect.clone()).collect();
        let plan = match &binding.provider {
            Some(provider) => {
                let provider_call =
                    binding.provider_call(&self.store, &call.tool, &call.arguments, &effects);
                provider.plan(&provider_call, &mut |path| examination.local_path(path))?
            }
            None => None,
        };
        drop(examination);

        let tool_definition = tool.map_or_else(resource_read_definition, |tool| tool.digest);
        let which = Json::of(&(name, &call.tool, call.reads_resource)).text();
        let key = Digest::of(which + &call.arguments.canonical());
        Ok(Derived { in_force, binding, catalog, tool_definition, needs, effects, plan, key })
    }
}

/// Finds the tool, and takes `grant_scope` out of the arguments unless it is the tool's own.
fn listed_tool<'a>(catalog: &'a Catalog, call: &mut Call) -> Result<&'a Tool> {
    let tool = catalog.tool(&call.tool).ok_or_else(|| {
        let detail =
            format!("the server lists no tool {}; list the tools again", quoted(&call.tool));
        Reason::ToolUnlisted.because(detail)
    })?;
    if !tool.has_argument(Call::GRANT_SCOPE)
        && let Some(suggestion) = call.arguments.remove(Call::GRANT_SCOPE)
    {
        let for_session = suggestion.as_str() == Some("session");
        call.suggested = Some(if for_session { ScopeKind::Session } else { ScopeKind::Once });
    }
    Ok(tool)
}

/// A `file:` URI reads its path. Any other reads the item `resources/URI`.
fn resource_read(arguments: &Json) -> Result<Effect> {
    let uri = arguments.get("uri").and_then(Json::as_str).unwrap_or_default();
    let invalid =
        || Reason::CallInvalid.because(format!("{} is not a plain, absolute URI", quoted(uri)));
    let url = url::Url::parse(uri).ok().filter(|_| uri.len() <= 4096).ok_or_else(invalid)?;
    let read = |resource| Effect::new(Category::Read, Some(resource), Extent::Itself);
    if url.scheme() != "file" {
        return Ok(read(Resource::item(DEFAULT_ACCOUNT, &["resources".to_owned(), url.into()])));
    }
    // Servers differ on all of these, so there is no one file that such a URI means.
    let dots = uri.to_lowercase().replace("%2e", ".").replace("%2f", "/");
    let ambiguous = dots.split('/').any(|name| name == "..")
        || uri.contains(['?', '#', '\\'])
        || uri.contains(char::is_control)
        || uri.trim() != uri;
    let path = url.to_file_path().ok().and_then(|path| path.into_os_string().into_string().ok());
    let typed = paths::normalize(&path.filter(|_| !ambiguous).ok_or_else(invalid)?);
    let real = paths::real(&paths::Disk, &typed)?.real;
    Ok(Effect { typed: (typed != real).then_some(typed), ..read(Resource::Path(real)) })
}
