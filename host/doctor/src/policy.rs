//! The checks of policy: rules that cannot work, files that are not loaded, and untrusted manifests.

use std::collections::BTreeSet;
use std::path::Path;

use countersign_authoring::checking::policy_warnings;
use countersign_clients::report::Report;
use countersign_clients::{Machine, guarded_folders};
use countersign_control::Proposal;
use countersign_policy::{MANIFEST, without_connect_or_execute};

/// Checks the files as they are now, which is what the next `trust` would sign.
pub(crate) fn examine(machine: &Machine, proposal: &Proposal, report: &mut Report) {
    const MEND: &str = "Mend the rule, and run `countersign trust`.";
    match policy_warnings(Path::new(&machine.state), &proposal.snapshot) {
        Ok(warnings) => {
            for warning in warnings {
                report.warn(format!("the rule {} {}", warning.rule, warning.detail), MEND);
            }
        }
        Err(refusal) => report.fault(refusal.detail, MEND),
    }
    // Rules that cannot be read have been reported above.
    for rules in without_connect_or_execute(&proposal.snapshot).unwrap_or_default() {
        report.warn(
            format!("{rules} permits neither `connect` nor `execute`, so it refuses every run"),
            "If you want runs, add `permit (principal, action in [Action::\"connect\", \
             Action::\"execute\"], resource);` and run `countersign trust`.",
        );
    }
    for file in &proposal.ignored {
        report.warn(format!("{} is not loaded", file.path.display()), file.remedy);
    }
    for project in projects_with_manifests(machine, proposal) {
        if !proposal.snapshot.manifests.contains_key(&project) {
            let detail =
                format!("{project}/{MANIFEST} has never been trusted, so it has no effect");
            let project = shell_words::quote(&project);
            report.warn(detail, format!("Run `countersign trust --project {project}`."));
        }
    }
}

/// Looks at and above the current folder, and each known server's project and roots.
fn projects_with_manifests(machine: &Machine, proposal: &Proposal) -> BTreeSet<String> {
    let mut folders = vec![machine.folder.clone()];
    folders.extend(proposal.snapshot.servers.values().flat_map(|server| server.roots.clone()));
    folders.extend(guarded_folders(machine));
    let mut projects = BTreeSet::new();
    for folder in folders.iter().filter_map(|folder| Path::new(folder).canonicalize().ok()) {
        let with_manifest = folder.ancestors().filter(|above| above.join(MANIFEST).is_file());
        projects.extend(with_manifest.map(|project| project.display().to_string()));
    }
    projects
}
