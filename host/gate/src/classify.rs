//! Asking a server's plugins what a call would do, and checking every word of the answer.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use countersign_components::{Configured, Instance, PathFacts, wit};
use countersign_consent::effect::{
    Category, DEFAULT_ACCOUNT, Effect, Extent, MAX_EFFECTS, Resource,
};
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_disk::paths::{self, FileSystem, Kind, Matching, PathContext, Seen};

pub struct Classifier {
    categorizers: Vec<Configured>,
    resolver: Option<Configured>,
    /// What the first categorizer knows. It alone decides what is unknown.
    known: Vec<wit::KnownTool>,
    around: PathContext,
}

impl Classifier {
    pub fn new(
        categorizers: Vec<Configured>,
        resolver: Option<Configured>,
        around: PathContext,
    ) -> Result<Self> {
        let known = categorizers.iter().map(known_tools).collect::<Result<Vec<_>>>()?;
        let known = known.into_iter().next().unwrap_or_default();
        Ok(Self { categorizers, resolver, known, around })
    }

    pub fn known_tools(&self) -> &[wit::KnownTool] {
        &self.known
    }

    pub fn surroundings(&self) -> &PathContext {
        &self.around
    }

    fn known_tool(&self, name: &str) -> Option<&wit::KnownTool> {
        self.known.iter().find(|tool| tool.name == name)
    }

    /// Whether the agent may suggest a scope for this tool: it writes, and never shares.
    pub fn takes_grant_scope(&self, tool: &str) -> bool {
        use wit::Category::{Create, Delete, Share, Update};
        self.known_tool(tool).is_some_and(|wit::KnownTool { categories, .. }| {
            categories.iter().any(|category| matches!(category, Create | Update | Delete))
                && !categories.contains(&Share)
        })
    }

    /// Begins one call's questions. Each plugin gets one fresh instance for all of them.
    pub fn examine<'a>(&'a self, tool: &str, arguments: &'a Json) -> Examination<'a> {
        let call = wit::Call::new(tool, arguments, &self.around);
        let files = Seen::of(&self.around.files);
        Examination {
            classifier: self,
            facts: Arc::new(RootFacts { files: files.clone(), roots: self.around.roots.clone() }),
            files,
            arguments,
            call,
            instances: Vec::new(),
            resolved: HashMap::new(),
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
    tools.iter().try_for_each(|tool| plugin.check_no_extra(&tool.extra))?;
    Ok(tools)
}

pub struct Examination<'a> {
    classifier: &'a Classifier,
    files: Arc<dyn FileSystem>,
    facts: Arc<dyn PathFacts>,
    arguments: &'a Json,
    call: wit::Call,
    instances: Vec<(&'a Configured, Instance<'a>)>,
    resolved: HashMap<wit::Operand, Located>,
}

/// An operand after the resolver and the host have had their say.
#[derive(Clone)]
pub(crate) struct Located {
    /// The operand as the resolver spelled it.
    spelled: wit::Operand,
    pub(crate) resource: Option<Resource>,
    pub(crate) kind: Option<Kind>,
}

impl<'a> Examination<'a> {
    /// Everything that the call would do. Never empty.
    pub fn effects(&mut self) -> Result<Vec<Effect>> {
        let (classifier, facts) = (self.classifier, &self.facts.clone());
        let (mut effects, mut earlier) = (Vec::new(), Vec::new());
        for (position, categorizer) in classifier.categorizers.iter().enumerate() {
            if position == 0 && classifier.known_tool(&self.call.tool).is_none() {
                continue;
            }
            let mut answer =
                self.ask(categorizer, |instance, call| instance.categorize(facts, call, &earlier))?;
            answer.retain(|effect| position == 0 || effect.category != wit::Category::Unknown);
            let limit = "a call may have 1,024 effects at most; split it into smaller ones";
            ensure!(answer.len() <= MAX_EFFECTS, Reason::TooManyEffects, limit);
            if position == 0 && answer.is_empty() {
                effects.push(Effect::unknown("its plugin found no effect in it".to_owned()));
            }
            for effect in answer {
                countersign_components::extra::parse::<countersign_components::extra::EffectExtra>(
                    &effect.extra,
                )
                .map_err(|why| categorizer.plugin.failed(&why))?;
                let located = self.locate(&effect.operand)?;
                effects.push(settle(&effect, &located));
                earlier.push(wit::Effect { operand: located.spelled, ..effect });
            }
            effects = merged(effects);
            ensure!(effects.len() <= MAX_EFFECTS, Reason::TooManyEffects, limit);
        }
        effects.extend(self.not_understood().map(Effect::unknown));
        Ok(merged(effects))
    }

    fn not_understood(&self) -> Option<String> {
        let Some(first) = self.classifier.categorizers.first() else {
            return Some("this server has no plugin, so nothing is known of its tools".to_owned());
        };
        let what = match self.classifier.known_tool(&self.call.tool) {
            None => "this tool".to_owned(),
            Some(known) => {
                let mut names = self.arguments.members().iter().map(|(name, _)| name);
                format!("the argument {}", quoted(names.find(|n| !known.arguments.contains(n))?))
            }
        };
        Some(format!("plugin {} does not know {what}", quoted(&first.plugin.name)))
    }

    /// The resolver's outline, for a call that a person has to decide.
    pub fn outline(&mut self) -> Result<Option<wit::Outline>> {
        let (resolver, facts) = (&self.classifier.resolver, &self.facts.clone());
        let is_known = self.classifier.known_tool(&self.call.tool).is_some();
        let Some(resolver) = resolver.as_ref().filter(|_| is_known) else { return Ok(None) };
        let outline = self.ask(resolver, |instance, call| instance.preview(facts, call))?;
        resolver.plugin.check_no_extra(&outline.extra)?;
        Ok(Some(outline))
    }

    /// The real path of an operand and what is there, or none if it is not a local path.
    pub fn local_path(&mut self, path: String) -> Result<Option<(String, Kind)>> {
        let located = self.locate(&wit::Operand::Path(path))?;
        Ok(located
            .resource
            .as_ref()
            .and_then(Resource::as_path)
            .map(str::to_owned)
            .zip(located.kind))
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

    pub(crate) fn locate(&mut self, operand: &wit::Operand) -> Result<Located> {
        if let Some(located) = self.resolved.get(operand) {
            return Ok(located.clone());
        }
        let (Classifier { resolver, around, .. }, facts) = (self.classifier, &self.facts.clone());
        let answer = match resolver {
            Some(resolver) => {
                self.ask(resolver, |instance, call| instance.resolve(facts, call, operand))?
            }
            None => resolve_plainly(operand, around)?,
        };
        let malformed = |what: &str| match resolver {
            Some(resolver) => resolver.plugin.failed(&format!("it resolved an operand to {what}")),
            None => Reason::CallInvalid.because(format!("the call names {what}")),
        };
        let located = match answer {
            wit::Resource::None => {
                Located { spelled: wit::Operand::None, resource: None, kind: None }
            }
            wit::Resource::Path(path) => {
                if path != paths::normalize(&path) {
                    return Err(malformed("a path that is not absolute and plain"));
                }
                let found = paths::real(&*self.files, &path)?;
                let resource = Some(Resource::Path(found.real));
                Located { spelled: wit::Operand::Path(path), resource, kind: Some(found.kind) }
            }
            wit::Resource::Item(wit::Item { account, segments }) => {
                let account = account.as_deref().unwrap_or(DEFAULT_ACCOUNT);
                if account.is_empty() || segments.iter().any(String::is_empty) {
                    return Err(malformed("an item with an empty name"));
                }
                if account.len() + segments.iter().map(|s| s.len() + 1).sum::<usize>() > 4096 {
                    return Err(Reason::CallInvalid.because("an item's name is past 4,096 bytes"));
                }
                let resource = Some(Resource::item(account, &segments));
                Located { spelled: wit::Operand::Item(segments), resource, kind: None }
            }
        };
        self.resolved.insert(operand.clone(), located.clone());
        Ok(located)
    }
}

/// The resolver of a server that has none.
fn resolve_plainly(operand: &wit::Operand, around: &PathContext) -> Result<wit::Resource> {
    Ok(match operand {
        wit::Operand::None => wit::Resource::None,
        wit::Operand::Item(segments) => {
            wit::Resource::Item(wit::Item { account: None, segments: segments.clone() })
        }
        wit::Operand::Path(typed) => {
            let base = around.roots.first().map(String::as_str);
            let whole = paths::absolute(typed, base, around.home.as_deref());
            let whole =
                whole.ok_or_else(|| paths::unresolvable(typed, &"the server has no --root"))?;
            // Some servers take `..` from the text and some from the link's target.
            let plain = paths::normalize(&whole);
            if paths::real(&*around.files, &plain)?.real
                != paths::real(&*around.files, &whole)?.real
            {
                return Err(paths::unresolvable(typed, &"`..` after a link can mean two places"));
            }
            wit::Resource::Path(plain)
        }
    })
}

fn settle(effect: &wit::Effect, located: &Located) -> Effect {
    let category = match effect.category {
        wit::Category::Read => Category::Read,
        wit::Category::Create if matches!(located.kind, Some(Kind::File | Kind::Other)) => {
            Category::Update
        }
        wit::Category::Create => Category::Create,
        wit::Category::Update => Category::Update,
        wit::Category::Delete => Category::Delete,
        wit::Category::Share => Category::Share,
        wit::Category::Unknown => Category::Unknown,
    };
    let extent = match effect.extent {
        wit::Extent::Itself => Extent::Itself,
        wit::Extent::Subtree => Extent::Subtree,
    };
    let typed = match (&located.spelled, &located.resource) {
        (wit::Operand::Path(typed), Some(Resource::Path(real))) if typed != real => {
            Some(typed.clone())
        }
        _ => None,
    };
    let puzzled =
        (category == Category::Unknown).then(|| "its plugin does not understand it".to_owned());
    let each_time = effect.each_time.clone().or(puzzled);
    Effect { category, resource: located.resource.clone(), extent, each_time, typed }
}

/// Each effect once. Of two that differ only in the each-time mark, the marked one stays.
fn merged(mut effects: Vec<Effect>) -> Vec<Effect> {
    let unmarked = |effect: &Effect| Effect { each_time: None, ..effect.clone() };
    let marked: HashSet<_> =
        effects.iter().filter(|e| e.each_time.is_some()).map(unmarked).collect();
    let mut seen = HashSet::new();
    effects.retain(|effect| !marked.contains(effect) && seen.insert(unmarked(effect)));
    effects
}

/// The path facts that a plugin may have: those under its server's roots.
pub(crate) struct RootFacts {
    pub(crate) files: Arc<dyn FileSystem>,
    pub(crate) roots: Vec<String>,
}

impl PathFacts for RootFacts {
    fn look_up(&self, path: &str, matching: wit::Matching) -> Option<wit::Facts> {
        let matching = match matching {
            wit::Matching::Exact => Matching::Exact,
            wit::Matching::UnicodeEquivalent => Matching::UnicodeEquivalent,
        };
        let paths::Facts { kind, real } = paths::follow(&*self.files, path, matching).ok()?;
        self.roots
            .iter()
            .any(|root| paths::is_within(&real, root))
            .then(|| wit::Facts { kind: kind.into(), real })
    }
}
