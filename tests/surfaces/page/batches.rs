//! Selecting several requests on the page, and deciding them at once.

use std::collections::HashSet;

use serde_json::json;

use super::{Browser, Laptop, Phone};
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};
use crate::surfaces::Surface;

/// Waits until the queue holds this request, and the page takes input.
fn listed(browser: &mut Browser, id: &str) -> String {
    let row = browser.text(&format!("#{id}"));
    browser.text(".decision");
    browser.act(json!(["calm"]));
    row
}

#[test]
fn twelve_requests_from_two_sessions_take_two_clicks_and_one_passphrase() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::bare();
    world.fake_plugin("any-effect");
    let world = world.init("strict");
    let server = world.fixture("fs", &[]);
    let mut agents = ["claude", "códex"].map(|name| world.wrap(&server, &["--actor", name]));
    let mut mail = world.wrap(&server, &["--name", "mail", "--plugin", "any-effect"]);
    let ids: Vec<_> = (0..12)
        .map(|n| {
            let path = world.file(&format!("src/checkout/step-{n}.js"), "export let tries = 1;\n");
            agents[n % 2].write(&path, &format!("export let tries = {n}0;\n")).pending()
        })
        .collect();
    let share = mail.call("echo", json!({"act": "share", "path": world.path("plan.md")})).pending();
    world.advance_clock(300);

    let mut page = Laptop::start(&world);
    assert_has(&listed(&mut page.browser, &share), "each time");
    let (row, session) =
        (listed(&mut page.browser, &ids[1]), &world.list(&["pending"])[1]["session"]);
    for part in ["src/checkout/step-1.js", "códex", &session.as_str().unwrap()[..9], "m ago"] {
        assert_has(&row, part);
    }
    // The headline quotes a name that is not plain ASCII. A list still names the agent only once.
    assert_lacks(&row, "wants to");
    assert_lacks(&world.run(&["pending"]).ok().out, "wants to");
    assert_eq!(page.browser.evaluate("document.title"), "(13) Countersign");

    page.browser.click("#select-all");
    assert_has(&page.browser.sees("Review 12 requests"), "Leaves out 1 request");
    let review = page.browser.text("#request");
    (0..12).for_each(|n| assert_has(&review, &format!("export let tries = {n}0;")));
    assert_lacks(&review, "plan.md");
    assert_eq!(page.chosen(), json!(null));
    page.choose("once");
    page.browser.inspect("batch");
    page.browser.act(json!(["type", format!("{PASSPHRASE}\n")]));
    page.browser.sees("Approved 12 requests.");

    assert_eq!(world.waiting(1), [share]);
    let signatures =
        world.audited("approved").into_iter().map(|it| it["signed"]["proof"].to_string());
    assert_eq!(signatures.collect::<HashSet<_>>().len(), 12);
    for (n, id) in ids.iter().enumerate() {
        agents[n % 2].resume(id).ran();
    }
    assert!(world.list(&["grants"]).is_empty());
    assert_lacks(&page.transcript(), "horse");
    world.run(&["audit", "verify"]).ok();
}

#[test]
fn by_keyboard_alone_what_changes_or_ends_is_named_and_the_rest_go_through() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let [kept, denied, changed] = ["kept.txt", "denied.txt", "<b>changed.txt"]
        .map(|name| agent.write(&world.file(name, "old\n"), "new\n").pending());
    let Laptop { browser, .. } = &mut Laptop::start(&world);
    listed(browser, &changed);
    browser.keys("a");
    browser.sees("Review 3 requests");
    browser.keys("1");
    let (start, end) = PASSPHRASE.split_at(7);
    browser.keys(start);

    // Neither an arrival nor a departure disturbs the passphrase, and the arrival is not selected.
    let late =
        ["late-1.txt", "late-2.txt"].map(|name| agent.write(&world.path(name), "").pending());
    world.run(&["deny", &denied]).ok();
    browser.sees("already denied");
    listed(browser, &late[1]);
    assert_has(&browser.text(".left-out"), "denied.txt");
    world.file("<b>changed.txt", "someone else's\n");
    browser.keys(&format!("{end}\n"));
    browser.sees("Approved 1 request. 2 requests left out");
    let outcome = browser.text("#outcome");
    for part in ["denied.txt", "<b>changed.txt", "changed after it was made"] {
        assert_has(&outcome, part);
    }
    browser.inspect("left-out");
    agent.resume(&kept).ran();
    agent.resume(&changed).refused("intent-changed");
    assert_eq!(world.waiting(2), late);

    browser.keys("xjx");
    browser.sees("Review 2 requests");
    browser.tab_to("Deny…");
    browser.keys("\n");
    browser.keys("Not now\n");
    browser.sees("Denied 2 requests.");
    for id in &late {
        agent.resume(id).is("denied").says("Not now");
    }
}

#[test]
fn a_batchs_grants_are_not_signed_before_their_terms_are_in_view() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let ids = ["a.txt", "b.txt"].map(|name| agent.write(&world.file(name, ""), "new").pending());
    let Laptop { browser, .. } = &mut Laptop::start(&world);
    listed(browser, &ids[1]);
    browser.click("#select-all");
    browser.sees("a grant for each that ends with its session");
    browser.act(json!(["calm"]));
    browser.act(json!(["delay", "batch-plan"]));
    browser.act(json!(["type", format!("2{PASSPHRASE}\n")]));
    browser.sees("is not known yet");

    browser.act(json!(["answer"]));
    browser.sees("grants:");
    assert_eq!(world.waiting(2), ids);
    browser.act(json!(["type", format!("{PASSPHRASE}\n")]));
    browser.sees("Approved 2 requests.");
    assert_eq!(world.list(&["grants"]).iter().filter(|it| it["kind"] == "session").count(), 2);
}

#[test]
fn a_phone_signs_each_request_of_a_batch_that_its_rule_covers() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let path = world.file("a.txt", "old\n");
    let covered = [(&path, "one"), (&path, "two"), (&world.file("b.txt", ""), "three")]
        .map(|(path, text)| agent.write(path, text).pending());
    let beyond = agent.write(&world.path("new.txt"), "").pending();
    let mut page = Phone::with_passkey(&world, &["--allow", "update"]);
    listed(&mut page.browser, &beyond);
    page.browser.click("#select-all");
    page.choose("session");
    assert_lacks(&page.browser.sees("grants:"), "Passphrase");
    page.browser.inspect("batch-passkey");
    page.browser.press("Approve 3 of them with a passkey");
    page.browser.sees("Approved 3 requests. 1 request left out");
    assert_has(&page.browser.text("#outcome"), "beyond the passkey's rule");

    // The first touch's grant released the second write to a.txt, which then needed no touch.
    assert_eq!(world.audited("approved").len(), 2);
    assert_eq!(world.waiting(1), [beyond]);
    agent.resume(&covered[2]).ran();
    world.run(&["audit", "verify"]).ok();
}
