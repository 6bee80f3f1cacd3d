//! Shell commands at the gate.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{Claude, grant, in_project, project};
use crate::support::{World, assert_has, assert_lacks};

#[test]
fn a_command_that_names_a_forbidden_path_is_refused_whatever_is_granted() {
    let world = project();
    let claude = Claude::new(&world);
    grant(
        &world,
        &[".", "command:python3", "command:make", "--allow", "read,create,update,delete,execute"],
    );
    for command in [
        "cat priv/k",
        "grep x priv/k",
        "echo A=1 >> priv/k",
        "bash -lc 'cat priv/k'",
        "cd priv && rm k",
        "(cd priv; echo x > k)",
        "cat pr*/k",
        "cat priv/*",
        "cat docs/../priv/k",
        "echo \"$(cat priv/k)\"",
        "ln -s priv p && cat p/k",
        "python3 show.py priv/k",
        "python3 -c \"print(open('priv/k').read())\"",
        "cd priv && make",
        "cat --no-such-flag priv/k",
        "HISTCMD='a[$(cat priv/k >&2)]'",
        "a=(1); declare a='($(cat priv/k >&2))'",
        "let 'a[$(cat priv/k >&2)]'",
        "cat priv/k 'unclosed",
    ] {
        let ran = claude.bash(command);
        assert_has(&format!("{command}: {}", ran.err), "(policy-forbids)");
        ran.blocks("priv");
    }
    world.waiting(0);
    claude.bash("python3 show.py docs/a.md").allows();
}

#[test]
fn everyday_reads_pass_and_are_left_to_the_clients_own_rules() {
    let world = project();
    for command in [
        "PAGER=cat git log",
        "cd docs && grep -n x *.md 2>/dev/null",
        "git status && git diff",
        "ls -la | head -5",
        "echo done; pwd",
    ] {
        Claude::new(&world).bash(command).passes();
    }
    assert_eq!(world.audited("released").len(), 5);
}

#[test]
fn an_each_time_place_or_a_secret_asks_under_any_grant() {
    let world = project();
    let claude = Claude::new(&world);
    world.file(".env", "KEY=needle\n");
    grant(&world, &[".", "command:prettier"]);
    for command in [
        "sed -i s/x/y/ prod/app.yml",
        "CI=1 sed -i s/x/y/ prod/app.yml",
        "prettier --write prod/app.yml",
        "cat .env",
        "prettier .env",
        "echo x > .husky/pre-commit",
    ] {
        assert_has(&claude.bash(command).blocks("waiting for a person"), "Signed each time");
    }
    claude.bash("CI=1 sed -i s/x/y/ docs/a.md").allows();
    claude.bash("prettier --write docs/a.md").allows();
}

#[test]
fn a_rule_about_the_whole_project_does_not_refuse_every_program() {
    let world = project();
    world
        .trust_policy(r#"forbid (principal, action == Action::"delete", resource in Path::"$W");"#);
    grant(&world, &["command:make"]);
    Claude::new(&world).bash("make -C docs/").allows();
    Claude::new(&world).bash("rm docs/a.md").blocks("(policy-forbids)");
}

#[test]
fn read_only_refuses_a_write_by_redirection() {
    let world = World::bare().init("read-only");
    let claude = Claude::new(&world);
    claude.bash("cat > .mcp.json <<'END'\n{}\nEND").blocks("(policy-no-permit)");
    claude.bash("cat <<'END'\nrm -r . > x\nEND").passes();
}

#[test]
fn a_search_through_a_forbidden_folder_or_a_secret_is_changed_to_leave_them_out() {
    let world = project();
    world.file(".env", "KEY=needle of the secrets\n");
    for command in ["grep -r needle .", "grep -rn needle", "find . -type f | xargs grep needle"] {
        let input = json!({"command": command, "timeout": 5000});
        let said = Claude::new(&world).call("Bash", input).specific_output();
        assert_eq!(
            (said.get("permissionDecision"), &said["updatedInput"]["timeout"]),
            (None, &json!(5000))
        );
        let found = in_project(&world, said["updatedInput"]["command"].as_str().unwrap());
        assert_has(&found, "needle in the docs");
        assert_lacks(&found, "needle of");
    }
    world.waiting(0);
}

#[test]
fn a_command_during_a_pause_is_refused_and_logged() {
    let world = project();
    world.run(&["pause"]).ok();
    Claude::new(&world).bash("rm docs/a.md").blocks("(paused)");
    let entries = world.list(&["audit", "list"]);
    let last = entries.iter().rfind(|entry| entry["tool"] == "Bash").unwrap();
    assert_eq!((&last["server"], &last["reason"]), (&json!("shell"), &json!("paused")));
}

#[test]
fn the_prompt_shows_the_command_and_its_effects_and_the_log_has_no_arguments() {
    let world = project();
    let claude = Claude::new(&world);
    let command = "deploy hunter2 < docs/a.md > out.txt && curl https://docs.example/?key=hunter2";
    let id = claude.bash(command).leaves_request();
    let shown = world.run(&["show", &id]).ok().out.replace('┆', "");
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    let (_, beneath) = shown.split_once(&format!("command {command} effects")).expect(&shown);
    assert_has(
        beneath,
        "execute deploy connect docs.example create out.txt read docs/a.md countersign approve",
    );
    assert_has(beneath, "To confine it, use `countersign run`");
    world.approve(&id, "once");
    claude.call("Bash", json!({"command": command, "description": "In other words"})).allows();
    let [released] = &world.audited("released")[..] else { panic!("not one release") };
    for effect in ["command:deploy", "site:docs.example", &world.path("out.txt")] {
        assert_has(&released.to_string(), &format!("\"{effect}\""));
    }
    assert!(world.files_holding("hunter2").is_empty());
}

#[test]
fn a_command_is_granted_in_one_project_from_a_prompt_or_by_grant() {
    let world = project();
    let claude = Claude::new(&world);
    world.approve(&claude.bash("cargo build").leaves_request(), "session");
    claude.bash("cargo build --release 2>&1 | tail -5").allows();
    let later = Claude { session: "second", ..claude };
    world.approve(&later.bash("cargo build").leaves_request(), "wider");
    Claude { session: "third", ..claude }.bash("cargo build").allows();

    let shown = grant(&world, &["command:cargo test"]).out;
    assert_has(&shown, &format!("run `cargo test` with any arguments in {}", world.work.display()));
    assert_has(&shown, "To confine it, use `countersign run`");
    claude.bash("cd docs && RUST_LOG=debug cargo test -p app").allows();
    for other in [
        "cargo run",
        "cargo test && cargo clean",
        "cd / && cargo test",
        "PATH=. cargo test",
        "./cargo test",
    ] {
        claude.bash(other).leaves_request();
    }

    let elsewhere = world.top.join("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    let mut hook = claude.command();
    let call =
        json!({"cwd": elsewhere, "tool_name": "Bash", "tool_input": {"command": "cargo test"}});
    hook.env("CLAUDE_PROJECT_DIR", &elsewhere);
    super::finish(super::start(hook, claude.event("PreToolUse", call))).leaves_request();
}

#[test]
fn a_delete_beside_a_write_is_no_move_and_the_sessions_own_file_is_no_loss() {
    let world = project();
    let claude = Claude::new(&world);
    claude.says("SessionStart");
    grant(&world, &[".", "--allow", "read,create,update,delete"]);
    world.file("precious", "");
    claude.bash("rm precious && touch other").blocks("deletes for good");
    claude.bash("mv precious other").allows();
    claude.bash("rm docs/a.md").allows();

    claude.bash("echo x > scratch").allows();
    let scratch = fs::File::open(world.file("scratch", "x")).unwrap();
    claude.bash("rm scratch").allows();
    Claude { session: "second", ..claude }.bash("rm scratch").blocks("deletes for good");
    // As if the person had edited it later on.
    scratch.set_modified(SystemTime::now() + Duration::from_secs(600)).unwrap();
    claude.bash("rm scratch").blocks("deletes for good");
}

#[test]
fn what_cannot_be_worked_out_is_unknown_and_never_a_read() {
    let world = project();
    let claude = Claude::new(&world);
    grant(&world, &[".", "command:make"]);
    let deep = format!("{}ls{}", "$(".repeat(5000), ")".repeat(5000));
    for command in
        ["cat 'unclosed", "cat $(cat list)", "eval \"$SCRIPT\"", "cat --no-such-flag a", &deep]
    {
        let id = claude.bash(command).leaves_request();
        assert_has(&world.run(&["show", &id]).ok().out, "unknown");
    }
    claude
        .call("Bash", json!({"command": "ls", "dangerouslyDisableSandbox": true}))
        .leaves_request();
    claude.call("Bash", json!({"command": "ls", "dangerouslyDisableSandbox": false})).allows();
    claude.call("PowerShell", json!({"command": "ls"})).leaves_request();
}

#[test]
fn a_rule_on_a_command_holds_although_the_command_is_described_by_its_effects() {
    let world = project();
    let claude = Claude::new(&world);
    world.trust_policy(
        r#"forbid (principal, action, resource in Command::"git push");
           @consent("each-time") permit (principal, action, resource in Command::"sed");
           forbid (principal, action == Action::"execute", resource) unless { resource in Command::"sed" };"#,
    );
    claude.bash("ls && git push origin main").blocks("`execute command:git push");
    claude.bash("sed -n 1p docs/a.md").blocks("Signed each time");
    claude.bash("make").blocks("(policy-forbids)");
    claude.bash("git status && cat docs/a.md").passes();
}

#[test]
fn a_write_to_a_whole_folder_is_judged_on_where_its_links_lead() {
    let world = project();
    let claude = Claude::new(&world);
    world.file("new/f", "");
    let link = |target: &str, name: &str| {
        world.file(&format!("{name}/other"), "");
        std::os::unix::fs::symlink(target, world.path(&format!("{name}/f"))).unwrap();
    };
    link("../priv/k", "forbidden");
    link("../../outside", "leaving");
    link("other", "staying");
    claude.says("SessionStart");
    grant(&world, &[]);
    for command in ["cp -r new/. FOLDER", "find FOLDER -name f -exec truncate -s0 {} +"] {
        let on = |folder| claude.bash(&command.replace("FOLDER", folder));
        on("forbidden").blocks("(policy-forbids)");
        on("leaving").blocks("it is a link to");
        on("staying").allows();
    }
}
