//! A run that cannot be held to its terms never starts.

use crate::support::run::Project;
use crate::support::{Ran, World, assert_has, assert_lacks};

/// Tries a run at a terminal, where it must end without asking for the passphrase.
fn try_run(project: &Project, flags: &[&str]) -> Ran {
    let ran = project.typing(&[&["run"], flags, &["--", "touch", "ran"]].concat(), &[]);
    assert!(!project.directory.join("ran").exists());
    ran
}

#[test]
fn without_a_sandbox_a_run_is_refused_and_doctor_says_what_to_do() {
    let world = World::new();
    let without_bubblewrap = |words: &[&str]| {
        World::finish(world.command(words).current_dir(&world.work).env("PATH", "/nonexistent"))
    };
    let refused = without_bubblewrap(&["run", "--", "/usr/bin/touch", "ran"]);
    assert_has(&refused.refused("sandbox-unavailable").err, "apt install bubblewrap");
    assert!(!world.work.join("ran").exists());
    assert_has(&without_bubblewrap(&["demo"]).ok().out, "SKIPPED: a run needs bubblewrap");
    assert_has(&without_bubblewrap(&["doctor"]).out, "apt install bubblewrap");
}

#[test]
fn unfit_folders_and_missing_commands_are_refused_before_the_signature() {
    let Some(mut project) = Project::new("bad input to run") else { return };
    project.home_file(".aws/credentials", "x");
    project.home_file(".config/fish/config.fish", "x");
    let state = project.home.to_str().unwrap();
    for (flags, reason) in [
        (["--write", "~"], "project-unsuitable"),
        (["--read", "/"], "project-unsuitable"),
        (["--write", "/usr"], "project-unsuitable"),
        (["--read", "~/missing"], "project-unsuitable"),
        (["--read", "~/.aws"], "project-unsuitable"),
        (["--write", "~/.config/fish"], "project-unsuitable"),
        (["--read", state], "state-directory"),
        (["--for", "200h"], "grant-invalid"),
    ] {
        try_run(&project, &flags).refused(reason);
    }
    project.typing(&["run", "--", "no-such-agent"], &[]).refused("command-not-found");
    project.world.run(&["run", "--", "true"]).refused("terminal-required");
    project
        .typing(&["run", "--", "touch", "ran"], &["the wrong passphrase"])
        .refused("passphrase-wrong");
    assert_eq!(
        project.world.run(&["run", "--site", "https://docs.rs", "--", "true"]).code,
        Some(2)
    );

    project.world.directory = project.top.clone();
    assert_has(&try_run(&project, &[]).refused("project-unsuitable").err, "home folder");
}

#[test]
fn a_forbid_that_the_kernel_cannot_hold_refuses_the_run_and_other_rules_are_listed() {
    let Some(project) = Project::new("unenforceable rules") else { return };
    let no_rm = r#"@id("no-rm") forbid (principal, action == Action::"execute", resource in Command::"rm")"#;
    for rule in [
        no_rm,
        r#"@id("no-rm") forbid (principal, action == Action::"delete", resource)"#,
        r#"@id("no-rm") forbid (principal, action, resource is Path) unless { resource in Path::"$W" }"#,
    ] {
        project.trust_policy(&format!("{rule};"));
        assert_has(&try_run(&project, &[]).refused("rule-unenforceable").err, "no-rm");
    }
    project.trust_policy(&format!(
        r#"{no_rm} unless {{ context.server == "run" }};
        forbid (principal, action, resource in Site::"example.test");
        @id("ask-to-delete") @consent("each-time") permit (principal, action == Action::"delete", resource);"#
    ));
    try_run(&project, &["--site", "a.example.test"]).refused("policy-forbids");
    assert_has(&project.run(&[], "true").ok().err, "nothing will ask under ask-to-delete");
    project.trust_policy(
        r#"@id("few") @limit("5/1h") permit (principal, action == Action::"delete", resource);
        @id("few-builds") @limit("5/1h") permit (principal, action, resource in Command::"make");"#,
    );
    let terms = project.run(&[], "true").ok().err;
    assert_has(&terms, "nothing will ask under few (test.cedar:1), few-builds (test.cedar:2)");
}

#[test]
fn a_dry_run_prints_the_plan_and_starts_nothing() {
    let Some(project) = Project::new("a dry run") else { return };
    project.file(".env", "x");
    project.file("odd\x1b[2J/.mcp.json", "{}");
    let words =
        ["--site", "docs.rs", "--", "touch", "ran", "--token=ghp_abcdefghijklmnopqrstuvwxyz"];
    let dry_run =
        |flags: &[&str]| project.world.run(&[&["run", "--dry-run"], flags, &words].concat());

    let plan = dry_run(&["--json"]).json();
    assert_eq!(plan["sites"], serde_json::json!(["docs.rs"]));
    let has = |list: &str, entry| plan[list].as_array().unwrap().contains(&entry);
    let (work, env) = (project.path(""), project.path(".env"));
    assert!(has("mounts", serde_json::json!({"kind": "writable", "path": work, "source": work})));
    assert!(has(
        "restricted",
        serde_json::json!({"path": env, "is_hidden": true, "reason": "secret"})
    ));

    let text = dry_run(&[]).ok().out;
    assert_has(&text, "docs.rs");
    assert_lacks(&text, "\x1b");
    assert_lacks(&text, "ghp_abc");
    assert!(!project.work.join("ran").exists() && project.list(&["session", "list"]).is_empty());
}
