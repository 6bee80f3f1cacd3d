use countersign_consent::admit::{Status, admit_statement};
use countersign_consent::grant::{GrantKind, Scope, Terms};
use countersign_consent::signed::{Channel, Domain, LineageStep, Proof};
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Digest, Reason};

use crate::samples::{SIGNED, Scene, claim, effect, id, sign, sign_with, terms};

#[track_caller]
fn refused(reason: Reason, change: impl FnOnce(&mut Scene)) {
    assert_eq!(Scene::with(change).admit(), Err(reason));
}

fn session_terms() -> Terms {
    terms(GrantKind::Session, &["update /w/a"])
}

#[test]
fn a_sound_approval_and_a_sound_denial_are_admitted() {
    assert_eq!(Scene::new().admit(), Ok(true));
    assert_eq!(Scene::with(|s| s.choose(session_terms())).admit(), Ok(true));
    assert_eq!(Scene::with(|s| s.claim.subject.decision = "deny".into()).admit(), Ok(false));
}

#[test]
fn another_approval_is_not_found() {
    refused(Reason::ApprovalNotFound, |s| s.claim.subject.approval_id = id("ap_2"));
}

#[test]
fn a_claim_that_lacks_any_field_or_has_one_more_is_incomplete() {
    let scene = Scene::new();
    let whole = serde_json::to_value(&scene.claim).unwrap();
    for part in ["stamp", "subject"] {
        for field in whole[part].as_object().unwrap().keys().map(String::as_str).chain(["more"]) {
            let (mut spoilt, mut signed) = (whole.clone(), sign(&scene.claim));
            let members = spoilt[part].as_object_mut().unwrap();
            members.remove(field).or_else(|| members.insert(field.to_owned(), true.into()));
            signed.claim.payload = spoilt.to_string();
            assert_eq!(scene.admit_signed(&signed), Err(Reason::ClaimIncomplete), "{field}");
        }
    }
}

#[test]
fn only_the_current_keys_signature_on_these_bytes_is_valid() {
    let scene = Scene::new();
    let mut edited = sign(&scene.claim);
    edited.claim.payload = edited.claim.payload.replace("no_1", "no_2");
    let mut bare = sign(&scene.claim);
    bare.proof = Proof::Ed25519(vec![]);
    for signed in [sign_with(8, &scene.claim), edited, bare] {
        assert_eq!(scene.admit_signed(&signed), Err(Reason::SignatureInvalid));
    }
    refused(Reason::SignatureInvalid, |s| s.claim.stamp.key_id = id("key_other"));
}

#[test]
fn a_signature_from_another_domain_is_invalid() {
    use ed25519_dalek::Signer;
    let scene = Scene::new();
    let mut signed = sign(&scene.claim);
    signed.claim.domain = Domain::Trust;
    let signature =
        ed25519_dalek::SigningKey::from_bytes(&[7; 32]).sign(signed.claim.message().as_bytes());
    signed.proof = Proof::Ed25519(signature.to_bytes().into());
    assert_eq!(scene.admit_signed(&signed), Err(Reason::SignatureInvalid));
}

#[test]
fn the_persons_key_cannot_pass_for_a_device() {
    let scene = Scene::with(|s| s.claim.stamp.channel = Channel::Device);
    let refusal = scene.keys.check_proof(&sign(&scene.claim), &scene.claim.stamp).unwrap_err();
    assert_eq!(refusal.reason, Reason::DeviceNotAuthorized);
}

#[test]
fn a_spent_nonce_is_a_replay_whatever_has_happened_since() {
    for status in Status::ALL {
        refused(Reason::ConsentReplayed, |s| (s.nonce_spent, s.status) = (true, *status));
    }
    refused(Reason::ConsentReplayed, |s| (s.nonce_spent, s.generation) = (true, 2));
}

#[test]
fn a_request_that_is_not_pending_says_why() {
    for &status in Status::ALL {
        let expected = match status {
            Status::Pending => Ok(true),
            Status::Revised | Status::Stale => Err(Reason::IntentChanged),
            Status::Outdated => Err(Reason::WorldMoved),
            _ => Err(Reason::ApprovalNotPending),
        };
        assert_eq!(Scene::with(|s| s.status = status).admit(), expected, "{status}");
    }
    let open: Vec<_> = Status::ALL.iter().filter(|status| status.is_open()).collect();
    assert_eq!(open, [&Status::Pending, &Status::Granted, &Status::Released]);
}

#[test]
fn another_snapshot_generation_or_installation_is_a_moved_world() {
    refused(Reason::WorldMoved, |s| s.snapshot = Digest::of("later"));
    refused(Reason::WorldMoved, |s| (s.generation, s.claim.stamp.generation) = (2, 2));
    refused(Reason::WorldMoved, |s| s.claim.stamp.generation = 2);
    refused(Reason::WorldMoved, |s| s.claim.stamp.installation = id("in_2"));
}

#[test]
fn the_stored_intent_is_hashed_again() {
    refused(Reason::IntentChanged, |s| s.intent.arguments.set("content", "other".into()));
    refused(Reason::IntentChanged, |s| s.claim.subject.request_id = id("rq_2"));
}

#[test]
fn the_ticket_must_be_for_this_very_presentation() {
    refused(Reason::PresentationMismatch, |s| s.ticket = None);
    refused(Reason::PresentationMismatch, |s| s.ticket().approval = id("ap_2"));
    refused(Reason::PresentationMismatch, |s| s.ticket().presentation = Digest::of("other"));
    refused(Reason::PresentationMismatch, |s| s.claim.stamp.audit_head.seq = 1);
}

#[test]
fn a_ticket_lasts_120_seconds_and_no_time_is_in_the_future() {
    assert_eq!(Scene::with(|s| s.now = Moment(SIGNED.0 + 119_999)).admit(), Ok(true));
    refused(Reason::PresentationExpired, |s| s.now = SIGNED.plus(Seconds(120)));
    refused(Reason::PresentationExpired, |s| s.claim.stamp.time = Moment(SIGNED.0 + 1));
    refused(Reason::PresentationExpired, |s| s.claim.stamp.time = Moment(SIGNED.0 - 1));
}

#[test]
fn a_scope_must_have_been_offered_to_the_letter() {
    refused(Reason::ScopeNotOffered, |s| {
        s.choose(session_terms());
        s.claim.subject.scope = Scope::Grant(terms(GrantKind::Session, &["update /w subtree"]));
    });
}

#[test]
fn no_grant_is_written_for_an_ineligible_call_even_if_offered() {
    for ineligible in ["share", "unknown", "update /w/a each-time"] {
        let mut scene = Scene::with(|s| s.intent.effects.push(effect(ineligible)));
        scene.claim.subject.request_hash = scene.intent.request_hash();
        assert_eq!(scene.admit(), Ok(true));
        scene.choose(session_terms());
        assert_eq!(scene.admit(), Err(Reason::ScopeNotOffered));
    }
}

#[test]
fn any_other_decision_is_unrecognised() {
    for word in ["", "Approve", "allow"] {
        refused(Reason::DecisionUnrecognised, |s| s.claim.subject.decision = word.into());
    }
}

#[test]
fn at_use_the_signature_must_approve_this_request() {
    let verified =
        |change: fn(&mut Scene)| Scene::new().verify_approval(&sign(&Scene::with(change).claim));
    assert_eq!(verified(|_| ()), Ok(()));
    assert_eq!(
        verified(|s| s.claim.subject.decision = "deny".into()),
        Err(Reason::SignatureInvalid)
    );
    assert_eq!(
        verified(|s| s.claim.subject.approval_id = id("ap_2")),
        Err(Reason::SignatureInvalid)
    );
    assert_eq!(
        Scene::new().verify_approval(&sign_with(8, &Scene::new().claim)),
        Err(Reason::SignatureInvalid)
    );
}

#[test]
fn at_use_the_call_must_be_the_one_that_was_signed() {
    let changed = Scene::with(|s| s.intent.contents[0].digest = None);
    assert_eq!(changed.verify_approval(&sign(&changed.claim)), Err(Reason::IntentChanged));
}

#[test]
fn an_approval_lasts_ten_minutes() {
    let after = |ms| {
        Scene::with(|s| s.now = Moment(SIGNED.0 + ms)).verify_approval(&sign(&Scene::new().claim))
    };
    assert_eq!((after(599_999), after(600_000)), (Ok(()), Err(Reason::ApprovalExpired)));
}

#[test]
fn a_statement_counts_once_now_and_in_this_generation() {
    let signed = sign(&claim(LineageStep::Resume));
    let admitted = |spent, change: fn(&mut Scene)| {
        Scene::with(change)
            .with_state(|state| admit_statement::<LineageStep>(&signed, spent, state))
            .map(|v| v.digest())
    };
    assert_eq!(admitted(false, |_| ()), Ok(signed.claim.digest()));
    assert_eq!(admitted(true, |_| ()), Err(Reason::ConsentReplayed));
    assert_eq!(admitted(false, |s| s.generation = 2), Err(Reason::WorldMoved));
    assert_eq!(
        admitted(false, |s| s.now = SIGNED.plus(Seconds(120))),
        Err(Reason::PresentationExpired)
    );
    assert_eq!(admitted(false, |s| s.now = Moment(SIGNED.0 - 1)), Err(Reason::PresentationExpired));
}
