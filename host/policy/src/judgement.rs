//! Judging a whole call: each effect on its own resource, and then on what it reaches beneath that.

use std::collections::HashMap;
use std::sync::Arc;

use countersign_consent::effect::{
    Category, DescribedEffect, Effect, Extent, Resource, Shows, is_move,
};
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Json, Refusal, Result};
use countersign_disk::contents::FileVersion;
use countersign_disk::git::{Repository, Store};
use countersign_disk::paths::{self, Kind};

use crate::judge::Judge;
use crate::policy::Policy;
use crate::question::{Narrowing, Question};
use crate::restriction::{Folder, Restricted, Restriction};
use crate::ruling::{Narrowable, Ruling};
use crate::safeguards::Safeguard;
use crate::{arguments, deletion, repositories, walk};

/// What a call would do.
pub struct Description<'a> {
    pub effects: &'a [DescribedEffect],
    /// Arguments that no plugin accounts for. They are searched for paths, which may be relative to
    /// any of `bases`.
    pub unexplained: &'a [&'a Json],
    pub bases: &'a [String],
    /// Whether the agent sends input beside the arguments, such as answers to the server's questions.
    pub has_input: bool,
    pub made_by_session: &'a dyn Fn(&FileVersion) -> bool,
}

pub struct Judgement {
    /// One for each effect, and one more for each repository that an effect leads to.
    pub rulings: Vec<Ruling>,
    /// For a provider's read, which asks about each file as it comes to it.
    pub restricted: RestrictedFiles,
}

/// Whether the file at this real path is restricted, given the folder above it that the call reads.
pub type RestrictedFiles = Arc<dyn Fn(&str) -> bool + Send + Sync>;

impl Policy {
    pub fn judge(self: &Arc<Self>, question: Question, call: &Description) -> Judgement {
        let effects: Vec<_> = call.effects.iter().map(|described| &described.effect).collect();
        let judge = Judge::new(self, question, &effects);
        let mut judging =
            Judging { judge: &judge, call, repositories: HashMap::new(), elsewhere: Vec::new() };
        let mut rulings: Vec<_> = call.effects.iter().map(|effect| judging.rule(effect)).collect();
        let is_folder_read = |(described, _): &(DescribedEffect, Ruling)| {
            described.effect.category == Category::Read
                && described.effect.extent == Extent::Subtree
        };
        let folders: Vec<_> =
            call.effects.iter().cloned().zip(rulings.clone()).filter(is_folder_read).collect();
        rulings.extend(judging.elsewhere);
        let forbidden = call
            .unexplained
            .iter()
            .find_map(|value| arguments::forbidden_path(&judge, value, call.bases));
        if let (Some((refusal, rules)), Some(ruling)) = (forbidden, rulings.last_mut()) {
            ruling.refuse(refusal, rules);
            ruling.narrowable = None;
        }
        Judgement {
            rulings,
            restricted: Arc::new(move |path| is_restricted(&judge, &folders, path)),
        }
    }
}

fn is_restricted(judge: &Judge, folders: &[(DescribedEffect, Ruling)], path: &str) -> bool {
    folders.iter().any(|(described, ruling)| {
        let top = described.effect.path().filter(|top| paths::is_within(path, top));
        top.is_some_and(|top| {
            let folder = Folder { judge, path: top, described, ruling };
            folder.restriction(&folder.effect_on(path, judge.kind_at(path))).is_some()
        })
    })
}

struct Judging<'a> {
    judge: &'a Judge,
    call: &'a Description<'a>,
    /// By the top of the working tree, since several effects of a call are often on one repository.
    repositories: HashMap<String, Result<Option<Arc<Repository>>>>,
    /// Rulings on the other repositories that the call's effects lead to.
    elsewhere: Vec<Ruling>,
}

impl Judging<'_> {
    fn rule(&mut self, described: &DescribedEffect) -> Ruling {
        let mut ruling = self.judge.rule(described);
        if self.call.has_input && !self.judge.lifts(Safeguard::Input, &described.effect) {
            ruling.apply(
                Safeguard::Input,
                "it sends the server input that no plugin has described".to_owned(),
            );
        }
        let Some(path) = described.effect.path() else {
            self.check_remote_files(described, &mut ruling);
            return ruling;
        };
        if ruling.refusal.is_some() {
            return ruling;
        }
        match self.restricted_by(described, path, &mut ruling) {
            Ok(restricted) => self.restrict(&mut ruling, path, restricted),
            Err(refusal) => ruling.refuse(refusal, Vec::new()),
        }
        if self.deletes_for_good(&described.effect, path) {
            ruling.apply(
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
        let (judge, effect) = (self.judge, &described.effect);
        if let Some(operation) = &described.git
            && let Some(repository) = self.repository(repositories::work_tree(path))?
        {
            if let Some(why) = repositories::runs_commands(&repository, described) {
                ruling.insist(why);
            }
            if let Store::Foreign(other) = &repository.store {
                let there = Effect::new(
                    effect.category,
                    Some(Resource::Path(other.clone())),
                    effect.extent,
                );
                self.elsewhere
                    .push(judge.rule(&DescribedEffect { effect: there, ..described.clone() }));
            }
            return repositories::restricted_in(
                Folder { judge, path, described, ruling },
                &repository,
                operation,
            );
        }
        if effect.extent == Extent::Itself {
            return Ok(Vec::new());
        }
        let folder = Folder { judge, path, described, ruling };
        let named = judge.exceptions_beneath(path).into_iter();
        let named =
            named.filter_map(|place| folder.restriction(&folder.effect_on(&place, Kind::Folder)));
        if effect.category != Category::Read {
            // A write could make a place that a rule names, so those count whether or not they exist.
            let held = self.sources(path).flat_map(|source| walk::restricted_in(folder, source));
            return Ok(named.chain(held).collect());
        }
        Ok(match judge.question.narrowing {
            // The host leaves the rest out as it reads. A grant may cover what is merely not waived.
            Narrowing::ByHost => {
                named.filter(|found| matches!(found.restriction, Restriction::NotWaived)).collect()
            }
            _ if judge.question.paths.files.is_real() => walk::restricted_in(folder, path),
            // An author's case need not describe the folders that the policy names.
            _ => named.chain(walk::restricted_in(folder, path)).collect(),
        })
    }

    /// The folders whose entries a write of this one reaches: itself, and any that is moved or copied.
    fn sources<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a str> {
        let effects = self.call.effects.iter().map(|described| &described.effect);
        let read = effects.filter(|e| e.category == Category::Read && e.extent == Extent::Subtree);
        read.filter_map(Effect::path).filter(move |source| *source != path).chain([path])
    }

    fn repository(&mut self, top: &str) -> Result<Option<Arc<Repository>>> {
        let open =
            || Repository::open(top, &self.judge.question.paths).map(|found| found.map(Arc::new));
        self.repositories.entry(top.to_owned()).or_insert_with(open).clone()
    }

    /// Makes the ruling on a folder as strict as the strictest path in it, and for a read, keeps the
    /// ruling that would hold if those paths were left out.
    fn restrict(&self, ruling: &mut Ruling, folder: &str, mut restricted: Vec<Restricted>) {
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
            let paths = restricted.iter().map(|found| found.path.clone()).collect();
            ruling.narrowable =
                Some(Box::new(Narrowable { restricted: paths, without_them: ruling.clone() }));
        }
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
                ruling.insist(format!("it reaches {} ({why}){more}", quoted(&strictest.path)));
                ruling.rules.clone_from(&strictest.rules);
            }
            Restriction::NotWaived => {}
        }
    }

    fn deletes_for_good(&self, effect: &Effect, path: &str) -> bool {
        effect.category == Category::Delete
            && !is_move(self.call.effects.iter().map(|described| &described.effect))
            && !self.judge.lifts(Safeguard::Permanent, effect)
            && deletion::is_permanent(path, &self.judge.question.paths, self.call.made_by_session)
    }

    /// The host cannot look at the files that a service holds. If a rule that goes by a pattern could
    /// keep one of them back, a person has to sign for a read that shows them.
    fn check_remote_files(&self, described: &DescribedEffect, ruling: &mut Ruling) {
        let (Some(Shows::Files), Some(Resource::Item(item))) =
            (described.shows, &described.effect.resource)
        else {
            return;
        };
        for name in self.judge.matching_names(Category::Read).unwrap_or_default() {
            let file = Resource::Item(format!("{item}/{}", name.trim_matches('/')));
            let found =
                self.judge.rule(&Effect::new(Category::Read, Some(file), Extent::Itself).into());
            if ruling.refusal.is_none()
                && (found.is_forbidden() || found.insists.len() > ruling.insists.len())
            {
                let rules = listed(found.rules.iter().map(|rule| quoted(rule)));
                return ruling.insist(format!("it may show files that {rules} keeps back"));
            }
        }
    }
}
