//! What a person asks for with `countersign run`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use countersign_consent::site::Site;
use countersign_consent::time::Seconds;

/// Its paths are real ones.
#[derive(Default)]
pub struct Request {
    pub state_directory: PathBuf,
    pub working_directory: String,
    /// The person's, with their own `PATH`.
    pub environment: BTreeMap<String, String>,
    pub command: Vec<String>,
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub sites: Vec<Site>,
    pub publish: Vec<u16>,
    /// Variables to pass on, besides those that the profiles allow.
    pub variables: Vec<String>,
    /// Servers from the repository's own files that may have the person's variables which they name.
    pub servers: Vec<String>,
    /// Servers that get the project though they have credentials.
    pub servers_with_project: Vec<String>,
    pub actor: Option<String>,
    pub lasts: Option<Seconds>,
    /// Whether the run may go ahead though git's history holds a forbidden file.
    pub expose_history: bool,
    /// A dry run takes no lock, and changes nothing.
    pub is_dry: bool,
}
