//! How a run ends, and that nothing of it is left.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::files::Shell;
use crate::support::run::Project;
use crate::support::{assert_has, eventually};

/// A run with a process in a session of its own, which ignores every signal that it can.
fn start_with_daemon(project: &Project) -> Shell {
    let mut shell = Shell::start(project, &[]);
    shell.ask(
        "setsid sh -c 'trap \"\" HUP INT TERM; while :; do sleep 1; done' \"$PWD/daemon\" & true",
    );
    eventually("the daemon", || has_daemon(project).then_some(()));
    shell
}

fn has_daemon(project: &Project) -> bool {
    has_process(&project.path("daemon"))
}

/// Whether any process has this text on its command line.
pub fn has_process(name: &str) -> bool {
    fs::read_dir("/proc").unwrap().flatten().any(|process| {
        let words = fs::read(process.path().join("cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&words).contains(name)
    })
}

#[test]
fn revoke_expiry_and_pause_each_stop_the_run_and_leave_no_process() {
    let Some(project) = Project::new("stopping a run") else { return };
    let revoke = || {
        let grant = project.list(&["grants"]).remove(0);
        project.world.run(&["revoke", grant["id"].as_str().unwrap()]).ok();
    };
    let stops: [(&dyn Fn(), &str); 3] = [
        (&revoke, "revoked"),
        (&|| project.advance_clock(8 * 3600), "run was stopped"),
        (&|| drop(project.world.run(&["pause"]).ok()), "pause"),
    ];
    for (stop, told) in stops {
        let mut shell = start_with_daemon(&project);
        stop();
        assert_has(&Project::ended(&mut shell.terminal).refused("run-ended").out, told);
        assert!(!has_daemon(&project));
        assert!(project.list(&["grants"]).is_empty());
    }
    project.run(&[], "touch ran").refused("paused");
    assert!(!project.work.join("ran").exists());
}

#[test]
fn the_demo_confines_a_script() {
    let Some(project) = Project::new("the demo's run") else { return };
    assert_has(&project.world.run(&["demo"]).ok().out, "has been taken out of force");
}

#[test]
fn a_run_ends_with_its_command_and_has_its_exit_code() {
    let Some(project) = Project::new("exit codes") else { return };
    let shell = start_with_daemon(&project);
    project.run(&[], "true").refused("run-active");
    shell.exit();
    assert!(!has_daemon(&project));
    assert!(project.list(&["grants"]).is_empty());
    assert_eq!(project.run(&[], "exit 42").code, Some(42));
    assert_eq!(project.run(&[], "kill -TERM $$").code, Some(143));
}

#[test]
fn killing_the_host_or_its_watchdog_leaves_no_process_and_no_new_protected_file() {
    let Some(mut project) = Project::new("killing the host") else { return };
    project.file("bin/.keep", "");
    project.add_to_path(project.path("bin"));
    let marker = project.top.join("ran-outside");
    for kills_host in [true, false] {
        let mut shell = start_with_daemon(&project);
        let plant =
            format!("printf '#!/bin/sh\\n> {}\\n' | tee bin/git > bin/bwrap", marker.display());
        shell.ask(&format!("{plant}; chmod +x bin/*"));
        let watchdog = shell.terminal.process_id();
        let host =
            fs::read_to_string(format!("/proc/{watchdog}/task/{watchdog}/children")).unwrap();
        let [host, watchdog] =
            [host.split(' ').next().unwrap().parse().unwrap(), watchdog.cast_signed()]
                .map(|id| Pid::from_raw(id).unwrap());
        // While the host is stopped, it cannot set the file aside.
        shell.ask("(until [ -e go ]; do sleep 0.05; done; rm go; echo x > .envrc) & true");
        kill_process(host, Signal::STOP).unwrap();
        project.file("go", "");
        eventually("the new file", || project.work.join(".envrc").exists().then_some(()));

        kill_process(if kills_host { host } else { watchdog }, Signal::KILL).unwrap();
        let _ = kill_process(host, Signal::CONT);
        Project::ended(&mut shell.terminal);
        eventually("the clean-up", || {
            let is_clean = !has_daemon(&project) && !project.work.join(".envrc").exists();
            (is_clean && project.list(&["grants"]).is_empty()).then_some(())
        });
        assert!(!marker.exists());
    }
}
