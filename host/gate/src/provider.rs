//! Providers: plugins whose reads run in the sandbox, and whose writes the host carries out.

mod folders;
mod labels;
mod link;
mod plan;
mod reads;
mod service;

use std::sync::Arc;

use countersign_consent::effect::{Category, Effect};
use countersign_consent::intent::{Connection, Plan};
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Json, Reason, Result};
use countersign_sandbox::{Instance, ReaderImports, wit};
use countersign_store::Store;

use crate::accounts::Credential;
use crate::classify::{Configured, Examination, no_extra};
use crate::server::Binding;
use crate::{Catalog, Cleared, Delivery, Reply, contents, paths};
use folders::Folders;
pub use plan::Bounds;
use reads::{Patience, Reads};
pub use service::{Service, request_of};

pub(crate) struct Provider {
    plugin: Configured,
    pub(crate) catalog: Arc<Catalog>,
    service: Arc<Service>,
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
        let service = Arc::new(Service::declared(plugin, &declared)?);
        let malformed = |why: &dyn std::fmt::Display| plugin.failed(&format!("its tools: {why}"));
        let tools = declared.tools.iter().map(|tool| Json::parse(tool).map_err(|e| malformed(&e)));
        let catalog = Catalog::new(declared.version, tools.collect::<Result<_>>()?);
        let catalog = Arc::new(catalog.map_err(|refusal| malformed(&refusal.detail))?);
        Ok(Self { plugin: configured, catalog, service })
    }

    /// The checked plan of a write, or none for a read. Nobody is asked about a call whose account is
    /// not connected.
    pub(crate) fn plan<'a>(
        &'a self,
        examination: &mut Examination<'a>,
        errand: &Errand,
    ) -> Result<Option<Plan>> {
        let Errand { binding, arguments, effects, .. } = *errand;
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
        let account = self.credential(errand)?.as_ref().map(Credential::connection);
        if effects.iter().all(|e| matches!(e.category, Category::Read | Category::Unknown)) {
            return Ok(None);
        }
        let (service, digest) = (&*self.service, &contents::digest);
        let bounds = Bounds { arguments, effects, service, account, digest };
        bounds.plan(&self.plugin, examination).map(Some)
    }

    pub(crate) fn execute(&self, cleared: Cleared, store: &Store, binding: &Binding) -> Delivery {
        let (tool, arguments, effects) = (cleared.tool(), cleared.arguments(), cleared.effects());
        let errand = Errand { store, binding, tool, arguments, effects };
        let delivery = match cleared.plan() {
            None => self.read(&errand).map(Delivery::Answered),
            Some(plan) => self.write(&errand, plan),
        };
        delivery.unwrap_or_else(Delivery::NotSent)
    }

    fn write(&self, errand: &Errand, plan: &Plan) -> Result<Delivery> {
        let (folders, arguments) = (errand.folders(), errand.arguments);
        let done = match plan {
            Plan::Write { path, body } => folders.write(path, body, arguments),
            Plan::Move { source, destination } => folders.move_path(source, destination),
            Plan::Delete { path } => folders.delete(path),
            Plan::Http { request, body, account } => {
                let credential = self.credential(errand)?;
                if let Some(now) =
                    credential.as_ref().filter(|now| Some(now.connection()) != *account)
                {
                    return Err(now.changed());
                }
                let body = folders.join(body, arguments, plan::MAX_BODY_BYTES);
                let body =
                    body.map_err(|error| plan::refused(&format!("cannot be sent ({error})")))?;
                // Only now does it hold the files too.
                request.check_body(&body).map_err(plan::unsendable)?;
                return Ok(link::write(credential, request, body));
            }
        };
        Ok(match done {
            Ok(text) => link::told(&text, false),
            Err(error) => link::told(&format!("It could not be done: {error}"), true),
        })
    }

    /// Whose data a read would see, as the service says now. Reconnecting the account changes it too.
    pub(crate) fn observe(&self, errand: &Errand) -> Result<wit::Source> {
        let (mut source, connection) =
            self.ask_reader(errand, |reader, lent, call| reader.observe(lent, call))?;
        source.revision.extend(connection.map(|connection| format!("#{}", connection.id)));
        no_extra(&self.plugin.plugin, &source.extra).map(|()| source)
    }

    pub(crate) fn read(&self, errand: &Errand) -> Result<Reply> {
        let (text, _) = self.ask_reader(errand, |reader, lent, call| reader.read(lent, call))?;
        let result = Json::parse(&text).ok();
        match result.filter(|result| matches!(result.get("content"), Some(Json::Array(_)))) {
            Some(result) => Ok(Reply::Result(result.text())),
            None => Err(self.plugin.plugin.failed("its result is not an MCP tool result")),
        }
    }

    /// The answer, and the connection that it came by.
    fn ask_reader<T>(
        &self,
        errand: &Errand,
        question: impl FnOnce(&mut Instance, ReaderImports, &wit::Call) -> Result<T>,
    ) -> Result<(T, Option<Connection>)> {
        let credential = self.credential(errand)?;
        let connection = credential.as_ref().map(Credential::connection);
        let reads = Reads::new(self.service.clone(), credential, Patience::AGENTS);
        let imports = ReaderImports { files: Arc::new(errand.folders()), http: reads.clone() };
        let mut examination = errand.binding.classifier.examine(errand.tool, errand.arguments);
        let answer = examination.ask(&self.plugin, |reader, call| question(reader, imports, call));
        Ok((reads.unless_refused(answer)?, connection))
    }

    fn credential(
        &self,
        Errand { store, binding, effects, .. }: &Errand,
    ) -> Result<Option<Credential>> {
        Credential::of(store.dir(), &binding.identity.name, &self.service, effects)
    }
}

impl Errand<'_> {
    fn folders(&self) -> Folders {
        let roots = self.binding.classifier.surroundings().roots.clone();
        Folders { roots, effects: self.effects.to_vec() }
    }
}

impl Binding {
    /// A provider's routes and sign-in.
    pub fn service(&self) -> Option<&Service> {
        self.provider.as_ref().map(|provider| &*provider.service)
    }
}
