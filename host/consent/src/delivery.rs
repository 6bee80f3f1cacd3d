//! What came of sending a call to a server or a provider.

use crate::refusal::Refusal;

pub enum Delivery {
    Answered(Reply),
    /// The server never got it.
    NotSent(Refusal),
    /// The server may have got it, and no answer came.
    Lost(Refusal),
}

/// A JSON-RPC result or error, as the text that the server sent.
#[derive(Clone, Debug)]
pub enum Reply {
    Result(String),
    Error(String),
}

impl Reply {
    pub fn is_failure(&self) -> bool {
        #[derive(serde::Deserialize)]
        struct Flag {
            #[serde(rename = "isError")]
            is_error: bool,
        }
        match self {
            Self::Result(text) => serde_json::from_str(text).is_ok_and(|flag: Flag| flag.is_error),
            Self::Error(_) => true,
        }
    }
}
