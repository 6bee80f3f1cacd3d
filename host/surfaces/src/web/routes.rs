//! The routes, and what every request must pass first. They are the page's own, and no interface.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use countersign_consent::text::visible;
use countersign_consent::{Reason, Refusal, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::entry::{self, Visitor};
use super::{Site, decide, sets, views};

const MAX_BODY_BYTES: usize = 64 * 1024;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

macro_rules! assets {
    ($($kind:literal: $($name:literal),+;)+) => {
        &[$($((concat!("/", $name), $kind, include_str!(concat!("../../assets/", $name))),)+)+]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/html; charset=utf-8": "index.html";
    "text/css; charset=utf-8": "page.css";
    "image/svg+xml": "icon.svg";
    "text/javascript; charset=utf-8": "api.js", "decision.js", "detail.js", "dom.js", "door.js",
        "main.js", "passkey.js", "queue.js", "records.js", "sets.js";
};

pub(super) fn router(site: &Arc<Site>) -> Router {
    let mut router = Router::new()
        .route("/api/challenge", for_anyone(entry::challenge))
        .route("/api/sign-in", for_anyone(entry::sign_in))
        .route("/api/invitation", for_anyone(entry::invitation))
        .route("/api/offer", for_anyone(entry::offer))
        .route("/api/queue", for_visitor(views::queue))
        .route("/api/grants", for_visitor(views::grants))
        .route("/api/history", for_visitor(views::history))
        .route("/api/open", for_visitor(decide::open))
        .route("/api/assertion", for_visitor(decide::assertion))
        .route("/api/passkey", for_visitor(decide::passkey))
        .route("/api/deny", for_visitor(decide::deny))
        .route("/api/revoke", for_visitor(decide::revoke))
        .route("/api/sets", for_visitor(sets::list))
        .route("/api/set-review", for_visitor(sets::review))
        .route("/api/set-revoke", for_visitor(sets::revoke));
    // A passphrase travels only over loopback. Which listener took the request says whether it did:
    // any local program can forge a proxy's headers.
    if site.is_local() {
        router = router
            .route("/api/link", for_anyone(entry::link))
            .route("/api/passphrase", for_visitor(decide::passphrase))
            .route("/api/set-approve", for_visitor(sets::approve));
    }
    for &(path, kind, text) in ASSETS {
        let asset = get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
        router = router.route(path.trim_end_matches("index.html"), asset);
    }
    router
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(site.clone(), guard))
        .with_state(site.clone())
}

async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match check_origin(&site, &request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refuse(&refusal),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// The Host stops a foreign name that resolves to loopback, and the Origin a page on another port.
fn check_origin(site: &Site, request: &Request) -> Result<()> {
    let (headers, origin) = (request.headers(), &site.origin);
    let is_only = |name: HeaderName, value: &str| headers.get_all(name).iter().eq([value]);
    let detail =
        format!("this page answers only at {origin}. A proxy must pass on the Host header.");
    ensure!(is_only(header::HOST, origin.authority()), Reason::OriginRefused, detail);
    let is_visit = request.method() == Method::GET && !headers.contains_key(header::ORIGIN);
    let is_own = is_visit || is_only(header::ORIGIN, origin.as_str());
    ensure!(is_own, Reason::OriginRefused, "only the page itself may ask this.");
    Ok(())
}

fn refuse(refusal: &Refusal) -> Response {
    let status = match refusal.reason {
        Reason::MessageInvalid => StatusCode::BAD_REQUEST,
        Reason::NotSignedIn => StatusCode::UNAUTHORIZED,
        _ => StatusCode::FORBIDDEN,
    };
    (status, Json(refusal.reason.because(visible(&refusal.detail)))).into_response()
}

fn parse<I: DeserializeOwned>(body: &[u8]) -> Result<I> {
    // The parser's own message can quote the body, and the body can hold a passphrase.
    serde_json::from_slice(body)
        .map_err(|_| Reason::MessageInvalid.because("a field is missing or malformed"))
}

fn for_anyone<I, O>(work: fn(&Site, I) -> Result<O>) -> MethodRouter<Arc<Site>>
where
    I: DeserializeOwned + 'static,
    O: Serialize + 'static,
{
    endpoint(move |site, _, body| work(site, parse(body)?))
}

fn for_visitor<I, O>(work: fn(&Site, &Visitor, I) -> Result<O>) -> MethodRouter<Arc<Site>>
where
    I: DeserializeOwned + 'static,
    O: Serialize + 'static,
{
    endpoint(move |site, headers, body| work(site, &entry::visitor(site, headers)?, parse(body)?))
}

/// Everything is a POST, for which a browser always says where it comes from.
fn endpoint<O: Serialize>(
    work: impl Fn(&Site, &HeaderMap, &[u8]) -> Result<O> + Copy + Send + Sync + 'static,
) -> MethodRouter<Arc<Site>> {
    post(move |State(site): State<Arc<Site>>, headers: HeaderMap, body: Bytes| async move {
        let answer = move || work(&site, &headers, &body).map(|value| Json(value).into_response());
        let answer = tokio::task::spawn_blocking(answer).await.map_err(super::failed);
        answer.flatten().unwrap_or_else(|refusal| refuse(&refusal))
    })
}
