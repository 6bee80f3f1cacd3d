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
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Refusal, Result};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use url::{Origin, Url};

const SIGN_IN_TIME: Duration = Duration::from_secs(600);
/// How long the browser has to collect its page once the outcome is known.
const CLOSING_TIME: Duration = Duration::from_secs(1);
const WRONG_STATE: &str = "This is not the sign-in that Countersign is waiting for.";

pub(crate) struct RedirectListener {
    listener: TcpListener,
    pub(crate) url: String,
}

/// What shows that a redirect belongs to this sign-in.
pub(crate) struct Expected {
    pub(crate) state: String,
    pub(crate) issuer: Issuer,
    /// The service's page, to which `/start` sends a browser that has the state.
    pub(crate) link: String,
}

/// What the redirect's `iss` must be (RFC 9207).
pub(crate) enum Issuer {
    /// If there is one, it lies on the origin of the authorization or the token endpoint.
    OnOrigins([Origin; 2]),
    Exactly {
        name: String,
        is_required: bool,
    },
}

pub(crate) struct Answer {
    pub(crate) code: String,
    pub(crate) issuer: Option<String>,
}

struct Waiting {
    expected: Expected,
    outcome: mpsc::Sender<Result<Answer>>,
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
    pub(crate) fn wait_for_code(self, expected: Expected) -> Result<Answer> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(cannot_serve)?.block_on(serve(self.listener, expected))
    }
}

async fn serve(listener: TcpListener, expected: Expected) -> Result<Answer> {
    let listener = tokio::net::TcpListener::from_std(listener).map_err(cannot_serve)?;
    let (outcome, mut outcomes) = mpsc::channel(1);
    let app = Router::new()
        .route("/", get(visit))
        .route("/callback", get(visit))
        .route("/start", get(start))
        .with_state(Arc::new(Waiting { expected, outcome }));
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

fn lacks_state(fields: &HashMap<String, String>, waiting: &Waiting) -> bool {
    // Digests are compared, so that the time taken says nothing about the state.
    fields.get("state").map(Digest::of) != Some(Digest::of(&waiting.expected.state))
}

async fn start(
    State(waiting): State<Arc<Waiting>>,
    Query(fields): Query<HashMap<String, String>>,
) -> Result<Redirect, (StatusCode, &'static str)> {
    if lacks_state(&fields, &waiting) {
        return Err((StatusCode::BAD_REQUEST, WRONG_STATE));
    }
    Ok(Redirect::to(&waiting.expected.link))
}

async fn visit(
    State(waiting): State<Arc<Waiting>>,
    Query(fields): Query<HashMap<String, String>>,
) -> impl IntoResponse {
    let page = |status, text| (status, [(CACHE_CONTROL, "no-store")], text);
    if lacks_state(&fields, &waiting) {
        return page(StatusCode::BAD_REQUEST, WRONG_STATE);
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

fn code_of(fields: &HashMap<String, String>, expected: &Expected) -> Result<Answer> {
    // A code that another service issued must not be sent to this one's token endpoint (RFC 9207).
    let issuer = fields.get("iss").cloned();
    let is_from_service = match (&expected.issuer, &issuer) {
        (Issuer::OnOrigins(origins), Some(issuer)) => {
            Url::parse(issuer).is_ok_and(|url| origins.contains(&url.origin()))
        }
        (Issuer::Exactly { name, .. }, Some(issuer)) => name == issuer,
        (Issuer::Exactly { is_required, .. }, None) => !is_required,
        (Issuer::OnOrigins(_), None) => true,
    };
    if !is_from_service {
        return Err(failed(&match issuer.as_deref().map(quoted) {
            Some(issuer) => format!("the answer came from {issuer}, which is another service"),
            None => "the answer does not name its service, as the real one would".to_owned(),
        }));
    }
    let code = fields.get("code").cloned().ok_or_else(|| {
        let why = fields.get("error").map_or("no code", String::as_str);
        failed(&format!("the service answered {}", quoted(why)))
    })?;
    Ok(Answer { code, issuer })
}

fn cannot_serve(error: io::Error) -> Refusal {
    failed(&format!("cannot wait for the browser: {error}"))
}

fn failed(why: &str) -> Refusal {
    Reason::SignInFailed.because(format!("{why}. Nothing was changed."))
}
