//! What the tests share: a throwaway installation, an agent, a person's terminal and a fixture server.

mod agent;
mod first_state;
mod fixture;
#[path = "fixture/guarded.rs"]
pub mod guarded;
#[cfg(target_os = "linux")]
pub mod model;
#[cfg(target_os = "linux")]
pub mod ordinary_user;
#[cfg(target_os = "linux")]
pub mod registry;
#[cfg(target_os = "linux")]
pub mod run;
mod served;
pub mod service;
pub mod sign_in;
mod terminal;
pub mod tickets;
#[path = "fixture/web.rs"]
pub mod web;
mod world;

use std::process::Command;
use std::time::{Duration, Instant};

pub use agent::{Agent, Answer};
pub use fixture::Fixture;
pub use served::{HttpAgent, Served, messages_of};
pub use terminal::Terminal;
pub use world::{PASSPHRASE, Ran, World};

/// Only a hang comes near this. No test measures time.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `look` finds something.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(15));
    }
}

/// `outer`, told to start `inner`, and in the folder and environment that `inner` would have had.
pub fn starting(mut outer: Command, inner: &Command) -> Command {
    outer.arg(inner.get_program()).args(inner.get_args());
    outer.current_dir(inner.get_current_dir().unwrap());
    for (name, value) in inner.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    outer
}

/// A shell script in which `"$@"` is this command.
pub fn in_shell(script: &str, inner: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", script, "sh"]);
    starting(shell, inner)
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

/// Whether a test that needs installed programs can run. `COUNTERSIGN_PEERS` names the folder that
/// `.ci/run` installs them in. Without it the test is skipped, and says so past the runner's capture.
pub fn peers(test: &str) -> Option<std::path::PathBuf> {
    use std::io::Write;
    let folder = std::env::var_os("COUNTERSIGN_PEERS").map(Into::into);
    if folder.is_none() {
        let notice = format!("SKIPPED {test}: it needs the programs that .ci/run installs\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    folder
}

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` try more and others.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
