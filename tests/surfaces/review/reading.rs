//! How a request's contents read, in a terminal without colour.

use std::fs;

use serde_json::json;

use super::{DOWN, END, ESCAPE, Review};
use crate::support::{Terminal, World, assert_has, assert_lacks};

#[test]
fn contents_are_readable_and_distinct_without_colour() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &["--actor", "claude"]);
    let content = "real\ttab\ntyped\\ttab\nwindows\r\nspace \n👍 fine\nlast";
    agent.write(&world.path("marks.txt"), content).pending();

    let old: String = (1..=40).map(|n| format!("line {n}\n")).collect();
    agent.write(&world.file("src/long.txt", &old), &old.replace("line 20", "changed")).pending();

    fs::write(world.path("blob"), [0, 159, 146, 150]).unwrap();
    agent.write(&world.path("blob"), "text\n").pending();

    let mut mail = world.wrap(&world.fixture("mail", &[]), &["--name", "mail"]);
    mail.call("echo", json!({"body": "Dear Ann,\n\nIt is \"done\".\nBcc       nobody"})).pending();

    let terminal = Terminal::start(Review::command(&world).env("NO_COLOR", "1"));
    let mut review = Review { terminal };
    review.sees("claude wants to create `marks.txt`");
    let screen = review.press("o", "Enter sign");
    for line in [
        "1 + real⇥   tab",
        r"2 + typed\ttab",
        "3 + windows‹CRLF›",
        "4 + space␣",
        "5 + 👍 fine",
        "6 + last‹no final newline›",
    ] {
        assert_has(&screen, line);
    }
    assert_eq!(screen.matches(&world.path("")).count(), 1, "{screen}");
    review.press(ESCAPE, "? help");

    review.press(DOWN, "Changes to src/long.txt (+1 −1)");
    let screen = review.press("o", "Enter sign");
    for part in ["⋯ 16 unchanged lines", "20 - line 20", "20 + changed"] {
        assert_has(&screen, part);
    }
    assert_lacks(&screen, "line 2\n");
    review.press(ESCAPE, "? help");
    assert_lacks(&review.press("a", " 2   line 2"), "unchanged");
    review.press(END, "What you can sign");
    review.press(ESCAPE, "a in full");

    let screen = review.press(DOWN, "There is no diff");
    assert_has(&screen, "4 bytes");
    assert_lacks(&screen, "+0");

    review.press(DOWN, "Dear Ann,");
    let screen = review.press("o", "Enter sign");
    for line in ["body    │ Dear Ann,", "│ It is \"done\".", "│ Bcc       nobody"] {
        assert_has(&screen, line);
    }
}
