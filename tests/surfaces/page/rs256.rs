//! A passkey with an RSA key, as Windows Hello makes.

use serde_json::json;

use super::{Browser, Laptop};
use crate::support::{PASSPHRASE, World, assert_has};
use crate::surfaces::{Scene, Surface};

/// Chromium's virtual authenticator takes the first algorithm that the page offers. This makes it one
/// that knows only RS256, so it fails if the page does not offer that.
const KNOW_ONLY_RS256: &str = "{
    const create = navigator.credentials.create.bind(navigator.credentials);
    navigator.credentials.create = async ({ publicKey }) => {
        const pubKeyCredParams = publicKey.pubKeyCredParams.filter(({ alg }) => alg === -257);
        if (pubKeyCredParams.length === 0) throw new Error('RS256 is not offered');
        return create({ publicKey: { ...publicKey, pubKeyCredParams } });
    };
    null
}";

#[test]
fn an_rs256_passkey_is_paired_signs_in_approves_and_verifies_offline() {
    if !Browser::is_installed() {
        return;
    }
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut page = Laptop::launch(world);
    let (terminal, _) = page.invite(world);
    page.browser.evaluate(KNOW_ONLY_RS256);
    page.browser.press("Make a passkey");
    let code = page.browser.text("#code");
    assert_has(&terminal.answering(&[PASSPHRASE]).ok().err, &format!("code {code}"));
    Laptop::allow(world, &[]);
    page.browser.press("Sign in with a passkey");
    page.open(world, id, "once");

    page.browser.act(json!(["misbehave", {"isBogusSignature": true}]));
    page.browser.press("Approve with a passkey");
    assert_eq!(world.audited("signature-invalid").len(), 1);
    page.browser.act(json!(["misbehave", {}]));
    page.open(world, id, "once");
    page.browser.press("Approve with a passkey");
    agent.resume(id).ran();

    let approved = world.audited("approved").remove(0);
    let signature = approved["signed"]["proof"]["passkey"]["signature"].as_str().unwrap();
    assert_eq!(signature.len() * 4, 2048, "an RSA signature is as long as its modulus");
    world.run(&["audit", "verify"]).ok();
    let (file, key) = (world.path("export.jsonl"), world.run(&["key", "show"]).ok().out);
    world.run(&["audit", "export", &file]).ok();
    World::bare().run(&["audit", "verify", &file, "--key", key.trim()]).ok();
}
