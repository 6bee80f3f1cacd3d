//! The one screen on which a person corrects every tool.

use super::*;
use crate::support::PASSPHRASE;

const DOWN: &str = "\x1b[B";
const END: &str = "\x1b[F";

#[test]
fn a_hundred_tools_are_corrected_on_one_screen_and_one_passphrase_leaves_them_quiet() {
    let mut tools: Vec<_> = (0..97).map(|n| tool(&format!("get_report_{n}"), "id")).collect();
    tools.insert(0, tool("close_ticket", "id"));
    tools.extend([tool("frobnicate", "id to"), tool("delete_ticket", "id")]);
    let Tracker { agent, world, .. } = &mut Tracker::with(World::new(), json!(tools));
    let mut terminal = world.terminal(&["classify", "tracker"]);
    let screen = terminal.sees("q quit");
    for part in ["97 read", "ticket/{id}", "1 of 100", "For 8h, agents may read this server's"] {
        assert_has(&screen, part);
    }
    terminal.press(&format!("{END}k"));
    terminal.sees("99 of 100");
    terminal.press("r");
    terminal.sees("+share");
    terminal.press(&format!("a{DOWN}  "));
    terminal.sees("has no effect of its own");
    terminal.press("ag");
    terminal.sees("read, create and update");
    terminal.press("\r");
    assert!(terminal.prompts());
    assert_has(&terminal.screen(), "100 tools: 98 read, 1 update and 1 delete");
    terminal.answering(&["a slip of the hand", PASSPHRASE]).ok();

    agent.call("get_report_5", ticket("1")).ran();
    agent.call("frobnicate", json!({"id": "1", "to": "2020"})).ran();
    agent.call("close_ticket", ticket("2")).ran();
    agent.call("delete_ticket", ticket("2")).pending();
}

#[test]
fn quitting_signs_nothing_and_the_usual_grant_covers_only_reads() {
    let mut odd = tool("get\u{1b}[2J\u{202e}", "a\u{7}");
    odd["description"] = json!("\u{1b}]0;title\u{7}");
    let tools =
        json!([odd, tool("get_ticket", "id"), tool("close_ticket", "id"), tool("poke", "")]);
    let Tracker { agent, world, .. } = &mut Tracker::with(World::new(), tools);
    let open = || {
        let terminal = world.terminal(&["classify", "tracker"]);
        terminal.sees("q quit");
        terminal
    };
    let mut terminal = open();
    terminal.press("q");
    terminal.finish().refused("abandoned");
    assert!(world.audited("classified").is_empty());

    let mut terminal = open();
    terminal.press("\r");
    let shown = terminal.answering(&[PASSPHRASE]).ok().out;
    ["\u{202e}", "\u{7}", "get\u{1b}[2J"].iter().for_each(|raw| assert_lacks(&shown, raw));
    agent.call("get_ticket", ticket("1")).ran();
    agent.call("close_ticket", ticket("1")).asks("another kind of effect");
    agent.call("poke", json!({})).asks("no plugin");
    assert_has(&world.sign(&["trust"]).ok().out, "Nothing has changed");
}

#[test]
fn a_tool_that_was_left_unknown_stays_so_the_next_time() {
    let Tracker { agent, world, .. } = &mut Tracker::new("reads-pass");
    for keys in ["x\r", "\r"] {
        let mut terminal = world.terminal(&["classify", "tracker"]);
        terminal.sees("q quit");
        terminal.press(keys);
        terminal.answering(&[PASSPHRASE]).ok();
        agent.call("get_ticket", ticket("1")).asks("no plugin");
    }
    assert_has(&world.sign(&["trust"]).ok().out, "Nothing has changed");
}
