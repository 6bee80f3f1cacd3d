//! The checkpoint that a run starts with, and going back to it.

mod contents;
mod space;

use serde_json::Value;

use crate::support::run::Project;
use crate::support::{PASSPHRASE, Terminal, World, assert_has};

/// Every name outside `.git`, with its type, permissions, link target and digest.
fn state(project: &Project) -> String {
    project.outside(
        "find . -name .git -prune -o -printf '%y %m %p %l\\n' -type f -exec sha256sum {} + \
         | cat -v | sort",
    )
}

/// Each change since the latest run's checkpoint, as `deleted src/a.rs`.
fn changes(project: &Project) -> Vec<String> {
    let line = |change: &Value| format!("{} {}", text(change, "change"), text(change, "path"));
    project.list(&["checkpoint", "diff", "--stat"]).iter().map(line).collect()
}

fn ids(project: &Project) -> Vec<String> {
    project.list(&["checkpoint", "list"]).iter().map(|saved| text(saved, "id")).collect()
}

fn text(object: &Value, field: &str) -> String {
    object[field].as_str().unwrap().to_owned()
}

#[test]
fn restore_undoes_a_run_once_and_can_itself_be_undone() {
    let Some(project) = Project::new("restoring a checkpoint") else { return };
    project.world.run(&["checkpoint", "diff"]).refused("checkpoint-not-found");
    project.file("src/a.rs", "one\ntwo\n");
    project.file("src/b.rs", "kept\n");
    project.file("same-size", "aaaa\n");
    project.file("touched", "as ever\n");
    let before = state(&project);

    let script = r#"printf 'one\n\033[2Jnew\n' >src/a.rs && rm src/b.rs && touch touched &&
        cp -p same-size /tmp/old && echo bbbb >same-size && touch -r /tmp/old same-size &&
        echo made >"$(printf 'new\033[2J')" && chmod +x README.md &&
        ! test -e "$1/projects""#;
    let words = ["sh", "-c", script, "sh", project.home.to_str().unwrap()];
    assert_has(&Project::ended(&mut project.start(&[], &words)).ok().out, "5 files changed");
    let after = state(&project);
    let expected = [
        "modified README.md",
        "added new\u{1b}[2J",
        "modified same-size",
        "modified src/a.rs",
        "deleted src/b.rs",
    ];
    assert_eq!(changes(&project), expected);
    let diff = project.world.run(&["checkpoint", "diff"]).ok().out;
    assert_has(&diff, " one\n-two\n+\\u{1b}[2Jnew\n");
    assert_has(&diff, "README.md  (file 644 -> file 755)");
    assert!(!diff.contains('\u{1b}'), "{diff:?}");

    let mut as_agent = project.command(&["checkpoint", "diff"]);
    World::finish(as_agent.env("COUNTERSIGN_AGENT", "1")).refused("agent-shell");
    project.world.run(&["checkpoint", "restore"]).refused("terminal-required");
    project.typing(&["checkpoint", "restore"], &["not the passphrase"]).refused("passphrase-wrong");
    project.sign(&["checkpoint", "restore", "cp_z"]).refused("checkpoint-not-found");
    assert_eq!((state(&project), ids(&project).len()), (after.clone(), 1));

    let restored = project.sign(&["checkpoint", "restore"]).ok().err;
    assert_has(&restored, "bring back  src/b.rs");
    assert_eq!(state(&project), before);
    let undo = &ids(&project)[0];
    assert_has(&restored, &format!("countersign checkpoint restore {undo}"));

    assert_has(&project.typing(&["checkpoint", "restore"], &[]).ok().err, "Nothing has changed");
    project.sign(&["checkpoint", "restore", &undo["cp_".len()..10]]).ok();
    assert_eq!(state(&project), after);
}

#[test]
fn a_project_with_no_repository_comes_back_after_rm_rf_even_if_its_folder_has_gone() {
    let Some(project) = Project::new("restoring after rm -rf") else { return };
    project.outside("rm -rf .git && mkdir -p src/deep && echo work >src/deep/a.rs");
    let before = state(&project);

    project.run(&[], "rm -rf ./*").ok();
    assert_eq!(project.outside("ls -A"), "");
    project.sign(&["checkpoint", "restore"]).ok();
    assert_eq!(state(&project), before);

    let from_deleted_folder =
        project.shell("cd src && rm -rf ../../w && countersign checkpoint restore");
    Terminal::start(&from_deleted_folder).answering(&[PASSPHRASE]).ok();
    assert_eq!(state(&project), before);
}

#[test]
fn restore_is_refused_while_a_run_is_active() {
    let Some(project) = Project::new("restoring during a run") else { return };
    let mut run =
        project.start(&[], &["sh", "-c", "rm README.md; echo gone-$((6 * 7)); read line"]);
    run.sees("gone-42");
    assert_eq!(changes(&project), ["deleted README.md"]);
    project.sign(&["checkpoint", "restore"]).refused("run-active");

    run.press("\r");
    Project::ended(&mut run).ok();

    // A file that is made while the passphrase is typed was not on the list.
    let restoring = project.terminal(&["checkpoint", "restore"]);
    assert!(restoring.prompts());
    let late = project.file("late", "not shown");
    restoring.answering(&[PASSPHRASE]).refused("presentation-mismatch");
    assert!(std::fs::exists(late).unwrap());
    project.sign(&["checkpoint", "restore"]).ok();
    assert_eq!(project.outside("git status --short"), "");
}

#[test]
fn restore_writes_through_no_link_and_gets_past_what_is_in_its_way() {
    let Some(project) = Project::new("restoring over links") else { return };
    let outside = project.home_file("elsewhere/a", "not the project's\n");
    for name in ["folder/a", "file", "hard", "was-a-file", "locked/a", "closed", "piped"] {
        project.file(name, name);
    }
    project.file(".gitignore", "*.log\n");
    let before = state(&project);

    project.run(&[], "true").ok();
    project.outside(
        "rm -r folder file hard was-a-file piped && ln -s ../elsewhere folder &&
         ln -s ../elsewhere/a file && ln ../elsewhere/a hard && mkfifo piped &&
         mkdir was-a-file && echo precious >was-a-file/x.log &&
         echo edited | tee locked/a >closed && chmod 0 locked closed && chmod 555 .",
    );
    let diff = project.world.run(&["checkpoint", "diff"]).ok().out;
    assert_has(&diff, "folder  (folder 755 -> link)");
    assert_has(&diff, "deleted     folder/a");

    assert_has(&project.sign(&["checkpoint", "restore"]).ok().err, "It is now `moved-cp_");
    assert_eq!(project.outside("cat moved-*/x.log && rm -r moved-*"), "precious\n");
    assert_eq!(state(&project), before);
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "not the project's\n");
    assert_eq!(project.outside("ls -A ../elsewhere"), "a\n");
}
