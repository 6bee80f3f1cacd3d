//! Passing plain HTTP requests on to one destination. Bodies stream through as they come.

use std::sync::Arc;

use countersign_consent::Result;
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::header::{HOST, HeaderValue};
use hyper::{Request, Response, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;

use super::destination::Destination;
use super::dial::unreachable;
use super::gatekeeper::Permit;
use super::headers;
use super::outer_proxy::OuterProxy;
use super::route::{Link, Router};
use super::tasks::{Slot, failed};
use super::tunnel::{self, End};

/// An HTTP connection to a server.
pub(super) struct Upstream {
    router: Arc<Router>,
    destination: Destination,
    sender: SendRequest<Incoming>,
    permit: Option<Arc<Permit>>,
    outer_proxy: Option<OuterProxy>,
    slot: Slot,
}

impl Upstream {
    pub(super) async fn new(
        router: Arc<Router>,
        destination: Destination,
        link: Link,
        slot: Slot,
    ) -> Result<Self> {
        let Link { server, permit, outer_proxy } = link;
        let handshake =
            Builder::new().preserve_header_case(true).handshake(TokioIo::new(server.stream));
        let (sender, connection) = handshake.await.map_err(failed)?;
        router.spawn_under(permit.clone(), async move {
            let _ = connection.with_upgrades().await;
        });
        Ok(Self { router, destination, sender, permit, outer_proxy, slot })
    }

    /// Whether it is still open, and was admitted for this very destination.
    pub(super) async fn can_carry(&mut self, destination: &Destination) -> bool {
        self.destination == *destination && self.sender.ready().await.is_ok()
    }

    pub(super) async fn send(
        &mut self,
        mut request: Request<Incoming>,
    ) -> Result<Response<Incoming>> {
        let wants_websocket = headers::upgrades_to_websocket(request.headers());
        let client = wants_websocket.then(|| hyper::upgrade::on(&mut request));
        self.rewrite(&mut request, wants_websocket)?;
        let response = self.sender.send_request(request).await;
        let mut response = response.map_err(|error| unreachable(&self.destination, error))?;
        *response.version_mut() = Version::HTTP_11;
        headers::remove_hop_by_hop(response.headers_mut());
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Ok(response);
        }

        let unasked = || unreachable(&self.destination, "it switched protocols unasked");
        let (client, server) = (client.ok_or_else(unasked)?, hyper::upgrade::on(&mut response));
        headers::set_websocket_upgrade(response.headers_mut());
        let slot = self.slot.clone();
        self.router.spawn_under(self.permit.clone(), async move {
            if let Ok((client, server)) =
                tokio::try_join!(End::upgraded(client), End::upgraded(server))
            {
                tunnel::carry(client, server).await;
            }
            drop(slot);
        });
        Ok(response)
    }

    fn rewrite(&self, request: &mut Request<Incoming>, wants_websocket: bool) -> Result<()> {
        let url = request.uri().clone();
        let authority = url.authority().map_or("", |authority| authority.as_str());
        let authority = HeaderValue::from_str(authority).map_err(failed)?;
        let fields = request.headers_mut();
        headers::remove_hop_by_hop(fields);
        if wants_websocket {
            headers::set_websocket_upgrade(fields);
        }
        // A server inside the sandbox is the agent's own, and may be tried with any `Host`.
        if self.permit.is_some() {
            headers::pin_host(fields, &self.destination.site, authority);
        } else {
            fields.entry(HOST).or_insert(authority);
        }

        let mut target = url.path().to_owned();
        if let Some(query) = url.query() {
            target = format!("{target}?{query}");
        }
        if let Some(proxy) = &self.outer_proxy {
            proxy.authorize(fields);
            target = format!("http://{}{target}", self.destination.authority());
        }
        *request.uri_mut() = Uri::try_from(target).map_err(failed)?;
        *request.version_mut() = Version::HTTP_11;
        Ok(())
    }
}
