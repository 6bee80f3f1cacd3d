//! The read that prepares a write, and the steps of a plan.

use countersign_consent::Digest;
use countersign_consent::route::{Method, Request};
use countersign_consent::sequence::{PlacedStep, SentStep, Sequence, Step};
use countersign_ledger::Receipt;
use countersign_ledger::audit::Kind;

use crate::assert_refused;
use crate::host::{Call, read, write};
use crate::person::{on_each_backend, timed_terms};

fn plan(earlier: Vec<SentStep>) -> Sequence {
    let step = |name: &str| {
        let url = format!("https://a.example/{name}");
        let request = Request { method: Method::Post, url, query: Vec::new(), headers: Vec::new() };
        Step { name: name.to_owned(), request, body: Vec::new() }
    };
    Sequence { steps: vec![step("a"), step("b")], account: None, earlier }
}

fn key(call: &Call) -> Digest {
    Digest::of(call.arguments.canonical())
}

fn states(sent: &[SentStep]) -> Vec<(&str, bool)> {
    sent.iter().map(|step| (step.name.as_str(), step.is_done)).collect()
}

#[test]
fn the_steps_that_ran_are_kept_until_an_identical_call_finishes() {
    on_each_backend(|person| {
        let (first, late, call, whole) =
            (person.host(), person.host(), write("/w/a"), plan(vec![]));
        let steps: Vec<PlacedStep> = whole.placed().collect();
        let (entry, late_entry) = (first.runs(&call).entry(), late.runs(&call).entry());
        first.ledger.start_step(entry, &steps[0], &[]).unwrap();
        assert_refused!(late.ledger.sent_steps(&key(&call)), PlanRefused);
        assert_refused!(late.ledger.start_step(late_entry, &steps[0], &[]), PlanRefused);
        first.ledger.end_step(entry, &steps[0], Receipt::Done).unwrap();
        first.ledger.start_step(entry, &steps[1], &[]).unwrap();
        first.ledger.end_step(entry, &steps[1], Receipt::Failed).unwrap();
        first.ledger.receipt(entry, Receipt::Failed).unwrap();
        assert_eq!(person.logged("partly-done")[0].event.call, Some(entry));
        assert_eq!(person.logged("done")[0].event.kind, Kind::StepReceipt);

        // This call was planned before the other one stopped.
        assert_refused!(late.ledger.start_step(late_entry, &steps[0], &[]), IntentChanged);
        let sent = late.ledger.sent_steps(&key(&call)).unwrap();
        assert_eq!(states(&sent), [("a", true)]);
        assert_eq!(late.ledger.sent_steps(&key(&write("/w/b"))).unwrap(), []);
        late.ledger.start_step(late_entry, &steps[1], &sent).unwrap();
        late.ledger.end_step(late_entry, &steps[1], Receipt::Done).unwrap();
        late.ledger.receipt(late_entry, Receipt::Done).unwrap();
        assert_eq!(first.ledger.sent_steps(&key(&call)).unwrap(), []);
    });
}

#[test]
fn the_step_that_a_dead_host_was_sending_is_unknown() {
    on_each_backend(|person| {
        let (survivor, dying, call) = (person.host(), person.host(), write("/w/a"));
        let (whole, entry) = (plan(vec![]), dying.runs(&call).entry());
        let steps: Vec<PlacedStep> = whole.placed().collect();
        dying.ledger.start_step(entry, &steps[0], &[]).unwrap();
        dying.ledger.end_step(entry, &steps[0], Receipt::Done).unwrap();
        dying.ledger.start_step(entry, &steps[1], &[]).unwrap();
        drop(dying);
        let sent = survivor.ledger.sent_steps(&key(&call)).unwrap();
        assert_eq!(states(&sent), [("a", true), ("b", false)]);
    });
}

#[test]
fn a_pause_stops_a_plan_between_its_steps() {
    on_each_backend(|person| {
        let (host, whole) = (person.host(), plan(vec![]));
        let (steps, entry) = (Vec::from_iter(whole.placed()), host.runs(&write("/w/a")).entry());
        host.ledger.start_step(entry, &steps[0], &[]).unwrap();
        person.pause();
        host.ledger.end_step(entry, &steps[0], Receipt::Done).unwrap();
        assert_refused!(host.ledger.start_step(entry, &steps[1], &[]), Paused);
    });
}

#[test]
fn a_preparation_is_logged_only_under_a_current_view() {
    on_each_backend(|person| {
        let (mut host, call) = (person.host(), read("/w/a"));
        person.admit_grant(timed_terms("/w"));
        assert!(!host.ledger.record_preparation(&host.record(&call)).unwrap());
        host.refresh();
        assert!(host.ledger.record_preparation(&host.record(&call)).unwrap());
        assert_eq!(person.logged("allowed"), []);
    });
}
