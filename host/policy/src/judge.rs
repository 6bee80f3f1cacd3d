//! Whether a call may run at all, and whether policy waives or insists on the question.
//!
//! Three things bound a call, in this order: the state directory is out of reach, the account's
//! policy must permit it, and so must the manifest of each project that it belongs to.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::decide::Need;
use countersign_consent::effect::{Category, Effect, Extent};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{listed, quoted, visible};
use countersign_consent::{Json, Reason, Refusal, Result, ensure};
use countersign_disk::paths::{self, PathContext};
use countersign_disk::text_file;

use crate::evaluate::{self, Finding, RuleSet};
use crate::question::Question;
use crate::rules::{Rule, parse};

pub const MANIFEST: &str = ".countersign/manifest.cedar";

pub struct Policy {
    account: RuleSet,
    manifests: Vec<Manifest>,
    state_dir: String,
}

struct Manifest {
    project: String,
    text: String,
    rules: RuleSet,
}

/// Policy's word on one effect.
#[derive(Clone, Debug)]
pub struct Ruling {
    /// The effect, marked each-time if a rule insists.
    pub need: Need,
    /// The rules that decided.
    pub rules: Vec<String>,
    pub refusal: Option<Refusal>,
}

/// The real path of each path literal that holds a link, for a snapshot to pin. A link that is made
/// or turned after a person signs must not widen what a `permit` covers.
pub fn links(snapshot: &Snapshot) -> Result<BTreeMap<String, String>> {
    let mut rules = parse(&snapshot.policies, None)?;
    for (project, text) in &snapshot.manifests {
        rules.extend(parse_manifest(project, text)?);
    }
    let literals = rules.iter().flat_map(|rule| rule.paths());
    let led = literals.map(|path| (path.to_owned(), evaluate::leads_to(path)));
    Ok(led.filter(|(path, real)| path != real).collect())
}

fn parse_manifest(project: &str, text: &str) -> Result<Vec<Rule>> {
    parse(&BTreeMap::from([(format!("{project}/{MANIFEST}"), text.to_owned())]), Some(project))
}

impl Policy {
    pub fn load(snapshot: &Snapshot, state_dir: &Path) -> Result<Self> {
        let manifest = |(project, text): (&String, &String)| {
            let rules = RuleSet::new(parse_manifest(project, text)?, &snapshot.links)?;
            Ok(Manifest { project: project.clone(), text: text.clone(), rules })
        };
        Ok(Self {
            account: RuleSet::new(parse(&snapshot.policies, None)?, &snapshot.links)?,
            manifests: snapshot.manifests.iter().map(manifest).collect::<Result<_>>()?,
            state_dir: paths::fold(&paths::from_command_line(&state_dir.to_string_lossy())?),
        })
    }

    /// One ruling for each effect.
    pub fn judge(&self, question: &Question, effects: &[Effect]) -> Vec<Ruling> {
        let ceilings = self.manifests.iter().filter(|manifest| manifest.governs(question, effects));
        let ceilings: Vec<_> =
            ceilings.map(|manifest| (manifest, manifest.check_unchanged())).collect();
        let writes_a_path = effects.iter().any(|e| {
            e.path().is_some() && matches!(e.category, Category::Create | Category::Update)
        });
        let rule_on = |effect: &Effect| {
            // What is moved can be read at its new place, so a rule against reading it holds too.
            let moved = writes_a_path && effect.category == Category::Delete;
            let found = self.account.evaluate(question, effect, moved);
            let mut ruling = Ruling::of(effect, &found);
            for (manifest, unchanged) in &ceilings {
                let found = manifest.rules.evaluate(question, effect, moved);
                ruling.lower_to(Ruling::of(effect, &found), &manifest.project, unchanged);
            }
            ruling.refusal = self.keep_out(question, effect).err().or(ruling.refusal);
            ruling
        };
        effects.iter().map(rule_on).collect()
    }

    /// What policy leaves to be covered, or its first refusal.
    pub fn needs(&self, question: &Question, effects: &[Effect]) -> Result<Vec<Need>> {
        let rulings = self.judge(question, effects).into_iter();
        rulings.map(|ruling| ruling.refusal.map_or(Ok(ruling.need), Err)).collect()
    }

    fn keep_out(&self, question: &Question, effect: &Effect) -> Result<()> {
        let inside = |path: &str| paths::is_within(&paths::fold(path), &self.state_dir);
        let holds = |path: &str| paths::is_within(&self.state_dir, &paths::fold(path));
        let mut spellings = effect.path().into_iter().chain(effect.typed.as_deref());
        let touches = spellings.any(|path| inside(path) || (effect.extent == Extent::Subtree && holds(path)))
            // Nobody knows what an unknown call does with its text, so none of it may lead there.
            || (effect.category == Category::Unknown && any_path(question.arguments, question.around, &inside));
        let detail = "no call may touch Countersign's state directory, or a subtree that holds it";
        ensure!(!touches, Reason::StateDirectory, detail);
        Ok(())
    }
}

/// Whether any string in the value, taken for a path, really names one that passes the test.
fn any_path(value: &Json, around: &PathContext, test: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Json::Array(items) => items.iter().any(|item| any_path(item, around, test)),
        Json::Object(members) => members.iter().any(|(_, member)| any_path(member, around, test)),
        Json::String(text) if text.len() <= 4096 => {
            let text = text.strip_prefix("file://").unwrap_or(text);
            let mut bases = around.roots.iter().chain([&around.working_directory]);
            bases.any(|base| {
                let whole = paths::absolute(text, Some(base), around.home.as_deref());
                whole.is_some_and(|path| {
                    paths::real(&*around.files, &path).is_ok_and(|f| test(&f.real))
                })
            })
        }
        _ => false,
    }
}

impl Manifest {
    /// A call belongs to a project if its server runs or is rooted there, or if it reaches into it.
    fn governs(&self, question: &Question, effects: &[Effect]) -> bool {
        let project = paths::fold(&self.project);
        let inside = |path: &str| paths::is_within(&paths::fold(path), &project);
        let reaches = |effect: &Effect| {
            effect.path().into_iter().chain(effect.typed.as_deref()).any(|path| {
                inside(path)
                    || (effect.extent == Extent::Subtree
                        && paths::is_within(&project, &paths::fold(path)))
            })
        };
        inside(&question.around.working_directory)
            || question.around.roots.iter().any(|root| inside(root))
            || effects.iter().any(reaches)
    }

    fn check_unchanged(&self) -> Result<()> {
        let path = Path::new(&self.project).join(MANIFEST);
        // A pipe in its place would never finish being read.
        let unchanged =
            path.is_file() && text_file::read(&path).is_ok_and(|text| text == self.text);
        let detail = format!(
            "{} is missing or has been edited since it was trusted. A person must look at it and run \
             `countersign trust`.",
            path.display()
        );
        ensure!(unchanged, Reason::ManifestChanged, visible(&detail));
        Ok(())
    }
}

impl Ruling {
    fn of(effect: &Effect, found: &Finding) -> Self {
        let rule_names = |names: &[String]| listed(names.iter().map(|name| quoted(name)));
        let what = || quoted(&effect.to_string());
        let (rules, refusal) = if let Some(error) = &found.error {
            let detail =
                format!("{error}. A person must mend the rule and run `countersign trust`.");
            (Vec::new(), Some(Reason::PolicyError.because(visible(&detail))))
        } else if !found.forbids.is_empty() {
            let detail = format!("{} is forbidden by {}", what(), rule_names(&found.forbids));
            (found.forbids.clone(), Some(Reason::PolicyForbids.because(detail)))
        } else if !found.permitted {
            (
                Vec::new(),
                Some(Reason::PolicyNoPermit.because(format!("no rule permits {}", what()))),
            )
        } else if !found.insists.is_empty() {
            (found.insists.clone(), None)
        } else {
            (found.permits.clone(), None)
        };
        let mut effect = effect.clone();
        if effect.each_time.is_none() && !found.insists.is_empty() {
            effect.each_time = Some(format!("the rule {} insists", rule_names(&found.insists)));
        }
        let waived = found.waived && effect.is_eligible();
        Self { need: Need { effect, waived }, rules, refusal }
    }

    /// Takes what is stricter in a manifest's ruling, and nothing else.
    fn lower_to(&mut self, ceiling: Self, project: &str, unchanged: &Result<()>) {
        if self.refusal.is_some() {
            return;
        }
        let forbids = |Refusal { detail, .. }| {
            Reason::ManifestForbids
                .because(format!("in the manifest of {}, {detail}", quoted(project)))
        };
        self.refusal = unchanged.clone().err().or(ceiling.refusal.map(forbids));
        let insists =
            self.need.effect.each_time.is_none() && ceiling.need.effect.each_time.is_some();
        if insists {
            self.need = Need { effect: ceiling.need.effect, waived: false };
        }
        if insists || self.refusal.is_some() {
            self.rules = ceiling.rules;
        }
    }
}
