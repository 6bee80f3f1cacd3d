//! Committing under waivers and grants.

use countersign_consent::Reason;
use countersign_consent::admit::Status;
use countersign_consent::decide::Cover;
use countersign_consent::effect::Category;
use countersign_consent::grant::{Ending, GrantKind, Scope, Terms};
use countersign_consent::ids::GrantId;
use countersign_ledger::audit::CallDetails;
use countersign_ledger::{Authorization, Commit, RefusedCall, Revocation, Signature, fresh};

use crate::host::{Host, call, race, read, recorded, write};
use crate::person::{Person, on_each_backend, timed_terms};
use crate::{assert_is, assert_refused};

fn lease(person: &Person, host: &Host, budget: u64) -> GrantId {
    let mut terms = timed_terms("/w");
    terms.reach.retain(|reach| reach.category == Category::Read);
    let (session, budget) = (Some(host.session.id.clone()), Some(budget));
    person.admit_grant(Terms { kind: GrantKind::Lease, session, budget, ..terms }).grant.unwrap()
}

#[test]
fn a_committed_call_is_logged_with_its_session_and_what_covered_it() {
    on_each_backend(|person| {
        let grant = person.grant("/w");
        let host = person.host();
        for cover in [Cover::Waiver, Cover::Timed(grant)] {
            let committed = recorded(host.under(&read("/w/a"), cover.clone()));
            let entry = person.logged("allowed").pop().unwrap();
            assert_eq!((entry.seq, entry.event.covers), (committed.entry(), vec![cover]));
            assert_eq!(entry.event.session.as_ref(), Some(&host.session.id));
            assert!(!committed.owes_receipt());
        }
        assert_eq!(person.ledger.grants().unwrap()[0].uses, 1);
    });
}

#[test]
fn a_session_grant_comes_from_an_approval_and_ends_with_its_session() {
    on_each_backend(|person| {
        let mut host = person.host();
        let (session, kind) = (Some(host.session.id.clone()), GrantKind::Session);
        let scope = Scope::Grant(Terms { kind, session, lasts: None, ..timed_terms("/w") });
        let signed = person.sign_approval(&host.request(&read("/w/a")), scope);
        let grant = person.ledger.admit(Signature::Decision(&signed)).unwrap().grant.unwrap();

        recorded(host.refresh().under(&read("/w/b"), Cover::Session(grant)));
        assert_eq!(person.host().grants_near(&read("/w/b")), []);
        host.ledger.leave();
        assert!(person.ledger.grants().unwrap().is_empty());
    });
}

#[test]
fn a_grant_that_is_revoked_or_was_never_made_covers_nothing_even_with_a_current_view() {
    on_each_backend(|person| {
        let grant = person.grant("/w");
        let mut host = person.host();
        recorded(host.under(&read("/w/a"), Cover::Timed(grant.clone())));
        assert_eq!(person.ledger.revoke(Revocation::Grant(&grant)).unwrap(), 1);
        assert_eq!(person.ledger.revoke(Revocation::Grant(&grant)).unwrap(), 0);
        for id in [grant, fresh()] {
            assert_is!(host.refresh().under(&read("/w/a"), Cover::Timed(id)), Commit::OutOfDate);
        }
        assert_eq!(person.logged("allowed").len(), 1);
    });
}

#[test]
fn a_grant_expires_by_the_clock_of_the_commit_and_not_of_the_view() {
    on_each_backend(|person| {
        let cover = Cover::Timed(person.grant("/w"));
        let mut host = person.host();
        person.backend.advance_clock(3000);
        recorded(host.under(&read("/w/a"), cover.clone()));
        person.backend.advance_clock(601);
        assert_is!(host.under(&read("/w/a"), cover), Commit::OutOfDate);
        assert_eq!(host.refresh().grants_near(&read("/w/a")), []);
    });
}

#[test]
fn a_lease_covers_exactly_its_budget_however_many_hosts_race_for_it() {
    on_each_backend(|person| {
        let token = person.shared_session();
        let cover = Cover::Lease(lease(person, &person.host_with(&token), 3));
        let mut hosts: Vec<_> = (0..8).map(|_| person.host_with(&token)).collect();
        assert_eq!(race(&hosts, |host| host.under(&read("/w/a"), cover.clone())), 3);

        assert_eq!(hosts[0].refresh().grants_near(&read("/w/a")), []);
        assert_is!(hosts[0].under(&read("/w/a"), cover), Commit::OutOfDate);
        let recent = hosts[0].ledger.prompt_facts().unwrap().recent_grants;
        assert_eq!(recent[0].ended, Some(Ending::UsedUp));
    });
}

#[test]
fn no_cover_is_spent_unless_all_of_a_calls_covers_hold() {
    on_each_backend(|person| {
        let mut host = person.host();
        let last_use = Cover::Lease(lease(person, &host, 1));
        let covers = [last_use.clone(), Cover::Timed(fresh())];
        let commit = host.refresh().commit(&read("/w/a"), Authorization::WaiversAndGrants(&covers));
        assert_is!(commit, Ok(Commit::OutOfDate));
        recorded(host.refresh().under(&read("/w/a"), last_use));
    });
}

#[test]
fn what_needs_a_signature_cannot_be_committed_without_one() {
    on_each_backend(|person| {
        let host = person.host();
        let standing = |call, covers| host.commit(&call, Authorization::WaiversAndGrants(covers));
        assert_refused!(standing(call(Category::Share, "/w/a"), &[Cover::Waiver]), GrantInvalid);
        assert_refused!(standing(write("/w/a"), &[]), GrantInvalid);
        let unsigned = [Cover::Approval(host.request(&write("/w/a")))];
        assert_refused!(standing(write("/w/a"), &unsigned), GrantInvalid);
        assert_eq!(person.logged("allowed"), []);
    });
}

#[test]
fn a_new_grant_releases_the_waiting_requests_that_it_covers_and_no_others() {
    on_each_backend(|person| {
        let mut host = person.host();
        let (covered, other) = (host.request(&write("/w/a")), host.request(&write("/x/a")));
        let admission = person.admit_grant(timed_terms("/w"));
        assert_eq!(admission.released, 1);
        assert_eq!(
            [&covered, &other].map(|id| person.status(id)),
            [Status::Released, Status::Pending]
        );
        recorded(host.refresh().under(&write("/w/a"), Cover::Timed(admission.grant.unwrap())));
        assert_eq!(person.status(&covered), Status::Spent);
    });
}

#[test]
fn a_refusal_is_logged_by_name_with_the_session_that_met_it() {
    on_each_backend(|person| {
        let (host, effects) = (person.host(), read("/w/a").effects);
        let reason = Reason::PolicyForbids;
        let details = CallDetails { confined: true, effects: Vec::new() };
        let (server, tool) = (Some("fs"), "tool");
        let refused =
            RefusedCall { server, tool, effects: &effects, details: Some(&details), reason };
        host.ledger.record_refusal(&host.who, &refused).unwrap();
        let event = person.logged("policy-forbids").remove(0).event;
        assert_eq!((event.session, event.effects.len()), (Some(host.session.id), 1));
        assert_eq!(event.details, Some(details));
    });
}
