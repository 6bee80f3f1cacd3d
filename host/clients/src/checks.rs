//! The checks of each client: its servers, its agent's shell, and its hooks.

mod binary;
mod entry;
mod hook;

use std::path::{Path, PathBuf};

use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{count, listed};

use crate::client::Site;
use crate::entry::entries;
use crate::file::{File, read_document};
use crate::known::Known;
use crate::project::unguarded_above;
use crate::report::Report;
use crate::{Client, Machine, hooks, shell};
use entry::EntryChecks;

pub fn examine(machine: &Machine, snapshot: Option<&Snapshot>, report: &mut Report) {
    let (mut is_any_used, known) = (false, &known_servers(machine, report));
    for &client in Client::ALL {
        let hook_file = hooks::format::file(machine, client)
            .and_then(|path| read_document(&path, hooks::syntax(client)).ok());
        let has_hook = |file| hooks::invocation(machine, client, file).is_some();
        let is_present = client.is_present(machine) || hook_file.as_ref().is_some_and(has_hook);
        report.check = client.word();
        for file in unguarded_above(machine, client) {
            report.warn(file.detail, file.remedy);
        }
        if !is_present {
            continue;
        }
        is_any_used = true;
        let (sites, mut settings) = (client.used_sites(machine), client.settings(machine));
        settings.retain(|path| path.exists());
        let checks = ClientChecks { machine, snapshot, known, client };
        sites.iter().for_each(|site| checks.site(site, report));
        // A file that also holds servers has been reported on above.
        let is_site = |path: &PathBuf| sites.iter().any(|site| site.path == *path);
        let open = |path: &PathBuf| checks.open(path, (!is_site(path)).then_some(&mut *report));
        let settings: Vec<_> = settings.iter().filter_map(open).map(|file| file.document).collect();
        if let Some(advice) = shell::advice(client)
            && !settings.iter().chain(&hook_file).any(|file| shell::is_marked(client, file))
        {
            report.warn(shell::unmarked(client), advice);
        }
        hook::examine(machine, snapshot, client, report);
    }
    if !is_any_used {
        report.check = "clients";
        let mend = "Run this in a project that has one, or put `countersign wrap` there yourself.";
        report.warn("no known client has a configuration here", mend);
    }
}

fn known_servers(machine: &Machine, report: &mut Report) -> Known {
    report.check = "known-servers";
    for detail in Known::ignored_files(machine) {
        report.warn(detail, "Rename it, or move it there.");
    }
    Known::load(machine).unwrap_or_else(|refusal| {
        report.fault(refusal.detail, "Mend the file. Until then `install` changes nothing.");
        Known::default()
    })
}

struct ClientChecks<'a> {
    machine: &'a Machine,
    known: &'a Known,
    snapshot: Option<&'a Snapshot>,
    client: Client,
}

impl ClientChecks<'_> {
    fn open(&self, path: &Path, report: Option<&mut Report>) -> Option<File> {
        let opened = File::open(self.machine, path, self.client.syntax());
        if let (Err(refusal), Some(report)) = (&opened, report) {
            report.fault(&refusal.detail, "Mend the file. Until then it cannot be checked.");
        }
        opened.ok()
    }

    fn site(&self, site: &Site, report: &mut Report) {
        let Some(file) = self.open(&site.path, Some(report)) else { return };
        let (entries, mut guarded) = (entries(self.machine, site, &file.document), Vec::new());
        let Self { machine, snapshot, known, .. } = *self;
        for entry in &entries {
            let title = format!("{} in {}", entry.title(), site.path.display());
            let checks = EntryChecks { machine, snapshot, known, entry, title };
            guarded.extend(checks.examine(report).then(|| entry.title()));
        }
        let all = format!("{} has {}", site.path.display(), count(entries.len(), "server"));
        if entries.is_empty() {
            report.fine(all);
        } else if !guarded.is_empty() {
            report.fine(format!("{all}, guarded: {}", listed(guarded)));
        }
    }
}
