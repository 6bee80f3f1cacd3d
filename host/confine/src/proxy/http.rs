//! Serving one connection to the proxy's own port: CONNECT, and plain requests for whole URLs.

use std::sync::Arc;
use std::time::Duration;

use countersign_consent::Refusal;
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::EXPECT;
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::destination::Destination;
use super::failure::Failure;
use super::forward::Upstream;
use super::listeners::listen_if_wanted;
use super::outer_proxy::Traffic;
use super::route::{Link, Router, duplicate};
use super::tasks::Slot;
use super::tunnel::{self, End};

const DISCARD_TIMEOUT: Duration = Duration::from_secs(2);

type Answer = Response<Either<Incoming, Full<Bytes>>>;

struct Connection {
    router: Arc<Router>,
    watched: TcpStream,
    slot: Slot,
    /// What the last plain request used, in case the next one is for the same destination.
    last_upstream: Mutex<Option<Upstream>>,
}

pub(super) async fn serve(router: Arc<Router>, stream: TcpStream, slot: Slot) {
    let Ok(watched) = duplicate(&stream) else { return };
    let connection =
        Arc::new(Connection { router, watched, slot, last_upstream: Mutex::default() });
    let service = service_fn(move |request| connection.clone().answer(request));
    let mut server = Builder::new();
    server.preserve_header_case(true).auto_date_header(false);
    let _ = server.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}

impl Connection {
    /// An error closes the connection with no answer.
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Answer, Refusal> {
        if request.method() == Method::CONNECT {
            return Ok(self.tunnel(request).await.unwrap_or_else(explain));
        }
        let destination = match Destination::of_url(request.uri()) {
            Ok(destination) => destination,
            Err(refusal) => return Ok(refuse(request, refusal.into()).await),
        };
        let last = self.last_upstream.lock().take();
        if let Some(mut upstream) = last
            && upstream.can_carry(&destination).await
        {
            // A server may close an idle connection just as a request is sent. Clients try again when
            // they see that happen, and not when they get a status.
            return self.send(upstream, request).await;
        }
        match self.open_upstream(destination).await {
            Ok(upstream) => {
                let sent = self.send(upstream, request).await;
                Ok(sent.unwrap_or_else(|refusal| explain(refusal.into())))
            }
            Err(failure) => Ok(refuse(request, failure).await),
        }
    }

    async fn tunnel(&self, request: Request<Incoming>) -> Result<Answer, Failure> {
        let destination = Destination::of_tunnel(request.uri())?;
        let Link { server, permit, .. } = self.open(&destination, Traffic::Tunnel).await?;
        let (router, slot, is_inside) = (self.router.clone(), self.slot.clone(), permit.is_none());
        let upgrade = hyper::upgrade::on(request);
        self.router.spawn_under(permit, async move {
            let Ok(client) = End::upgraded(upgrade).await else { return };
            if is_inside {
                tunnel::carry(client, server).await;
            } else if let Err(refusal) = tunnel::carry_to(&destination.site, client, server).await {
                router.note_if_refused(&destination.site, &refusal);
            }
            drop(slot);
        });
        Ok(Response::new(Either::Right(Full::default())))
    }

    async fn open(&self, destination: &Destination, traffic: Traffic) -> Result<Link, Failure> {
        let link = self.router.open(destination, traffic, &self.watched).await?;
        listen_if_wanted(&self.router, &destination.site, &link).await;
        Ok(link)
    }

    async fn open_upstream(&self, destination: Destination) -> Result<Upstream, Failure> {
        let link = self.open(&destination, Traffic::Http).await?;
        Ok(Upstream::new(self.router.clone(), destination, link, self.slot.clone()).await?)
    }

    async fn send(
        &self,
        mut upstream: Upstream,
        request: Request<Incoming>,
    ) -> Result<Answer, Refusal> {
        let response = upstream.send(request).await?;
        *self.last_upstream.lock() = Some(upstream);
        Ok(response.map(Either::Left))
    }
}

/// Reads the body first, since a client whose upload is cut off reports that and not the answer.
async fn refuse(request: Request<Incoming>, failure: Failure) -> Answer {
    if !request.headers().contains_key(EXPECT) {
        let mut body = request.into_body();
        let discarding = async { while let Some(Ok(_)) = body.frame().await {} };
        let _ = timeout(DISCARD_TIMEOUT, discarding).await;
    }
    explain(failure)
}

fn explain(failure: Failure) -> Answer {
    failure.response().map(Either::Right)
}
