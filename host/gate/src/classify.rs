//! Asking a server's plugins about a call, and checking every word of their answers.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use countersign_components::extra::{self, EffectExtra, OutlineExtra, ToolExtra};
use countersign_components::{Configured, Instance, PathFacts, Role, wit};
use countersign_consent::effect::{Category, DEFAULT_ACCOUNT, Extent, MAX_EFFECTS, Resource};
use countersign_consent::site::Site;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Result, command, ensure};
use countersign_disk::paths::{self, Cached, PathContext};

use crate::branches::BranchFinder;
use crate::declared_facts;
use crate::root_facts::RootFacts;

pub(crate) const TOO_MANY_EFFECTS: &str =
    "a call may have 1,024 effects at most; split it into smaller ones";
const MAX_ITEM_BYTES: usize = 4096;
const NOT_UNDERSTOOD: &str = "its plugin does not understand it";

/// One server's plugins, by role.
pub struct Classifier {
    /// The first decides what is unknown. The others are stacked on it, and can only add effects.
    categorizers: Vec<Configured>,
    resolver: Option<Configured>,
    request_categorizer: Option<Configured>,
    narrower: Option<Configured>,
    /// The tools that the first categorizer knows.
    known: Vec<wit::KnownTool>,
    /// For each categorizer, the facts that any of its tools declares.
    facts: Vec<BTreeSet<String>>,
    paths: PathContext,
    /// What each call tells the plugins about the server's program.
    program: wit::Extra,
}

impl Classifier {
    /// Each other role is played by the first of `others` that has it.
    pub fn new(
        categorizers: Vec<Configured>,
        others: &[Configured],
        paths: PathContext,
    ) -> Result<Self> {
        let known = categorizers.iter().map(known_tools).collect::<Result<Vec<_>>>()?;
        let first_with =
            |role| others.iter().chain(&categorizers).find(|c| c.plugin.has(role)).cloned();
        Ok(Self {
            resolver: others.iter().find(|other| other.plugin.has(Role::Resolver)).cloned(),
            request_categorizer: first_with(Role::RequestCategorizer),
            narrower: first_with(Role::Narrower),
            facts: known.iter().map(declared_facts::declared_by).collect(),
            known: known.into_iter().next().unwrap_or_default(),
            categorizers,
            paths,
            program: wit::Extra::new(),
        })
    }

    /// Tells the plugins the server's command line, and the names of its environment variables.
    #[must_use]
    pub fn with_program(self, command: &[String], variables: &BTreeSet<String>) -> Self {
        Self { program: extra::of_program(command, variables), ..self }
    }

    pub fn known_tools(&self) -> &[wit::KnownTool] {
        &self.known
    }

    /// The names of the facts that this server's effects can carry.
    pub fn declared_facts(&self) -> BTreeSet<String> {
        self.facts.iter().flatten().cloned().collect()
    }

    pub fn paths(&self) -> &PathContext {
        &self.paths
    }

    pub(crate) fn known_tool(&self, name: &str) -> Option<&wit::KnownTool> {
        self.known.iter().find(|tool| tool.name == name)
    }

    /// The digest of the definition that the first categorizer's word on this tool holds for.
    pub(crate) fn pin(&self, tool: &str) -> Option<Digest> {
        extra::parse::<ToolExtra>(&self.known_tool(tool)?.extra).ok()?.definition
    }

    /// Whether the first categorizer knows the tool as it is defined now.
    pub(crate) fn knows(&self, tool: &str, definition: Digest) -> bool {
        self.known_tool(tool).is_some() && self.pin(tool).is_none_or(|pin| pin == definition)
    }

    /// The same stack under another first categorizer. The old one's resolver and narrower go with it.
    pub(crate) fn with_first_categorizer(&self, first: Configured) -> Result<Self> {
        let stacked = self.categorizers.iter().skip(1).cloned();
        let stack =
            Self::new([first].into_iter().chain(stacked).collect(), &[], self.paths.clone())?;
        Ok(Self { program: self.program.clone(), ..stack })
    }

    pub(crate) fn has_resolver(&self) -> bool {
        self.resolver.is_some()
    }

    pub(crate) fn has_narrower(&self) -> bool {
        self.narrower.is_some()
    }

    /// Whether the agent may suggest a scope for this tool: it writes, and never shares.
    pub fn takes_grant_scope(&self, tool: &str) -> bool {
        use wit::Category::{Create, Delete, Share, Update};
        self.known_tool(tool).is_some_and(|wit::KnownTool { categories, .. }| {
            categories.iter().any(|category| matches!(category, Create | Update | Delete))
                && !categories.contains(&Share)
        })
    }

    /// Begins a round of questions about one call. Each plugin gets one fresh instance for all of them.
    pub fn examine(&self, tool: &str, arguments: &Json) -> Examination<'_> {
        let paths = PathContext { files: Cached::of(&self.paths.files), ..self.paths.clone() };
        Examination {
            classifier: self,
            call: wit::Call {
                extra: self.program.clone(),
                ..wit::Call::new(tool, arguments, &paths)
            },
            facts: Arc::new(RootFacts(paths.clone())),
            paths,
            instances: Vec::new(),
            resolved: HashMap::new(),
            branches: BranchFinder::default(),
        }
    }
}

fn known_tools(Configured { plugin, settings }: &Configured) -> Result<Vec<wit::KnownTool>> {
    let tools = plugin.instantiate()?.tools(settings).map_err(|refusal| match refusal.reason {
        Reason::CallInvalid => Reason::ConfigInvalid.because(format!(
            "the settings of plugin {}: {}",
            quoted(&plugin.name),
            refusal.detail
        )),
        _ => refusal,
    })?;
    for tool in &tools {
        extra::parse::<ToolExtra>(&tool.extra).map_err(|why| plugin.failed(&why))?;
    }
    Ok(tools)
}

/// An effect as a plugin declared it, before the host has looked at the disk.
#[derive(Clone, Debug)]
pub struct Declared {
    pub category: Category,
    /// A path here is absolute and plain, and may still hold links.
    pub resource: Option<Resource>,
    pub extent: Extent,
    pub each_time: Option<String>,
    /// For a path, how the categorizer spelled it, which is how the agent typed it.
    pub operand: Option<String>,
    pub extra: EffectExtra,
    /// Whether it comes from a categorizer that is stacked on the first.
    pub is_stacked: bool,
}

impl Declared {
    pub(crate) fn new(category: Category, resource: Option<Resource>) -> Self {
        Self {
            category,
            resource,
            extent: Extent::Itself,
            each_time: None,
            operand: None,
            extra: EffectExtra::default(),
            is_stacked: false,
        }
    }

    pub(crate) fn unknown(why: impl Into<String>) -> Self {
        Self { each_time: Some(why.into()), ..Self::new(Category::Unknown, None) }
    }

    /// An effect that a stacked categorizer repeats, to mark it each-time or to give it a fact, keeps
    /// what was said of it. It stands for each earlier effect whose facts it does not contradict.
    fn stacked_on(self, earlier: &[Self]) -> Vec<Self> {
        let is_same = |old: &&Self| {
            (old.category, &old.resource, old.extent)
                == (self.category, &self.resource, self.extent)
        };
        let repeat = |old: &Self| {
            let facts = old.extra.facts.merged(&self.extra.facts)?;
            let extra = EffectExtra { facts, ..old.extra.clone() };
            Some(Self { each_time: self.each_time.clone(), extra, is_stacked: true, ..old.clone() })
        };
        let mut repeats: Vec<_> = earlier.iter().filter(is_same).filter_map(repeat).collect();
        let mut seen = BTreeSet::new();
        repeats.retain(|effect| seen.insert(effect.extra.facts.clone()));
        if repeats.is_empty() { vec![Self { is_stacked: true, ..self }] } else { repeats }
    }

    /// As a stacked categorizer sees it.
    fn as_earlier(&self) -> wit::Effect {
        let category = match self.category {
            Category::Read => wit::Category::Read,
            Category::Create => wit::Category::Create,
            Category::Update => wit::Category::Update,
            Category::Delete => wit::Category::Delete,
            Category::Share => wit::Category::Share,
            Category::Connect | Category::Execute | Category::Unknown => wit::Category::Unknown,
        };
        let operand = match &self.resource {
            None | Some(Resource::Site(_) | Resource::Command(_)) => wit::Operand::None,
            Some(Resource::Path(path)) => wit::Operand::Path(path.clone()),
            Some(item) => wit::Operand::Item(item.item_names().skip(1).collect()),
        };
        let extent =
            if self.extent == Extent::Subtree { wit::Extent::Subtree } else { wit::Extent::Itself };
        wit::Effect {
            category,
            operand,
            extent,
            each_time: self.each_time.clone(),
            extra: self.extra.for_stacked(),
        }
    }
}

pub struct Examination<'a> {
    classifier: &'a Classifier,
    /// The server's folders, on the disk as this examination first saw it.
    pub paths: PathContext,
    facts: Arc<dyn PathFacts>,
    call: wit::Call,
    instances: Vec<(&'a Configured, Instance<'a>)>,
    resolved: HashMap<wit::Operand, Option<Resource>>,
    pub(crate) branches: BranchFinder,
}

impl<'a> Examination<'a> {
    /// Everything that a call of the tool would do. Never empty.
    pub fn tool_effects(&mut self, arguments: &Json) -> Result<Vec<Declared>> {
        let (classifier, facts) = (self.classifier, self.facts.clone());
        let Some(first) = classifier.categorizers.first() else {
            return Ok(vec![Declared::unknown(
                "this server has no plugin, so nothing is known of its tools",
            )]);
        };
        let does_not_know = |what: &str| {
            Declared::unknown(format!("plugin {} does not know {what}", quoted(&first.plugin.name)))
        };
        let Some(tool) = classifier.known_tool(&self.call.tool) else {
            return Ok([self.with_stacked(Vec::new())?, vec![does_not_know("this tool")]].concat());
        };
        let answer = self.ask(first, |instance, call| instance.categorize(&facts, call, &[]))?;
        let declared = self.declared(first, answer, &declared_facts::declared_by([tool]))?;
        let nothing_found =
            declared.is_empty().then(|| Declared::unknown("its plugin found no effect in it"));
        let mut names = arguments.members().iter().map(|(name, _)| name);
        let stray = names.find(|name| !tool.arguments.contains(name));
        let stray = stray.map(|name| does_not_know(&format!("the argument {}", quoted(name))));
        Ok(nothing_found.into_iter().chain(self.with_stacked(declared)?).chain(stray).collect())
    }

    /// What a request other than a tool call would do. Empty if no plugin understands it.
    pub(crate) fn request_effects(&mut self) -> Result<Vec<Declared>> {
        let Some(categorizer) = &self.classifier.request_categorizer else { return Ok(Vec::new()) };
        let facts = self.facts.clone();
        let answer =
            self.ask(categorizer, |instance, call| instance.categorize_request(&facts, call))?;
        self.declared(categorizer, answer, &self.classifier.declared_facts())
    }

    /// These effects, and those that the stacked categorizers add to them.
    pub(crate) fn with_stacked(&mut self, mut effects: Vec<Declared>) -> Result<Vec<Declared>> {
        let facts = self.facts.clone();
        for (stacked, own) in
            self.classifier.categorizers.iter().zip(&self.classifier.facts).skip(1)
        {
            let earlier: Vec<_> = effects.iter().map(Declared::as_earlier).collect();
            let mut answer =
                self.ask(stacked, |instance, call| instance.categorize(&facts, call, &earlier))?;
            // A plugin that knows nothing of sites and commands sees them as unknown effects. If it marks
            // one each-time, that has to count.
            let has_site_or_command = earlier.iter().any(has_more_than_facts);
            answer.retain(|effect| {
                effect.category != wit::Category::Unknown
                    || has_more_than_facts(effect)
                    || (has_site_or_command && effect.each_time.is_some())
            });
            let repeated = effects.iter().flat_map(|effect| effect.extra.facts.names());
            let names = repeated.map(str::to_owned).chain(own.iter().cloned()).collect();
            let mut all_added = Vec::new();
            for added in self.declared(stacked, answer, &names)? {
                all_added.extend(added.stacked_on(&effects));
            }
            effects.extend(all_added);
        }
        Ok(effects)
    }

    /// `facts` are the names that the answer may use.
    fn declared(
        &mut self,
        by: &Configured,
        answer: Vec<wit::Effect>,
        facts: &BTreeSet<String>,
    ) -> Result<Vec<Declared>> {
        ensure!(answer.len() <= MAX_EFFECTS, Reason::TooManyEffects, TOO_MANY_EFFECTS);
        let answer = self.branches.fill_in(answer, &self.paths);
        let answer = answer.map_err(|why| by.plugin.failed(&why))?;
        let mut declared = Vec::new();
        for effect in answer {
            let mut extra: EffectExtra =
                extra::parse(&effect.extra).map_err(|why| by.plugin.failed(&why))?;
            declared_facts::check(&by.plugin, &extra.facts, facts)?;
            let added = take_site_and_command(&mut extra, &effect.each_time)?;
            let has_added = !added.is_empty();
            declared.extend(added);
            let says_no_more =
                effect.category == wit::Category::Unknown && effect.operand == wit::Operand::None;
            let category = match effect.category {
                _ if has_added && says_no_more => continue,
                // The interface gives no meaning to a category or an operand beside a site or a command.
                _ if has_added => Category::Unknown,
                own => category_of(own),
            };
            declared.push(Declared {
                category,
                resource: self.resolve(&effect.operand)?,
                extent: if effect.extent == wit::Extent::Subtree {
                    Extent::Subtree
                } else {
                    Extent::Itself
                },
                each_time: effect
                    .each_time
                    .or_else(|| (category == Category::Unknown).then(|| NOT_UNDERSTOOD.to_owned())),
                operand: if let wit::Operand::Path(typed) = effect.operand {
                    Some(typed)
                } else {
                    None
                },
                extra,
                is_stacked: false,
            });
        }
        Ok(declared)
    }

    /// Asks further questions about other arguments for the same tool.
    pub(crate) fn change_arguments(&mut self, arguments: &Json) {
        self.call.arguments = arguments.text();
        self.resolved.clear();
    }

    /// The resolver's outline, for a call that a person has to decide.
    pub fn outline(&mut self) -> Result<Option<wit::Outline>> {
        let (resolver, facts) = (&self.classifier.resolver, self.facts.clone());
        let is_known = self.classifier.known_tool(&self.call.tool).is_some();
        let Some(resolver) = resolver.as_ref().filter(|_| is_known) else { return Ok(None) };
        let outline = self.ask(resolver, |instance, call| instance.preview(&facts, call))?;
        extra::parse::<OutlineExtra>(&outline.extra).map_err(|why| resolver.plugin.failed(&why))?;
        Ok(Some(outline))
    }

    /// How the call could be kept away from these paths.
    pub(crate) fn narrow(&mut self, restricted: &[String]) -> Result<wit::Narrowing> {
        let Some(narrower) = &self.classifier.narrower else {
            return Ok(wit::Narrowing::Impossible(None));
        };
        let facts = self.facts.clone();
        self.ask(narrower, |instance, call| instance.narrow(&facts, call, restricted))
    }

    /// A text of the server's result, without these paths.
    pub(crate) fn filter(&mut self, restricted: &[String], text: &str) -> Result<String> {
        let narrower = self
            .classifier
            .narrower
            .as_ref()
            .ok_or(Reason::PluginFailed.because("no plugin can filter the result"))?;
        let facts = self.facts.clone();
        self.ask(narrower, |instance, call| instance.filter(&facts, call, restricted, text))
    }

    /// What the server would act on for an operand. A path may still hold links.
    pub fn resolve(&mut self, operand: &wit::Operand) -> Result<Option<Resource>> {
        if let Some(resource) = self.resolved.get(operand) {
            return Ok(resource.clone());
        }
        let (resolver, facts) = (&self.classifier.resolver, self.facts.clone());
        let answer = match resolver {
            Some(resolver) => {
                self.ask(resolver, |instance, call| instance.resolve(&facts, call, operand))?
            }
            None => resolve_plainly(operand, &self.paths)?,
        };
        let malformed = |what: &str| match resolver {
            Some(resolver) => resolver.plugin.failed(&format!("it resolved an operand to {what}")),
            None => Reason::CallInvalid.because(format!("the call names {what}")),
        };
        let resource = match answer {
            wit::Resource::None => None,
            wit::Resource::Path(path) if path == paths::normalize(&path) => {
                Some(Resource::Path(path))
            }
            wit::Resource::Path(_) => {
                return Err(malformed("a path that is not absolute and plain"));
            }
            wit::Resource::Item(wit::Item { account, segments }) => {
                let account = account.as_deref().unwrap_or(DEFAULT_ACCOUNT);
                if account.is_empty() || segments.iter().any(String::is_empty) {
                    return Err(malformed("an item with an empty name"));
                }
                Some(item(account, &segments)?)
            }
        };
        self.resolved.insert(operand.clone(), resource.clone());
        Ok(resource)
    }

    fn ask<T>(
        &mut self,
        whom: &'a Configured,
        question: impl FnOnce(&mut Instance<'a>, &wit::Call) -> Result<T>,
    ) -> Result<T> {
        let known = self.instances.iter().position(|(c, _)| Arc::ptr_eq(&c.plugin, &whom.plugin));
        let mut instance = match known {
            Some(index) => self.instances.swap_remove(index).1,
            None => whom.plugin.instantiate()?,
        };
        self.call.settings.clone_from(&whom.settings);
        let answer = question(&mut instance, &self.call)?;
        self.instances.push((whom, instance));
        Ok(answer)
    }
}

fn has_more_than_facts(effect: &wit::Effect) -> bool {
    effect.extra.iter().any(|(name, _)| name != "facts")
}

pub(crate) fn category_of(category: wit::Category) -> Category {
    match category {
        wit::Category::Read => Category::Read,
        wit::Category::Create => Category::Create,
        wit::Category::Update => Category::Update,
        wit::Category::Delete => Category::Delete,
        wit::Category::Share => Category::Share,
        wit::Category::Unknown => Category::Unknown,
    }
}

/// An item, unless its name is too long to show and to log.
pub(crate) fn item(account: &str, segments: &[String]) -> Result<Resource> {
    let length = account.len() + segments.iter().map(|name| name.len() + 1).sum::<usize>();
    ensure!(length <= MAX_ITEM_BYTES, Reason::CallInvalid, "an item's name is past 4,096 bytes");
    Ok(Resource::item(account, segments))
}

/// The `connect` and `execute` effects that these entries stand for.
fn take_site_and_command(
    extra: &mut EffectExtra,
    each_time: &Option<String>,
) -> Result<Vec<Declared>> {
    let invalid = |why: String| Reason::CallInvalid.because(why);
    let facts = extra.facts.clone();
    let declare = |category, resource, extra| Declared {
        each_time: each_time.clone(),
        extra: EffectExtra { facts: facts.clone(), ..extra },
        ..Declared::new(category, Some(resource))
    };
    let mut effects = Vec::new();
    if let Some(given) = extra.connect.take() {
        let site = Site::new(&given.host, given.port).map_err(invalid)?;
        let commands = extra.commands.clone();
        let extra = EffectExtra { connect: Some(given), commands, ..EffectExtra::default() };
        effects.push(declare(Category::Connect, Resource::Site(site), extra));
    }
    if let Some(words) = extra.execute.take() {
        let name = command::name_of(&words).map_err(invalid)?;
        let (mentions, commands) = (extra.mentions.clone(), extra.commands.clone());
        let extra =
            EffectExtra { execute: Some(words), mentions, commands, ..EffectExtra::default() };
        effects.push(declare(Category::Execute, Resource::Command(name), extra));
    }
    Ok(effects)
}

/// The resolver of a server that has none: a relative path starts at the first root.
fn resolve_plainly(operand: &wit::Operand, context: &PathContext) -> Result<wit::Resource> {
    Ok(match operand {
        wit::Operand::None => wit::Resource::None,
        wit::Operand::Item(segments) => {
            wit::Resource::Item(wit::Item { account: None, segments: segments.clone() })
        }
        wit::Operand::Path(typed) => {
            let whole = paths::absolute(
                typed,
                context.roots.first().map(String::as_str),
                context.home.as_deref(),
            );
            let whole =
                whole.ok_or_else(|| paths::unresolvable(typed, &"the server has no --root"))?;
            paths::check_one_meaning(&*context.files, &whole)?;
            wit::Resource::Path(paths::normalize(&whole))
        }
    })
}
