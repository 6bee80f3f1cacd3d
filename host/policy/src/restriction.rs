//! Comparing a file inside a folder with the folder itself. The file is *restricted* if policy is
//! stricter about it, and then an effect on the folder must not reach it unnoticed.

use countersign_consent::Refusal;
use countersign_consent::effect::{DescribedEffect, Effect, Extent, Resource};
use countersign_disk::paths::Kind;

use crate::evaluator::EffectEvaluator;
use crate::ruling::Ruling;

/// From the mildest to the strictest.
#[derive(Clone, Debug)]
pub(crate) enum Restriction {
    /// The folder is waived, and this needs a grant or a signature.
    NotWaived,
    EachTime(String),
    Refused(Refusal),
}

#[derive(Clone, Debug)]
pub(crate) struct Restricted {
    pub(crate) path: String,
    pub(crate) restriction: Restriction,
    pub(crate) rules: Vec<String>,
    /// Whether it is a secret file, or a folder that may hold one.
    pub(crate) is_secret: bool,
}

/// An effect on a folder, with the ruling on the folder itself.
#[derive(Clone, Copy)]
pub(crate) struct Folder<'a> {
    pub(crate) evaluator: &'a EffectEvaluator,
    pub(crate) path: &'a str,
    pub(crate) described: &'a DescribedEffect,
    pub(crate) ruling: &'a Ruling,
}

impl Folder<'_> {
    /// The same effect, on something inside the folder.
    pub(crate) fn effect_on(&self, path: &str, kind: Kind) -> DescribedEffect {
        let extent = if kind == Kind::Folder { Extent::Subtree } else { Extent::Itself };
        let effect = Effect::new(
            self.described.effect.category,
            Some(Resource::Path(path.to_owned())),
            extent,
        );
        let effect = Effect { facts: self.described.effect.facts.clone(), ..effect };
        let DescribedEffect { shows, git, .. } = self.described;
        DescribedEffect { shows: *shows, git: git.clone(), ..effect.into() }
    }

    /// How policy is stricter about this effect than about the folder, if it is.
    pub(crate) fn restriction(&self, inner: &DescribedEffect) -> Option<Restricted> {
        let Ruling { need, rules, refusal, insists, reads_secret: is_secret, .. } =
            self.evaluator.evaluate(inner);
        let new_reason = insists.into_iter().find(|why| !self.ruling.insists.contains(why));
        let restriction = match (refusal, new_reason) {
            (Some(refusal), _) => Restriction::Refused(refusal),
            (None, Some(why)) => Restriction::EachTime(why),
            (None, None) if self.ruling.need.waived && !need.waived => Restriction::NotWaived,
            (None, None) => return None,
        };
        Some(Restricted { path: inner.effect.path()?.to_owned(), restriction, rules, is_secret })
    }
}
