//! OAuth 2.0: the authorization-code flow with PKCE, and refreshing.
//!
//! A message never quotes a token service's answer, which may hold secrets, except for a known error code.

use std::cell::Cell;
use std::time::{Duration, Instant};

use countersign_consent::route::{Method, Oauth, Request};
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Refusal, Result};
use countersign_ledger::accounts::{Authorization, Client, Secret, Tokens};
use countersign_ledger::wall_time;
use oauth2::basic::{BasicClient, BasicErrorResponseType as Code, BasicRequestTokenError};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, PkceCodeChallenge, RedirectUrl, RefreshToken,
    RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use reqwest::header::HeaderMap;

use crate::exchange::exchange;
use crate::network::address;
use crate::redirect::{Expected, Issuer, RedirectListener};
use crate::transport::Purpose;

/// How long the token service may take to exchange a code.
const EXCHANGE_TIME: Duration = Duration::from_secs(30);

/// The error codes that end a sign-in for good, each with what it means. Any other may pass, so the
/// refresh token is kept. Those after the first five are Google's and OpenID Connect's additions.
const FINAL_ERRORS: [(&str, &str); 12] = [
    ("invalid_grant", "it expired or was revoked"),
    ("invalid_client", "the service does not accept its OAuth client's id and secret"),
    ("unauthorized_client", "its OAuth client is no longer allowed"),
    ("invalid_scope", "one of its scopes is no longer allowed"),
    ("access_denied", "the service denies it access"),
    ("deleted_client", "its OAuth client was deleted"),
    ("disabled_client", "its OAuth client was disabled"),
    ("admin_policy_enforced", "an administrator has blocked it"),
    ("org_internal", "its OAuth client is limited to another organization"),
    ("consent_required", "the service wants the person's consent again"),
    ("interaction_required", "the service wants the person to sign in again"),
    ("login_required", "the service wants the person to sign in again"),
];

/// The error codes with which a service says that it cannot answer just now.
const PASSING_ERRORS: [&str; 3] = ["server_error", "temporarily_unavailable", "slow_down"];

type Flow = BasicClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;
type TokenClient =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

/// Signs in with a browser. `show` is handed the address that the person must open. The browser then
/// comes back to `port` on loopback, or to any free port for 0.
pub fn sign_in(
    service: &Oauth,
    client: &Client,
    port: u16,
    show: impl FnOnce(&str) -> Result<()>,
) -> Result<Tokens> {
    let listener = RedirectListener::bind(port)?;
    let redirect = RedirectUrl::from_url(address(&listener.url).map_err(failed)?);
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
    show(url.as_str())?;

    let issuer = Issuer::OnOrigins([url.origin(), flow.token_uri().url().origin()]);
    let expected = Expected { state: state.into_secret(), issuer, link: url.into() };
    let code = listener.wait_for_code(expected)?.code;
    let deadline = Instant::now() + EXCHANGE_TIME;
    let answer = flow
        .exchange_code(AuthorizationCode::new(code))
        .set_pkce_verifier(verifier)
        .request(&|request| post(request, deadline));
    answer.map(|answer| tokens(&answer)).map_err(|error| failed(explain(&error)))
}

pub(crate) enum Refreshed {
    Tokens(Tokens),
    /// The service has ended the sign-in, with this error code.
    Ended(&'static str),
}

/// `scopes` are those that the service granted last, if it named them.
pub(crate) fn refresh(
    service: &Oauth,
    client: &Client,
    token: Secret,
    scopes: Option<Vec<String>>,
    deadline: Instant,
) -> Result<Refreshed> {
    request_refresh(&token_client(&service.token_url, client)?, None, token, scopes, deadline)
        .map_err(|refusal| Reason::ProviderUnavailable.because(refusal.detail))
}

/// As [`refresh`], for a remote MCP server. rmcp's own refresh would need discovery again to learn the
/// resource, and takes no error but `invalid_grant` for the end of a sign-in.
///
/// It fails as `sign-in-failed` if the service is working and declines with an error that is not known
/// to be final.
pub(crate) fn refresh_for_server(
    authorization: &Authorization,
    token: Secret,
    scopes: Option<Vec<String>>,
    deadline: Instant,
) -> Result<Refreshed> {
    let Authorization { token_url, client, posts_secret, resource, .. } = authorization;
    let how = if *posts_secret { AuthType::RequestBody } else { AuthType::BasicAuth };
    let client = token_client(token_url, client)?.set_auth_type(how);
    request_refresh(&client, Some(resource), token, scopes, deadline)
}

fn request_refresh(
    client: &TokenClient,
    resource: Option<&str>,
    token: Secret,
    scopes: Option<Vec<String>>,
    deadline: Instant,
) -> Result<Refreshed> {
    let old = RefreshToken::new(token.expose().to_owned());
    let mut request = client.exchange_refresh_token(&old);
    if let Some(resource) = resource {
        request = request.add_extra_param("resource", resource);
    }
    let is_working = Cell::new(false);
    let send = |request| {
        post(request, deadline).inspect(|reply| {
            is_working.set(!matches!(reply.status().as_u16(), 408 | 429 | 500..));
        })
    };
    let error = match request.request(&send) {
        Ok(answer) => {
            // A refresh token or a list of scopes that the answer leaves out stays as it was.
            let new = tokens(&answer);
            let (refresh, scopes) = (new.refresh.or(Some(token)), new.scopes.or(scopes));
            return Ok(Refreshed::Tokens(Tokens { refresh, scopes, ..new }));
        }
        Err(error) => error,
    };
    if let RequestTokenError::ServerResponse(answer) = &error
        && let Some((code, _)) = final_error(answer.error().as_ref())
    {
        return Ok(Refreshed::Ended(code));
    }
    let is_passing = matches!(&error, RequestTokenError::ServerResponse(answer)
        if PASSING_ERRORS.contains(&answer.error().as_ref()));
    let is_declined = is_working.get() && !is_passing;
    let reason = if is_declined { Reason::SignInFailed } else { Reason::ProviderUnavailable };
    Err(reason.because(format!("the sign-in could not be renewed: {}", explain(&error))))
}

/// The code and its meaning, if it is one that ends a sign-in.
pub(crate) fn final_error(code: &str) -> Option<(&'static str, &'static str)> {
    FINAL_ERRORS.into_iter().find(|(known, _)| *known == code)
}

/// Whether a sign-in that ended with this code can be made again only with other client details.
pub fn needs_new_client(code: &str) -> bool {
    matches!(code, "deleted_client" | "invalid_client")
}

fn flow(service: &Oauth, client: &Client) -> Result<Flow> {
    let page = AuthUrl::from_url(address(&service.authorization_url).map_err(failed)?);
    Ok(token_client(&service.token_url, client)?.set_auth_uri(page))
}

fn token_client(token_url: &str, client: &Client) -> Result<TokenClient> {
    let flow = BasicClient::new(ClientId::new(client.id.clone()))
        .set_auth_type(AuthType::RequestBody)
        .set_token_uri(TokenUrl::from_url(address(token_url).map_err(failed)?));
    Ok(match &client.secret {
        Some(secret) => flow.set_client_secret(ClientSecret::new(secret.expose().to_owned())),
        None => flow,
    })
}

pub(crate) fn tokens(answer: &impl TokenResponse) -> Tokens {
    // Some services put commas between the scopes, where the standard has spaces.
    let scopes = answer.scopes().into_iter().flatten().flat_map(|scope| scope.split(','));
    let scopes: Vec<_> = scopes.filter(|scope| !scope.is_empty()).map(str::to_owned).collect();
    Tokens {
        access: Secret::new(answer.access_token().secret()),
        refresh: answer.refresh_token().map(|token| Secret::new(token.secret())),
        expires: answer.expires_in().map(|span| wall_time().plus(Seconds(span.as_secs()))),
        scopes: answer.scopes().map(|_| scopes),
    }
}

fn post(form: HttpRequest, deadline: Instant) -> Result<HttpResponse> {
    let url = form.uri().to_string();
    let request = Request { method: Method::Post, url, query: Vec::new(), headers: Vec::new() };
    let headers: HeaderMap = form.headers().clone();
    let reply = exchange(&request, headers, form.into_body(), Purpose::Write, deadline)
        .map_err(|error| failed(format!("the token service {error}")))?;
    let response = oauth2::http::Response::builder().status(reply.status).body(reply.body);
    response.map_err(|error| failed(error.to_string()))
}

fn explain(error: &BasicRequestTokenError<Refusal>) -> String {
    match error {
        RequestTokenError::Request(refusal) => refusal.detail.clone(),
        RequestTokenError::ServerResponse(answer) => match answer.error() {
            Code::Extension(code) if final_error(code).is_none() => {
                "the token service refused".to_owned()
            }
            code => format!("the token service answered `{code}`"),
        },
        _ => "the token service gave no token".to_owned(),
    }
}

fn failed(why: String) -> Refusal {
    Reason::SignInFailed.because(why)
}
