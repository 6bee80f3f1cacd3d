//! What the gate would make of a call, for authors. Nothing is run, recorded or granted, so this takes
//! plugins and policies that nobody has trusted, and needs no installation.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_components::{Plugin, Runtime, bundled, names_a_component, read_component};
use countersign_consent::effect::Effect;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Json, Reason, Refusal, Result};
use countersign_disk::text_file;
use countersign_ledger::{StateDir, Store};
use countersign_policy as policy;
use countersign_policy::{Policy, Preset, Question, Ruling};
use serde::Serialize;

use crate::Call;
use crate::classify::Classifier;
use crate::server::Binding;

/// The actor of a call that names none.
pub const DEFAULT_ACTOR: &str = "agent";

countersign_consent::words! {
    /// From the weakest to the strictest.
    Verdict {
        Allow = "allow",
        Ask = "ask",
        Refuse = "refuse",
    }
}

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
}

#[derive(Clone, Debug, Serialize)]
pub struct Explained {
    #[serde(flatten)]
    pub effect: Effect,
    pub verdict: Verdict,
    /// Whether a grant or a waiver could cover it.
    pub grantable: bool,
    pub rules: Vec<String>,
}

/// Plugins and policies as an author has them: trusted, bundled, or just files.
pub struct Workbench {
    home: PathBuf,
    store: Option<Store>,
    sandbox: Runtime,
    /// The snapshot in force; before `init`, the `strict` preset.
    pub snapshot: Arc<Snapshot>,
}

impl Workbench {
    pub fn open(home: &Path) -> Result<Self> {
        let store = match Store::open(home) {
            Err(refusal) if refusal.reason == Reason::NotInitialized => None,
            opened => Some(opened?),
        };
        let snapshot = match &store {
            Some(store) => store.read(|tx| tx.snapshot())?,
            None => Arc::new(Snapshot { policies: Preset::Strict.files(), ..Snapshot::default() }),
        };
        let sandbox =
            Runtime::new(store.as_ref().map(|store| store.dir().path().join(StateDir::CACHE)))?;
        Ok(Self { home: home.to_owned(), store, sandbox, snapshot })
    }

    /// Takes a file's path, or the name of a trusted or else a bundled plugin.
    pub fn plugin(&self, given: &str) -> Result<Arc<Plugin>> {
        let bytes = match self.store.as_ref().zip(self.snapshot.plugins.get(given)) {
            _ if names_a_component(given) => read_component(Path::new(given))?,
            Some((store, digest)) => {
                read_component(&store.dir().path().join(StateDir::trusted_file(digest)))?
            }
            None => bundled::plugin(given).ok_or_else(|| self.no_such_plugin(given))?.to_vec(),
        };
        self.sandbox.load(given, &bytes).map(Arc::new)
    }

    /// A server's name and classifier. A trusted name brings whatever is not given.
    pub fn server(
        &self,
        name: Option<&str>,
        plugins: Vec<String>,
        roots: Vec<String>,
    ) -> Result<(String, Classifier)> {
        let mut config =
            name.and_then(|name| self.snapshot.servers.get(name)).cloned().unwrap_or_default();
        if !plugins.is_empty() {
            (config.plugins, config.categorizers) = (plugins, Vec::new());
        }
        if !roots.is_empty() {
            config.roots = roots;
        }
        let first =
            config.plugins.first().and_then(|plugin| Path::new(plugin).file_stem()?.to_str());
        let name = name.or(first).unwrap_or("server").to_owned();
        let binding = Binding::new(&name, &config, &|plugin| self.plugin(plugin))?;
        Ok((name, binding.classifier))
    }

    fn no_such_plugin(&self, given: &str) -> Refusal {
        let bundled = bundled::PLUGINS.iter().map(|(name, _)| *name);
        let known: std::collections::BTreeSet<_> =
            bundled.chain(self.snapshot.plugins.keys().map(String::as_str)).collect();
        let detail = format!(
            "there is no plugin {}. Give a `.wasm` file, or one of {}.",
            quoted(given),
            listed(known)
        );
        Reason::PluginInvalid.because(detail)
    }

    /// The policy in force, or the one in a folder of Cedar files.
    pub fn policy(&self, folder: Option<&Path>) -> Result<Policy> {
        let Some(folder) = folder else { return Policy::load(&self.snapshot, &self.home) };
        let mut snapshot =
            Snapshot { policies: text_file::read_policies(folder)?, ..Snapshot::default() };
        snapshot.links = policy::links(&snapshot)?;
        self.policy_of(&snapshot)
    }

    /// The policy of a snapshot that nobody has signed.
    pub fn policy_of(&self, snapshot: &Snapshot) -> Result<Policy> {
        Policy::load(snapshot, &self.home)
    }
}

/// Who calls which tool, with what.
pub struct Example<'a> {
    pub actor: &'a str,
    pub server: &'a str,
    pub tool: &'a str,
    pub arguments: &'a Json,
}

pub fn explain(classifier: &Classifier, policy: &Policy, example: &Example) -> Explanation {
    let Example { actor, server, tool, .. } = *example;
    let mut arguments = example.arguments.clone();
    arguments.remove(Call::GRANT_SCOPE);
    let question =
        Question { actor, server, tool, arguments: &arguments, around: classifier.surroundings() };
    match classifier.examine(tool, &arguments).effects() {
        Ok(effects) => Explanation::of(policy.judge(&question, &effects)),
        Err(refusal) => Explanation::refused(refusal),
    }
}

impl Explanation {
    pub fn of(rulings: Vec<Ruling>) -> Self {
        let refusal = rulings.iter().find_map(|ruling| ruling.refusal.clone());
        let explained = |Ruling { need, rules, refusal }| Explained {
            verdict: match refusal {
                Some(_) => Verdict::Refuse,
                None if need.waived => Verdict::Allow,
                None => Verdict::Ask,
            },
            grantable: need.effect.is_eligible(),
            effect: need.effect,
            rules,
        };
        Self::new(refusal, rulings.into_iter().map(explained).collect())
    }

    /// Of a call that was refused before policy had a say.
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
        Self { verdict, reason, detail, rules, effects }
    }
}
