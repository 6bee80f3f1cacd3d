//! Classifying a whole server on the page.

use serde_json::json;

use super::{Browser, Laptop};
use crate::classify::{Tracker, ticket, tool};
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};
use crate::surfaces::Surface;

fn choose(browser: &mut Browser, field: &str, value: &str) {
    browser.act(json!(["select", format!("[aria-label={field:?}]"), value]));
    browser.act(json!(["calm"]));
}

fn sign(browser: &mut Browser) {
    browser.act(json!(["fill", "#servers [type=password]", PASSPHRASE]));
    browser.act(json!(["key", "Enter"]));
}

#[test]
fn a_servers_tools_are_corrected_and_signed_once_and_only_as_shown() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let Laptop { browser, .. } = &mut Laptop::start(&world);
    browser.click("[href='#servers']");
    browser.sees("No server has run yet");

    let mut odd = tool("get<i>\u{202e}", "a\u{7}");
    odd["description"] = json!("<img src=x>");
    let mut tools = Tracker::tools();
    tools.as_array_mut().unwrap().extend([odd, tool("poke", "id to")]);
    let mut tracker = Tracker::with(world, tools.clone());
    browser.sees("6 unknown");
    browser.inspect("servers");
    browser.click("a:text-is('Classify')");
    let shown = browser.sees("2 read, 1 update, 1 delete and 2 unknown");
    for part in ["ticket/{id}", r"get<i>\u{202e}", "For 8h, agents may read this server's items"] {
        assert_has(&shown, part);
    }
    assert_eq!(browser.evaluate("document.querySelector('#servers :is(i, img)')"), json!(null));

    choose(browser, "Category of poke", "read");
    assert_has(&browser.text(".tools > li:has-text('poke') > .stack"), "share");
    browser.click("[aria-label='Details of poke']");
    choose(browser, "Role of to in poke", "plain");
    assert_lacks(&browser.text(".tools > li:has-text('poke') > .stack"), "share");
    browser.click("[name=classify-grant][value=writes]");
    browser.inspect("server-tools");

    // A visit to another section loses no correction.
    browser.click("nav [href='#grants']");
    browser.click("nav [href='#servers']");
    browser.click("a:text-is('Classify')");
    browser.sees("5 tools: 3 read, 1 update and 1 delete");

    tools[0] = tool("get_ticket", "id purge?");
    tracker.restart_with(tools.clone());
    sign(browser);
    browser.sees("no longer what was shown");
    assert!(tracker.world.audited("classified").is_empty());
    sign(browser);
    browser.sees("Classified 5 tools. Granted gr_");
    browser.sees("1 unknown and 5 classified");
    let agent = &mut tracker.agent;
    agent.call("poke", json!({"id": "1", "to": "2020"})).ran();
    agent.call("close_ticket", ticket("1")).ran();
    agent.call("delete_ticket", ticket("1")).pending();
    agent.call("frobnicate", ticket("1")).asks("no plugin");

    tools[1] = tool("close_ticket", "id note? force?");
    tracker.restart_with(tools);
    browser.sees("1 changed, 1 unknown and 4 classified");
    browser.click("a:text-is('Classify')");
    assert_has(&browser.sees("definition changed"), "force:");
    browser.inspect("server-tools-changed");
    assert_has(&tracker.world.sign(&["trust"]).ok().out, "Nothing has changed");
}
