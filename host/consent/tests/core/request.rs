use countersign_consent::admit::Status;
use countersign_consent::request::{
    Earlier, Resumable, Resumption, WaitStep, history, is_protocol_method, resume, wait_step,
};
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Digest, Json, Reason};

use crate::samples::id;

const THEN: Moment = Moment(1_000_000);

fn earlier(status: Status) -> Earlier {
    Earlier { status, changed: THEN, denial_told: false }
}

fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

fn stored(status: Status, arguments: Option<&str>) -> Resumable {
    let (arguments, denial) = (arguments.map(json), Some("no".to_owned()));
    Resumable { id: id("rq_1"), status, last_revision: 2, arguments, denial }
}

#[test]
fn a_denial_is_owed_until_it_is_told_or_too_old() {
    let (denied, kept) = (earlier(Status::Denied), Seconds(60));
    assert!(denied.owes_denial(kept, THEN.plus(Seconds(59))));
    assert!(!denied.owes_denial(kept, THEN.plus(kept)));
    assert!(!Earlier { denial_told: true, ..denied }.owes_denial(kept, THEN));
    assert!(!earlier(Status::Expired).owes_denial(kept, THEN));
}

#[test]
fn a_prompt_mentions_an_identical_call_of_the_last_ten_minutes() {
    let after =
        |status, seconds| history(Some(earlier(status)), 1, false, THEN.plus(Seconds(seconds)));
    assert_eq!(after(Status::Spent, 5), ["An identical call just ran, 5s ago."]);
    assert_eq!(after(Status::Denied, 599), ["An identical call was denied 9m ago."]);
    assert!(after(Status::Denied, 600).is_empty());
    assert!(after(Status::Withdrawn, 5).is_empty());
    assert!(history(None, 1, false, THEN).is_empty());
}

#[test]
fn a_write_whose_outcome_is_unknown_is_not_said_to_have_run() {
    let sentences = history(Some(earlier(Status::Spent)), 2, true, THEN);
    assert!(sentences[0].contains("outcome is unknown"));
    assert_eq!(sentences[1..], ["This is revision 2 of the request."]);
}

#[test]
fn a_waiter_stands_back_for_a_newer_one_only_when_there_is_an_approval_to_spend() {
    assert_eq!(wait_step(Status::Granted, true), WaitStep::LetNewerCallRun);
    assert_eq!(wait_step(Status::Granted, false), WaitStep::TryAgain);
    for &status in Status::ALL.iter().filter(|status| **status != Status::Granted) {
        assert_eq!(wait_step(status, true), wait_step(status, false));
    }
}

#[test]
fn a_waiter_gives_up_only_on_a_request_that_was_denied_expired_withdrawn_or_revised() {
    let reason = |status| match wait_step(status, false) {
        WaitStep::Over(refusal) => Some(refusal.reason),
        _ => None,
    };
    assert_eq!(wait_step(Status::Pending, false), WaitStep::KeepWaiting);
    assert_eq!(wait_step(Status::Denied, false), WaitStep::Denied);
    assert_eq!(reason(Status::Expired), Some(Reason::ApprovalExpired));
    assert_eq!(reason(Status::Withdrawn), Some(Reason::ApprovalWithdrawn));
    assert_eq!(reason(Status::Revised), Some(Reason::IntentChanged));
    for status in [Status::Released, Status::Spent, Status::Stale, Status::Outdated] {
        assert_eq!(wait_step(status, false), WaitStep::TryAgain);
    }
}

#[test]
fn resuming_with_the_same_arguments_ignores_key_order_and_a_suggested_scope() {
    let held = r#"{"a":1,"b":2}"#;
    for given in [None, Some(r#"{"b":2,"a":1}"#), Some(r#"{"a":1,"b":2,"grant_scope":"once"}"#)] {
        let resumed = resume(stored(Status::Pending, Some(held)), given.map(json));
        assert_eq!(resumed, Resumption::Same { arguments: json(held) });
    }
}

#[test]
fn other_arguments_revise_an_open_or_denied_request_and_no_other() {
    let given = r#"{"grant_scope":"b"}"#;
    let revised = Resumption::Revised { arguments: json(given), revises: (id("rq_1"), 3) };
    let revise = |status, held| resume(stored(status, held), Some(json(given)));
    // Here `grant_scope` is the tool's own argument, so its value matters.
    assert_eq!(revise(Status::Granted, Some(r#"{"grant_scope":"a"}"#)), revised);
    assert_eq!(revise(Status::Denied, None), revised);
    let spent = revise(Status::Spent, None);
    assert!(matches!(spent, Resumption::Over(refusal) if refusal.reason == Reason::ApprovalSpent));
}

#[test]
fn resuming_a_denied_request_unchanged_gives_the_persons_reason() {
    let resumed = resume(stored(Status::Denied, None), None);
    assert_eq!(resumed, Resumption::Denied { why: Some("no".to_owned()) });
}

#[test]
fn a_tool_that_is_named_like_a_protocol_method_is_still_a_tool() {
    let name = "resources/read";
    assert!(is_protocol_method(name, &Digest::of(name)));
    assert!(!is_protocol_method(name, &Digest::of(r#"{"name":"resources/read"}"#)));
}
