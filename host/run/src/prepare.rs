//! Working out a run's plan, before anything is shown, signed or started.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;

use countersign_checkpoints::Checkpoints;
use countersign_confine::{Bubblewrap, Mount};
use countersign_consent::Result;
use countersign_consent::credentials::{Masked, masked_command};
use countersign_consent::grant::Terms;
use countersign_disk::paths::PathContext;
use countersign_disk::project::{TERMS_RECORD, private_folder};
use countersign_disk::run_lock;
use countersign_gate::explain::DEFAULT_ACTOR;
use countersign_gate::{Gate, Launch};
use countersign_policy::{FileRules, Policy};

use crate::context::{Context, CoveredFiles};
use crate::files::{Guard, Holding, Survey};
use crate::folders::Folders;
use crate::layout::Mounts;
use crate::network::PublishedPorts;
use crate::plan::{Plan, RestrictedPath};
use crate::profiles::{self, Needs};
use crate::request::Request;
use crate::{git, policy_checks, private_record, servers};

/// A run that is ready to be signed for.
pub struct Run {
    pub(crate) context: Arc<Context>,
    /// The policy that the plan was made under.
    pub(crate) policy: Arc<Policy>,
    pub(crate) checkpoints: Checkpoints,
    pub(crate) published: PublishedPorts,
    pub(crate) _lock: Option<File>,
}

impl Run {
    pub fn prepare(request: Request) -> Result<Self> {
        let bubblewrap = Bubblewrap::find()?;
        let folders = Folders::of(&request)?;
        let state_directory = &request.state_directory;
        let mut checkpoints = Checkpoints::open(state_directory, &folders.project)?;
        let pending_check = checkpoints.begin_check();
        let mut needs = profiles::needs(&profiles::Request {
            command: &request.command,
            project: &folders.project,
            directory: &request.working_directory,
            home: &folders.home,
            ever_writable: &folders.ever_writable,
            state: state_directory,
            environment: &request.environment,
        })?;
        let actor = request.actor.clone().or(needs.actor.clone());
        let actor = actor.unwrap_or_else(|| DEFAULT_ACTOR.to_owned());
        let covered_files = Arc::new(CoveredFiles {
            project: folders.project.clone(),
            state_directory: state_directory.clone(),
            guard: Default::default(),
            model_services: needs.model_services.clone(),
        });
        let launch = Launch {
            home: state_directory.clone(),
            actor: actor.clone(),
            token: None,
            agent_token: None,
        };
        let gate = Arc::new(Gate::for_run(launch, covered_files.clone()));
        let policy = gate.policy()?;

        let mut rules = file_rules(&policy, &actor, &folders)?;
        let is_project_writable = policy_checks::check_folders(&mut rules, &folders)?;
        let command_rules = policy.command_rules(&actor, &folders.project);
        policy_checks::check_commands(&command_rules.forbids)?;
        let rules_on_facts = policy.fact_rules_on_files(&actor, &folders.project);
        let sites = policy_checks::permitted_sites(&gate, &request.sites, &needs.sites)?;
        policy_checks::check_project_sites(&needs.project_sites, &sites)?;
        needs.drop_copies_of(|path| rules.rulings(path, false).forbids_reading());

        let private_folder = private_folder(state_directory, &folders.project);
        let lock = (!request.is_dry).then(|| run_lock::take(&private_folder, &folders.project));
        let lock = lock.transpose()?;
        let published = PublishedPorts::bind(if request.is_dry { &[] } else { &request.publish })?;
        let mut mounts = Mounts::choose(&needs, &folders, &mut rules, &private_folder);
        let (mut write, mut read) = (folders.writable.clone(), folders.readable.clone());
        if !is_project_writable {
            mounts.project[0] = Mount::read_only(&folders.project);
            read.insert(0, write.remove(0));
        }
        let repository = git::open(&folders.project, &write)?;
        if let Some(repository) = &repository {
            mounts.git = git::mounts(repository, &private_folder, is_project_writable);
        }
        let snapshot = gate.snapshot()?;
        let servers = servers::plan(&request, &folders, &needs, &mounts, &snapshot, &mut rules)?;
        let mut survey = Survey::new(rules, &mounts.roots(), mounts.points(), state_directory);
        if !request.is_dry {
            survey.watch()?;
        }
        survey.scan()?;
        let mut exposed_history = Vec::new();
        if let Some(repository) = &repository {
            git::reveal_tracked(repository, &mut survey)?;
            exposed_history = git::exposed_history(
                repository,
                &mut survey,
                &folders.project,
                &private_folder,
                request.expose_history,
            )?;
        }

        let restricted: Vec<_> = survey.restricted().map(RestrictedPath::of).collect();
        checkpoints.hide(survey.hidden());
        let (variables, credentials) = variables(&request, &needs);
        let mut sign_in = mounts.among(needs.sign_in.iter());
        sign_in.extend(needs.copied_credentials().cloned());
        let plan = Plan {
            command: masked_command(&needs.command),
            project: folders.project.clone(),
            directory: request.working_directory.clone(),
            home: folders.home.clone(),
            actor,
            lasts: request.lasts.unwrap_or(snapshot.settings.grant_ttl),
            profiles: needs.profiles.clone(),
            write,
            read,
            toolchains: mounts.among(needs.toolchains.iter().chain(&needs.settings)),
            sign_in,
            mounts: mounts.all(),
            restricted,
            sites,
            publish: request.publish.clone(),
            variables,
            credentials,
            servers,
            user_namespaces: needs.user_namespaces,
            exposed_history,
            unenforced_rules: survey
                .unenforced_rules()
                .iter()
                .cloned()
                .chain(command_rules.each_time)
                .collect(),
            rules_on_facts,
            checkpoint_leaves_out: checkpoints.check(pending_check)?,
        };
        policy_checks::check_program(&gate, plan.program())?;

        let holding =
            Holding { folder: private_folder.join("set-aside"), bubblewrap: bubblewrap.clone() };
        let guard = Arc::new(Guard::new(survey, holding)?);
        covered_files.guard.get_or_init(|| guard.clone());
        let (git, reports, ending) = Default::default();
        let context = Context {
            request,
            folders,
            plan,
            needs,
            gate,
            bubblewrap,
            mounts,
            guard,
            private_folder,
            repository,
            git,
            reports,
            ending,
        };
        Ok(Self { context: Arc::new(context), policy, checkpoints, published, _lock: lock })
    }

    pub fn plan(&self) -> &Plan {
        &self.context.plan
    }

    /// Opens the run's session, and returns the grant for the person to sign.
    pub fn terms(&self) -> Result<Terms> {
        let shown = self.plan().shown_terms();
        let terms = self.plan().grant(&*self.context.gate.session()?, &shown);
        terms.check()?;
        private_record::write(&self.context.private_folder, TERMS_RECORD, &shown)?;
        Ok(terms)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if !self.context.request.is_dry {
            self.context.gate.close();
        }
    }
}

pub(crate) fn file_rules(
    policy: &Arc<Policy>,
    actor: &str,
    folders: &Folders,
) -> Result<FileRules> {
    let roots: Vec<_> = folders.all().cloned().collect();
    let paths = PathContext {
        home: Some(folders.home.clone()),
        working_directory: folders.project.clone(),
        ..PathContext::here(roots.clone())
    };
    policy.file_rules(actor, paths, &roots)
}

/// The names of the person's variables that the agent gets, and of those that hold credentials.
fn variables(request: &Request, needs: &Needs) -> (Vec<String>, Vec<String>) {
    let allowed = needs.environment.keys().chain(needs.client_environment.keys());
    let names: BTreeSet<_> = allowed.chain(&request.variables).collect();
    let passed = names.into_iter().filter_map(|name| request.environment.get_key_value(name));
    let (mut all, mut credentials) = (Vec::new(), Vec::new());
    for (name, value) in passed {
        all.push(name.clone());
        let is_clients_secret = needs.client_environment.contains_key(name)
            && Masked::hides_any(&[Masked::setting(name, value)]);
        if request.variables.contains(name) || is_clients_secret {
            credentials.push(name.clone());
        }
    }
    (all, credentials)
}
