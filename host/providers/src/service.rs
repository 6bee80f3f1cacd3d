//! The remote side of a provider, as it declares it: its routes, and how it signs in.

use std::collections::BTreeSet;

use countersign_components::{Configured, Plugin, Role, extra, wit};
use countersign_consent::route::{Method, Oauth, Request, Route, RouteOptions, SignIn};
use countersign_consent::text::{listed, quoted, visible};
use countersign_consent::{Reason, Result};
use countersign_ledger::accounts::Account;
use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use crate::network::address;

/// What the host itself puts in an authorization request. A provider that set these could have the
/// code sent to it.
const OWN_PARAMETERS: [&str; 9] = [
    "client_id",
    "code_challenge",
    "code_challenge_method",
    "redirect_uri",
    "request",
    "request_uri",
    "response_type",
    "scope",
    "state",
];

/// The `extra` entries of a declaration.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct DeclarationExtra {
    route_options: Vec<RouteOptions>,
}

/// A provider's routes and sign-in. They depend only on the pinned component and its settings, so
/// the person's signature on those covers them too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Service {
    pub routes: Vec<Route>,
    pub sign_in: Option<SignIn>,
}

impl Service {
    /// A plugin that is no provider has no routes.
    pub fn of(Configured { plugin, settings }: &Configured) -> Result<Self> {
        if !plugin.has(Role::Provider) {
            return Ok(Self::default());
        }
        Self::declared(plugin, &plugin.instantiate()?.declare(settings)?)
    }

    pub(crate) fn declared(plugin: &Plugin, declaration: &wit::Declaration) -> Result<Self> {
        let DeclarationExtra { route_options } =
            extra::parse(&declaration.extra).map_err(|why| plugin.failed(&why))?;
        if route_options.len() > declaration.routes.len() {
            return Err(plugin.failed("it declares options for more routes than it has"));
        }
        let mut options = route_options.into_iter();
        let route = |wit::Route { origin, prefix, read_posts }| {
            let options = options.next().unwrap_or_default();
            Route { origin, prefix, read_posts, options }
        };
        let sign_in = match declaration.sign_in.clone() {
            wit::SignIn::None => None,
            wit::SignIn::Token(token) => {
                Some(SignIn::Token { header: token.header, prefix: token.prefix })
            }
            wit::SignIn::Oauth(oauth) => Some(SignIn::Oauth(Oauth {
                authorization_url: oauth.authorization_url,
                token_url: oauth.token_url,
                scopes: oauth.scopes,
                parameters: oauth.parameters,
            })),
        };
        let routes = declaration.routes.iter().cloned().map(route).collect();
        let service = Self { routes, sign_in };
        service.check().map(|()| service).map_err(|why| {
            let name = quoted(&plugin.name);
            Reason::PluginInvalid
                .because(format!("provider {name} cannot be used: {}", visible(&why)))
        })
    }

    fn check(&self) -> Result<(), String> {
        for route in &self.routes {
            let plain = address(&route.origin)?.origin().ascii_serialization();
            if plain != route.origin {
                return Err(format!(
                    "write the origin {} as {}",
                    quoted(&route.origin),
                    quoted(&plain)
                ));
            }
            route.check_paths()?;
        }
        match &self.sign_in {
            None => Ok(()),
            Some(SignIn::Token { header, prefix }) => {
                let fits =
                    HeaderName::try_from(header).is_ok() && HeaderValue::try_from(prefix).is_ok();
                fits.then_some(()).ok_or(format!("a token cannot be sent in {}", quoted(header)))
            }
            Some(SignIn::Oauth(Oauth { authorization_url, token_url, parameters, .. })) => {
                address(token_url)?;
                let inline =
                    address(authorization_url)?.query_pairs().into_owned().collect::<Vec<_>>();
                let mut names =
                    parameters.iter().chain(&inline).map(|(name, _)| name.to_lowercase());
                match names.find(|name| OWN_PARAMETERS.contains(&name.as_str())) {
                    Some(name) => Err(format!("only the host may set {}", quoted(&name))),
                    None => Ok(()),
                }
            }
        }
    }

    pub fn origins(&self) -> Vec<String> {
        let origins: BTreeSet<_> = self.routes.iter().map(|route| route.origin.clone()).collect();
        origins.into_iter().collect()
    }

    /// Whether the account was connected for everywhere that its secrets would now be sent.
    pub fn fits(&self, account: &Account) -> bool {
        let mut connected_with = account.sign_in.clone();
        if let SignIn::Oauth(oauth) = &mut connected_with {
            oauth.scopes = oauth.scopes.iter().map(|scope| self.current_scope(scope)).collect();
        }
        self.sign_in == Some(connected_with)
            && self.routes.iter().all(|route| account.origins.contains(&route.origin))
    }

    /// The scope that the provider now asks for in place of this one: one that opens the same route.
    /// A provider can thus move to a narrower scope without ending its accounts.
    fn current_scope(&self, scope: &String) -> String {
        let Some(SignIn::Oauth(Oauth { scopes: requested, .. })) = &self.sign_in else {
            return scope.clone();
        };
        if requested.contains(scope) {
            return scope.clone();
        }
        let routes = self.routes.iter().filter(|route| route.options.scopes.contains(scope));
        let mut alternatives = routes.flat_map(|route| &route.options.scopes);
        alternatives.find(|other| requested.contains(other)).unwrap_or(scope).clone()
    }

    /// What a person should know before trusting it, as sentences without their subject. The caller
    /// must escape them.
    pub fn sentences(&self) -> Vec<String> {
        let routes = self.routes.iter().map(|route| format!("may send requests under {route}."));
        let sign_in = self.sign_in.iter().map(|sign_in| match sign_in {
            SignIn::Token { header, .. } => {
                format!("signs in with a token that you paste, sent in the header {header}.")
            }
            SignIn::Oauth(Oauth { authorization_url, token_url, scopes, .. }) => format!(
                "signs in at {authorization_url} and {token_url}, asking for {}.",
                if scopes.is_empty() { "no scope".to_owned() } else { listed(scopes) }
            ),
        });
        routes.chain(sign_in).collect()
    }

    /// A reader's request as it may be sent.
    pub fn admit_read(&self, request: Request, body: &[u8]) -> Result<Request> {
        let request = request.for_reading(&self.routes);
        request
            .and_then(|request| request.check_body(&self.routes, body).map(|()| request))
            .map_err(|why| {
                Reason::RouteRefused.because(format!("the provider's request was not sent: {why}"))
            })
    }
}

/// A plugin's request, not yet checked.
pub fn request_of(wit::Request { method, url, query, headers }: wit::Request) -> Request {
    let method = match method {
        wit::Method::Get => Method::Get,
        wit::Method::Post => Method::Post,
        wit::Method::Put => Method::Put,
        wit::Method::Patch => Method::Patch,
        wit::Method::Delete => Method::Delete,
    };
    Request { method, url, query, headers }
}
