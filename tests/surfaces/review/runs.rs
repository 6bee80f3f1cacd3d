//! Runs, sites and checkpoints in the terminal UI.
#![cfg(target_os = "linux")]

use super::{END, ESCAPE, Review};
use crate::support::run::Project;
use crate::support::{PASSPHRASE, assert_has, assert_lacks};
use crate::surfaces::Surface;
use crate::surfaces::run_scene::{RunScene, SECRET};

#[test]
fn a_run_is_read_ended_and_undone_exactly_as_shown() {
    let Some(project) = RunScene::project("runs in the terminal UI") else { return };
    let mut review = Review::start(&project);
    review.press("6", "No run is in force");
    let mut scene = RunScene::start(project);
    let listed = review.sees("1 waiting, 1 approved, 1 signed, 1 denied and 1 refused");
    ["claude", "m left"].iter().for_each(|part| assert_has(&listed, part));
    review.sees("1 checkpoint");

    let terms = review.press("t", "Signed as gr_");
    for part in ["Connects to   signed.test", "Hidden        .env", "while read"] {
        assert_has(&terms, part);
    }
    review.press(ESCAPE, "end the run");
    review.press("s", "it waits for you as ap_");
    review.press(END, "policy-forbids · 1 refused");
    review.press("kk", "in the run's terms");
    review.press("x", "To take it away, end the run");
    review.press("k", "1 connection allowed");
    review.press("x", "Its open connections are closed");
    review.press("y", "not granted");
    scene.ask_for(&scene.approved.clone());

    review.press(ESCAPE, "end the run");
    review.press("c", "running `sh`");
    let changes = review.press("\r", "4 changes since cp_");
    for part in [r"<i>\u{1b}c", "deleted   src/b.rs", "hides it: .env.local"] {
        assert_has(&changes, part);
    }
    review.press("j\r", "not UTF-8 text");
    assert_lacks(&review.press("n", "<b>new</b> words"), "line 5");
    review.press("a", "line 5");
    review.press(ESCAPE, "restore all");
    review.press("r", "a run is active");
    review.press("\r", "restore all");
    review.press(ESCAPE, "SAVED (UTC)");
    review.press(ESCAPE, "end the run");
    review.press("x", "Every process in it is killed");
    review.press("n", "end the run");
    review.press("xy", "Ended the run of sh");
    Project::ended(&mut scene.run).refused("run-ended");

    // A long list has to be read to its end before the passphrase is taken.
    (0..30).for_each(|n| drop(scene.project.file(&format!("many/{n:02}"), "")));
    review.sees("ended");
    review.press("c", "running `sh`");
    let preview = review.press("r", "Read to the end");
    assert_has(&preview, "bring back  src/b.rs");
    assert_lacks(&preview, "Your passphrase");
    review.press(END, "Your passphrase");
    review.press("not the passphrase\r", "4 tries left");
    scene.project.file("src/a.rs", "later work\n");
    review.press(&format!("{PASSPHRASE}\r"), "nothing was restored");
    assert_eq!(scene.read("src/a.rs").unwrap(), "later work\n");
    review.sees("Read to the end");
    review.press(END, "Enter restore");
    review.press("\r", "Restored. 34 changes undone.");
    scene.assert_restored();
    review.press(ESCAPE, "restoring cp_");
    assert_lacks(&review.transcript(), SECRET);
}

#[test]
fn a_run_can_be_ended_though_its_checkpoints_cannot_be_read() {
    let Some(project) = Project::offline("unreadable checkpoints") else { return };
    let mut run = project.start(&[], &["sh", "-c", "echo ready-$((6 * 7)); read _"]);
    run.sees("ready-42");
    project.outside(r#"chmod 0 "$COUNTERSIGN_HOME"/projects/*/checkpoints/cp_*.json"#);
    let mut review = Review::start(&project);
    review.press("6", "Permission denied");
    review.press("c", "The checkpoints cannot be read");
    review.press("xy", "Ended the run of sh");
    Project::ended(&mut run).refused("run-ended");
}
