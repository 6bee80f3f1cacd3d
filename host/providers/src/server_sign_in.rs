//! Signing in to a remote MCP server, as MCP's authorization specification describes.
//!
//! rmcp does the discovery, the registration and the exchange of the code. Its own messages can quote a
//! URL or a reply, so none is passed on. Two of its allowances are refused here: it would go on with a
//! service that does not advertise PKCE, and it would guess the endpoints of one that publishes none.

mod errors;
mod http;

use std::collections::BTreeSet;
use std::sync::Arc;

use countersign_consent::credentials::Masked;
use countersign_consent::remote::{Remote, address};
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result, ensure};
use countersign_ledger::accounts::{Authorization, Challenge, Client, Secret};
use countersign_ledger::{random, wall_time};
use rmcp::transport::auth::{AuthorizationManager, AuthorizationMetadata, OAuthClientConfig};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use url::Url;

use crate::oauth;
use crate::redirect::{Expected, Issuer, RedirectListener};
use crate::server_credential::is_scope;
use errors::{explain, failed};
use http::Http;

const AUTH_METHODS: &str = "token_endpoint_auth_methods_supported";

/// The service that signs people in to one server, as its metadata describes it.
pub struct AuthorizationServer {
    pub issuer: String,
    /// Where the person signs in.
    pub page: Url,
    /// The scopes that the server asks a new client to request.
    pub suggested_scopes: Vec<String>,
    remote: Remote,
    metadata: AuthorizationMetadata,
    manager: AuthorizationManager,
    http: Arc<Http>,
    runtime: Runtime,
}

pub struct SignInRequest {
    /// None to register one.
    pub client: Option<Client>,
    pub scopes: Vec<String>,
    /// The port that the browser comes back to. None for any free one.
    pub port: Option<u16>,
}

/// What the person needs in order to go on in their browser.
pub struct SignInLink<'a> {
    pub url: &'a str,
    /// Where the browser comes back to. A client that the person registered has to allow it.
    pub redirect: &'a str,
}

impl AuthorizationServer {
    /// `known` is what the server told a host, for use if it does not say the same to this process.
    pub fn discover(remote: &Remote, known: &Challenge) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| failed(format!("cannot use HTTP: {error}")))?;
        let url = address(&remote.url).map_err(|_| failed("the server's URL is unfit"))?;
        let http = Arc::new(Http::new(url.clone()));
        let (mut manager, resolution, suggested_scopes) = runtime.block_on(async {
            let fresh = http.challenge().await.map_err(failed)?;
            let challenge = header_of(fresh.as_ref().unwrap_or(known));
            let discover = async {
                let mut manager =
                    AuthorizationManager::new_with_oauth_http_client(url, http.clone()).await?;
                let resolution =
                    manager.resolve_metadata_from_challenge(challenge.as_deref()).await?;
                manager.set_metadata(resolution.metadata.clone());
                let scopes = manager.select_initial_scopes(&[]).await;
                Ok((manager, resolution, scopes))
            };
            discover.await.map_err(|error| explain(&error, &http))
        })?;
        if !resolution.source.is_discovered() {
            return Err(failed(format!(
                "the server at {} publishes no OAuth metadata. It may need no sign-in, or take a key \
                 in a header",
                remote.origin()
            )));
        }
        let metadata = resolution.metadata;
        let mut methods = metadata.code_challenge_methods_supported.iter().flatten();
        if !methods.any(|method| method == "S256") {
            return Err(failed(
                "the sign-in service does not say that it supports PKCE with S256, without which a \
                 stolen code would be enough to sign in",
            ));
        }
        let page = http.check_address(&metadata.authorization_endpoint).map_err(failed)?;
        http.check_address(&metadata.token_endpoint).map_err(failed)?;
        // The specification asks for `iss` only where it is advertised, and services such as Figma's
        // have their page on another origin and send none. See `unproven_token_origin`.
        manager.set_allow_missing_response_issuer(true);
        let issuer = metadata.issuer.clone().unwrap_or_default();
        let suggested_scopes = suggested_scopes.into_iter().filter(|it| is_scope(it)).collect();
        let remote = remote.clone();
        Ok(Self { issuer, page, suggested_scopes, remote, metadata, manager, http, runtime })
    }

    fn sends_issuer(&self) -> bool {
        let advertised = "authorization_response_iss_parameter_supported";
        self.metadata.additional_fields.get(advertised) == Some(&Value::Bool(true))
    }

    /// The origin that will get the code, if it is not the page's and nothing will show that the two
    /// are one service. Only the person can judge that.
    pub fn unproven_token_origin(&self) -> Option<String> {
        let origin = Url::parse(&self.metadata.token_endpoint).ok()?.origin();
        (origin != self.page.origin() && !self.sends_issuer()).then(|| origin.ascii_serialization())
    }

    /// The origins, other than the server's own, that may learn a secret in its URL. OAuth names the
    /// server by its URL, unless the server's metadata gives a shorter one.
    pub fn origins_given_secret_url(&self) -> BTreeSet<String> {
        let Remote { url, is_url_secret, .. } = &self.remote;
        let is_secret = *is_url_secret || Masked::hides_any(&[Masked::url(url)]);
        let token_url = Url::parse(&self.metadata.token_endpoint).ok();
        let origins =
            token_url.iter().chain([&self.page]).map(|it| it.origin().ascii_serialization());
        origins.filter(|origin| is_secret && *origin != self.remote.origin()).collect()
    }

    /// Hands `show` the link to open, and waits for the browser to come back.
    pub fn sign_in(
        mut self,
        request: SignInRequest,
        show: impl FnOnce(SignInLink) -> Result<()>,
    ) -> Result<Authorization> {
        let SignInRequest { client, scopes: requested_scopes, port } = request;
        let scopes: Vec<_> = requested_scopes.iter().map(String::as_str).collect();
        let listener = RedirectListener::bind(port.unwrap_or(0))?;
        // Agent clients use this form with a fixed port, so it is what a person has registered.
        let redirect = match port.filter(|port| *port != 0) {
            Some(port) => format!("http://localhost:{port}/callback"),
            None => format!("{}callback", listener.url),
        };
        let is_client_given = client.is_some();
        let client = client.map_or_else(|| self.register(&redirect, &scopes), Ok)?;
        let mut config = OAuthClientConfig::new(&client.id, &redirect);
        config.client_secret = client.secret.as_ref().map(|secret| secret.expose().to_owned());
        self.manager.set_metadata(self.metadata.clone());
        let explain = |error| explain(&error, &self.http);
        self.manager.configure_client(config).map_err(explain)?;

        let link = self.runtime.block_on(self.manager.get_authorization_url(&scopes));
        let link = Url::parse(&link.map_err(explain)?).map_err(failed)?;
        // The service's own address may have a query, and rmcp adds to the end of it.
        let field = |name: &str| {
            let value = link.query_pairs().filter(|(key, _)| key == name).last();
            value.map(|(_, value)| value.into_owned()).unwrap_or_default()
        };
        let (state, resource) = (field("state"), field("resource"));
        // The link repeats the server's URL. If that holds a secret, the browser gets it from here.
        let is_secret = self.remote.secrets().iter().any(|secret| resource.contains(secret))
            || Masked::hides_any(&[Masked::url(&resource)]);
        let local_link = format!("{}start?state={state}", listener.url);
        show(SignInLink {
            url: if is_secret { &local_link } else { link.as_str() },
            redirect: &redirect,
        })?;

        let issuer =
            Issuer::Exactly { name: self.issuer.clone(), is_required: self.sends_issuer() };
        let expected = Expected { state: state.clone(), issuer, link: link.to_string() };
        let answer = listener.wait_for_code(expected)?;
        let (code, issuer) = (&answer.code, answer.issuer.as_deref());
        let exchange = self.manager.exchange_code_for_token_with_issuer(code, &state, issuer);
        let tokens = oauth::tokens(&self.runtime.block_on(exchange).map_err(explain)?);
        ensure!(
            tokens.access.expose().chars().all(|c| c.is_ascii_graphic()),
            Reason::SignInFailed,
            "the service gave a token that no header can carry. Nothing was changed."
        );
        Ok(Authorization {
            connection: hex::encode(random::<8>()),
            connected: wall_time(),
            posts_secret: self.posts_secret(),
            issuer: self.issuer,
            token_url: self.metadata.token_endpoint,
            resource,
            client,
            is_client_given,
            requested_scopes,
            tokens: Some(tokens),
            renewed: wall_time(),
            ended_by: None,
            is_rejected: false,
        })
    }

    /// Each sign-in registers afresh. An old client may have been deleted, or be limited to its old
    /// scopes and port, and only the browser would be told so.
    fn register(&mut self, redirect: &str, scopes: &[&str]) -> Result<Client> {
        if self.metadata.registration_endpoint.is_none() {
            return Err(failed(format!(
                "{} does not register clients by itself. Register one there, and give its id as \
                 `--client-id`",
                quoted(&self.issuer)
            )));
        }
        let registered =
            self.runtime.block_on(self.manager.register_client("Countersign", redirect, scopes));
        let config = registered.map_err(|error| explain(&error, &self.http))?;
        // rmcp goes by the service's list of methods, and not by the one that this client was given.
        if let Some(method) = self.http.last_reply().1.get("token_endpoint_auth_method") {
            self.metadata.additional_fields.insert(AUTH_METHODS.to_owned(), json!([method]));
        }
        Ok(Client {
            id: config.client_id,
            secret: config.client_secret.as_deref().map(Secret::new),
        })
    }

    /// The same choice that rmcp makes for the exchange, so that a renewal is accepted too.
    fn posts_secret(&self) -> bool {
        let methods = self.metadata.additional_fields.get(AUTH_METHODS).and_then(Value::as_array);
        let has = |method: &str| methods.is_some_and(|methods| methods.contains(&json!(method)));
        has("client_secret_post") && !has("client_secret_basic")
    }
}

/// A challenge in the form that rmcp reads. None if it says nothing.
fn header_of(Challenge { metadata_url, scopes }: &Challenge) -> Option<String> {
    let url = metadata_url.iter().map(|url| format!("resource_metadata=\"{url}\""));
    let scope = (!scopes.is_empty()).then(|| format!("scope=\"{}\"", scopes.join(" ")));
    let parameters: Vec<_> = url.chain(scope).collect();
    (!parameters.is_empty()).then(|| format!("Bearer {}", parameters.join(", ")))
}
