//! Starting a planned server in a sandbox of its own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, mpsc};
use std::thread;

use countersign_confine::{Event, Mount, Sandbox};
use countersign_consent::snapshot::ServerConfig;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::io_refusal;
use countersign_disk::paths::is_within;
use countersign_gate::server::{Server, Spec};
use countersign_mcp::{Launcher, Processes, Program};
use parking_lot::Mutex;

use super::homes::{Home, Homes};
use crate::agent_protocol::Replies;
use crate::context::{Context, SandboxOptions};
use crate::limit::{Limit, Slot};
use crate::network::{self, Network};
use crate::planned_server::{Placement, PlannedServer, ServerSandbox};

/// Where a server without the project starts. There is no `node_modules` in it or above it.
const EMPTY_FOLDER: &str = "/run/server";

/// Starts the servers of one `wrap` or `mcp` inside the run.
pub(crate) struct SandboxLauncher {
    pub(crate) context: Arc<Context>,
    pub(crate) limit: Arc<Limit>,
    pub(crate) homes: Arc<Homes>,
    pub(crate) replies: Replies,
}

impl Launcher for SandboxLauncher {
    fn launch(
        &self,
        name: &str,
        command: &[String],
        env: &BTreeMap<String, String>,
    ) -> Result<Program> {
        let (server, planned) = self.planned(name, command, env).ok_or_else(|| {
            Reason::ServerMismatch.because(format!(
                "{} is not as this run's terms have it. A person can start a new run.",
                quoted(name)
            ))
        })?;
        let slot = self.limit.take()?;
        let home = self.homes.take(&self.context, server, planned)?;
        let (input_end, input) = io::pipe().map_err(failed)?;
        let (output, output_end) = io::pipe().map_err(failed)?;
        let mut mounts = planned.mounts.clone();
        mounts.push(Mount::Temporary { path: EMPTY_FOLDER.to_owned() });
        let mut environment = server.unmasked.environment.clone();
        environment.extend(network::environment());
        let sandbox = self.context.sandbox(SandboxOptions {
            with_project: planned.has_project,
            revealed: planned.revealed.clone(),
            mounts,
            home: Some(home.source()),
            environment,
            directory: planned.directory.as_deref().unwrap_or(EMPTY_FOLDER).to_owned(),
            streams: [input_end.into(), output_end.into(), self.errors(server).map_err(failed)?],
        })?;
        let options =
            network::Options { sites: self.context.plan.sites.clone(), ..Default::default() };
        let network = Network::start(self.context.gate.clone(), sandbox.clone(), options)?;

        let (exit, exited) = mpsc::channel();
        let running = Running { sandbox: sandbox.clone(), exited, _held: (network, home, slot) };
        let processes = Arc::new(SandboxedServer(Mutex::new(Some(running))));
        let executed = sandbox.execute(&server.unmasked.spec.command);
        let wait = move || {
            while sandbox.wait() == Event::Stopped {}
            exit.send(())
        };
        executed.and_then(|()| thread::Builder::new().spawn(wait).map_err(failed))?;
        Ok(Program { input: input.into(), output: output.into(), processes })
    }

    /// The gate takes a server to start at the top of the project, unless it starts further down.
    fn server(&self, spec: Spec) -> Server {
        let plan = &self.context.plan;
        let directory = match plan.server(&spec.name).map(|server| &server.placement) {
            Some(Placement::Sandbox(sandbox)) => sandbox.directory.as_ref(),
            _ => Some(&plan.directory),
        };
        let planned = plan.server(&spec.name).into_iter();
        let variables = planned.flat_map(|it| it.unmasked.environment.keys().cloned()).collect();
        let server = match directory.filter(|directory| is_within(directory, &plan.project)) {
            Some(directory) => Server::in_folder(spec, directory.clone()),
            None => Server::new(spec),
        };
        server.with_variables(variables)
    }

    fn offers(&self, name: &str, config: &ServerConfig) -> bool {
        config.command.is_empty() || self.planned(name, &config.command, &config.env).is_some()
    }
}

impl SandboxLauncher {
    /// None if the server is left out, or has been trusted in another form since the run was signed.
    fn planned(
        &self,
        name: &str,
        command: &[String],
        env: &BTreeMap<String, String>,
    ) -> Option<(&PlannedServer, &ServerSandbox)> {
        let server = self.context.plan.server(name)?;
        let Placement::Sandbox(sandbox) = &server.placement else { return None };
        let planned = &server.unmasked;
        (planned.spec.command == command && planned.trusted_environment == *env)
            .then_some((server, sandbox))
    }

    /// The server's standard error. The agent can read what reaches its client, and servers often log
    /// their settings, so that of a server with credentials is discarded.
    fn errors(&self, server: &PlannedServer) -> io::Result<OwnedFd> {
        if !server.credentials.is_empty() {
            let name = &server.name;
            self.replies
                .say(&format!("countersign: {name} has credentials, so its stderr is not shown."));
            return File::options().write(true).open("/dev/null").map(Into::into);
        }
        let (errors, errors_end) = io::pipe()?;
        let replies = self.replies.clone();
        let forward =
            move || countersign_mcp::for_each_error_line(errors, |line| replies.say(line));
        thread::Builder::new().spawn(forward)?;
        Ok(errors_end.into())
    }
}

/// It is empty once the server has been ended.
struct SandboxedServer(Mutex<Option<Running>>);

struct Running {
    sandbox: Arc<Sandbox>,
    exited: mpsc::Receiver<()>,
    /// Released after the server's processes have gone.
    _held: (Network, Home, Slot),
}

impl Processes for SandboxedServer {
    fn end(&self) {
        // The lock is held throughout, so that a second caller also waits until they have gone.
        let mut running = self.0.lock();
        if let Some(running) = running.take() {
            let _ = running.exited.recv_timeout(countersign_mcp::EXIT_GRACE);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.sandbox.kill();
    }
}

fn failed(error: io::Error) -> Refusal {
    io_refusal("the server cannot be started", &error)
}
