//! Checkpoints that do not fit, and those that expire.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::ids;
use crate::support::run::Project;
use crate::support::{PASSPHRASE, Terminal, assert_has};

fn store(project: &Project) -> PathBuf {
    project.outside("ls -d \"$COUNTERSIGN_HOME\"/projects/*/checkpoints").trim_end().into()
}

#[test]
fn a_checkpoint_that_does_not_fit_is_refused_and_leaves_nothing_behind() {
    let Some(project) = Project::new("a checkpoint that does not fit") else { return };
    // The file is sparse, so it takes no space until it is copied.
    project.outside("mkdir data && truncate -s 8T data/huge");
    let refused =
        project.typing(&["run", "--", "touch", "ran"], &[]).refused("checkpoint-too-large");
    assert_has(&refused.err, "`data` (8.8 TB)");
    project.file(".gitignore", "data/\n");
    assert_has(&project.run(&[], "true").ok().err, "what git ignores (`data/`)");

    // A limit on the size of files stands for a disk that fills up after the check.
    let contents = format!("find {} -type f | sort", store(&project).display());
    let before = project.outside(&contents);
    project.outside("head -c 20000000 /dev/zero >large");
    let limited = project.shell("exec prlimit --fsize=16000000 countersign run -- touch ran");
    Terminal::start(&limited).answering(&[PASSPHRASE]).refused("checkpoint-too-large");
    assert_eq!(project.outside(&contents), before);
    assert!(!project.work.join("ran").exists());
}

#[test]
fn old_checkpoints_expire_and_their_space_comes_back() {
    let Some(project) = Project::new("expiring checkpoints") else { return };
    project.file("dropped", &"only in the first ".repeat(1000));
    project.run(&[], "rm dropped").ok();
    project.run(&[], "true").ok();
    let [second, first] = &ids(&project)[..] else { panic!("there should be two") };
    assert_eq!(project.files_holding("only in the first").len(), 1);

    // The first becomes 15 days old. Copies of the second stand for 20 more runs.
    let store = store(&project);
    let file = |id: &str| store.join(format!("{id}.json"));
    let read = |id| serde_json::from_slice::<Value>(&fs::read(file(id)).unwrap()).unwrap();
    let mut old = read(first);
    old["made"] = json!(old["made"].as_u64().unwrap() - 15 * 24 * 3600 * 1000);
    old["sequence"] = json!(100);
    fs::write(file(first), old.to_string()).unwrap();
    for sequence in 10..30 {
        let (mut copy, id) = (read(second), format!("cp_0000000000{sequence}"));
        (copy["id"], copy["sequence"]) = (json!(id), json!(sequence));
        fs::write(file(&id), copy.to_string()).unwrap();
    }
    let ambiguous = project.world.run(&["checkpoint", "diff", "cp_00000"]);
    assert_has(&ambiguous.refused("checkpoint-not-found").err, "Give more of the id");

    project.run(&[], "rm README.md").ok();
    let kept = ids(&project);
    assert_eq!((kept.len(), kept[19].as_str()), (20, "cp_000000000011"));
    assert!(!kept.contains(first) && !kept.contains(second), "{kept:?}");
    assert!(project.files_holding("only in the first").is_empty());
    project.sign(&["checkpoint", "restore", &kept[19]]).ok();
    assert_eq!(project.outside("cat README.md"), "A project.\n");
}
