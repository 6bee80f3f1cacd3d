//! Saying why a sign-in failed, without repeating a secret URL or a service's reply.

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal};
use rmcp::transport::auth::{AuthError, ProtectedResourceMetadataInvalidReason as Invalid};

use super::http::Http;
use crate::oauth;

/// The error codes of a registration or an exchange, besides those that can end a sign-in.
const OTHER_CODES: [&str; 5] = [
    "invalid_client_metadata",
    "invalid_redirect_uri",
    "invalid_request",
    "invalid_target",
    "unsupported_grant_type",
];

pub(super) fn failed(why: impl std::fmt::Display) -> Refusal {
    Reason::SignInFailed.because(format!("{why}. Nothing was changed."))
}

pub(super) fn explain(error: &AuthError, http: &Http) -> Refusal {
    let answer = || http.last_failure().unwrap_or_else(|| last_answer(http));
    failed(match error {
        AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer } => format!(
            "the sign-in service should be {}, and calls itself {}",
            quoted(expected_issuer),
            quoted(received_issuer)
        ),
        AuthError::AuthorizationServerMissingIssuer { expected_issuer } => {
            format!("the sign-in service should be {}, and gives no name", quoted(expected_issuer))
        }
        AuthError::ProtectedResourceMetadataInvalid { reason, .. } => match **reason {
            Invalid::ResourceMismatch { .. } => "the server's OAuth metadata is for another server",
            _ => "the server's OAuth metadata is malformed",
        }
        .to_owned(),
        AuthError::AuthorizationServersUnavailable { .. } => {
            "the server names no sign-in service that may be contacted and publishes metadata"
                .into()
        }
        AuthError::DiscoveryRequestFailed { .. } => {
            format!("the OAuth metadata could not be read: {}", answer())
        }
        AuthError::RegistrationFailed(_) => format!(
            "no client could be registered: {}. If you have registered one with the service, give \
             its id as `--client-id`",
            answer()
        ),
        AuthError::TokenExchangeFailed(_) => format!("no token was issued: {}", answer()),
        _ => "the sign-in service does not offer OAuth's authorization-code flow".to_owned(),
    })
}

fn last_answer(http: &Http) -> String {
    let (status, body) = http.last_reply();
    let code = body["error"].as_str().unwrap_or_default();
    match status {
        _ if OTHER_CODES.contains(&code) || oauth::final_error(code).is_some() => {
            format!("the service answered `{code}`")
        }
        200..300 => "the service's answer is malformed".to_owned(),
        300..400 => {
            format!("the service answered with a redirect ({status}), which was not followed")
        }
        _ => format!("the service answered {status}"),
    }
}
