//! What a run's grant pins, and how requests and grants name the host of a run.

use serde::{Deserialize, Serialize};

use crate::Digest;

/// The server under whose name a run's host makes its own requests.
pub const SERVER: &str = "run";

/// The tool of the request that starts a run's program.
pub const START: &str = "start";

/// The tool of a request to run one command with more than the run has.
pub const ELEVATE: &str = "elevate";

/// The tool of a request to push commits out of the run.
pub const PUSH: &str = "push";

/// The placement of those requests. A configured server that is named `run` has `server:run`.
pub const PLACEMENT: &str = "host:run";

/// What intents and grants pin in place of a server's identity. A server's identity is the digest of a
/// JSON object, so no server has this one, whatever its name.
pub fn host_identity() -> Digest {
    Digest::of("countersign/run-host/1")
}

/// The run that a grant was signed for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunPin {
    /// The project's folder.
    pub project: String,
    /// The program that the run starts, without its arguments.
    pub program: String,
    /// The digest of its [`ShownTerms`], and through those of the plan that the sandbox is built from.
    pub plan: Digest,
}

/// A run's terms in the words that the person read. Its grant pins them, so a surface that shows them
/// later can tell that they are the ones that were signed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShownTerms {
    pub plan: Digest,
    /// Each is a label and its text, which is not yet escaped.
    pub rows: Vec<(String, String)>,
}

impl ShownTerms {
    pub fn digest(&self) -> Digest {
        Digest::of_value(self)
    }
}
