//! Receipts, and writes whose outcome nobody knows.

use countersign_ledger::{Answer, Commit, Executor, Receipt};

use crate::assert_is;
use crate::host::{Call, read, recorded, write};
use crate::person::{on_each_backend, timed_terms};

#[test]
fn a_write_that_was_answered_leaves_no_doubt() {
    on_each_backend(|person| {
        let call = write("/w/a");
        for (receipt, word) in [
            (Receipt::Done, "done"),
            (Receipt::Failed, "failed"),
            (Receipt::InputRequired, "unfinished"),
        ] {
            let host = person.host();
            let committed = host.runs(&call);
            assert!(committed.owes_receipt());
            host.ledger.receipt(committed.entry(), receipt).unwrap();
            assert_eq!(person.logged(word)[0].event.call, Some(committed.entry()));
        }
        assert_eq!(person.ledger.unknown_outcomes().unwrap(), []);
    });
}

#[test]
fn after_a_lost_reply_only_a_signature_sends_the_same_write_again() {
    on_each_backend(|person| {
        let (mut host, call) = (person.host(), write("/w/a"));
        host.ledger.receipt(host.runs(&call).entry(), Receipt::Unknown).unwrap();
        assert_is!(person.host().waived(&call), Commit::AskFirst);
        host.runs(&write("/w/b"));

        assert_is!(host.ask_with(&call, &host.draft(&call), true), Ok(Answer::Waiting { why, .. })
            if why.contains("outcome is unknown"));
        assert_eq!(person.admit_grant(timed_terms("/w")).released, 0);
        person.approve(&host.refresh().request(&call));
        let again = recorded(host.spend(&call, &host.approved(&call)));
        host.ledger.receipt(again.entry(), Receipt::Done).unwrap();
        host.runs(&call);
    });
}

#[test]
fn the_unanswered_write_of_a_host_that_dies_becomes_unknown() {
    on_each_backend(|person| {
        let (survivor, dying, call) = (person.host(), person.host(), write("/w/a"));
        let entry = dying.runs(&call).entry();
        dying.runs(&read("/w/a"));
        assert_eq!(person.ledger.unknown_outcomes().unwrap(), []);
        drop(dying);
        assert_is!(survivor.waived(&call), Commit::AskFirst);
        let unknown = person.ledger.unknown_outcomes().unwrap();
        assert_eq!(unknown.iter().map(|call| call.seq).collect::<Vec<_>>(), [entry]);
    });
}

#[test]
fn a_task_is_unfinished_until_its_own_receipt_and_unknown_if_its_host_ends_first() {
    on_each_backend(|person| {
        let host = person.host();
        let [finished, abandoned] = ["/w/a", "/w/b"].map(|path| host.runs(&write(path)).entry());
        for entry in [finished, abandoned] {
            host.ledger.receipt(entry, Receipt::TaskStarted).unwrap();
        }
        assert_eq!(person.logged("unfinished").len(), 2);
        host.ledger.receipt(finished, Receipt::Done).unwrap();
        host.ledger.leave();
        let calls =
            |outcome| person.logged(outcome).iter().map(|e| e.event.call).collect::<Vec<_>>();
        assert_eq!(calls("done"), [Some(finished)]);
        assert_eq!(calls("outcome-unknown"), [Some(abandoned)]);
    });
}

#[test]
fn a_write_that_the_client_carries_out_is_released_and_owes_no_receipt() {
    on_each_backend(|person| {
        let call = Call { executor: Executor::Client, ..write("/w/a") };
        assert!(!person.host().runs(&call).owes_receipt());
        assert_eq!(person.logged("released").len(), 1);
        assert_eq!(person.ledger.unknown_outcomes().unwrap(), []);
    });
}
