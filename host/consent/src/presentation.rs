//! The presentation: the one object that every surface renders, and whose digest is signed.
//!
//! Every string in it is escaped, so it is safe on a terminal as it is. A page must still escape markup.
//! The exception is a choice's `scope`, which is there to be signed: its `sentence` is there to be shown.

mod contents;
mod diff;
mod facts;
mod headline;
mod held;
mod line;
pub(crate) mod paths;
mod plan;
mod redundancy;
mod room;
mod value;

use serde::Serialize;

pub use self::contents::Contents;
pub use self::diff::{Diff, DiffLine, DiffRow, FileChange, LineKind, ShownDiff};
pub use self::headline::{Headline, Hints};
pub use self::held::{Held, Preview};
pub use self::line::{Line, Mark, Span, legible};
pub use self::paths::relative;
use self::paths::{delimited, in_sentence, is_outside};
pub use self::plan::{ShownStep, describe};
pub use self::room::Room;
pub use self::value::Value;
use crate::classification::ClassificationOffer;
use crate::effect::{Category, Effect, Extent, Resource, only_connects};
use crate::grant::{Scope, ScopeKind, Terms};
use crate::ids::{ApprovalId, RequestId, SessionId};
use crate::intent::Intent;
use crate::text::{excerpt, quoted, visible};
use crate::{Digest, run};

const MAX_LABEL_CHARS: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Presentation {
    pub approval_id: ApprovalId,
    pub request_id: RequestId,
    pub revision: u32,
    pub request_hash: Digest,
    /// The host's own account of the call: "claude wants to move `a` to `b`".
    pub headline: String,
    /// The folder that its paths are relative to.
    pub project: Option<String>,
    /// The plugin's account of it. May be empty.
    pub summary: String,
    pub actor: String,
    pub session: SessionId,
    pub server: String,
    pub tool: String,
    pub placement: String,
    /// The lines of the command, script or patch, if the call has one. They go above the effects.
    pub code: Vec<Line>,
    /// The gravest first.
    pub effects: Vec<EffectLine>,
    pub reasons: Vec<String>,
    pub fields: Vec<Value>,
    pub diffs: Vec<ShownDiff>,
    pub plan: Option<String>,
    /// The requests of a plan that is a sequence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<ShownStep>,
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
    /// Whether it is on a path outside the project. The target says so too.
    pub outside: bool,
    pub each_time: bool,
    /// What the provider says that the resource is called. A surface says whose word it is.
    pub label: Option<String>,
    /// Each of its facts, such as `to=ana@example.com`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Choice {
    pub kind: ScopeKind,
    /// What signing with this scope allows.
    pub sentence: String,
    /// The same in short, without for whom and for how long.
    pub allows: String,
    pub scope: Scope,
}

impl Presentation {
    pub fn of(approval_id: &ApprovalId, held: &Held) -> Self {
        Self::labelled(approval_id, held, &[])
    }

    /// With the provider's names for some of its resources, which are not yet escaped.
    pub fn labelled(approval_id: &ApprovalId, held: &Held, labels: &[(Resource, String)]) -> Self {
        let Held { intent, preview, offers, .. } = held;
        let project = held.project.as_deref();
        let mut effects: Vec<_> =
            intent.effects.iter().map(|e| EffectLine::in_project(e, labels, project)).collect();
        effects.sort_by_key(|line| std::cmp::Reverse((line.category, line.each_time)));
        let mut room = Room::default();
        let field = |(name, text): &(String, String)| Value::field(name, text, held, &mut room);
        Self {
            approval_id: approval_id.clone(),
            request_id: intent.request_id.clone(),
            revision: intent.revision,
            request_hash: intent.request_hash(),
            headline: held.headline().sentence(),
            project: project.map(legible),
            summary: value::one_line(&preview.summary),
            actor: visible(&intent.actor),
            session: intent.session.clone(),
            server: visible(&intent.server),
            tool: visible(&intent.tool),
            placement: visible(&intent.placement),
            code: preview.code.as_deref().map(value::code).unwrap_or_default(),
            effects,
            reasons: held.reasons.iter().map(|reason| visible(reason)).collect(),
            fields: preview.fields.iter().map(field).collect(),
            diffs: preview.diffs.iter().map(|diff| diff.shown(project)).collect(),
            plan: intent
                .plan
                .as_ref()
                .map(|plan| value::one_line(&plan::describe_in(plan, project))),
            steps: plan::steps(intent.plan.as_ref(), project),
            arguments: value::arguments(held),
            choices: offers.scopes.iter().map(|scope| Choice::of(scope, held)).collect(),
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
    pub fn labelled_code(&self) -> impl Iterator<Item = (String, &Line)> {
        self.code.iter().enumerate().map(|(index, line)| match self.code.len() {
            1 => ("command".to_owned(), line),
            _ => (format!("line {}", index + 1), line),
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

fn is_connection_in_run(intent: &Intent) -> bool {
    intent.placement == run::PLACEMENT && only_connects(&intent.effects)
}

impl EffectLine {
    pub fn of(effect: &Effect, labels: &[(Resource, String)]) -> Self {
        Self::in_project(effect, labels, None)
    }

    fn in_project(effect: &Effect, labels: &[(Resource, String)], project: Option<&str>) -> Self {
        let label = labels.iter().find(|(resource, _)| effect.resource.as_ref() == Some(resource));
        let outside = effect.path().is_some_and(|path| is_outside(path, project));
        let mut target = match &effect.resource {
            None => "(no named resource)".to_owned(),
            Some(Resource::Path(path)) => in_sentence(path, project),
            Some(item @ Resource::Item(_)) => delimited(&item.to_string()),
            Some(other) => legible(&other.short_text()),
        };
        if effect.extent == Extent::Subtree {
            target += " and everything beneath it";
        }
        if let Some(typed) = &effect.typed {
            target += &format!(" (through the link {})", in_sentence(typed, project));
        }
        target.extend(outside.then_some(" (outside the project)"));
        Self {
            category: effect.category,
            target,
            outside,
            each_time: !effect.is_eligible(),
            label: label.map(|(_, label)| visible(&excerpt(label, MAX_LABEL_CHARS))),
            facts: facts::shown(&effect.facts),
        }
    }

    /// Its target and then its facts, for a terminal.
    pub fn with_facts(&self) -> String {
        match &self.facts[..] {
            [] => self.target.clone(),
            facts => format!("{} [{}]", self.target, facts.join(", ")),
        }
    }

    /// Its label, for a terminal.
    pub fn named(&self) -> Option<String> {
        self.label.as_ref().map(|label| format!("\"{label}\" (the provider's word)"))
    }
}

impl Choice {
    pub fn of(scope: &Scope, held: &Held) -> Self {
        let project = held.project.as_deref();
        let any_facts = facts::not_bound_by_a_grant(&held.intent.effects);
        let allows = |terms: &Terms| terms.allows_in(project).join("; ") + &any_facts;
        let mut sentence = match (scope.terms(), is_connection_in_run(&held.intent)) {
            (None, true) => "this one connection only".to_owned(),
            (None, false) => "this call only".to_owned(),
            (Some(terms), true) => terms.sentence_in(project),
            (Some(terms), false) => format!("this call, and {}, {}", allows(terms), terms.bounds()),
        };
        let allows = scope.terms().map_or_else(|| sentence.clone(), allows);
        sentence.extend(scope.terms().and_then(Terms::caution).map(|text| format!(". {text}")));
        Self { kind: scope.kind(), sentence, allows, scope: scope.clone() }
    }
}
