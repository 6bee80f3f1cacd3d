//! Views, the revision that makes it safe to cache one, and the changes that move it.

use countersign_consent::Digest;
use countersign_consent::admit::Status;
use countersign_consent::decide::Cover;
use countersign_consent::signed::LineageStep;
use countersign_consent::snapshot::{Mode, Settings, Trust};
use countersign_consent::time::Seconds;
use countersign_ledger::{
    Answer, Authorization, Commit, Handover, Receipt, Revocation, Signature, SigningState,
};

use crate::host::{TOOL, read, recorded, server, toolset, write};
use crate::person::{Key, on_each_backend, snapshot_text, timed_terms};
use crate::{assert_is, assert_refused};

#[test]
fn every_change_of_authority_makes_a_cached_view_out_of_date() {
    on_each_backend(|person| {
        let (mut host, call) = (person.host(), read("/w/a"));
        let revoke = || {
            let grant = person.ledger.grants().unwrap().remove(0).grant;
            person.ledger.revoke(Revocation::Grant(grant.id())).unwrap();
        };
        let changes: [&dyn Fn(); 4] = [
            &|| drop(person.grant("/w")),
            &revoke,
            &|| person.trust(Settings { mode: Mode::Auto, ..Settings::default() }),
            &|| {
                person.pause();
                person.resume();
            },
        ];
        for change in changes {
            change();
            assert_is!(host.waived(&call), Commit::OutOfDate);
            assert_is!(host.ask(&call), Answer::OutOfDate);
            host.refresh().runs(&call);
        }
        assert_eq!(host.view.snapshot.settings.mode, Mode::Auto);
        assert_eq!(person.logged("allowed").len(), changes.len());
    });
}

#[test]
fn calls_requests_and_other_hosts_leave_a_cached_view_current() {
    on_each_backend(|person| {
        let (host, other, call) = (person.host(), person.host(), write("/w/a"));
        person.approve(&other.request(&call));
        let committed = recorded(other.spend(&call, &other.approved(&call)));
        other.ledger.receipt(committed.entry(), Receipt::Done).unwrap();
        other.ledger.leave();
        assert_eq!(host.ledger.view().unwrap().revision, host.view.revision);
        host.runs(&read("/w/a"));
    });
}

#[test]
fn a_view_holds_the_grants_near_an_effect_and_a_fresh_one_has_the_present_time() {
    on_each_backend(|person| {
        let (project, elsewhere) = (person.grant("/w"), person.grant("/x"));
        let mut host = person.host();
        assert_eq!(host.grants_near(&read("/w/deep/a")), [project]);
        assert_eq!(host.grants_near(&read("/w-old/a")), []);
        person.ledger.revoke(Revocation::Grant(&elsewhere)).unwrap();
        assert_eq!(host.refresh().grants_near(&read("/x/a")), []);

        let before = host.view.now;
        person.backend.advance_clock(60);
        assert!(host.refresh().view.now >= before.plus(Seconds(59)));
    });
}

#[test]
fn a_pause_refuses_every_call_and_what_it_ended_stays_ended() {
    on_each_backend(|person| {
        let (grant, call) = (person.grant("/w"), write("/x/a"));
        let mut host = person.host();
        let signed = host.request(&call);
        person.approve(&signed);
        person.pause();

        assert!(host.refresh().view.lineage.paused);
        assert_refused!(
            host.commit(&call, Authorization::WaiversAndGrants(&[Cover::Waiver])),
            Paused
        );
        assert_refused!(host.ask_with(&call, &host.draft(&call), false), Paused);
        assert_refused!(host.ledger.readable(&host.session), Paused);
        assert_refused!(person.ledger.start_turn(&host.session.id), Paused);

        person.resume();
        assert_eq!(person.status(&signed), Status::Outdated);
        assert_is!(host.refresh().under(&read("/w/a"), Cover::Timed(grant)), Commit::OutOfDate);
        host.refresh().runs(&call);
    });
}

#[test]
fn a_statement_counts_once_under_the_persons_key_and_only_for_the_state_it_was_signed_in() {
    on_each_backend(|person| {
        let admit_grant = |signed| person.ledger.admit(Signature::Grant(signed));
        let state = person.ledger.summary().unwrap().signing_state();
        let forged = Key::new(8).statement(&state, timed_terms("/w"));
        assert_refused!(admit_grant(&forged), SignatureInvalid);
        let genuine = person.statement(timed_terms("/w"));
        admit_grant(&genuine).unwrap();
        assert_refused!(admit_grant(&genuine), ConsentReplayed);

        person.pause();
        let late = person.statement(LineageStep::Resume);
        person.pause();
        assert_refused!(person.ledger.admit(Signature::Resume(&late)), WorldMoved);
        let other_step = person.statement(LineageStep::Restore);
        assert_refused!(person.ledger.admit(Signature::Resume(&other_step)), SignatureInvalid);
        assert!(person.ledger.summary().unwrap().lineage.paused);
    });
}

#[test]
fn a_snapshot_is_refused_unless_it_is_the_signed_one_and_replaces_the_one_in_force() {
    on_each_backend(|person| {
        let text = snapshot_text(Settings { hold: Seconds(1), ..Settings::default() });
        let replaces = Some(person.ledger.summary().unwrap().lineage.snapshot);
        let signed = person.statement(Trust { snapshot: Digest::of(&text), replaces });
        let admit = |text| person.ledger.admit(Signature::Snapshot { text, signed: &signed });

        let other = Settings { hold: Seconds(2), ..Settings::default() };
        let other_text = snapshot_text(other.clone());
        assert_refused!(admit(&other_text), WorldMoved);
        person.trust(other.clone());
        assert_refused!(admit(&text), WorldMoved);
        assert_eq!(person.ledger.summary().unwrap().snapshot.settings, other);
    });
}

#[test]
fn a_new_key_takes_over_only_as_the_old_one_signed_and_ends_every_grant() {
    on_each_backend(|person| {
        person.grant("/w");
        let (new, summary) = (Key::new(8), person.ledger.summary().unwrap());
        let next = SigningState { generation: 2, ..summary.signing_state() };
        let in_force = summary.lineage.snapshot;
        let snapshot = new.statement(&next, Trust { snapshot: in_force, replaces: Some(in_force) });
        let hand_over_to = |named: &Key| {
            let statement = person.statement(LineageStep::Key(named.public()));
            let handover = Handover::Signed { statement: &statement, devices: &[] };
            person.ledger.admit(Signature::Key { key: new.public(), snapshot: &snapshot, handover })
        };
        assert_refused!(hand_over_to(&Key::new(9)), SignatureInvalid);
        hand_over_to(&new).unwrap();

        let host = person.host();
        assert_eq!((host.view.lineage.key, host.view.lineage.generation), (new.public(), 2));
        assert_eq!(host.grants_near(&read("/w/a")), []);
        let by_old_key = person.statement(timed_terms("/w"));
        assert_refused!(person.ledger.admit(Signature::Grant(&by_old_key)), SignatureInvalid);
    });
}

#[test]
fn what_one_host_notes_of_a_server_is_known_to_the_others() {
    on_each_backend(|person| {
        person.host();
        let (other, tools) = (person.backend.open(), server().tools);
        assert_eq!(other.prompt_facts().unwrap().seen_servers[0].pin(), server().pin());
        assert!(other.toolset_has(&tools, TOOL, &toolset()[TOOL]).unwrap());
        assert!(!other.toolset_has(&tools, TOOL, &Digest::of("changed")).unwrap());
        assert!(!other.toolset_has(&Digest::of("unknown"), TOOL, &toolset()[TOOL]).unwrap());
    });
}
