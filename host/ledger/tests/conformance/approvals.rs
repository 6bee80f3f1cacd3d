//! Asking, approving, spending, denying and revising.

use countersign_consent::Json;
use countersign_consent::admit::Status;
use countersign_consent::decide::Cover;
use countersign_consent::grant::Scope;
use countersign_consent::intent::Intent;
use countersign_consent::request::Resumption;
use countersign_ledger::{Answer, Authorization, Commit, Revocation, Signature};

use crate::host::{Call, race, read, recorded, write};
use crate::person::on_each_backend;
use crate::{assert_is, assert_refused};

#[test]
fn identical_calls_of_one_session_join_one_request() {
    on_each_backend(|person| {
        let (token, call) = (person.shared_session(), write("/w/a"));
        let (first, second, stranger) =
            (person.host_with(&token), person.host_with(&token), person.host());
        let id = first.request(&call);
        assert_eq!(second.request(&call), id);
        assert_ne!(first.request(&write("/w/b")), id);
        assert_ne!(stranger.request(&call), id);
        assert_eq!(person.ledger.open_requests().unwrap().len(), 3);
    });
}

#[test]
fn an_approval_runs_its_call_once_and_the_next_identical_call_asks_and_says_so() {
    on_each_backend(|person| {
        let (host, call) = (person.host(), read("/w/a"));
        let id = host.request(&call);
        person.approve(&id);
        let approval = host.approved(&call);
        recorded(host.spend(&call, &approval));
        assert_eq!(person.logged("allowed")[0].event.covers, [Cover::Approval(id.clone())]);
        assert!(person.ledger.request(&id).unwrap().held.is_none());

        assert_is!(host.spend(&call, &approval), Commit::OutOfDate);
        assert_is!(host.ask(&call), Answer::Waiting { why, .. }
            if why.starts_with("An identical call just ran") && why.ends_with("No grant covers it."));
        let resumed = Call { resumes: Some(id), ..read("/w/a") };
        assert_refused!(host.ask_with(&resumed, &host.draft(&resumed), false), ApprovalSpent);
    });
}

#[test]
fn of_many_hosts_that_race_for_one_approval_exactly_one_spends_it() {
    on_each_backend(|person| {
        let (token, call) = (person.shared_session(), write("/w/a"));
        let hosts: Vec<_> = (0..8).map(|_| person.host_with(&token)).collect();
        person.approve(&hosts[0].request(&call));
        let approval = hosts[0].approved(&call);
        assert_eq!(race(&hosts, |host| host.spend(&call, &approval)), 1);
        assert_eq!(person.logged("allowed").len(), 1);
    });
}

#[test]
fn a_request_that_nobody_signed_cannot_be_spent() {
    on_each_backend(|person| {
        let (host, call) = (person.host(), write("/w/a"));
        let id = host.request(&call);
        let intent = person.ledger.request(&id).unwrap().held.unwrap().intent;
        assert_is!(host.spend(&call, &(id.clone(), intent)), Commit::OutOfDate);
        assert_eq!(person.status(&id), Status::Pending);
    });
}

#[test]
fn the_commit_itself_checks_the_signature_against_the_intent_and_the_intent_against_the_call() {
    on_each_backend(|person| {
        let (host, call) = (person.host(), write("/w/a"));
        person.approve(&host.request(&call));
        let (id, intent) = host.approved(&call);

        let other_effects = Call { effects: write("/w/b").effects, ..write("/w/a") };
        let by = Authorization::Approval { id: &id, intent: &intent };
        assert_refused!(host.commit(&other_effects, by), IntentChanged);
        let other_world = Intent { generation: 9, ..intent.clone() };
        let by = Authorization::Approval { id: &id, intent: &other_world };
        assert_refused!(host.commit(&call, by), WorldMoved);

        let changed = Intent { server_version: "2".to_owned(), ..intent };
        assert_is!(host.spend(&call, &(id.clone(), changed)), Commit::OutOfDate);
        assert_eq!(person.status(&id), Status::Stale);
    });
}

#[test]
fn a_pending_request_that_no_longer_describes_its_call_is_replaced() {
    on_each_backend(|person| {
        let (host, call) = (person.host(), write("/w/a"));
        let (id, mut draft) = (host.request(&call), host.draft(&call));
        draft.intent.server_version = "2".to_owned();
        assert_is!(host.ask_with(&call, &draft, false), Ok(Answer::Waiting { waiter, why })
            if *waiter.approval() != id && why.contains("changed since"));
        assert_eq!(person.status(&id), Status::Stale);
    });
}

#[test]
fn an_approval_that_has_expired_or_been_revoked_cannot_be_spent() {
    on_each_backend(|person| {
        let (host, call) = (person.host(), write("/w/a"));
        person.approve(&host.request(&call));
        let expired = host.approved(&call);
        person.backend.advance_clock(601);
        assert_is!(host.spend(&call, &expired), Commit::OutOfDate);
        assert_eq!(person.status(&expired.0), Status::Expired);

        person.approve(&host.request(&call));
        let revoked = host.approved(&call);
        assert_eq!(person.ledger.revoke(Revocation::Approval(&revoked.0)).unwrap(), 1);
        assert_is!(host.spend(&call, &revoked), Commit::OutOfDate);
    });
}

#[test]
fn a_covered_call_spends_its_signed_approval_first() {
    on_each_backend(|person| {
        let (host, call) = (person.host(), read("/w/a"));
        let ask_covered = || host.ask_with(&call, &host.draft(&call), true).unwrap();
        person.approve(&host.request(&call));
        assert_is!(host.waived(&call), Commit::AskFirst);
        assert_is!(ask_covered(), Answer::Approved { .. });
        recorded(host.spend(&call, &host.approved(&call)));
        assert_is!(ask_covered(), Answer::OutOfDate);
        host.runs(&call);
    });
}

#[test]
fn a_denial_reaches_the_next_identical_call_once_even_if_that_is_covered() {
    on_each_backend(|person| {
        let (host, call) = (person.host(), write("/w/a"));
        person.deny(&host.request(&call), "not that file").unwrap();
        assert_is!(host.ask(&call), Answer::Denied { why: Some(why), .. } if why == "not that file");
        person.deny(&host.request(&call), "still not").unwrap();
        assert_is!(host.waived(&call), Commit::Denied { why: Some(why), .. } if why == "still not");
        host.runs(&call);
    });
}

#[test]
fn the_first_decision_stands_and_a_signature_counts_once() {
    on_each_backend(|person| {
        let host = person.host();
        let (denied, approved) = (host.request(&write("/w/a")), host.request(&write("/w/b")));
        let late = person.sign_approval(&denied, Scope::Once);
        person.deny(&denied, "no").unwrap();
        assert_refused!(person.ledger.admit(Signature::Decision(&late)), ApprovalNotPending);

        let signed = person.sign_approval(&approved, Scope::Once);
        person.ledger.admit(Signature::Decision(&signed)).unwrap();
        assert_refused!(person.ledger.admit(Signature::Decision(&signed)), ConsentReplayed);
        assert_refused!(person.deny(&approved, "no"), ApprovalNotPending);
    });
}

#[test]
fn only_its_own_session_can_take_a_request_up_and_a_revision_ends_the_signed_one() {
    on_each_backend(|person| {
        let (host, stranger, call) = (person.host(), person.host(), write("/w/a"));
        let id = host.request(&call);
        person.approve(&id);
        assert_refused!(stranger.ledger.take_up(&stranger.session, &id, None), ApprovalNotFound);
        let take_up = |given: Option<Json>| host.ledger.take_up(&host.session, &id, given).unwrap();
        assert_is!(take_up(None).next, Resumption::Same { arguments }
            if arguments.canonical() == call.arguments.canonical());

        let Resumption::Revised { revises, .. } = take_up(Some(write("/w/b").arguments)).next
        else {
            panic!("other arguments make a revision");
        };
        assert_eq!(person.status(&id), Status::Granted);
        let revised = Call { revises: Some(revises), ..write("/w/b") };
        assert_is!(host.ask(&revised), Answer::Waiting { why, .. } if why.contains("revision 2"));
        assert_eq!(person.status(&id), Status::Revised);
    });
}

#[test]
fn a_session_may_have_64_pending_requests_and_no_more() {
    on_each_backend(|person| {
        let host = person.host();
        let ids: Vec<_> = (0..64).map(|n| host.request(&write(&format!("/w/{n}")))).collect();
        let extra = write("/w/extra");
        assert_refused!(host.ask_with(&extra, &host.draft(&extra), false), TooManyPending);
        assert_eq!(host.request(&write("/w/0")), ids[0]);
        person.deny(&ids[0], "no").unwrap();
        host.request(&extra);
    });
}
