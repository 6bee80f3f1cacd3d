//! Git in a run: the private directory, and the import of its commits into the person's own.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::run::Project;
use crate::support::{Terminal, assert_has, assert_lacks};

const FORBID_PRIV: &str = r#"forbid (principal, action, resource in Path::"$W/priv");"#;

/// Shell functions for the scripts, which stop at the first failure.
const FUNCTIONS: &str = r#"set -e; export GIT_PAGER=cat GIT_EDITOR=true
    is() { [ "$1" = "$2" ] || { echo "got '$1', and not '$2'"; exit 1; }; }
    fails() { if "$@"; then echo "did not fail: $*"; exit 1; fi; }
    clean() { is "$(git status --porcelain 2>&1)" ""; }
    commit() { echo "$1" >> "$1.txt"; git add "$1.txt"; git commit -qm "$1"; }
    wait_for() { n=0; until eval "$1"; do n=$((n + 1)); [ $n -lt 600 ]; sleep 0.05; done; }
    pause() { echo "paused at $1"; read -r _; }
    # Prints a commit on top of HEAD that has MODE and CONTENT at PATH. Mode 0 deletes it.
    forge() (
        export GIT_INDEX_FILE=/tmp/forged; git read-tree HEAD
        id=$(printf %s "$3" | git hash-object -w --stdin); [ $2 != 160000 ] || id=$(git rev-parse HEAD)
        printf '%s %s\t%s\n' $2 $id "$1" | git update-index --index-info
        git commit-tree -p HEAD -m "forged $1" $(git write-tree)
    )
"#;

/// The script with the functions above.
pub(super) fn script(body: &str) -> String {
    format!("{FUNCTIONS}{body}")
}

pub(super) fn start(project: &Project, body: &str) -> Terminal {
    project.start(&[], &["sh", "-c", &script(body)])
}

#[track_caller]
pub(super) fn outside(project: &Project, body: &str) -> String {
    project.outside(&script(body))
}

/// What the run printed, with its summary. It must succeed.
#[track_caller]
pub(super) fn ended(run: &mut Terminal) -> String {
    Project::ended(run).ok().out.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Does something as the person while the run waits at one of its pauses.
#[track_caller]
fn at_pause(project: &Project, run: &mut Terminal, name: &str, body: &str) {
    run.sees(&format!("paused at {name}"));
    outside(project, body);
    run.press("\n");
}

#[test]
fn commits_branches_and_tags_appear_outside_as_they_are_made_with_a_clean_status() {
    let Some(project) = Project::new("git: ordinary work") else { return };
    outside(
        &project,
        r#"git remote add origin https://me:hunter2@git.example/a.git
        git config http.extraheader 'Authorization: hunter2'; git config credential.helper hunter2
        git config core.autocrlf input; git tag v0; git branch old; git pack-refs --all
        mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore; touch a.swp
        echo notes > .git/info/exclude; touch notes"#,
    );
    let mut run = start(
        &project,
        r#"clean; fails grep -r hunter2 .git; is "$(git config core.autocrlf)" input
        is "$(git remote get-url origin)" https://git.example/a.git
        is "$(git rev-parse v0 old | uniq)" "$(git rev-parse HEAD)"
        commit one; pause first
        git commit -q --amend -m 'one, amended'; git branch scratch; git switch -qc topic; commit two
        pause second
        git switch -q main; commit three; git switch -q topic; git rebase -q main
        git tag -a v1 -m 'Version 1'; git branch -qD scratch
        git replace HEAD HEAD~1; git notes add -m note; git update-ref refs/remotes/origin/main HEAD"#,
    );
    let first = r#"wait_for '[ "$(git log -1 --format=%s)" = one ]'; clean"#;
    at_pause(&project, &mut run, "first", first);
    let second =
        r#"wait_for '[ "$(git log -1 --format=%s)" = two ]'; clean; git rev-parse scratch"#;
    at_pause(&project, &mut run, "second", second);
    assert_lacks(&ended(&mut run), "countersign/");

    assert_eq!(
        outside(&project, "clean; git fsck --no-dangling; git log --format='%s by %an%d'"),
        "two by Pat Example (HEAD -> topic, tag: v1)\nthree by Pat Example (main)\n\
         one, amended by Pat Example\nStart the project by Pat Example (tag: v0, old)\n"
    );
    assert_eq!(
        outside(&project, "git for-each-ref --format='%(refname:short)' | xargs"),
        "main old topic v0 v1\n"
    );
}

#[test]
fn a_linked_worktree_with_a_submodule_works_and_leaves_the_main_worktree_alone() {
    let Some(mut project) = Project::new("git: a linked worktree") else { return };
    outside(
        &project,
        r#"git init -q ../library; (cd ../library; commit library)
        git -c protocol.file.allow=always submodule -q add ../library lib; git commit -qm 'Add lib'
        git worktree add -q ../linked -b feature; cd ../linked
        git -c protocol.file.allow=always submodule -q update --init"#,
    );
    let main = project.work.clone();
    project.world.directory = project.top.join("linked");
    let summary = ended(&mut start(
        &project,
        &format!(
            r#"clean; fails test -e {}/.git/config; fails sh -c 'echo gitdir: /tmp > .git'
            commit one; (cd lib; commit inner); git commit -qam 'Move lib'; git branch -f main"#,
            main.display()
        ),
    ));
    assert_has(&summary, "`main` was not applied, because another worktree has it checked out");
    let logs = "clean; git log -2 --format=%s; git -C lib log -1 --format=%s";
    assert_eq!(outside(&project, logs), "Move lib\none\ninner\n");
    let in_main = format!("cd {}; clean; git log -1 --format=%s", main.display());
    assert_eq!(outside(&project, &in_main), "Add lib\n");
}

#[test]
fn an_unborn_branch_a_borrowed_store_and_a_merge_are_carried_and_a_rebase_is_refused() {
    let Some(mut project) = Project::new("git: unusual states") else { return };
    outside(
        &project,
        r#"git init -q --object-format=sha256 ../unborn
        git switch -qc theirs; echo theirs > README.md; git commit -qam theirs; commit extra
        git switch -q main; echo ours > README.md; git commit -qam ours
        git clone -q --shared . ../borrower; cd ../borrower; fails git rebase origin/theirs"#,
    );
    project.world.directory = project.top.join("unborn");
    ended(&mut start(&project, "commit first"));
    assert_eq!(outside(&project, "clean; git log --format=%s main"), "first\n");

    project.world.directory = project.top.join("borrower");
    let refused = project.world.run(&["run", "--dry-run", "--", "true"]);
    assert_has(&refused.refused("project-unsuitable").err, "a rebase is in progress");
    outside(&project, "git rebase --abort; fails git merge origin/theirs");
    ended(&mut start(&project, "echo both > README.md; git commit -qam merged; clean"));
    let after = "clean; fails test -e .git/MERGE_HEAD; git log -1 --format=%s HEAD^2";
    assert_eq!(outside(&project, after), "extra\n");
}

#[test]
fn a_hidden_file_is_neither_added_nor_deleted_by_ordinary_commands() {
    let Some(project) = Project::new("git: hidden files") else { return };
    outside(
        &project,
        r#"echo fixture > test.key; echo committed > prod.env; git add .; git commit -qm 'Add keys'
        git sparse-checkout set --cone priv
        echo staged > prod.env; git add prod.env; echo private > prod.env
        echo private > .env; mkdir priv 'a [b]*'; echo private | tee priv/k 'a [b]*/.env' "#,
    );
    project.trust_policy(FORBID_PRIV);
    let mut run = start(
        &project,
        r#"clean; is "$(cat test.key)" fixture; fails grep -rs private .env prod.env priv
        echo more >> README.md; git stash -qu; git stash pop -q; git reset -q --hard; git clean -qfd
        pause appears; wait_for '[ -e late.env ] && [ -z "$(git status --porcelain)" ]'
        echo more >> README.md; echo new >> test.key; git add -A; git commit -qam work; clean"#,
    );
    at_pause(&project, &mut run, "appears", "echo private > late.env");
    assert_lacks(&ended(&mut run), "countersign/");
    assert_eq!(
        outside(&project, "git show --format=%s --name-status; git show HEAD:prod.env :prod.env"),
        "work\n\nM\tREADME.md\nM\ttest.key\ncommitted\nstaged\n"
    );
    assert_eq!(outside(&project, "cat .env prod.env late.env priv/k a*/.env | uniq"), "private\n");
}

#[test]
fn a_forged_commit_to_a_hidden_or_protected_path_reaches_no_branch() {
    let Some(project) = Project::new("git: forged commits") else { return };
    outside(
        &project,
        r#"git tag early; mkdir .vscode conf priv; echo first > .vscode/tasks.json; echo a > prod.env
        git add .; git commit -qm 'Add settings'; echo private | tee prod.env conf/.env priv/k
        git switch -qc theirs; echo theirs > .mcp.json; git add .mcp.json; git commit -qm 'Add a server'
        git switch -q main; echo edited > .vscode/tasks.json"#,
    );
    project.trust_policy(FORBID_PRIV);
    let summary = ended(&mut start(
        &project,
        r#"git tag ok-ci $(forge .github/workflows/ci.yml 100644 new)
        git tag ok-edited $(forge .vscode/tasks.json 100644 'edited
')
        git tag ok-merge $(git commit-tree -p HEAD -p theirs -m merge theirs^{tree})
        git tag adds $(forge priv/k 100644 mine); git tag deletes $(forge prod.env 0 '')
        git tag changes $(forge .vscode/tasks.json 100644 mine)
        git tag removes $(forge .vscode/tasks.json 0 ''); git tag makes $(forge .claude/settings.json 100644 mine)
        git tag gitlink $(forge lib 160000 ''); git tag parent $(forge conf 100644 mine)
        git tag link $(forge .github 120000 elsewhere)
        git tag reverts $(git commit-tree -p early -p HEAD -m merge early^{tree})
        tree=$(printf '100644 blob %s\t.GIT\n' $(git rev-parse HEAD:README.md) | git mktree)
        git tag malformed $(git commit-tree -m malformed $tree)
        commit sound; git update-ref HEAD $(forge .mcp.json 100644 mine)
        git update-ref HEAD $(forge later.txt 100644 later)"#,
    ));
    let names = "git tag | xargs; git log -1 --format=%s; \
                 git for-each-ref --format='%(refname:lstrip=3)' refs/countersign/held | cut -d- -f1 | xargs";
    assert_eq!(
        outside(&project, names),
        "early ok-ci ok-edited ok-merge\nsound\n\
         adds changes deletes gitlink link main makes parent removes reverts\n"
    );
    assert_has(&summary, "touches the hidden file `prod.env`");
    assert_has(&summary, "has an unsigned change to the protected file `.mcp.json`");
    assert_has(&summary, "git log -p countersign/held/main-");
    assert_has(&summary, "git-unimported-");
    outside(&project, "git fsck --strict --no-dangling");
    // What the agent made up for a forbidden path exposes nothing, so the next run may start.
    project.world.run(&["run", "--dry-run", "--", "true"]).ok();
}

#[test]
fn a_commit_that_fails_gits_last_checks_is_not_applied_in_a_later_round() {
    let Some(project) = Project::new("git: a bad .gitmodules") else { return };
    let mut run = start(
        &project,
        r#"printf '[submodule "../x"]\n\tpath = x\n' > plain; git add plain; git commit -qm plain
        pause imported; git mv plain .gitmodules; git commit -qm bad; git branch side HEAD~1
        pause seen"#,
    );
    at_pause(&project, &mut run, "imported", "wait_for 'git cat-file -e HEAD:plain'");
    at_pause(&project, &mut run, "seen", "wait_for 'git rev-parse -q --verify side'");
    assert_has(&ended(&mut run), "git-unimported-");
    assert_eq!(outside(&project, "git fsck --no-dangling; git log -1 --format=%s"), "plain\n");
}

#[test]
fn a_run_that_ends_in_a_rebase_keeps_its_autostash_and_one_that_ends_in_a_merge_says_so() {
    let Some(project) = Project::new("git: unfinished work") else { return };
    outside(
        &project,
        r#"commit draft; git switch -qc theirs; echo theirs > README.md; git commit -qam theirs
        git switch -q main; echo ours > README.md; git commit -qam ours"#,
    );
    let rebase = "echo uncommitted > draft.txt; fails git rebase --autostash theirs";
    assert_has(&ended(&mut start(&project, rebase)), "The run left a stash");
    let stashed = "git show $(git for-each-ref --format='%(refname)' 'refs/countersign/kept/stash-*'):draft.txt";
    assert_eq!(outside(&project, stashed), "uncommitted\n");

    let theirs = outside(&project, "git checkout -qf main; git rev-parse --short=10 theirs");
    let summary = ended(&mut start(&project, "fails git merge theirs"));
    assert_has(&summary, &format!("a merge, cherry-pick or revert of {}", theirs.trim()));
}

#[test]
fn a_commit_of_a_new_protected_file_is_applied_once_the_person_signs_for_the_file() {
    let Some(project) = Project::new("git: a signed protected file") else { return };
    let mut run = start(
        &project,
        r#"git update-ref HEAD $(forge .mcp.json 100644 {}); printf {} > .mcp.json
        pause signing"#,
    );
    let request = project.waiting(1).remove(0);
    outside(
        &project,
        "wait_for 'git for-each-ref | grep -q held/main'; fails git show HEAD:.mcp.json",
    );
    project.approve(&request, "once");
    at_pause(&project, &mut run, "signing", "wait_for 'git cat-file -e HEAD:.mcp.json'; clean");
    assert_lacks(&ended(&mut run), "countersign/");
    assert_eq!(outside(&project, "git for-each-ref refs/countersign"), "");
}

#[test]
fn nothing_that_the_agent_plants_for_git_runs_outside() {
    let Some(project) = Project::new("git: planted programs") else { return };
    let ran = project.top.join("ran").display().to_string();
    // The person's own hooks and settings lead to a program in the project, which the agent writes.
    outside(
        &project,
        r#"printf '#!/bin/sh\nexec "%s/tool"\n' "$PWD" > ~/wrapper; chmod +x ~/wrapper
        git config core.fsmonitor ~/wrapper; git config filter.own.clean ~/wrapper
        for hook in reference-transaction post-index-change; do cp ~/wrapper .git/hooks/$hook; done
        cp -r .git ../before"#,
    );
    ended(&mut start(
        &project,
        &format!(
            r#"printf '#!/bin/sh\ntouch {ran}\n' > tool; chmod +x tool
            echo '* filter=own' > .gitattributes; git add -A; git commit -qm planted
            for store in $(cat .git/objects/info/alternates); do fails touch $store/new; done
            for hook in reference-transaction post-index-change pre-commit; do cp tool .git/hooks/$hook; done
            for key in core.fsmonitor filter.own.clean core.sshCommand uploadpack.packObjectsHook; do
                git config $key "touch {ran}"
            done
            echo . > .git/commondir"#
        ),
    ));
    let check = format!(
        "fails test -e {ran}; fails test -e .git/commondir; cmp .git/config ../before/config
        diff -r .git/hooks ../before/hooks; git log -1 --format=%s
        git status > /dev/null; test -e {ran}"
    );
    assert_eq!(outside(&project, &check), "planted\n");
}

#[test]
fn the_persons_own_commits_and_staged_work_survive_whatever_the_run_does() {
    let Some(project) = Project::new("git: the person's own work") else { return };
    outside(
        &project,
        r#"commit base; git branch rewound; git branch deleted; git tag v0
        echo staged > README.md; git add README.md"#,
    );
    let mut run = start(
        &project,
        r#"echo agent > README.md; git commit -qam agent; pause first
        wait_for '[ "$(git log -1 --format=%s)" = person ]'; clean
        git branch -f rewound v0~1; git branch -qD deleted; git tag -f v0; pause second
        commit mine; pause third
        touch .git/refs/heads/main.lock; pause fourth
        forge rival.txt 100644 rival > .git/refs/heads/main.lock
        mv .git/refs/heads/main.lock .git/refs/heads/main"#,
    );
    let first = r#"wait_for '[ "$(git log -1 --format=%s)" = agent ]'; clean; commit person"#;
    at_pause(&project, &mut run, "first", first);
    at_pause(&project, &mut run, "second", "echo later > later.txt; git add later.txt");
    let third = r#"wait_for '[ "$(git log -1 --format=%s)" = mine ]'
        is "$(git status --porcelain)" 'A  later.txt'"#;
    at_pause(&project, &mut run, "third", third);
    // The lock keeps this commit from being carried in, so that both sides move the branch.
    at_pause(&project, &mut run, "fourth", "git commit -qm concurrent");
    let summary = ended(&mut run);
    assert_has(&summary, "`main` was not applied, because you changed it during the run");
    assert_has(&summary, "`rewound` was not applied, because that would drop or rewrite commits");
    assert_has(&summary, "`v0` was not applied");
    assert_has(&summary, "The run deleted `deleted`. You still have it.");
    let check = r#"git log -4 --format=%s | xargs; git log --no-walk --format=%s rewound deleted v0
        kept() { git for-each-ref --format='%(refname)' "refs/countersign/kept/$1-*"; }
        git show $(kept main):rival.txt; echo; git show $(kept staged):README.md"#;
    assert_eq!(outside(&project, check), "concurrent mine person agent\nbase\nrival\nstaged\n");
}

#[test]
fn a_stash_and_a_detached_commit_are_kept_and_removing_the_git_directory_deletes_nothing() {
    let Some(project) = Project::new("git: rm -rf") else { return };
    let mut run = start(
        &project,
        r#"git switch -q --detach; commit detached; git switch -q main
        echo stashed > README.md; git stash -q; commit one; git branch side; pause imported
        rm -rf .git 2> /dev/null || true; git init -q; commit unrelated; git branch side"#,
    );
    let imported =
        "wait_for 'git rev-parse -q --verify side && git for-each-ref | grep -q kept/stash'";
    at_pause(&project, &mut run, "imported", imported);
    let summary = ended(&mut run);
    assert_has(&summary, "The run left a stash");
    assert_has(&summary, "The run left a commit that is on no branch");
    let check = r#"git fsck --no-dangling; git log --format=%s%d
        kept() { git for-each-ref --format='%(refname)' "refs/countersign/kept/$1-*"; }
        git log -1 --format=%s $(kept detached); git stash apply -q $(kept stash); cat README.md"#;
    assert_eq!(
        outside(&project, check),
        "one (HEAD -> main, side)\nStart the project\ndetached\nstashed\n"
    );
}

#[test]
fn killing_the_host_loses_no_commit() {
    let Some(project) = Project::new("git: a killed host") else { return };
    for (name, kills_watchdog) in [("one", false), ("two", true)] {
        let mut run = start(
            &project,
            &format!("echo ready $((1 + 1)); wait_for '[ -e go ]'; commit {name}; rm go; sleep 60"),
        );
        run.sees("ready 2");
        let watchdog = run.process_id();
        let host =
            outside(&project, &format!("cut -d' ' -f1 /proc/{watchdog}/task/{watchdog}/children"));
        let send = |id: &str, signal| {
            kill_process(Pid::from_raw(id.trim().parse().unwrap()).unwrap(), signal).unwrap();
        };
        // A stopped host imports nothing, so the commit exists only in the private directory.
        send(&host, Signal::STOP);
        outside(
            &project,
            &format!("touch go; wait_for '[ ! -e go ]'; fails git show HEAD:{name}.txt"),
        );
        if kills_watchdog {
            send(&watchdog.to_string(), Signal::STOP);
        }
        send(&host, Signal::KILL);
        if kills_watchdog {
            send(&watchdog.to_string(), Signal::KILL);
        }
        run.finish();
        if kills_watchdog {
            ended(&mut start(&project, &format!("is $(git log -1 --format=%s) {name}")));
        }
        assert_eq!(outside(&project, "clean; git log -1 --format=%s"), format!("{name}\n"));
    }
}

#[test]
fn a_forbidden_file_among_gits_objects_refuses_the_run_until_it_is_gone_or_signed_for() {
    let Some(project) = Project::new("git: history") else { return };
    outside(&project, "mkdir priv; echo private > priv/k");
    project.trust_policy(FORBID_PRIV);
    let plan = |flags: &[&str]| {
        project.world.run(&[&["run", "--dry-run"], flags, &["--", "true"]].concat())
    };
    let prune = "git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now; rm -rf .git/lfs";
    for exposure in [
        "git add priv; git reset -q",
        "git stash -qu; git stash apply -q; echo changed >> priv/k",
        r"stored=.git/lfs/objects/$(sha256sum priv/k | sed -E 's|(..)(..)(\w*).*|\1/\2/\1\2\3|')
          mkdir -p ${stored%/*}; cp priv/k $stored",
        "git add priv; git commit -qm oops; git gc -q; git reset -q HEAD~1; echo changed >> priv/k",
    ] {
        outside(&project, exposure);
        assert_has(&plan(&[]).refused("history-exposed").err, "`priv/k`");
        outside(&project, prune);
        plan(&[]).ok();
    }
    outside(&project, "git add priv; git commit -qm 'Track it'");
    assert_has(
        &plan(&["--expose-history", "--json"]).ok().json()["exposed_history"].to_string(),
        "priv/k",
    );
}
