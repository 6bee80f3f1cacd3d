//! Putting a case's call to its server's plugins and to a policy, as the gate would.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use countersign_components::extra::{self, OutlineExtra};
use countersign_components::{Configured, Plugin, Role, names_a_component, table, wit};
use countersign_consent::effect::{Effect, only_reads};
use countersign_consent::snapshot::ServerConfig;
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Refusal, Result, run};
use countersign_disk::paths::{self, PathContext};
use countersign_gate::Call;
use countersign_gate::classify::Classifier;
use countersign_gate::explain::{
    DEFAULT_ACTOR, Explanation, Verdict, Workbench, describe_connection, explain, runner,
};
use countersign_gate::pipeline::{Target, describe};
use countersign_policy::Policy;
use toml::{Spanned, Value};

use super::case_network::Answered;
use super::case_path::whole_path;
use super::cases::Case;
use super::planning::PlannedWrite;
use super::reading::{self, Reach};
use super::stand_in::Paths;
use super::subject::read_settings;
use super::{PolicySource, Subject, Suite, planning, used};

/// A suite's servers, and a policy to judge their calls by.
pub struct TestHarness<'a> {
    pub(super) suite: &'a Suite,
    servers: BTreeMap<String, Stack>,
    /// The server of a case that names none, in a suite that names none.
    default_server: Option<String>,
    /// The home folder, unless the suite gives one.
    home: Option<String>,
    pub(super) policy: Arc<Policy>,
}

/// One server's plugins.
#[derive(Clone)]
struct Stack {
    categorizers: Vec<Configured>,
    /// All of them, in the order in which they are tried for each other role.
    plugins: Vec<Configured>,
    reader: Option<Configured>,
    roots: Vec<String>,
}

/// What came of one call.
pub(super) struct Observation {
    /// What the plugins said, before policy marked any effect.
    pub(super) effects: Result<Vec<Effect>>,
    /// The labels and values of the preview.
    pub(super) fields: Result<Vec<(String, String)>>,
    pub(super) explanation: Explanation,
    /// For a case that expects a `result`.
    pub(super) reading: Option<Answered<String>>,
    /// For a case that expects a `plan`.
    pub(super) plan: Option<Answered<PlannedWrite>>,
}

impl Observation {
    /// For a call that its plugins could not describe.
    fn refused(refusal: Refusal) -> Self {
        let (effects, fields) = (Err(refusal.clone()), Err(refusal.clone()));
        Self {
            effects,
            fields,
            explanation: Explanation::refused(refusal),
            reading: None,
            plan: None,
        }
    }
}

impl<'a> TestHarness<'a> {
    /// For a plugin's cases. It stands in for `replaced`, whose name it takes, and whose resolver
    /// stays if it has none of its own.
    pub fn for_plugin(
        bench: &Workbench,
        suite: &'a Suite,
        subject: &Subject,
        replaced: &Subject,
        policies: &PolicySource,
    ) -> Result<Self> {
        let file = &suite.file;
        if !file.servers.is_empty() {
            return Err(suite.invalid("`servers` is for a policy's cases. Run `policy test`."));
        }
        let settings = file.settings.as_ref().map(|settings| suite.settings(settings));
        let settings = settings.transpose()?;
        // A table under test stands in for any that the suite gives as its settings.
        let configured = |Subject { plugin, .. }: &Subject| {
            Configured::new(plugin.clone(), settings.as_deref().filter(|_| !plugin.is_table()))
        };
        let plain = |plugin| Configured::new(plugin, None);
        let named = |name: &String| bench.plugin(&suite.plugin_path(name)).map(plain);
        let mut plugins = file.after.iter().map(named).collect::<Result<Vec<_>>>()?;
        // The first resolver is the one that is used, so a plugin that is only that goes first.
        let position = if subject.plugin.has(Role::Categorizer) { plugins.len() } else { 0 };
        plugins.insert(position, configured(subject));

        let mut stack = Stack::new(&plugins, Vec::new(), &file.roots);
        stack.reader = having(Role::Reader, &[configured(subject)]).next();
        if let Some(kept) = file.resolver.as_ref().map(named).transpose()? {
            let why = format!("plugin {} is not a resolver", quoted(&kept.plugin.name));
            if !kept.plugin.has(Role::Resolver) {
                return Err(suite.invalid(&why));
            }
            stack.plugins.insert(0, kept);
        }
        stack.plugins.push(configured(replaced));

        let name = replaced.name().to_owned();
        let names = file.cases.iter().filter_map(|case| case.get_ref().server.as_ref());
        let names = names.chain([file.server.as_ref().unwrap_or(&name)]);
        let servers = names.map(|name| (name.clone(), stack.clone())).collect();
        let policy = Arc::new(policies.load(bench, &file.paths)?);
        Ok(Self { suite, servers, default_server: Some(name), home: None, policy })
    }

    /// For a policy's cases, each of which names its server.
    pub fn for_policy(
        bench: &Workbench,
        suite: &'a Suite,
        policies: &PolicySource,
    ) -> Result<Self> {
        let file = &suite.file;
        if file.settings.is_some() || file.resolver.is_some() || !file.after.is_empty() {
            return Err(suite.invalid(
                "`settings`, `after` and `resolver` are for a plugin's cases. Use `[servers.NAME]`.",
            ));
        }
        // `~` in a rule is the real home folder, so `~` in a call has to be too.
        let (home, policy) = (paths::home(), Arc::new(policies.load(bench, &file.paths)?));
        let mut harness =
            Self { suite, servers: BTreeMap::new(), default_server: None, home, policy };
        let loaded = RefCell::new(BTreeMap::<String, Arc<Plugin>>::new());
        let load = |name: &str| {
            let known = loaded.borrow().get(name).cloned();
            let plugin = known.map_or_else(|| bench.plugin(&suite.plugin_path(name)), Ok)?;
            loaded.borrow_mut().insert(name.to_owned(), plugin.clone());
            Ok(plugin)
        };
        for case in &file.cases {
            let name = harness.server_of(case)?.to_owned();
            if harness.servers.contains_key(&name) {
                continue;
            }
            let config = suite.server(bench, &name)?;
            if config.is_none() && name == run::SERVER {
                continue;
            }
            let config = config.ok_or_else(|| {
                let why = format!("is for an unknown server. Describe it in `[servers.{name}]`.");
                suite.invalid_case(case, &why)
            })?;
            let configure = |name: &String| {
                Ok(Configured::new(load(name)?, config.settings.get(name).map(String::as_str)))
            };
            let all = |names: &[String]| names.iter().map(configure).collect::<Result<Vec<_>>>();
            let roots = if config.roots.is_empty() { &file.roots } else { &config.roots };
            let stack = Stack::new(&all(&config.plugins)?, all(&config.categorizers)?, roots);
            harness.servers.insert(name, stack);
        }
        Ok(harness)
    }

    pub(super) fn server_of<'b>(&'b self, case: &'b Spanned<Case>) -> Result<&'b str> {
        let named = case.get_ref().server.as_ref().or(self.suite.file.server.as_ref());
        let name = named.or(self.default_server.as_ref()).map(String::as_str);
        name.ok_or_else(|| self.suite.invalid_case(case, "needs a `server`, such as \"fs\""))
    }

    /// The tools that each server's plugins know, by the server's name.
    pub(super) fn known_tools(&self) -> Result<BTreeMap<&str, Vec<wit::KnownTool>>> {
        let mut known = BTreeMap::new();
        for (name, stack) in &self.servers {
            let (classifier, _) = self.classifier(stack, &Paths::default())?;
            known.insert(name.as_str(), classifier.known_tools().to_vec());
        }
        Ok(known)
    }

    fn classifier(&self, stack: &Stack, own_paths: &Paths) -> Result<(Classifier, Paths)> {
        let file = &self.suite.file;
        let whole = |path: &String| whole_path(path).map_err(|why| self.suite.invalid(&why));
        let (mut disk, mut roots) = (file.paths.with(own_paths), Vec::new());
        for root in &stack.roots {
            let real = paths::real(&disk, &whole(root)?)?.real;
            disk.add_folder(&real);
            roots.push(real);
        }
        let home = file.home.as_ref().map(whole).transpose()?.or(self.home.clone());
        let working_directory = file.working_directory.as_ref().map_or(Ok("/".into()), whole)?;
        let context = PathContext { files: Arc::new(disk.clone()), roots, home, working_directory };
        Ok((Classifier::new(stack.categorizers.clone(), &stack.plugins, context)?, disk))
    }

    /// Fails only if the case cannot be run. A plugin's own failure is part of what is observed.
    pub(super) fn observe(&self, spanned: &Spanned<Case>) -> Result<Observation> {
        let (case, server) = (spanned.get_ref(), self.server_of(spanned)?);
        let stack = match self.servers.get(server) {
            Some(stack) => stack,
            None if server == run::SERVER => return Ok(self.observe_connection(case)),
            None => return Err(Reason::ServerUnknown.because(server)),
        };
        let (classifier, disk) = self.classifier(stack, &case.paths)?;
        let command = case.command.as_ref().unwrap_or(&self.suite.file.command);
        let classifier = classifier.with_program(command, &case.variables);
        let provider = stack.reader.as_ref();
        if provider.is_none() && (case.result.is_some() || case.expects_plan()) {
            let why = "expects a `result` or a `plan`, which only a provider has";
            return Err(self.suite.invalid_case(spanned, why));
        }
        let (actor, context) =
            (case.actor.as_deref().unwrap_or(DEFAULT_ACTOR), classifier.paths().clone());
        let resolver = having(Role::Resolver, &stack.plugins).next();
        let runner =
            runner(resolver.as_ref().map(|first| first.plugin.name.as_str()), provider.is_some());
        let target =
            Target::offline(server, actor, runner, Arc::new(classifier), self.policy.clone())
                .with_history(Arc::new(case.session.clone()));
        let described =
            match describe(target, Call::tool(case.tool.clone(), case.arguments.clone())) {
                Ok(described) => described,
                Err(refusal) => return Ok(Observation::refused(refusal)),
            };

        let effects = described.declared_effects();
        let outline = described.examine().outline();
        let mut fields =
            outline.map(|it| it.map_or_else(Vec::new, |it| fields_of(it, described.arguments())));
        let is_planned = case.expects_plan() || (case.may_be_planned() && !only_reads(&effects));
        let planner = provider.filter(|_| is_planned);
        let plan = planner.map(|it| planning::plan(it, &described, case, &disk, &effects));
        if let Some(Answered { result: Err(refusal), .. }) = &plan {
            fields = Err(refusal.clone());
        }
        let mut explanation = used::apply(case, &self.policy, explain(described));
        let reader = provider.filter(|_| case.result.is_some());
        let reach =
            Reach { disk, effects: effects.clone(), left_out: explanation.left_out.clone() };
        let reading = reader.map(|reader| reading::read(reader, case, &context, reach));
        // Nobody can be asked about a call that has no preview.
        if let (Verdict::Ask, Err(refusal)) = (explanation.verdict, &fields) {
            explanation = Explanation::refused(Refusal::clone(refusal));
        }
        Ok(Observation { effects: Ok(effects), fields, explanation, reading, plan })
    }

    /// A case for the server `run`, if no server has that name, is about a connection from a run.
    fn observe_connection(&self, case: &Case) -> Observation {
        let (policy, actor) = (self.policy.clone(), case.actor.as_deref().unwrap_or(DEFAULT_ACTOR));
        let files = Arc::new(self.suite.file.paths.with(&case.paths));
        let paths =
            PathContext { files, roots: Vec::new(), home: None, working_directory: "/".into() };
        match describe_connection(
            policy,
            actor,
            case.session.clone(),
            paths,
            &case.tool,
            &case.arguments,
        ) {
            Ok(described) => Observation {
                effects: Ok(described.declared_effects()),
                fields: Ok(Vec::new()),
                explanation: used::apply(case, &self.policy, explain(described)),
                reading: None,
                plan: None,
            },
            Err(refusal) => Observation::refused(refusal),
        }
    }
}

fn having(role: Role, plugins: &[Configured]) -> impl Iterator<Item = Configured> {
    plugins.iter().filter(move |configured| configured.plugin.has(role)).cloned()
}

impl Stack {
    /// If any are `swapped` in, they categorize in place of `plugins`, whose resolver stays.
    fn new(plugins: &[Configured], swapped: Vec<Configured>, roots: &[String]) -> Self {
        let own = having(Role::Categorizer, plugins);
        Self {
            categorizers: if swapped.is_empty() { own.collect() } else { swapped },
            plugins: plugins.to_vec(),
            reader: having(Role::Reader, plugins).next(),
            roots: roots.to_vec(),
        }
    }
}

impl Suite {
    /// The file of a component or a table is found from the suite's own folder.
    pub(super) fn plugin_path(&self, plugin: &str) -> String {
        let is_file = names_a_component(plugin) || table::names_a_file(plugin);
        let folder = if is_file { &self.folder } else { Path::new("") };
        folder.join(plugin).to_string_lossy().into_owned()
    }

    /// A table, or the name of a file that holds one, as JSON text.
    pub(super) fn settings(&self, settings: &Value) -> Result<String> {
        match settings {
            Value::Table(table) => Ok(Json::of(table).text()),
            Value::String(file) => read_settings(&self.folder.join(file)),
            _ => Err(self.invalid("a plugin's `settings` are a table, or a file's name")),
        }
    }

    /// The server that the suite describes, else the trusted one, else one with the plugin of its name.
    fn server(&self, bench: &Workbench, name: &str) -> Result<Option<ServerConfig>> {
        let Some(described) = self.file.servers.get(name) else {
            let is_plugin = bench.has(name);
            let plain = ServerConfig { plugins: vec![name.to_owned()], ..ServerConfig::default() };
            return Ok(bench.snapshot.servers.get(name).cloned().or(is_plugin.then_some(plain)));
        };
        let mut config = ServerConfig {
            plugins: described.plugins.clone(),
            categorizers: described.categorizers.clone(),
            roots: described.roots.clone(),
            ..ServerConfig::default()
        };
        for (plugin, settings) in &described.settings {
            if !config.plugins.contains(plugin) && !config.categorizers.contains(plugin) {
                let (name, plugin) = (quoted(name), quoted(plugin));
                let why = format!("server {name} has settings for {plugin}, which it does not use");
                return Err(self.invalid(&why));
            }
            config.settings.insert(plugin.clone(), self.settings(settings)?);
        }
        Ok(Some(config))
    }
}

/// An outline's fields. The command or patch that it shows counts as one more, named `code`.
fn fields_of(outline: wit::Outline, arguments: &Json) -> Vec<(String, String)> {
    let pointer = extra::parse(&outline.extra).ok().and_then(|OutlineExtra { code }| code);
    let code = pointer.and_then(|pointer| arguments.pointer(&pointer)?.as_str());
    let fields = outline.fields.into_iter().map(|field| (field.label, field.value));
    fields.chain(code.map(|code| ("code".to_owned(), code.to_owned()))).collect()
}
