//! What a grant would release, suggested grants, and revoking.

use super::batch::ask_to_change;
use super::{ESCAPE, Review};
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};
use crate::surfaces::Surface;

#[test]
fn a_suggested_grant_waits_to_be_chosen_and_lists_what_it_would_release() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let names = ["src/a", "src/b", "src/c", "src/d", "src/e", "notes"];
    let [_, _, _, fourth, _, notes] = ask_to_change(&mut agent, &world, names);
    let mut review = Review::start(&world);
    assert_lacks(&review.sees("Queue 6"), "similar");
    review.press("xjxjx", "3 selected");
    review.press("o", "Read 2 of 3");
    review.press("\r", "Read 3 of 3");
    review.press("\r", "Sign 3 requests");
    let screen = review.press(&format!("{PASSPHRASE}\r"), "Approved 3 requests");
    for part in [&fourth, "m similar", "You have approved calls like this before"] {
        assert_has(&screen, part);
    }
    // Enter chooses nothing, though the key is unlocked.
    assert_lacks(&review.press("\ro", "Enter sign"), "releases");
    review.press(ESCAPE, "? help");

    let screen = review.press("w", "Signing also releases 2 waiting calls");
    assert!(screen.contains("`src/e`") && screen.contains("`notes`"), "{screen}");
    assert_lacks(&review.press(ESCAPE, "? help"), "releases");

    review.press("x", "1 selected");
    review.press("w", "Read 1 of 1");
    assert_has(&review.press("\r", "Sign 1 request"), "Signing also releases 2 waiting calls");
    review.press(ESCAPE, "1 selected");
    review.press(ESCAPE, "m similar");

    let screen = review.press("m", "Signing also releases 1 waiting call");
    assert_has(&screen, "`src/e`");
    assert_lacks(&screen, "`notes`");
    ask_to_change(&mut agent, &world, ["src/f"]);
    assert_has(&review.sees("Signing also releases 2 waiting calls"), "`src/f`");
    assert_has(&review.press("\r", "(similar)"), "covers 2 other requests too");
    assert_eq!(world.waiting(1), [notes]);
}

#[test]
fn a_repeated_key_revokes_one_row_and_an_unused_approval_can_be_revoked() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    let [first, second, unused] = ask_to_change(&mut agent, &world, ["a", "b", "c\u{202e}"]);
    let mut review = Review::start(&world);
    review.press("A", "3 selected");
    review.press("s", "Read 1 of 3");
    review.press("\r", "Read 2 of 3");
    review.press("\r", "Read 3 of 3");
    assert_has(&review.press("x", "Sign 2 requests"), "2 grants on the terms that you read");
    review.press(&format!("{PASSPHRASE}\r"), "Approved 2 requests");
    review.press("\r", "o once");
    review.press("o\r", &format!("Approved {unused}"));
    agent.resume(&first).ran();
    agent.resume(&second).ran();

    review.press("2", "x revoke");
    let screen = review.press("xxxxyyyyxyxy", "Revoked gr_");
    assert_eq!(screen.matches("with session").count(), 1, "{screen}");
    agent.write(&world.path("b"), "more words").ran();
    agent.write(&world.path("a"), "more words").asks("was revoked");

    let screen = review.press("jj", "has not made it yet");
    assert_has(&screen, &unused);
    assert_has(&screen, &format!(r"resource  {}\u{{202e}}", world.path("c")));
    review.press("xy", &format!("Revoked {unused}"));
    agent.write(&world.path("c\u{202e}"), "words of c\u{202e}\n").pending();
    assert_eq!(server.calls().len(), 3);
}
