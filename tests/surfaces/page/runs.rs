//! Runs, sites and checkpoints on the page.
#![cfg(target_os = "linux")]

use std::fs;

use countersign_consent::Digest;
use serde_json::{Value, json};

use super::server::Client;
use super::{Browser, Laptop, Phone};
use crate::support::run::Project;
use crate::support::{PASSPHRASE, assert_has, assert_lacks};
use crate::surfaces::Surface;
use crate::surfaces::run_scene::{RunScene, SECRET};

/// Moves on with Tab until this control has the focus, and presses Enter.
fn press_by_keyboard(browser: &mut Browser, label: &str) {
    browser.sees(label);
    let is_reached = (0..40).any(|_| {
        let has_focus = browser.evaluate("document.activeElement.textContent") == label;
        browser.act(json!(["key", if has_focus { "Enter" } else { "Tab" }]));
        has_focus
    });
    assert!(is_reached, "Tab never reaches {label}");
}

fn restore_with(browser: &mut Browser, passphrase: &str) {
    browser.act(json!(["fill", "#runs [type=password]", passphrase]));
    browser.press("Restore");
}

/// The one project's newest checkpoint, as the page names it.
fn newest(browser: &mut Browser) -> Value {
    let project = browser.ask("projects", json!({}))[0].take();
    json!({"project": project["id"], "checkpoint": project["checkpoints"][0]["id"]})
}

fn with(mut body: Value, field: &str, value: Value) -> Value {
    body[field] = value;
    body
}

#[test]
fn a_run_is_read_ended_and_undone_exactly_as_shown() {
    if !Browser::is_installed() {
        return;
    }
    let Some(project) = RunScene::project("runs on the page") else { return };
    let Laptop { browser, .. } = &mut Laptop::start(&project);
    browser.click("[href='#runs']");
    browser.sees("No run is in force");
    browser.inspect("runs-empty");

    let mut scene = RunScene::start(project);
    let shown = browser.sees("waiting.test");
    for part in ["as claude", "7h 5", &scene.project.path(""), "Hidden", ".env", "while read"] {
        assert_has(&shown, part.trim_end_matches('/'));
    }
    for (site, facts) in [
        ("signed.test", "in the run's terms · not used yet"),
        ("forbidden.test", "policy-forbids · 1 refused"),
        ("denied.test", "you denied it"),
        ("waiting.test", "it waits for you as ap_"),
        (&scene.approved, "until the run ends · 1 connection allowed"),
    ] {
        assert_has(&browser.text(&format!(".sites li:has-text({site:?})")), facts);
    }
    browser.inspect("runs");
    browser.press("Revoke");
    browser.press("Confirm");
    browser.sees("no grant covers it now");
    scene.ask_for(&scene.approved.clone());

    scene.inside("for n in $(seq 205); do echo url=http://no-$n.forbidden.test/; done | curl -sK - >/dev/null");
    browser.sees("It has tried 9 other sites too");
    browser.inspect("runs-crowded");
    browser.press("Show all 201");
    browser.sees("no-150.forbidden.test");

    // Terms that the grant does not pin are not passed off as the signed ones.
    let private = fs::read_dir(scene.project.home.join("projects")).unwrap().next().unwrap();
    let record = private.unwrap().path().join("terms.json");
    fs::write(&record, fs::read_to_string(&record).unwrap().replace(".env", "forged")).unwrap();
    let terms = browser.ask("runs", json!({}))[0]["terms"].to_string();
    assert_has(&terms, "has been edited");
    assert_lacks(&terms, "forged");

    browser.click(".run a:text-is('Checkpoints')");
    browser.click("a:text-is('Changes since')");
    let changes = browser.sees("4 changes");
    for part in
        ["<b>new</b> words", r"<i>\u{1b}c", "not UTF-8 text. Now: 2 B", "hides it: .env.local"]
    {
        assert_has(&changes, part);
    }
    assert_eq!(
        browser.evaluate("document.querySelector('.changes :is(i, .lines b)')"),
        json!(null)
    );
    browser.inspect("checkpoint-changes");
    browser.click("a:text-is('Restore…')");
    browser.sees("End it, and then restore");
    browser.inspect("restore-refused");

    let name = newest(browser);
    let hidden = [".env", ".env.local", "private/plans", "../.gitconfig"].map(Digest::of);
    let diffs = browser.ask("checkpoint-diffs", with(name.clone(), "keys", json!(hidden)));
    assert_eq!(diffs, json!(vec![json!({"note": "This is no longer among the changes."}); 4]));
    for (field, path) in [("project", scene.project.path("")), ("checkpoint", "../x".into())] {
        let asked = with(name.clone(), field, json!(path.trim_end_matches('/')));
        assert_eq!(browser.ask("checkpoint-changes", asked)["reason"], "checkpoint-not-found");
    }

    browser.click("nav [href='#runs']");
    press_by_keyboard(browser, "End run");
    press_by_keyboard(browser, "Confirm");
    browser.sees("If this page stops with it");
    Project::ended(&mut scene.run).refused("run-ended");
    browser.sees("Projects whose run has ended");
    press_by_keyboard(browser, "Checkpoints");
    press_by_keyboard(browser, "Restore…");
    assert_has(&browser.sees("bring back"), "src/b.rs");
    restore_with(browser, "not the passphrase");
    browser.sees("Wrong passphrase");
    browser.inspect("restore");

    // The same paths have changed, but one now holds work that the person has not seen.
    scene.project.file("src/a.rs", "later work\n");
    restore_with(browser, PASSPHRASE);
    browser.sees("nothing was restored");
    assert_eq!(scene.read("src/a.rs").unwrap(), "later work\n");
    restore_with(browser, PASSPHRASE);
    assert_lacks(&browser.sees("Restored. 4 changes undone."), "nothing was restored");
    scene.assert_restored();
    browser.click("a:text-is('Undo this…')");
    assert_has(&browser.sees("bring back"), "logo.png");

    (0..130)
        .for_each(|n| drop(scene.project.file(&format!("many/{n:03}.txt"), &format!("no. {n}\n"))));
    browser.click("a.back");
    browser.press("Show 34 more");
    browser.click("summary:has-text('many/129.txt')");
    browser.sees("no. 129");
    browser.click("a.back");
    browser.sees("Before restoring cp_");
    browser.inspect("checkpoints");
    assert_lacks(&browser.string(json!(["received"])), SECRET);
}

#[test]
fn a_phone_sees_changed_paths_but_no_contents_and_cannot_restore_or_classify() {
    if !Browser::is_installed() {
        return;
    }
    let Some(project) = Project::offline("checkpoints on a phone") else { return };
    project.run(&[], "tr a-z A-Z <README.md >notes.txt").ok();
    let Phone { browser, server, origin } =
        &mut Phone::with_passkey(&project, &["--allow", "read"]);
    browser.click("[href='#runs']");
    browser.click("#runs a.button:text-is('Checkpoints')");
    browser.click("a:text-is('Changes since')");
    let shown = browser.sees("notes.txt");
    assert_has(&shown, "only on your computer");
    assert_lacks(&shown, "Restore…");
    assert_lacks(&browser.string(json!(["received"])), "A PROJECT");

    let name = with(newest(browser), "keys", json!([Digest::of("notes.txt")]));
    let token = browser.evaluate("sessionStorage.getItem('token')");
    let bearer = format!("Bearer {}", token.as_str().unwrap());
    let phone = Client::of(server.proxy_port(), origin).with("Authorization", Some(&bearer));
    phone.post("checkpoint-changes", name.clone()).ok();
    for route in ["checkpoint-diffs", "restore-preview", "restore", "classify"] {
        assert_eq!(phone.post(route, name.clone()).status, 404, "{route}");
        server.anonymous().post(route, name.clone()).refused("not-signed-in");
    }
    assert_has(&server.user().post("checkpoint-diffs", name).ok().to_string(), "A PROJECT");
}
