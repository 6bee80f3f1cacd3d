//! The servers' private home folders. They last from run to run, so that `npx -y` and `uvx` download a
//! server only once.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use countersign_consent::{Digest, Result};
use countersign_disk::io_refusal;
use parking_lot::Mutex;

use crate::context::Context;
use crate::planned_server::{PlannedServer, ServerSandbox};
use crate::private_mounts;
use crate::profiles::{self, Needs};

#[derive(Default)]
pub(crate) struct Homes {
    in_use: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// The toolchains' settings, such as a registry's address, without those of the run's client.
    settings: OnceLock<Result<Needs>>,
}

/// A home that one server has to itself. Drop it only when that server's processes have gone.
pub(super) struct Home {
    folder: PathBuf,
    in_use: Arc<Mutex<BTreeSet<PathBuf>>>,
}

impl Homes {
    /// A second instance of a server gets another home. The host writes into a home at each start, and a
    /// running server could swap a folder there for a link.
    pub(super) fn take(
        &self,
        context: &Context,
        server: &PlannedServer,
        sandbox: &ServerSandbox,
    ) -> Result<Home> {
        let family = context.private_folder.join("servers").join(key(server, sandbox));
        let mut number = 1;
        while !self.in_use.lock().insert(family.join(number.to_string())) {
            number += 1;
        }
        let home = Home { folder: family.join(number.to_string()), in_use: self.in_use.clone() };
        fs::create_dir_all(&home.folder).map_err(|error| io_refusal("a server's home", &error))?;
        let settings = self.settings.get_or_init(|| toolchain_settings(context));
        private_mounts::refresh_home(&home.folder, settings.as_ref().map_err(Clone::clone)?)?;
        Ok(home)
    }
}

/// A server that has the project may run the agent's code, which can leave a program in its home. So a
/// server finds its home again only if it is the same and gets the same.
fn key(server: &PlannedServer, sandbox: &ServerSandbox) -> String {
    let PlannedServer { name, source, is_from_repository, command, variables, credentials, .. } =
        server;
    let identity =
        (name, source, is_from_repository, command, variables, credentials, sandbox.has_project);
    Digest::of_value(&identity).hex()[..32].to_owned()
}

fn toolchain_settings(context: &Context) -> Result<Needs> {
    let mut needs = profiles::needs(&profiles::Request {
        command: &["/bin/sh".to_owned()],
        project: &context.plan.project,
        directory: &context.plan.directory,
        home: &context.plan.home,
        ever_writable: &context.folders.ever_writable,
        state: &context.request.state_directory,
        environment: &context.request.environment,
    })?;
    // Policy may have kept some of them from the run.
    needs.copies.retain(|(name, _)| context.needs.copies.iter().any(|(given, _)| given == name));
    Ok(needs)
}

impl Home {
    /// What to mount as the server's home folder.
    pub(super) fn source(&self) -> String {
        self.folder.join("home").to_string_lossy().into_owned()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.in_use.lock().remove(&self.folder);
    }
}
