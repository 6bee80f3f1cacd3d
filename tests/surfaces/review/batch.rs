//! Selecting several requests, reading each, and deciding them together.

use std::collections::HashSet;

use serde_json::json;

use super::{DOWN, ESCAPE, LEFT, Review};
use crate::support::{Agent, PASSPHRASE, World, assert_has, assert_lacks};
use crate::surfaces::Surface;

/// Asks to write each of these files, and returns the requests' ids.
fn ask<const N: usize>(agent: &mut Agent, world: &World, names: [&str; N]) -> [String; N] {
    names.map(|name| agent.write(&world.path(name), &format!("words of {name}\n")).pending())
}

/// The same, for files that exist. A session's grant then covers one file, and not its folder.
pub(super) fn ask_to_change<const N: usize>(
    agent: &mut Agent,
    world: &World,
    names: [&str; N],
) -> [String; N] {
    names.iter().for_each(|name| _ = world.file(name, "old words\n"));
    ask(agent, world, names)
}

#[test]
fn twelve_requests_of_two_sessions_take_one_passphrase_and_a_share_stays() {
    let world = World::bare();
    world.fake_plugin("any-effect");
    let world = world.init("strict");
    let mut agents = ["claude", "codex"]
        .map(|actor| world.wrap(&world.fixture(actor, &[]), &["--actor", actor]));
    let mut mail =
        world.wrap(&world.fixture("mail", &[]), &["--name", "mail", "--plugin", "any-effect"]);
    let share =
        mail.call("echo", json!({"act": "recipients", "path": "eve@example.com"})).pending();
    let ids: Vec<_> =
        (0..12).flat_map(|n| ask(&mut agents[n % 2], &world, [&format!("{n}.txt")])).collect();
    world.advance_clock(200);

    let mut review = Review::start(&world);
    let (screen, pending) = (review.sees("Queue 13"), world.list(&["pending"]));
    for (request, name) in [(&pending[1], "`0.txt`"), (&pending[2], "`1.txt`")] {
        let row = screen.lines().find(|line| line.contains(name)).unwrap();
        let [actor, session] = ["actor", "session"].map(|it| request[it].as_str().unwrap());
        for part in [actor, &session[..7], " 3m "] {
            assert_has(row, part);
        }
    }
    let screen = review.press("A", "12 selected");
    assert_has(&screen, "never takes a share or another each-time act, so it skipped 1");
    assert_has(screen.lines().find(|line| line.contains("each time)")).unwrap(), "[ ]");

    // A key that is held down gets no further than the next request.
    assert_has(&review.press("o", "Read 1 of 12"), "+ words of 0.txt");
    review.press(&"\r".repeat(40), "Read 2 of 12");
    for (n, id) in ids.iter().enumerate().skip(1) {
        let screen = review.sees(&format!("Read {} of 12: {id}", n + 1));
        assert_has(&screen, &format!("+ words of {n}.txt"));
        assert_lacks(&screen, "passphrase");
        review.terminal.press("\r");
    }
    assert_has(&review.sees("Sign 12 requests"), "`11.txt`");
    review.press("wrong\r", "4 tries left");
    assert!(world.audited("approved").is_empty());
    review.press(&format!("{PASSPHRASE}\r"), "Approved 12 requests");

    assert_eq!(world.waiting(1), [share.as_str()]);
    let approvals = world.audited("approved");
    let assertions: HashSet<_> = approvals.iter().map(|it| it["signed"].to_string()).collect();
    assert_eq!(assertions.len(), 12);
    ids.iter().enumerate().for_each(|(n, id)| _ = agents[n % 2].resume(id).ran());
    assert!(world.list(&["grants"]).is_empty());

    // Selected by itself, a share may be signed with others. It is always shown again first.
    review.press("x", "1 selected");
    assert_has(&review.press("o", "Read 1 of 1"), "eve@example.com");
    review.press("\r\r\r", "Sign 1 request");
    assert_eq!(world.waiting(1), [share.as_str()]);
    review.press("\r", "Approved 1 request");
}

#[test]
fn a_request_that_changes_or_ends_is_left_out_and_named() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    world.file("late", "old words\n");
    let [early, shown, unwanted, typing, late, kept] =
        ask(&mut agent, &world, ["early", "shown", "unwanted", "typing", "late", "kept"]);
    let deny = |id: &str| world.run(&["deny", id]).ok();
    let mut review = Review::start(&world);
    review.press("A", "6 selected");
    deny(&early);
    assert_has(
        &review.sees("5 selected"),
        &format!("Left out: {early} (create `early`) was denied"),
    );

    review.press("o", "+ words of shown");
    deny(&shown);
    assert_has(&review.sees("+ words of unwanted"), &format!("Left out: {shown}"));
    review.press("x", "+ words of typing");
    review.press("\r", "+ words of late");
    review.press(LEFT, "+ words of typing");
    review.press("\r", "+ words of late");
    review.press("\r", "+ words of kept");
    review.press("\r", "Sign 3 requests");

    let (first_half, second_half) = PASSPHRASE.split_at(5);
    review.press(first_half, "•••••");
    deny(&typing);
    review.sees("Sign 2 requests");
    world.advance_clock(121);
    review.press(&format!("{second_half}\r"), "Here it is again");
    world.file("late", "someone else's words\n");
    let report = review.press("\r", "Approved 1 request");
    for part in ["Left out: 5 requests", &early, &shown, &unwanted, &typing, &late, "changed"] {
        assert_has(&report, part);
    }
    agent.resume(&kept).ran();
    agent.resume(&late).refused("intent-changed");
    assert_eq!(world.waiting(1), [unwanted]);
    review.press("\r", "+ words of unwanted");
}

#[test]
fn what_was_read_in_the_queue_is_not_shown_twice_and_a_denial_takes_only_the_selected() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let [read, passed, other] = ask(&mut agent, &world, ["read", "passed", "other"]);
    let mut review = Review::start(&world);
    review.press(&format!("x{DOWN}x{DOWN}"), "2 selected");
    review.press("o", &format!("Read 2 of 2: {passed}"));
    review.press(ESCAPE, "2 selected");
    // A grant has terms, which the queue did not show.
    assert_has(
        &review.press("s", &format!("Read 1 of 2: {read}")),
        "this call, and create in the project",
    );
    review.press(ESCAPE, "2 selected");

    assert_lacks(&review.press("d", "2 requests will be denied"), "`other`");
    review.press("not these\r", "Denied 2 requests");
    for id in [read, passed] {
        agent.resume(&id).is("denied").says("not these");
    }

    // Once its selection has ended, a denial must not fall on the request under the cursor.
    let [gone] = ask(&mut agent, &world, ["gone"]);
    review.sees("`gone`");
    review.press("jxk", "1 selected");
    review.press("dno", "Deny 1 request");
    world.run(&["deny", &gone]).ok();
    review.sees("Left out: 1 request");
    review.press("t now\r", "Left out: 1 request");
    review.press(ESCAPE, "? help");
    assert_eq!(world.waiting(1), [other]);

    // The queue had room for only the start of this one.
    agent.write(&world.path("long"), &"line\n".repeat(15)).pending();
    review.sees("`long`");
    review.press(DOWN, "more lines");
    review.press("x", "1 selected");
    review.press("o", "Read 1 of 1");
}
