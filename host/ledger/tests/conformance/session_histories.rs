//! What sessions have read, and which of them share it.

use countersign_consent::decide::Cover;
use countersign_consent::effect::Effect;
use countersign_consent::session_history::{ReadKind, SessionHistory};
use countersign_ledger::audit::{Event, Filter, Kind, SessionHistories};
use countersign_ledger::{Answer, Commit, NewSession, Revocation};

use crate::host::{Call, Host, race, read, recorded, write};
use crate::person::on_each_backend;
use crate::{assert_is, assert_refused};

fn fetch(site: &str) -> Call {
    Call { effects: vec![Effect::connect(site.parse().unwrap())], ..read(&format!("/{site}")) }
}

fn history(host: &Host) -> SessionHistory {
    host.ledger.session_history(&host.session.id).unwrap()
}

fn sites(host: &Host) -> Vec<String> {
    history(host).sites.into_iter().collect()
}

#[test]
fn only_a_read_that_is_recorded_adds_to_the_history() {
    on_each_backend(|person| {
        let host = person.host();
        host.runs(&write("/w/a"));
        host.runs(&Call { reads: Some(ReadKind::Routine), ..read("/w/a") });
        host.runs(&Call { reads: Some(ReadKind::ModelService), ..fetch("model.example") });
        let secret = Call { reads: Some(ReadKind::Secret), ..read("/w/.env") };
        person.approve(&host.request(&secret));
        assert!(history(&host).is_empty());

        recorded(host.spend(&secret, &host.approved(&secret)));
        host.runs(&fetch("docs.rs:8443"));
        assert_eq!(history(&host).summary(), "docs.rs, a secret and from fs");
        assert!(history(&person.host()).is_empty());
        person.ledger.revoke(Revocation::Session(&host.session.id)).unwrap();
        assert_refused!(host.ledger.session_history(&host.session.id), SessionClosed);
    });
}

#[test]
fn a_call_that_was_judged_on_an_older_history_is_neither_recorded_nor_asked() {
    on_each_backend(|person| {
        let token = person.shared_session();
        let hosts: Vec<_> = (0..4).map(|_| person.host_with(&token)).collect();
        let first_page = Call { judged_on: Some(SessionHistory::default()), ..fetch("docs.rs") };
        assert_eq!(race(&hosts, |host| host.waived(&first_page)), 1);
        assert_is!(hosts[0].ask(&first_page), Answer::OutOfDate);
        let current = Call { judged_on: Some(history(&hosts[0])), ..write("/w/a") };
        assert_is!(hosts[1].under(&current, Cover::Waiver), Commit::Recorded(_));
    });
}

#[test]
fn a_signature_outlasts_the_mark_that_a_history_adds_and_no_other() {
    on_each_backend(|person| {
        let (host, plain) = (person.host(), write("/w/a"));
        let effect =
            Effect { each_time: Some("a rule insists".into()), ..plain.effects[0].clone() };
        let marked = Call { effects: vec![effect], ..write("/w/a") };
        person.approve(&host.request(&plain));
        assert_is!(host.ask(&marked), Answer::Waiting { .. });

        person.approve(&host.request(&plain));
        let by_history = Call { effects_before: Some(plain.effects), ..marked };
        recorded(host.spend(&by_history, &host.approved(&by_history)));
        assert_is!(host.ask(&by_history), Answer::Waiting { .. });
    });
}

#[test]
fn delegated_sessions_and_one_clients_sessions_share_both_ways_and_the_log_says_so() {
    on_each_backend(|person| {
        let token = person.shared_session();
        let (parent, sibling, stranger) = (person.host_with(&token), person.host(), person.host());
        parent.runs(&fetch("a.example"));
        let child = person.host_with(&person.open_session(NewSession::DelegatedFrom(&token)));
        child.runs(&fetch("b.example"));
        sibling.runs(&fetch("c.example"));
        stranger.runs(&fetch("z.example"));
        assert_eq!([sites(&parent), sites(&child)], [["a.example", "b.example"]; 2]);

        for (host, client) in
            [(&sibling, "one"), (&stranger, "two"), (&child, "one"), (&child, "one")]
        {
            host.ledger.share_history(&host.session.id, client).unwrap();
        }
        sibling.runs(&fetch("d.example"));
        sibling.ledger.leave();
        assert_eq!(sites(&parent), ["a.example", "b.example", "c.example", "d.example"]);
        assert_eq!(sites(&stranger), ["z.example"]);

        let mut entries = person.ledger.audit_entries(&Filter::default()).unwrap();
        entries.sort_by_key(|entry| entry.seq);
        let mut rebuilt = SessionHistories::default();
        entries.iter().for_each(|entry| rebuilt.note(&entry.event));
        for host in [&parent, &child, &stranger] {
            let call = Event { session: Some(host.session.id.clone()), ..Event::new(Kind::Call) };
            assert_eq!(*rebuilt.before(&call), history(host));
        }
    });
}
