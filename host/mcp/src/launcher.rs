//! How a host starts its servers' programs. A plain host starts them as its children, and the host of
//! a run starts each in a sandbox.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use countersign_consent::Result;
use countersign_consent::snapshot::ServerConfig;
use countersign_gate::server::{Server, Spec};

/// How long a server gets to save its work and exit by itself, once its input has been closed.
pub const EXIT_GRACE: Duration = Duration::from_secs(8);

pub trait Launcher: Send + Sync {
    /// Starts the program of the server with this name. `env` holds the variables that the trusted
    /// configuration sets for it.
    fn launch(
        &self,
        name: &str,
        command: &[String],
        env: &BTreeMap<String, String>,
    ) -> Result<Program>;

    /// The server as the gate should see it.
    fn server(&self, spec: Spec) -> Server {
        Server::new(spec)
    }

    /// Whether `mcp` should offer this trusted server.
    fn offers(&self, _name: &str, _config: &ServerConfig) -> bool {
        true
    }
}

/// A server's program that has been started.
pub struct Program {
    /// The writing end of its standard input.
    pub input: OwnedFd,
    /// The reading end of its standard output.
    pub output: OwnedFd,
    pub processes: Arc<dyn Processes>,
}

/// A server's program and everything that it has started.
pub trait Processes: Send + Sync {
    /// Ends them all, and returns once they have gone. It may be called again, from any thread.
    fn end(&self);
}
