use base64::prelude::*;
use countersign_consent::device::{Device, DeviceRule, PasskeyProof};
use countersign_consent::effect::Category;
use countersign_consent::grant::{Grant, GrantKind, ScopeKind, Terms};
use countersign_consent::readset::confirm::Confirmation;
use countersign_consent::signed::{Channel, Claim, LineageStep, Proof, Signed, Subject};
use countersign_consent::{Digest, Reason};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use serde_json::{Value, json};

use crate::samples::{Scene, pin, terms};

/// What an authenticator is about to sign.
struct AuthenticatorInput {
    seed: u8,
    relying_party: &'static str,
    flags: u8,
    counter: &'static [u8],
    client: Value,
}

fn key(seed: u8) -> SigningKey {
    SigningKey::from_slice(&[seed; 32]).unwrap()
}

fn passkey_sign<T: Subject>(
    claim: &Claim<T>,
    change: impl FnOnce(&mut AuthenticatorInput),
) -> Signed {
    let claim = claim.unsigned();
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(claim.digest().0);
    let client =
        json!({"type": "webauthn.get", "challenge": challenge, "origin": "http://localhost:7000"});
    let mut passkey_sign = AuthenticatorInput {
        seed: 1,
        relying_party: "localhost",
        flags: 0b1101,
        counter: &[0; 4],
        client,
    };
    change(&mut passkey_sign);
    let client_data = passkey_sign.client.to_string();
    let authenticator_data = [
        &Digest::of(passkey_sign.relying_party).0[..],
        &[passkey_sign.flags],
        passkey_sign.counter,
    ]
    .concat();
    let signature: Signature = key(passkey_sign.seed)
        .sign(&[&authenticator_data, &Digest::of(&client_data).0[..]].concat());
    let signature = signature.to_der().as_bytes().to_vec();
    Signed {
        claim,
        proof: Proof::Passkey(PasskeyProof { authenticator_data, client_data, signature }),
    }
}

/// A paired device that may sign updates on `fs`, once or for the session.
fn paired(change: impl FnOnce(&mut Scene)) -> Scene {
    let scopes = vec![ScopeKind::Once, ScopeKind::Session];
    let device = Device {
        name: "phone".into(),
        credential_id: vec![1],
        public_key: key(1).verifying_key().to_sec1_bytes().into(),
        relying_party: "localhost".into(),
        origin: "http://localhost:7000".into(),
        rule: Some(DeviceRule {
            may_classify: false,
            servers: Some(vec!["fs".into()]),
            categories: vec![Category::Update],
            scopes,
        }),
    };
    Scene::with(|scene| {
        (scene.claim.stamp.channel, scene.claim.stamp.key_id) = (Channel::Device, device.id());
        scene.keys.devices.push(device);
        change(scene);
    })
}

fn rule(scene: &mut Scene) -> &mut DeviceRule {
    scene.keys.devices[0].rule.as_mut().unwrap()
}

fn admitted(change: impl FnOnce(&mut Scene)) -> Result<bool, Reason> {
    let scene = paired(change);
    scene.admit_signed(&passkey_sign(&scene.claim, |_| ()))
}

#[track_caller]
fn invalid(change: impl FnOnce(&mut AuthenticatorInput)) {
    let scene = paired(|_| ());
    assert_eq!(
        scene.admit_signed(&passkey_sign(&scene.claim, change)),
        Err(Reason::SignatureInvalid)
    );
}

#[test]
fn a_device_decides_connections_only_if_its_rule_names_them_and_never_starts_a_run() {
    let mut scene = paired(|_| ());
    let connect = [crate::samples::effect("connect site:docs.rs")];
    let once = countersign_consent::grant::Scope::Once;
    assert!(!scene.keys.devices[0].may_approve("fs", &connect, &once));
    rule(&mut scene).categories.push(Category::Connect);
    assert!(scene.keys.devices[0].may_approve("fs", &connect, &once));

    let device = &scene.keys.devices[0];
    assert!(device.may_grant(&terms(GrantKind::Session, &["update /w subtree"])));
    assert!(!device.may_grant(&crate::samples::run_terms(&["update /w subtree"])));
}

#[test]
fn a_paired_device_decides_what_its_rule_allows() {
    assert_eq!(admitted(|_| ()), Ok(true));
    assert_eq!(admitted(|s| rule(s).servers = None), Ok(true));
    assert_eq!(admitted(|s| s.choose(terms(GrantKind::Session, &["update /w/a"]))), Ok(true));
}

#[test]
fn a_device_decides_nothing_else() {
    let wide = |terms: Terms| move |scene: &mut Scene| scene.choose(terms);
    for outcome in [
        admitted(|s| s.keys.devices.clear()),
        admitted(|s| s.keys.devices[0].rule = None),
        admitted(|s| rule(s).servers = Some(vec!["git".into()])),
        admitted(|s| rule(s).categories = vec![Category::Read]),
        admitted(|s| rule(s).scopes = vec![ScopeKind::Session]),
        admitted(|s| s.claim.stamp.channel = Channel::Web),
        admitted(wide(terms(GrantKind::Session, &["update /w/a", "create /w"]))),
        admitted(wide(Terms {
            servers: vec![pin("fs"), pin("git")],
            ..terms(GrantKind::Session, &["update /w/a"])
        })),
    ] {
        assert_eq!(outcome, Err(Reason::DeviceNotAuthorized));
    }
}

#[test]
fn a_device_signs_a_suggested_grant_only_if_its_rule_names_that_scope() {
    use ScopeKind::{Lease, Once, Session, Similar, Wider};
    let with_scopes = |scopes: &[ScopeKind], kind| {
        let actor = Some(crate::samples::session().grantee());
        paired(|scene| {
            rule(scene).scopes = scopes.to_vec();
            scene.choose(Terms { actor, ..terms(kind, &["update /w/src subtree"]) });
        })
    };
    let checks = |scene: Scene| {
        let signed = passkey_sign(&scene.claim, |_| ());
        let at_use = Grant::verify(&signed, &scene.keys).map(drop).map_err(|it| it.reason);
        (scene.admit_signed(&signed).map(drop), at_use)
    };
    let refused = (Err(Reason::DeviceNotAuthorized), Err(Reason::DeviceNotAuthorized));
    assert_eq!(checks(with_scopes(&[Similar], GrantKind::Similar)), (Ok(()), Ok(())));
    assert_eq!(checks(with_scopes(&[Once, Session, Wider, Lease], GrantKind::Similar)), refused);
    assert_eq!(checks(with_scopes(&[Similar], GrantKind::Timed)), refused);
}

#[test]
fn a_devices_rule_is_checked_again_at_use() {
    let (allowed, narrowed) = (paired(|_| ()), paired(|s| rule(s).categories.clear()));
    let signed = passkey_sign(&allowed.claim, |_| ());
    assert_eq!(
        (allowed.verify_approval(&signed), narrowed.verify_approval(&signed)),
        (Ok(()), Err(Reason::DeviceNotAuthorized))
    );
}

#[test]
fn a_devices_grant_is_valid_only_while_its_rule_allows_it() {
    let granting = paired(|s| s.choose(terms(GrantKind::Session, &["update /w/a"])));
    let signed = passkey_sign(&granting.claim, |_| ());
    let verify = |scene: Scene| Grant::verify(&signed, &scene.keys).map(drop).map_err(|r| r.reason);
    assert_eq!(verify(paired(|_| ())), Ok(()));
    for narrowed in [
        paired(|s| rule(s).servers = Some(vec!["git".into()])),
        paired(|s| rule(s).categories = vec![Category::Read]),
        paired(|s| rule(s).scopes = vec![ScopeKind::Once]),
        paired(|s| s.keys.devices[0].rule = None),
    ] {
        assert_eq!(verify(narrowed), Err(Reason::DeviceNotAuthorized));
    }
}

#[test]
fn a_device_signs_no_statement() {
    let scene = paired(|_| ());
    let signed = passkey_sign(
        &Claim { stamp: scene.claim.stamp.clone(), subject: LineageStep::Resume },
        |_| (),
    );
    assert_eq!(
        scene.keys.verify::<LineageStep>(&signed).unwrap_err().reason,
        Reason::DeviceNotAuthorized
    );
}

#[test]
fn no_rule_lets_a_device_approve_a_read_set() {
    let (scene, subject) = (paired(|_| ()), crate::readset::Set::new().claim.subject);
    let signed = passkey_sign(&Claim { stamp: scene.claim.stamp.clone(), subject }, |_| ());
    let refusal = scene.keys.verify::<Confirmation>(&signed).unwrap_err();
    assert_eq!(refusal.reason, Reason::DeviceNotAuthorized);
}

#[test]
fn another_passkey_is_invalid() {
    invalid(|t| t.seed = 2);
    invalid(|t| t.client = json!({}));
}

#[test]
fn what_a_passkey_signed_must_be_well_formed() {
    invalid(|t| t.counter = &[]);
    invalid(|t| t.counter = &[0; 3]);
    invalid(|t| t.client = json!([t.client["type"], t.client["challenge"], t.client["origin"]]));
}

#[test]
fn a_passkey_must_have_signed_this_claim() {
    invalid(|t| t.client["challenge"] = "AAAA".into());
    invalid(|t| t.client["type"] = "webauthn.create".into());
}

#[test]
fn a_passkey_counts_only_on_its_own_origin() {
    invalid(|t| t.client["origin"] = "http://localhost:7001".into());
    invalid(|t| t.client["crossOrigin"] = true.into());
    invalid(|t| t.relying_party = "example.com");
}

#[test]
fn a_passkey_must_have_verified_its_user() {
    invalid(|t| t.flags = 0b001);
    invalid(|t| t.flags = 0b100);
}
