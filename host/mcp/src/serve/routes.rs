//! The only routes, `/mcp` and `/mcp/SERVER`, for both stateful and stateless MCP.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Path;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router, middleware, routing};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, ensure};
use futures_util::{StreamExt, stream};

use super::agents::{Agent, Agents, SessionKey};
use super::auth;
use super::blocking::run_blocking;
use super::rejection::{Rejection, json, unknown_session};
use super::session::{Exchange, HttpSession};
use super::streams::Outgoing;
use crate::client::unknown_method;
use crate::framing::{MAX_MESSAGE_BYTES, too_large};
use crate::http::{JSON, SESSION, VERSION, has_type};
use crate::message::{
    self, HEADER_MISMATCH, INVALID_PARAMS, Invalid, META_CAPABILITIES, META_VERSION,
    METHOD_NOT_FOUND, MISSING_CAPABILITY, Message, Request, STATEFUL_VERSIONS, STATELESS_VERSION,
    UNSUPPORTED_VERSION,
};

/// After this long with no answer, the response begins as a stream, so that it can be kept alive.
const STREAM_AFTER: Duration = Duration::from_secs(10);
/// Stateless requests may not use these methods, which would change a server that others share.
const STATEFUL_METHODS: [&str; 5] =
    ["initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];

type HttpResult<T = Response> = Result<T, Rejection>;

pub(super) fn router(agents: Arc<Agents>) -> Router {
    let endpoint = routing::post(post).get(get).delete(delete);
    let detail = "this host serves /mcp and /mcp/SERVER, and nothing else.";
    Router::new()
        .route("/mcp", endpoint.clone())
        .route("/mcp/{server}", endpoint)
        .fallback(move || async move { Rejection::from(Reason::MethodUnknown.because(detail)) })
        .layer(middleware::from_fn_with_state(agents, auth::authenticate))
}

/// Who has sent a request, to which endpoint, and with which headers.
struct HttpRequest {
    agent: Arc<Agent>,
    server: Option<String>,
    headers: HeaderMap,
}

/// A JSON-RPC request that has been handed to a session.
struct StartedRequest {
    exchange: Exchange,
    stateless: bool,
    /// The session that it opens, if it succeeds.
    opens: Option<SessionKey>,
}

async fn post(
    Extension(agent): Extension<Arc<Agent>>,
    server: Option<Path<String>>,
    headers: HeaderMap,
    body: Body,
) -> HttpResult {
    if !has_type(&headers, JSON) {
        let refusal = Reason::MessageInvalid.because(format!("the Content-Type must be {JSON}"));
        return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, refusal));
    }
    let bytes = read(body).await?;
    let http_request = HttpRequest::new(agent.clone(), server, headers);
    let Some(StartedRequest { mut exchange, stateless, opens }) =
        run_blocking(move || http_request.handle(&bytes)).await?
    else {
        return Ok(StatusCode::ACCEPTED.into_response());
    };
    let first = tokio::time::timeout(STREAM_AFTER, exchange.outgoing.recv()).await.ok().flatten();
    let has_failed = matches!(first, Some(Outgoing::Response(_, Some(_))));
    let mut response = match first {
        Some(Outgoing::Response(message, error)) => {
            json(status(error.filter(|_| stateless)), message)
        }
        first => events(first, exchange),
    };
    if let Some(key) = opens {
        if has_failed {
            agent.remove(&key).inspect(|session| session.end_in_background());
        } else if let Some(id) = key.session.and_then(|id| HeaderValue::try_from(id).ok()) {
            response.headers_mut().insert(SESSION, id);
        }
    }
    Ok(response)
}

async fn get(
    Extension(agent): Extension<Arc<Agent>>,
    server: Option<Path<String>>,
    headers: HeaderMap,
) -> HttpResult {
    let http_request = HttpRequest::new(agent, server, headers).require_session_id()?;
    Ok(events(None, run_blocking(move || Ok(http_request.session()?.listen()?)).await?))
}

async fn delete(
    Extension(agent): Extension<Arc<Agent>>,
    server: Option<Path<String>>,
    headers: HeaderMap,
) -> HttpResult {
    let http_request = HttpRequest::new(agent, server, headers).require_session_id()?;
    run_blocking(move || {
        http_request.agent.remove(&http_request.key()).ok_or_else(unknown_session)?.end();
        Ok(StatusCode::OK.into_response())
    })
    .await
}

impl HttpRequest {
    fn new(agent: Arc<Agent>, server: Option<Path<String>>, headers: HeaderMap) -> Self {
        Self { agent, server: server.map(|Path(name)| name), headers }
    }

    fn header(&self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.headers.get(name)?.as_bytes()).into_owned())
    }

    fn key(&self) -> SessionKey {
        SessionKey { server: self.server.clone(), session: self.header(SESSION) }
    }

    fn require_session_id(self) -> HttpResult<Self> {
        if self.headers.contains_key(SESSION) {
            return Ok(self);
        }
        let refusal =
            Reason::MessageInvalid.because("without an Mcp-Session-Id, only POST is allowed");
        Err(Rejection::new(StatusCode::METHOD_NOT_ALLOWED, refusal))
    }

    /// Handles the body of a POST. Returns `None` for a notification or a response, which get no
    /// reply.
    fn handle(&self, bytes: &[u8]) -> HttpResult<Option<StartedRequest>> {
        let is_stateless = self.header(VERSION).is_some_and(|version| version == STATELESS_VERSION);
        match message::parse(bytes)? {
            Message::Request(request) => {
                let (id, stateless) = (request.id.clone(), is_stateless || request.is_stateless());
                self.begin(request, stateless)
                    .map(Some)
                    .map_err(|rejection| rejection.with_id(Some(&id)))
            }
            // Stateless MCP has no session that a notification could refer to, so it is ignored.
            Message::Notification { method, .. }
                if is_stateless && method.starts_with("notifications/") =>
            {
                Ok(None)
            }
            other => Ok(self.session()?.receive(other).map(|()| None)?),
        }
    }

    fn begin(&self, request: Request, stateless: bool) -> HttpResult<StartedRequest> {
        let (session, opens) = if stateless {
            (self.stateless_session(&request)?, None)
        } else if request.method == "initialize" {
            let id = Digest::of(countersign_ledger::random::<32>()).hex();
            let key = SessionKey { session: Some(id), ..self.key() };
            (self.agent.find_or_open(&key)?, Some(key))
        } else {
            (self.session()?, None)
        };
        Ok(StartedRequest { exchange: session.request(request)?, stateless, opens })
    }

    fn session(&self) -> HttpResult<Arc<HttpSession>> {
        let detail = format!(
            "send `initialize` and then its Mcp-Session-Id, or speak MCP {STATELESS_VERSION}"
        );
        ensure!(self.headers.contains_key(SESSION), Reason::MessageInvalid, detail);
        if let Some(version) = self.header(VERSION) {
            ensure!(
                STATEFUL_VERSIONS.contains(&version.as_str()),
                Reason::MessageInvalid,
                format!("a session cannot be in MCP version {}", quoted(&version))
            );
        }
        Ok(self.agent.find(&self.key())?.ok_or_else(unknown_session)?)
    }

    /// Validates a stateless request, and returns the session that such requests share.
    fn stateless_session(&self, request: &Request) -> HttpResult<Arc<HttpSession>> {
        let reject =
            |code, refusal| Err(Rejection(status(Some(code)), Invalid::new(None, code, refusal)));
        let meta = |key| request.param("_meta")?.get(key);
        if meta(META_VERSION).and_then(Json::as_str).is_none()
            || !meta(META_CAPABILITIES).is_some_and(Json::is_object)
        {
            let detail = format!("`_meta` needs {META_VERSION} and {META_CAPABILITIES}");
            return Err(
                Invalid::new(None, INVALID_PARAMS, Reason::MessageInvalid.because(detail)).into()
            );
        }
        let session = self.agent.find_or_open(&SessionKey { session: None, ..self.key() })?;
        if let Some(header) = session.streams.mirrors.mismatch(&request.body, &self.headers) {
            let detail = format!("the header {header} does not match the request body");
            return reject(HEADER_MISMATCH, Reason::MessageInvalid.because(detail));
        }
        if STATEFUL_METHODS.contains(&request.method.as_str()) {
            return reject(METHOD_NOT_FOUND, unknown_method(&request.method));
        }
        Ok(session)
    }
}

/// The HTTP status that stateless MCP specifies for a JSON-RPC error code.
fn status(error: Option<i32>) -> StatusCode {
    match error {
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

/// Reads a request body. An oversized one is read on and discarded, up to four times the limit,
/// because a client that is still sending would not see the error.
async fn read(body: Body) -> HttpResult<Vec<u8>> {
    let (mut pieces, mut bytes, mut size) = (body.into_data_stream(), Vec::new(), 0);
    while size <= 4 * MAX_MESSAGE_BYTES
        && let Some(piece) = pieces.next().await
    {
        let piece =
            piece.map_err(|_| Reason::MessageInvalid.because("the request body ended early"))?;
        size += piece.len();
        if size <= MAX_MESSAGE_BYTES {
            bytes.extend_from_slice(&piece);
        }
    }
    if size > MAX_MESSAGE_BYTES { Err(too_large().into()) } else { Ok(bytes) }
}

fn events(first: Option<Outgoing>, exchange: Exchange) -> Response {
    let rest = stream::unfold(exchange, |mut exchange| async move {
        exchange.outgoing.recv().await.map(|outgoing| (outgoing, exchange))
    });
    let events = stream::iter(first).chain(rest).map(|outgoing| {
        let (Outgoing::Message(message) | Outgoing::Response(message, _)) = outgoing;
        Ok::<_, Infallible>(Event::default().data(message))
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}
