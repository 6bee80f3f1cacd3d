//! What every kind of plan is made of.

use serde::{Deserialize, Serialize};

use crate::{Digest, Json};

/// An account as it is connected now. Reconnecting it makes another intent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    pub name: String,
    pub id: String,
}

/// A piece of what a plan writes or sends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Bytes(#[serde(with = "hex")] Vec<u8>),
    /// The string at this JSON Pointer in the arguments.
    Argument(String),
    File {
        path: String,
        digest: Digest,
    },
}

impl Part {
    /// Its bytes, unless they are in a file.
    pub fn inline<'a>(&'a self, arguments: &'a Json) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Argument(pointer) => Some(arguments.pointer(pointer)?.as_str()?.as_bytes()),
            Self::File { .. } => None,
        }
    }
}
