//! Read sets on the page.

use serde_json::json;

use super::server::Server;
use super::{Laptop, Phone};
use crate::readsets::{Setup, file, search};
use crate::support::{PASSPHRASE, assert_has, assert_lacks};
use crate::surfaces::Surface;

fn sign(page: &mut Laptop, passphrase: &str) {
    page.browser.act(json!(["fill", "#sets [type=password]", passphrase]));
    page.browser.press("Approve the whole set");
}

#[test]
fn a_set_is_reviewed_signed_and_revoked() {
    if !Laptop::is_available() {
        return;
    }
    let mut setup = Setup::new();
    setup.point_link_at("notes/b.txt");
    setup.suggest(&[file("link"), search(), file("<b>x\u{202e}")]);
    let mut page = Laptop::start(&setup.world);
    page.browser.click("[href='#sets']");
    page.browser.sees("files/search");
    assert_lacks(&page.browser.string(json!(["received"])), "thimble");
    page.browser.inspect("sets");

    page.browser.press("Review");
    let shown = page.browser.sees("A set of 3 reads");
    for part in [r#""query":"thimble""#, r"<b>x\u202e", "no atomic snapshot"] {
        assert_has(&shown, part);
    }
    page.browser.inspect("set-review");
    sign(&mut page, "not the passphrase");
    page.browser.sees("4 tries left");
    setup.world.advance_clock(121);
    sign(&mut page, PASSPHRASE);
    page.browser.sees("Here it is again");
    setup.point_link_at("a.txt");
    sign(&mut page, PASSPHRASE);
    page.browser.sees("reads another resource");
    assert!(setup.world.audited("approved").is_empty());

    page.browser.press("Prepare it again");
    sign(&mut page, PASSPHRASE);
    page.browser.sees("Approved rs_");
    let approval = setup.world.audited("approved").remove(0);
    assert_has(approval["signed"]["claim"]["payload"].as_str().unwrap(), r#""channel":"web""#);
    setup.start_turn(approval["subject"].as_str().unwrap());
    let handles = setup.handles();
    setup.read(&handles[0]).says("first words");

    page.browser.press("Revoke");
    page.browser.press("Confirm");
    page.browser.sees("There is no read set");
    setup.read(&handles[0]).refused("handle-unknown");
    assert_lacks(&page.transcript(), "horse");
}

#[test]
fn a_review_is_signed_once_and_a_page_that_lost_the_answer_can_ask() {
    let mut setup = Setup::new();
    let id = setup.propose(&[file("a.txt")]);
    let server = Server::start(&setup.world, None);
    let page = server.user();
    let handle = page.post("set-review", json!({"id": id})).ok()["handle"].take();
    let signing = json!({"handle": handle, "passphrase": PASSPHRASE});
    page.post("set-approve", signing.clone()).ok();
    page.post("set-approve", signing).refused("consent-replayed");
    assert_eq!(page.post("sets", json!({})).ok()[0]["status"], "approved");
}

#[test]
fn a_phone_can_look_and_discard_but_no_rule_lets_it_approve() {
    if !Phone::is_available() {
        return;
    }
    let mut setup = Setup::new();
    let id = setup.propose(&[file("a.txt")]);
    let mut page = Phone::start(&setup.world);
    page.browser.click("[href='#sets']");
    page.browser.press("Review");
    assert_has(&page.browser.sees("device-not-authorized"), &format!("readset approve {id}"));
    assert_eq!(page.browser.evaluate("document.querySelector('#sets input')"), json!(null));
    let signing = json!({"handle": "", "passphrase": PASSPHRASE});
    assert_eq!(page.browser.ask("set-approve", signing)["reason"], "unreachable");
    page.browser.press("Discard");
    page.browser.press("Confirm");
    page.browser.sees("There is no read set");
    assert_eq!(setup.status(&id), "revoked");
}
