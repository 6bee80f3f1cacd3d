//! Which public keys can be paired, and RS256 signatures.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{
    KeyPair, RSA_PKCS1_SHA256, RSA_PKCS1_SHA512, RSA_PSS_SHA256, RsaEncoding, RsaKeyPair,
};
use base64::prelude::*;
use countersign_consent::device::public_key::enrol;
use countersign_consent::device::{Device, PasskeyProof};
use countersign_consent::{Digest, Reason};
use p256::ecdsa::SigningKey;
use serde_json::json;
use spki::der::Encode;
use spki::der::asn1::{AnyRef, BitStringRef, UintRef};
use spki::{AlgorithmIdentifierRef, ObjectIdentifier, SubjectPublicKeyInfoRef};

const RSA: &str = "1.2.840.113549.1.1.1";
const P256: &str = "1.2.840.10045.3.1.7";
const EXPONENT: &[u8] = &[1, 0, 1];

fn key_info(algorithm: &str, parameters: Option<AnyRef>, key: &[u8]) -> Vec<u8> {
    let algorithm = AlgorithmIdentifierRef { oid: algorithm.parse().unwrap(), parameters };
    let subject_public_key = BitStringRef::from_bytes(key).unwrap();
    SubjectPublicKeyInfoRef { algorithm, subject_public_key }.to_der().unwrap()
}

fn integers(numbers: &[&[u8]]) -> Vec<u8> {
    let numbers: Vec<_> = numbers.iter().map(|number| UintRef::new(number).unwrap()).collect();
    numbers.to_der().unwrap()
}

fn rsa(numbers: &[&[u8]]) -> Vec<u8> {
    key_info(RSA, Some(AnyRef::NULL), &integers(numbers))
}

/// An odd number with exactly this many bits.
fn modulus(bits: usize) -> Vec<u8> {
    let mut bytes = vec![0xff; bits.div_ceil(8)];
    bytes[0] >>= bytes.len() * 8 - bits;
    bytes
}

fn on_curve(curve: &str, point: &[u8]) -> Vec<u8> {
    let curve: ObjectIdentifier = curve.parse().unwrap();
    key_info("1.2.840.10045.2.1", Some((&curve).into()), point)
}

fn point(compressed: bool) -> Vec<u8> {
    let key = SigningKey::from_slice(&[1; 32]).unwrap();
    key.verifying_key().to_sec1_point(compressed).as_bytes().to_vec()
}

#[test]
fn an_es256_key_is_stored_as_its_point_and_an_rs256_key_whole() {
    assert_eq!(enrol(&on_curve(P256, &point(false))), Ok(point(false)));
    for bits in [2048, 3072, 8192] {
        let key = rsa(&[&modulus(bits), EXPONENT]);
        assert_eq!(enrol(&key), Ok(key));
    }
}

#[test]
fn a_weak_or_unusual_key_is_refused_by_name() {
    let sound = modulus(2048);
    let numbers = integers(&[&sound, EXPONENT]);
    for (key, why) in [
        (rsa(&[&modulus(1024), EXPONENT]), "this one has 1024"),
        (rsa(&[&modulus(2047), EXPONENT]), "this one has 2047"),
        (rsa(&[&modulus(8193), EXPONENT]), "this one has 8193"),
        (rsa(&[&[0], EXPONENT]), "this one has 0"),
        (rsa(&[&sound, &[1]]), "exponent 65537"),
        (rsa(&[&sound, &[3]]), "exponent 65537"),
        (rsa(&[&[0xfe; 256], EXPONENT]), "odd modulus"),
        (rsa(&[&sound, EXPONENT, &[1]]), "malformed"),
        ([rsa(&[&sound, EXPONENT]), vec![0]].concat(), "malformed"),
        (key_info(RSA, None, &numbers), "malformed"),
        (key_info("1.2.840.113549.1.1.10", None, &numbers), "must be ES256 or RS256"),
        (key_info("1.3.101.112", None, &[1; 32]), "its algorithm is 1.3.101.112"),
        (on_curve("1.3.132.0.10", &point(false)), "this one is on 1.3.132.0.10"),
        (on_curve(P256, &point(true)), "malformed"),
        (on_curve(P256, &[4; 65]), "malformed"),
        (Vec::new(), "malformed"),
    ] {
        let refusal = enrol(&key).expect_err(why);
        assert_eq!(refusal.reason, Reason::DeviceInvalid);
        assert!(refusal.detail.contains(why), "{refusal} lacks {why}");
    }
}

#[test]
fn an_rs256_passkey_counts_only_with_its_own_signature() {
    let key = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
    let own = enrol(key.public_key().as_der().unwrap().as_ref()).unwrap();
    let (challenge, origin) = (Digest::of("a claim"), "http://localhost:7000");
    let encoded = BASE64_URL_SAFE_NO_PAD.encode(challenge.0);
    let client = json!({"type": "webauthn.get", "challenge": encoded, "origin": origin});
    let data = [&Digest::of("localhost").0[..], &[0b101, 0, 0, 0, 0]].concat();
    let sign = |padding: &'static dyn RsaEncoding| {
        let message = [&data, &Digest::of(client.to_string()).0[..]].concat();
        let mut signature = vec![0; key.public_modulus_len()];
        key.sign(padding, &SystemRandom::new(), &message, &mut signature).unwrap();
        signature
    };
    let check = |public_key: &[u8], signature: &[u8]| {
        let device = Device {
            name: "computer".into(),
            credential_id: vec![1],
            public_key: public_key.into(),
            relying_party: "localhost".into(),
            origin: origin.into(),
            rule: None,
        };
        let proof = PasskeyProof {
            authenticator_data: data.clone(),
            client_data: client.to_string(),
            signature: signature.into(),
        };
        device.check(&proof, &challenge).map_err(|refusal| refusal.reason)
    };

    let sound = sign(&RSA_PKCS1_SHA256);
    assert_eq!(check(&own, &sound), Ok(()));
    for outcome in [
        check(&rsa(&[&modulus(2048), EXPONENT]), &sound),
        check(&point(false), &sound),
        check(&own, &sign(&RSA_PSS_SHA256)),
        check(&own, &sign(&RSA_PKCS1_SHA512)),
        check(&own, &[&[0], &sound[..]].concat()),
        check(&own, &[]),
    ] {
        assert_eq!(outcome, Err(Reason::SignatureInvalid));
    }
}
