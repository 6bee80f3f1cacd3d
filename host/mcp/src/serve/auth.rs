//! Checks each request's Host, Origin and token, before its body is read.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, header};
use axum::middleware::Next;
use axum::response::Response;
use countersign_consent::{Reason, Result, ensure};
use countersign_ledger::tokens;
use countersign_providers::network;

use super::agents::Agents;
use super::blocking::run_blocking;
use super::rejection::Rejection;

pub(super) async fn authenticate(
    State(agents): State<Arc<Agents>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Rejection> {
    check_origin(request.headers())?;
    let token = bearer(request.headers()).ok_or_else(tokens::unknown)?.to_owned();
    let agent = run_blocking(move || Ok(agents.authenticate(&token)?)).await?;
    request.extensions_mut().insert(agent);
    Ok(next.run(request).await)
}

/// Checking Host stops DNS rebinding, and checking Origin stops requests from web pages. Any port
/// is accepted, so that port forwarding works.
fn check_origin(headers: &HeaderMap) -> Result<()> {
    let own = format!("http://{}", single_header(headers, header::HOST).unwrap_or_default());
    let is_local = network::address(&own).is_ok_and(|url| url.path() == "/");
    ensure!(is_local, Reason::OriginRefused, "the Host must be localhost or a loopback address.");
    let is_own = headers.get_all(header::ORIGIN).iter().all(|origin| *origin == own);
    ensure!(is_own, Reason::OriginRefused, "a web page may not call this host.");
    Ok(())
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = single_header(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn single_header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
