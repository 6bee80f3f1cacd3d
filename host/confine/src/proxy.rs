//! The proxy, which is a sandbox's only way to the network.
//!
//! It runs in the host and accepts on listeners that are bound inside the sandbox. It knows no policy:
//! before it looks a name up or connects to anything outside, it asks a [`Gatekeeper`].
//!
//! ```text
//! inside ─▶ http ───▶ route ─┬─▶ a server in the same sandbox
//! inside ─▶ direct ──────────┴─▶ gatekeeper ─▶ dial ─▶ the site
//! person ─▶ published port ────▶ a server in the sandbox
//! ```

mod address;
mod destination;
mod dial;
mod failure;
mod forward;
mod gatekeeper;
mod headers;
mod http;
mod listeners;
mod outer_proxy;
mod ports;
mod route;
mod server_name;
mod splice;
mod tasks;
mod tunnel;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::site::Site;

use crate::sandbox::Sandbox;
pub use gatekeeper::{Blocked, Client, Gatekeeper, Permit};
pub use ports::{PORT, PublishedPorts};
use route::Router;

/// Serves one sandbox until it is stopped or dropped.
pub struct Proxy(Arc<Router>);

impl Proxy {
    /// Listens on [`PORT`] inside the sandbox, and passes the published ports on to it.
    pub fn start(
        sandbox: Arc<Sandbox>,
        gatekeeper: Arc<dyn Gatekeeper>,
        published: PublishedPorts,
    ) -> Result<Self> {
        let proxy = Self(Arc::new(Router::new(sandbox, gatekeeper)?));
        let listener = proxy.0.listen_inside(SocketAddr::from((Ipv4Addr::LOCALHOST, PORT)))?;
        let router = proxy.0.clone();
        proxy.0.tasks.accept(listener, Some(failure::overloaded()), move |stream, slot| {
            http::serve(router.clone(), stream, slot)
        })?;
        listeners::publish(&proxy.0, published)?;
        Ok(proxy)
    }

    /// If the site is a port on loopback, listens on that port inside the sandbox, for programs that
    /// use no proxy. The gatekeeper is still asked about each connection.
    pub fn listen_for(&self, site: &Site) -> Result<()> {
        listeners::listen_for(&self.0, site)
    }

    /// Closes every listener and connection, and returns when they are closed.
    pub fn stop(&self) {
        self.0.tasks.stop();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.stop();
    }
}
