//! Sending a request with the account's token, and finding out what a server wants if it says no.

use std::sync::Arc;

use countersign_consent::remote::Remote;
use countersign_consent::{Delivery, Json, Reason, Refusal, Result};
use countersign_ledger::accounts::Secret;
use countersign_providers::server_credential::{Access, Demand, ServerCredential};
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode};

use super::Connection;
use super::endpoint::cause;
use super::printed_account::is_same_account;
use super::redaction::{MIN_SECRET_BYTES, redact};
use crate::message::method_of;

impl Connection {
    /// Posts a request of MCP, as [`Connection::send_authorized`] sends any other.
    pub(super) async fn post_authorized(&self, request: &Json) -> Result<Response, Delivery> {
        let is_call = method_of(request) == Some("tools/call");
        self.send_and_renew(|| self.post(request), is_call).await
    }

    /// Sends a request once. If the server answers 401 it has not carried the request out, so a renewed
    /// token gets one more try.
    pub(super) async fn send_authorized(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<Response, Delivery> {
        self.send_and_renew(request, false).await
    }

    async fn send_and_renew(
        &self,
        request: impl Fn() -> RequestBuilder,
        is_call: bool,
    ) -> Result<Response, Delivery> {
        let token = self.token().await.map_err(Delivery::NotSent)?;
        let printed = self.printed_headers(None).await?;
        let mut response = self.send_with(request(), token.as_ref()).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let fresh = self.printed_headers(Some(&printed)).await?;
            if is_call && !is_same_account(&printed, &fresh) {
                return Err(Delivery::NotSent(Reason::AccountChanged.because(format!(
                    "{} rejected its headers and did not run this. Their command has printed new \
                     ones, which may be for another account. Make the call again.",
                    self.endpoint
                ))));
            }
            if fresh != printed {
                response = self.send_with(request(), token.as_ref()).await?;
            }
        }
        if let Some(rejected) = token.filter(|_| response.status() == StatusCode::UNAUTHORIZED)
            && let Some(renewed) = self.renew(rejected).await.map_err(Delivery::NotSent)?
        {
            response = self.send_with(request(), Some(&renewed)).await?;
        }
        if let Some(credential) = self.credential.as_ref().filter(|it| it.was_rejected())
            && response.status().is_success()
        {
            // The server has taken the request, so its reply must not wait for the account's lock.
            let credential = credential.clone();
            tokio::task::spawn_blocking(move || credential.record_acceptance());
        }
        Ok(response)
    }

    async fn printed_headers(&self, rejected: Option<&HeaderMap>) -> Result<HeaderMap, Delivery> {
        self.headers_command.headers(&self.endpoint, rejected).await.map_err(Delivery::NotSent)
    }

    async fn send_with(
        &self,
        request: RequestBuilder,
        token: Option<&Secret>,
    ) -> Result<Response, Delivery> {
        with_token(request, token).headers(self.headers_command.last()).send().await.map_err(
            |error| {
                if error.is_connect() || error.is_builder() {
                    Delivery::NotSent(
                        self.unavailable(&format!("cannot be reached ({})", cause(error))),
                    )
                } else {
                    Delivery::Lost(self.disconnected())
                }
            },
        )
    }

    /// Adds the token as it is stored, for a request that is not worth a renewal.
    pub(super) fn with_stored_token(&self, request: RequestBuilder) -> RequestBuilder {
        let token = match self.credential.as_ref().map(|credential| credential.access()) {
            Some(Ok(Access::Token(token) | Access::Expiring(token))) => Some(token),
            _ => None,
        };
        with_token(request, token.as_ref()).headers(self.headers_command.last())
    }

    async fn token(&self) -> Result<Option<Secret>> {
        match self.credential.as_ref().map(|credential| credential.access()).transpose()? {
            None | Some(Access::Anonymous) => Ok(None),
            Some(Access::Token(token)) => Ok(Some(token)),
            Some(Access::Expiring(token)) => match self.renew(token.clone()).await {
                // The token may still work while the token service does not.
                Err(refusal) if refusal.reason == Reason::UpstreamUnavailable => Ok(Some(token)),
                renewed => Ok(renewed?.or(Some(token))),
            },
        }
    }

    async fn renew(&self, used: Secret) -> Result<Option<Secret>> {
        let Some(credential) = &self.credential else { return Ok(None) };
        blocking(credential, move |credential| credential.renew(&used)).await?
    }

    /// The refusal for a 401 or a 403. Its body is dropped, because it may quote part of the credential.
    pub(super) async fn lack_of_authority(&self, response: &Response) -> Option<Refusal> {
        let (status, remote) = (response.status(), &self.endpoint.remote);
        if !matches!(status.as_u16(), 401 | 403) || self.endpoint.serve.is_some() {
            return None;
        }
        let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let header = headers.filter_map(|it| it.to_str().ok()).collect::<Vec<_>>().join(", ");
        let demand = Demand::of(status.as_u16(), &self.without_tokens(header), &remote.url);
        let has_headers = !remote.headers.is_empty() || remote.headers_command.is_some();
        // A server that takes a key in a header, and does not point to a sign-in, has rejected that key.
        let is_about_key = |credential: &ServerCredential, demand: &Demand| {
            matches!(demand, Demand::SignIn(challenge) if challenge.metadata_url.is_none())
                && has_headers
                && !credential.is_signed_in()
        };
        let advice = match (&self.credential, demand) {
            (Some(credential), Some(demand)) if !is_about_key(credential, &demand) => {
                let refusal =
                    blocking(credential, move |credential| credential.record_rejection(&demand));
                return Some(refusal.await.unwrap_or_else(|failure| failure));
            }
            _ if has_headers => " A person should check its headers.",
            (_, Some(_)) if remote.withholds_sign_in => {
                " A run lends no sign-in to an entry that the person has not installed."
            }
            _ => "",
        };
        Some(self.unavailable(&format!("answered {status}.{advice}")))
    }

    /// A challenge's scopes are stored and shown, so any credential among them is dropped. The URL is
    /// left alone, since the address of the metadata may hold it.
    fn without_tokens(&self, challenge: String) -> String {
        let remote = Remote { is_url_secret: false, ..self.endpoint.remote.clone() };
        let mut secrets = self.secrets(&remote);
        secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        secrets.iter().fold(challenge, |text, secret| text.replace(secret, ""))
    }

    /// Redacts the secret settings and the account's tokens from something that the server has sent.
    pub(super) fn without_secrets(&self, text: String) -> String {
        redact(text, self.secrets(&self.endpoint.remote))
    }

    /// The secrets in these settings, the account's tokens, and the headers that a command has printed.
    fn secrets(&self, remote: &Remote) -> Vec<String> {
        let tokens = self.credential.iter().flat_map(|credential| credential.secrets());
        let mut secrets = remote.secrets();
        secrets.extend(tokens);
        secrets.extend(self.headers_command.secrets());
        secrets
    }
}

fn with_token(request: RequestBuilder, token: Option<&Secret>) -> RequestBuilder {
    match token {
        Some(token) => request.bearer_auth(token.expose()),
        None => request,
    }
}

/// The work runs to its end even if the call is cancelled, so that a new refresh token is never lost.
async fn blocking<T: Send + 'static>(
    credential: &Arc<ServerCredential>,
    work: impl FnOnce(&ServerCredential) -> T + Send + 'static,
) -> Result<T> {
    let credential = credential.clone();
    let done = tokio::task::spawn_blocking(move || work(&credential)).await;
    done.map_err(|_| Reason::IoFailed.because("Countersign hit a bug of its own; see its stderr"))
}
