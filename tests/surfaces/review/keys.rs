//! What a key can decide, and what it cannot.

use serde_json::json;

use super::{DOWN, ESCAPE, Review};
use crate::support::{PASSPHRASE, Terminal, World, assert_has, assert_lacks};
use crate::surfaces::{Scene, Surface};

fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// The first of two requests has been approved, and the second is open, with the key unlocked.
fn unlocked() -> (Review, Scene) {
    let mut scene = Scene::new();
    let second = scene.agent.write(&scene.world.path("b.txt"), "other words").pending();
    let mut review = Review::start(&scene.world);
    let screen = review.approve(&scene.world, &scene.id, "once");
    for part in ["unlocked", &second, "+ other words"] {
        assert_has(&screen, part);
    }
    scene.id = second;
    (review, scene)
}

#[test]
fn keys_typed_before_the_request_appears_approve_nothing() {
    let mut scene = Scene::new();
    for noise in [0, 1500] {
        let mut review = Review { terminal: Terminal::start(&Review::command(&scene.world)) };
        review.press(&format!("{}o{PASSPHRASE}\r", "z".repeat(noise)), "? help");
        review.press("2", "No grant is in force");
        scene.assert_still_waiting();
    }
}

#[test]
fn keys_typed_ahead_do_not_decide_the_next_request() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let second = agent.write(&world.path("b.txt"), "other words").pending();
    let mut review = Review::start(world);
    review.press(&format!("{DOWN}d\r"), &format!("── {second} on"));
    assert_eq!(world.list(&["pending"]).len(), 2);
    review.open(world, &second, "once");
    review.press(&format!("{PASSPHRASE}\ro\rd\r"), "Approved");
    assert_eq!(world.waiting(1), [id.as_str()]);
}

#[test]
fn one_unlock_signs_several_requests_each_shown() {
    let (mut review, mut scene) = unlocked();
    let screen = review.press("o", "Your key is unlocked");
    assert_has(&screen, "b.txt");
    review.press("\r", &format!("Approved {}", scene.id));
    scene.agent.resume(&scene.id).ran();
    assert_eq!(scene.world.audited("approved").len(), 2);
}

#[test]
fn nothing_is_preselected_not_even_what_the_agent_suggests() {
    let (review, Scene { agent, id, world, .. }) = &mut unlocked();
    world.run(&["deny", id]).ok();
    review.sees("Nothing is waiting");
    let arguments = json!({"path": world.path("c"), "content": "", "grant_scope": "session"});
    let id = agent.call("write_file", arguments).pending();
    review.sees("suggests \"session\"");
    assert_has(&review.press("\ry\r2", "x revoke"), "unlocked");
    assert_eq!(world.waiting(1), [id]);
}

#[test]
fn enter_cannot_outrun_the_terms_of_a_grant() {
    let (mut review, mut scene) = unlocked();
    let screen = review.press("w\r", "Enter sign").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&screen, "update under the project, on fs, in every local session of agent, for 8h");
    scene.assert_still_waiting();
    review.press("\r", "(wider)");
    scene.agent.write(&scene.world.path("c.txt"), "more words").ran();
}

#[test]
fn a_paste_is_never_taken_for_keys() {
    let (mut review, mut scene) = unlocked();
    assert!(review.terminal.display().bracketed_paste());
    review.press(&(paste("o\r") + "\x0co"), "Your passphrase");
    review.press(&paste(&format!("{PASSPHRASE}\n")), "•");
    scene.assert_still_waiting();
    review.press("\r", &format!("Approved {}", scene.id));
}

#[test]
fn the_key_is_dropped_by_a_key_press_by_idling_and_by_a_pause() {
    let droppers: [fn(&mut Review, &World); 3] = [
        |review, _| review.terminal.press("\x0c"),
        |_, world| world.advance_clock(91),
        |review, world| {
            world.run(&["pause"]).ok();
            world.sign(&["resume"]).ok();
            review.sees("has changed");
        },
    ];
    for (drop_key, ends_request) in droppers.into_iter().zip([false, false, true]) {
        let (mut review, mut scene) = unlocked();
        drop_key(&mut review, &scene.world);
        // Waiting for the word instead would pass once the key had idled out in earnest.
        assert_has(&review.press("5", "There is no read set"), "· locked");
        review.press("1", if ends_request { "Nothing is waiting" } else { "o once" });
        if ends_request {
            scene.id = scene.agent.write(&scene.world.path("c.txt"), "more words").pending();
            review.sees(&scene.id);
        }
        review.press("o", "Your passphrase");
        review.press("\r", "type your passphrase");
        scene.assert_still_waiting();
    }
}

#[test]
fn a_wrong_passphrase_can_be_typed_again_in_place() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut review = Review::start(world);
    review.open(world, id, "session");
    review.press(&(paste(&"x".repeat(1100)) + "\r"), "1,024 bytes at most");
    assert_has(&review.press("wrong\r", "4 tries left"), "+ new words");
    review.press(&format!("slip\x15{PASSPHRASE}!\x7f\r"), "(session)");
    agent.resume(id).ran();
}

#[test]
fn a_denial_needs_no_key_and_its_reason_reaches_the_agent() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut review = Review::start(world);
    review.press("dno", "reason");
    review.press(ESCAPE, "? help");
    review.press("dask Ann first, or quit\r", "Denied");
    agent.resume(id).is("denied").says("ask Ann first, or quit");
}

#[test]
fn a_scope_that_would_not_work_becomes_once_before_signing() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let id = agent.write(&world.path(".mcp.json"), "{}").pending();
    let mut review = Review::start(&world);
    let shown = review.open(&world, &id, "session");
    assert_lacks(&shown, "s session");
    assert_has(&shown, "\"session\" is not offered");
    assert_has(&review.sign(PASSPHRASE), "(once)");
    assert!(world.list(&["grants"]).is_empty());
}

#[test]
fn auto_mode_offers_a_lease() {
    let world = World::new();
    world.sign(&["config", "set", "mode", "auto"]).ok();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let id = agent.read(&world.file("a.txt", "words")).pending();
    let mut review = Review::start(&world);
    let shown = review.open(&world, &id, "lease");
    for part in ["auto ·", "l lease", "90s", "20 reads"] {
        assert_has(&shown, part);
    }
    assert_has(&review.sign(PASSPHRASE), "(lease)");
    agent.read(&world.file("b.txt", "words")).ran();
}
