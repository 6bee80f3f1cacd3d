use countersign_consent::Reason;
use countersign_consent::grant::GrantKind::{Lease, Session, Timed};
use countersign_consent::grant::{Grant, Terms};
use countersign_consent::signed::Signed;
use countersign_consent::time::Seconds;

use crate::samples::{Scene, claim, id, keys, pin, reach, sign, sign_with, terms};

fn verified(signed: &Signed) -> Result<Terms, Reason> {
    Grant::verify(signed, &keys())
        .map(|grant| grant.terms().clone())
        .map_err(|refusal| refusal.reason)
}

#[track_caller]
fn invalid(terms: Terms) {
    assert_eq!(verified(&sign(&claim(terms))), Err(Reason::GrantInvalid));
}

fn timed() -> Terms {
    terms(Timed, &["read /w subtree"])
}

#[test]
fn a_grant_is_its_signed_terms() {
    assert_eq!(verified(&sign(&claim(timed()))), Ok(timed()));
    assert_eq!(verified(&sign_with(8, &claim(timed()))), Err(Reason::SignatureInvalid));
    let mut widened = sign(&claim(timed()));
    widened.claim.payload = widened.claim.payload.replace("/w", "/");
    assert_eq!(verified(&widened), Err(Reason::SignatureInvalid));
}

#[test]
fn only_an_approval_with_a_scope_makes_a_grant() {
    let mut scene = Scene::new();
    assert_eq!(verified(&sign(&scene.claim)), Err(Reason::GrantInvalid));
    scene.choose(timed());
    assert_eq!(verified(&sign(&scene.claim)), Ok(timed()));
    scene.claim.subject.decision = "deny".into();
    assert_eq!(verified(&sign(&scene.claim)), Err(Reason::GrantInvalid));
}

#[test]
fn sharing_and_the_unknown_cannot_be_granted() {
    invalid(terms(Timed, &["read /w subtree", "share /w subtree"]));
    invalid(terms(Timed, &["unknown /w subtree"]));
}

#[test]
fn a_grant_lasts_a_week_at_most() {
    let lasting = |seconds| Terms { lasts: Some(Seconds(seconds)), ..timed() };
    assert_eq!((lasting(1).check(), lasting(168 * 3600).check()), (Ok(()), Ok(())));
    invalid(lasting(0));
    invalid(lasting(168 * 3600 + 1));
}

#[test]
fn the_kinds_never_turn_into_each_other() {
    let lease = || terms(Lease, &["read @default"]);
    invalid(terms(Timed, &[]));
    invalid(Terms { servers: vec![], ..timed() });
    invalid(Terms { lasts: None, ..timed() });
    invalid(terms(Timed, &["read @default"]));
    invalid(terms(Session, &["read @default"]));
    invalid(Terms { session: None, ..terms(Session, &["read /w/a"]) });
    invalid(terms(Lease, &["update @default"]));
    invalid(Terms { session: None, ..lease() });
    invalid(Terms { lasts: None, ..lease() });
    invalid(Terms { budget: None, ..lease() });
}

#[test]
fn terms_read_as_a_sentence() {
    let project = Terms {
        servers: vec![pin("fs"), pin("git")],
        ..terms(Timed, &["read /w subtree", "update /w subtree"])
    };
    assert_eq!(
        project.sentence(),
        "read and update under /w, on fs and git, in every local session, for 90s"
    );
    let session = Terms {
        session: Some(id("se_\u{202e}")),
        ..terms(Session, &["create /w/o\n", "delete /w/a"])
    };
    assert_eq!(
        session.sentence(),
        r"create in /w/o‹newline›; delete /w/a, on fs, in session se_\u{202e}"
    );
    let lease = "read anything of account me, on fs, in session se_1, for 90s or 20 reads";
    assert_eq!(terms(Lease, &["read @me"]).sentence(), lease);
}

#[test]
fn a_target_names_its_account_unless_it_is_a_path() {
    for on_work in ["read item:work/a", "read item:work subtree", "read @work"] {
        assert_eq!(reach(on_work).target.account(), Some("work"), "{on_work}");
    }
    for local in ["read /work", "read /work subtree"] {
        assert_eq!(reach(local).target.account(), None, "{local}");
    }
}

#[test]
fn terms_that_name_no_actor_are_signed_without_that_field() {
    let signed = countersign_consent::Json::of(&timed());
    assert_eq!(signed.get("actor"), None);
    assert_eq!(serde_json::from_str::<Terms>(&signed.text()).unwrap(), timed());
}
