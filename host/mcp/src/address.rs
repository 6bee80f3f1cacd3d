//! The local address at which `serve` listens and `bridge` connects.

use std::fmt;
use std::path::PathBuf;

/// A loopback port or a Unix socket. It cannot name another machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Port(u16),
    Socket(PathBuf),
}

impl Address {
    pub(crate) fn url(&self) -> String {
        match self {
            Self::Port(port) => format!("http://127.0.0.1:{port}/mcp"),
            Self::Socket(_) => "http://localhost/mcp".to_owned(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(_) => f.write_str(&self.url()),
            Self::Socket(path) => path.display().fmt(f),
        }
    }
}
