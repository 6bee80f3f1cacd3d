//! Providers: plugins whose reads run in the sandbox, and whose writes the host carries out.

mod folders;
mod plan;

use std::sync::Arc;

use countersign_consent::effect::{Category, Effect};
use countersign_consent::intent::Plan;
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Json, Reason, Result};
use countersign_sandbox::{HttpRead, ReaderImports, wit};

use countersign_store::Store;

use crate::classify::{Configured, Examination, no_extra};
use crate::server::Binding;
use crate::{Catalog, Cleared, Delivery, Reply, paths};
use folders::Folders;

pub(crate) struct Provider {
    plugin: Configured,
    pub(crate) catalog: Arc<Catalog>,
}

/// One call, as a provider is asked about it.
#[derive(Clone, Copy)]
pub(crate) struct Errand<'a> {
    pub(crate) store: &'a Store,
    pub(crate) binding: &'a Binding,
    pub(crate) tool: &'a str,
    pub(crate) arguments: &'a Json,
    /// What policy has let through. Nothing outside these is read or written.
    pub(crate) effects: &'a [Effect],
}

impl Provider {
    pub(crate) fn new(configured: Configured) -> Result<Self> {
        let Configured { plugin, settings } = &configured;
        let declared = plugin.instantiate()?.declare(settings)?;
        no_extra(plugin, &declared.extra)?;
        let unsupported = format!(
            "provider {} needs the network, and this Countersign runs local providers only",
            quoted(&plugin.name)
        );
        Reason::PluginInvalid.unless(declared.routes.is_empty(), unsupported)?;
        let malformed = |why: &dyn std::fmt::Display| plugin.failed(&format!("its tools: {why}"));
        let tools = declared.tools.iter().map(|tool| Json::parse(tool).map_err(|e| malformed(&e)));
        let catalog = Catalog::new(declared.version, tools.collect::<Result<_>>()?);
        let catalog = Arc::new(catalog.map_err(|refusal| malformed(&refusal.detail))?);
        Ok(Self { plugin: configured, catalog })
    }

    /// The checked plan of a write, or none for a read.
    pub(crate) fn plan<'a>(
        &'a self,
        examination: &mut Examination<'a>,
        &Errand { binding, arguments, effects, .. }: &Errand,
    ) -> Result<Option<Plan>> {
        let roots = &binding.classifier.surroundings().roots;
        for path in effects.iter().filter_map(Effect::path) {
            let folders = if roots.is_empty() {
                "none".into()
            } else {
                listed(roots.iter().map(|r| quoted(r)))
            };
            let detail = format!("{} is outside this provider's folders: {folders}", quoted(path));
            Reason::OutsideRoots
                .unless(roots.iter().any(|root| paths::is_within(path, root)), detail)?;
        }
        if effects.iter().all(|e| matches!(e.category, Category::Read | Category::Unknown)) {
            return Ok(None);
        }
        let operation = examination.ask(&self.plugin, |instance, call| instance.plan(call))?;
        plan::checked(operation, examination, arguments, effects).map(Some)
    }

    pub(crate) fn execute(&self, cleared: Cleared, store: &Store, binding: &Binding) -> Delivery {
        let (tool, arguments, effects) = (cleared.tool(), cleared.arguments(), cleared.effects());
        let errand = Errand { store, binding, tool, arguments, effects };
        match cleared.plan() {
            None => self.read(&errand).map_or_else(Delivery::NotSent, Delivery::Answered),
            Some(plan) => {
                let done = errand.folders().carry_out(plan, arguments);
                let failed = done.is_err();
                let text = done.unwrap_or_else(|error| format!("It could not be done: {error}"));
                let content = serde_json::json!([{"type": "text", "text": text}]);
                let result = serde_json::json!({"content": content, "isError": failed});
                Delivery::Answered(Reply::Result(result.to_string()))
            }
        }
    }

    /// Whose data a read would see, as the service says now.
    pub(crate) fn observe(&self, errand: &Errand) -> Result<wit::Source> {
        let imports = errand.imports();
        let mut examination = errand.binding.classifier.examine(errand.tool, errand.arguments);
        let source =
            examination.ask(&self.plugin, |instance, call| instance.observe(imports, call))?;
        no_extra(&self.plugin.plugin, &source.extra).map(|()| source)
    }

    pub(crate) fn read(&self, errand: &Errand) -> Result<Reply> {
        let imports = errand.imports();
        let mut examination = errand.binding.classifier.examine(errand.tool, errand.arguments);
        let text = examination.ask(&self.plugin, |instance, call| instance.read(imports, call))?;
        let result = Json::parse(&text).ok();
        match result.filter(|result| matches!(result.get("content"), Some(Json::Array(_)))) {
            Some(result) => Ok(Reply::Result(result.text())),
            None => Err(self.plugin.plugin.failed("its result is not an MCP tool result")),
        }
    }
}

impl Errand<'_> {
    fn folders(&self) -> Folders {
        let roots = self.binding.classifier.surroundings().roots.clone();
        Folders { roots, effects: self.effects.to_vec() }
    }

    fn imports(&self) -> ReaderImports {
        ReaderImports { files: Arc::new(self.folders()), http: Arc::new(NoRoutes) }
    }
}

/// The HTTP side of a provider that has no trusted route.
struct NoRoutes;

impl HttpRead for NoRoutes {
    fn send(&self, _: wit::Request, _: Vec<u8>) -> Result<wit::Response, String> {
        Err("the request is on none of this provider's trusted routes".to_owned())
    }
}
