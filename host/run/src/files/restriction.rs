//! Why a run hides a file or makes it read-only.

use std::path::Path;

use countersign_confine::CoverKind;
use serde::Serialize;

use super::redaction::redacted;

/// From the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Restriction {
    /// A link on the way to a restricted file. It may be followed, but not changed.
    Link,
    /// A rule refuses a write to it, or asks about each.
    ReadOnlyByRule,
    Protected,
    /// A list of MCP servers that holds a credential. The run sees a copy without it.
    Redacted,
    Secret,
    /// Another program's socket or pipe.
    Socket,
    /// The host cannot look inside it, or only an administrator should.
    Private,
    /// A rule refuses to let it be read, or asks each time.
    HiddenByRule,
    StateDirectory,
}

impl Restriction {
    pub fn hides(self) -> bool {
        self >= Self::Redacted
    }

    /// Whether it is hidden by default, and so is not if git tracks it.
    pub(super) fn is_secret(self) -> bool {
        matches!(self, Self::Redacted | Self::Secret)
    }

    pub(super) fn cover(self, path: &Path) -> CoverKind {
        match self {
            Self::Redacted => {
                redacted(path).map_or(CoverKind::Hidden, |copy| CoverKind::Replaced(copy.text))
            }
            Self::Secret => CoverKind::HiddenWithNotice,
            _ if self.hides() => CoverKind::Hidden,
            _ => CoverKind::ReadOnly,
        }
    }
}
