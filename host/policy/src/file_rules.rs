//! What policy says about whole trees of files, for a run to turn into mounts.
//!
//! A project has too many files to ask Cedar about each. But a rule can tell two paths apart only by the
//! places that it names and the strings that it compares them with. So paths that are alike in those
//! ways share one answer.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::run::{SERVER, START};
use countersign_consent::{Refusal, Result};
use countersign_disk::git;
use countersign_disk::paths::{self, PathContext};

use crate::evaluator::EffectEvaluator;
use crate::lists::{PROTECTED, SECRET};
use crate::name_test::NameTest;
use crate::policy::Policy;
use crate::request::{PolicyRequest, WhoCanNarrow};
use crate::rule_set::leads_to;
use crate::ruling::Ruling;
use crate::safeguards::{self, Safeguard};

pub struct FileRules {
    evaluator: EffectEvaluator,
    /// Every path that a rule names, folded.
    named: HashSet<String>,
    tests: BTreeSet<NameTest>,
    known: HashMap<Likeness, Arc<Rulings>>,
}

/// All that the rules can tell about a path.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    is_folder: bool,
    /// The nearest place at or above it that a rule names, and whether it is that place.
    place: Option<(String, bool)>,
    tests_passed: Vec<bool>,
}

/// The person's rules on one path, without the built-in safeguards.
pub struct Rulings {
    read: Ruling,
    create: Ruling,
    update: Ruling,
    delete: Ruling,
}

/// Why a file is on the list of protected files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// Its content can run on this machine, outside the gate.
    RunsHere,
    /// It is a CI definition, and acts only once it has been pushed.
    ActsOncePushed,
}

impl Policy {
    /// The rules on the files in `folders`, as they apply to this actor in a run. Mounts outlast
    /// whatever the session goes on to read, so a rule on its history is taken at its strictest.
    pub fn file_rules(
        self: &Arc<Self>,
        actor: &str,
        paths: PathContext,
        folders: &[String],
    ) -> Result<FileRules> {
        let request = PolicyRequest {
            actor: actor.to_owned(),
            server: SERVER.to_owned(),
            tool: START.to_owned(),
            history: Arc::default(),
            paths,
            who_can_narrow: WhoCanNarrow::Host,
        };
        let reads: Vec<_> = folders.iter().map(|path| effect(Category::Read, path, true)).collect();
        let evaluator = EffectEvaluator::new(
            &self.for_any_session()?,
            request,
            &reads.iter().collect::<Vec<_>>(),
        );
        let (mut named, mut tests) = (HashSet::new(), BTreeSet::new());
        for (rules, aliases) in evaluator.rule_sets() {
            named.extend(rules.named_paths(aliases));
            tests.extend(rules.name_tests.iter().cloned());
        }
        if !tests.is_empty() {
            tests.extend([SERVER, START].map(NameTest::exact));
        }
        Ok(FileRules { evaluator, named, tests, known: HashMap::new() })
    }
}

fn effect(category: Category, path: &str, is_folder: bool) -> Effect {
    let extent = if is_folder { Extent::Subtree } else { Extent::Itself };
    Effect::new(category, Some(Resource::Path(path.to_owned())), extent)
}

impl FileRules {
    pub fn rulings(&mut self, path: &str, is_folder: bool) -> Arc<Rulings> {
        let likeness = self.likeness(path, is_folder);
        let evaluator = &self.evaluator;
        let ruling = |category| evaluator.by_rules(&effect(category, path, is_folder), false).0;
        let rulings = self.known.entry(likeness).or_insert_with(|| {
            Arc::new(Rulings {
                read: ruling(Category::Read),
                create: ruling(Category::Create),
                update: ruling(Category::Update),
                delete: ruling(Category::Delete),
            })
        });
        rulings.clone()
    }

    /// As [`Self::rulings`], where a refusal has to name this very path.
    pub fn fresh_rulings(&mut self, folder: &str) -> Arc<Rulings> {
        self.known.remove(&self.likeness(folder, true));
        self.rulings(folder, true)
    }

    fn likeness(&self, path: &str, is_folder: bool) -> Likeness {
        let folded = paths::fold(path);
        let is_named = |place: &&str| self.named.contains(*place);
        let place =
            if self.named.is_empty() { None } else { paths::ancestors(&folded).find(is_named) };
        let mut tests_passed = Vec::new();
        if !self.tests.is_empty() {
            let mut spellings = vec![path.to_owned()];
            spellings.extend((folded != path).then(|| folded.clone()));
            for (_, aliases) in self.evaluator.rule_sets() {
                spellings.extend(aliases.iter().filter_map(|alias| alias.respell(&folded)));
            }
            if is_folder {
                let children: Vec<_> = spellings.iter().map(|top| paths::join(top, "*")).collect();
                spellings.extend(children);
            }
            for spelling in &spellings {
                let name = spelling.rsplit('/').next().unwrap_or_default();
                let results = |test: &NameTest| [test.passes(spelling), test.passes(name)];
                tests_passed.extend(self.tests.iter().flat_map(results));
            }
        }
        let place = place.map(|place| (place.to_owned(), place == folded));
        Likeness { is_folder, place, tests_passed }
    }

    /// Whether a rule names a place beneath this folder that it may treat more strictly.
    pub fn names_a_place_in(&self, folder: &str) -> bool {
        !self.evaluator.exceptions_beneath(folder).is_empty()
    }

    /// Whether a rule could keep back a file anywhere in this folder, for its name.
    pub fn restricts_by_name_in(&self, folder: &str) -> bool {
        self.evaluator.rule_sets().any(|(rules, _)| rules.restricts_reads_by_name_in(folder))
    }

    /// A quick test. A file is on neither list unless its own name passes, or that of a folder above it.
    pub fn may_be_listed(name: &str) -> bool {
        let name = paths::fold_case(name);
        SECRET.has_pattern_ending_in(&name) || PROTECTED.has_pattern_ending_in(&name)
    }

    pub fn is_secret(&self, path: &str) -> bool {
        SECRET.kind_of(path, &self.evaluator.request.paths).is_some()
            && !self.evaluator.lifts(Safeguard::Secret, &effect(Category::Read, path, false))
    }

    /// Packages ship their authors' editor settings and the like, so nothing in a folder of
    /// dependencies is protected by its name, apart from git's stores.
    pub fn protection(&self, path: &str) -> Option<Protection> {
        let context = &self.evaluator.request.paths;
        let protection = if safeguards::is_named_git_store(path) {
            Protection::RunsHere
        } else if SECRET.is_dependency(path, context) {
            return None;
        } else if PROTECTED.has_kind_that_runs_here(path) {
            Protection::RunsHere
        } else {
            PROTECTED.kind_of(path, context).map(|_| Protection::ActsOncePushed)?
        };
        (!self.lifts_protection(path)).then_some(protection)
    }

    pub fn lifts_protection(&self, path: &str) -> bool {
        self.evaluator.lifts(Safeguard::Protected, &effect(Category::Update, path, false))
    }

    /// Whether a link at this path would decide where a protected file is, as `.github` does for
    /// `.github/hooks`.
    pub fn is_above_protected_names(&self, path: &str) -> bool {
        PROTECTED.has_pattern_continuing(path)
            && !SECRET.is_dependency(path, &self.evaluator.request.paths)
            && !self.lifts_protection(path)
    }

    /// The protected places that no name gives away: where git's configuration leads, and where
    /// protected links lead. Each is as it is named, with its links not yet followed.
    ///
    /// A nested repository whose configuration git cannot read is passed over, since git would then run
    /// none of its hooks either.
    pub fn hidden_protected_places(&self, nested_repositories: &[String]) -> Result<Vec<String>> {
        let context = &self.evaluator.request.paths;
        let found = safeguards::hidden_protected_places(std::iter::empty(), context)?;
        let mut places: Vec<_> = found.into_iter().map(|place| place.named).collect();
        let config = |folder: &String| git::Config::read(folder, context.home.as_deref()).ok();
        let configs = nested_repositories.iter().filter_map(config);
        places.extend(configs.flat_map(|config| config.start_up_paths()));
        places.retain(|place| !self.lifts_protection(&leads_to(&*context.files, place)));
        Ok(places)
    }
}

impl Rulings {
    fn writes(&self) -> [&Ruling; 3] {
        [&self.create, &self.update, &self.delete]
    }

    pub fn read_refusal(&self) -> Option<&Refusal> {
        self.read.refusal.as_ref()
    }

    /// Whether reading is refused for more than the lack of a `permit`.
    pub fn forbids_reading(&self) -> bool {
        self.read.is_forbidden()
    }

    /// The refusals of creating, updating and deleting.
    pub fn write_refusals(&self) -> Vec<&Refusal> {
        self.writes().into_iter().filter_map(|ruling| ruling.refusal.as_ref()).collect()
    }

    /// Whether this path has to be hidden in a folder that may be read under `top`.
    pub fn hides(&self, top: &Self) -> bool {
        is_newly_refused(&self.read, &top.read) || newly_insists(&self.read, &top.read)
    }

    /// Whether this path has to be read-only in a folder that may be written under `top`. A rule that
    /// only asks about creating or deleting does not go that far, and is among [`Self::each_time_rules`].
    pub fn makes_read_only(&self, top: &Self) -> bool {
        let mut pairs = self.writes().into_iter().zip(top.writes());
        pairs.any(|(ruling, top)| is_newly_refused(ruling, top))
            || newly_insists(&self.update, &top.update)
    }

    /// Whether this path may be made as freely as any other in the folder.
    pub fn allows_creating(&self, top: &Self) -> bool {
        !is_newly_refused(&self.create, &top.create) && !newly_insists(&self.create, &top.create)
    }

    /// The rules that would have a person asked each time or past a limit, if this path were left open.
    pub fn each_time_rules(&self, with_writes: bool) -> impl Iterator<Item = &String> {
        let writes = self.writes().into_iter().filter(move |_| with_writes);
        writes.chain([&self.read]).flat_map(|ruling| {
            let insisting = ruling.rules.iter().filter(|_| !ruling.insists.is_empty());
            insisting.chain(ruling.limits.iter().map(|charge| &charge.limit.rule))
        })
    }
}

fn is_newly_refused(ruling: &Ruling, top: &Ruling) -> bool {
    ruling.is_forbidden() || (ruling.refusal.is_some() && top.refusal.is_none())
}

fn newly_insists(ruling: &Ruling, top: &Ruling) -> bool {
    ruling.insists.iter().any(|why| !top.insists.contains(why))
}
