//! The page's History.

use serde_json::json;

use super::browser::Browser;
use super::{Laptop, Phone};
use crate::history::with_old_change;
use crate::support::{assert_has, assert_lacks};
use crate::surfaces::Surface;

#[test]
fn history_is_searched_and_paged_by_keyboard_and_says_who_signed() {
    if !Browser::is_installed() {
        return;
    }
    let (mut world, mut agent, id) = with_old_change();
    world.directory = world.work.clone();
    world.hook("Read", json!({"file_path": world.path("by-hook.md")})).ok();
    let mut page = Laptop::start(&world);
    let browser = &mut page.browser;
    browser.click("nav a[href='#history']");
    assert_lacks(&browser.sees("Page 1: 50 entries"), "change src/old.rs");
    assert_has(&browser.text("#history-results li >> nth=0"), "allowed to read by-hook.md");
    assert_has(&browser.text("#history figcaption"), "0 refused");
    browser.inspect("history-crowded");

    browser.press("Older");
    let second = browser.sees("Page 2");
    agent.read(&world.path("<img src=x>\u{202e}`%.md")).ran();
    assert_lacks(&second, "by-hook.md");
    browser.press("Newer");
    browser.sees("<img src=x>");

    browser.click("#history-text");
    for key in ["Tab", "Tab"] {
        browser.act(json!(["key", key]));
    }
    browser.act(json!(["type", "old.rs\n"]));
    let found = browser.sees("4 entries, newest first");
    assert_has(&found, "claude was allowed to change src/old.rs");
    assert_has(&found, &format!("approval {id}, signed with the passphrase, at the command line"));
    assert_lacks(&browser.string(json!(["received"])), "secret words");
    // The rest of the form lies between the file and the first entry.
    for key in ["Tab", "Tab", "Tab", "Tab", "Tab", "Tab", "Enter"] {
        browser.act(json!(["key", key]));
    }
    browser.sees(world.run(&["key", "show"]).ok().out.trim());
    browser.inspect("history-found");
    for key in ["Tab", "Enter"] {
        browser.act(json!(["key", key]));
    }
    assert_eq!(browser.evaluate("document.activeElement.value"), id);

    browser.act(json!(["select", "#history-outcome", "approved"]));
    assert_has(&browser.sees("1 entry, newest first"), "request to change src/old.rs was approved");
    browser.act(json!(["fill", "#history-until", "2001-01-01"]));
    browser.act(json!(["key", "Enter"]));
    browser.sees("No entry matches");
    browser.inspect("history-empty");
    browser.act(json!(["fill", "#history-until", "<b>soon"]));
    browser.act(json!(["key", "Enter"]));
    browser.sees("Cannot search by <b>soon");
    browser.inspect("history-invalid");

    browser.press("Clear");
    browser.act(json!(["type", "<IMG %"]));
    assert_has(&browser.sees("1 entry, newest first"), "<img src=x>");
    assert_eq!(browser.evaluate("document.querySelector('#history img')"), json!(null));
}

#[test]
fn history_names_a_device_that_signed_even_after_it_is_removed() {
    if !Browser::is_installed() {
        return;
    }
    let (world, mut agent, _) = with_old_change();
    let mut page = Phone::start(&world);
    let id = agent.write(&world.path("by-phone.md"), "words").pending();
    page.open(&world, &id, "once");
    page.sign("");
    agent.resume(&id).ran();
    page.browser.click("nav a[href='#history']");
    page.browser.sees("signed with the passkey of phone");

    world.typing(&["device", "remove", "phone"], &[]).ok();
    let call = world.list(&["audit", "list", "--search", &id, "--outcome", "allowed"]).remove(0);
    assert_eq!([&call["signed_by"]["device"], &call["signed_by"]["surface"]], ["phone", "device"]);
}
