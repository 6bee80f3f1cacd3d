//! `/mcp` and `/mcp/SERVER`, in both generations of streamable HTTP. There is no other route.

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

use super::agents::{Agent, Agents, Key, unknown_session};
use super::auth;
use super::lane::{Exchange, HttpSession};
use super::rejection::{Rejection, json};
use super::streams::Said;
use crate::client::unknown_method;
use crate::framing::{MAX_MESSAGE_BYTES, too_large};
use crate::http::{JSON, SESSION, VERSION, has_type};
use crate::message::{
    self, HEADER_MISMATCH, INVALID_PARAMS, Invalid, META_CAPABILITIES, META_VERSION,
    METHOD_NOT_FOUND, MISSING_CAPABILITY, Message, Request, STATEFUL_VERSIONS, STATELESS_VERSION,
    UNSUPPORTED_VERSION,
};

/// After this long with no answer, the response begins as a stream, so that it can be kept alive.
const QUIET: Duration = Duration::from_secs(10);
/// These would change a server for every request that shares it.
const STATEFUL_METHODS: [&str; 5] =
    ["initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];

type Handled<T = Response> = Result<T, Rejection>;

pub(super) fn router(agents: Arc<Agents>) -> Router {
    let endpoint = routing::post(post).get(get).delete(delete);
    let detail = "this host serves /mcp and /mcp/SERVER, and nothing else.";
    Router::new()
        .route("/mcp", endpoint.clone())
        .route("/mcp/{server}", endpoint)
        .fallback(move || async move { Rejection::from(Reason::MethodUnknown.because(detail)) })
        .layer(middleware::from_fn_with_state(agents, auth::admit))
}

/// Runs what may wait for the store or a pipe.
pub(super) async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Handled<T> + Send + 'static,
) -> Handled<T> {
    let bug = |_| Reason::IoFailed.because("Countersign hit a bug of its own; see its stderr");
    tokio::task::spawn_blocking(work).await.map_err(bug)?
}

/// Who has sent a request, to which endpoint, and with which headers.
struct Visit {
    agent: Arc<Agent>,
    server: Option<String>,
    headers: HeaderMap,
}

/// A request that is under way.
struct Begun {
    exchange: Exchange,
    stateless: bool,
    /// The session that it opens, if it succeeds.
    opens: Option<Key>,
}

async fn post(
    Extension(agent): Extension<Arc<Agent>>,
    server: Option<Path<String>>,
    headers: HeaderMap,
    body: Body,
) -> Handled {
    if !has_type(&headers, JSON) {
        let refusal = Reason::MessageInvalid.because(format!("the Content-Type must be {JSON}"));
        return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, refusal));
    }
    let bytes = read(body).await?;
    let visit = Visit::new(agent.clone(), server, headers);
    let Some(Begun { mut exchange, stateless, opens }) = aside(move || visit.take(&bytes)).await?
    else {
        return Ok(StatusCode::ACCEPTED.into_response());
    };
    let first = tokio::time::timeout(QUIET, exchange.said.recv()).await.ok().flatten();
    let has_failed = matches!(first, Some(Said::Answer(_, Some(_))));
    let mut response = match first {
        Some(Said::Answer(message, error)) => json(status(error.filter(|_| stateless)), message),
        first => events(first, exchange),
    };
    if let Some(key) = opens {
        if has_failed {
            agent.remove(&key).inspect(|lane| lane.end_soon());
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
) -> Handled {
    let visit = Visit::new(agent, server, headers).in_a_session()?;
    Ok(events(None, aside(move || Ok(visit.session()?.listen()?)).await?))
}

async fn delete(
    Extension(agent): Extension<Arc<Agent>>,
    server: Option<Path<String>>,
    headers: HeaderMap,
) -> Handled {
    let visit = Visit::new(agent, server, headers).in_a_session()?;
    aside(move || {
        visit.agent.remove(&visit.key()).ok_or_else(unknown_session)?.end();
        Ok(StatusCode::OK.into_response())
    })
    .await
}

impl Visit {
    fn new(agent: Arc<Agent>, server: Option<Path<String>>, headers: HeaderMap) -> Self {
        Self { agent, server: server.map(|Path(name)| name), headers }
    }

    fn header(&self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.headers.get(name)?.as_bytes()).into_owned())
    }

    fn key(&self) -> Key {
        Key { server: self.server.clone(), session: self.header(SESSION) }
    }

    fn in_a_session(self) -> Handled<Self> {
        if self.headers.contains_key(SESSION) {
            return Ok(self);
        }
        let refusal =
            Reason::MessageInvalid.because("without an Mcp-Session-Id, only POST is taken");
        Err(Rejection::new(StatusCode::METHOD_NOT_ALLOWED, refusal))
    }

    /// None for a message that gets no answer.
    fn take(&self, bytes: &[u8]) -> Handled<Option<Begun>> {
        let says_stateless =
            self.header(VERSION).is_some_and(|version| version == STATELESS_VERSION);
        match message::parse(bytes)? {
            Message::Request(request) => {
                let (id, stateless) =
                    (request.id.clone(), says_stateless || request.is_stateless());
                self.begin(request, stateless)
                    .map(Some)
                    .map_err(|rejection| rejection.of(Some(&id)))
            }
            // In that generation there is nothing that one could be about.
            Message::Notification { method, .. }
                if says_stateless && method.starts_with("notifications/") =>
            {
                Ok(None)
            }
            other => Ok(self.session()?.tell(other).map(|()| None)?),
        }
    }

    fn begin(&self, request: Request, stateless: bool) -> Handled<Begun> {
        let (lane, opens) = if stateless {
            (self.shared_lane(&request)?, None)
        } else if request.method == "initialize" {
            let id = Digest::of(countersign_ledger::random::<32>()).hex();
            let key = Key { session: Some(id), ..self.key() };
            (self.agent.find_or_open(&key)?, Some(key))
        } else {
            (self.session()?, None)
        };
        Ok(Begun { exchange: lane.ask(request)?, stateless, opens })
    }

    fn session(&self) -> Handled<Arc<HttpSession>> {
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

    /// The lane for a stateless request, if that is in order.
    fn shared_lane(&self, request: &Request) -> Handled<Arc<HttpSession>> {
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
        let lane = self.agent.find_or_open(&Key { session: None, ..self.key() })?;
        if let Some(header) = lane.streams.mirrors.mismatch(&request.body, &self.headers) {
            let detail = format!("the header {header} must say what the body says");
            return reject(HEADER_MISMATCH, Reason::MessageInvalid.because(detail));
        }
        if STATEFUL_METHODS.contains(&request.method.as_str()) {
            return reject(METHOD_NOT_FOUND, unknown_method(&request.method));
        }
        Ok(lane)
    }
}

/// The stateless generation has a status for some errors.
fn status(error: Option<i32>) -> StatusCode {
    match error {
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

/// Some way past the limit is read and dropped, since a client that is still sending hears no answer.
async fn read(body: Body) -> Handled<Vec<u8>> {
    let (mut pieces, mut bytes, mut size) = (body.into_data_stream(), Vec::new(), 0);
    while size <= 4 * MAX_MESSAGE_BYTES
        && let Some(piece) = pieces.next().await
    {
        let piece = piece.map_err(|_| Reason::MessageInvalid.because("the body broke off"))?;
        size += piece.len();
        if size <= MAX_MESSAGE_BYTES {
            bytes.extend_from_slice(&piece);
        }
    }
    if size > MAX_MESSAGE_BYTES { Err(too_large().into()) } else { Ok(bytes) }
}

fn events(first: Option<Said>, exchange: Exchange) -> Response {
    let rest = stream::unfold(exchange, |mut exchange| async move {
        exchange.said.recv().await.map(|said| (said, exchange))
    });
    let events = stream::iter(first).chain(rest).map(|said| {
        let (Said::Aside(message) | Said::Answer(message, _)) = said;
        Ok::<_, Infallible>(Event::default().data(message))
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}
