//! Testing and comparing plugins and policies.
//!
//! A [`Suite`] is a file of calls. A [`TestHarness`] runs them through the real plugins, with a
//! fake disk and network. [`test`] compares each result with what its case expects, and [`compare`]
//! compares it with another harness's result for the same call.

mod accepted;
mod bundled;
mod case_network;
mod case_path;
mod cases;
mod compare;
mod coverage;
mod default_cases;
mod draft;
mod expect;
mod facts;
mod harness;
mod http_reply;
mod lint;
mod planning;
mod reading;
mod relaxation;
mod replaying;
mod stand_in;
mod subject;
mod unreached;
mod used;

use countersign_consent::Result;
use serde::Serialize;

pub use accepted::Accepted;
pub use cases::{Suite, json as json_of_toml};
pub use compare::{Comparison, RuleChanges, compare};
pub use default_cases::default_cases;
pub use draft::{draft, how_to_use_draft};
pub use expect::{TestReport, test};
pub use facts::BUNDLED_FACTS;
pub use harness::TestHarness;
pub use lint::{Findings, check, policy_warnings};
pub use replaying::replay;
pub use subject::{PolicySource, Subject};
pub use unreached::{PolicyReport, test_policy};

/// What a check found. Its JSON is the `--json` output.
pub trait Report: Serialize {
    /// The report as text. The lines quote plugins, servers and files, so the caller must escape
    /// them.
    fn lines(&self) -> Vec<String>;

    /// A refusal if the check did not pass.
    fn outcome(&self) -> Result<()>;
}
