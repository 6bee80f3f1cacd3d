//! Describing a call: what it would do, and the arguments that will be sent to do exactly that.

use std::sync::Arc;

use countersign_components::wit;
use countersign_consent::effect::{Category, DescribedEffect, Effect, MAX_EFFECTS};
use countersign_consent::grant::ScopeKind;
use countersign_consent::presentation::Preview;
use countersign_consent::request::GRANT_SCOPE;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Result, ensure};
use countersign_disk::paths::PathContext;

use super::in_sandbox::leave_to_sandbox;
use super::paths::{self, Resolved, Spelling};
use super::target::{Live, Runner, Target};
use super::{pinned, requests};
use crate::action::HostAction;
use crate::call::{Call, Method};
use crate::catalog::Tool;
use crate::classify::{Examination, TOO_MANY_EFFECTS};
use crate::{added_arguments, client};

/// A call whose effects are known.
pub struct Described<S = Live> {
    target: Target<S>,
    /// The call as the agent made it, less the host's own `grant_scope`.
    call: Call,
    suggested: Option<ScopeKind>,
    tool_definition: Digest,
    analysis: Analysis,
    /// An action of the host's own comes with its preview.
    preview: Option<Preview>,
}

/// What one set of arguments would do.
pub(super) struct Analysis {
    /// The arguments to send, with the judged path in each that a plugin names.
    pub(super) arguments: Arc<Json>,
    /// First those that the plugins declared, then those that the host adds.
    pub(super) effects: Vec<DescribedEffect>,
    declared: usize,
    /// If a table pins the tool, the arguments without those that were judged as paths.
    unjudged: Option<Json>,
    /// The disk as the plugins and the host saw it, which policy goes by too.
    pub(super) paths: PathContext,
}

pub fn describe<S>(target: Target<S>, mut call: Call) -> Result<Described<S>> {
    let _span = tracing::debug_span!("describe").entered();
    let tool = listed_tool(&target, &call)?;
    // No server defines a method, so its name stands in for a definition.
    let tool_definition = tool.map_or_else(|| Digest::of(&call.name), |tool| tool.digest);
    let is_own_argument =
        call.method != Method::CallTool || tool.is_some_and(|tool| tool.has_argument(GRANT_SCOPE));
    let suggested = if is_own_argument { None } else { take_suggestion(&mut call) };
    // A client that carries a call out itself would send the argument all the same.
    if call.method == Method::CallTool
        && target.runner != Runner::Client
        && let Some(added) = added_arguments::find(&call.arguments, tool, call.client.as_deref())
    {
        Arc::make_mut(&mut call.arguments).remove(added);
    }
    let analysis = analyse(&target, &call)?;
    Ok(Described { target, call, suggested, tool_definition, analysis, preview: None })
}

/// The host describes its own actions, so no plugin is asked.
pub(crate) fn describe_action<S>(target: Target<S>, action: &HostAction) -> Result<Described<S>> {
    let HostAction { tool, arguments, effects, preview } = action.clone();
    ensure!(effects.len() <= MAX_EFFECTS, Reason::TooManyEffects, TOO_MANY_EFFECTS);
    let call = Call::tool(tool.to_owned(), arguments);
    let analysis = Analysis {
        arguments: call.arguments.clone(),
        declared: effects.len(),
        unjudged: None,
        effects: effects.into_iter().map(Into::into).collect(),
        paths: target.classifier.paths().clone(),
    };
    let (tool_definition, preview) = (Digest::of(tool), Some(preview));
    Ok(Described { target, call, suggested: None, tool_definition, analysis, preview })
}

/// The server's definition of the tool. There is none for other requests, or offline.
fn listed_tool<'a, S>(target: &'a Target<S>, call: &Call) -> Result<Option<&'a Tool>> {
    let Some(catalog) = target.catalog.as_ref().filter(|_| call.method == Method::CallTool) else {
        return Ok(None);
    };
    if target.runner == Runner::Client {
        // A client may have any tool. One that its plugin does not know is `unknown`.
        return Ok(catalog.tool(&call.name));
    }
    let unlisted = || {
        Reason::ToolUnlisted.because(format!(
            "the server lists no tool {}; list the tools again",
            quoted(&call.name)
        ))
    };
    catalog.tool(&call.name).map(Some).ok_or_else(unlisted)
}

fn take_suggestion(call: &mut Call) -> Option<ScopeKind> {
    call.arguments.get(GRANT_SCOPE)?;
    let suggestion = Arc::make_mut(&mut call.arguments).remove(GRANT_SCOPE)?;
    Some(if suggestion.as_str() == Some("session") { ScopeKind::Session } else { ScopeKind::Once })
}

/// If a table is pinned to another definition of the tool, the call is `unknown`. It keeps the effects
/// that the table gives it, so that whatever was forbidden still is.
fn analyse<S>(target: &Target<S>, call: &Call) -> Result<Analysis> {
    let analysis = analyse_as_known(target, call);
    let pinned = listed_tool(target, call)?.zip(target.classifier.pin(&call.name));
    if pinned.is_none_or(|(tool, pin)| tool.digest == pin) {
        return analysis;
    }
    let mut analysis = match analysis {
        // The arguments may well be right for the new definition.
        Err(refusal) if refusal.reason == Reason::CallInvalid => Analysis {
            arguments: call.arguments.clone(),
            effects: pinned::possible_effects(&target.classifier, &call.name),
            declared: 0,
            unjudged: None,
            paths: target.classifier.paths().clone(),
        },
        analysis => analysis?,
    };
    let why = "the tool's definition has changed since it was classified";
    analysis.effects.push(Effect::unknown(why.to_owned()).into());
    Ok(analysis)
}

fn analyse_as_known<S>(target: &Target<S>, call: &Call) -> Result<Analysis> {
    let mut examination = target.classifier.examine(&call.name, &call.arguments);
    examination.branches.is_shared = target.client.as_ref().and_then(|it| it.is_shared.clone());
    let (mut resolved, judged) = resolve(target, call, &mut examination)?;
    let rewritten =
        if target.runner == Runner::Server { resolved.rewrite(&call.arguments)? } else { None };
    let mut arguments = call.arguments.clone();
    if let Some(rewritten) = rewritten {
        // The new spelling could itself mean something else to the server, so the plugins see it too.
        examination.change_arguments(&rewritten);
        arguments = Arc::new(rewritten);
        let (again, _) = resolve(
            target,
            &Call { arguments: arguments.clone(), ..call.clone() },
            &mut examination,
        )?;
        ensure!(
            again.is_like(&resolved),
            Reason::PathUnresolvable,
            "a path's absolute spelling would mean another file to this server"
        );
        resolved.take_facts_of(&again);
    }
    let Resolved { declared: mut effects, implied, .. } = resolved;
    let declared = effects.len();
    effects.extend(implied);
    if contradicts_its_plugin(target, call)? {
        effects.push(Effect::unknown("its server says that this tool writes".to_owned()).into());
    }
    ensure!(effects.len() <= MAX_EFFECTS, Reason::TooManyEffects, TOO_MANY_EFFECTS);
    let is_pinned = call.method == Method::CallTool && target.classifier.pin(&call.name).is_some();
    let unjudged = is_pinned.then(|| pinned::without(&arguments, &judged));
    Ok(Analysis { arguments, effects, declared, unjudged, paths: examination.paths })
}

/// Asks the plugins for the call's effects, and follows the links in their paths. Also returns the
/// pointers of the arguments that hold those paths.
fn resolve<S>(
    target: &Target<S>,
    call: &Call,
    examination: &mut Examination,
) -> Result<(Resolved, Vec<String>)> {
    let mut declared = requests::effects(target, call, examination)?;
    let (context, runner) = (&examination.paths, target.runner);
    if let Some(is_shared) = target.client.as_ref().and_then(|client| client.is_shared.as_ref()) {
        let is_shell = target.server == client::SHELL;
        let confined = |effect| leave_to_sandbox(effect, is_shell, is_shared, &*context.files);
        declared = declared.into_iter().map(confined).collect();
    }
    let spelling = Spelling {
        context,
        runner,
        has_resolver: target.classifier.has_resolver(),
        named_folders: &target.named_folders,
    };
    for effect in &declared {
        let reaches_runner_as_typed = match runner {
            Runner::Server => effect.extra.argument.is_none(),
            Runner::Client => true,
            Runner::Provider | Runner::Host => false,
        };
        if let Some(typed) = effect.operand.as_ref().filter(|_| reaches_runner_as_typed) {
            spelling.check(typed)?;
        }
    }
    let pointers = declared.iter().filter_map(|effect| effect.extra.argument.clone()).collect();
    Ok((paths::resolve(&declared, runner, context)?, pointers))
}

/// A server's word that a tool writes overrules a plugin that knows the tool only as a read. It does
/// not overrule one that tells the tool's reads from its writes.
fn contradicts_its_plugin<S>(target: &Target<S>, call: &Call) -> Result<bool> {
    let only_reads = |known: &wit::KnownTool| {
        known.extra.iter().all(|(name, _)| name != "categories")
            && known.categories.iter().all(|category| *category == wit::Category::Read)
    };
    let is_marked_as_writing = listed_tool(target, call)?.is_some_and(Tool::is_marked_as_writing);
    Ok(is_marked_as_writing && target.classifier.known_tool(&call.name).is_some_and(only_reads))
}

impl<S> Described<S> {
    /// The effects that the plugins declared, without those that the host adds.
    pub fn declared_effects(&self) -> Vec<Effect> {
        self.effects().take(self.analysis.declared).cloned().collect()
    }

    pub fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.analysis.effects.iter().map(|described| &described.effect)
    }

    /// The arguments as they will be sent.
    pub fn arguments(&self) -> &Arc<Json> {
        &self.analysis.arguments
    }

    /// A new round of questions to the plugins, about the call as it will be sent.
    pub fn examine(&self) -> Examination<'_> {
        self.target.classifier.examine(&self.call.name, self.arguments())
    }

    pub(super) fn target(&self) -> &Target<S> {
        &self.target
    }

    pub(super) fn call(&self) -> &Call {
        &self.call
    }

    pub(super) fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    /// The called tool, if it is a server's and nothing describes it as it is defined now.
    pub(super) fn unknown_tool(&self) -> Option<&Tool> {
        let Target { runner, classifier, .. } = &self.target;
        let tool = listed_tool(&self.target, &self.call).ok()??;
        (*runner == Runner::Server && !classifier.knows(&tool.name, tool.digest)).then_some(tool)
    }

    pub(super) fn own_preview(&self) -> Option<&Preview> {
        self.preview.as_ref()
    }

    /// Whether the call is carried out inside a run's sandbox.
    pub(super) fn is_confined(&self) -> bool {
        self.target.confinement.is_some()
    }

    pub(super) fn suggested(&self) -> Option<ScopeKind> {
        self.suggested
    }

    pub(crate) fn tool_definition(&self) -> Digest {
        self.tool_definition
    }

    /// The values in the call that no plugin accounts for.
    pub(super) fn unexplained(&self) -> Vec<&Json> {
        // A plugin that lists what an effect mentions has read the arguments better than the host can.
        let unread = self.analysis.effects.iter().filter(|it| it.mentions.is_empty());
        let has = |category| unread.clone().any(|it| it.effect.category == category);
        // Outside a sandbox, a program can open any path that its arguments name.
        let is_unconfined = !self.is_confined() && self.target.runner != Runner::Host;
        let is_unknown = has(Category::Unknown) || (has(Category::Execute) && is_unconfined);
        let is_free_form = matches!(self.call.method, Method::GetPrompt | Method::Complete);
        let arguments = (is_unknown || is_free_form).then_some(&**self.arguments());
        arguments
            .or(self.analysis.unjudged.as_ref())
            .into_iter()
            .chain(&self.call.continuation)
            .collect()
    }

    /// Describes the call again with narrower arguments. Identical calls are still matched by the
    /// arguments that the agent gave.
    pub(super) fn change_arguments(&mut self, arguments: Arc<Json>) -> Result<()> {
        self.analysis = analyse(&self.target, &Call { arguments, ..self.call.clone() })?;
        Ok(())
    }
}
