//! Why a run hides a file or makes it read-only.

use countersign_confine::CoverKind;
use serde::Serialize;

/// From the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Restriction {
    /// A link on the way to a restricted file. It may be followed, but not changed.
    Link,
    /// A rule refuses a write to it, or asks about each.
    ReadOnlyByRule,
    Protected,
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
        self >= Self::Secret
    }

    pub(super) fn cover(self) -> CoverKind {
        match self {
            Self::Secret => CoverKind::HiddenWithNotice,
            _ if self.hides() => CoverKind::Hidden,
            _ => CoverKind::ReadOnly,
        }
    }
}
