//! What every implementation of the ledger must do. The tests speak only the interface, and each runs
//! once for every entry of [`backends::ALL`].
#![allow(clippy::panic, clippy::unwrap_used, reason = "a test fails by panicking")]
#![allow(unreachable_pub, reason = "nothing here is exported")]

mod approvals;
mod backends;
mod covers;
mod history;
mod host;
mod limits;
mod person;
mod plans;
mod queue;
mod read_sets;
mod runs;
mod session_histories;
mod sessions;
mod views;
mod waiting;
mod writes;

/// Asserts that a value matches a pattern, and shows the value if it does not.
#[macro_export]
macro_rules! assert_is {
    ($value:expr, $pattern:pat $(if $guard:expr)?) => {
        match $value {
            $pattern $(if $guard)? => {}
            other => panic!("expected {}, got {other:?}", stringify!($pattern)),
        }
    };
}

/// Asserts that an operation was refused for this reason.
#[macro_export]
macro_rules! assert_refused {
    ($result:expr, $reason:ident) => {
        assert_eq!(
            $result.err().map(|refusal| refusal.reason),
            Some(countersign_consent::Reason::$reason)
        )
    };
}
