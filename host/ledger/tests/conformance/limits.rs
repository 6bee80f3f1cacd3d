//! Limits, and grants with a number of uses.

use countersign_consent::Digest;
use countersign_consent::admit::Status;
use countersign_consent::decide::Cover;
use countersign_consent::grant::{Scope, ScopeKind, Terms};
use countersign_consent::limit::{Charge, Limit};
use countersign_consent::snapshot::Settings;
use countersign_ledger::{Answer, Commit, Receipt};

use crate::assert_is;
use crate::host::{Call, race, recorded, write};
use crate::person::{on_each_backend, timed_terms};

pub fn charge(rate: &str, count: u64) -> Charge {
    let limit = Limit { rule: "few".into(), key: Digest::of("few"), rate: rate.parse().unwrap() };
    Charge { count, ..Charge::one(limit) }
}

/// A write that counts so much against a limit of 5 an hour.
fn counting(count: u64, name: &str) -> Call {
    Call { charges: vec![charge("5/1h", count)], ..write(&format!("/w/{name}")) }
}

#[test]
fn racing_hosts_fill_a_limit_exactly_under_waivers_and_grants() {
    on_each_backend(|person| {
        let grant = person.grant("/w");
        let hosts: Vec<_> = (0..8).map(|_| person.host()).collect();
        assert_eq!(race(&hosts, |host| host.waived(&counting(2, "a"))), 2);
        let granted =
            |host: &crate::host::Host| host.under(&counting(1, "b"), Cover::Timed(grant.clone()));
        assert_eq!(race(&hosts, granted), 1);
        assert_eq!(person.ledger.grants().unwrap()[0].uses, 1);
        hosts[0].runs(&write("/w/unlimited"));
    });
}

#[test]
fn the_window_slides_and_signed_calls_count_and_a_new_snapshot_resets_nothing() {
    on_each_backend(|person| {
        let mut host = person.host();
        let first = host.runs(&counting(3, "a"));
        host.ledger.receipt(first.entry(), Receipt::Done).unwrap();
        assert_eq!(person.logged("allowed")[0].event.counted, [(&charge("5/1h", 3)).into()]);
        assert_eq!(person.logged("done")[0].event.counted, []);

        person.backend.advance_clock(1800);
        person.trust(Settings { lease_budget: 1, ..Settings::default() });
        let call = counting(3, "b");
        assert_is!(host.refresh().waived(&call), Commit::AskFirst);
        person.approve(&host.request(&call));
        recorded(host.spend(&call, &host.approved(&call)));
        let used = |host: &crate::host::Host| {
            host.ledger.exceeded_limits(&[charge("5/1h", 6)]).unwrap()[0].used
        };
        assert_eq!(used(&host), 6);

        person.backend.advance_clock(1800);
        assert_eq!(used(&host), 3);
        assert_is!(host.waived(&counting(3, "c")), Commit::AskFirst);
        host.runs(&counting(2, "c"));
        // A window that is made longer sees what the shorter one had let go.
        assert_eq!(host.ledger.exceeded_limits(&[charge("5/1d", 1)]).unwrap()[0].used, 8);
    });
}

#[test]
fn a_waiting_request_keeps_its_id_and_its_signature_as_a_limit_fills_and_frees() {
    on_each_backend(|person| {
        let (host, call) = (person.host(), counting(1, "a"));
        let mut draft = host.draft(&call);
        draft.offers.scopes = vec![Scope::Once, Scope::Grant(timed_terms("/w"))];
        let ask = || match host.ask_with(&call, &draft, false).unwrap() {
            Answer::Waiting { waiter, why } => {
                let held = person.ledger.request(waiter.approval()).unwrap().held.unwrap();
                let offers_grant = held.offers.scope(ScopeKind::Wider).is_some();
                (waiter.approval().clone(), why.contains("allows 5 in 1h"), offers_grant)
            }
            other => panic!("expected to wait, got {other:?}"),
        };
        host.runs(&counting(4, "b"));
        person.backend.advance_clock(3000);
        let id = ask().0;
        assert_eq!(ask(), (id.clone(), false, true));
        host.runs(&counting(1, "c"));
        assert_eq!(ask(), (id.clone(), true, false));
        person.backend.advance_clock(600);
        assert_eq!(ask(), (id.clone(), false, true));

        person.approve(&id);
        host.runs(&counting(4, "d"));
        recorded(host.spend(&call, &host.approved(&call)));
    });
}

#[test]
fn a_grant_releases_no_more_requests_than_a_limit_or_its_own_uses_have_room_for() {
    on_each_backend(|person| {
        let host = person.host();
        host.runs(&counting(3, "ran"));
        let limited = ["a", "b", "c"].map(|name| host.request(&counting(1, name)));
        let others = ["/x/a", "/x/b", "/x/c"].map(|path| host.request(&write(path)));
        for (terms, requests) in
            [(timed_terms("/w"), limited), (Terms { budget: Some(2), ..timed_terms("/x") }, others)]
        {
            assert_eq!(person.ledger.would_release(std::slice::from_ref(&terms)).unwrap().len(), 2);
            assert_eq!(person.admit_grant(terms).released, 2);
            let statuses = requests.each_ref().map(|id| person.status(id));
            assert_eq!(statuses, [Status::Released, Status::Released, Status::Pending]);
            person.deny(&requests[2], "no").unwrap();
        }
    });
}
