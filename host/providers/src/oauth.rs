//! OAuth 2.0: the authorization-code flow with PKCE, and refreshing.
//!
//! Of a token service's answer, only a standard error code is ever repeated.

use std::time::Instant;

use countersign_consent::route::{Method, Oauth, Request};
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Refusal, Result};
use countersign_ledger::accounts::{Client, Secret, Tokens};
use countersign_ledger::wall_time;
use oauth2::basic::{
    BasicClient, BasicErrorResponseType as Code, BasicRequestTokenError, BasicTokenResponse,
};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RefreshToken, RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use reqwest::header::HeaderMap;

use crate::exchange::{Socket, exchange};
use crate::network::address;

type Flow = BasicClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

/// A sign-in that waits for the browser to come back.
pub struct Authorization {
    /// Where the person signs in.
    pub url: String,
    /// What the browser must bring back, to show that it comes from there.
    pub state: String,
    flow: Flow,
    verifier: PkceCodeVerifier,
}

impl Authorization {
    pub fn begin(service: &Oauth, client: &Client, redirect: &str) -> Result<Self> {
        let redirect = RedirectUrl::from_url(address(redirect).map_err(failed)?);
        let flow = flow(service, client)?.set_redirect_uri(redirect);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request = flow
            .authorize_url(CsrfToken::new_random)
            .add_scopes(service.scopes.iter().cloned().map(Scope::new))
            .set_pkce_challenge(challenge);
        for (name, value) in &service.parameters {
            request = request.add_extra_param(name.as_str(), value.as_str());
        }
        let (url, state) = request.url();
        Ok(Self { url: url.into(), state: state.into_secret(), flow, verifier })
    }

    pub fn finish(self, code: String, deadline: Instant) -> Result<Tokens> {
        let answer = self
            .flow
            .exchange_code(AuthorizationCode::new(code))
            .set_pkce_verifier(self.verifier)
            .request(&|request| post(request, deadline));
        answer.map(|answer| tokens(&answer, None)).map_err(|error| failed(explain(&error)))
    }
}

/// None if the service says that the sign-in is over.
pub(crate) fn refresh(
    service: &Oauth,
    client: &Client,
    token: Secret,
    deadline: Instant,
) -> Result<Option<Tokens>> {
    let (flow, old) = (flow(service, client)?, RefreshToken::new(token.expose().to_owned()));
    match flow.exchange_refresh_token(&old).request(&|request| post(request, deadline)) {
        Ok(answer) => Ok(Some(tokens(&answer, Some(token)))),
        Err(RequestTokenError::ServerResponse(answer))
            if matches!(
                answer.error(),
                Code::InvalidGrant | Code::InvalidClient | Code::UnauthorizedClient
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(Reason::ProviderUnavailable
            .because(format!("the sign-in could not be renewed: {}", explain(&error)))),
    }
}

fn flow(service: &Oauth, client: &Client) -> Result<Flow> {
    let flow = BasicClient::new(ClientId::new(client.id.clone()))
        .set_auth_type(AuthType::RequestBody)
        .set_auth_uri(AuthUrl::from_url(address(&service.authorization_url).map_err(failed)?))
        .set_token_uri(TokenUrl::from_url(address(&service.token_url).map_err(failed)?));
    Ok(match &client.secret {
        Some(secret) => flow.set_client_secret(ClientSecret::new(secret.expose().to_owned())),
        None => flow,
    })
}

/// A service that sends no new refresh token means the old one to go on.
fn tokens(answer: &BasicTokenResponse, old_refresh: Option<Secret>) -> Tokens {
    Tokens {
        access: Secret::new(answer.access_token().secret()),
        refresh: answer.refresh_token().map(|token| Secret::new(token.secret())).or(old_refresh),
        expires: answer.expires_in().map(|span| wall_time().plus(Seconds(span.as_secs()))),
    }
}

fn post(form: HttpRequest, deadline: Instant) -> Result<HttpResponse> {
    let url = form.uri().to_string();
    let request = Request { method: Method::Post, url, query: Vec::new(), headers: Vec::new() };
    let headers: HeaderMap = form.headers().clone();
    let reply = exchange(&request, headers, form.into_body(), Socket::Fresh, deadline)
        .map_err(|silence| failed(format!("the token service {silence}")))?;
    let response = oauth2::http::Response::builder().status(reply.status).body(reply.body);
    response.map_err(|error| failed(error.to_string()))
}

fn explain(error: &BasicRequestTokenError<Refusal>) -> String {
    match error {
        RequestTokenError::Request(refusal) => refusal.detail.clone(),
        RequestTokenError::ServerResponse(answer) => match answer.error() {
            Code::Extension(_) => "the token service refused".to_owned(),
            code => format!("the token service answered `{code}`"),
        },
        _ => "the token service gave no token".to_owned(),
    }
}

fn failed(why: String) -> Refusal {
    Reason::SignInFailed.because(why)
}
