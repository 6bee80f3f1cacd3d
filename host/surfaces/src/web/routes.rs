//! The page's routes, and the checks on every request. The routes are not a stable interface.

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

use super::assets::ASSETS;
use super::error::failed;
use super::site::{Site, User};
use super::{auth, batch, decide, history, runs, servers, sets, views};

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

pub(super) fn router(site: &Arc<Site>) -> Router {
    let mut router = Router::new()
        .route("/api/challenge", public(auth::challenge))
        .route("/api/sign-in", public(auth::sign_in))
        .route("/api/invitation", public(auth::invitation))
        .route("/api/offer", public(auth::offer))
        .route("/api/sign-out", endpoint(|site, headers, _| auth::sign_out(site, headers)))
        .route("/api/queue", signed_in(views::queue))
        .route("/api/grants", signed_in(views::grants))
        .route("/api/history", signed_in(history::activity))
        .route("/api/history-search", signed_in(history::search))
        .route("/api/open", signed_in(decide::open))
        .route("/api/assertion", signed_in(decide::assertion))
        .route("/api/passkey", signed_in(decide::passkey))
        .route("/api/deny", signed_in(decide::deny))
        .route("/api/releases", signed_in(decide::releases))
        .route("/api/read", signed_in(batch::read))
        .route("/api/batch-plan", signed_in(batch::plan))
        .route("/api/batch-assertion", signed_in(batch::assertion))
        .route("/api/batch-passkey", signed_in(batch::passkey))
        .route("/api/batch-deny", signed_in(batch::deny))
        .route("/api/unused-approvals", signed_in(views::unused_approvals))
        .route("/api/revoke", signed_in(decide::revoke))
        .route("/api/runs", signed_in(runs::list))
        .route("/api/projects", signed_in(runs::projects))
        .route("/api/checkpoint-changes", signed_in(runs::changes))
        .route("/api/servers", signed_in(servers::list))
        .route("/api/server-tools", signed_in(servers::tools))
        .route("/api/sets", signed_in(sets::list))
        .route("/api/set-review", signed_in(sets::review))
        .route("/api/set-revoke", signed_in(sets::revoke));
    // Only the localhost listener accepts a passphrase. This depends on the listener and not on
    // proxy headers, which any local program could forge.
    if site.is_local() {
        router = router
            .route("/api/link", public(auth::link))
            .route("/api/passphrase", signed_in(decide::passphrase))
            .route("/api/batch-passphrase", signed_in(batch::passphrase))
            // A project's files stay on this machine, and do not pass through the phone's proxy.
            .route("/api/checkpoint-diffs", signed_in(runs::diffs))
            .route("/api/restore-preview", signed_in(runs::preview))
            .route("/api/restore", signed_in(runs::restore))
            .route("/api/classify", signed_in(servers::sign))
            .route("/api/set-approve", signed_in(sets::approve));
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

/// Checking Host stops DNS rebinding, and checking Origin stops pages from other sites and ports.
fn check_origin(site: &Site, request: &Request) -> Result<()> {
    let (headers, origin) = (request.headers(), &site.origin);
    let is_only = |name: HeaderName, value: &str| headers.get_all(name).iter().eq([value]);
    let detail =
        format!("this page answers only at {origin}. A proxy must pass on the Host header.");
    ensure!(is_only(header::HOST, origin.authority()), Reason::OriginRefused, detail);
    let is_navigation = request.method() == Method::GET && !headers.contains_key(header::ORIGIN);
    let is_own = is_navigation || is_only(header::ORIGIN, origin.as_str());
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

fn public<I, O>(work: fn(&Site, I) -> Result<O>) -> MethodRouter<Arc<Site>>
where
    I: DeserializeOwned + 'static,
    O: Serialize + 'static,
{
    endpoint(move |site, _, body| work(site, parse(body)?))
}

fn signed_in<I, O>(work: fn(&Site, &User, I) -> Result<O>) -> MethodRouter<Arc<Site>>
where
    I: DeserializeOwned + 'static,
    O: Serialize + 'static,
{
    endpoint(move |site, headers, body| {
        work(site, &auth::authenticate(site, headers)?, parse(body)?)
    })
}

/// Every endpoint is a POST, because browsers always send an Origin header with one.
fn endpoint<O: Serialize>(
    work: impl Fn(&Site, &HeaderMap, &[u8]) -> Result<O> + Copy + Send + Sync + 'static,
) -> MethodRouter<Arc<Site>> {
    post(move |State(site): State<Arc<Site>>, headers: HeaderMap, body: Bytes| async move {
        let answer = move || work(&site, &headers, &body).map(|value| Json(value).into_response());
        let answer = tokio::task::spawn_blocking(answer).await.map_err(failed);
        answer.flatten().unwrap_or_else(|refusal| refuse(&refusal))
    })
}
