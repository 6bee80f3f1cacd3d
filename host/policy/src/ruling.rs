//! Policy's answer about one effect.

use countersign_consent::decide::Need;
use countersign_consent::effect::Effect;
use countersign_consent::limit::Charge;
use countersign_consent::text::{listed, quoted, visible};
use countersign_consent::{Reason, Refusal, Result};

use crate::rule_set::{RuleMatches, Undecided};
use crate::safeguards::Safeguard;

countersign_consent::words! {
    /// From the weakest to the strictest.
    Verdict {
        Allow = "allow",
        Ask = "ask",
        Refuse = "refuse",
    }
}

#[derive(Clone, Debug)]
pub struct Ruling {
    /// The effect, marked each-time if a rule or a safeguard insists.
    pub need: Need,
    /// The rules that decided.
    pub rules: Vec<String>,
    pub refusal: Option<Refusal>,
    /// Set if restricted files inside a folder are what makes this ruling stricter.
    pub narrowable: Option<Box<Narrowable>>,
    /// What the effect adds to each limit that it matches. Whether they have room is not known here.
    pub limits: Vec<Charge>,
    /// Every reason for which a rule or a safeguard insists on a signature.
    pub(crate) insists: Vec<String>,
    /// Those of them that hold because of what the session has read.
    pub history_reasons: Vec<HistoryReason>,
    /// Whether the effect shows the agent what a secret file holds.
    pub reads_secret: bool,
    /// Whether it was waived as a request that only keeps the conversation going.
    pub is_routine: bool,
}

#[derive(Clone, Debug)]
pub struct Narrowable {
    /// The real paths of the files and folders that would have to be left out.
    pub restricted: Vec<String>,
    /// The ruling once they are.
    pub without_them: Ruling,
}

/// A reason to sign each time that holds because of what the session has read.
#[derive(Clone, Debug)]
pub struct HistoryReason {
    /// The reason as an effect is marked with it. It leaves the history out, because an effect is part
    /// of what is signed, and one more page must not make a signature stale.
    pub mark: String,
    /// "this session has read docs.rs"
    pub cause: String,
}

impl Ruling {
    pub(crate) fn of(effect: &Effect, found: &RuleMatches) -> Self {
        let names = |names: &[String]| listed(names.iter().map(|name| quoted(name)));
        let what = || quoted(&effect.to_string());
        let undecided = found.undecided.iter().filter(|it| !found.insists.contains(&it.rule));
        let (rules, refusal) = if let Some(error) = &found.error {
            let detail =
                format!("{error}. A person must mend the rule and run `countersign trust`.");
            (Vec::new(), Some(Reason::PolicyError.because(visible(&detail))))
        } else if !found.forbids.is_empty() {
            let mut detail = format!("{} is forbidden by {}", what(), names(&found.forbids));
            if let Some(it) = found.undecided.iter().find(|it| found.forbids.contains(&it.rule)) {
                detail +=
                    &format!(", since {} is not known before the call runs", quoted(&it.fact));
            }
            if let Some(cause) = found.forbids.iter().find_map(|rule| found.causes.get(rule)) {
                detail += &format!(": {}", visible(cause));
            }
            (found.forbids.clone(), Some(Reason::PolicyForbids.because(detail)))
        } else if !found.permitted {
            (
                Vec::new(),
                Some(Reason::PolicyNoPermit.because(format!("no rule permits {}", what()))),
            )
        } else if !found.insists.is_empty() || !found.undecided.is_empty() {
            let rules = found.insists.iter().chain(undecided.clone().map(|it| &it.rule));
            (rules.cloned().collect(), None)
        } else {
            (found.permits.clone(), None)
        };
        let need = Need { effect: effect.clone(), waived: found.waived && effect.is_eligible() };
        let limits = found.limits.iter().cloned().map(Charge::one).collect();
        let mut ruling = Self {
            need,
            rules,
            refusal,
            narrowable: None,
            limits,
            insists: Vec::new(),
            history_reasons: Vec::new(),
            reads_secret: false,
            is_routine: false,
        };
        for rule in &found.insists {
            let mark = format!("the rule {} insists", quoted(rule));
            let reason =
                |cause: &String| HistoryReason { mark: mark.clone(), cause: cause.clone() };
            ruling.history_reasons.extend(found.causes.get(rule).map(reason));
            ruling.require_signature(mark);
        }
        for Undecided { rule, fact } in undecided.filter(|it| !found.forbids.contains(&it.rule)) {
            let (rule, fact) = (quoted(rule), quoted(fact));
            ruling.require_signature(format!(
                "the rule {rule} depends on {fact}, which is not known before the call runs"
            ));
        }
        ruling
    }

    /// Makes the effect one that is signed each time. The first reason is the one that is shown.
    pub(crate) fn require_signature(&mut self, why: String) {
        self.need.effect.each_time.get_or_insert_with(|| why.clone());
        self.need.waived = false;
        self.insists.push(why);
    }

    /// Insists on a signature because of a safeguard, which then counts among the rules that decided.
    pub(crate) fn apply_safeguard(&mut self, safeguard: Safeguard, why: String) {
        self.reads_secret |= safeguard == Safeguard::Secret;
        if self.refusal.is_none() {
            if self.insists.is_empty() {
                self.rules.clear();
            }
            self.rules.push(format!("{safeguard} (built in)"));
        }
        self.require_signature(why);
    }

    /// Adds a charge, or raises the one that the effect already has for that limit.
    pub(crate) fn charge_at_least(&mut self, charge: Charge) {
        match self.limits.iter_mut().find(|known| known.limit == charge.limit) {
            Some(known) => {
                known.count = known.count.max(charge.count);
                known.is_partial |= charge.is_partial;
            }
            None => self.limits.push(charge),
        }
    }

    /// Refuses the effect, unless it is refused already.
    pub(crate) fn refuse(&mut self, refusal: Refusal, rules: Vec<String>) {
        if self.refusal.is_none() {
            (self.refusal, self.rules) = (Some(refusal), rules);
        }
    }

    /// Takes what is stricter in a manifest's ruling, and nothing else.
    pub(crate) fn apply_manifest(&mut self, ceiling: Self, project: &str, unchanged: &Result<()>) {
        let forbids = |Refusal { detail, .. }| {
            Reason::ManifestForbids
                .because(format!("in the manifest of {}, {detail}", quoted(project)))
        };
        if let Some(refusal) = unchanged.clone().err().or(ceiling.refusal.map(forbids)) {
            return self.refuse(refusal, ceiling.rules);
        }
        if self.refusal.is_none() && self.insists.is_empty() && !ceiling.insists.is_empty() {
            self.rules = ceiling.rules;
        }
        self.limits.extend(ceiling.limits);
        self.history_reasons.extend(ceiling.history_reasons);
        ceiling.insists.into_iter().for_each(|why| self.require_signature(why));
    }

    /// For a request that only keeps the conversation going, and so needs no `permit` and no cover.
    pub fn waive_as_routine(&mut self) {
        (self.refusal, self.is_routine) = (None, true);
        self.limits.clear();
        self.need =
            Need { effect: Effect { each_time: None, ..self.need.effect.clone() }, waived: true };
    }

    /// The verdict before any grant is counted.
    pub fn verdict(&self) -> Verdict {
        match self.refusal {
            Some(_) => Verdict::Refuse,
            None if self.need.waived => Verdict::Allow,
            None => Verdict::Ask,
        }
    }

    /// Whether this safeguard is among the rules that decided.
    pub fn meets(&self, safeguard: Safeguard) -> bool {
        self.rules.contains(&format!("{safeguard} (built in)"))
    }

    /// The effect as it was marked before the history made a rule insist.
    pub fn effect_before_history(&self) -> Effect {
        let mut effect = self.need.effect.clone();
        let is_from_history = |why: &String| self.history_reasons.iter().any(|it| it.mark == *why);
        if effect.each_time.as_ref().is_some_and(is_from_history) {
            effect.each_time = self.insists.iter().find(|why| !is_from_history(why)).cloned();
        }
        effect
    }

    /// Whether it is refused for more than the lack of a `permit`.
    pub fn is_forbidden(&self) -> bool {
        self.refusal.as_ref().is_some_and(|refusal| match refusal.reason {
            Reason::PolicyNoPermit => false,
            Reason::ManifestForbids => !self.rules.is_empty(),
            _ => true,
        })
    }
}
