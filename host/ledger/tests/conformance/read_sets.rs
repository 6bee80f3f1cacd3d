//! A read set, from the agent's suggestion to the receipt of a read.

use countersign_consent::ids::{Selector, SetId};
use countersign_consent::readset::confirm::Confirmation;
use countersign_consent::readset::receipt::Attempt;
use countersign_consent::readset::{DescribedRead, Draft, ObservedSource, Read, Terms};
use countersign_consent::signed::Channel;
use countersign_consent::{Digest, Reason, Result};
use countersign_ledger::readsets::{Outcome, Seal};
use countersign_ledger::{Authorization, NewSet, Presented, ReadEnding, Revocation, Signature};

use crate::assert_refused;
use crate::host::{Host, TOOL, read, recorded, write};
use crate::person::{Person, on_each_backend};

fn terms() -> Terms {
    let call = read("/w/a");
    Terms {
        read: Read { source: "fs".to_owned(), tool: TOOL.to_owned(), arguments: call.arguments },
        described: DescribedRead {
            server_identity: Digest::of("server"),
            tool_definition: Digest::of("tool"),
            effects: call.effects,
        },
        observed: ObservedSource { account: "default".to_owned(), revision: "1".to_owned() },
    }
}

/// Has the host suggest one read, and the person approve it. Returns the set and the read's handle.
fn approved_set(person: &Person, host: &Host) -> (SetId, Selector) {
    let draft = host.ledger.suggest(&host.session, &Draft::new(vec![terms().read]).unwrap());
    let new = NewSet::Proposal { from: &draft.unwrap().id, terms: &[terms()] };
    let set_id = person.ledger.store_set(new).unwrap();
    assert_eq!(person.ledger.store_set(new).unwrap(), set_id);

    let proposal = person.ledger.set(&set_id).unwrap().state.row.outline.proposal.unwrap();
    let shown = Confirmation { set_id: set_id.clone(), proposal, review: Digest::of("review") };
    let ticket = person.ledger.issue_ticket(Presented::ReadSet(&shown)).unwrap();
    let now = person.ledger.summary().unwrap().now;
    let signed = person.key.sign(ticket.stamp(Channel::Cli, person.key.public().id(), now), shown);
    let handle = person.ledger.check_confirmation(&signed).unwrap().entries.remove(0).selector;
    person.ledger.admit(Signature::ReadSet(&signed)).unwrap();
    (set_id, handle)
}

fn begin(host: &Host, handle: &Selector) -> Result<Attempt> {
    let commit = host.commit(&read("/w/a"), Authorization::ReadSet { handle })?;
    Ok(recorded(commit).attempt().unwrap().clone())
}

fn hand_over(host: &Host, attempt: &Attempt) -> Result<()> {
    let ending =
        ReadEnding::Value { terms: &terms(), value: "text", judged_under: host.view.revision };
    host.ledger.finish_read(attempt, ending)
}

#[test]
fn a_set_is_read_only_by_its_session_during_a_turn_and_each_read_gets_a_sound_receipt() {
    on_each_backend(|person| {
        let (host, stranger) = (person.host(), person.host());
        let (_, handle) = approved_set(person, &host);
        assert_refused!(begin(&host, &handle), TurnRequired);
        for session in [&host.session, &stranger.session] {
            person.ledger.start_turn(&session.id).unwrap();
        }
        assert_refused!(begin(&stranger, &handle), HandleUnknown);
        let by = Authorization::ReadSet { handle: &handle };
        assert_refused!(host.commit(&write("/w/a"), by), SetInvalid);

        hand_over(&host, &begin(&host, &handle).unwrap()).unwrap();
        assert_eq!(host.ledger.readable(&host.session).unwrap().handles(), [handle]);
        let reads = person.ledger.set_reads().unwrap();
        assert_eq!(
            (reads.len(), reads[0].outcome, reads[0].seal),
            (1, Outcome::Done, Some(Seal::Sound))
        );
    });
}

#[test]
fn a_value_is_withheld_if_its_set_is_revoked_during_the_read_but_not_for_an_unrelated_grant() {
    on_each_backend(|person| {
        let host = person.host();
        let (set, handle) = approved_set(person, &host);
        person.ledger.start_turn(&host.session.id).unwrap();
        let attempt = begin(&host, &handle).unwrap();
        person.grant("/x");
        host.ledger.check_read(&attempt, host.view.revision).unwrap();

        person.ledger.revoke(Revocation::ReadSet(&set)).unwrap();
        assert_refused!(host.ledger.check_read(&attempt, host.view.revision), SetNotApproved);
        assert_refused!(hand_over(&host, &attempt), SetNotApproved);
        host.ledger.finish_read(&attempt, ReadEnding::Failed(Reason::SetNotApproved)).unwrap();
        assert_eq!(person.ledger.set_reads().unwrap()[0].outcome, Outcome::Failed);
    });
}

#[test]
fn a_read_whose_host_died_is_not_replayed_until_a_new_turn() {
    on_each_backend(|person| {
        let token = person.shared_session();
        let (host, dying) = (person.host_with(&token), person.host_with(&token));
        let (_, handle) = approved_set(person, &host);
        person.ledger.start_turn(&host.session.id).unwrap();
        begin(&dying, &handle).unwrap();
        drop(dying);
        assert_eq!(person.ledger.set_reads().unwrap()[0].outcome, Outcome::Interrupted);
        assert_refused!(begin(&host, &handle), ReadInterrupted);
        person.ledger.start_turn(&host.session.id).unwrap();
        begin(&host, &handle).unwrap();
    });
}

#[test]
fn a_read_from_a_set_counts_against_a_limit_and_is_refused_past_it() {
    on_each_backend(|person| {
        let host = person.host();
        let (_, handle) = approved_set(person, &host);
        person.ledger.start_turn(&host.session.id).unwrap();
        let mut call = read("/w/a");
        call.charges.push(crate::limits::charge("1/1h", 1));
        let commit = || host.commit(&call, Authorization::ReadSet { handle: &handle });
        hand_over(&host, recorded(commit().unwrap()).attempt().unwrap()).unwrap();
        assert_refused!(commit(), LimitReached);
    });
}
