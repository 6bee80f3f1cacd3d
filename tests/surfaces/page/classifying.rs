//! Classifying a tool on the page.

use serde_json::json;

use super::{Browser, Laptop};
use crate::classify::{Tracker, ticket};
use crate::support::{assert_has, assert_lacks};
use crate::surfaces::Surface;

#[test]
fn a_passkey_classifies_only_while_its_rule_says_so() {
    if !Browser::is_installed() {
        return;
    }
    let Tracker { agent, world, .. } = &mut Tracker::new("reads-pass");
    let id = agent.call("get_ticket", ticket("1")).pending();
    let mut page = Laptop::with_passkey(world, &["--allow", "read,unknown"]);
    page.browser.click(".classify summary");
    assert_eq!(page.browser.evaluate("document.querySelector('[aria-pressed=true]')"), json!(null));
    page.browser.inspect("classify");
    assert_has(&page.open_as(world, &id, "read", "once"), "beyond the passkey's rule");
    let opened = page.browser.ask("open", json!({"id": id, "category": "read"}));
    let (handle, device) = (&opened["handle"], &opened["passkeys"][0]["id"]);
    let asked =
        page.browser.ask("assertion", json!({"handle": handle, "scope": "once", "device": device}));
    let signed =
        json!({"handle": handle, "proof": page.browser.touch(&asked["challenge"])["proof"]});
    assert_eq!(page.browser.ask("passkey", signed)["reason"], "device-not-authorized");

    Laptop::allow(world, &["--allow", "read", "--classify"]);
    assert_lacks(&page.open_as(world, &id, "update", "once"), "Approve with a passkey");
    page.open_as(world, &id, "read", "once");
    page.browser.inspect("classify-chosen");
    page.browser.press("Approve with a passkey");
    agent.resume(&id).ran();
    agent.call("get_ticket", ticket("2")).ran();

    // It does not come back when the rule is widened again.
    Laptop::allow(world, &["--allow", "read"]);
    Laptop::allow(world, &["--allow", "read", "--classify"]);
    agent.call("get_ticket", ticket("3")).asks("no plugin");
    world.run(&["audit", "verify"]).ok();
}
