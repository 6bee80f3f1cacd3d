//! Taking a destination to a connection: inside the sandbox if it is there, and otherwise past the
//! gatekeeper.

use std::collections::HashSet;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use countersign_consent::site::Site;
use countersign_consent::{Reason, Refusal, Result};
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::destination::Destination;
use super::dial::{self, unreachable};
use super::failure::Failure;
use super::gatekeeper::{Client, Gatekeeper, Permit};
use super::outer_proxy::{OuterProxy, Traffic};
use super::ports::{PORT, is_listening_outside, is_published};
use super::tasks::{Tasks, failed};
use super::tunnel::End;
use crate::sandbox::Sandbox;

/// Behind a proxy, outside names often cannot be looked up at all, so that is not waited for long.
const LOOKUP_BEHIND_PROXY: Duration = Duration::from_secs(2);

pub(super) struct Router {
    pub(super) tasks: Tasks,
    sandbox: Arc<Sandbox>,
    gatekeeper: Arc<dyn Gatekeeper>,
    proxy_variables: Matcher,
    /// Where the proxy itself listens inside the sandbox.
    own_addresses: Mutex<HashSet<SocketAddr>>,
}

/// An open connection towards a destination.
pub(super) struct Link {
    pub(super) server: End,
    /// A connection that stays inside the sandbox needs none.
    pub(super) permit: Option<Arc<Permit>>,
    /// Set if the other end is the person's own proxy.
    pub(super) outer_proxy: Option<OuterProxy>,
}

impl Router {
    pub(super) fn new(sandbox: Arc<Sandbox>, gatekeeper: Arc<dyn Gatekeeper>) -> Result<Self> {
        Ok(Self {
            tasks: Tasks::new()?,
            sandbox,
            gatekeeper,
            proxy_variables: Matcher::from_env(),
            own_addresses: Mutex::default(),
        })
    }

    pub(super) fn listen_inside(&self, address: SocketAddr) -> Result<TcpListener> {
        let mut own_addresses = self.own_addresses.lock();
        let listener = self.sandbox.listen(address)?;
        own_addresses.insert(address);
        Ok(listener)
    }

    pub(super) fn listens_at(&self, address: &SocketAddr) -> bool {
        self.own_addresses.lock().contains(address)
    }

    /// Connects to a server that a program in the sandbox has started, if there is one.
    pub(super) async fn connect_inside(
        self: &Arc<Self>,
        mut addresses: Vec<SocketAddr>,
    ) -> Result<Option<TcpStream>> {
        let router = self.clone();
        let connecting = move || {
            addresses.retain(|address| !router.listens_at(address));
            addresses.into_iter().find_map(|address| router.sandbox.connect(address).ok())
        };
        self.tasks.blocking(connecting).await?.map(dial::adopt).transpose().map_err(failed)
    }

    /// `client` is only watched, to learn when the program gives up.
    pub(super) async fn open(
        self: &Arc<Self>,
        destination: &Destination,
        traffic: Traffic,
        client: &TcpStream,
    ) -> Result<Link, Failure> {
        if destination.site.is_loopback() {
            if let Some(stream) = self.connect_inside(destination.addresses_inside()).await? {
                return Ok(Link { server: stream.into(), permit: None, outer_proxy: None });
            }
            // A program that polls its own server while that starts should not make a request.
            if !self.may_be_outside(destination).await? {
                return Err(unreachable(destination, "nothing is listening there").into());
            }
        }
        self.open_outside(destination, traffic, client).await
    }

    pub(super) async fn open_outside(
        &self,
        destination: &Destination,
        traffic: Traffic,
        client: &TcpStream,
    ) -> Result<Link, Failure> {
        let permit = self.admit(&destination.site, client).await?;
        let link = self.dial(destination, traffic, permit).await;
        Ok(link.inspect_err(|refusal| self.note_if_refused(&destination.site, refusal))?)
    }

    async fn may_be_outside(self: &Arc<Self>, destination: &Destination) -> Result<bool> {
        if destination.port == PORT || is_published(destination.port) {
            return Ok(false);
        }
        let (router, addresses) = (self.clone(), destination.known_addresses());
        let looking = move || {
            let is_signed = addresses.iter().any(|address| router.listens_at(address));
            is_signed || is_listening_outside(&addresses)
        };
        self.tasks.blocking(looking).await
    }

    async fn admit(&self, site: &Site, socket: &TcpStream) -> Result<Arc<Permit>, Failure> {
        let client = LeavesOnDrop(Arc::default());
        let (gatekeeper, site, watched) = (self.gatekeeper.clone(), site.clone(), client.0.clone());
        let decision = self.tasks.blocking(move || gatekeeper.admit(&site, &watched));
        tokio::pin!(decision);
        tokio::select! {
            decided = &mut decision => return Ok(decided??),
            () = has_closed(socket) => client.0.leave(),
        }
        // The program may have closed only its sending half, and still want an answer.
        Ok(decision.await??)
    }

    async fn dial(
        &self,
        destination: &Destination,
        traffic: Traffic,
        permit: Arc<Permit>,
    ) -> Result<Link> {
        let outer_proxy = OuterProxy::choose(&self.proxy_variables, destination, traffic)?;
        let lookup = dial::resolve(destination, &*self.gatekeeper);
        let server = if let Some(proxy) = &outer_proxy {
            // That proxy does its own lookup. A name that is seen from here to lead to a closed
            // address is not handed to it.
            if let Ok(Err(refusal)) = timeout(LOOKUP_BEHIND_PROXY, lookup).await
                && refusal.reason == Reason::AddressRefused
            {
                return Err(refusal);
            }
            proxy.open(destination, traffic).await?
        } else {
            let addresses = lookup.await?;
            dial::connect(&addresses).await.map_err(|error| unreachable(destination, error))?.into()
        };
        Ok(Link { server, permit: Some(permit), outer_proxy })
    }

    /// Tells the gatekeeper of a refusal that the proxy has made. A site that is merely down is not one.
    pub(super) fn note_if_refused(&self, site: &Site, refusal: &Refusal) {
        if refusal.reason == Reason::AddressRefused {
            tokio::task::block_in_place(|| self.gatekeeper.note_refusal(site, refusal));
        }
    }

    /// Runs a task until it ends, the proxy stops, or the permit is revoked.
    pub(super) fn spawn_under(
        &self,
        permit: Option<Arc<Permit>>,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        match permit {
            Some(permit) => self.tasks.spawn(async move {
                permit.revoked.run_until_cancelled(task).await;
            }),
            None => self.tasks.spawn(task),
        }
    }
}

/// Nobody waits for a decision once the task that asked for it has gone.
struct LeavesOnDrop(Arc<Client>);

impl Drop for LeavesOnDrop {
    fn drop(&mut self) {
        self.0.leave();
    }
}

/// Waits until the peer stops sending, without reading what it has sent. This makes the runtime forget
/// that `socket` has data, so reading must be done through another descriptor.
async fn has_closed(socket: &TcpStream) {
    while socket.ready(Interest::READABLE).await.is_ok_and(|ready| !ready.is_read_closed()) {
        let _ = socket
            .try_io(Interest::READABLE, || Err::<(), _>(std::io::ErrorKind::WouldBlock.into()));
    }
}

/// A second descriptor for a client's socket, for [`Router::open`] to watch.
pub(super) fn duplicate(stream: &TcpStream) -> std::io::Result<TcpStream> {
    TcpStream::from_std(rustix::io::fcntl_dupfd_cloexec(stream, 0)?.into())
}
