//! A refusal as HTTP: a status, and a JSON-RPC error that names the reason.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use countersign_consent::{Json, Reason, Refusal};

use crate::answer;
use crate::http::JSON;
use crate::message::{self, INTERNAL_ERROR, INVALID_REQUEST, Invalid};

pub(super) struct Rejection(pub(super) StatusCode, pub(super) Invalid);

impl Rejection {
    pub(super) fn new(status: StatusCode, refusal: Refusal) -> Self {
        let code = if status.is_server_error() { INTERNAL_ERROR } else { INVALID_REQUEST };
        Self(status, Invalid::new(None, code, refusal))
    }

    /// Sets the id of the request that is being rejected.
    pub(super) fn with_id(self, id: Option<&Json>) -> Self {
        let Self(status, Invalid { code, refusal, .. }) = self;
        Self(status, Invalid::new(id.cloned(), code, refusal))
    }
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.reason {
            Reason::TokenInvalid => StatusCode::UNAUTHORIZED,
            Reason::OriginRefused => StatusCode::FORBIDDEN,
            Reason::MessageInvalid => StatusCode::BAD_REQUEST,
            Reason::MessageTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Reason::MethodUnknown | Reason::ServerUnknown | Reason::SessionUnknown => {
                StatusCode::NOT_FOUND
            }
            Reason::TooManyCalls => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, refusal)
    }
}

impl From<Invalid> for Rejection {
    fn from(invalid: Invalid) -> Self {
        Self(StatusCode::BAD_REQUEST, invalid)
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let Self(status, Invalid { id, code, refusal }) = self;
        tracing::info!(reason = %refusal.reason, status = status.as_u16(), "a request was rejected");
        let mut response = json(status, message::response(&id, &answer::error(code, &refusal)));
        if status == StatusCode::UNAUTHORIZED {
            let challenge = HeaderValue::from_static("Bearer");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }
}

pub(super) fn json(status: StatusCode, message: String) -> Response {
    (status, [(header::CONTENT_TYPE, JSON)], message).into_response()
}

pub(super) fn unknown_session() -> Refusal {
    Reason::SessionUnknown
        .because("that MCP session has ended or does not exist. Send `initialize`.")
}
