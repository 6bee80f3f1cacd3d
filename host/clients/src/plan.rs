//! What `install` or `uninstall` would do to each file.

mod names;

use std::path::{Path, PathBuf};

use countersign_consent::presentation::Diff;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::quoted;
use countersign_consent::{Refusal, Result};

use crate::client::Site;
use crate::document::Edited;
use crate::entry::{Entry, entries};
use crate::file::{Direction, File, real_path, unusable};
use crate::machine::same;
use crate::project::unguarded_above;
use crate::wrapping::{self, Wrapping};
use crate::{Client, Machine, hooks, known, shell};
use names::Names;

pub struct Plan<'a> {
    machine: &'a Machine,
    direction: Direction,
    files: Vec<File>,
    /// The files that are left alone, by their real paths, and why.
    failed: Vec<(String, Refusal)>,
    /// The clients that have a file here.
    pub clients: Vec<Client>,
    /// Each server that stays unguarded, and why. Like the notes, not yet escaped.
    pub unguarded: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> Plan<'a> {
    fn new(machine: &'a Machine, direction: Direction) -> Self {
        let (files, failed, clients, unguarded, notes) = Default::default();
        Self { machine, direction, files, failed, clients, unguarded, notes }
    }

    /// Before `init`, the snapshot is an empty one.
    pub fn install(
        machine: &'a Machine,
        snapshot: &Snapshot,
        clients: &[Client],
        with_hooks: bool,
    ) -> Self {
        let mut plan = Self::new(machine, Direction::Install);
        let mut names = Names::in_use(machine, snapshot);
        for &client in clients {
            for file in unguarded_above(machine, client) {
                plan.notes.push(format!("{}. {}", file.detail, file.remedy));
            }
            let (sites, settings) = (client.used_sites(machine), client.settings(machine));
            let has_hooks = client == Client::ClaudeCode;
            if sites.is_empty()
                && !(has_hooks && (with_hooks || settings.iter().any(|f| f.exists())))
            {
                continue;
            }
            plan.clients.push(client);
            for site in &sites {
                plan.edit(client, &site.path, |plan, file| {
                    let mut all = entries(machine, site, &file.document).into_iter();
                    all.try_for_each(|entry| plan.guard(file, &entry, snapshot, &mut names))
                });
            }
            let mut is_marked = false;
            for path in &settings {
                plan.edit(client, path, |_, file| {
                    shell::mark(client, file)?;
                    is_marked |= shell::is_marked(client, &file.document);
                    if has_hooks { hooks::install(machine, file, with_hooks) } else { Ok(()) }
                });
            }
            // These two are always marked unless their file failed, and that is reported elsewhere.
            if !is_marked && !matches!(client, Client::ClaudeCode | Client::Codex) {
                let note = |advice| format!("{}. {advice}", shell::unmarked(client));
                plan.notes.extend(shell::advice(client).map(note));
            }
        }
        plan
    }

    fn guard(
        &mut self,
        file: &mut File,
        entry: &Entry,
        snapshot: &Snapshot,
        names: &mut Names,
    ) -> Edited {
        let (machine, title) =
            (self.machine, format!("{} in {}", entry.title(), file.path.display()));
        let command = match &entry.command {
            Ok(command) => command,
            Err(obstacle) => {
                let (why, remedy) = obstacle.explained();
                self.unguarded.push(format!("{title}: {why}. {remedy}"));
                return Ok(());
            }
        };
        if let Some(program) = command.first().filter(|program| machine.is_countersign(program)) {
            let is_installed = Wrapping::of(machine, entry).is_some_and(|how| how.is_installed());
            let has_moved = is_installed && !same(program, &machine.program);
            return if has_moved { wrapping::repoint(machine, file, entry) } else { Ok(()) };
        }

        let mut how = Wrapping { actor: entry.client.to_string(), ..Wrapping::default() };
        (how.spec.name, how.spec.command) = (names.claim(entry, command), command.clone());
        let own = names::plain(&entry.name);
        if how.spec.name != own {
            self.notes.push(format!(
                "{title} is {} in prompts, policies and grants: {} stands for another command line.",
                quoted(&how.spec.name),
                quoted(&own)
            ));
        }
        if !how.is_trusted(snapshot) {
            let fit = known::fit(command);
            (how.spec.plugins, how.spec.roots) =
                (fit.plugin.into_iter().map(str::to_owned).collect(), fit.roots);
            if fit.plugin.is_none() {
                let why = fit.doubt.unwrap_or("no bundled one knows it");
                self.notes.push(format!("{title} has no plugin, as {why}. Every call will ask."));
            }
        }
        wrapping::wrap(machine, file, entry, &how)
    }

    pub fn uninstall(machine: &'a Machine, clients: &[Client]) -> Self {
        let mut plan = Self::new(machine, Direction::Uninstall);
        for &client in clients {
            let (sites, mut settings) = (client.used_sites(machine), client.settings(machine));
            settings.retain(|path| path.exists());
            plan.clients.extend((!sites.is_empty() || !settings.is_empty()).then_some(client));
            for path in &settings {
                plan.edit(client, path, |_, file| {
                    if client == Client::ClaudeCode {
                        hooks::uninstall(machine, file)?;
                    }
                    shell::unmark(client, file)
                });
            }
            for site in &sites {
                plan.edit(client, &site.path, |plan, file| plan.unguard(file, site));
            }
        }
        plan
    }

    fn unguard(&mut self, file: &mut File, site: &Site) -> Edited {
        for entry in entries(self.machine, site, &file.document) {
            let Ok([program, ..]) = entry.command.as_deref() else { continue };
            match Wrapping::of(self.machine, &entry) {
                Some(how) if how.is_installed() => wrapping::unwrap(file, &entry, &how)?,
                _ if self.machine.is_countersign(program) => self.notes.push(format!(
                    "{} in {} still runs Countersign: `install` did not write it.",
                    entry.title(),
                    file.path.display()
                )),
                _ => {}
            }
        }
        Ok(())
    }

    /// Edits a file, which several paths may lead to. After a failure nothing is written to it.
    fn edit(
        &mut self,
        client: Client,
        path: &Path,
        edit: impl FnOnce(&mut Self, &mut File) -> Edited,
    ) {
        let real = real_path(path).unwrap_or_else(|_| path.display().to_string());
        if self.failed.iter().any(|(failed, _)| *failed == real) {
            return;
        }
        let file = match self.files.iter().position(|file| file.real == real) {
            Some(index) => Ok(self.files.remove(index)),
            None => File::open(self.machine, path, client.syntax()),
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
    pub fn diffs(&self) -> Vec<Diff> {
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

    /// Every path at which a client's servers are looked for.
    pub fn places(&self, client: Client) -> Vec<PathBuf> {
        client.sites(self.machine).into_iter().map(|site| site.path).collect()
    }
}
