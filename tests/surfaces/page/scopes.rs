//! Choosing a scope on the page, and taking back what was signed.

use serde_json::json;

use super::{Browser, Laptop};
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};
use crate::surfaces::Surface;

#[test]
fn a_grant_is_suggested_lists_what_it_releases_and_is_revoked_alone() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &["--actor", "claude"]);
    let mut edit = |name: &str| agent.write(&world.file(name, "old\n"), "new\n").pending();
    let earlier = ["src/a.js", "src/b.js", "src/c.js"].map(&mut edit);
    let mut page = Laptop::start(&world);
    page.browser.text(&format!("#{}", earlier[2]));
    page.browser.click("#select-all");
    page.choose("once");
    page.sign(PASSPHRASE);

    let [id, near, far] = ["src/d.js", "src/e.js", "docs/f.md"].map(&mut edit);
    page.browser.text(&format!("#{far}"));
    page.browser.click(&format!("#{id}"));
    page.browser.sees("Suggested");
    assert_eq!(page.chosen(), json!(null));
    page.browser.keys("3");
    assert_eq!(page.chosen(), json!("wider"));
    page.browser.sees("It also releases 2 waiting calls");
    page.browser.act(json!(["key", "Escape"]));
    page.browser.keys("m");
    page.browser.sees("It also releases 1 waiting call:");
    assert_has(&page.browser.text(".releases"), "src/e.js");
    page.browser.inspect("suggested");

    // Digits and letters that are shortcuts are part of the passphrase now, wherever the focus is.
    page.browser.keys("1j");
    page.browser.click(".detail h1");
    page.browser.keys("2ax");
    assert_eq!((page.chosen(), page.typed()), (json!("similar"), json!("1j2ax")));
    let later = edit("src/g.js");
    page.browser.sees("It also releases 2 waiting calls");
    assert_has(&page.sign(PASSPHRASE), "It also covers 2 other waiting requests");
    page.open(&world, &far, "session");
    page.sign(PASSPHRASE);
    agent.resume(&near).ran();
    agent.resume(&later).ran();

    page.browser.click("[href='#grants']");
    assert_has(&page.browser.sees("Unused approvals"), "src/a.js");
    page.browser.inspect("grants-and-approvals");
    let grants = world.list(&["grants"]);
    assert_eq!(grants.len(), 2);
    let first = grants[0]["id"].as_str().unwrap();
    page.browser.act(json!(["dblclick", format!("#revoke-{first}")]));
    assert_lacks(&page.browser.text("#grants .rows:not(.unused)"), first);
    // One more click in the same place only arms the button that has moved there.
    page.browser.click(&format!("#revoke-{}", grants[1]["id"].as_str().unwrap()));
    assert_eq!(world.list(&["grants"]).len(), 1);

    page.browser.act(json!(["dblclick", format!("#revoke-{}", earlier[0])]));
    assert_ne!(agent.resume(&earlier[0]).status(), "ran");
    agent.resume(&earlier[1]).ran();
}
