//! Sends a provider's requests with its account's credential, and takes credentials out of the replies.

use std::time::Instant;

use countersign_components::wit::Response;
use countersign_consent::route::Request;
use countersign_consent::{Reason, Refusal, Result};
use url::{Position, Url};

use crate::credential::Credential;
use crate::exchange::exchange;
use crate::transport::{Purpose, TransportError};

/// Headers that hold a credential of their own.
const PRIVATE: [&str; 5] =
    ["set-cookie", "set-cookie2", "authorization", "proxy-authorization", "authentication-info"];

/// The HTTP client of one call.
pub(crate) struct ServiceClient {
    pub(crate) credential: Option<Credential>,
    pub(crate) deadline: Instant,
}

impl ServiceClient {
    /// Sends a checked request once. The outer error means that the account cannot make this request,
    /// so that nothing was done.
    pub(crate) fn send(
        &mut self,
        request: &Request,
        body: Vec<u8>,
        purpose: Purpose,
    ) -> Result<Result<Response, TransportError>> {
        let header = self.credential.as_mut().map(|own| own.header(self.deadline)).transpose()?;
        let mut reply =
            match exchange(request, header.unwrap_or_default(), body, purpose, self.deadline) {
                Ok(reply) => reply,
                Err(error) => return Ok(Err(error)),
            };
        reply.headers.retain(|(name, _)| !PRIVATE.contains(&name.as_str()));
        let Some(credential) = &self.credential else { return Ok(Ok(reply)) };
        let challenge = header_of(&reply, "www-authenticate").unwrap_or_default();
        if reply.status == 403 && challenge.contains("insufficient_scope") {
            return Err(credential.scope_refused());
        }
        Ok(Ok(credential.scrub(reply)))
    }
}

pub(crate) fn header_of<'a>(reply: &'a Response, name: &str) -> Option<&'a str> {
    reply.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
}

/// The same request at the address in a `Location` header. It has not been checked against the routes.
pub(crate) fn relocated(request: Request, location: &str) -> Result<Request> {
    let target = Url::parse(&request.url).and_then(|here| here.join(location));
    let target = target.map_err(|_| unavailable("answered with a location that is no URL"))?;
    let query = target.query_pairs().into_owned().collect();
    Ok(Request { url: target[..Position::AfterPath].to_owned(), query, ..request })
}

pub(crate) fn unavailable(what: impl std::fmt::Display) -> Refusal {
    Reason::ProviderUnavailable.because(format!("the provider's service {what}"))
}
