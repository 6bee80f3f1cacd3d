//! A passkey's proof holds exactly when a plain reading of what was signed says that it should.

use arbitrary::{Arbitrary, Unstructured};
use base64::prelude::*;
use countersign_consent::device::{Device, PasskeyProof};
use countersign_consent::{Digest, Json};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use serde_json::json;

use crate::edits::{Edit, edited, edited_text};

const ORIGIN: &str = "http://localhost:7000";

#[derive(Arbitrary)]
struct Spoiled<'a> {
    client: Vec<Edit<'a>>,
    authenticator: Vec<Edit<'a>>,
    signature: Vec<Edit<'a>>,
}

pub fn check(bytes: &[u8]) {
    let Ok(spoiled) = Spoiled::arbitrary_take_rest(Unstructured::new(bytes)) else { return };
    let (key, challenge) = (SigningKey::from_slice(&[1; 32]).unwrap(), Digest::of("a claim"));
    let device = Device {
        name: "phone".into(),
        credential_id: vec![1],
        public_key: key.verifying_key().to_sec1_bytes().into(),
        relying_party: "localhost".into(),
        origin: ORIGIN.into(),
        rule: None,
    };
    let encoded = BASE64_URL_SAFE_NO_PAD.encode(challenge.0);
    let wanted = [("type", "webauthn.get"), ("challenge", &encoded), ("origin", ORIGIN)];
    let sound = json!({"type": "webauthn.get", "challenge": encoded, "origin": ORIGIN,
        "crossOrigin": false, "other": {"keys": ["may", "follow"]}});
    let party = Digest::of("localhost").0;

    let client_data = edited_text(&sound.to_string(), &spoiled.client);
    let authenticator_data =
        edited([&party[..], &[5, 0, 0, 0, 0]].concat(), &spoiled.authenticator);
    let made: Signature =
        key.sign(&[&authenticator_data, &Digest::of(&client_data).0[..]].concat());
    let signature = edited(made.to_der().as_bytes(), &spoiled.signature);

    let client_agrees = Json::parse(&client_data).is_ok_and(|client| {
        wanted.iter().all(|(key, text)| client.get(key).and_then(Json::as_str) == Some(text))
            && matches!(client.get("crossOrigin"), None | Some(Json::Bool(false)))
    });
    // The party's hash, the flags, and a counter of four bytes.
    let authenticator_agrees = authenticator_data.len() >= 37
        && authenticator_data[..32] == party
        && authenticator_data[32] & 5 == 5;
    let should_hold =
        client_agrees && authenticator_agrees && signature == made.to_der().as_bytes();

    let proof = PasskeyProof { authenticator_data, client_data, signature };
    assert_eq!(device.check(&proof, &challenge).is_ok(), should_hold, "{proof:?}");
}
