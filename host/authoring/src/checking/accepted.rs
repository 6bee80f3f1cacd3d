//! The file that records which loosenings have been reviewed. `plugin diff` and `policy diff` pass
//! those, and no others.

use std::fs;
use std::path::Path;

use countersign_consent::text::visible;
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_disk::{io_refusal, text_file};
use countersign_policy::{LoosenedRule, Loosening};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const HEADING: &str = "\
# Changes that make calls easier, and that have been reviewed. `--accept` writes this file afresh.
";

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    version: u32,
    #[serde(rename = "call", default, skip_serializing_if = "Vec::is_empty")]
    pub(super) calls: Vec<AcceptedCall>,
    #[serde(rename = "rule", default, skip_serializing_if = "Vec::is_empty")]
    pub(super) rules: Vec<AcceptedRule>,
}

/// It holds only while the call changes in just this way.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AcceptedCall {
    pub(super) name: String,
    pub(super) server: String,
    pub(super) tool: String,
    /// Canonical JSON.
    pub(super) arguments: String,
    pub(super) why: Vec<String>,
    /// The new verdict and effects.
    pub(super) now: String,
}

/// It holds only for the new rules that were reviewed. Otherwise, accepting a narrower `forbid` would
/// accept deleting it too.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct AcceptedRule {
    rule: String,
    change: Loosening,
    new_rules: Digest,
}

impl AcceptedRule {
    pub(super) fn new(found: &LoosenedRule, new_rules: Digest) -> Self {
        Self { rule: found.rule.clone(), change: found.change, new_rules }
    }
}

impl Default for Accepted {
    fn default() -> Self {
        Self { version: VERSION, calls: Vec::new(), rules: Vec::new() }
    }
}

impl Accepted {
    /// What the file is called, beside the new plugin or among the new policies.
    pub const FILE_NAME: &str = "accepted-changes.toml";

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        let accepted: Self = text_file::parse_toml(&name, &text_file::read(path)?)?;
        let detail = format!("{name}: this Countersign reads version {VERSION} of this file");
        ensure!(accepted.version == VERSION, Reason::ConfigInvalid, visible(&detail));
        Ok(accepted)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text =
            toml::to_string(self).map_err(|why| Reason::IoFailed.because(why.to_string()))?;
        fs::write(path, format!("{HEADING}{text}"))
            .map_err(|error| io_refusal(format!("cannot write {}", path.display()), &error))
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.rules.is_empty()
    }
}
