//! One fresh instance of a plugin, and the questions that it can be asked.

use std::marker::PhantomData;
use std::sync::Arc;

use countersign_consent::text::{excerpt, quoted, visible};
use countersign_consent::{Json, Reason, Refusal, Result};
use countersign_disk::paths::PathContext;
use wasmtime::component::{ComponentNamedList, ComponentType, Lift, Lower, TypedFunc};
use wasmtime::{Trap, format_err};

use crate::imports::Lent;
use crate::limits::{MAX_CONTENT_BYTES, MAX_DESCRIPTION_BYTES, Running};
use crate::spare::Fresh;
use crate::wit::{
    Call, Declaration, Effect, Extra, Failure, KnownTool, Narrowing, Operand, Operation, Outline,
    Preparation, Resource, Source, Step,
};
use crate::{HttpRead, PathFacts, Plugin, ReaderImports, Role};

/// How much of a plugin's own message is passed on.
const MAX_MESSAGE_CHARS: usize = 2000;

pub struct Instance<'a> {
    plugin: &'a Plugin,
    /// Taken only when this is dropped.
    fresh: Option<Fresh>,
    _running: Running,
    /// Its time is measured on the thread that took it.
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Call {
    /// A call with no settings yet, since each plugin that is asked has its own.
    pub fn new(tool: &str, arguments: &Json, server: &PathContext) -> Self {
        Self {
            tool: tool.to_owned(),
            arguments: arguments.text(),
            settings: String::new(),
            roots: server.roots.clone(),
            home: server.home.clone(),
            working_directory: server.working_directory.clone(),
            extra: Vec::new(),
        }
    }
}

impl Plugin {
    pub fn instantiate(&self) -> Result<Instance<'_>> {
        let _running = self.supply.ticker.run();
        let fresh = Some(self.supply.take().map_err(|error| self.trapped(&error))?);
        Ok(Instance { plugin: self, fresh, _running, stays_on_its_thread: PhantomData })
    }

    /// The refusal for an answer that breaks the interface's rules.
    pub fn failed(&self, how: &str) -> Refusal {
        let how = visible(&excerpt(how, MAX_MESSAGE_CHARS));
        Reason::PluginFailed.because(format!("plugin {} failed: {how}", quoted(&self.name)))
    }

    /// Refuses an answer with an `extra` entry, which might have made the call harder to allow.
    pub fn check_no_extra(&self, extra: &Extra) -> Result<()> {
        let Some((name, _)) = extra.first() else { return Ok(()) };
        Err(self
            .failed(&format!("its answer has {}, which needs a newer Countersign", quoted(name))))
    }

    fn trapped(&self, error: &wasmtime::Error) -> Refusal {
        let cause = error.root_cause().to_string();
        self.failed(&match error.downcast_ref::<Trap>() {
            Some(Trap::UnreachableCodeReached) => "it panicked".to_owned(),
            _ if cause.contains("hostcall") => "its reply is past the size limit".to_owned(),
            _ => cause,
        })
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        self.fresh.take().into_iter().for_each(|used| self.plugin.supply.discard(used));
    }
}

type Answer<T> = (Result<T, Failure>,);

impl Instance<'_> {
    pub fn tools(&mut self, settings: &str) -> Result<Vec<KnownTool>> {
        self.ask("tools", Lent::Nothing, MAX_DESCRIPTION_BYTES, (settings,))
            .map_err(|refusal| self.plugin.with_table_line(refusal, settings))
    }

    pub fn categorize(
        &mut self,
        facts: &Arc<dyn PathFacts>,
        call: &Call,
        earlier: &[Effect],
    ) -> Result<Vec<Effect>> {
        self.ask("categorize", Lent::Facts(facts.clone()), MAX_DESCRIPTION_BYTES, (call, earlier))
    }

    pub fn categorize_request(
        &mut self,
        facts: &Arc<dyn PathFacts>,
        call: &Call,
    ) -> Result<Vec<Effect>> {
        self.ask("categorize-request", Lent::Facts(facts.clone()), MAX_DESCRIPTION_BYTES, (call,))
    }

    pub fn narrow(
        &mut self,
        facts: &Arc<dyn PathFacts>,
        call: &Call,
        restricted: &[String],
    ) -> Result<Narrowing> {
        self.ask("narrow", Lent::Facts(facts.clone()), MAX_CONTENT_BYTES, (call, restricted))
    }

    pub fn filter(
        &mut self,
        facts: &Arc<dyn PathFacts>,
        call: &Call,
        restricted: &[String],
        text: &str,
    ) -> Result<String> {
        self.ask("filter", Lent::Facts(facts.clone()), MAX_CONTENT_BYTES, (call, restricted, text))
    }

    pub fn resolve(
        &mut self,
        facts: &Arc<dyn PathFacts>,
        call: &Call,
        operand: &Operand,
    ) -> Result<Resource> {
        self.ask("resolve", Lent::Facts(facts.clone()), MAX_DESCRIPTION_BYTES, (call, operand))
    }

    pub fn preview(&mut self, facts: &Arc<dyn PathFacts>, call: &Call) -> Result<Outline> {
        self.ask("preview", Lent::Facts(facts.clone()), MAX_CONTENT_BYTES, (call,))
    }

    pub fn read(&mut self, imports: ReaderImports, call: &Call) -> Result<String> {
        self.ask("read", Lent::Reads(imports), MAX_CONTENT_BYTES, (call,))
    }

    pub fn observe(&mut self, imports: ReaderImports, call: &Call) -> Result<Source> {
        self.ask("observe", Lent::Reads(imports), MAX_DESCRIPTION_BYTES, (call,))
    }

    pub fn label(
        &mut self,
        imports: ReaderImports,
        call: &Call,
        target: &Resource,
    ) -> Result<Option<String>> {
        self.ask("label", Lent::Reads(imports), MAX_DESCRIPTION_BYTES, (call, target))
    }

    pub fn plan(&mut self, call: &Call) -> Result<Operation> {
        self.ask("plan", Lent::Nothing, MAX_CONTENT_BYTES, (call,))
    }

    pub fn prepare(&mut self, http: Arc<dyn HttpRead>, call: &Call) -> Result<Preparation> {
        self.ask("prepare", Lent::Http(http), MAX_CONTENT_BYTES, (call,))
    }

    pub fn plan_sequence(&mut self, call: &Call) -> Result<Vec<Step>> {
        self.ask("plan-sequence", Lent::Nothing, MAX_CONTENT_BYTES, (call,))
    }

    pub fn declare(&mut self, settings: &str) -> Result<Declaration> {
        self.ask("declare", Lent::Nothing, MAX_DESCRIPTION_BYTES, (settings,))
    }

    /// Checks that each role has all of its functions, with the right types.
    pub(crate) fn check_types(&mut self) -> wasmtime::Result<()> {
        for role in &self.plugin.roles {
            match role {
                Role::Categorizer => {
                    self.function::<(&str,), Vec<KnownTool>>("tools")?;
                    self.function::<(&Call, &[Effect]), Vec<Effect>>("categorize")?;
                }
                Role::Resolver => {
                    self.function::<(&Call, &Operand), Resource>("resolve")?;
                    self.function::<(&Call,), Outline>("preview")?;
                }
                Role::Reader => {
                    self.function::<(&Call,), Source>("observe")?;
                    self.function::<(&Call,), String>("read")?;
                    self.function::<(&Call, &Resource), Option<String>>("label")?;
                }
                Role::RequestCategorizer => {
                    self.function::<(&Call,), Vec<Effect>>("categorize-request")?;
                }
                Role::Narrower => {
                    self.function::<(&Call, &[String]), Narrowing>("narrow")?;
                    self.function::<(&Call, &[String], &str), String>("filter")?;
                }
                Role::Planner => drop(self.function::<(&Call,), Operation>("plan")?),
                Role::Preparer => drop(self.function::<(&Call,), Preparation>("prepare")?),
                Role::SequencePlanner => {
                    self.function::<(&Call,), Vec<Step>>("plan-sequence")?;
                }
                Role::Provider => drop(self.function::<(&str,), Declaration>("declare")?),
            }
        }
        Ok(())
    }

    fn function<P, T>(&mut self, name: &str) -> wasmtime::Result<TypedFunc<P, Answer<T>>>
    where
        P: ComponentNamedList + Lower,
        T: ComponentType + Lift,
    {
        let index =
            self.plugin.functions.get(name).ok_or_else(|| format_err!("it lacks `{name}`"))?;
        let Fresh { store, instance } = self.fresh()?;
        instance.get_typed_func(store, index)
    }

    fn fresh(&mut self) -> wasmtime::Result<&mut Fresh> {
        self.fresh.as_mut().ok_or_else(|| format_err!("its instance is gone"))
    }

    fn ask<P, T>(&mut self, name: &str, lent: Lent, reply_limit: usize, question: P) -> Result<T>
    where
        P: ComponentNamedList + Lower,
        T: ComponentType + Lift + 'static,
    {
        let answer = self.function::<P, T>(name).and_then(|function| {
            let store = &mut self.fresh()?.store;
            store.data_mut().lent = lent;
            store.set_hostcall_fuel(reply_limit);
            function.call(store, question)
        });
        match answer.map_err(|error| self.plugin.trapped(&error))?.0 {
            Ok(value) => Ok(value),
            Err(Failure::Failed(why)) => Err(self.plugin.failed(&why)),
            Err(Failure::Invalid(why)) => {
                Err(Reason::CallInvalid.because(visible(&excerpt(&why, MAX_MESSAGE_CHARS))))
            }
        }
    }
}
