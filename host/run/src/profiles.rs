//! What a run's command and the person's toolchains need, worked out from profiles and the `PATH`.
//!
//! A profile is data. The built-in ones are in `policies/profiles/`, and a person's own are in the state
//! directory. Whatever they say, the home folder itself, the state directory and files of credentials
//! are never mounted, and no link in the project is followed.

mod arguments;
mod copies;
mod format;
mod installation;
mod locations;
mod lookup;
mod mounts;
mod pattern;
mod programs;
mod scrub;
mod sign_in;

use std::collections::{BTreeMap, BTreeSet};

use countersign_confine::BINARY;
use countersign_consent::Result;
use countersign_consent::site::Site;
use countersign_disk::paths;

use copies::Found;
pub(crate) use copies::{Redacted, redact_servers};
pub(crate) use format::PathTemplate;
use format::Profile;
pub(crate) use installation::installation;
pub(crate) use locations::Request;
use locations::{Location, Locations};
use lookup::Sources;
use mounts::Mounts;
pub(crate) use sign_in::CopiedSignIn;

const OTHER_START_UP_FILES: [&str; 5] =
    [".bash_login", ".bash_profile", ".bashrc", ".zshenv", ".zshrc"];

/// Paths are as the sandbox sees them. [`Needs::source`] says what to mount at each.
#[derive(Default)]
pub(crate) struct Needs {
    /// The client's profile, and the others that found something to give.
    pub profiles: Vec<String>,
    /// The client, as `install` names it.
    pub actor: Option<String>,
    /// With the arguments that the client's profile adds.
    pub command: Vec<String>,
    /// Read-only, in every sandbox of the run.
    pub toolchains: Vec<String>,
    /// The client's own settings. Read-only, in the agent's sandbox alone.
    pub settings: Vec<String>,
    /// The client's sign-in files. Writable, so that it can refresh a token.
    pub sign_in: Vec<String>,
    /// Sign-in files that are among the copies instead.
    pub copied_sign_in: Vec<CopiedSignIn>,
    /// Removed from the private home at each start, before the copies are written, so that no run
    /// inherits settings or a sign-in from an earlier one. Relative to the home folder.
    pub stale: Vec<String>,
    /// Written into the private home at each start. Relative to the home folder.
    pub copies: Vec<(String, Vec<u8>)>,
    /// The names of the toolchains' copies. Every sandbox gets these, for the person's registry mirrors.
    pub shared_copies: BTreeSet<String>,
    /// The person's file behind each copy, by the copy's name.
    originals: BTreeMap<String, Original>,
    pub sites: Vec<Site>,
    /// Where the client reaches its model or signs in, by the person's settings or the project's.
    pub model_services: Vec<Site>,
    /// The model services that the project's own settings name, each with the file that does.
    pub project_sites: Vec<(String, Site)>,
    /// For every sandbox. It holds no credential.
    pub environment: BTreeMap<String, String>,
    /// The client's sign-in and settings, for the agent's sandbox alone.
    pub client_environment: BTreeMap<String, String>,
    pub user_namespaces: bool,
    sources: BTreeMap<String, String>,
}

struct Original {
    /// As the person knows it, and with its links followed.
    path: String,
    real: String,
    /// Whether the copy still holds the client's sign-in.
    gives_credential: bool,
}

impl Needs {
    /// Drops the copies of the files that policy does not let the run read.
    pub(crate) fn drop_copies_of(&mut self, mut is_forbidden: impl FnMut(&str) -> bool) {
        let dropped = self.originals.extract_if(.., |_, original| is_forbidden(&original.real));
        for (name, original) in dropped {
            self.copies.retain(|(other, _)| *other != name);
            self.shared_copies.remove(&name);
            self.copied_sign_in.retain(|file| file.path != original.real);
        }
    }

    /// The person's files whose copies hold the client's sign-in.
    pub(crate) fn copied_credentials(&self) -> impl Iterator<Item = &String> {
        self.originals.values().filter(|file| file.gives_credential).map(|file| &file.path)
    }

    /// The real path, outside, of one of the toolchains, settings or sign-in files.
    pub(crate) fn source<'a>(&'a self, path: &'a str) -> &'a str {
        self.sources.get(path).map_or(path, String::as_str)
    }
}

pub(crate) fn needs(request: &Request) -> Result<Needs> {
    let mut locations = Locations::new(request);
    let program = programs::find(&locations)?;
    let (profiles, other_clients): (Vec<_>, Vec<_>) = format::load(request.state)?
        .into_iter()
        .partition(|profile| !profile.is_client() || program.is_one_of(&profile.commands));

    // Variables come first, because they decide where files go.
    let mut needs = Needs { command: request.command.to_vec(), ..Needs::default() };
    for profile in &profiles {
        add_variables(&mut needs, profile, &locations);
    }
    locations.passed =
        needs.environment.keys().chain(needs.client_environment.keys()).cloned().collect();

    let mut builder = Builder {
        locations: &locations,
        needs,
        toolchains: Mounts::new(&locations),
        settings: Mounts::new(&locations),
    };
    for profile in &profiles {
        builder.add(profile)?;
    }
    for profile in profiles.iter().chain(&other_clients) {
        builder.add_stale(profile);
    }
    let path = programs::expose(&mut builder.toolchains, &program);
    add_login_script(&mut builder.needs, &path);
    builder.needs.environment.insert("PATH".into(), path);
    builder.needs.environment.insert("HOME".into(), request.home.into());
    Ok(builder.finish())
}

/// Clients run commands in login shells, where Debian's `/etc/profile` resets the `PATH`. Outside, the
/// person's own start-up files put it right. Those may hold credentials, so the run gets these instead.
fn add_login_script(needs: &mut Needs, path: &str) {
    let own_folder = BINARY.rsplit_once('/').map_or(BINARY, |(folder, _)| folder);
    let script = format!("export PATH={}\n", shell_words::quote(&format!("{own_folder}:{path}")));
    needs.stale.extend(OTHER_START_UP_FILES.map(str::to_owned));
    for name in [".profile", ".zprofile"] {
        if needs.copies.iter().all(|(copied, _)| copied != name) {
            needs.copies.push((name.to_owned(), script.clone().into_bytes()));
        }
    }
}

fn add_variables(needs: &mut Needs, profile: &Profile, locations: &Locations) {
    let environment =
        if profile.is_client() { &mut needs.client_environment } else { &mut needs.environment };
    for (name, value) in locations.request.environment {
        if profile.variables.iter().any(|pattern| pattern.matches_exact_case(name)) {
            environment.extend(scrub::value(name, value).map(|value| (name.clone(), value)));
        } else if profile.folders.contains(name) && locations.is_in_private_home(value) {
            environment.insert(name.clone(), value.clone());
        }
    }
    for (name, value) in &profile.set {
        environment.insert(name.0.clone(), locations.with_placeholders_filled(value));
    }
}

struct Builder<'a> {
    locations: &'a Locations<'a>,
    needs: Needs,
    toolchains: Mounts<'a>,
    settings: Mounts<'a>,
}

impl Builder<'_> {
    fn add(&mut self, profile: &Profile) -> Result<()> {
        let mut sources = Sources::of_project(self.locations, profile);
        let mut found_any = self.add_folders(profile)?;
        found_any |= self.add_copies(profile, &mut sources)?;
        self.add_sign_in(profile, &mut sources);

        let needs = &mut self.needs;
        needs.command = arguments::apply(&profile.arguments, &needs.command)?;
        needs.sites.extend(profile.sites.iter().cloned());
        for service in &profile.services {
            let (own, projects) = (sources.sites(service)?, sources.project_sites(service)?);
            needs
                .model_services
                .extend(own.iter().chain(projects.iter().map(|(_, site)| site)).cloned());
            needs.sites.extend(own);
            needs.project_sites.extend(projects);
        }
        needs.client_environment.extend(sources.credentials(&profile.credentials));
        needs.user_namespaces |= profile.user_namespaces;
        needs.actor = profile.actor.clone().map(|actor| actor.0).or(needs.actor.take());
        let is_used = found_any || profile.is_client() || !profile.is_built_in();
        if is_used && !needs.profiles.contains(&profile.name) {
            needs.profiles.push(profile.name.clone());
        }
        Ok(())
    }

    fn mount(&mut self, profile: &Profile, location: &Location) -> bool {
        if profile.is_client() {
            self.settings.add_with_links(location)
        } else {
            self.toolchains.add_with_links(location)
        }
    }

    fn add_folders(&mut self, profile: &Profile) -> Result<bool> {
        let mut found_any = false;
        for written in &profile.read {
            for location in self.locations.expand(written.get_ref()) {
                if !profile.is_built_in()
                    && let Some(why) = self.toolchains.objection(&location.outside)
                {
                    return Err(profile.invalid_at(written.span().start, &why));
                }
                found_any |= self.mount(profile, &location);
            }
        }
        Ok(found_any)
    }

    fn add_copies(&mut self, profile: &Profile, sources: &mut Sources) -> Result<bool> {
        let mut found_any = false;
        for rule in &profile.copies {
            for location in rule.path.iter().flat_map(|path| self.locations.expand(path)) {
                let Some(name) = self.locations.in_home(&location.inside) else { continue };
                let copy = match copies::make(self.locations, rule, &location.outside) {
                    Ok(Some(copy)) => copy,
                    Ok(None) => continue,
                    Err(refusal) if profile.is_client() || !profile.is_built_in() => {
                        return Err(refusal);
                    }
                    // The tool cannot read its file outside either, and this run may never use it.
                    Err(refusal) => {
                        tracing::warn!("{}", refusal.detail);
                        continue;
                    }
                };
                let Found { named_files, has_credential } = copy.found;
                for file in named_files.iter().filter_map(|path| self.locations.named(path)) {
                    self.mount(profile, &file);
                }
                self.note_original(&name, &location, has_credential);
                sources.settings.extend(copy.values);
                self.needs.copies.retain(|(other, _)| *other != name);
                if profile.is_client() {
                    self.needs.shared_copies.remove(&name);
                } else {
                    self.needs.shared_copies.insert(name.clone());
                }
                self.needs.copies.push((name, copy.bytes));
                found_any = true;
            }
        }
        Ok(found_any)
    }

    fn add_sign_in(&mut self, profile: &Profile, sources: &mut Sources) {
        for rule in &profile.sign_in {
            for location in self.locations.expand(&rule.path) {
                let Some(file) = sign_in::read(self.locations, rule, &location) else { continue };
                sources.sign_in.extend(file.values);
                if let Some(copied) = file.copied {
                    let (name, bytes) = copied.copy();
                    self.note_original(&name, &location, true);
                    self.needs.copies.push((name, bytes));
                    self.needs.copied_sign_in.push(copied);
                } else {
                    self.needs.sources.insert(location.inside.clone(), file.real);
                    self.needs.sign_in.push(location.inside);
                }
            }
        }
    }

    fn note_original(&mut self, name: &str, location: &Location, gives_credential: bool) {
        let path = location.outside.clone();
        if let Some(real) = self.locations.resolve(&path) {
            self.needs.originals.insert(name.to_owned(), Original { path, real, gives_credential });
        }
    }

    fn add_stale(&mut self, profile: &Profile) {
        let copies = profile.copies.iter().flat_map(|rule| rule.path.iter());
        let sign_in = profile.sign_in.iter().map(|rule| &rule.path);
        let settings =
            profile.read.iter().filter(|_| profile.is_client()).map(|path| path.get_ref());
        for path in copies.chain(sign_in).chain(settings) {
            let locations = self.locations.expand(path).into_iter();
            self.needs
                .stale
                .extend(locations.filter_map(|found| self.locations.in_home(&found.inside)));
        }
    }

    fn finish(self) -> Needs {
        let Self { locations, mut needs, toolchains, settings } = self;
        let (toolchains, mut settings) = (toolchains.finish(), settings.finish());
        settings.retain(|path, _| !toolchains.keys().any(|folder| paths::is_within(path, folder)));
        needs.toolchains = toolchains.keys().cloned().collect();
        needs.settings = settings.keys().cloned().collect();
        needs.sources.extend(toolchains.into_iter().chain(settings));

        // A copy beneath a mount could not be seen.
        needs.copies.retain(|(name, _)| {
            let path = paths::join(locations.request.home, name);
            !needs.sources.keys().any(|mounted| paths::is_within(&path, mounted))
        });
        needs.sites = BTreeSet::from_iter(needs.sites).into_iter().collect();
        needs.stale = BTreeSet::from_iter(needs.stale).into_iter().collect();
        needs
    }
}
