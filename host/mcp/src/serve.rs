//! `serve`: the host behind streamable HTTP, for agents that each have a token.
//!
//! [`auth`] maps each request's token to an [`agents::Agent`]. An agent has one gate, and so one
//! Countersign session. Each of its MCP sessions is a [`session::HttpSession`], which does the work
//! of one `mcp` or `wrap` process.

mod agents;
mod auth;
mod blocking;
mod rejection;
mod routes;
mod session;
mod socket;
mod streams;

use std::fmt;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::{Listener, ListenerExt};
use countersign_consent::Result;
use countersign_consent::time::Seconds;
use countersign_disk::io_refusal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::{Address, http};
use agents::Agents;
use socket::Socket;

/// How long to wait at shutdown for the last responses to be written.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Serves until a signal arrives. `ready` is called with the bound address, which has the real port
/// if 0 was given.
pub fn serve(
    home: &Path,
    address: &Address,
    hold: Option<Seconds>,
    ready: impl FnOnce(&Address) -> Result<()>,
) -> Result<()> {
    let failed = |error| io_refusal(format!("cannot listen at {address}"), &error);
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM]).map_err(failed)?;
    let (runtime, agents) = (http::runtime()?, Agents::new(home, hold)?);
    let _inside = runtime.enter();
    let (stop, stopped) = oneshot::channel();
    let (serving, _socket) = match address {
        Address::Port(port) => {
            let bound = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, *port)));
            let listener = bound.map_err(failed)?;
            ready(&Address::Port(listener.local_addr().map_err(failed)?.port()))?;
            let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
            (spawn_server(listener, &agents, stopped), None)
        }
        Address::Socket(path) => {
            let (socket, listener) = Socket::bind(path).map_err(failed)?;
            ready(address)?;
            (spawn_server(listener, &agents, stopped), Some(socket))
        }
    };
    signals.forever().next();
    drop::<oneshot::Sender<()>>(stop);
    agents.shut_down();
    let _ = runtime.block_on(tokio::time::timeout(FLUSH_TIMEOUT, serving));
    Ok(())
}

fn spawn_server(
    listener: impl Listener<Addr: fmt::Debug>,
    agents: &Arc<Agents>,
    stopped: oneshot::Receiver<()>,
) -> JoinHandle<std::io::Result<()>> {
    let serving = axum::serve(listener, routes::router(agents.clone()));
    let stopped = async move { stopped.await.unwrap_or_default() };
    tokio::spawn(serving.with_graceful_shutdown(stopped).into_future())
}
