//! Sends an allowed plan's requests. Nothing is retried, and no redirect is followed.

use std::time::{Duration, Instant};

use countersign_components::wit::Response;
use countersign_consent::effect::Effect;
use countersign_consent::route::{Method, Request, Route};
use countersign_consent::{Delivery, Reason, Reply, Result, ensure};

use crate::client::{ServiceClient, header_of, relocated, unavailable};
use crate::credential::Credential;
use crate::plan::unsendable;
use crate::transport::{Purpose, TransportError};

const WRITE_TIME: Duration = Duration::from_secs(300);

pub(crate) struct Writer<'a> {
    client: ServiceClient,
    routes: &'a [Route],
    effects: &'a [Effect],
}

impl<'a> Writer<'a> {
    pub(crate) fn new(
        credential: Option<Credential>,
        routes: &'a [Route],
        effects: &'a [Effect],
    ) -> Self {
        let client = ServiceClient { credential, deadline: Instant::now() + WRITE_TIME };
        Self { client, routes, effects }
    }

    /// Sends a planned request, whose body is these parts. An error means that the service did nothing.
    pub(crate) fn send_parts(
        &mut self,
        request: &Request,
        mut parts: Vec<Vec<u8>>,
    ) -> Result<Delivery> {
        let Some(content_type) = request.upload_type() else {
            return self.send(request, joined(parts));
        };
        let content = parts.pop().unwrap_or_default();
        self.upload(request, joined(parts), content_type, content)
    }

    fn send(&mut self, request: &Request, body: Vec<u8>) -> Result<Delivery> {
        // The plan was checked without the content of its files, which the body now holds.
        request.check_body(self.routes, &body).map_err(unsendable)?;
        match self.client.send(request, body, Purpose::Write)? {
            Ok(reply) => self.delivery(&reply),
            Err(error @ TransportError::NotSent(_)) => Err(unavailable(error)),
            Err(error) => Ok(Delivery::Lost(unavailable(error))),
        }
    }

    /// A resumable upload: `request` with `metadata` opens a session, and `content` goes to the
    /// session's address. The service changes nothing until it has the content, so every failure of
    /// the first request leaves nothing done.
    fn upload(
        &mut self,
        request: &Request,
        metadata: Vec<u8>,
        content_type: &str,
        content: Vec<u8>,
    ) -> Result<Delivery> {
        request.check_body(self.routes, &metadata).map_err(unsendable)?;
        let reply = self.client.send(request, metadata, Purpose::Write)?.map_err(unavailable)?;
        let location = match (reply.status, header_of(&reply, "location")) {
            (200..300, Some(location)) => location,
            (200..300, None) => return Err(unavailable("gave no address to upload to")),
            (302 | 303 | 500.., _) => {
                return Err(unavailable(format!("answered {}", reply.status)));
            }
            _ => return self.delivery(&reply),
        };
        let headers = vec![("content-type".to_owned(), content_type.to_owned())];
        let put = relocated(Request { method: Method::Put, headers, ..request.clone() }, location)?;
        ensure!(
            put.url == request.url,
            Reason::RouteRefused,
            "the service asked for the upload at another address than was signed, so it was not sent"
        );
        self.send(&put.for_writing(self.routes, self.effects).map_err(unsendable)?, content)
    }

    fn delivery(&mut self, Response { status, body, .. }: &Response) -> Result<Delivery> {
        let text = String::from_utf8_lossy(body);
        Ok(match (status, &mut self.client.credential) {
            (401, Some(credential)) => {
                credential.renew(self.client.deadline)?;
                return Err(unavailable(
                    "refused an old token, so nothing was done. Make the call again.",
                ));
            }
            // A gateway may give up on a write that the service behind it then finishes.
            (500.., _) => Delivery::Lost(unavailable(format!("answered {status}"))),
            // A form's handler answers so when it has succeeded, and a sign-in page when it has not.
            (302 | 303, _) => {
                Delivery::Lost(unavailable(format!("answered with a redirect ({status})")))
            }
            (200..300, _) if text.trim().is_empty() => success(&format!("Done ({status}).")),
            (200..300, _) => success(&text),
            _ => failure(&format!("The service answered {status}: {text}")),
        })
    }
}

/// Each part is freed once it is copied, since a body can be large.
fn joined(parts: Vec<Vec<u8>>) -> Vec<u8> {
    let append = |mut whole: Vec<u8>, part: Vec<u8>| {
        whole.extend(part);
        whole
    };
    parts.into_iter().reduce(append).unwrap_or_default()
}

pub(crate) fn success(text: &str) -> Delivery {
    tool_result(text, false)
}

pub(crate) fn failure(text: &str) -> Delivery {
    tool_result(text, true)
}

fn tool_result(text: &str, is_error: bool) -> Delivery {
    let content = serde_json::json!([{"type": "text", "text": text}]);
    let result = serde_json::json!({"content": content, "isError": is_error});
    Delivery::Answered(Reply::Result(result.to_string()))
}
