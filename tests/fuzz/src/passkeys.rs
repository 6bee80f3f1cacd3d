//! A passkey's proof holds exactly when a plain reading of what was signed says that it should.

use std::sync::LazyLock;

use arbitrary::{Arbitrary, Unstructured};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use base64::prelude::*;
use countersign_consent::device::{Device, PasskeyProof, public_key};
use countersign_consent::{Digest, Json};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use p256::pkcs8::EncodePublicKey;
use serde_json::json;

use crate::edits::{Edit, edited, edited_text};

const ORIGIN: &str = "http://localhost:7000";

static P256_KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_slice(&[1; 32]).unwrap());
static RSA_KEY: LazyLock<RsaKeyPair> =
    LazyLock::new(|| RsaKeyPair::generate(KeySize::Rsa2048).unwrap());

#[derive(Arbitrary, Clone, Copy)]
enum Algorithm {
    Es256,
    Rs256,
}

impl Algorithm {
    fn key_info(self) -> Vec<u8> {
        match self {
            Self::Es256 => P256_KEY.verifying_key().to_public_key_der().unwrap().to_vec(),
            Self::Rs256 => RSA_KEY.public_key().as_der().unwrap().as_ref().to_vec(),
        }
    }

    fn sign(self, message: &[u8]) -> Vec<u8> {
        match self {
            Self::Es256 => {
                let signature: Signature = P256_KEY.sign(message);
                signature.to_der().as_bytes().to_vec()
            }
            Self::Rs256 => {
                let mut signature = vec![0; RSA_KEY.public_modulus_len()];
                let random = SystemRandom::new();
                RSA_KEY.sign(&RSA_PKCS1_SHA256, &random, message, &mut signature).unwrap();
                signature
            }
        }
    }
}

#[derive(Arbitrary)]
struct Spoiled<'a> {
    algorithm: Algorithm,
    key: Vec<Edit<'a>>,
    client: Vec<Edit<'a>>,
    authenticator: Vec<Edit<'a>>,
    signature: Vec<Edit<'a>>,
}

pub fn check(bytes: &[u8]) {
    let Ok(spoiled) = Spoiled::arbitrary_take_rest(Unstructured::new(bytes)) else { return };
    let (algorithm, challenge) = (spoiled.algorithm, Digest::of("a claim"));
    let key_info = edited(algorithm.key_info(), &spoiled.key);
    let key_agrees = key_info == algorithm.key_info();
    let Ok(public_key) = public_key::enrol(&key_info) else {
        return assert!(!key_agrees, "a sound key was refused");
    };
    let device = Device {
        name: "phone".into(),
        credential_id: vec![1],
        public_key,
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
    let made = algorithm.sign(&[&authenticator_data, &Digest::of(&client_data).0[..]].concat());
    let signature = edited(made.clone(), &spoiled.signature);

    let client_agrees = Json::parse(&client_data).is_ok_and(|client| {
        wanted.iter().all(|(key, text)| client.get(key).and_then(Json::as_str) == Some(text))
            && matches!(client.get("crossOrigin"), None | Some(Json::Bool(false)))
    });
    // The party's hash, the flags, and a counter of four bytes.
    let authenticator_agrees = authenticator_data.len() >= 37
        && authenticator_data[..32] == party
        && authenticator_data[32] & 5 == 5;
    let should_hold = key_agrees && client_agrees && authenticator_agrees && signature == made;

    let proof = PasskeyProof { authenticator_data, client_data, signature };
    assert_eq!(device.check(&proof, &challenge).is_ok(), should_hold, "{proof:?}");
}
