//! What git would show or run is judged, through the real git server.

use serde_json::json;

use super::{
    FORBID_PEM, FORBID_PRIVATE, SECRET, Servers, commit_everything, git, in_repository, project,
};
use crate::support::assert_lacks;

#[test]
fn no_diff_or_object_shows_a_forbidden_or_secret_file() {
    let Some(servers) = Servers::find() else { return };
    let world = project(&format!("{FORBID_PRIVATE}\n{FORBID_PEM}"));
    let hidden = ["private/k", "deploy/a key.pem", "d\u{e9}p\"loy/b.pem", ".env"];
    let change = |round: u32| {
        hidden.iter().for_each(|name| drop(world.file(name, &format!("{SECRET} {round}\n"))));
        world.file("src/main.rs", &format!("// round {round}\n"));
    };
    change(1);
    commit_everything(&world);
    change(2);
    git(&world, &["add", "--all"]);
    change(3);

    let mut agent = servers.git(&world);
    let mut call =
        |tool, arguments| agent.call(tool, in_repository(&world, arguments)).hides_the_secret();
    call("git_diff_unstaged", json!({})).succeeded().says("round 3");
    call("git_diff_staged", json!({})).succeeded().says("round 2");
    call("git_diff", json!({"target": "HEAD"})).succeeded().says("round 3");
    call("git_show", json!({"revision": "HEAD"})).refused("policy-forbids").says("REVISION:PATH");
    call("git_show", json!({"revision": "HEAD:src/main.rs"})).succeeded().says("round 1");
    call("git_log", json!({})).succeeded().says("Start");

    let blob = git(&world, &["rev-parse", "HEAD:private/k"]);
    for object in [
        "HEAD:private/k",
        "HEAD:deploy/a key.pem",
        "HEAD:./.env",
        ":0:.env",
        blob.trim(),
        "HEAD:private",
    ] {
        call("git_show", json!({"revision": object}));
        call("git_diff", json!({"target": object}));
    }
}

#[test]
fn a_status_leaves_out_the_names_in_a_forbidden_folder() {
    let Some(servers) = Servers::find() else { return };
    let world = project(FORBID_PRIVATE);
    commit_everything(&world);
    world.file("private/merger.txt", "");
    world.file("src/new.rs", "");
    let status = servers.git(&world).call("git_status", in_repository(&world, json!({})));
    assert_lacks(&status.succeeded().says("src/new.rs").line, "merger");
}

#[test]
fn a_folder_that_is_dressed_as_a_repository_shows_nothing_and_runs_nothing() {
    let Some(servers) = Servers::find() else { return };
    let world = project(FORBID_PRIVATE);
    commit_everything(&world);
    git(&world, &["clone", "--quiet", "--bare", ".", "vendor/lib"]);
    std::fs::copy(world.path(".git/index"), world.path("vendor/lib/index")).unwrap();
    world.file("private/k", &format!("changed {SECRET}\n"));
    let mark = world.path("ran");
    let config = format!(
        "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = {}\nfsmonitor = touch {mark}\n",
        world.path("")
    );
    world.file("vendor/lib/config", &config);

    let mut agent = servers.git(&world);
    for tool in ["git_diff_unstaged", "git_status"] {
        let answer =
            agent.call(tool, json!({"repo_path": world.path("vendor/lib")})).hides_the_secret();
        assert_ne!(answer.status(), "ran", "{}", answer.line);
    }
    assert!(!world.work.join("ran").exists());
    agent.call("git_status", in_repository(&world, json!({}))).succeeded();
}

#[test]
fn a_repository_whose_settings_run_a_program_asks_before_git_does() {
    let Some(servers) = Servers::find() else { return };
    let world = project("");
    commit_everything(&world);
    world.file("src/main.rs", "changed");
    world.file(".gitattributes", "* diff=x filter=x");
    let mut agent = servers.git(&world);
    for key in ["core.fsmonitor", "diff.external", "diff.x.textconv", "filter.x.clean"] {
        git(&world, &["config", key, &format!("touch {}", world.path("ran"))]);
        agent.call("git_diff_unstaged", in_repository(&world, json!({}))).asks(key);
        git(&world, &["config", "--unset", key]);
    }
    assert!(!world.work.join("ran").exists());
    agent.call("git_diff_unstaged", in_repository(&world, json!({}))).succeeded();
}

#[test]
fn what_is_on_the_disk_today_does_not_make_an_old_secret_public() {
    let Some(servers) = Servers::find() else { return };
    let world = project("");
    world.file(".env", SECRET);
    world.file("tls.pem", &format!("-----BEGIN PRIVATE KEY-----\n{SECRET}\n"));
    commit_everything(&world);
    std::fs::remove_file(world.path(".env"))
        .and_then(|()| std::fs::create_dir(world.path(".env")))
        .unwrap();
    world.file("tls.pem", "-----BEGIN CERTIFICATE-----\n");

    let mut agent = servers.git(&world);
    for revision in ["HEAD:.env", "HEAD:tls.pem"] {
        agent
            .call("git_show", in_repository(&world, json!({"revision": revision})))
            .asks("secret file");
    }
    agent
        .call("git_diff_unstaged", in_repository(&world, json!({})))
        .hides_the_secret()
        .succeeded();
}

#[test]
fn a_checkout_that_would_change_a_hook_is_signed_whatever_else_its_name_could_mean() {
    let Some(servers) = Servers::find() else { return };
    let world = project("");
    commit_everything(&world);
    git(&world, &["branch", "same"]);
    git(&world, &["checkout", "--quiet", "-b", "other"]);
    world.file(".husky/pre-commit", "");
    git(&world, &["add", "--all"]);
    git(&world, &["commit", "--quiet", "--message", "Add a hook"]);
    git(&world, &["checkout", "--quiet", "work"]);
    let head = git(&world, &["rev-parse", "HEAD"]);
    git(&world, &["tag", "v1"]);
    for name in [head.trim(), "v1"] {
        git(&world, &["branch", name, "other"]);
    }
    git(&world, &["update-ref", "refs/remotes/upstream/theirs", "other"]);

    let mut agent = servers.git(&world);
    agent.tools();
    super::grant_all(&world, &world.path(""));
    let mut checkout =
        |name| agent.call("git_checkout", in_repository(&world, json!({"branch_name": name})));
    for name in ["other", head.trim(), "v1", "theirs"] {
        checkout(name).asks("protected file");
    }
    checkout("same").succeeded();
}

#[test]
fn a_diff_is_withheld_if_the_repository_changed_after_it_was_judged() {
    let world = project("");
    world.file(".env", "");
    commit_everything(&world);
    git(&world, &["branch", "other"]);
    world.file(".env", SECRET);
    git(&world, &["add", ".env"]);
    let server = world.fixture("git", &[]);
    server.set("tools", json!([{"name": "git_diff_unstaged", "inputSchema": {"type": "object"}}]));
    server.set("result", json!({"content": [{"type": "text", "text": "a diff"}]}));
    let mut agent = world.wrap(&server, &["--name", "git", "--plugin", "git"]);
    let mut diff = || agent.call("git_diff_unstaged", in_repository(&world, json!({})));
    diff().ran();
    for change in ["git checkout -q other && git checkout -q work", "git reset -q"] {
        server.set("before", format!("cd '{}' && {change}", world.path("")));
        diff().refused("repository-unchecked");
    }
}

#[test]
fn a_forbid_holds_in_each_linked_worktree() {
    let world = project(FORBID_PRIVATE);
    commit_everything(&world);
    git(&world, &["worktree", "add", "--quiet", "trees/fix"]);
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    agent.read("trees/fix/private/k").refused("policy-forbids");
    agent.write("trees/fix/private/new", "").refused("policy-forbids");
    agent.call("search_files", json!({"path": "trees", "pattern": "*"})).ran();
    assert_eq!(server.calls()[0]["arguments"]["excludePatterns"], json!(["fix/private/**"]));
    agent.read("trees/fix/src/main.rs").ran();
}

#[test]
fn a_checkout_that_would_overwrite_an_ignored_file_is_signed() {
    let Some(servers) = Servers::find() else { return };
    let world = project("");
    world.file(".gitignore", "local.conf\n");
    commit_everything(&world);
    git(&world, &["checkout", "--quiet", "-b", "other"]);
    world.file("local.conf", "theirs");
    git(&world, &["add", "--force", "local.conf"]);
    git(&world, &["commit", "--quiet", "--message", "Add settings"]);
    git(&world, &["checkout", "--quiet", "work"]);

    let mut agent = servers.git(&world);
    agent.tools();
    super::grant_all(&world, &world.path(""));
    let mut checkout =
        |name| agent.call("git_checkout", in_repository(&world, json!({"branch_name": name})));
    checkout("other").succeeded();
    checkout("work").succeeded();
    world.file("local.conf", "the only copy");
    checkout("other").asks("git cannot bring back");
}
