//! One provider: its tools, and the reads and writes that it is asked for.

use std::sync::Arc;

use countersign_components::{Configured, Instance, Plugin, ReaderImports, wit};
use countersign_consent::effect::Effect;
use countersign_consent::intent::{Connection, Part, Plan};
use countersign_consent::sequence::SentStep;
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Delivery, Json, Reason, Reply, Result, ensure};
use countersign_disk::contents;
use countersign_disk::paths::{self, PathContext};
use countersign_ledger::{Committed, Ledger, StateDir};

use crate::atomic_write;
use crate::credential::Credential;
use crate::folders::Folders;
use crate::plan::{self, Bounds, Locate};
use crate::prepare::{Prepared, Resolve, WriteContext, needs_plan};
use crate::read_scope::{ReadScope, Restricted};
use crate::reads::{ReadLimits, Reads};
use crate::sequence::Sender;
use crate::service::Service;
use crate::writes::{self, Writer};

pub struct Provider {
    plugin: Configured,
    pub version: String,
    /// Its MCP tool definitions.
    pub tools: Vec<Json>,
    pub service: Arc<Service>,
}

/// One call, as a provider is asked about it.
#[derive(Clone)]
pub struct ProviderCall<'a> {
    /// Where the accounts' credentials are.
    pub state: &'a StateDir,
    pub server: &'a str,
    pub paths: &'a PathContext,
    pub tool: &'a str,
    pub arguments: &'a Json,
    /// What policy has let through. Nothing outside these is read or written.
    pub effects: &'a [Effect],
    /// Which paths are kept out of a read of a subtree. It is asked only about paths strictly beneath
    /// the top of such an effect, and once a call about each.
    pub restricted: Option<Restricted>,
}

impl Provider {
    pub fn new(configured: Configured) -> Result<Self> {
        let Configured { plugin, settings } = &configured;
        let declared = plugin.instantiate()?.declare(settings)?;
        let service = Arc::new(Service::declared(plugin, &declared)?);
        let parse = |tool: &String| {
            Json::parse(tool).map_err(|why| plugin.failed(&format!("its tools: {why}")))
        };
        let tools = declared.tools.iter().map(parse).collect::<Result<_>>()?;
        Ok(Self { plugin: configured, version: declared.version, tools, service })
    }

    pub fn plugin(&self) -> &Plugin {
        &self.plugin.plugin
    }

    /// Refuses a call that is outside the provider's folders, or whose account is not connected. This
    /// contacts nobody.
    pub fn check(&self, call: &ProviderCall) -> Result<()> {
        let effects = call.effects;
        let roots = &call.paths.roots;
        for path in effects.iter().filter_map(Effect::path) {
            let folders = if roots.is_empty() {
                "none".into()
            } else {
                listed(roots.iter().map(|r| quoted(r)))
            };
            ensure!(
                roots.iter().any(|root| paths::is_within(path, root)),
                Reason::OutsideRoots,
                format!("{} is outside this provider's folders: {folders}", quoted(path))
            );
        }
        self.credential(call).map(drop)
    }

    /// Asks the preparer, which reads from the service.
    pub fn prepare(
        &self,
        call: &ProviderCall,
        earlier: &[SentStep],
        resolve: &mut Resolve,
    ) -> Result<Prepared> {
        let reads = Reads::new(self.service.clone(), self.credential(call)?, ReadLimits::READ);
        let asked = WriteContext { earlier, prepared: None }.add_to(self.component_call(call));
        let ProviderCall { arguments, effects, .. } = *call;
        let answer =
            Prepared::ask(self.plugin(), &asked, reads.clone(), arguments, effects, resolve);
        reads.unless_refused(answer)
    }

    /// The checked plan of a write, or none for a read.
    pub fn plan(
        &self,
        call: &ProviderCall,
        context: WriteContext,
        locate: &mut Locate,
    ) -> Result<Option<Plan>> {
        let ProviderCall { arguments, effects, .. } = *call;
        if !needs_plan(effects) {
            return Ok(None);
        }
        let credential = self.credential(call)?;
        let account = credential.as_ref().map(Credential::connection);
        let (service, digest) = (&*self.service, &contents::digest);
        let bounds = Bounds { arguments, effects, service, account, digest };
        let plan = bounds.plan(self.plugin(), self.component_call(call), context, locate)?;
        if let Plan::Write { path, .. } = &plan
            && let Ok(file) = std::fs::symlink_metadata(path)
        {
            atomic_write::check_replaceable(&file).map_err(|why| {
                plan::refused(&format!("cannot overwrite {} ({why})", quoted(path)))
            })?;
        }
        let requests = match &plan {
            Plan::Http { request, .. } => vec![request],
            Plan::Sequence(sequence) => sequence.steps.iter().map(|step| &step.request).collect(),
            Plan::Write { .. } | Plan::Move { .. } | Plan::Delete { .. } => Vec::new(),
        };
        if let Some(credential) = &credential {
            for request in requests {
                credential
                    .check_scopes(request.route(&service.routes).map_err(plan::unsendable)?)?;
            }
        }
        Ok(Some(plan))
    }

    /// Carries out a call: its plan if it has one, or else its read. It uses up the ledger's proof that
    /// the call was recorded.
    pub fn execute(
        &self,
        committed: Committed,
        call: &ProviderCall,
        plan: Option<&Plan>,
        ledger: &dyn Ledger,
    ) -> Delivery {
        let delivery = match plan {
            None => self.read(call).map(Delivery::Answered),
            Some(plan) => self.write(call, plan, ledger, committed.entry()),
        };
        delivery.unwrap_or_else(Delivery::NotSent)
    }

    fn write(
        &self,
        call: &ProviderCall,
        plan: &Plan,
        ledger: &dyn Ledger,
        entry: u64,
    ) -> Result<Delivery> {
        let (folders, arguments) = (call.folders(), call.arguments);
        let content = |part: &Part| {
            let bytes = folders.join(std::slice::from_ref(part), arguments);
            bytes.map_err(|error| plan::refused(&format!("cannot be sent ({error})")))
        };
        let done = match plan {
            Plan::Write { path, body } => folders.write(path, body, arguments),
            Plan::Move { source, destination } => folders.move_path(source, destination),
            Plan::Delete { path } => folders.delete(path),
            Plan::Http { request, body, account } => {
                let mut writer = self.writer(call, account.as_ref())?;
                let parts = body.iter().map(content).collect::<Result<_>>()?;
                return writer.send_parts(request, parts);
            }
            Plan::Sequence(sequence) => {
                let writer = self.writer(call, sequence.account.as_ref())?;
                let sender = Sender { writer, ledger, entry };
                return sender.send(sequence, |part| content(&part.content));
            }
        };
        Ok(match done {
            Ok(text) => writes::success(&text),
            Err(error) => writes::failure(&format!("It could not be done: {error}")),
        })
    }

    /// Refuses if the account is no longer connected as it was when the call was planned.
    fn writer<'a>(
        &'a self,
        call: &ProviderCall<'a>,
        planned: Option<&Connection>,
    ) -> Result<Writer<'a>> {
        let credential = self.credential(call)?;
        if let Some(now) = credential.as_ref().filter(|now| Some(&now.connection()) != planned) {
            return Err(now.changed());
        }
        Ok(Writer::new(credential, &self.service.routes, call.effects))
    }

    /// Whose data a read would see, as the service says now. Reconnecting the account changes it too.
    pub fn observe(&self, call: &ProviderCall) -> Result<wit::Source> {
        let folders = Arc::new(call.folders());
        let (mut source, connection) =
            self.ask_reader(call, folders, |reader, imports, asked| {
                reader.observe(imports, asked)
            })?;
        source.revision.extend(connection.map(|connection| format!("#{}", connection.id)));
        self.plugin.plugin.check_no_extra(&source.extra).map(|()| source)
    }

    /// The reader's result. If paths were hidden from it, a last text block names them.
    fn read(&self, call: &ProviderCall) -> Result<Reply> {
        let folders = Arc::new(call.folders());
        let (text, _) = self.ask_reader(call, folders.clone(), |reader, imports, asked| {
            reader.read(imports, asked)
        })?;
        let mut result = Json::parse(&text).unwrap_or(Json::Null);
        let Some(Json::Array(content)) = result.get_mut("content") else {
            return Err(self.plugin.plugin.failed("its result is not an MCP tool result"));
        };
        if let Some(notice) = folders.scope.notice() {
            content.push(Json::of(&serde_json::json!({"type": "text", "text": notice})));
        }
        Ok(Reply::Result(result.text()))
    }

    /// The service's own name for each of these resources, where it can be had quickly.
    pub fn labels(
        &self,
        call: &ProviderCall,
        resources: &[wit::Resource],
    ) -> Result<Vec<Option<String>>> {
        let reads = Reads::new(self.service.clone(), self.credential(call)?, ReadLimits::LABELS);
        // Nobody has approved the call yet, so no file can be read.
        let imports = ReaderImports { files: Arc::new(Folders::default()), http: reads.clone() };
        let asked = self.component_call(call);
        let label = |resource| {
            let reader = self.plugin.plugin.instantiate();
            let answer =
                reader.and_then(|mut reader| reader.label(imports.clone(), &asked, resource));
            reads.unless_refused(answer).ok()?.filter(|label| !label.trim().is_empty())
        };
        Ok(resources.iter().map(label).collect())
    }

    /// The reader's answer, and the account connection that it used.
    fn ask_reader<T>(
        &self,
        call: &ProviderCall,
        files: Arc<Folders>,
        question: impl FnOnce(&mut Instance, ReaderImports, &wit::Call) -> Result<T>,
    ) -> Result<(T, Option<Connection>)> {
        let credential = self.credential(call)?;
        let connection = credential.as_ref().map(Credential::connection);
        let reads = Reads::new(self.service.clone(), credential, ReadLimits::READ);
        let imports = ReaderImports { files, http: reads.clone() };
        let mut reader = self.plugin.plugin.instantiate()?;
        let answer = question(&mut reader, imports, &self.component_call(call));
        Ok((reads.unless_refused(answer)?, connection))
    }

    fn component_call(&self, call: &ProviderCall) -> wit::Call {
        self.plugin.call(call.tool, call.arguments, call.paths)
    }

    fn credential(&self, call: &ProviderCall) -> Result<Option<Credential>> {
        Credential::of(call.state, call.server, &self.service, call.effects)
    }
}

impl ProviderCall<'_> {
    fn folders(&self) -> Folders {
        let scope = ReadScope::new(self.effects, self.restricted.clone());
        Folders { roots: self.paths.roots.clone(), effects: self.effects.to_vec(), scope }
    }
}
