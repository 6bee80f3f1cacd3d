//! `elevate`: one command with more than the run has. Every file and server here is the test's own.

use std::fs;

use super::files::Shell;
use super::lifetime::has_process;
use crate::support::run::Project;
use crate::support::service::{Answer, Service};
use crate::support::{assert_has, assert_lacks, eventually};

/// Starts `countersign elevate ARGUMENTS` in the background, and returns its request's id once it waits.
#[track_caller]
fn begin(project: &Project, shell: &mut Shell, arguments: &str) -> String {
    shell.ask(&format!(
        "rm -f err; echo unsigned | countersign elevate {arguments} > out 2> err & job=$!"
    ));
    let errors = eventually("a line from elevate", || {
        fs::read_to_string(project.path("err")).ok().filter(|text| text.ends_with('\n'))
    });
    assert_has(&errors, "waiting for a person");
    let id = project.waiting(1).remove(0);
    assert_has(&errors, &id);
    id
}

/// Signs for an elevated command. Returns the prompt, and then the command's code and output.
#[track_caller]
fn signed(project: &Project, shell: &mut Shell, arguments: &str) -> (String, String) {
    let id = begin(project, shell, arguments);
    let prompt = project.approve(&id, "once").out;
    (prompt, shell.ask("wait $job; echo code=$?; cat out err"))
}

#[test]
fn a_command_gets_the_variable_file_and_site_that_were_signed_for_each_time() {
    let Some(mut project) = Project::offline("elevate") else { return };
    project.set_variable("DEPLOY_TOKEN", "needle-variable");
    project.set_variable("OTHER_TOKEN", "needle-other");
    project.home_file("dotfiles/deploy", "needle-home\n");
    project.home_file("dotfiles/other", "needle-other\n");
    project.file(".env", "needle-project\n");
    project.file(".env.local", "needle-other\n");
    project.outside("ln -s dotfiles/deploy ~/.deployrc");
    let service = Service::start(|_| Answer::new(200, "from-site\n"));
    let origin = service.origin();
    project.file(
        "deploy.sh",
        &format!(
            "echo $DEPLOY_TOKEN $OTHER_TOKEN; cat - ~/.deployrc .env\n\
         curl -s {origin}/; cat .env.local ~/dotfiles/other ~/planted\n\
         echo complaint >&2; touch deployed; exit 7"
        ),
    );
    let site = origin.strip_prefix("http://").unwrap();
    let arguments = format!(
        "--variable DEPLOY_TOKEN --file ~/.deployrc --file .env --site {site} -- sh deploy.sh"
    );
    let mut shell = Shell::start(&project, &[]);
    shell.ask("echo needle-other > ~/planted");

    let (prompt, printed) = signed(&project, &mut shell, &arguments);
    for part in
        ["sh deploy.sh", "DEPLOY_TOKEN", "dotfiles/deploy", "localhost:", "Project code can"]
    {
        assert_has(&prompt, part);
    }
    assert_lacks(&prompt, "needle");
    assert_has(&printed, "code=7\nneedle-variable\nneedle-home\nneedle-project\nfrom-site\n");
    assert_has(&fs::read_to_string(project.path("err")).unwrap(), "complaint");
    assert_lacks(&printed, "needle-other");
    assert_lacks(&shell.ask("rm deployed out; env; cat .env ~/.deployrc"), "needle");

    // The same command asks again, and an approval that comes late waits for it.
    let again = format!("countersign elevate --hold 0 {arguments}; echo code=$?");
    assert_has(&shell.ask(&again), "The same command again will then use that approval.\ncode=1");
    let id = project.waiting(1).remove(0);
    project.approve(&id, "once");
    assert!(!project.work.join("deployed").exists());
    assert_has(&shell.ask(&again), "code=7");
    assert_eq!(service.lines().len(), 2);

    // The approval is for the file that a link led to when it was signed.
    let through_link = "countersign elevate --hold 0 --file link -- cat link";
    shell.ask(&format!("ln -s ~/dotfiles/deploy link; {through_link}"));
    project.approve(&project.waiting(1)[0], "once");
    assert_has(
        &shell.ask(&format!("ln -sf ~/dotfiles/other link; {through_link}")),
        "still waiting",
    );
    project.world.run(&["deny", &project.waiting(1)[0]]).ok();

    let id = begin(&project, &mut shell, "--variable DEPLOY_TOKEN -- true");
    assert_has(&project.approve(&id, "session").out, "because this call is signed each time");
    assert_has(&shell.ask("wait $job; echo code=$?"), "code=0");

    let id = begin(&project, &mut shell, "--variable DEPLOY_TOKEN -- touch denied");
    project.world.run(&["deny", &id, "--reason", "not today"]).ok();
    assert_has(&shell.ask("wait $job; echo code=$?; cat err"), "not today");
    assert!(!project.work.join("denied").exists());
    shell.exit();
    assert_eq!(project.files_holding("needle-variable"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn what_policy_forbids_or_the_run_already_has_is_refused_with_no_prompt() {
    let Some(mut project) = Project::offline("elevate's refusals") else { return };
    project.world.run(&["elevate", "--", "true"]).refused("not-in-run");
    project.set_variable("DEPLOY_TOKEN", "needle");
    project.file("priv/key", "needle");
    project.home_file("dotfiles/a", "needle");
    project.trust_policy(
        r#"forbid (principal, action, resource in Path::"$W/priv");
           forbid (principal, action == Action::"connect", resource in Site::"bad.example");"#,
    );
    let database = project.home.join("countersign.db").display().to_string();
    let mut shell = Shell::start(&project, &["--site", "good.example"]);
    shell.ask(&format!("ln -s {database} link"));
    for (flags, reason) in [
        ("", "nothing that the run lacks"),
        ("--site good.example --file README.md --variable LANG", "nothing that the run lacks"),
        ("--file priv/key", "policy-forbids"),
        ("--file priv/missing", "policy-forbids"),
        ("--site api.bad.example", "policy-forbids"),
        (&format!("--file {database}"), "state-directory"),
        ("--file link", "state-directory"),
        ("--file ~/dotfiles", "is not a file"),
        ("--file /proc/self/environ", "belongs to the kernel"),
        ("--variable UNSET", "was not set"),
        ("--variable COUNTERSIGN_HOME", "Countersign's own"),
    ] {
        let printed =
            shell.ask(&format!("countersign elevate --hold 0 {flags} -- touch ran; echo $?"));
        assert_has(&printed, reason);
        assert!(printed.ends_with("\n1\n"), "{printed}");
    }
    let elsewhere = "(cd /tmp; countersign elevate --hold 0 --variable DEPLOY_TOKEN -- true)";
    assert_has(&shell.ask(elsewhere), "is no folder in it");
    project.waiting(0);
    assert!(!project.work.join("ran").exists());
    shell.exit();
}

#[test]
fn a_well_known_command_needs_no_flags_and_none_outlives_its_caller_or_the_run() {
    let Some(mut project) = Project::offline("well-known commands") else { return };
    project.set_variable("GH_TOKEN", "needle-variable");
    project.home_file(".config/gh/hosts.yml", "needle-file\n");
    project.home_script(".local/bin/gh", "echo \"$* $GH_TOKEN\"; cat ~/.config/gh/hosts.yml");
    project.add_to_path(project.path("bin"));
    project.outside(
        "git clone -q . ~/upstream && git remote add origin ~/upstream && \
         git -C ~/upstream commit -q --allow-empty -m 'Made upstream'",
    );
    let mut shell = Shell::start(&project, &[]);
    shell.ask("mkdir bin; printf '#!/bin/sh\\necho planted' > bin/gh; chmod +x bin/gh");
    let (prompt, printed) = signed(&project, &mut shell, "-- gh pr create");
    assert_has(&prompt, "api.github.com");
    assert_has(&printed, "code=0\npr create needle-variable\nneedle-file\n");
    assert_has(&shell.ask("countersign elevate -- bin/gh pr create"), "nothing that the run lacks");
    assert_has(&signed(&project, &mut shell, "-- git fetch").1, "code=0");
    assert_has(&shell.ask("git --no-pager log origin/main"), "Made upstream");

    // Only the elevated process has this word on its command line.
    let marker = project.path("marker");
    project.file("stay.sh", "exec sh -c 'trap \"\" HUP TERM; sleep 600; true' \"$PWD/marker\"");
    let arguments = "--variable GH_TOKEN -- sh stay.sh";
    begin(&project, &mut shell, arguments);
    shell.ask("kill -9 $job");
    project.waiting(0);
    for ends_with_caller in [true, false] {
        project.approve(&begin(&project, &mut shell, arguments), "once");
        eventually("the command", || has_process(&marker).then_some(()));
        if ends_with_caller {
            shell.ask("kill -9 $job");
            eventually("its end", || (!has_process(&marker)).then_some(()));
        }
    }
    shell.exit();
    assert!(!has_process(&marker));
}

#[test]
fn a_well_known_command_gets_its_files_from_where_the_persons_variables_have_moved_them() {
    let Some(mut project) = Project::new("moved credentials") else { return };
    for name in [".kube/config", ".config/gh/hosts.yml"] {
        project.home_file(name, "the-wrong-account\n");
    }
    let clusters = ["one", "two"].map(|name| project.home_file(name, &format!("cluster-{name}\n")));
    project.home_file("moved/gh/hosts.yml", "the-right-account\n");
    project.set_variable("KUBECONFIG", &clusters.join(":"));
    project.set_variable("XDG_CONFIG_HOME", &project.top.join("moved").display().to_string());
    project.home_script(".local/bin/kubectl", "IFS=:; cat $KUBECONFIG");
    project.home_script(".local/bin/gh", "cat ${XDG_CONFIG_HOME:-~/.config}/gh/hosts.yml");

    let mut shell = Shell::start(&project, &[]);
    for (command, expected) in
        [("kubectl", "cluster-one\ncluster-two\n"), ("gh", "the-right-account")]
    {
        assert_has(&signed(&project, &mut shell, &format!("-- {command}")).1, expected);
    }
    shell.exit();
}
