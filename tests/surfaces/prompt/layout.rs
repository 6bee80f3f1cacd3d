//! What a window of 80 by 24 shows.

use serde_json::json;

use super::{choose, in_view};
use crate::support::{World, assert_has, assert_lacks};

/// The text without its wrapping.
fn unwrapped(text: &str) -> String {
    let rows = text.lines().map(|row| match row.trim_start().strip_prefix("┆ ") {
        Some(rest) => rest.to_owned(),
        None => format!("\n{row}"),
    });
    rows.collect()
}

#[test]
fn a_long_diff_is_printed_whole_and_the_decision_stays_in_view() {
    let world = &World::new();
    let agent = &mut world.wrap(&world.fixture("fs", &[]), &[]);
    let lines = |word: &str| (0..150).map(|n| format!("{word} {n}\n")).collect::<String>();
    let wide = format!("{}{} the end of it", "some words ".repeat(20), "x".repeat(200));
    let file = world.file("src/long.txt", &(lines("kept") + &lines("old")));
    let id = agent.write(&file, &format!("{}{wide}\n{}", lines("kept"), lines("new"))).pending();

    let shown = world.run(&["show", &id]).ok().out;
    assert!(shown.lines().all(|line| line.chars().count() <= 80), "{shown}");
    assert_has(&unwrapped(&shown), &format!("151 + {wide}\n"));
    for absent in ["shortened", "kept 70", &file, r"\n"] {
        assert_lacks(&shown, absent);
    }

    let mut terminal = world.terminal(&["approve", &id]);
    let screen = in_view(&terminal);
    for part in ["wants to", "update   src/long.txt", "signing  once", "+ new 140"] {
        assert_has(&screen, part);
    }
    for part in ["- old 0", "+ new 0", "the end of it", "147 unchanged lines"] {
        assert_has(&terminal.transcript(), part);
    }

    terminal.press("\t");
    choose(&mut terminal, "view in full", "v");
    assert_has(&terminal.sees("to go"), "kept 0");
    terminal.press(" ");
    terminal.sees("kept 40");
    terminal.press("a");
    terminal.sees("[the end");
    terminal.press("q");
    in_view(&terminal);
    terminal.press("\t");
    choose(&mut terminal, "view in full", "d");
    terminal.sees("Tell the agent why");
    terminal.press("too long\r");
    assert_has(&terminal.finish().ok().err, &format!("Denied {id}"));
    agent.resume(&id).says("too long");
}

#[test]
fn a_body_reads_as_text_and_no_request_pushes_the_decision_out_of_view() {
    let world = &World::new();
    let agent = &mut world.wrap(&world.fixture("mail", &[]), &[]);
    let body = "Dear Ann,\n\n  signing  once: \"forged\"\nYours";
    let mail = agent.call("echo", json!({"body": body})).pending();
    let screen = in_view(&world.terminal(&["approve", &mail]));
    for row in ["  body     Dear Ann,\n", "│   signing  once: \"forged\"\n", "│ Yours"] {
        assert_has(&screen, row);
    }

    let marked = format!("{}\u{202e}é\r\n", "é".repeat(67));
    let id = agent.call("echo", json!({"text": marked, "a_long_name": "short"})).pending();
    let shown = unwrapped(&world.run(&["show", &id]).ok().out);
    assert_has(&shown, &format!(r"{}\u{{202e}}é‹CRLF›", "é".repeat(67)));
    assert_has(&shown, "\n  a_long_name short\n");
    world.run(&["deny", &id]).ok();

    let script: String = (0..60).map(|n| format!("rm folder-{n}/file-{n}.txt\n")).collect();
    world.hook("Bash", json!({"command": script}));
    let ids = world.waiting(2);
    let terminal = world.terminal(&["approve", &ids[1]]);
    let screen = in_view(&terminal);
    for part in ["wants to", "command  rm folder-0/", "60 delete", "scroll up", "signing  once"] {
        assert_has(&screen, part);
    }
    assert_has(&screen, "rm folder-2/file-2.txt");
    let named = terminal.transcript().matches("folder-59/file-59.txt").count();
    assert_eq!(named, 2, "the command and the effects are each printed whole, once");
}

#[test]
fn help_groups_the_commands_by_who_uses_them() {
    let help = World::bare().run(&["--help"]).ok().out;
    assert!(help.lines().all(|line| line.chars().count() <= 80), "{help}");
    let group = |title| help.split("\n\n").find(|group| group.starts_with(title)).expect(&help);
    assert_has(group("Deciding on requests:"), "\n  approve ");
    assert_has(group("For agents and their clients:"), "\n  wrap ");
}
