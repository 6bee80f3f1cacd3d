//! Judging a whole call: each effect on its own resource, and then on what it reaches beneath that.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use countersign_consent::effect::{Category, DescribedEffect, Effect, Extent, Resource, Shows};
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Json, Refusal, Result};
use countersign_disk::git::{Listing, Repository, Store};
use countersign_disk::paths::{self, Kind};

use crate::evaluator::EffectEvaluator;
use crate::policy::Policy;
use crate::request::{PolicyRequest, WhoCanNarrow};
use crate::restriction::{Folder, Restricted, Restriction};
use crate::ruling::{Narrowable, Ruling};
use crate::safeguards::Safeguard;
use crate::{arguments, commands, deletion, folder_counts, moves, repositories, walk};

/// What a call would do.
pub struct Description<'a> {
    pub effects: &'a [DescribedEffect],
    /// Arguments that no plugin accounts for. They are searched for paths, which may be relative to
    /// any of `bases`.
    pub unexplained: &'a [&'a Json],
    pub bases: &'a [String],
    /// Whether the agent sends input beside the arguments, such as answers to the server's questions.
    pub has_input: bool,
    /// Whether the file at this real path holds only what the session put there.
    pub made_by_session: &'a dyn Fn(&str) -> bool,
}

pub struct Judgement {
    /// One for each effect, and one more for each repository that an effect leads to.
    pub rulings: Vec<Ruling>,
    /// For a provider's read, which asks about each file as it comes to it.
    pub restricted: RestrictedFiles,
    /// The files that git said each diff would show. They have to be checked again once it has run.
    pub listings: Vec<Listing>,
}

/// Whether the file at this real path is restricted, given the folder above it that the call reads.
pub type RestrictedFiles = Arc<dyn Fn(&str) -> bool + Send + Sync>;

impl Policy {
    pub fn judge(self: &Arc<Self>, request: PolicyRequest, call: &Description) -> Judgement {
        let effects: Vec<_> = call.effects.iter().map(|described| &described.effect).collect();
        let evaluator = EffectEvaluator::new(self, request, &effects);
        let mut call_evaluator = CallEvaluator {
            evaluator: &evaluator,
            call,
            repositories: HashMap::new(),
            foreign_rulings: Vec::new(),
            listings: Vec::new(),
        };
        let mut rulings: Vec<_> =
            call.effects.iter().map(|effect| call_evaluator.evaluate(effect)).collect();
        let is_folder_read = |(described, _): &(DescribedEffect, Ruling)| {
            described.effect.category == Category::Read
                && described.effect.extent == Extent::Subtree
        };
        let folders: Vec<_> =
            call.effects.iter().cloned().zip(rulings.clone()).filter(is_folder_read).collect();
        rulings.extend(call_evaluator.foreign_rulings);
        let listings = call_evaluator.listings;
        let forbidden = call
            .unexplained
            .iter()
            .find_map(|value| arguments::forbidden_path(&evaluator, value, call.bases));
        if let (Some((refusal, rules)), Some(ruling)) = (forbidden, rulings.last_mut()) {
            ruling.refuse(refusal, rules);
            ruling.narrowable = None;
        }
        Judgement {
            rulings,
            listings,
            restricted: Arc::new(move |path| is_restricted(&evaluator, &folders, path)),
        }
    }
}

fn is_restricted(
    evaluator: &EffectEvaluator,
    folders: &[(DescribedEffect, Ruling)],
    path: &str,
) -> bool {
    folders.iter().any(|(described, ruling)| {
        let top = described.effect.path().filter(|top| paths::is_within(path, top));
        top.is_some_and(|top| {
            let folder = Folder { evaluator, path: top, described, ruling };
            folder.restriction(&folder.effect_on(path, evaluator.kind_at(path))).is_some()
        })
    })
}

struct CallEvaluator<'a> {
    evaluator: &'a EffectEvaluator,
    call: &'a Description<'a>,
    /// By the top of the working tree, since several effects of a call are often on one repository.
    repositories: HashMap<String, Result<Option<Arc<Repository>>>>,
    /// Rulings on the other repositories that the call's effects lead to.
    foreign_rulings: Vec<Ruling>,
    listings: Vec<Listing>,
}

impl CallEvaluator<'_> {
    fn evaluate(&mut self, described: &DescribedEffect) -> Ruling {
        let mut ruling = self.evaluator.evaluate(described);
        if self.call.has_input && !self.evaluator.lifts(Safeguard::Input, &described.effect) {
            ruling.apply_safeguard(
                Safeguard::Input,
                "it sends the server input that no plugin has described".to_owned(),
            );
        }
        commands::check(self.evaluator, &described.commands, &mut ruling);
        arguments::check_mentions(self.evaluator, &described.mentions, &mut ruling);
        folder_counts::count_contents(self.evaluator, self.call.effects, described, &mut ruling);
        let Some(path) = described.effect.path() else {
            self.check_remote_files(described, &mut ruling);
            return ruling;
        };
        if ruling.refusal.is_some() || self.evaluator.request.is_confined() {
            return ruling;
        }
        match self.restricted_by(described, path, &mut ruling) {
            Ok(restricted) => self.restrict(&mut ruling, described, path, restricted),
            Err(refusal) => ruling.refuse(refusal, Vec::new()),
        }
        if self.deletes_for_good(described, path) {
            ruling.apply_safeguard(
                Safeguard::Permanent,
                "it deletes for good what git cannot bring back".to_owned(),
            );
        }
        ruling
    }

    /// The restricted paths that the effect reaches beneath its own.
    fn restricted_by(
        &mut self,
        described: &DescribedEffect,
        path: &str,
        ruling: &mut Ruling,
    ) -> Result<Vec<Restricted>> {
        let (evaluator, effect) = (self.evaluator, &described.effect);
        if let Some(operation) = &described.git
            && let Some(repository) = self.repository(repositories::work_tree(path))?
        {
            if let Some(why) = repositories::runs_commands(&repository, described) {
                ruling.require_signature(why);
            }
            if let Store::Foreign(other) = &repository.store {
                let there = Effect::new(
                    effect.category,
                    Some(Resource::Path(other.clone())),
                    effect.extent,
                );
                let there = Effect { facts: effect.facts.clone(), ..there };
                self.foreign_rulings.push(
                    evaluator.evaluate(&DescribedEffect { effect: there, ..described.clone() }),
                );
            }
            let listing = Listing::new(repository.clone(), operation.clone())?;
            let folder = Folder { evaluator, path, described, ruling };
            let restricted = repositories::restricted_in(folder, &repository, &listing.files);
            if let Some(file) =
                repositories::overwritten_for_good(folder, &repository, &listing.files)?
                && !evaluator.lifts(Safeguard::Permanent, effect)
            {
                let why = format!("it overwrites {}, which git cannot bring back", quoted(&file));
                ruling.apply_safeguard(Safeguard::Permanent, why);
            }
            self.listings.extend(operation.shows_content().then_some(listing));
            return Ok(restricted);
        }
        if effect.extent == Extent::Itself {
            return Ok(Vec::new());
        }
        let folder = Folder { evaluator, path, described, ruling };
        let named = evaluator.exceptions_beneath(path).into_iter();
        let named =
            named.filter_map(|place| folder.restriction(&folder.effect_on(&place, Kind::Folder)));
        if effect.category != Category::Read {
            // A write could make a place that a rule names, so those count whether or not they exist.
            let sources = self.copied_folders(effect).chain([path]);
            let held = sources.flat_map(|source| walk::restricted_in(folder, source));
            return Ok(named.chain(held).collect());
        }
        Ok(match evaluator.request.who_can_narrow {
            // The host leaves restricted files out as it reads. It does read those that only lack a waiver,
            // so then the call needs a grant.
            WhoCanNarrow::Host => {
                named.filter(|found| matches!(found.restriction, Restriction::NotWaived)).collect()
            }
            _ if evaluator.request.paths.files.is_real() => walk::restricted_in(folder, path),
            // The pretend disk of a policy's test may lack the folders that its rules name.
            _ => named.chain(walk::restricted_in(folder, path)).collect(),
        })
    }

    /// The other folders that the call may move or copy to where this effect is.
    fn copied_folders<'a>(&'a self, write: &'a Effect) -> impl Iterator<Item = &'a str> {
        let effects = self.call.effects.iter().map(|described| &described.effect);
        let read = effects.filter(|e| e.category == Category::Read && e.extent == Extent::Subtree);
        let arrives = write.category != Category::Delete;
        read.filter_map(Effect::path).filter(move |source| arrives && Some(*source) != write.path())
    }

    fn repository(&mut self, top: &str) -> Result<Option<Arc<Repository>>> {
        let open = || {
            Repository::open(top, &self.evaluator.request.paths).map(|found| found.map(Arc::new))
        };
        self.repositories.entry(top.to_owned()).or_insert_with(open).clone()
    }

    /// Makes the ruling on a folder as strict as the strictest path in it, and for a read, keeps the
    /// ruling that would hold if those paths were left out.
    fn restrict(
        &self,
        ruling: &mut Ruling,
        described: &DescribedEffect,
        folder: &str,
        mut restricted: Vec<Restricted>,
    ) {
        if restricted
            .extract_if(.., |found| matches!(found.restriction, Restriction::NotWaived))
            .count()
            > 0
        {
            ruling.need.waived = false;
        }
        restricted.sort_by(|a, b| a.path.cmp(&b.path));
        restricted.dedup_by(|a, b| a.path == b.path);
        let is_read = ruling.need.effect.category == Category::Read;
        if is_read && !restricted.is_empty() && restricted.iter().all(|found| found.path != folder)
        {
            let all: HashSet<_> = restricted.iter().map(|found| found.path.as_str()).collect();
            // Leaving out a folder leaves out all that it holds. A diff is filtered file by file.
            let must_be_named = |path: &&str| {
                described.git.is_some()
                    || !paths::ancestors(path).skip(1).any(|above| all.contains(above))
            };
            let paths = restricted
                .iter()
                .map(|found| found.path.as_str())
                .filter(must_be_named)
                .map(str::to_owned)
                .collect();
            ruling.narrowable =
                Some(Box::new(Narrowable { restricted: paths, without_them: ruling.clone() }));
        }
        ruling.reads_secret |= is_read && restricted.iter().any(|found| found.is_secret);
        let (what, others) =
            (quoted(&ruling.need.effect.to_string()), restricted.len().saturating_sub(1));
        let is_refused = |found: &&Restricted| matches!(found.restriction, Restriction::Refused(_));
        let Some(strictest) = restricted.iter().find(is_refused).or(restricted.first()) else {
            return;
        };
        match &strictest.restriction {
            Restriction::Refused(Refusal { reason, detail }) => {
                let detail =
                    format!("{what} would reach {}, and {detail}", quoted(&strictest.path));
                ruling.refuse(reason.because(detail), strictest.rules.clone());
            }
            Restriction::EachTime(why) => {
                let more =
                    if others > 0 { format!(", and {others} more like it") } else { String::new() };
                ruling.require_signature(format!(
                    "it reaches {} ({why}){more}",
                    quoted(&strictest.path)
                ));
                ruling.rules.clone_from(&strictest.rules);
            }
            Restriction::NotWaived => {}
        }
    }

    fn deletes_for_good(&self, described: &DescribedEffect, path: &str) -> bool {
        let effect = &described.effect;
        effect.category == Category::Delete
            && !moves::is_moved(self.call.effects, described)
            && !self.evaluator.lifts(Safeguard::Permanent, effect)
            && deletion::is_permanent(
                path,
                &self.evaluator.request.paths,
                self.call.made_by_session,
            )
    }

    /// The host cannot look at the files that a service holds. If a rule that goes by a pattern could
    /// keep one of them back, a person has to sign for a read that shows them.
    fn check_remote_files(&self, described: &DescribedEffect, ruling: &mut Ruling) {
        let (Some(Shows::Files), Some(Resource::Item(item))) =
            (described.shows, &described.effect.resource)
        else {
            return;
        };
        for name in self.evaluator.matching_names(Category::Read).unwrap_or_default() {
            let file = Resource::Item(format!("{item}/{}", name.trim_matches('/')));
            let facts = described.effect.facts.clone();
            let read = Effect { facts, ..Effect::new(Category::Read, Some(file), Extent::Itself) };
            let found = self.evaluator.evaluate(&read.into());
            if ruling.refusal.is_none()
                && (found.is_forbidden() || found.insists.len() > ruling.insists.len())
            {
                let rules = listed(found.rules.iter().map(|rule| quoted(rule)));
                return ruling
                    .require_signature(format!("it may show files that {rules} keeps back"));
            }
        }
    }
}
