//! No edit of a signed assertion is admitted, and a signed one only if it says what was shown.

use std::sync::LazyLock;

use arbitrary::{Arbitrary, Unstructured};
use countersign_consent::Json;
use countersign_consent::admit::Decision;
use countersign_consent::signed::{Proof, Signed};
use ed25519_dalek::{Signer, SigningKey};
use serde_json::Value;

use crate::edits::{Edit, edited, edited_text};
use crate::samples::{Scene, sign};

static SOUND: LazyLock<(Scene, Signed)> = LazyLock::new(|| {
    let scene = Scene::new();
    let signed = sign(&scene.claim);
    assert_eq!(scene.admit_signed(&signed), Ok(true));
    (scene, signed)
});

pub fn check(bytes: &[u8]) {
    let Ok(edits) = Vec::<Edit>::arbitrary_take_rest(Unstructured::new(bytes)) else { return };
    let (scene, sound) = &*SOUND;
    if let Ok(forged) = serde_json::from_slice::<Signed>(&edited(Json::of(sound).text(), &edits)) {
        assert_eq!(scene.admit_signed(&forged).is_ok(), forged == *sound);
    }

    // The same edits, with the person's own signature on them.
    let mut claim = sound.claim.clone();
    claim.payload = edited_text(&claim.payload, &edits);
    let Ok(parsed) = claim.parse::<Decision>() else { return };
    assert_eq!(parsed.unsigned().parse::<Decision>().as_ref(), Ok(&parsed));
    let said: Value = serde_json::from_str(&claim.payload).unwrap();
    let signature = SigningKey::from_bytes(&[7; 32]).sign(claim.message().as_bytes());
    let signed = Signed { claim, proof: Proof::Ed25519(signature.to_bytes().into()) };
    let Ok(approves) = scene.admit_signed(&signed) else { return };

    // The signer chooses the answer and the surface. The nonce is the store's to look up.
    assert_eq!(said["subject"]["decision"], if approves { "approve" } else { "deny" });
    let mut shown = scene.claim.clone();
    shown.subject.decision.clone_from(&parsed.subject.decision);
    (shown.stamp.channel, shown.stamp.nonce) = (parsed.stamp.channel, parsed.stamp.nonce.clone());
    assert_eq!(parsed, shown);
}
