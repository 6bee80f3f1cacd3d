//! What `install` or `uninstall` would do to each file.

mod guarding;
mod hooking;
mod names;

use std::path::{Path, PathBuf};

use countersign_consent::presentation::ShownDiff;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::{Refusal, Result};

use crate::client::Site;
use crate::document::{Edited, Syntax};
use crate::entry::{entries, stray_entries};
use crate::file::{Direction, File, real_path, unusable};
use crate::known::Known;
use crate::project::unguarded_above;
use crate::wrapping::{self, Wrapping};
use crate::{Client, Machine, hooks, rewriting, shell};
use guarding::{Guarding, Remark};

pub struct Plan<'a> {
    machine: &'a Machine,
    direction: Direction,
    files: Vec<File>,
    /// The files that are left alone, by their real paths, and why.
    failed: Vec<(String, Refusal)>,
    /// The clients that the plan is for and that are present.
    pub clients: Vec<Client>,
    /// Each server that stays unguarded, and why. Like the notes, not yet escaped.
    pub unguarded: Vec<String>,
    pub notes: Vec<String>,
    /// What the person still has to do before the hooks and the servers work.
    pub remaining_steps: Vec<String>,
    /// Whether one of those steps is `countersign trust`.
    pub needs_trust: bool,
}

/// Two clients can read one file, and what is said of it is said once.
fn add_once(list: &mut Vec<String>, text: String) {
    if !list.contains(&text) {
        list.push(text);
    }
}

impl<'a> Plan<'a> {
    fn new(machine: &'a Machine, direction: Direction) -> Self {
        let (files, failed, clients, unguarded, notes, remaining_steps) = Default::default();
        Self {
            machine,
            direction,
            files,
            failed,
            clients,
            unguarded,
            notes,
            remaining_steps,
            needs_trust: false,
        }
    }

    /// For the named client, or for all that are present. Before `init`, the snapshot is an empty one.
    pub fn install(
        machine: &'a Machine,
        snapshot: &Snapshot,
        named: Option<Client>,
        with_hooks: bool,
    ) -> Result<Self> {
        let mut plan = Self::new(machine, Direction::Install);
        let mut guarding = Guarding::new(machine, snapshot, Known::load(machine)?);
        plan.notes.extend(Known::ignored_files(machine).into_iter().map(|said| said + "."));
        for &client in named.as_ref().map_or(Client::ALL, std::slice::from_ref) {
            for file in unguarded_above(machine, client) {
                add_once(&mut plan.notes, format!("{}. {}", file.detail, file.remedy));
            }
            let (sites, hook_file) =
                (client.used_sites(machine), hooks::format::file(machine, client));
            let has_work = !sites.is_empty() || (with_hooks && hook_file.is_some());
            let has_hook_file = hook_file.as_ref().is_some_and(|path| path.exists());
            let is_wanted = client.is_present(machine) || (named.is_some() && has_work);
            if !is_wanted && !has_hook_file {
                continue;
            }
            plan.clients.push(client);
            for site in sites.iter().filter(|_| is_wanted) {
                plan.edit(&site.path, client.syntax(), |_, file| guarding.guard_all(file, site));
            }
            let mut is_marked = false;
            for path in &client.settings(machine) {
                plan.edit(path, client.syntax(), |_, file| {
                    shell::mark(client, file)?;
                    is_marked |= shell::is_marked(client, &file.document);
                    Ok(())
                });
            }
            if let Some(path) = hook_file.filter(|_| with_hooks || has_hook_file) {
                plan.edit(&path, hooks::syntax(client), |plan, file| {
                    hooking::install(machine, client, file, with_hooks && is_wanted)?;
                    let steps = hooking::remaining_steps(machine, snapshot, client, file);
                    plan.needs_trust |=
                        !steps.is_empty() && !hooks::untrusted_plugins(client, snapshot).is_empty();
                    plan.remaining_steps.extend(steps);
                    is_marked |= shell::is_marked(client, &file.document);
                    Ok(())
                });
            }
            // These two are always marked unless their file failed, and that is reported elsewhere.
            if is_wanted && !is_marked && !matches!(client, Client::ClaudeCode | Client::Codex) {
                let note = |advice| format!("{}. {advice}", shell::unmarked(client));
                plan.notes.extend(shell::advice(client).map(note));
            }
        }
        // Nothing is written to a file that failed, so what was to be said of its servers is not true.
        guarding.remarks.retain(|(file, ..)| plan.failed.iter().all(|(failed, _)| failed != file));
        for (_, kind, text) in guarding.remarks {
            let list = match kind {
                Remark::Note => &mut plan.notes,
                Remark::Unguarded => &mut plan.unguarded,
                Remark::Step => &mut plan.remaining_steps,
            };
            add_once(list, text);
        }
        Ok(plan)
    }

    pub fn uninstall(machine: &'a Machine, clients: &[Client]) -> Self {
        let mut plan = Self::new(machine, Direction::Uninstall);
        for &client in clients {
            let hook_file = hooks::format::file(machine, client).filter(|path| path.exists());
            plan.clients
                .extend((client.is_present(machine) || hook_file.is_some()).then_some(client));
            if let Some(path) = hook_file {
                plan.edit(&path, hooks::syntax(client), |plan, file| {
                    plan.notes.extend(hooking::uninstall(machine, client, clients, file)?);
                    Ok(())
                });
            }
            for path in client.settings(machine).iter().filter(|path| path.exists()) {
                plan.edit(path, client.syntax(), |_, file| shell::unmark(client, file));
            }
            for site in &client.used_sites(machine) {
                plan.edit(&site.path, client.syntax(), |plan, file| {
                    plan.unguard(file, site, clients)
                });
            }
        }
        Client::ALL
            .iter()
            .filter(|other| !clients.contains(other))
            .for_each(|&other| plan.warn_of_loss(other));
        plan
    }

    fn unguard(&mut self, file: &mut File, site: &Site, clients: &[Client]) -> Edited {
        let machine = self.machine;
        let is_another_clients = |wrapping: &Wrapping| {
            let other =
                wrapping.actor.parse::<Client>().ok().filter(|actor| !clients.contains(actor));
            other.is_some_and(|other| other.sites(machine).iter().any(|s| s.path == site.path))
        };
        let found = [entries, stray_entries].map(|find| find(machine, site, &file.document));
        for entry in found.into_iter().flatten() {
            if entry.our_program(machine).is_none() {
                continue;
            }
            let why = match Wrapping::of(machine, &entry) {
                Some(wrapping) if is_another_clients(&wrapping) => {
                    format!("it was installed for {}", wrapping.actor)
                }
                Some(wrapping) if wrapping.is_installed() => {
                    match rewriting::original_keys(&entry, &wrapping) {
                        Ok(original) => {
                            rewriting::restore(file, &entry, &original)?;
                            continue;
                        }
                        Err(_) if wrapping.spec.remote.is_none() => {
                            wrapping::unwrap(file, &entry, &wrapping)?;
                            continue;
                        }
                        Err(why) => why,
                    }
                }
                _ => "`install` did not write it".to_owned(),
            };
            let (title, path) = (entry.title(), file.path.display());
            add_once(&mut self.notes, format!("{title} in {path} still runs Countersign: {why}."));
        }
        Ok(())
    }

    /// Says so if a client that is not being uninstalled reads a file that Countersign is taken out of.
    fn warn_of_loss(&mut self, client: Client) {
        let mut paths = self.places(client);
        paths.extend(hooks::format::file(self.machine, client));
        let is_lost = |file: &&File| paths.contains(&file.path) && file.diff().is_some();
        for file in self.files.iter().filter(is_lost).filter(|_| client.is_present(self.machine)) {
            self.notes.push(format!(
                "{client} reads {} too, and so is no longer guarded by it. `countersign install \
                 {client}` guards it again.",
                file.path.display()
            ));
        }
    }

    /// Edits a file, which several paths may lead to. After a failure nothing is written to it.
    fn edit(
        &mut self,
        path: &Path,
        syntax: Syntax,
        edit: impl FnOnce(&mut Self, &mut File) -> Edited,
    ) {
        let real = real_path(path).unwrap_or_else(|_| path.display().to_string());
        if self.failed.iter().any(|(failed, _)| *failed == real) {
            return;
        }
        let file = match self.files.iter().position(|file| file.real == real) {
            Some(index) => Ok(self.files.remove(index)),
            None => File::open(self.machine, path, syntax),
        };
        let edited = file.and_then(|mut file| {
            edit(self, &mut file).map(|()| file).map_err(|why| unusable(path, &why))
        });
        match edited {
            Ok(file) => self.files.push(file),
            Err(refusal) => self.failed.push((real, refusal)),
        }
    }

    /// One for each file that would change. Safe to print, and without the file's secrets.
    pub fn diffs(&self) -> Vec<ShownDiff> {
        self.files.iter().filter_map(File::diff).collect()
    }

    /// Why each file that cannot be read or edited is left alone.
    pub fn failures(&self) -> impl Iterator<Item = &Refusal> {
        self.failed.iter().map(|(_, refusal)| refusal)
    }

    /// Writes each file that changes, whatever becomes of the others.
    pub fn write(&self) -> Vec<Result<()>> {
        let changed = self.files.iter().filter(|file| file.diff().is_some());
        changed.map(|file| file.write(self.machine, self.direction)).collect()
    }

    /// Records which clients a shared hook file is for, where the file itself does not change.
    pub fn record_sharing(&self) -> Result<()> {
        let mut unchanged = self.files.iter().filter(|file| file.diff().is_none());
        unchanged.try_for_each(|file| file.save_clients(self.machine))
    }

    /// Every path at which a client's servers are looked for.
    pub fn places(&self, client: Client) -> Vec<PathBuf> {
        client.sites(self.machine).into_iter().map(|site| site.path).collect()
    }
}
