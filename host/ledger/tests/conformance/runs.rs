//! A run's grant, and the connections of its host.

use countersign_consent::Digest;
use countersign_consent::decide::Cover;
use countersign_consent::effect::Effect;
use countersign_consent::grant::{Ending, GrantKind, RunPin, Terms};
use countersign_consent::ids::GrantId;
use countersign_consent::snapshot::Settings;
use countersign_consent::time::Seconds;
use countersign_ledger::{Commit, Executor, Revocation, fresh};

use crate::assert_is;
use crate::host::{Call, Host, recorded, write};
use crate::person::{Person, on_each_backend, timed_terms};
use crate::waiting::assert_wakes;

/// Signs a run of an hour in `/w`.
fn start_run(person: &Person) -> (Host, GrantId) {
    let mut host = person.host();
    let run = RunPin { project: "/w".into(), program: "claude".into(), plan: Digest::of("plan") };
    let terms = Terms {
        kind: GrantKind::Run,
        session: Some(host.session.id.clone()),
        servers: Vec::new(),
        run: Some(run),
        ..timed_terms("/w")
    };
    let grant = person.admit_grant(terms).grant.unwrap();
    host.refresh();
    (host, grant)
}

#[test]
fn a_run_is_near_every_path_of_its_own_session_and_of_no_other() {
    on_each_backend(|person| {
        let (host, grant) = start_run(person);
        assert_eq!(host.grants_near(&write("/tmp/a")), std::slice::from_ref(&grant));
        assert_eq!(person.host().grants_near(&write("/w/a")), []);
        recorded(host.under(&write("/w/a"), Cover::Run(grant.clone())));
        assert_eq!(person.logged("allowed")[0].event.covers, [Cover::Run(grant)]);
    });
}

#[test]
fn a_run_ends_by_revoking_expiry_its_session_and_a_pause_and_its_host_is_woken() {
    on_each_backend(|person| {
        let observer = person.host();
        let ending = |grant: &GrantId| observer.ledger.grant_ending(grant).unwrap();

        let (host, grant) = start_run(person);
        assert_eq!(ending(&grant), None);
        assert_wakes(&host, || drop(person.ledger.revoke(Revocation::Grant(&grant))));
        assert_eq!(ending(&grant), Some(Ending::Revoked));
        assert_is!(host.under(&write("/w/a"), Cover::Run(grant)), Commit::OutOfDate);

        let (host, grant) = start_run(person);
        assert_wakes(&host, || drop(person.ledger.revoke(Revocation::Session(&host.session.id))));
        assert_eq!(ending(&grant), Some(Ending::SessionEnded));

        let (_host, grant) = start_run(person);
        person.backend.advance_clock(3500);
        assert_eq!(ending(&grant), None);
        person.backend.advance_clock(100);
        assert_eq!(ending(&grant), Some(Ending::Expired));

        let (host, grant) = start_run(person);
        assert_wakes(&host, || person.pause());
        assert_eq!(ending(&grant), Some(Ending::GenerationEnded));
        person.resume();
        assert_eq!(ending(&grant), Some(Ending::GenerationEnded));
        assert_eq!(ending(&fresh()), Some(Ending::GenerationEnded));
    });
}

#[test]
fn a_session_does_not_go_idle_while_its_run_lasts() {
    on_each_backend(|person| {
        person.trust(Settings { session_ttl: Seconds(600), ..Settings::default() });
        let ((host, grant), idle) = (start_run(person), person.host());
        person.backend.advance_clock(1200);
        assert_eq!(person.ledger.grants().unwrap().len(), 1);
        assert_is!(idle.waived(&write("/w/b")), Commit::OutOfDate);
        recorded(host.under(&write("/w/a"), Cover::Run(grant)));

        person.backend.advance_clock(3600);
        assert_is!(host.waived(&write("/w/c")), Commit::OutOfDate);
    });
}

#[test]
fn a_connection_that_the_host_opens_owes_no_receipt_and_a_servers_call_does() {
    on_each_backend(|person| {
        let connection = |executor| Call {
            effects: vec![Effect::connect("docs.rs".parse().unwrap())],
            executor,
            ..write("/w/a")
        };
        let host = person.host();
        assert!(!host.runs(&connection(Executor::Proxy)).owes_receipt());
        assert!(host.runs(&connection(Executor::Host)).owes_receipt());
        drop(host);

        let host = person.host();
        assert_is!(host.waived(&connection(Executor::Host)), Commit::AskFirst);
        host.runs(&connection(Executor::Proxy));
        assert_eq!(person.logged("outcome-unknown").len(), 1);
    });
}
