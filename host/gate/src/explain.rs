//! What the gate would make of a call, for authors. It takes the pipeline's own first steps, so it cannot
//! disagree with the gate. Nothing is run, recorded or granted.

use std::path::Path;
use std::sync::Arc;

use countersign_consent::effect::Effect;
use countersign_consent::limit::{self, Charge, Exceeded, Limit};
use countersign_consent::presentation::Preview;
use countersign_consent::session_history::SessionHistory;
use countersign_consent::{Json, Reason, Refusal, Result, run};
use countersign_disk::paths::PathContext;
pub use countersign_policy::Verdict;
use countersign_policy::{Policy, Ruling};
use serde::Serialize;

use crate::action::HostAction;
use crate::binding::Binding;
use crate::call::Call;
use crate::classify::Classifier;
use crate::client::is_client_plugin;
use crate::pipeline::{
    Described, Judged, Offline, Runner, Target, describe, describe_action, hidden_from_provider,
    judge_and_narrow,
};
pub use crate::workbench::Workbench;

/// The tool by which a run's host asks for a connection.
const CONNECT: &str = "connect";

/// The actor of a call that names none.
pub const DEFAULT_ACTOR: &str = "agent";

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// Before any grant is counted.
    pub verdict: Verdict,
    /// The name of the refusal, and its sentence.
    pub reason: Option<Reason>,
    pub detail: Option<String>,
    /// The rules that decided.
    pub rules: Vec<String>,
    pub effects: Vec<Explained>,
    /// The restricted paths that the call would be kept away from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// For each limit that has no room for the call, a phrase that says so.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub over_limits: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Explained {
    #[serde(flatten)]
    pub effect: Effect,
    pub verdict: Verdict,
    /// Whether a grant or a waiver could cover it.
    pub grantable: bool,
    pub rules: Vec<String>,
    /// What it adds to each limit that it matches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Charge>,
}

/// Who would carry out the calls of a server whose first plugin has this name or file.
pub fn runner(first_plugin: Option<&str>, is_provider: bool) -> Runner {
    match first_plugin.and_then(|plugin| Path::new(plugin).file_stem()?.to_str()) {
        _ if is_provider => Runner::Provider,
        Some(name) if is_client_plugin(name) => Runner::Client,
        _ => Runner::Server,
    }
}

/// Policy's verdict on a call to this server.
pub fn explain_call(
    server: &Binding,
    policy: Policy,
    actor: &str,
    history: SessionHistory,
    call: Call,
) -> Explanation {
    let runner = runner(server.config.plugins.first().map(String::as_str), server.is_provider());
    let (name, classifier) = (&server.identity.name, server.classifier.clone());
    let target = Target::offline(name, actor, runner, classifier, Arc::new(policy));
    describe(target.with_history(Arc::new(history)), call)
        .map_or_else(Explanation::refused, explain)
}

/// Describes a connection from a run, which authors write as the tool `connect` with a `site`.
pub fn describe_connection(
    policy: Arc<Policy>,
    actor: &str,
    history: SessionHistory,
    paths: PathContext,
    tool: &str,
    arguments: &Json,
) -> Result<Described<Offline>> {
    let site = arguments.get("site").and_then(Json::as_str).filter(|_| tool == CONNECT);
    let usage = r#"of a run's requests, only `connect` can be tried, as in {"site": "docs.rs"}"#;
    let site = site.ok_or_else(|| Reason::CallInvalid.because(usage))?;
    let site = site.parse().map_err(|why: String| Reason::CallInvalid.because(why))?;
    let action = HostAction {
        tool: CONNECT,
        arguments: arguments.clone(),
        effects: vec![Effect::connect(site)],
        preview: Preview::default(),
    };
    let classifier = Arc::new(Classifier::new(Vec::new(), &[], paths)?);
    let target = Target::offline(run::SERVER, actor, Runner::Host, classifier, policy);
    describe_action(target.with_history(Arc::new(history)), &action)
}

/// Policy's verdict on a described call. No session is taken to have made any file.
pub fn explain(described: Described<Offline>) -> Explanation {
    match judge_and_narrow(described, &|_| false) {
        Ok(Judged { described, rulings, left_out, .. }) => {
            let left_out = [left_out.paths, hidden_from_provider(&described)].concat();
            Explanation { left_out, ..Explanation::of(rulings) }
        }
        Err(refusal) => Explanation::refused(refusal),
    }
}

impl Explanation {
    pub fn of(rulings: Vec<Ruling>) -> Self {
        let refusal = rulings.iter().find_map(|ruling| ruling.refusal.clone());
        let explained = |ruling: Ruling| Explained {
            verdict: ruling.verdict(),
            grantable: ruling.need.effect.is_eligible(),
            effect: ruling.need.effect,
            rules: ruling.rules,
            limits: ruling.limits,
        };
        Self::new(refusal, rulings.into_iter().map(explained).collect()).with_used(&|_| 0)
    }

    /// What the whole call adds to each limit that it matches.
    pub fn charges(&self) -> Vec<Charge> {
        limit::total(self.effects.iter().flat_map(|explained| &explained.limits))
    }

    /// The explanation once this much of each limit is used.
    pub fn with_used(mut self, used: &dyn Fn(&Limit) -> u64) -> Self {
        let mut full = self.charges();
        full.retain(|charge| !charge.fits(used(&charge.limit)));
        if full.is_empty() || self.verdict == Verdict::Refuse {
            return self;
        }
        for Charge { limit, .. } in &full {
            let matches = |it: &&mut Explained| it.limits.iter().any(|own| own.limit == *limit);
            for explained in self.effects.iter_mut().filter(matches) {
                if explained.grantable {
                    explained.rules.clear();
                }
                if !explained.rules.contains(&limit.rule) {
                    explained.rules.push(limit.rule.clone());
                }
                (explained.verdict, explained.grantable) = (Verdict::Ask, false);
            }
        }
        let phrase = |charge: Charge| {
            Exceeded { used: used(&charge.limit), charge, room_at: None }.summary()
        };
        let over_limits = full.into_iter().map(phrase).collect();
        Self { left_out: self.left_out, over_limits, ..Self::new(None, self.effects) }
    }

    /// For a call that was refused before policy had a say.
    pub fn refused(refusal: Refusal) -> Self {
        Self::new(Some(refusal), Vec::new())
    }

    /// Whether the call could ever run without a signature of its own.
    pub fn is_grantable(&self) -> bool {
        self.verdict != Verdict::Refuse && self.effects.iter().all(|effect| effect.grantable)
    }

    fn new(refusal: Option<Refusal>, effects: Vec<Explained>) -> Self {
        let verdict = effects.iter().map(|effect| effect.verdict).max().unwrap_or(Verdict::Refuse);
        let deciding = effects.iter().filter(|effect| effect.verdict == verdict);
        let mut rules: Vec<_> = deciding.flat_map(|effect| effect.rules.clone()).collect();
        rules.sort();
        rules.dedup();
        let (reason, detail) = refusal.map(|refusal| (refusal.reason, refusal.detail)).unzip();
        Self {
            verdict,
            reason,
            detail,
            rules,
            effects,
            left_out: Vec::new(),
            over_limits: Vec::new(),
        }
    }
}
