//! The presentation: the one object that every surface renders, and whose digest is signed.
//!
//! Every string in it has been through [`crate::text::visible`], so it is safe on a terminal as it
//! is. A page must still escape markup. The exception is a choice's `scope`, which is there to be signed:
//! its `sentence` is there to be shown.

use serde::{Deserialize, Serialize};

use crate::classification::ClassificationOffer;
use crate::effect::{Category, Effect, Extent, Resource, categories, only_connects};
use crate::grant::{Scope, ScopeKind, Terms};
use crate::ids::{ApprovalId, RequestId, SessionId};
use crate::intent::{Intent, Part, Plan};
use crate::offer::Offers;
use crate::text::{count, excerpt, listed, quoted, visible, visible_json};
use crate::{Digest, Json, run};

const MAX_LABEL_CHARS: usize = 120;

/// A request as the gate leaves it for a person, in the approval's private file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub version: u32,
    pub intent: Intent,
    /// The arguments as the agent gave them, where the host has changed them for the intent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked_with: Option<Json>,
    pub preview: Preview,
    /// Why it asks.
    pub reasons: Vec<String>,
    pub offers: Offers,
    /// The agent's `grant_scope`.
    pub suggested: Option<ScopeKind>,
    /// If the tool is unknown, the ways in which the person can classify it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classification_offers: Vec<ClassificationOffer>,
}

impl Held {
    pub const VERSION: u32 = 1;

    /// The request as it would be if its tool were classified in this way.
    pub fn classified(&self, offer: &ClassificationOffer) -> Self {
        let ClassificationOffer { text, effects, arguments, contents, offers, .. } = offer.clone();
        let mut held = Self { offers, classification_offers: Vec::new(), ..self.clone() };
        (held.intent.effects, held.intent.contents) = (effects, contents);
        held.intent.arguments = arguments.unwrap_or(held.intent.arguments);
        let lines = text.lines().map(|line| (LineKind::Added, line.to_owned())).collect();
        held.preview
            .diffs
            .push(Diff { path: format!("the table for {}", self.intent.server), lines });
        held.reasons = vec!["You are classifying its tool, and deciding on this call.".to_owned()];
        held
    }
}

/// The resolver's words, and the host's diffs. Not yet escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preview {
    pub summary: String,
    /// The command, script or patch in the call's arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    pub fields: Vec<(String, String)>,
    pub diffs: Vec<Diff>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    pub path: String,
    pub lines: Vec<(LineKind, String)>,
}

crate::words! {
    LineKind {
        Context = "context",
        Added = "added",
        Removed = "removed",
        /// The host's own words: a hunk's position, or why there is no diff.
        Note = "note",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Presentation {
    pub approval_id: ApprovalId,
    pub request_id: RequestId,
    pub revision: u32,
    pub request_hash: Digest,
    /// The host's own account of the call: "claude wants to create and delete with move_file on fs".
    pub headline: String,
    /// The plugin's account of it. May be empty.
    pub summary: String,
    pub actor: String,
    pub session: SessionId,
    pub server: String,
    pub tool: String,
    pub placement: String,
    /// The lines of the command, script or patch, if the call has one. They go above the effects.
    pub code: Vec<String>,
    /// The gravest first.
    pub effects: Vec<EffectLine>,
    pub reasons: Vec<String>,
    pub fields: Vec<Value>,
    pub diffs: Vec<Diff>,
    pub plan: Option<String>,
    /// Every argument, as JSON.
    pub arguments: Vec<Value>,
    pub choices: Vec<Choice>,
    pub withheld: Vec<(ScopeKind, String)>,
    /// Shown, and never preselected.
    pub suggested: Option<ScopeKind>,
    /// The categories that the tool can be given, each with the effects that it would then have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classify_as: Vec<(Category, String)>,
    /// Set if signing also classifies the tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classification: Option<ShownClassification>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ShownClassification {
    pub category: Category,
    pub sentence: String,
    /// The digest of the classification.
    pub digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct EffectLine {
    pub category: Category,
    pub target: String,
    pub each_time: bool,
    /// What the provider says that the resource is called. A surface says whose word it is.
    pub label: Option<String>,
}

/// A named value, whole. A surface that shortens it says so, with the size and digest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Value {
    pub name: String,
    pub text: String,
    /// The size and digest of the value itself, before any escaping.
    pub bytes: usize,
    pub digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Choice {
    pub kind: ScopeKind,
    /// What signing with this scope allows.
    pub sentence: String,
    pub scope: Scope,
}

impl Presentation {
    pub fn of(approval_id: &ApprovalId, held: &Held) -> Self {
        Self::labelled(approval_id, held, &[])
    }

    /// With the provider's names for some of its resources, which are not yet escaped.
    pub fn labelled(approval_id: &ApprovalId, held: &Held, labels: &[(Resource, String)]) -> Self {
        let Held { intent, preview, offers, .. } = held;
        let mut effects: Vec<_> =
            intent.effects.iter().map(|e| EffectLine::of(e, labels)).collect();
        effects.sort_by_key(|line| std::cmp::Reverse((line.category, line.each_time)));
        let field = |(name, text): &(String, String)| Value::new(name, text, visible(text));
        Self {
            approval_id: approval_id.clone(),
            request_id: intent.request_id.clone(),
            revision: intent.revision,
            request_hash: intent.request_hash(),
            headline: headline(intent),
            summary: visible(&preview.summary),
            actor: visible(&intent.actor),
            session: intent.session.clone(),
            server: visible(&intent.server),
            tool: visible(&intent.tool),
            placement: visible(&intent.placement),
            code: preview
                .code
                .iter()
                .flat_map(|code| code.split_terminator('\n'))
                .map(visible)
                .collect(),
            effects,
            reasons: held.reasons.iter().map(|reason| visible(reason)).collect(),
            fields: preview.fields.iter().map(field).collect(),
            diffs: preview.diffs.iter().map(Diff::escaped).collect(),
            plan: intent.plan.as_ref().map(|plan| visible(&describe(plan))),
            arguments: arguments(intent),
            choices: offers.scopes.iter().map(|scope| Choice::of(scope, intent)).collect(),
            withheld: offers.withheld.iter().map(|(kind, why)| (*kind, visible(why))).collect(),
            suggested: held.suggested,
            classify_as: held
                .classification_offers
                .iter()
                .map(|it| (it.category, visible(&it.summary)))
                .collect(),
            classification: None,
        }
    }

    /// The request as it would be if its tool were classified in this way.
    pub fn classified(approval_id: &ApprovalId, held: &Held, offer: &ClassificationOffer) -> Self {
        let ClassificationOffer { category, classification, summary, replaces, .. } = offer;
        let tool = quoted(&classification.tool);
        let was = replaces.as_ref().map(|old| format!(". It was: {old}")).unwrap_or_default();
        let sentence = visible(&format!("from now on, {tool} counts as: {summary}{was}"));
        let digest = Digest::of_value(classification);
        Self {
            classify_as: Self::of(approval_id, held).classify_as,
            classification: Some(ShownClassification { category: *category, sentence, digest }),
            ..Self::of(approval_id, &held.classified(offer))
        }
    }

    pub fn digest(&self) -> Digest {
        Digest::of_value(self)
    }

    /// Each line of the code, with the label that a terminal puts beside it.
    pub fn labelled_code(&self) -> impl Iterator<Item = (String, &str)> {
        self.code.iter().enumerate().map(|(index, line)| match self.code.len() {
            1 => ("command".to_owned(), line.as_str()),
            _ => (format!("line {}", index + 1), line.as_str()),
        })
    }

    /// What `approve` signs when it is given no scope.
    pub fn default_scope(&self) -> ScopeKind {
        self.choices.first().map_or(ScopeKind::Once, |choice| choice.kind)
    }

    pub fn choice(&self, kind: ScopeKind) -> Option<&Choice> {
        self.choices.iter().find(|choice| choice.kind == kind)
    }
}

/// The arguments, and then whatever is sent beside them.
fn arguments(intent: &Intent) -> Vec<Value> {
    let beside = intent.continuation.iter().flat_map(Json::members);
    let beside: Vec<_> = beside
        .map(|(name, value)| (format!("(beside the arguments) {name}"), value.clone()))
        .collect();
    intent.arguments.members().iter().chain(&beside).map(Value::argument).collect()
}

fn headline(intent: &Intent) -> String {
    let Intent { actor, tool, server, effects, .. } = intent;
    let verbs = listed(categories(effects).into_iter().map(|category| verb(category, effects)));
    let means = if is_connection_in_run(intent) {
        "from its run".to_owned()
    } else if intent.placement == run::PLACEMENT {
        format!("with {} from its run", quoted(tool))
    } else {
        format!("with {} on {server}", quoted(tool))
    };
    visible(&format!("{actor} wants to {verbs} {means}"))
}

/// What the effects of one category do. It names the site or the command if there is only one.
fn verb(category: Category, effects: &[Effect]) -> String {
    let of_category = effects.iter().filter(|effect| effect.category == category);
    let resources: Vec<_> = of_category.filter_map(|effect| effect.resource.as_ref()).collect();
    match (category, &resources[..]) {
        (Category::Connect, [Resource::Site(site)]) => format!("connect to {site}"),
        (Category::Connect, sites) => format!("connect to {}", count(sites.len(), "site")),
        (Category::Execute, [Resource::Command(name)]) => format!("run {}", quoted(name)),
        (Category::Execute, commands) => format!("run {}", count(commands.len(), "command")),
        (Category::Unknown, _) => "do something unknown".to_owned(),
        _ => category.to_string(),
    }
}

fn is_connection_in_run(intent: &Intent) -> bool {
    intent.placement == run::PLACEMENT && only_connects(&intent.effects)
}

/// Not yet escaped.
pub fn describe(plan: &Plan) -> String {
    let part = |part: &Part| match part {
        Part::Bytes(bytes) => format!("the provider's own text \"{}\"", bytes.escape_ascii()),
        Part::Argument(pointer) => format!("the argument {pointer}"),
        Part::File { path, digest } => format!("the file {path} ({})", digest.short()),
    };
    match plan {
        Plan::Write { path, body } => format!("write {} to {path}", listed(body.iter().map(part))),
        Plan::Move { source, destination } => format!("move {source} to {destination}"),
        Plan::Delete { path } => format!("delete {path}"),
        Plan::Http { request, body, account } => {
            // The length says where the provider's own text ends and the host's words go on.
            let sent = |piece: &Part| match piece {
                Part::Bytes(bytes) => match str::from_utf8(bytes) {
                    Ok(text) => format!("{} {text}", count(bytes.len(), "byte")),
                    Err(_) => part(piece),
                },
                _ => part(piece),
            };
            let mut text = request.to_string();
            text.extend(account.iter().map(|account| format!(" as account {}", account.name)));
            text.extend(request.headers.iter().map(|(name, value)| format!(" [{name}: {value}]")));
            text.extend(
                (!body.is_empty()).then(|| format!(", sending {}", listed(body.iter().map(sent)))),
            );
            text
        }
    }
}

impl EffectLine {
    pub fn of(effect: &Effect, labels: &[(Resource, String)]) -> Self {
        let label = labels.iter().find(|(resource, _)| effect.resource.as_ref() == Some(resource));
        let mut target =
            effect.resource.as_ref().map_or("(no named resource)".into(), Resource::short_text);
        if effect.extent == Extent::Subtree {
            target += " and everything beneath it";
        }
        target.extend(effect.typed.as_ref().map(|typed| format!(" (through the link {typed})")));
        Self {
            category: effect.category,
            target: visible(&target),
            each_time: !effect.is_eligible(),
            label: label.map(|(_, label)| visible(&excerpt(label, MAX_LABEL_CHARS))),
        }
    }

    /// Its label, for a terminal.
    pub fn named(&self) -> Option<String> {
        self.label.as_ref().map(|label| format!("\"{label}\" (the provider's word)"))
    }
}

impl Value {
    fn new(name: &str, raw: &str, text: String) -> Self {
        Self { name: visible(name), text, bytes: raw.len(), digest: Digest::of(raw) }
    }

    fn argument((name, value): &(String, Json)) -> Self {
        let json = value.text();
        Self::new(name, value.as_str().unwrap_or(&json), visible_json(&json))
    }
}

impl Diff {
    pub fn escaped(&self) -> Self {
        let lines = self.lines.iter().map(|(kind, text)| (*kind, visible(text))).collect();
        Self { path: visible(&self.path), lines }
    }
}

impl Choice {
    fn of(scope: &Scope, intent: &Intent) -> Self {
        let mut sentence = match (scope.terms(), is_connection_in_run(intent)) {
            (None, true) => "this one connection only".to_owned(),
            (None, false) => "this call only".to_owned(),
            (Some(terms), true) => terms.sentence(),
            (Some(terms), false) => format!("this call, and {}", terms.sentence()),
        };
        sentence.extend(scope.terms().and_then(Terms::caution).map(|text| format!(". {text}")));
        Self { kind: scope.kind(), sentence, scope: scope.clone() }
    }
}
