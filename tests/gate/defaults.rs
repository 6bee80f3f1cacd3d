//! What no grant covers: protected files, secret files, and what cannot be undone.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{SECRET, commit_everything, git, grant_all, project};
use crate::support::{Agent, World};

/// An agent with every effect on the work folder granted.
fn granted(world: &World) -> Agent {
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.tools();
    grant_all(world, &world.path(""));
    agent
}

/// The same, through the `files` provider, which can delete.
fn granted_provider(rules: &str) -> (Agent, World) {
    let world = project(rules);
    world
        .state_file("config.toml", "[servers.files]\nprovider = 'files'\nroots = ['$W']")
        .sign(&["trust"])
        .ok();
    grant_all(&world, &world.path(""));
    (world.hub(), world)
}

#[test]
fn a_grant_covers_no_file_of_a_project_that_runs_outside_the_gate() {
    let world = project("");
    commit_everything(&world);
    git(&world, &["config", "core.hooksPath", "tools/hooks"]);
    let mut agent = granted(&world);
    for path in [
        ".husky/pre-commit",
        "tools/hooks/pre-push",
        ".vscode/tasks.json",
        ".envrc",
        ".github/workflows/ci.yml",
        ".github/hooks/a.json",
        ".claude/agents/a.md",
        ".claude/skills/a/SKILL.md",
        ".git/HEAD",
        ".git/refs/heads/work",
        ".git/objects/ab/cd",
        ".git/config",
        ".mcp.json",
        "packages/app/.VSCode/tasks.json",
        ".gitlab-ci.yml",
    ] {
        agent.write(path, "").asks("protected file");
    }
    for path in ["src/lib.rs", "tools/build.sh", ".gitignore", ".github/CODEOWNERS", "README.md"] {
        agent.write(path, "").ran();
    }
}

#[test]
fn a_grant_on_the_home_folder_covers_no_start_up_file_and_no_clients_settings() {
    let world = World::bare();
    world.file("dotfiles/zshrc", "");
    symlink("dotfiles/zshrc", world.path(".zshrc")).unwrap();
    let world = world.init("reads-pass");
    let mut command = world.wrap_command(&world.fixture("fs", &[]), &[]);
    command.env("HOME", &world.work);
    let mut agent = Agent::start(command).greeted();
    agent.tools();
    grant_all(&world, &world.path(""));
    for path in [
        "~/.bashrc",
        "~/.ssh/config",
        "~/.gitconfig",
        "~/dotfiles/zshrc",
        "~/.claude.json",
        "~/.claude/settings.json",
        "~/.codex/config.toml",
        "~/.cursor/mcp.json",
        "~/.gemini/settings.json",
        "~/.config/opencode/opencode.json",
        "~/.config/Code/User/mcp.json",
        "~/.config/Claude/claude_desktop_config.json",
    ] {
        agent.write(path, "").asks("protected file");
    }
    agent.write("~/notes/today.md", "").ran();
}

#[test]
fn a_secret_file_is_signed_for_each_time_and_its_template_is_not() {
    let world = project("");
    let mut agent = granted(&world);
    for name in [
        ".env",
        "app/.env.production",
        "deploy/id_rsa",
        ".aws/credentials",
        "tls/server.key",
        "src/vendor/.env",
        ".git/modules/libs/two/objects/0d/bd11",
    ] {
        agent.read(&world.file(name, SECRET)).asks("secret file");
    }
    symlink(".env", world.path("settings")).unwrap();
    agent.read("settings").asks("secret file");
    agent
        .call("read_multiple_files", json!({"paths": ["src/main.rs", ".env"]}))
        .asks("secret file");
    agent
        .call("move_file", json!({"source": ".env", "destination": "plain.txt"}))
        .asks("secret file");

    world.approve(&agent.read(".env").pending(), "once");
    agent.read(".env").ran();
    agent.read(".env").pending();

    for name in
        [".env.example", "deploy/id_rsa.pub", "node_modules/a/test.pem", "vendor/a/test.pem"]
    {
        agent.read(&world.file(name, "")).ran();
    }
    agent.read(&world.file("tls/ca.pem", "-----BEGIN CERTIFICATE-----\n")).ran();
}

#[test]
fn a_search_leaves_secret_files_out_and_asks_nobody() {
    let (mut agent, world) = granted_provider("");
    world.file(".env", &format!("KEY={SECRET}"));
    fs::remove_dir_all(world.path("private")).unwrap();
    agent
        .call("files__search", json!({"path": ".", "query": "KEY"}))
        .hides_the_secret()
        .succeeded()
        .says("main.rs");
}

#[test]
fn a_signed_rule_lifts_one_safeguard_in_one_place() {
    let world =
        project(r#"@lift("secret") permit (principal, action, resource in Path::"$W/fixtures");"#);
    let mut agent = granted(&world);
    agent.read(&world.file("fixtures/.env", "")).ran();
    agent.read(&world.file(".env", "")).asks("secret file");
    agent.write("fixtures/.vscode/tasks.json", "").asks("protected file");
}

#[test]
fn a_grant_covers_a_delete_only_if_nothing_is_lost_for_good() {
    let (mut agent, world) = granted_provider("");
    world.file("edited", "");
    world.file("committed", "");
    commit_everything(&world);
    world.file("edited", "since the commit");
    world.file("untracked", "the only copy");
    world.file("src/draft.rs", "the only copy");
    agent.call("files__write", json!({"path": "scratch", "content": "made here"})).succeeded();

    for path in ["edited", "untracked", "src"] {
        agent.call("files__delete", json!({"path": path, "recursive": true})).asks("for good");
    }
    for path in ["committed", "scratch"] {
        agent.call("files__delete", json!({"path": path})).succeeded();
        assert!(!world.work.join(path).exists());
    }
}
