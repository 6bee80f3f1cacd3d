//! Which passkeys the server pairs and lets in. These are made in software, so they can do what a
//! browser would not.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::server::{Client, Reply, Server, printed, token_of};
use crate::support::{PASSPHRASE, Ran, World, assert_has};
use crate::surfaces::Scene;

/// How a SubjectPublicKeyInfo for P-256 begins.
const KEY_INFO: &str = "3059301306072a8648ce3d020106082a8648ce3d030107034200";

struct Passkey<'a> {
    seed: u8,
    /// The one that it was made on.
    server: &'a Server,
}

impl Passkey<'_> {
    fn key(&self) -> SigningKey {
        SigningKey::from_slice(&[self.seed; 32]).unwrap()
    }

    fn proof(&self, challenge: &Value) -> Value {
        let challenge = hex::decode(challenge.as_str().unwrap()).unwrap();
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(challenge);
        let origin = self.server.origin();
        let client = json!({"type": "webauthn.get", "challenge": challenge, "origin": origin});
        let data = [&Sha256::digest("localhost")[..], &[0b101, 0, 0, 0, 0]].concat();
        let signature: Signature =
            self.key().sign(&[&data, &Sha256::digest(client.to_string())[..]].concat());
        json!({
            "authenticator_data": hex::encode(data),
            "client_data": client.to_string(),
            "signature": hex::encode(signature.to_der()),
        })
    }

    /// Answers the invitation in this link.
    fn offer(&self, link: &str, key_info: &str) -> Reply {
        let (anonymous, mut body) = (self.server.anonymous(), token_of(link));
        let challenge = anonymous.post("invitation", body.clone()).ok()["challenge"].take();
        let point = hex::encode(self.key().verifying_key().to_sec1_point(false));
        body["offer"] = json!({
            "credential_id": hex::encode([self.seed]),
            "public_key": format!("{key_info}{point}"),
            "proof": self.proof(&challenge),
        });
        anonymous.post("offer", body)
    }

    fn pair(&self, world: &World, name: &str) -> Ran {
        let terminal = world.terminal(&["device", "pair", name, "--origin", &self.server.origin()]);
        self.offer(&printed(&terminal, "#pair=", 1)[0], KEY_INFO).ok();
        terminal.answering(&[PASSPHRASE])
    }

    fn pair_and_allow(&self, world: &World, name: &str) {
        self.pair(world, name).ok();
        world.sign(&["device", "allow", name]).ok();
    }

    fn signing_in(&self, at: &Server) -> Value {
        let asked = at.anonymous().post("challenge", json!({})).ok();
        let (id, proof) = (hex::encode([self.seed]), self.proof(&asked["challenge"]));
        json!({"nonce": asked["nonce"], "credential_id": id, "proof": proof})
    }

    #[track_caller]
    fn approve(&self, id: &str, scope: &str) {
        let user = self.user();
        let opened = user.post("open", json!({"id": id})).ok();
        let (handle, device) = (&opened["handle"], &opened["passkeys"][0]["id"]);
        let chosen = json!({"handle": handle, "scope": scope, "device": device});
        let proof = self.proof(&user.post("assertion", chosen).ok()["challenge"]);
        user.post("passkey", json!({"handle": handle, "proof": proof})).ok();
    }

    fn user(&self) -> Client {
        self.server.anonymous().signed_in("sign-in", self.signing_in(self.server))
    }
}

#[test]
fn a_sign_in_takes_a_rule_and_the_paired_key_and_is_good_once() {
    let world = World::new();
    let server = &Server::start(&world, None);
    let (passkey, anonymous) = (Passkey { seed: 1, server }, server.anonymous());
    passkey.pair(&world, "laptop").ok();
    let no_rule = anonymous.post("sign-in", passkey.signing_in(server));
    assert_has(&no_rule.refused("device-not-authorized").body, "no rule yet");
    world.sign(&["device", "allow", "laptop"]).ok();

    let mut posing = Passkey { seed: 2, server }.signing_in(server);
    posing["credential_id"] = "01".into();
    anonymous.post("sign-in", posing).refused("signature-invalid");
    let genuine = passkey.signing_in(server);
    anonymous.post("sign-in", genuine.clone()).ok();
    anonymous.post("sign-in", genuine).refused("consent-replayed");
}

#[test]
fn a_passkey_signs_in_only_at_the_origin_that_it_was_paired_on() {
    let world = World::new();
    let (server, other) = (&Server::start(&world, None), &Server::start(&world, None));
    let passkey = Passkey { seed: 1, server };
    passkey.pair_and_allow(&world, "laptop");
    other.anonymous().post("sign-in", passkey.signing_in(other)).refused("device-not-authorized");
    passkey.user().post("queue", json!({})).ok();
}

#[test]
fn a_user_is_offered_only_their_own_passkey_and_is_signed_out_when_it_is_removed() {
    let Scene { id, world, .. } = &Scene::new();
    let server = &Server::start(world, None);
    let [mine, theirs] = [1, 2].map(|seed| Passkey { seed, server });
    mine.pair_and_allow(world, "mine");
    theirs.pair_and_allow(world, "theirs");
    let user = mine.user();
    let offered = user.post("open", json!({"id": id})).ok()["passkeys"].take();
    assert_eq!([&offered[0]["name"], &offered[1]], [&json!("mine"), &json!(null)]);

    world.typing(&["device", "remove", "mine"], &[]).ok();
    user.post("queue", json!({})).refused("not-signed-in");
    theirs.user().post("queue", json!({})).ok();
}

#[test]
fn a_passkey_is_paired_under_one_name_and_only_if_its_key_is_sound() {
    let world = World::new();
    let server = &Server::start(&world, None);
    let passkey = Passkey { seed: 1, server };
    let terminal = world.terminal(&["device", "pair", "--origin", &server.origin()]);
    let another_curve = KEY_INFO.replace("030107", "030106");
    passkey.offer(&printed(&terminal, "#pair=", 1)[0], &another_curve).refused("device-invalid");

    passkey.pair_and_allow(&world, "first");
    assert_has(&passkey.pair(&world, "second").refused("device-invalid").err, "another name");
    passkey.user().post("queue", json!({})).ok();
}

#[test]
fn narrowing_a_devices_rule_ends_for_good_what_it_could_no_longer_sign() {
    let world = World::new();
    let server = &Server::start(&world, None);
    let passkey = Passkey { seed: 1, server };
    passkey.pair(&world, "phone").ok();
    let allow = |categories| {
        let rule = ["--allow", categories, "--scope", "once,session"];
        world.sign(&[&["device", "allow", "phone"], &rule[..]].concat()).ok();
    };
    allow("read,update");
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let [a, b, c] = ["a", "b", "c"].map(|name| world.file(name, ""));
    passkey.approve(&agent.read(&a).pending(), "session");
    passkey.approve(&agent.read(&b).pending(), "once");
    passkey.approve(&agent.write(&a, "").pending(), "session");
    passkey.approve(&agent.write(&b, "").pending(), "once");
    world.approve(&agent.write(&c, "").pending(), "session");

    allow("read");
    allow("read,update");
    agent.write(&a, "").pending();
    agent.write(&b, "").pending();
    for still_covered in [agent.read(&a), agent.read(&a), agent.read(&b), agent.write(&c, "more")] {
        still_covered.ran();
    }
}

#[test]
fn pairing_a_removed_device_again_brings_back_none_of_its_grants() {
    let world = World::new();
    let server = &Server::start(&world, None);
    let passkey = Passkey { seed: 1, server };
    let pair = || {
        passkey.pair(&world, "phone").ok();
        world.sign(&["device", "allow", "phone", "--allow", "read", "--scope", "session"]).ok();
    };
    pair();
    let (mut agent, file) = (world.wrap(&world.fixture("fs", &[]), &[]), world.file("a", ""));
    passkey.approve(&agent.read(&file).pending(), "session");
    assert_eq!(world.list(&["grants"]).len(), 1);

    world.typing(&["device", "remove", "phone"], &[]).ok();
    pair();
    agent.read(&file).pending();
}
