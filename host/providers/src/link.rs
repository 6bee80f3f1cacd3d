//! One call's line to a provider's service: the credential goes on, and comes off the reply.

use std::time::{Duration, Instant};

use countersign_components::wit::Response;
use countersign_consent::route::Request;
use countersign_consent::{Delivery, Reason, Refusal, Reply, Result};

use crate::credential::Credential;
use crate::exchange::{Silence, Socket, exchange};

const WRITE_TIME: Duration = Duration::from_secs(300);

/// Headers that hold a credential of their own.
const PRIVATE: [&str; 5] =
    ["set-cookie", "set-cookie2", "authorization", "proxy-authorization", "authentication-info"];

pub(crate) struct Link {
    pub(crate) credential: Option<Credential>,
    pub(crate) deadline: Instant,
}

impl Link {
    /// Sends a checked request once. It is refused if there is no credential to send it with.
    pub(crate) fn send(
        &mut self,
        request: &Request,
        body: Vec<u8>,
        socket: Socket,
    ) -> Result<Result<Response, Silence>> {
        let header = self.credential.as_mut().map(|own| own.header(self.deadline)).transpose()?;
        let reply = exchange(request, header.unwrap_or_default(), body, socket, self.deadline);
        Ok(reply.map(|mut reply| {
            reply.headers.retain(|(name, _)| !PRIVATE.contains(&name.as_str()));
            self.credential.iter().fold(reply, |reply, credential| credential.scrub(reply))
        }))
    }
}

pub(crate) fn unavailable(what: impl std::fmt::Display) -> Refusal {
    Reason::ProviderUnavailable.because(format!("the provider's service {what}"))
}

/// Sends a cleared write, once: nothing is retried and no redirect is followed.
pub(crate) fn write(credential: Option<Credential>, request: &Request, body: Vec<u8>) -> Delivery {
    let mut link = Link { credential, deadline: Instant::now() + WRITE_TIME };
    let Response { status, body, .. } = match link.send(request, body, Socket::Fresh) {
        Ok(Ok(reply)) => reply,
        Ok(Err(silence @ Silence::NotSent(_))) => return Delivery::NotSent(unavailable(silence)),
        Ok(Err(silence)) => return Delivery::Lost(unavailable(silence)),
        Err(refusal) => return Delivery::NotSent(refusal),
    };
    let text = String::from_utf8_lossy(&body);
    match (status, &mut link.credential) {
        (401, Some(credential)) => Delivery::NotSent(match credential.renew(link.deadline) {
            Ok(()) => {
                unavailable("refused an old token, so nothing was done. Make the call again.")
            }
            Err(refusal) => refusal,
        }),
        // A gateway may give up on a write that the service behind it then finishes.
        (500.., _) => Delivery::Lost(unavailable(format!("answered {status}"))),
        (200..300, _) if text.trim().is_empty() => told(&format!("Done ({status})."), false),
        (200..300, _) => told(&text, false),
        _ => told(&format!("The service answered {status}: {text}"), true),
    }
}

pub(crate) fn told(text: &str, failed: bool) -> Delivery {
    let content = serde_json::json!([{"type": "text", "text": text}]);
    let result = serde_json::json!({"content": content, "isError": failed});
    Delivery::Answered(Reply::Result(result.to_string()))
}
