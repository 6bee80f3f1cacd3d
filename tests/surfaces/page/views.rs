//! What the page shows, and how it takes input.

use serde_json::json;

use super::{Browser, Laptop};
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks, eventually};
use crate::surfaces::{Scene, Surface};

const CHOSEN: &str = "document.querySelector('[name=scope]:checked')?.value";

const BEFORE: &str = "export function retry(task, tries) {\n  for (let n = 0; n < tries; n++) {\n    \
    try {\n      return task();\n    } catch {}\n  }\n}\n";
const AFTER: &str = "export async function retry(task, tries = 3) {\n  for (let n = 1; ; n++) {\n    \
    try {\n      return await task();\n    } catch (error) {\n      if (n === tries) throw error;\n      \
    await sleep(100 * 2 ** n);\n    }\n  }\n}\n";

#[test]
fn every_screen_passes_axe_in_both_themes_and_fits_a_phone() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let mut page = Laptop::start(&world);
    page.browser.sees("Calls in the last 24 hours");
    page.browser.inspect("idle");

    let mut agent = world.wrap(&world.fixture("fs", &[]), &["--actor", "claude"]);
    let edit = agent.write(&world.file("src/retry.js", BEFORE), AFTER).pending();
    let (source, destination) = (world.file("notes.md", ""), world.path("docs/notes.md"));
    agent.call("move_file", json!({"source": source, "destination": destination})).pending();
    let long = agent.write(&world.path("data.csv"), &"1,2,3\n".repeat(500)).pending();
    agent.read(world.home.join("config.toml").to_str().unwrap()).is("refused");
    page.browser.text(&format!("#{long}"));
    page.open(&world, &edit, "once");
    page.browser.inspect("request");

    page.open(&world, &long, "wider");
    page.sign("not the passphrase");
    page.browser.click("summary:has-text('Raw arguments')");
    page.browser.press("Deny…");
    page.browser.inspect("long");
    page.sign(PASSPHRASE);
    agent.resume(&long).ran();
    page.browser.sees("wants to move");
    assert_lacks(&page.browser.text("#notice"), "released");

    for (section, part) in [("grants", "Revoke"), ("history", "approved"), ("settings", "90s")] {
        page.browser.click(&format!("[href='#{section}']"));
        page.browser.sees(part);
        page.browser.inspect(section);
    }
    world.run(&["pause"]).ok();
    page.browser.sees("Every call is paused");
    page.browser.inspect("paused");
}

#[test]
fn a_decision_elsewhere_or_a_revision_clears_the_page_and_says_so() {
    if !Browser::is_installed() {
        return;
    }
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut page = Laptop::start(world);
    page.open(world, id, "once");
    let arguments = json!({"path": world.path("a.txt"), "content": "other words"});
    let revision = json!({"approval_id": id, "arguments": arguments});
    let id = agent.call("countersign_resume", revision).pending();
    page.browser.sees("has revised this request");
    assert_lacks(&page.browser.sees("other words"), "new words");
    assert_eq!(page.browser.evaluate(CHOSEN), json!(null));

    world.run(&["deny", &id]).ok();
    page.browser.sees("already denied");
    assert_lacks(&page.browser.sees("Nothing is waiting"), "words");
}

#[test]
fn input_is_ignored_as_a_request_appears_and_then_the_keyboard_is_enough() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let Laptop { browser, .. } = &mut Laptop::start(&world);
    // It acts in the same turn of the page's loop in which the request appears, so no clock is involved.
    browser.evaluate(
        "new MutationObserver((_, observer) => {
            const scope = document.querySelector('[name=scope]');
            if (!scope) return;
            observer.disconnect();
            scope.click();
            const key = new KeyboardEvent('keydown', {key: 'Enter', bubbles: true, cancelable: true});
            window.taken = [scope.checked, scope.dispatchEvent(key)];
        }).observe(document.body, {childList: true, subtree: true})",
    );
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let suggesting = json!({"path": world.path("a"), "content": "", "grant_scope": "session"});
    agent.call("write_file", suggesting).pending();
    let second = agent.write(&world.path("b"), "second words").pending();
    browser.sees("The agent suggests “session”");
    assert_eq!(browser.evaluate("window.taken"), json!([false, false]));
    assert_eq!(browser.evaluate(CHOSEN), json!(null));

    browser.text(&format!("#{second}"));
    browser.act(json!(["type", "j"]));
    browser.sees("second words");
    browser.act(json!(["calm"]));
    browser.act(json!(["type", format!("1{PASSPHRASE}\n")]));
    browser.sees("Approved (once)");
    agent.resume(&second).ran();
    world.waiting(1);
}

#[test]
fn a_denial_carries_its_reason_and_a_grant_can_be_revoked() {
    if !Browser::is_installed() {
        return;
    }
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut page = Laptop::start(world);
    page.browser.press("Deny…");
    page.browser.act(json!(["type", "Use b.txt\n"]));
    page.browser.sees("Denied");
    agent.resume(id).is("denied").says("Use b.txt");

    let id = agent.write(&world.path("b.txt"), "").pending();
    page.open(world, &id, "wider");
    page.sign(PASSPHRASE);
    agent.write(&world.path("c.txt"), "").ran();
    page.browser.click("[href='#grants']");
    page.browser.click("[id^=revoke-gr_]");
    page.browser.press("Confirm");
    page.browser.sees("No grant is in force");
    agent.write(&world.path("d.txt"), "").pending();
}

#[test]
fn a_long_value_shows_its_size_and_digest_and_opens_in_full() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("mail", &[]), &[]);
    let body = format!("{}THE END", "word\n".repeat(4000));
    let id = agent.call("echo", json!({"body": body, "bcc": "eve@example.com"})).pending();
    let mut page = Laptop::start(&world);
    let shown = page.open(&world, &id, "once");
    assert_has(&shown, "Shortened: 20,007 bytes, sha256:");
    assert_has(&shown, "eve@example.com");
    assert_lacks(&shown, "THE END");
    page.browser.inspect("unknown");
    page.browser.click(".arguments .cut button");
    page.browser.sees("THE END");
}

#[test]
fn a_request_that_sat_in_view_is_signed_at_the_first_try() {
    if !Browser::is_installed() {
        return;
    }
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut page = Laptop::start(world);
    page.browser.sees("new words");
    world.advance_clock(300);
    page.browser.evaluate("{ const now = Date.now; Date.now = () => now() + 300_000; 0 }");
    page.choose("once");
    page.sign(PASSPHRASE);
    agent.resume(id).ran();
}

#[test]
fn a_used_link_says_so_and_so_does_a_stopped_host() {
    if !Browser::is_installed() {
        return;
    }
    let Scene { id, world, .. } = &Scene::new();
    let mut page = Laptop::launch(world);
    page.server.user();
    page.browser.visit(&page.server.link());
    assert_lacks(&page.browser.sees("This link is used"), "a.txt");

    let used = page.server.link();
    page.server.terminal.press("\r");
    page.browser
        .visit(&eventually("a link", || Some(page.server.link()).filter(|new| *new != used)));
    page.open(world, id, "once");
    assert_eq!(page.browser.evaluate("location.hash"), "");
    drop(page.server);
    page.browser.sees("may have stopped");
}

#[test]
fn a_providers_name_for_an_item_and_its_request_are_shown_as_text() {
    if !Browser::is_installed() {
        return;
    }
    let desk = crate::support::tickets::Tickets::start();
    desk.desk.lock().unwrap().tickets[1]["title"] = "<b>Door</b> sticks".into();
    let world = desk.world("strict");
    let mut agent = world.hub();
    let id = agent.call("desk__close_ticket", json!({"id": "2"})).pending();
    let mut page = Laptop::start(&world);
    let shown = page.open(&world, &id, "once");
    assert_has(&shown, "<b>Door</b> sticks (the provider's word)");
    assert_has(&shown, &format!("POST {}/v1/tickets/2/close", desk.service.origin()));
    page.browser.inspect("named");
    page.sign(PASSPHRASE);
    agent.resume(&id).ran();
}
