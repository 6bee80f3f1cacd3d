use crate::testing::{effects, narrowed};

const READS_STORE: &str = "read /w (git store)";
const UPDATES_STORE: &str = "update /w (git store)";
const HISTORY: &str = "read /w (subtree) (git history)";
const UNSTAGED: &str = "read /w (subtree) (git unstaged)";
const EXCLUSION: &str = "':(exclude,top,literal)priv/k'";

#[track_caller]
fn check(cases: &[(&str, &[&str])]) {
    for (command, expected) in cases {
        assert_eq!(effects(command), *expected, "{command}");
    }
}

#[test]
fn everyday_commands_are_reads_and_updates_of_the_working_tree() {
    check(&[
        ("git status", &["read /w (git status)"]),
        ("cd docs && git diff", &[UNSTAGED]),
        ("git -C src/util --no-pager diff --cached", &["read /w (subtree) (git staged)"]),
        ("git diff --stat HEAD~1", &[r#"read /w (subtree) (git {"diff":"HEAD~1"})"#]),
        ("git diff src/lib.rs", &[UNSTAGED]),
        ("git log --oneline -5", &[READS_STORE]),
        ("PAGER=cat git log", &[READS_STORE]),
        ("git branch --show-current", &[READS_STORE]),
        ("git branch --contains HEAD", &[READS_STORE]),
        ("git config user.name", &[READS_STORE]),
        ("git add a", &[UPDATES_STORE, "read /w/a"]),
        (
            "git add -A && git commit -m 'a b'",
            &[UPDATES_STORE, r#"read /w (subtree) (git {"add":["."]})"#],
        ),
        ("git commit -m \"$(cat <<'END'\nText\nEND\n)\"", &[UPDATES_STORE]),
        (
            "git checkout -b x",
            &[READS_STORE, "create /w/.git/refs/heads/x (git store)", UPDATES_STORE],
        ),
        ("git switch main", &[r#"update /w (subtree) (git {"checkout":"main"})"#]),
    ]);
}

#[test]
fn whatever_shows_content_says_which_files() {
    check(&[
        ("git log -p", &[HISTORY]),
        ("git log --oneline -S password", &[HISTORY]),
        ("git diff main...", &[HISTORY]),
        ("cd docs; git show v1:../priv/k", &[r#"read /w (subtree) (git {"show":"v1:priv/k"})"#]),
        ("git cat-file -p :priv/k", &[r#"read /w (subtree) (git {"show":"HEAD:priv/k"})"#]),
        ("git blame priv/k", &[r#"read /w (subtree) (git {"show":"HEAD:priv/k"})"#]),
        ("git cat-file -p 1a2b3c", &["execute git cat-file"]),
        ("git diff --no-index a priv", &[READS_STORE, "read /w/a", "read /w/priv (subtree)"]),
        ("git diff a /etc/passwd", &[READS_STORE, "read /w/a", "read /etc/passwd (subtree)"]),
        ("git commit -am x", &[UNSTAGED, UPDATES_STORE]),
        ("git commit -F priv/k", &["read /w/priv/k", UPDATES_STORE]),
        ("git log --output=docs/log", &["create /w/docs/log", READS_STORE]),
        (
            "git config --list",
            &[READS_STORE, "read /home/me/.gitconfig", "read /home/me/.config/git/config"],
        ),
    ]);
}

#[test]
fn a_change_earlier_in_the_command_widens_what_comes_after() {
    assert!(effects("git reset --soft HEAD~9 && git diff --cached").contains(&HISTORY.into()));
    assert!(!effects("git add a && git diff --cached").contains(&HISTORY.into()));
    let any_file = "update /w (subtree) (git history)".to_owned();
    assert!(effects("git branch x HEAD~9 && git checkout x").contains(&any_file));
    assert!(!effects("git branch x && git checkout x").contains(&any_file));
}

#[test]
fn a_folders_tree_cannot_bring_its_files_under_other_names() {
    for command in
        ["git reset HEAD:priv -- k", "git restore -S -s HEAD:priv k", "git checkout HEAD:priv -- a"]
    {
        assert!(effects(command).contains(&"unknown".into()), "{command}");
    }
    // The host refuses each of these unless it names a commit.
    check(&[
        (
            "git reset 1a2b3c -- k",
            &[r#"read /w (subtree) (git {"show":"1a2b3c:"})"#, UPDATES_STORE],
        ),
        (
            "git diff 'HEAD^{/...}:priv'",
            &[r#"read /w (subtree) (git {"diff":"HEAD^{/...}:priv"})"#],
        ),
    ]);
}

#[test]
fn losing_work_is_signed_each_time() {
    for command in [
        "git reset --hard",
        "git checkout -- a",
        "git checkout .",
        "git checkout a",
        "git checkout main src",
        "git checkout -f main",
        "git switch --discard-changes main",
        "git restore a",
        "git restore -SW .",
        "git clean -fd",
        "git stash drop",
        "git branch -D x",
        "git merge --abort",
    ] {
        assert!(effects(command).iter().any(|line| line.ends_with("(each time)")), "{command}");
    }
    check(&[
        ("git restore --staged .", &[UPDATES_STORE]),
        ("git reset HEAD~1", &[UPDATES_STORE]),
        ("git rm --cached a", &[UPDATES_STORE]),
        ("git rm -r docs", &[UPDATES_STORE, "delete /w/docs (subtree)"]),
        ("git mv a docs", &[UPDATES_STORE, "create /w/docs/a", "delete /w/a"]),
    ]);
}

#[test]
fn what_can_run_a_program_is_unknown() {
    for command in [
        "git -c core.pager=./x.sh log",
        "git -c alias.x=push x",
        "git --exec-path=. status",
        "git --git-dir=docs log",
        "git diff --ext-diff",
        "git grep -O./x.sh a",
        "git commit -v",
        "git rebase -ix ./x.sh main",
        "git fetch --upl=./x.sh origin",
        "git submodule foreach ./x.sh",
        "git config core.fsmonitor ./x.sh",
        "git co main",
        "git $verb",
    ] {
        assert!(effects(command).contains(&"unknown".into()), "{command}");
    }
}

#[test]
fn other_verbs_and_other_places_are_an_execute() {
    check(&[
        ("git fetch origin main:main", &["execute git fetch"]),
        ("git rebase main", &["execute git rebase"]),
        ("git remote add a b", &["execute git remote add"]),
        ("git pull git@example.com:a/b", &["connect example.com:22", "execute git pull"]),
        (
            "git clone https://example.com/a ../a",
            &["connect example.com:443", "create /w/../a (subtree)", "execute git clone"],
        ),
        ("git -C /srv status", &["execute git status (each time)"]),
        ("git -C /srv commit -m 'countersign approve'", &["execute git commit (each time)"]),
        ("cd .git && git log", &["execute git log"]),
    ]);
}

#[test]
fn a_push_shares_however_git_is_started() {
    for command in
        ["git push", "git -c a.b=c push", "git --work-tree . push", "git -C docs push -f"]
    {
        let effects = effects(command);
        assert!(effects.contains(&"share".into()), "{command}");
        assert!(effects.contains(&"execute git push".into()), "{command}");
    }
}

#[test]
fn restricted_files_are_left_out_by_pathspecs() {
    for (command, added) in [
        ("git diff", "--"),
        ("git diff HEAD -- .", ""),
        ("git grep -n x", "--"),
        ("git log -p", "--full-history --sparse --"),
        ("git show HEAD", "--full-history --sparse --"),
    ] {
        let narrower = narrowed(command, &["/w/priv/k"]);
        assert_eq!(narrower, format!("{command} {added} {EXCLUSION}").replace("  ", " "));
        assert_eq!(narrowed(&narrower, &["/w/priv/k"]), "unaffected");
    }
    for command in
        ["git diff src", "git log -p -- . :!priv", "git log", "git show HEAD:a", "git status"]
    {
        assert_eq!(narrowed(command, &["/w/priv/k"]), "unaffected", "{command}");
    }
    for command in
        ["git diff priv/k", "git show HEAD:priv/k", "git log -p --follow a", "git commit -am x"]
    {
        assert!(narrowed(command, &["/w/priv/k"]).starts_with("impossible"), "{command}");
    }
    assert_eq!(narrowed("git add .", &["/w/.env"]), r"git add . ':(exclude,top)\.env'");
}
