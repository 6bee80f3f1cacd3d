//! Calls that wait for a person, and how they are woken.

use std::thread;
use std::time::{Duration, Instant};

use countersign_consent::Reason;
use countersign_consent::admit::Status;
use countersign_ledger::{StopWaiting, WaitState};

use crate::assert_is;
use crate::host::{Host, write};
use crate::person::on_each_backend;

/// Only a ledger that never wakes its subscriber takes this long.
const NEVER: Duration = Duration::from_secs(60);

/// Asserts that a change wakes the host. Each use has a new thread, which nothing has unparked before.
pub fn assert_wakes(host: &Host, change: impl FnOnce() + Send) {
    let wait_for_change = || {
        let _subscription = host.ledger.subscribe().unwrap();
        // A second subscription that comes and goes must not end the first.
        drop(host.ledger.subscribe().unwrap());
        change();
        let began = Instant::now();
        thread::park_timeout(NEVER);
        assert!(began.elapsed() < NEVER, "the subscriber was not woken");
    };
    thread::scope(|scope| scope.spawn(wait_for_change).join().unwrap());
}

#[test]
fn a_subscriber_is_woken_by_each_decision_that_another_handle_makes() {
    on_each_backend(|person| {
        let host = person.host();
        let [approved, denied, released, paused] =
            ["/x/a", "/x/b", "/w/c", "/x/d"].map(|path| host.waits(&write(path)));
        let look = |waiter| host.ledger.look(waiter).unwrap();

        assert_wakes(&host, || person.approve(approved.approval()));
        assert_eq!([look(&approved), look(&denied)], [WaitState::TryAgain, WaitState::Pending]);
        assert_wakes(&host, || drop(person.deny(denied.approval(), "no")));
        assert_is!(look(&denied), WaitState::Denied { why: Some(why), .. } if why == "no");
        assert_wakes(&host, || drop(person.grant("/w")));
        assert_eq!([look(&released), look(&paused)], [WaitState::TryAgain, WaitState::Pending]);
        assert_wakes(&host, || person.pause());
        assert_eq!(look(&paused), WaitState::TryAgain);
    });
}

#[test]
fn the_newest_waiter_gets_the_approval_unless_it_stops_waiting_or_its_host_dies() {
    on_each_backend(|person| {
        let (token, call) = (person.shared_session(), write("/w/a"));
        let [oldest, middle, newest] = [(); 3].map(|()| person.host_with(&token));
        let [first, second, third] = [&oldest, &middle, &newest].map(|host| host.waits(&call));
        person.approve(first.approval());
        assert_eq!(newest.ledger.look(&third).unwrap(), WaitState::TryAgain);
        assert_eq!(middle.ledger.look(&second).unwrap(), WaitState::Pending);

        drop(newest);
        assert_eq!(middle.ledger.look(&second).unwrap(), WaitState::TryAgain);
        assert_eq!(oldest.ledger.look(&first).unwrap(), WaitState::Pending);
        assert_wakes(&oldest, || {
            middle.ledger.stop_waiting(&second, StopWaiting::KeepWhileHostRuns).unwrap()
        });
        assert_eq!(oldest.ledger.look(&first).unwrap(), WaitState::TryAgain);
    });
}

#[test]
fn only_the_last_waiters_cancellation_withdraws_a_request() {
    on_each_backend(|person| {
        let (host, call) = (person.host(), write("/w/a"));
        let (first, second) = (host.waits(&call), host.waits(&call));
        host.ledger.stop_waiting(&second, StopWaiting::Withdraw).unwrap();
        assert_eq!(person.status(first.approval()), Status::Pending);
        host.ledger.stop_waiting(&first, StopWaiting::Withdraw).unwrap();
        assert_is!(host.ledger.look(&first), Ok(WaitState::Over(refusal))
            if refusal.reason == Reason::ApprovalWithdrawn);
    });
}

#[test]
fn a_request_ends_with_its_host_unless_it_was_left_standing() {
    on_each_backend(|person| {
        let host = person.host_with(&person.shared_session());
        let (parked, standing) = (host.waits(&write("/w/a")), host.waits(&write("/w/b")));
        host.ledger.stop_waiting(&parked, StopWaiting::KeepWhileHostRuns).unwrap();
        host.ledger.stop_waiting(&standing, StopWaiting::KeepAfterExit).unwrap();
        assert_eq!(person.status(parked.approval()), Status::Pending);
        drop(host);
        assert_eq!(person.status(parked.approval()), Status::Withdrawn);
        assert_eq!(person.status(standing.approval()), Status::Pending);

        person.backend.advance_clock(3601);
        assert_eq!(person.status(standing.approval()), Status::Expired);
    });
}
