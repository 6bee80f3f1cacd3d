//! `countersign run`: a whole agent, confined by the kernel.
#![cfg(target_os = "linux")]

mod agents;
mod announcing;
mod checkpoints;
mod effects;
mod elevate;
pub mod files;
mod gate;
mod git;
mod lifetime;
mod network;
mod profiles;
mod push;
mod refusals;
mod remote_servers;
mod servers;
mod sign_in;
mod terminal;
mod toolchains;

use crate::support::run::Project;

/// Root passes checks that a person would not, so the tests here would prove less as root.
#[test]
fn runs_are_tested_as_an_ordinary_user_with_none_of_the_testers_variables() {
    let Some(project) = Project::offline("the tests' user") else { return };
    let user = project.outside("id -u");
    assert_ne!(user, "0\n");
    assert_eq!(project.outside("stat -c %u README.md \"$COUNTERSIGN_HOME\" | uniq"), user);
    assert_eq!(project.outside("grep CapEff /proc/self/status"), "CapEff:\t0000000000000000\n");
    assert_eq!(
        project.outside("env | cut -d= -f1 | grep -vx -e _ -e SHLVL | sort | xargs"),
        "COUNTERSIGN_HOME COUNTERSIGN_NOTIFY COUNTERSIGN_PAGE HOME LANG PATH PWD SHELL TERM\n"
    );
    project.outside("bwrap --unshare-all --ro-bind / / --proc /proc countersign --version");
}
