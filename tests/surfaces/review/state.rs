//! Following what happens elsewhere, and the tabs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{DOWN, ESCAPE, Review};
use crate::support::{PASSPHRASE, Terminal, World, assert_has, assert_lacks, eventually};
use crate::surfaces::{Scene, Surface};

#[test]
fn a_decision_elsewhere_clears_the_request_and_selects_no_other() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let second = agent.write(&world.path("b.txt"), "other words").pending();
    let mut review = Review::start(world);
    world.approve(id, "once");
    let screen = review.sees(&format!("{id} was approved elsewhere"));
    assert_has(&screen, "No request is open");
    assert_lacks(&screen, "a.txt");
    review.press(&format!("d\ro{DOWN}"), "+ other words");
    assert_eq!(world.waiting(1), [second]);
}

#[test]
fn the_selection_stays_on_its_request_as_others_come_and_go() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let second = agent.write(&world.path("b.txt"), "other words").pending();
    let mut review = Review::start(world);
    review.select(&second);
    let mut other = world.wrap(&world.fixture("other", &[]), &["--actor", "codex"]);
    world.run(&["deny", id]).ok();
    other.write(&world.path("c.txt"), "more words").pending();
    assert_has(&review.sees("codex"), &format!("── {second} on"));
    review.press("d\r", &format!("Denied {second}"));
}

#[test]
fn the_rest_of_an_interrupted_passphrase_is_not_taken_for_keys() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut review = Review::start(world);
    review.open(world, id, "once");
    review.press("the first half", "•");
    world.run(&["deny", id]).ok();
    review.sees("was denied elsewhere");
    let second = agent.write(&world.path("b.txt"), "other words").pending();
    review.sees("+ other words");
    review.press("and secret half\r", "? help");
    review.press("2", "No grant is in force");
    assert_lacks(&review.transcript(), "secret");
    assert_eq!(world.waiting(1), [second]);
}

#[test]
fn a_request_that_cannot_be_read_can_only_be_denied() {
    let Scene { id, world, .. } = &Scene::new();
    world.state_file(&format!("approvals/{id}.json"), "{oops");
    let mut review = Review::start(world);
    assert_lacks(&review.sees("state-damaged"), "o once");
    review.press("od\r", &format!("Denied {id}"));
}

#[test]
fn a_revised_request_says_so() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut review = Review::start(world);
    review.open(world, id, "once");
    let arguments = serde_json::json!({"path": world.path("a.txt"), "content": "worse words"});
    let revision = serde_json::json!({"approval_id": id, "arguments": arguments});
    let revised = agent.call("countersign_resume", revision).pending();
    review.sees("the agent has revised this request");
    review.press(&format!("{PASSPHRASE}\r"), "? help");
    assert_eq!(world.waiting(1), [revised]);
}

#[test]
fn without_a_state_directory_it_does_not_start() {
    let world = World::bare();
    let ran = Terminal::start(&Review::command(&world)).finish().refused("not-initialized");
    assert_has(&ran.err, world.home.to_str().unwrap());
    assert!(!world.home.exists());
}

#[test]
fn when_the_state_directory_goes_it_says_so_and_drops_the_key() {
    let mut scene = Scene::new();
    let first = scene.agent.write(&scene.world.path("b.txt"), "other words").pending();
    let mut review = Review::start(&scene.world);
    review.approve(&scene.world, &first, "once");
    review.open(&scene.world, &scene.id, "once");

    let (home, aside) = (&scene.world.home, scene.world.top.join("aside"));
    fs::rename(home, &aside).unwrap();
    let screen = review.sees("cannot see its state directory, and will sign nothing");
    assert_has(&screen, "· locked");
    review.press(ESCAPE, "q quit");
    review.press("?", "Esc back");
    assert_has(&review.press("?", "q quit"), "state-lost");
    assert!(!home.exists());
    fs::rename(&aside, home).unwrap();
    assert_has(&review.sees("+ new words"), "· locked");
    scene.assert_still_waiting();
}

#[test]
fn a_failed_poll_is_retried_and_loses_nothing_that_was_typed() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let second = agent.write(&world.path("b.txt"), "other words").pending();
    let (home, aside) = (&world.home, world.top.join("aside"));
    let mut review = Review::start(world);
    let fail_while_typing = |review: &mut Review, keys: &str, typed: &str| {
        fs::rename(home, &aside).unwrap();
        review.sees("will sign nothing");
        // The last key shows that the Enter before it has been handled.
        review.press(&format!("\r{keys}"), typed);
        fs::rename(&aside, home).unwrap();
        assert_has(&review.until("the tab", |screen| !screen.contains("sign nothing")), typed);
    };

    review.press("x", "1 selected");
    review.press("o", "Sign 1 request");
    let (first_half, second_half) = PASSPHRASE.split_at(5);
    review.press(first_half, "•••••");
    fail_while_typing(&mut review, second_half, &"•".repeat(PASSPHRASE.len()));
    assert_eq!(world.list(&["pending"]).len(), 2);
    review.press("\r", "Approved 1 request");
    agent.resume(id).ran();

    review.press("dask Ann", "ask Ann");
    fail_while_typing(&mut review, " first", "ask Ann first");
    review.press("\r", "Denied");
    agent.resume(&second).is("denied").says("ask Ann first");
}

#[test]
fn a_new_request_rings_and_notifies_without_its_arguments() {
    let world = World::new();
    for notifier in ["notify-send", "osascript"].map(|name| world.top.join(name)) {
        fs::write(&notifier, "#!/bin/sh\necho \"$@\" >> \"$HOME/notified\"\n").unwrap();
        fs::set_permissions(notifier, fs::Permissions::from_mode(0o700)).unwrap();
    }
    let mut agent = world.wrap(&world.fixture("fs", &[]), &["--actor", "claude"]);
    let mut review = Review::start(&world);
    assert_lacks(&review.transcript(), "\x07");
    agent.write(&world.path("diary.txt"), "private words").pending();
    review.sees("+ private words");
    assert_eq!(review.transcript().matches('\x07').count(), 1);
    let notified = eventually("a notification", || {
        fs::read_to_string(world.top.join("notified")).ok().filter(|text| text.ends_with('\n'))
    });
    assert_has(&notified, "claude asks: create:write_file");
    assert_lacks(&notified, "private");
    assert_lacks(&notified, "diary");
}

#[test]
fn a_grant_is_revoked_from_its_tab_after_a_question() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    world.approve(id, "wider");
    agent.resume(id).ran();
    let mut review = Review::start(world);
    let screen = review.press("\t", "x revoke");
    for part in ["timed", "every session", "read, create and update under"] {
        assert_has(&screen, part);
    }
    review.press("x", "Revoke gr_");
    review.press("\r", "x revoke");
    agent.write(&world.path("b.txt"), "more words").ran();
    assert_has(&review.press("xy", "Revoked gr_"), "No grant is in force");
    agent.write(&world.path("c.txt"), "more words").asks("was revoked");
}

#[test]
fn a_session_is_closed_from_its_tab() {
    let Scene { world, .. } = &Scene::new();
    let session = world.list(&["session", "list"])[0]["id"].as_str().unwrap().to_owned();
    let mut review = Review::start(world);
    review.press("3", &session);
    assert_has(&review.press("xy", &format!("Closed {session}")), "No session is open");
    assert!(world.list(&["pending"]).is_empty());
}

#[test]
fn history_is_newest_first_and_holds_no_arguments() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut review = Review::start(world);
    review.press("4", "asked");
    world.approve(id, "once");
    agent.resume(id).ran();
    let screen = review.sees("done");
    let places = ["done", "allowed", "approved", "asked"].map(|word| screen.find(word).unwrap());
    assert!(places.is_sorted(), "{screen}");
    assert_lacks(&screen, "words");
}

#[test]
fn a_pause_and_a_write_of_unknown_outcome_are_in_view() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let id = agent.write(&world.path("a.txt"), "die").pending();
    world.approve(&id, "once");
    let mut review = Review::start(&world);
    agent.resume(&id).is("outcome-unknown");
    review.sees("1 write ended as outcome-unknown");
    assert_has(&review.press("4", "Check whether it happened"), "a.txt");
    world.run(&["pause"]).ok();
    review.sees("Every call is paused");
}
