//! The loopback server that a browser comes back to after signing in.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use axum::routing::get;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Refusal, Result};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use url::{Origin, Url};

const SIGN_IN_TIME: Duration = Duration::from_secs(600);
/// How long the browser has to collect its page once the outcome is known.
const CLOSING_TIME: Duration = Duration::from_secs(1);

pub(crate) struct RedirectListener {
    listener: TcpListener,
    pub(crate) url: String,
}

/// What shows that a redirect belongs to this sign-in.
pub(crate) struct Expected {
    pub(crate) state: String,
    /// The origins of the authorization and token endpoints. An `iss` must lie on one of them.
    pub(crate) issuers: [Origin; 2],
}

struct Waiting {
    expected: Expected,
    outcome: mpsc::Sender<Result<String>>,
}

impl RedirectListener {
    pub(crate) fn bind(port: u16) -> Result<Self> {
        let bind = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            Ok(Self { url: format!("http://{}/", listener.local_addr()?), listener })
        };
        bind().map_err(|error: io::Error| failed(&format!("cannot listen on port {port}: {error}")))
    }

    /// The code from the first visit that brings the expected state. Any other visit changes nothing.
    pub(crate) fn wait_for_code(self, expected: Expected) -> Result<String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(cannot_serve)?.block_on(serve(self.listener, expected))
    }
}

async fn serve(listener: TcpListener, expected: Expected) -> Result<String> {
    let listener = tokio::net::TcpListener::from_std(listener).map_err(cannot_serve)?;
    let (outcome, mut outcomes) = mpsc::channel(1);
    let app =
        Router::new().route("/", get(visit)).with_state(Arc::new(Waiting { expected, outcome }));
    let (stop, stopped) = oneshot::channel::<()>();
    let server =
        axum::serve(listener, app).with_graceful_shutdown(async { stopped.await.unwrap_or(()) });
    let server = tokio::spawn(server.into_future());

    let first = timeout(SIGN_IN_TIME, outcomes.recv()).await;
    drop(stop);
    let _ = timeout(CLOSING_TIME, server).await;
    match first {
        Ok(Some(outcome)) => outcome,
        _ => Err(failed("the browser did not come back within 10 minutes")),
    }
}

async fn visit(
    State(waiting): State<Arc<Waiting>>,
    Query(fields): Query<HashMap<String, String>>,
) -> impl IntoResponse {
    let page = |status, text| (status, [(CACHE_CONTROL, "no-store")], text);
    // Digests are compared, so that the time taken says nothing about the state.
    if fields.get("state").map(Digest::of) != Some(Digest::of(&waiting.expected.state)) {
        return page(
            StatusCode::BAD_REQUEST,
            "This is not the sign-in that Countersign is waiting for.",
        );
    }
    let outcome = code_of(&fields, &waiting.expected);
    let text = match outcome {
        Ok(_) => "You can close this tab. Countersign goes on in the terminal.",
        Err(_) => "The account was not connected. The terminal says why.",
    };
    // This fails only if an earlier visit has already decided the outcome.
    let _ = waiting.outcome.try_send(outcome);
    page(StatusCode::OK, text)
}

fn code_of(fields: &HashMap<String, String>, expected: &Expected) -> Result<String> {
    // A code that another service issued must not be sent to this one's token endpoint (RFC 9207).
    if let Some(issuer) = fields.get("iss")
        && !Url::parse(issuer).is_ok_and(|url| expected.issuers.contains(&url.origin()))
    {
        let issuer = quoted(issuer);
        return Err(failed(&format!("the answer came from {issuer}, which is another service")));
    }
    fields.get("code").cloned().ok_or_else(|| {
        let why = fields.get("error").map_or("no code", String::as_str);
        failed(&format!("the service answered {}", quoted(why)))
    })
}

fn cannot_serve(error: io::Error) -> Refusal {
    failed(&format!("cannot wait for the browser: {error}"))
}

fn failed(why: &str) -> Refusal {
    Reason::SignInFailed.because(format!("{why}. Nothing was changed."))
}
