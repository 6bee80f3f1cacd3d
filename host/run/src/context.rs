//! What the parts of a run share.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use countersign_confine::{BINARY, Bubblewrap, Layout, Mount, Sandbox, Stream};
use countersign_consent::effect::{Category, Effect};
use countersign_consent::site::Site;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_gate::{Confinement, Gate};
use countersign_private_git::{PrivateGit, Repository};
use parking_lot::Mutex;

use crate::agent_protocol::{SOCKET_PATH, SOCKET_VARIABLE};
use crate::files::{Access, Guard};
use crate::folders::Folders;
use crate::layout::Mounts;
use crate::plan::Plan;
use crate::profiles::Needs;
use crate::request::Request;
use crate::{page, private_mounts};

/// The most lines that the summary of a run may have.
const MAX_REPORTS: usize = 100;

pub(crate) struct Context {
    pub(crate) request: Request,
    pub(crate) folders: Folders,
    pub(crate) plan: Plan,
    pub(crate) needs: Needs,
    pub(crate) gate: Arc<Gate>,
    pub(crate) bubblewrap: Bubblewrap,
    pub(crate) mounts: Mounts,
    pub(crate) guard: Arc<Guard>,
    /// Where the project's caches, git directory and checkpoints are kept.
    pub(crate) private_folder: PathBuf,
    pub(crate) repository: Option<Repository>,
    /// Set when the run starts, if the project has a repository.
    pub(crate) git: OnceLock<PrivateGit>,
    pub(crate) reports: Mutex<Vec<String>>,
    /// Set once the run is over: to the cause, unless the command exited by itself.
    pub(crate) ending: OnceLock<Option<Refusal>>,
}

/// A sandbox for a server or an elevated command.
pub(crate) struct SandboxOptions {
    /// Whether it has the project, covered and watched as the agent's is.
    pub(crate) with_project: bool,
    /// Hidden files that it may read.
    pub(crate) revealed: Vec<String>,
    pub(crate) mounts: Vec<Mount>,
    /// The source of its home folder, in the private folder. Without one it has an empty home.
    pub(crate) home: Option<String>,
    /// Added to the variables that every sandbox has.
    pub(crate) environment: BTreeMap<String, String>,
    pub(crate) directory: String,
    pub(crate) streams: [OwnedFd; 3],
}

impl Context {
    /// The agent's sandbox, with nothing running in it yet.
    pub(crate) fn agent_sandbox(
        &self,
        variables: BTreeMap<String, String>,
        streams: [Stream; 3],
    ) -> Result<Arc<Sandbox>> {
        private_mounts::refresh_home(&self.private_folder, &self.needs)?;
        private_mounts::write_shared_copies(&self.private_folder, &self.needs)?;
        private_mounts::prepare(&self.private_folder, &self.plan.mounts)?;
        let mut environment = self.needs.client_environment.clone();
        let passed =
            |name: &String| Some((name.clone(), self.request.environment.get(name)?.clone()));
        environment.extend(self.request.variables.iter().filter_map(passed));
        environment.insert("COUNTERSIGN_AGENT".to_owned(), "1".to_owned());
        environment.insert(SOCKET_VARIABLE.to_owned(), SOCKET_PATH.to_owned());
        environment.extend(variables);
        let layout = self.layout(self.plan.mounts.clone(), environment, &self.plan.directory);
        self.start(&Layout { user_namespaces: self.plan.user_namespaces, ..layout }, streams, &[])
    }

    /// Another sandbox, with nothing running in it yet.
    pub(crate) fn sandbox(&self, options: SandboxOptions) -> Result<Arc<Sandbox>> {
        let SandboxOptions {
            with_project, revealed, home, environment, directory, streams, ..
        } = options;
        let path = self.plan.home.clone();
        let mut mounts = self.mounts.installed.clone();
        mounts.push(Mount::Temporary { path: "/tmp".to_owned() });
        mounts.push(match home {
            Some(source) => Mount::Writable { path, source },
            None => Mount::Temporary { path },
        });
        if with_project {
            mounts.extend(self.mounts.project.iter().chain(&self.mounts.git).cloned());
        }
        mounts.extend(private_mounts::shared_copies(
            &self.private_folder,
            &self.needs,
            &self.plan.home,
            &options.mounts,
        ));
        mounts.extend(options.mounts);
        private_mounts::prepare(&self.private_folder, &mounts)?;
        self.start(
            &self.layout(mounts, environment, &directory),
            streams.map(Stream::File),
            &revealed,
        )
    }

    fn layout(
        &self,
        mut mounts: Vec<Mount>,
        variables: BTreeMap<String, String>,
        directory: &str,
    ) -> Layout {
        mounts.insert(0, Mount::Temporary { path: "/var/tmp".to_owned() });
        let mut environment = self.needs.environment.clone();
        environment.extend(variables);
        environment.insert("HOME".to_owned(), self.plan.home.clone());
        let own_folder = BINARY.rsplit_once('/').map_or(BINARY, |(folder, _)| folder);
        let path = environment.get("PATH").map_or("/usr/local/bin:/usr/bin:/bin", String::as_str);
        environment.insert("PATH".to_owned(), format!("{own_folder}:{path}"));
        Layout { mounts, environment, directory: directory.to_owned(), user_namespaces: false }
    }

    fn start(
        &self,
        layout: &Layout,
        streams: [Stream; 3],
        revealed: &[String],
    ) -> Result<Arc<Sandbox>> {
        let sandbox = Arc::new(Sandbox::start(&self.bubblewrap, layout, streams)?);
        self.guard.attach(&sandbox, revealed.iter().map(Into::into).collect())?;
        // An ending kills only the sandboxes that are attached, so this check has to come second.
        ensure!(!self.has_ended(), Reason::RunEnded, "the run is over");
        Ok(sandbox)
    }

    /// Adds a line to the summary that the person is shown when the run ends. It need not be escaped.
    pub(crate) fn report(&self, line: String) {
        let mut reports = self.reports.lock();
        if reports.len() < MAX_REPORTS && !reports.contains(&line) {
            reports.push(line);
        }
    }

    /// What policy says of a path in the project, whether or not it exists.
    pub(crate) fn access(&self, path: &str) -> Access {
        self.guard.survey().access(Path::new(path))
    }

    /// Ends every process of the run. Only the first cause is kept.
    pub(crate) fn end(&self, cause: Option<Refusal>) {
        let _ = self.ending.set(cause);
        self.guard.kill_all();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ending.get().is_some()
    }
}

/// Tells the gate which files the sandbox keeps back. The gate has to exist before the survey can.
pub(crate) struct CoveredFiles {
    pub(crate) project: String,
    pub(crate) state_directory: PathBuf,
    pub(crate) guard: OnceLock<Arc<Guard>>,
    pub(crate) model_services: Vec<Site>,
}

impl Confinement for CoveredFiles {
    fn project(&self) -> &str {
        &self.project
    }

    fn is_model_service(&self, site: &Site) -> bool {
        self.model_services.contains(site)
    }

    fn where_to_decide(&self) -> String {
        page::where_to_decide(&self.state_directory)
    }

    fn check(&self, effect: &Effect) -> Result<()> {
        let (Some(path), Some(guard)) = (effect.path(), self.guard.get()) else { return Ok(()) };
        let Some(restriction) = guard.survey().restriction_on(Path::new(path)) else {
            return Ok(());
        };
        let path = quoted(path);
        ensure!(
            !restriction.hides(),
            Reason::OutsideRun,
            format!(
                "{path} is hidden from this run. If a command needs it, ask the person with \
                 `countersign elevate --file PATH -- COMMAND`"
            )
        );
        ensure!(
            effect.category == Category::Read,
            Reason::OutsideRun,
            format!("{path} is read-only in this run. Tell the person what to change in it")
        );
        Ok(())
    }
}
