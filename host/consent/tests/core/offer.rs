use countersign_consent::grant::{GrantKind, ScopeKind, Terms};
use countersign_consent::offer::{OfferContext, Offers, offers};
use countersign_consent::session::Delegation;
use countersign_consent::snapshot::{Mode, Settings};
use countersign_consent::time::Seconds;

use crate::samples::{SIGNED, effect, id, pin, resource, session, terms};

pub fn offered(effects: &[&str], mode: Mode, delegated: bool) -> Offers {
    let mut session = session();
    session.delegations.extend(delegated.then(|| Delegation { from: id("se_0"), at: SIGNED }));
    offers(&OfferContext {
        effects: &effects.iter().map(|text| effect(text)).collect::<Vec<_>>(),
        session: &session,
        settings: &Settings { mode, ..Settings::default() },
        server: &pin("fs"),
        roots: &["/w".to_owned()],
        project: effects
            .iter()
            .rfind(|text| !text.starts_with("execute"))
            .is_some_and(|text| text.contains(" /w"))
            .then(|| (resource("/w"), vec![pin("git")])),
        run_host: None,
    })
}

fn kinds(effects: &[&str], mode: Mode, delegated: bool) -> String {
    let offers = offered(effects, mode, delegated);
    // `similar` is not among them, since it is added when a request is shown.
    assert_eq!(offers.scopes.len() + offers.withheld.len(), ScopeKind::ALL.len() - 1);
    offers.scopes.iter().map(|scope| scope.kind().word()).collect::<Vec<_>>().join(" ")
}

/// The terms offered for a scope, apart from what all offers share, which is checked here.
fn terms_of(offers: Offers, kind: ScopeKind) -> Terms {
    let terms = offers.scope(kind).unwrap().terms().unwrap().clone();
    assert_eq!(terms.actor, Some(session().grantee()), "every offer is for the actor who asked");
    assert!(terms.replaces_client_prompt);
    Terms { actor: None, replaces_client_prompt: false, ..terms }
}

#[test]
fn an_ineligible_call_is_offered_only_once() {
    for (mode, ineligible) in [
        (Mode::Manual, "share /w/a"),
        (Mode::Manual, "unknown /w/a"),
        (Mode::Auto, "read /w/a each-time"),
    ] {
        assert_eq!(kinds(&["read /w/b", ineligible], mode, false), "once");
    }
}

#[test]
fn the_mode_decides_what_is_offered() {
    assert_eq!(kinds(&["read /w/a"], Mode::Manual, false), "once session wider");
    assert_eq!(kinds(&["read /w/a"], Mode::Auto, false), "once wider lease");
    assert_eq!(kinds(&["read /w/a", "update /w/a"], Mode::Auto, false), "once");
}

#[test]
fn a_delegated_session_is_offered_no_session_grant() {
    assert_eq!(kinds(&["update /w/a"], Mode::Manual, true), "once wider");
    assert_eq!(
        terms_of(offered(&["update /w/a"], Mode::Manual, true), ScopeKind::Wider).session,
        Some(id("se_1"))
    );
}

#[test]
fn a_session_grant_needs_a_resource_and_for_a_write_less_than_the_service() {
    for only_once in ["read", "update item:me", "create item:me", "delete / subtree", "create /top"]
    {
        assert_eq!(kinds(&[only_once], Mode::Manual, false), "once", "{only_once}");
    }
    for grantable in ["read item:me subtree", "update item:me/file"] {
        assert_eq!(kinds(&[grantable], Mode::Manual, false), "once session", "{grantable}");
    }
}

#[test]
fn a_session_grant_has_the_exact_effects_and_the_folder_of_a_create() {
    let call = ["delete /w/old subtree", "create /w/out/a", "create /w/out/b"];
    let expected = terms(GrantKind::Session, &["create /w/out", "delete /w/old subtree"]);
    assert_eq!(terms_of(offered(&call, Mode::Manual, false), ScopeKind::Session), expected);
}

#[test]
fn wider_is_the_project_for_a_day_and_never_delete() {
    let project = |reaches| Terms {
        servers: vec![pin("fs"), pin("git")],
        lasts: Some(Seconds(8 * 3600)),
        ..terms(GrantKind::Timed, reaches)
    };
    let all = ["read /w subtree", "create /w subtree", "update /w subtree"];
    assert_eq!(
        terms_of(offered(&["delete /w/a"], Mode::Manual, false), ScopeKind::Wider),
        project(&all)
    );
    assert_eq!(
        terms_of(offered(&["read /w/a"], Mode::Auto, false), ScopeKind::Wider),
        project(&all[..1])
    );
}

#[test]
fn a_lease_is_twenty_reads_of_the_account_in_ninety_seconds() {
    let lease = terms_of(offered(&["read item:me/a"], Mode::Auto, false), ScopeKind::Lease);
    assert_eq!(lease, terms(GrantKind::Lease, &["read @me"]));
}

#[test]
fn wider_has_a_calls_commands_and_the_project_only_if_the_call_touches_it() {
    let wider = |call| terms_of(offered(call, Mode::Manual, false), ScopeKind::Wider).allows();
    assert_eq!(wider(&["execute command:make"]), ["run `make` in /w"]);
    assert_eq!(
        wider(&["execute command:make", "create /w/log"]),
        ["read, create and update under /w", "run `make` in /w"]
    );
    assert_eq!(
        kinds(&["execute command:make", "read /etc/a"], Mode::Manual, false),
        "once session"
    );
    assert_eq!(kinds(&["execute command:make"], Mode::Auto, false), "once");
}

#[test]
fn wider_has_the_very_sites_of_a_call_that_only_connects() {
    let offers = offered(&["connect site:docs.rs"], Mode::Manual, false);
    let for_a_day = Terms {
        lasts: Some(Seconds(8 * 3600)),
        ..terms(GrantKind::Timed, &["connect site:docs.rs"])
    };
    assert_eq!(terms_of(offers, ScopeKind::Wider), for_a_day);
    assert_eq!(
        kinds(&["connect site:docs.rs", "read /etc/a"], Mode::Manual, false),
        "once session"
    );
    assert_eq!(kinds(&["connect site:docs.rs"], Mode::Auto, false), "once");
}
