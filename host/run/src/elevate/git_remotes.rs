//! What `git fetch` and the like need. The remotes are the person's own, since the agent can write
//! the configuration of the run's git directory.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::site::Site;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::paths;
use countersign_private_git::{Destination, Remote};

use super::files::{GivenPath, PathKind};
use super::known::Known;
use crate::context::Context;
use crate::profiles::PathTemplate;

#[derive(Default)]
pub(super) struct FetchNeeds {
    pub(super) sites: Vec<Site>,
    /// These two are given only if they exist.
    pub(super) variables: Vec<String>,
    pub(super) files: Vec<PathTemplate>,
    /// The remotes that are on this machine.
    pub(super) repositories: Vec<GivenPath>,
    pub(super) settings: BTreeMap<String, String>,
}

/// For the remotes that the command names, or else for all of them.
pub(super) fn needs(context: &Context, command: &[String]) -> Result<FetchNeeds> {
    let mut writable = context.plan.write.clone();
    writable.push(context.private_folder.to_string_lossy().into_owned());
    let mut remotes: Vec<_> =
        context.repository.iter().flat_map(|it| it.remotes(&writable)).collect();
    if remotes.iter().any(|remote| command.contains(&remote.name)) {
        remotes.retain(|remote| command.contains(&remote.name));
    }
    let is_usable =
        |remote: &Remote| remote.is_http || matches!(remote.destination, Destination::Local(_));
    if let Some(first) = remotes.first() {
        ensure!(
            remotes.iter().any(is_usable),
            Reason::ElevateInvalid,
            format!(
                "the remote {} is not reached over HTTP, and no SSH key is put in a sandbox. Ask the \
                 person to run `git fetch` outside. The run then sees what was fetched.",
                quoted(&first.name)
            )
        );
    }
    let mut needs = FetchNeeds::default();
    for remote in remotes.into_iter().filter(is_usable) {
        match remote.destination {
            Destination::Local(path) => needs.add_repository(path),
            Destination::Network { site, .. } => needs.add_site(site)?,
        }
    }
    Ok(needs)
}

impl FetchNeeds {
    /// A working tree may hold secrets, so only its git directory is given.
    fn add_repository(&mut self, path: String) {
        let store = paths::join(&path, ".git");
        let has_store = Path::new(&store).symlink_metadata().is_ok_and(|found| found.is_dir());
        let real = if has_store { store } else { path };
        self.repositories.push(GivenPath {
            spelled: real.clone(),
            real,
            kind: PathKind::Repository,
        });
    }

    fn add_site(&mut self, site: Site) -> Result<()> {
        // `store` itself would also try to write its file again after each fetch.
        self.add_setting(
            "credential.helper",
            "!f() { [ $1 != get ] || git credential-store get; }; f",
        );
        if site.to_string() == "github.com" {
            let gh = Known::of(&["gh".to_owned()])?;
            self.variables.extend(gh.variables);
            self.files.extend(gh.files);
            self.add_setting("credential.https://github.com.helper", "!gh auth git-credential");
        }
        self.sites.push(site);
        Ok(())
    }

    /// Sets one of git's settings through its variables.
    fn add_setting(&mut self, key: &str, value: &str) {
        let index = self.settings.keys().filter(|name| name.starts_with("GIT_CONFIG_KEY_")).count();
        self.settings.insert(format!("GIT_CONFIG_KEY_{index}"), key.to_owned());
        self.settings.insert(format!("GIT_CONFIG_VALUE_{index}"), value.to_owned());
        self.settings.insert("GIT_CONFIG_COUNT".to_owned(), (index + 1).to_string());
    }
}
