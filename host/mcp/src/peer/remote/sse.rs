//! The HTTP+SSE transport of 2024. One stream carries all that the server sends, and its first event
//! names the address to which messages are posted. The session ends with that stream.

use std::sync::Arc;
use std::time::Duration;

use countersign_consent::remote::{Transport, address};
use countersign_consent::{Delivery, Json, Reason, Reply};
use reqwest::StatusCode;
use reqwest::header::ACCEPT;
use tokio::time::timeout;
use url::Url;

use super::Connection;
use super::event_stream::{EventStream, is_stream, message_of};
use crate::http::EVENTS;
use crate::message::{HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION, method_of};

/// How long an open stream may take to name its endpoint.
const ENDPOINT_TIMEOUT: Duration = Duration::from_secs(15);

enum OpenError {
    /// The server does not speak this transport.
    NotOffered,
    Failed(Delivery),
}

impl Connection {
    pub(super) fn speaks_sse(&self) -> bool {
        self.endpoint.remote.transport == Some(Transport::Sse) || self.sse_endpoint.initialized()
    }

    /// Posts a request. Its response arrives on the stream.
    pub(super) async fn post_over_sse(self: &Arc<Self>, request: &Json) -> Result<(), Delivery> {
        // This transport is older than the probe, which makes some of its servers end the session.
        if method_of(request) == Some("server/discover") {
            return Err(Delivery::NotSent(
                self.unavailable("speaks only the stateful form of MCP"),
            ));
        }
        self.open_stream().await.map_err(|error| match error {
            OpenError::NotOffered => Delivery::NotSent(Reason::UpstreamInvalid.because(format!(
                "{} does not offer the SSE transport. Check its URL and its `transport`.",
                self.endpoint
            ))),
            OpenError::Failed(delivery) => delivery,
        })?;
        let response = self.post_authorized(request).await?;
        if response.status().is_success() {
            Ok(())
        } else {
            Err(self.failure(request, response).await)
        }
    }

    /// Tries this transport if the way that `initialize` failed over streamable HTTP calls for that.
    pub(super) async fn fall_back_to_sse(
        self: &Arc<Self>,
        request: &Json,
        status: StatusCode,
        failure: Delivery,
    ) -> Result<(), Delivery> {
        let may_be_old = method_of(request) == Some("initialize")
            && matches!(status.as_u16(), 400 | 404 | 405)
            && self.endpoint.remote.transport.is_none()
            && self.endpoint.serve.is_none()
            && !is_from_stateless_server(&failure);
        if !may_be_old {
            return Err(failure);
        }
        match self.open_stream().await {
            Ok(()) => self.post_over_sse(request).await,
            Err(OpenError::NotOffered) => Err(failure),
            Err(OpenError::Failed(delivery)) => Err(delivery),
        }
    }

    async fn open_stream(self: &Arc<Self>) -> Result<(), OpenError> {
        self.sse_endpoint.get_or_try_init(|| self.connect_stream()).await.map(drop)
    }

    async fn connect_stream(self: &Arc<Self>) -> Result<Url, OpenError> {
        let get = || self.client.get(&self.endpoint.remote.url).header(ACCEPT, EVENTS);
        // No call has been posted yet, whatever became of this request.
        let response = self.send_authorized(get).await.map_err(|delivery| match delivery {
            Delivery::Lost(why) => OpenError::Failed(Delivery::NotSent(why)),
            other => OpenError::Failed(other),
        })?;
        let failed = |refusal| OpenError::Failed(Delivery::NotSent(refusal));
        if let Some(refusal) = self.lack_of_authority(&response).await {
            return Err(failed(refusal));
        }
        if response.status().is_server_error() || response.status() == StatusCode::TOO_MANY_REQUESTS
        {
            return Err(failed(self.unavailable(&format!("answered {}", response.status()))));
        }
        if !is_stream(&response) {
            return Err(OpenError::NotOffered);
        }
        let (stream_url, mut events) = (response.url().clone(), EventStream::new(response));
        let named = timeout(ENDPOINT_TIMEOUT, named_endpoint(&mut events)).await;
        let named = named.ok().flatten().ok_or(OpenError::NotOffered)?;
        // The headers and the token go with every message, so the server may not send them elsewhere.
        let endpoint =
            stream_url.join(named.trim()).ok().and_then(|url| address(url.as_str()).ok());
        let endpoint =
            endpoint.filter(|url| url.origin() == stream_url.origin()).ok_or_else(|| {
                failed(Reason::UpstreamInvalid.because(format!(
                "{} wants its messages posted to another origin, so none was sent. Check its URL.",
                self.endpoint
            )))
            })?;
        self.spawn(self.clone().read_session(events));
        Ok(endpoint)
    }

    /// A lost stream cannot be resumed. Closing fails the open calls, and the next one starts afresh.
    async fn read_session(self: Arc<Self>, mut events: EventStream) {
        while let Ok(Some(event)) = events.next().await {
            if let Some(text) = message_of(event) {
                self.dispatch(&text, None).await;
            }
        }
        self.closed.send_replace(true);
    }
}

async fn named_endpoint(events: &mut EventStream) -> Option<String> {
    loop {
        let event = events.next().await.ok()??;
        if event.event.as_deref() == Some("endpoint") {
            return event.data;
        }
    }
}

fn is_from_stateless_server(failure: &Delivery) -> bool {
    let Delivery::Answered(Reply::Error(error)) = failure else { return false };
    let code = Json::parse(error).ok().and_then(|error| error.get("code")?.text().parse().ok());
    matches!(code, Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION))
}
