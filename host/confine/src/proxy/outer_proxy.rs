//! Going out through the proxy that the person's own environment names.

use std::io;

use countersign_consent::{Reason, Result, ensure};
use http_body_util::Empty;
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderMap, PROXY_AUTHORIZATION};
use hyper::{Request, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use super::destination::Destination;
use super::dial::{self, CONNECT_TIMEOUT, unreachable};
use super::tunnel::End;

/// What a connection will carry, which decides between `HTTPS_PROXY` and `HTTP_PROXY`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Traffic {
    Tunnel,
    Http,
}

pub(super) struct OuterProxy(Intercept);

impl OuterProxy {
    /// Loopback is never sent to a proxy, which might take it to mean its own machine.
    pub(super) fn choose(
        variables: &Matcher,
        destination: &Destination,
        traffic: Traffic,
    ) -> Result<Option<Self>> {
        if destination.site.is_loopback() {
            return Ok(None);
        }
        let scheme = if traffic == Traffic::Tunnel { "https" } else { "http" };
        let url = Uri::try_from(format!("{scheme}://{}/", destination.authority()));
        let url = url.map_err(|error| unreachable(destination, error))?;
        let Some(proxy) = variables.intercept(&url) else { return Ok(None) };
        ensure!(
            proxy.uri().scheme_str() == Some("http"),
            Reason::SiteUnreachable,
            "a run can go out only through a proxy whose URL starts with http://. The person can \
             name one in HTTPS_PROXY and HTTP_PROXY before they start the run."
        );
        Ok(Some(Self(proxy)))
    }

    pub(super) async fn open(&self, destination: &Destination, traffic: Traffic) -> Result<End> {
        let opening = async {
            let stream = self.connect().await?;
            match traffic {
                Traffic::Http => Ok(End::from(stream)),
                Traffic::Tunnel => self.tunnel(stream, destination).await,
            }
        };
        let opened = timeout(CONNECT_TIMEOUT, opening).await;
        opened.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error: io::Error| {
            unreachable(destination, format!("the person's own proxy failed: {error}"))
        })
    }

    pub(super) fn authorize(&self, headers: &mut HeaderMap) {
        if let Some(credential) = self.0.basic_auth() {
            headers.insert(PROXY_AUTHORIZATION, credential.clone());
        }
    }

    async fn connect(&self) -> io::Result<TcpStream> {
        let url = self.0.uri();
        let name = format!("{}:{}", url.host().unwrap_or_default(), url.port_u16().unwrap_or(80));
        let addresses: Vec<_> = lookup_host(name).await?.collect();
        dial::connect(&addresses).await
    }

    async fn tunnel(&self, stream: TcpStream, destination: &Destination) -> io::Result<End> {
        let authority = destination.authority();
        let request = Request::connect(&authority).header(HOST, &authority);
        let mut request = request.body(Empty::<Bytes>::new()).map_err(io::Error::other)?;
        self.authorize(request.headers_mut());
        let (mut sender, connection) =
            http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        let asking = async {
            let response = sender.send_request(request).await.map_err(io::Error::other)?;
            if !response.status().is_success() {
                return Err(io::Error::other(format!("it answered {}", response.status())));
            }
            End::upgraded(hyper::upgrade::on(response)).await
        };
        let driving = async { connection.with_upgrades().await.map_err(io::Error::other) };
        Ok(tokio::try_join!(asking, driving)?.0)
    }
}
