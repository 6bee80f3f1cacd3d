//! Read sets in the terminal UI.

use super::{END, ESCAPE, Review};
use crate::readsets::{Setup, file, search};
use crate::support::{PASSPHRASE, assert_has, assert_lacks};
use crate::surfaces::Surface;

#[test]
fn a_set_is_read_to_its_end_then_signed_and_revoked() {
    let mut setup = Setup::new();
    setup.suggest(&[file("a.txt"), file("x\u{1b}[31m\u{202e}"), file("c"), search()]);
    let mut review = Review::start(&setup.world);
    review.sees("Sets 1");
    assert_lacks(&review.press("5", "files/search"), "thimble");
    let mut shown = review.press("r", "Read to the end");
    assert_lacks(&shown, "passphrase");
    // Until then, what is typed goes nowhere, and Enter only turns the page.
    shown += &review.press(&format!("{PASSPHRASE}\r"), "4. `search`");
    shown += &review.press(END, "Your passphrase: ▏");
    for part in ["A set of 4 reads", r#""query":"thimble""#, r"x\u001b[31m\u202e", "atomic"] {
        assert_has(&shown, part);
    }
    assert_has(&review.sign("not the passphrase"), "4 tries left");
    assert!(setup.world.audited("approved").is_empty());

    review.press(&format!("{PASSPHRASE}\r"), "Approved rs_");
    let approval = setup.world.audited("approved").remove(0);
    let id = approval["subject"].as_str().unwrap();
    assert_has(approval["signed"]["claim"]["payload"].as_str().unwrap(), r#""channel":"tui""#);
    setup.start_turn(id);
    let handles = setup.handles();
    setup.read(&handles[0]).says("first words");

    review.press("x", "with every read in it");
    review.press("y", "There is no read set");
    setup.read(&handles[0]).refused("handle-unknown");
    assert_lacks(&review.transcript(), "horse");
    assert_lacks(&review.transcript(), "\u{202e}");
}

#[test]
fn a_review_that_is_old_or_changed_or_ended_signs_nothing() {
    let mut setup = Setup::new();
    setup.point_link_at("a.txt");
    setup.propose(&[file("link")]);
    let mut review = Review::start(&setup.world);
    review.terminal.resize(40, 120);
    review.press("5", "proposed");
    review.press("r", "Enter sign");
    setup.world.advance_clock(121);
    review.press(&format!("{PASSPHRASE}\r"), "Here it is again");
    review.sees("Enter sign");
    setup.point_link_at("notes/b.txt");
    review.press("\r", "source-changed");
    assert_has(&review.press("p", "Enter sign"), "b.txt");

    let id = setup.world.list(&["readset", "list"]).remove(0)["id"].take();
    setup.world.run(&["readset", "revoke", id.as_str().unwrap()]).ok();
    review.sees("It has ended already");
    review.press(ESCAPE, "? help");
    assert!(setup.world.audited("approved").is_empty());
}
