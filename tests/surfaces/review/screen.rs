//! What is in view, at any size, and what the terminal is left as.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use vt100::{Cell, Color};

use super::{END, RIGHT, Review};
use crate::support::{PASSPHRASE, Terminal, World, assert_has, assert_lacks};
use crate::surfaces::{Scene, Surface};

fn any_effect_world() -> World {
    let world = World::bare();
    world.fake_plugin("any-effect");
    world.init("strict")
}

/// The cell in which this text starts.
fn cell_of(review: &Review, text: &str) -> Cell {
    let display = review.terminal.display();
    let column = |line: &str| line.find(text).map(|end| line[..end].chars().count() as u16);
    let mut places =
        (0..).zip(display.rows(0, 80)).filter_map(|(row, line)| Some((row, column(&line)?)));
    let (row, column) = places.next().unwrap();
    display.cell(row, column).unwrap().clone()
}

#[test]
fn effects_and_recipients_are_in_view_after_a_long_body() {
    let world = any_effect_world();
    let body = format!("{}THE-END", "word ".repeat(1000));
    let mut agent = world.wrap(&world.fixture("mail", &[]), &["--plugin", "any-effect"]);
    let arguments = json!({"text": body, "act": "recipients", "path": "eve@example.com"});
    let id = agent.call("echo", arguments).pending();

    let mut review = Review::start(&world);
    let screen = review.press("o", "Enter sign");
    let at_the_end = review.press(END, "[shortened: 5007 bytes, sha256:");
    for screen in [screen, at_the_end] {
        assert_has(&screen, "wants to share");
        assert_has(&screen, "Bcc       eve@example.com");
        assert_lacks(&screen, "THE-END");
    }

    review.press(&format!("{PASSPHRASE}{RIGHT}"), "back to signing");
    let mut all = String::new();
    while all.is_empty() || review.sees("Queue").contains("PgDn") {
        let page = review.sees("Queue");
        review.terminal.press("\x1b[6~");
        all += &page;
        all += &review.until("the next page", |screen| screen != page);
    }
    assert_has(&all.split_whitespace().collect::<String>(), "THE-END");
    assert_lacks(&all, "shortened");

    assert_has(&review.press("\r", "Enter sign"), "eve@example.com");
    assert_eq!(world.waiting(1), [id]);
    review.press("\r", "Approved");
}

#[test]
fn with_no_plugin_a_last_short_argument_is_in_view() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("mail", &[]), &[]);
    let long = "x".repeat(20_000);
    let arguments =
        json!({"a": long, "b": long, "c": long, "d": long, "e": long, "bcc": "eve@example.com"});
    agent.call("echo", arguments).pending();
    let screen = Review::start(&world).press("o", "Enter sign");
    for part in ["eve@example.com", "unknown", "more lines"] {
        assert_has(&screen, part);
    }
}

#[test]
fn many_effects_and_long_terms_are_marked_and_open_in_full() {
    let world = any_effect_world();
    let mut agent = world.wrap(&world.fixture("any", &[]), &["--plugin", "any-effect"]);
    agent.call("echo", json!({"act": "many", "path": world.path("d"), "n": 99})).pending();
    let mut review = Review::start(&world);
    let screen = review.press("s", "Enter sign");
    for part in ["more effects: read", "[shortened", "on fs, in session se_", "Your passphrase"] {
        assert_has(&screen, part);
    }
    assert_lacks(&screen, "d/98");
    review.press(&format!("{RIGHT}{END}"), "d/98");
}

#[test]
fn a_long_diff_scrolls_beneath_the_effects() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let content = format!("{}{}&&evil\n", "line\n".repeat(200), " ".repeat(300));
    agent.write(&world.path("a.sh"), &content).pending();
    let mut review = Review::start(&world);
    review.press("o", "more lines");
    assert_has(&review.press(END, "&&evil"), "create    a.sh");
}

#[test]
fn the_raw_arguments_are_one_key_away() {
    let Scene { world, .. } = &Scene::new();
    let screen = Review::start(world).press("a", "a back");
    assert_has(&screen, "content   new words‹newline›");
}

#[test]
fn the_diff_is_coloured_unless_no_color_is_set() {
    let Scene { world, .. } = &Scene::new();
    let review = Review::start(world);
    let colours = ["- old words", "+ new words"].map(|text| cell_of(&review, text).fgcolor());
    assert_eq!(colours, [Color::Idx(1), Color::Idx(2)]);

    let review = Review { terminal: Terminal::start(Review::command(world).env("NO_COLOR", "1")) };
    review.sees("+ new words");
    let display = review.terminal.display();
    let cells = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
    for cell in cells.map(|(row, column)| display.cell(row, column).unwrap()) {
        assert_eq!([cell.fgcolor(), cell.bgcolor()], [Color::Default; 2]);
    }
    assert!(cell_of(&review, "Queue").inverse() && cell_of(&review, "o once").bold());
}

#[test]
fn it_follows_the_window_and_signs_nothing_in_one_too_small() {
    let mut scene = Scene::new();
    let mut review = Review::start(&scene.world);
    review.terminal.resize(40, 140);
    let screen = review.sees(&"─".repeat(138));
    assert_has(screen.lines().nth(39).unwrap(), "o once");

    review.open(&scene.world, &scene.id, "once");
    review.terminal.resize(10, 70);
    review.sees("Signing needs a window of 60×20");
    assert_has(&review.sign(PASSPHRASE), "too small");
    scene.assert_still_waiting();

    let drawn = review.terminal.transcript().len();
    review.terminal.resize(2, 2);
    review.until("a frame", |_| review.terminal.transcript()[drawn..].contains("\x1b[2J"));
    review.terminal.resize(20, 60);
    assert_has(&review.sees("Enter sign"), "a.txt");
    review.press(&format!("{PASSPHRASE}\r"), "Approved");
}

#[test]
fn the_terminal_is_given_back_however_it_ends() {
    let endings: [fn(&mut Terminal); 3] = [
        |terminal| terminal.press("q"),
        |terminal| terminal.press("ohalf a passphrase\x03"),
        |terminal| {
            let process = Pid::from_raw(terminal.process_id().cast_signed()).unwrap();
            kill_process(process, Signal::TERM).unwrap();
        },
    ];
    let mut scene = Scene::new();
    for end in endings {
        let Review { mut terminal } = Review::start(&scene.world);
        assert!(terminal.display().alternate_screen());
        end(&mut terminal);
        terminal.finish().ok();
        let display = terminal.display();
        assert!(
            !display.alternate_screen() && !display.hide_cursor() && !display.bracketed_paste()
        );
        assert_eq!(display.contents(), "");
    }
    scene.assert_still_waiting();
}
