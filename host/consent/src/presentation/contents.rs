//! What a file or an argument holds, for where the content itself cannot be shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Digest;

/// How files of the commonest binary kinds start.
const SIGNATURES: [(&[u8], &str); 12] = [
    (b"\x89PNG\r\n\x1a\n", "PNG image"),
    (b"\xff\xd8\xff", "JPEG image"),
    (b"GIF8", "GIF image"),
    (b"%PDF-", "PDF document"),
    (b"PK\x03\x04", "ZIP archive"),
    (b"\x1f\x8b", "gzip archive"),
    (b"\x7fELF", "program"),
    (b"\xcf\xfa\xed\xfe", "program"),
    (b"\0asm", "WebAssembly program"),
    (b"SQLite format 3\0", "SQLite database"),
    (b"\xff\xfe", "UTF-16 text"),
    (b"\xfe\xff", "UTF-16 text"),
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    /// The host's words for it, such as "text", "PNG image" or "folder of 12 files".
    pub kind: String,
    pub bytes: u64,
    /// Absent for a folder, for what is deleted, and for a file that is too large to hash at once.
    pub digest: Option<Digest>,
}

impl Contents {
    pub const TEXT: &str = "text";
    pub const BINARY: &str = "binary data";

    pub fn of(bytes: &[u8]) -> Self {
        let kind = Self::kind_of(bytes).to_owned();
        Self { kind, bytes: bytes.len() as u64, digest: Some(Digest::of(bytes)) }
    }

    pub fn kind_of(bytes: &[u8]) -> &'static str {
        let has_nul = bytes.contains(&0);
        if !has_nul && str::from_utf8(bytes).is_ok() {
            return Self::TEXT;
        }
        let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        match SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)) {
            Some((_, kind)) => kind,
            None if bytes.iter().any(is_control) => Self::BINARY,
            None => "text that is not UTF-8",
        }
    }

    pub fn is_text(&self) -> bool {
        self.kind == Self::TEXT
    }

    /// Its kind and rough size: "text, 2.5 MB".
    pub(super) fn briefly(&self) -> String {
        const UNITS: [(u64, &str); 3] = [(1_000_000_000, "GB"), (1_000_000, "MB"), (1000, "KB")];
        match UNITS.iter().find(|(size, _)| self.bytes >= *size) {
            Some((size, unit)) => {
                format!("{}, {:.1} {unit}", self.kind, self.bytes as f64 / *size as f64)
            }
            None => format!("{}, {}", self.kind, byte_count(self.bytes)),
        }
    }
}

/// `PNG image, 2048 bytes, sha256:3f9a1c0b7d2e`
impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.kind, byte_count(self.bytes))?;
        self.digest.iter().try_for_each(|digest| write!(f, ", {}", digest.short()))
    }
}

fn byte_count(bytes: u64) -> String {
    format!("{bytes} byte{}", if bytes == 1 { "" } else { "s" })
}
