//! Testing and comparing plugins and policies.
//!
//! A [`Suite`] is a file of calls. A [`TestHarness`] puts them to real plugins in the real sandbox, with
//! stand-ins for the disk and the network. [`test`] holds what came out against what each case
//! expects, and [`compare`] holds it against what another rig made of the same call.

mod bundled;
mod cases;
mod compare;
mod coverage;
mod default_cases;
mod draft;
mod expect;
mod lint;
mod planning;
mod reading;
mod rig;
mod stand_in;
mod subject;

use countersign_consent::Result;
use serde::Serialize;

pub use cases::Suite;
pub use compare::{Comparison, compare};
pub use default_cases::DefaultCases;
pub use draft::{draft, how_to_use_draft};
pub use expect::{Trial, test};
pub use lint::{Findings, check, policy_warnings};
pub use rig::TestHarness;
pub use subject::{PolicySource, Subject};

/// What a check found. Its JSON is the `--json` output.
pub trait Report: Serialize {
    /// For a person. The lines quote plugins, servers and files, and are not yet safe to show.
    fn lines(&self) -> Vec<String>;

    /// A refusal if the check did not pass.
    fn outcome(&self) -> Result<()>;
}
