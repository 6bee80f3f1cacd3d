//! Choosing the mounts of a run's sandboxes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use countersign_confine::{Mount, system_mounts};
use countersign_disk::paths::is_within;
use countersign_policy::FileRules;

use crate::files::{Root, RootKind};
use crate::folders::Folders;
use crate::profiles::Needs;

#[derive(Clone)]
pub(crate) struct Mounts {
    /// The system, the toolchains and this binary, which every sandbox has.
    pub(crate) installed: Vec<Mount>,
    /// The project and the added folders.
    pub(crate) project: Vec<Mount>,
    /// The run's own git directory, and what it needs.
    pub(crate) git: Vec<Mount>,
    /// The client's settings and sign-in, and the private home and temporary folders.
    pub(crate) agent: Vec<Mount>,
}

impl Mounts {
    pub(crate) fn choose(
        needs: &Needs,
        folders: &Folders,
        rules: &mut FileRules,
        private_folder: &Path,
    ) -> Self {
        let mut installed = system_mounts();
        installed.retain(|mount| !rules.rulings(mount.path(), true).forbids_reading());
        let mut shown = |named: &String| {
            let (path, source) = (named.clone(), needs.source(named).to_owned());
            let is_allowed = !folders.all().any(|folder| is_within(&path, folder))
                && !rules.rulings(&source, Path::new(&source).is_dir()).forbids_reading();
            is_allowed.then_some((path, source))
        };
        let read_only = |(path, source)| Mount::ReadOnly { path, source };
        installed.extend(needs.toolchains.iter().filter_map(&mut shown).map(read_only));

        let private = |path: &str, name: &str| Mount::Writable {
            path: path.to_owned(),
            source: private_folder.join(name).to_string_lossy().into_owned(),
        };
        let mut agent = vec![private("/tmp", "tmp"), private(&folders.home, "home")];
        agent.extend(needs.settings.iter().filter_map(&mut shown).map(read_only));
        let sign_in = needs.sign_in.iter().filter_map(&mut shown);
        agent.extend(sign_in.map(|(path, source)| Mount::Writable { path, source }));

        // Clients' settings name this binary by its path.
        let binary = std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned();
        let holds_binary = |folder: &str| is_within(&binary, folder);
        if !installed.iter().map(Mount::path).any(holds_binary)
            && !folders.all().any(|folder| holds_binary(folder))
        {
            installed.push(Mount::read_only(&binary));
        }

        let writable = folders.writable.iter().map(|folder| Mount::writable(folder));
        let readable = folders.readable.iter().map(|folder| Mount::read_only(folder));
        Self { installed, project: writable.chain(readable).collect(), git: Vec::new(), agent }
    }

    /// Those of the agent's sandbox.
    pub(crate) fn all(&self) -> Vec<Mount> {
        [&self.installed[..], &self.agent, &self.project, &self.git].concat()
    }

    /// The folders that have to be surveyed.
    pub(crate) fn roots(&self) -> Vec<Root> {
        let mut roots = Vec::new();
        for mount in self.installed.iter().chain(&self.agent) {
            if let Mount::ReadOnly { path, source } = mount
                && !path.starts_with("/sys/")
            {
                roots.push(Root {
                    source: source.into(),
                    path: path.into(),
                    kind: RootKind::Installed,
                });
            }
        }
        for mount in &self.project {
            let is_writable = matches!(mount, Mount::Writable { .. });
            let kind = if is_writable { RootKind::Writable } else { RootKind::Readable };
            roots.push(Root::at(mount.path(), kind));
        }
        roots
    }

    /// Those of these paths that have a mount.
    pub(crate) fn among<'a>(&self, paths: impl Iterator<Item = &'a String>) -> Vec<String> {
        let points = self.points();
        paths.filter(|path| points.contains(Path::new(path))).cloned().collect()
    }

    pub(crate) fn points(&self) -> HashSet<PathBuf> {
        self.all().iter().map(|mount| mount.path().into()).collect()
    }
}
