//! Polls that fail, and signing out.

use serde_json::json;

use super::{Browser, Laptop};
use crate::support::{PASSPHRASE, assert_lacks, eventually};
use crate::surfaces::{Scene, Surface};

#[test]
fn a_failed_poll_loses_nothing_but_signing_out_or_another_program_on_the_port_clears_all() {
    if !Browser::is_installed() {
        return;
    }
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut page = Laptop::start(world);
    page.open(world, id, "once");
    page.browser.keys(PASSPHRASE);
    page.browser.act(json!(["offline", true]));
    page.browser.sees("Trying again");
    page.browser.keys("\n");
    page.browser.inspect("unreachable");
    assert_eq!((page.chosen(), page.typed()), (json!("once"), json!(PASSPHRASE)));
    page.browser.act(json!(["offline", false]));
    page.browser.keys("\n");
    page.browser.sees("Approved (once)");
    eventually("the banner to go", || page.browser.text("#banner").is_empty().then_some(()));
    agent.resume(id).ran();

    let id = agent.write(&world.path("b.txt"), "more words").pending();
    page.open(world, &id, "wider");
    page.browser.click(&format!("#select-{id}"));
    let token = page.browser.string(json!(["evaluate", "sessionStorage.token"]));
    let copy = page.server.anonymous().with("Authorization", Some(&format!("Bearer {token}")));
    copy.post("queue", json!({})).ok();

    page.browser.press("Sign out");
    page.browser.sees("Sign in with a passkey");
    let held = "document.documentElement.outerHTML + JSON.stringify(sessionStorage)";
    let held = page.browser.string(json!(["evaluate", held]));
    for part in ["b.txt", "more words", "(1)", &token] {
        assert_lacks(&held, part);
    }
    let reply = eventually("the token to end", || {
        Some(copy.post("queue", json!({}))).filter(|reply| reply.status != 200)
    });
    reply.refused("not-signed-in");

    let used = page.server.link();
    page.server.terminal.press("\r");
    page.browser
        .visit(&eventually("a link", || Some(page.server.link()).filter(|new| *new != used)));
    page.open(world, &id, "once");
    page.browser.keys(PASSPHRASE);
    // From the moment of the Enter, whatever answers does so without the host's secret.
    page.browser.evaluate(
        "window.routes = [];
        window.fetch = async (route) => (routes.push(route), Response.json({waiting: [], instance: ''}));
        document.querySelector('.signing form').requestSubmit()",
    );
    page.browser.sees("Sign in with a passkey");
    assert_lacks(&page.browser.sees("Another program now answers"), "b.txt");
    assert_eq!(page.browser.evaluate("routes.includes('/api/queue')"), true);
    assert_eq!(page.browser.evaluate("routes.includes('/api/passphrase')"), false);
}
