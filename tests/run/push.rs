//! `countersign elevate -- git push`: one signature, for one exact push.

use super::git::{ended, outside, start};
use crate::support::run::Project;
use crate::support::{assert_has, assert_lacks};

const ADD_REMOTE: &str = "git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -qu origin main";

fn shown(project: &Project, request: &str) -> String {
    let out = project.world.run(&["show", request, "--full"]).ok().out;
    out.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn on_remote(project: &Project) -> String {
    outside(project, "git -C ../remote.git for-each-ref --format='%(refname:short) %(subject)'")
}

#[test]
fn a_push_costs_one_signature_and_sends_what_was_signed_with_no_hook() {
    let Some(project) = Project::new("push: signed") else { return };
    outside(&project, ADD_REMOTE);
    outside(
        &project,
        "printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push",
    );
    let mut run = start(
        &project,
        r#"git switch -qc topic; mkdir -p .github/workflows; commit .github/workflows/ci; commit signed
        fails git push origin topic 2> /tmp/said; grep -q 'countersign elevate -- git push' /tmp/said
        git remote set-url origin /tmp/elsewhere; git tag -a v1 -m one
        countersign elevate -- git push -u origin HEAD > /tmp/said 2>&1 &
        pause asked; commit unsigned; pause moved; wait $!; grep -q 'new branch' /tmp/said
        is "$(git log -1 --format=%s @{upstream})" signed
        git reset -q --hard HEAD~1; git commit -q --amend -m amended
        countersign elevate -- git push --force-with-lease origin topic topic:copy tag v1
        commit denied; fails countersign elevate -- git push"#,
    );
    let request = project.waiting(1).remove(0);
    let prompt = shown(&project, &request);
    assert_has(&prompt, "Push 2 commits to refs/heads/topic at");
    assert_has(&prompt, ".github/workflows/ci.txt");
    assert_has(&prompt.replace([' ', '┆'], ""), outside(&project, "git rev-parse topic").trim());
    assert_lacks(&prompt, "elsewhere");
    run.press("\n");
    run.sees("paused at moved");
    outside(&project, r#"wait_for '[ "$(git log -1 --format=%s)" = unsigned ]'"#);
    assert_eq!(on_remote(&project), "main Start the project\n");
    project.approve(&request, "once");
    outside(&project, "wait_for 'git rev-parse -q --verify @{upstream}'");
    assert_eq!(on_remote(&project), "main Start the project\ntopic signed\n");
    run.press("\n");

    let request = project.waiting(1).remove(0);
    assert_has(&shown(&project, &request), "Force-push");
    project.approve(&request, "once");
    project.world.run(&["deny", &project.waiting(1).remove(0)]).ok();
    ended(&mut run);
    assert_eq!(
        on_remote(&project),
        "copy amended\nmain Start the project\ntopic amended\nv1 one\n"
    );
    assert_eq!(outside(&project, "git log -1 --format=%s origin/topic"), "amended\n");
}

#[test]
fn a_push_that_cannot_be_made_safely_is_refused_before_anyone_is_asked() {
    let Some(project) = Project::new("push: refused") else { return };
    outside(&project, ADD_REMOTE);
    outside(
        &project,
        r#"git remote add inner ./inner.git; git remote add linked ./link/remote.git
        git remote add helper 'ext::sh -c true'
        git remote add web https://me:hunter2@git.example/team/a.git"#,
    );
    let mut run = start(
        &project,
        r#"refused() {
            why=$1; shift; fails countersign elevate -- git "$@" > /tmp/said 2>&1
            tr -s ' \r\n' ' ' < /tmp/said | grep -qF -- "$why" || { cat /tmp/said; exit 1; }
        }
        commit one; mkdir inner.git; ln -s .. link; git remote add own /tmp/own.git
        git branch held $(forge .claude/settings.json 100644 mine)
        refused 'is held back' push origin held
        refused 'is held back' push origin $(forge .mcp.json 100644 mine):refs/heads/other
        refused 'can write to the remote' push inner main
        refused 'can write to the remote' push linked main
        refused 'is not a path or an HTTP' push helper main
        refused 'is not a remote' push own main
        refused 'does not take `--force`' push --force
        refused 'does not take `--receive-pack=sh`' push --receive-pack=sh origin main
        refused 'does not take `-c`' -c core.sshCommand=sh push
        refused 'Use `--force-with-lease`' push origin +main
        refused 'cannot delete' push origin :main
        refused 'names no commit' push origin missing
        fails countersign elevate -- git push web main"#,
    );
    let request = project.waiting(1).remove(0);
    let prompt = shown(&project, &request);
    assert_has(&prompt, "https://git.example/team/a.git");
    assert_has(&prompt, "connect");
    assert_lacks(&prompt.replace(' ', ""), "hunter2");
    project.world.run(&["deny", &request]).ok();
    ended(&mut run);
    assert_eq!(on_remote(&project), "main Start the project\n");
}

#[test]
fn a_rule_on_a_branch_holds_for_a_push_from_a_run() {
    let Some(project) = Project::new("push: a rule on a branch") else { return };
    outside(&project, ADD_REMOTE);
    let rules = crate::policy_examples::example("protect-main/protect-main.cedar");
    project.world.trust_policy(&std::fs::read_to_string(rules).unwrap());
    let mut run = start(
        &project,
        r#"git switch -qc topic; commit one
        fails countersign elevate -- git push origin topic HEAD:main > /tmp/said 2>&1
        grep -q protect-main /tmp/said; countersign elevate -- git push origin topic"#,
    );
    let request = project.waiting(1).remove(0);
    project.approve(&request, "once");
    ended(&mut run);
    assert_eq!(on_remote(&project), "main Start the project\ntopic one\n");
}
