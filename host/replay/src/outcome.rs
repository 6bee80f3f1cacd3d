//! What one policy makes of one call. It names none of the call's own resources, so calls can share it.

use std::collections::BTreeSet;

use countersign_consent::limit::{self, Charge, Exceeded};
use countersign_policy::{Ruling, Verdict};

countersign_consent::words! {
    /// From the weakest to the strictest, before any grant is counted.
    Strictness {
        Allow = "allow",
        Ask = "ask",
        EachTime = "ask each time",
        Refuse = "refuse",
    }
}

#[derive(Clone)]
pub(crate) struct Outcome {
    pub(crate) strictness: Strictness,
    /// The rules that decided.
    pub(crate) rules: BTreeSet<String>,
    /// For each effect, whether it needs no cover.
    pub(crate) waived: Vec<bool>,
    /// The places that rules name and that a read of a folder would go on without.
    pub(crate) left_out: BTreeSet<String>,
    /// The rules that restrict those places.
    pub(crate) left_out_by: BTreeSet<String>,
    /// The outcome if those places cannot be left out. There is none if there are no such places.
    pub(crate) if_not_narrowed: Option<Box<Outcome>>,
    pub(crate) charges: Vec<Charge>,
    pub(crate) reads_secret: bool,
}

impl Outcome {
    pub(crate) fn of(mut rulings: Vec<Ruling>) -> Self {
        let is_narrowable = rulings.iter().any(|ruling| ruling.narrowable.is_some());
        let whole = |ruling: &Ruling| {
            let mut whole = ruling.clone();
            whole.narrowable = None;
            whole
        };
        let if_not_narrowed =
            is_narrowable.then(|| Box::new(Self::of(rulings.iter().map(whole).collect())));
        let (mut left_out, mut left_out_by) = (BTreeSet::new(), BTreeSet::new());
        for ruling in &mut rulings {
            if let Some(narrowable) = ruling.narrowable.take() {
                left_out.extend(narrowable.restricted);
                left_out_by.extend(std::mem::replace(ruling, narrowable.without_them).rules);
            }
        }
        let strictest = rulings.iter().map(strictness).max().unwrap_or(Strictness::Refuse);
        let deciding = rulings.iter().filter(|ruling| strictness(ruling) == strictest);
        let counted = rulings.iter().filter(|_| strictest != Strictness::Refuse);
        Self {
            strictness: strictest,
            rules: deciding.flat_map(|ruling| ruling.rules.clone()).collect(),
            waived: rulings.iter().map(|ruling| ruling.need.waived).collect(),
            left_out,
            left_out_by,
            if_not_narrowed,
            charges: limit::total(counted.flat_map(|ruling| &ruling.limits)),
            reads_secret: rulings.iter().any(|ruling| ruling.reads_secret),
        }
    }

    pub(crate) fn not_narrowed(&self) -> &Self {
        self.if_not_narrowed.as_deref().unwrap_or(self)
    }

    /// The outcome once these limits have no room for the call.
    pub(crate) fn past(&self, exceeded: Vec<Exceeded>) -> Self {
        let mut rules: BTreeSet<_> = exceeded.into_iter().map(|it| it.charge.limit.rule).collect();
        if self.strictness == Strictness::EachTime {
            rules.extend(self.rules.iter().cloned());
        }
        Self { strictness: Strictness::EachTime, rules, ..self.clone() }
    }
}

fn strictness(ruling: &Ruling) -> Strictness {
    match ruling.verdict() {
        Verdict::Allow => Strictness::Allow,
        Verdict::Ask if ruling.need.effect.is_eligible() => Strictness::Ask,
        Verdict::Ask => Strictness::EachTime,
        Verdict::Refuse => Strictness::Refuse,
    }
}
