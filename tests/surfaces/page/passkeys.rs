//! Pairing, rules and signing in, with Chromium's virtual authenticator.

use serde_json::{Value, json};

use super::server::token_of;
use super::{Browser, EVERYTHING, Laptop, Phone};
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};
use crate::surfaces::{Scene, Surface};

fn devices(world: &World) -> Value {
    world.typing(&["device", "list", "--json"], &[]).json()
}

/// What a page would send that did not hold back for the device's rule.
fn signed_anyway(browser: &mut Browser, id: &str, scope: &str) -> Value {
    let opened = browser.ask("open", json!({"id": id}));
    let handle = &opened["handle"];
    let chosen = json!({"handle": handle, "scope": scope, "device": opened["passkeys"][0]["id"]});
    let challenge = browser.ask("assertion", chosen)["challenge"].take();
    json!({"handle": handle, "proof": browser.touch(&challenge)["proof"]})
}

#[test]
fn on_localhost_a_passkey_approves_with_one_touch_and_only_once() {
    if !Browser::is_installed() {
        return;
    }
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut page = Laptop::with_passkey(world, &[]);
    page.open(world, id, "once");
    page.browser.inspect("passkey");
    page.browser.press("Approve with a passkey");
    agent.resume(id).ran();
    assert!(world.audited("approved")[0]["signed"]["proof"]["passkey"].is_object());
    world.run(&["audit", "verify"]).ok();

    let id = agent.write(&world.path("b.txt"), "").pending();
    let signed = signed_anyway(&mut page.browser, &id, "once");
    assert_eq!(page.browser.ask("passkey", signed.clone())["released"], 0);
    assert_eq!(page.browser.ask("passkey", signed)["reason"], "consent-replayed");
}

#[test]
fn a_device_with_no_rule_neither_signs_in_nor_approves() {
    if !Browser::is_installed() {
        return;
    }
    let mut scene = Scene::new();
    let mut page = Laptop::launch(&scene.world);
    page.pair(&scene.world);
    assert_eq!(devices(&scene.world)[0]["rule"], json!(null));
    page.browser.press("Sign in with a passkey");
    assert_lacks(&page.browser.sees("no rule yet"), "a.txt");

    page.browser.visit(&page.server.link());
    assert_lacks(&page.open(&scene.world, &scene.id, "once"), "Approve with a passkey");
    let signed = signed_anyway(&mut page.browser, &scene.id, "once");
    assert_eq!(page.browser.ask("passkey", signed)["reason"], "device-not-authorized");
    scene.assert_still_waiting();
}

#[test]
fn a_phone_is_held_to_the_servers_categories_and_scopes_of_its_rule() {
    if !Browser::is_installed() {
        return;
    }
    let mut scene = Scene::new();
    let mut page = Phone::with_passkey(&scene.world, &[]);
    for rule in [["--server", "git"], ["--allow", "read,create"], ["--scope", "once"]] {
        Phone::allow(&scene.world, &rule);
        assert_has(&page.open(&scene.world, &scene.id, "session"), "beyond the passkey's rule");
        let signed = signed_anyway(&mut page.browser, &scene.id, "session");
        assert_eq!(page.browser.ask("passkey", signed)["reason"], "device-not-authorized");
    }
    scene.assert_still_waiting();
    assert_lacks(&page.open(&scene.world, &scene.id, "once"), "Passphrase");
    page.sign("");
    scene.agent.resume(&scene.id).ran();
}

#[test]
fn a_removed_device_is_signed_out_and_refused() {
    if !Browser::is_installed() {
        return;
    }
    let mut scene = Scene::new();
    let mut page = Laptop::with_passkey(&scene.world, EVERYTHING);
    let signed = signed_anyway(&mut page.browser, &scene.id, "once");
    let other = scene.world.file("b.txt", "");
    let unused = scene.agent.write(&other, "").pending();
    let granting = signed_anyway(&mut page.browser, &unused, "session");
    page.browser.ask("passkey", granting);
    assert_eq!(scene.world.list(&["grants"]).len(), 1);

    scene.world.typing(&["device", "remove", "computer"], &[]).ok();
    assert_eq!(devices(&scene.world), json!([]));
    assert_lacks(&page.browser.sees("This device was removed"), "a.txt");
    page.browser.press("Sign in with a passkey");
    page.browser.sees("not paired");
    page.server.user().post("passkey", signed).refused("device-not-authorized");
    assert_ne!(scene.agent.resume(&unused).status(), "ran");
    scene.agent.write(&other, "more").pending();
    scene.assert_still_waiting();
}

#[test]
fn a_passkey_that_does_not_verify_its_user_or_signs_badly_is_refused() {
    if !Browser::is_installed() {
        return;
    }
    let mut scene = Scene::new();
    let mut page = Phone::start(&scene.world);
    let faults = [("isBadUV", "did not verify its user"), ("isBogusSignature", "not made with")];
    for (fault, told) in faults {
        page.browser.act(json!(["misbehave", {fault: true}]));
        page.open(&scene.world, &scene.id, "once");
        assert_has(&page.sign(""), told);
        let sign_in = signing_in(&mut page.browser);
        assert_eq!(page.browser.ask("sign-in", sign_in)["reason"], "signature-invalid");
    }
    scene.assert_still_waiting();
}

fn signing_in(browser: &mut Browser) -> Value {
    let mut asked = browser.ask("challenge", json!({}));
    let mut signed = browser.touch(&asked["challenge"]);
    signed["nonce"] = asked["nonce"].take();
    signed
}

#[test]
fn a_phone_comes_back_with_its_passkey_and_a_sign_in_is_good_once() {
    if !Browser::is_installed() {
        return;
    }
    let Scene { world, .. } = &Scene::new();
    let Phone { browser, origin, .. } = &mut Phone::start(world);
    browser.evaluate("sessionStorage.clear()");
    browser.visit(origin);
    assert_lacks(&browser.sees("Sign in with a passkey"), "a.txt");
    browser.inspect("sign-in");
    browser.press("Sign in with a passkey");
    browser.sees("new words");

    let sign_in = signing_in(browser);
    assert!(browser.ask("sign-in", sign_in.clone())["token"].is_string());
    assert_eq!(browser.ask("sign-in", sign_in)["reason"], "consent-replayed");
}

#[test]
fn only_the_terminal_completes_a_pairing() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let mut page = Phone::launch(&world);
    let (terminal, link) = page.invite(&world);
    page.browser.inspect("pair");
    page.browser.act(json!(["misbehave", {"isBadUV": true}]));
    page.browser.press("Make a passkey");
    page.browser.sees("did not verify its user");
    page.browser.act(json!(["misbehave", {}]));
    page.browser.press("Make a passkey");
    page.browser.sees("Confirm at the terminal");
    page.browser.inspect("code");
    assert_eq!(page.browser.ask("invitation", token_of(&link))["reason"], "link-invalid");
    terminal.answering(&[""]).refused("abandoned");
    assert_eq!(devices(&world), json!([]));

    let ran = page.offer(&world).answering(&["not the passphrase", PASSPHRASE]).ok();
    assert_has(&ran.err, "4 tries left");
    assert_eq!(devices(&world)[0]["origin"], page.origin);
    world.typing(&["device", "pair", "--origin", &page.origin], &[]).refused("device-invalid");
}

#[test]
fn an_offer_copied_into_another_invitations_file_is_refused() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let mut page = Laptop::launch(&world);
    let _first = page.offer(&world);
    let answered = world.files_holding("authenticator_data").remove(0);
    let (mut second, _) = page.invite(&world);
    let files = world.home.join("pairing").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let open = files.into_iter().find(|file| *file != answered).unwrap();
    std::fs::rename(answered, open).unwrap();
    second.finish().refused("signature-invalid");
}
