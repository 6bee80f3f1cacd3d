//! The History tab.

use super::{DOWN, ESCAPE, RIGHT, Review};
use crate::history::with_old_change;
use crate::support::{assert_has, assert_lacks};
use crate::surfaces::Surface;

const LEFT: &str = "\x1b[D";
const ERASE_FIELD: &str = "\x15";

#[test]
fn history_is_searched_and_paged_and_says_who_signed() {
    let (mut world, mut agent, id) = with_old_change();
    world.directory = world.work.clone();
    let mut review = Review::start(&world);
    let mut press = |keys: &str, brings: &str| review.press(keys, brings);
    assert_lacks(&press("4", "codex was allowed to read `notes/310.md`"), "old.rs");
    assert_has(&press(RIGHT, "Page 2"), "notes/210.md");
    // A new entry does not move an older page.
    agent.read(&world.path("q?1\x1b[2J.md")).ran();
    assert_has(&press(RIGHT, "Page 3"), "notes/110.md");
    press(&LEFT.repeat(2), r"q?1\u{1b}[2J.md");

    // Keys that are commands elsewhere are text here.
    press("/", "Search the history");
    press("Q?1", "Q?1");
    assert_lacks(&press("\r", "text: Q?1"), "notes/");
    press("/%", "No entry matches");
    press(&format!("{ERASE_FIELD}\told.rs\t\t\t\tsoon"), "cannot search by `soon`");
    press(&format!("{ERASE_FIELD}1h\r"), "file: old.rs · since: 1h");
    let screen = press(DOWN, "── entry 6,");
    assert_has(&screen, "claude was allowed to change `src/old.rs`");
    assert_has(&screen, &format!("approval {id}"));
    assert_has(&screen, "with the passphrase, at the command line");
    assert_lacks(&screen, "secret words");
    assert_lacks(&press(ESCAPE, "notes/310.md"), "file: old.rs");
}
