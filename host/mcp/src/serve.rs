//! `serve`: the host behind streamable HTTP, for agents that each have a token.
//!
//! A request passes the [`auth`], which names its [`agents::Agent`]. Each agent has one gate, and so one
//! session. Each of its conversations is a [`lane::HttpSession`], which does what one `mcp` or `wrap` process does.

mod agents;
mod auth;
mod lane;
mod rejection;
mod routes;
mod socket;
mod streams;

use std::fmt;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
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

use crate::http;
use agents::Agents;
use socket::Socket;

/// How long the last answers get to be written.
const FLUSH: Duration = Duration::from_secs(1);

/// Where `serve` listens. There is no way to name another machine.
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

/// Serves until a signal comes. `ready` is told the address, with the port that was picked for 0.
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
            (answer(listener, &agents, stopped), None)
        }
        Address::Socket(path) => {
            let (socket, listener) = Socket::bind(path).map_err(failed)?;
            ready(address)?;
            (answer(listener, &agents, stopped), Some(socket))
        }
    };
    signals.forever().next();
    drop::<oneshot::Sender<()>>(stop);
    agents.shut_down();
    let _ = runtime.block_on(tokio::time::timeout(FLUSH, serving));
    Ok(())
}

fn answer(
    listener: impl Listener<Addr: fmt::Debug>,
    agents: &Arc<Agents>,
    stopped: oneshot::Receiver<()>,
) -> JoinHandle<std::io::Result<()>> {
    let serving = axum::serve(listener, routes::router(agents.clone()));
    let stopped = async move { stopped.await.unwrap_or_default() };
    tokio::spawn(serving.with_graceful_shutdown(stopped).into_future())
}
