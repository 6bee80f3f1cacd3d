//! The folders that a run is about, and which of them are fit to be mounted.

use std::path::Path;

use countersign_confine::system_mounts;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::paths::{self, is_within};
use countersign_disk::project;
use serde::{Deserialize, Serialize};

use crate::request::Request;
use crate::writable_record;

/// The sandbox has these of its own.
const RESERVED: [&str; 4] = ["/proc", "/sys", "/dev", "/run/countersign"];

/// Real paths.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Folders {
    pub(crate) home: String,
    pub(crate) project: String,
    /// The project, and then those from `--write`.
    pub(crate) writable: Vec<String>,
    pub(crate) readable: Vec<String>,
    /// The writable folders of this run, and of every earlier one in any project.
    pub(crate) ever_writable: Vec<String>,
}

impl Folders {
    pub(crate) fn of(request: &Request) -> Result<Self> {
        let no_home = || Reason::ProjectUnsuitable.because("a run needs HOME to be set");
        let home = paths::from_command_line(request.environment.get("HOME").ok_or_else(no_home)?)?;
        let project = project::find(&request.working_directory, Some(&home));
        let mut writable = vec![project.clone()];
        for folder in &request.write {
            if !writable.iter().any(|known| is_within(folder, known)) {
                writable.push(folder.clone());
            }
        }
        let mut readable = request.read.clone();
        readable.retain(|folder| !writable.iter().any(|known| is_within(folder, known)));
        let mut ever_writable = writable_record::of_all_projects(&request.state_directory)?;
        ever_writable.extend_from_slice(&writable);
        let folders = Self { home, project, writable, readable, ever_writable };
        folders.all().try_for_each(|folder| folders.check(folder, &request.state_directory))?;
        Ok(folders)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &String> {
        self.writable.iter().chain(&self.readable)
    }

    /// Whether the agent could change what is at this path.
    pub(crate) fn is_writable(&self, path: &str) -> bool {
        self.writable.iter().any(|folder| is_within(path, folder))
    }

    /// Whether this agent or an earlier one could have made what is at this path.
    pub(crate) fn may_be_agents(&self, path: &str) -> bool {
        self.ever_writable.iter().any(|folder| is_within(path, folder))
    }

    fn check(&self, folder: &str, state_directory: &Path) -> Result<()> {
        let (unsuitable, name) = (Reason::ProjectUnsuitable, quoted(folder));
        let next_step = if folder == self.project {
            "Go to a project's own folder, and start the run there."
        } else {
            "Name a narrower folder."
        };
        ensure!(
            !is_within(&self.home, folder),
            unsuitable,
            format!(
                "{name} is your home folder or holds it, and a run keeps that out. {next_step}"
            )
        );
        let holds_system = self.is_writable(folder)
            && system_mounts().iter().any(|mount| is_within(mount.path(), folder));
        let is_reserved =
            RESERVED.iter().any(|own| is_within(folder, own) || is_within(own, folder));
        ensure!(
            !holds_system && !is_reserved,
            unsuitable,
            format!("{name} is part of the system. {next_step}")
        );
        ensure!(
            !Path::new(folder).starts_with(state_directory),
            Reason::StateDirectory,
            format!("{name} is in Countersign's state directory, which no run may reach.")
        );
        ensure!(
            Path::new(folder).is_dir(),
            unsuitable,
            format!("{name} is not a folder. Make it first, or name the folder that holds it.")
        );
        Ok(())
    }
}
