//! Telling a program why its request went nowhere.

use countersign_consent::text::{excerpt, visible};
use countersign_consent::{Reason, Refusal};
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::ext::ReasonPhrase;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};

use super::gatekeeper::Blocked;

/// Clients refuse a status line that is much longer.
const MAX_PHRASE_CHARS: usize = 900;

pub(super) struct Failure {
    status: StatusCode,
    why: String,
}

impl From<Blocked> for Failure {
    fn from(Blocked(why): Blocked) -> Self {
        Self { status: StatusCode::FORBIDDEN, why }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.reason {
            Reason::MessageInvalid => StatusCode::BAD_REQUEST,
            Reason::AddressRefused => StatusCode::FORBIDDEN,
            _ => StatusCode::BAD_GATEWAY,
        };
        Self { status, why: refusal.to_string() }
    }
}

impl Failure {
    /// The reason is in the status line too, since few clients show the body of a refused CONNECT.
    pub(super) fn response(&self) -> Response<Full<Bytes>> {
        let text = format!("countersign: {}", visible(&self.why));
        let phrase = excerpt(&text, MAX_PHRASE_CHARS).replace(|c: char| !c.is_ascii(), "?");
        let mut response = Response::new(Full::from(text + "\n"));
        *response.status_mut() = self.status;
        if let Ok(phrase) = ReasonPhrase::try_from(phrase) {
            response.extensions_mut().insert(phrase);
        }
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
        response
    }
}

/// The whole answer to a connection that is past the limit, whose request is never read.
pub(super) fn overloaded() -> String {
    let refusal =
        Reason::TooManyCalls.because("the run has too many connections open. Close some.");
    let text = format!("countersign: {refusal}");
    let length = text.len();
    format!("HTTP/1.1 503 {text}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{text}")
}
