//! The fact `branch`, held against what git really does.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::World;

/// `main` and `topic` are each a commit ahead of the remote, and `topic` is checked out. Everything is
/// packed, so that no answer can come from the names of files.
const PROJECT: &str = "git init -q -b main .; git config user.name A; git config user.email a@b.c
    git init -q --bare .git/remote; git remote add origin \"$PWD/.git/remote\"
    commit() { echo $1 > $1; git add $1; git commit -qm $1; }
    commit one; git tag v1; git push -qu origin main main:shared; git switch -qc topic
    git push -qu origin topic; git switch -q main; commit two; git switch -q topic; commit three
    git pack-refs --all; cp -a . ../template";

const BRANCHES: &str = "for store in .git .git/remote; do
    git --git-dir=$store for-each-ref --format=\"%(refname:strip=2) $store %(objectname)\" refs/heads
    done";

/// What is done first, the command, and the branches that it changes.
const CASES: &[(&str, &str, &str)] = &[
    ("", "git commit --allow-empty -m x", "topic"),
    ("", "git checkout - && git commit --allow-empty -m x", "main"),
    ("", "git checkout v1 && git commit --allow-empty -m x", ""),
    ("", "git checkout -t origin/shared && git commit --allow-empty -m x", "shared"),
    ("", "git checkout shared && git commit --allow-empty -m x", "shared"),
    ("rm three", "git checkout three && git commit --allow-empty -m x", "topic"),
    ("git checkout -q --detach", "git commit --allow-empty -m x", ""),
    ("git worktree add -q tree main", "cd tree && git cherry-pick topic", "main"),
    ("git switch -q main; ! git rebase -x false topic", "git rebase --continue", "main"),
    ("", "git rebase topic main && git commit --allow-empty -m x", "main"),
    ("", "git branch -m other && git commit --allow-empty -m x", "other topic"),
    ("", "git update-ref refs/heads/main HEAD", "main"),
    ("", "git symbolic-ref HEAD refs/heads/main && git commit -m x", "main"),
    ("", "git push", "topic"),
    ("", "git push origin v1", ""),
    ("", "git push origin @:heads/shared main", "main shared"),
    ("", "git push --all", "main topic"),
    ("git config push.default matching", "git push", "main topic"),
    ("git config push.default upstream; git branch -u origin/main", "git push", "main"),
    (
        "git config push.default upstream; git branch -u origin/main",
        "git push origin topic",
        "main",
    ),
    (
        "git config push.default upstream; git branch -u origin/main",
        "git push origin HEAD",
        "topic",
    ),
    ("git config remote.origin.push HEAD:refs/heads/main", "git push", "main"),
    (
        "git config remote.origin.push 'refs/heads/*:refs/heads/a/*'",
        "git push origin topic",
        "a/topic",
    ),
];

fn bash(world: &World, script: &str) -> String {
    let mut bash = world.program("bash");
    World::finish(bash.args(["-ec", script]).current_dir(&world.work)).ok().out
}

fn joined<'a>(names: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(BTreeSet::from_iter(names)).join(" ")
}

fn named_by_facts(world: &World, command: &str) -> String {
    let arguments = json!({"command": command, "directory": world.work}).to_string();
    let root = world.path("");
    let said = world.run(&["explain", "--plugin", "shell", "--root", &root, "shell", &arguments]);
    let said = said.ok().out;
    joined(said.split("[branch=").skip(1).filter_map(|rest| rest.split([',', ']']).next()))
}

#[test]
fn the_facts_name_the_branches_that_git_goes_on_to_change() {
    let world = World::new();
    bash(&world, PROJECT);
    for (first, command, expected) in CASES {
        bash(&world, &format!("find . -mindepth 1 -delete; cp -a ../template/. .; {first}"));
        assert_eq!(named_by_facts(&world, command), *expected, "the facts of `{command}`");
        let before = bash(&world, BRANCHES);
        bash(&world, command);
        let after = bash(&world, BRANCHES);
        let [before, after] = [&before, &after].map(|it| BTreeSet::from_iter(it.lines()));
        let changed = before.symmetric_difference(&after).filter_map(|it| it.split(' ').next());
        assert_eq!(joined(changed), *expected, "what git did for `{command}`");
    }
}

#[test]
fn a_branch_that_the_command_does_not_show_is_not_known() {
    let world = World::new();
    bash(&world, PROJECT);
    for (command, expected) in [
        ("git clone .git/remote copy && cd copy && git commit -m x", "?"),
        ("git --git-dir=.git/remote commit -m x", "?"),
        ("git checkout \"$(cat one)\" && git commit -m x", "?"),
        ("git co main && git commit -m x", "?"),
        ("git push --mirror", "? main topic"),
        ("while true; do git commit -m x; (git switch main); done", "main topic"),
    ] {
        assert_eq!(named_by_facts(&world, command), expected, "{command}");
    }
}
