//! The stand-in's OAuth service, as Google documents it for desktop apps.

use std::collections::BTreeMap;

use serde_json::json;

use super::discovery::DISCOVERY;
use crate::support::service::{Answer, Asked};
use crate::support::sign_in::follows;

pub const CLIENT: &str = "1234.apps.googleusercontent.com";
pub const SECRET: &str = "client-s3cr3t";

#[derive(Default)]
pub struct Issuer {
    /// Who would pass the consent screen.
    pub in_browser: &'static str,
    /// The scopes that they would untick there, by the end of their names.
    pub unticked: Vec<&'static str>,
    /// The number of each is its code, and is in its tokens.
    pub consents: Vec<Consent>,
}

pub struct Consent {
    pub person: &'static str,
    pub scopes: Vec<String>,
    pub revoked: bool,
    /// Only the newest access token is good, so raising this expires it.
    pub access: u32,
    /// Taken when the code is spent.
    request: Option<BTreeMap<String, String>>,
}

impl Issuer {
    /// The consent screen, which sends the browser back at once.
    pub fn authorize(&mut self, asked: &Asked) -> Result<Answer, String> {
        let given = |name: &str| asked.query.get(name).map_or("", String::as_str);
        let fixed = [
            ("client_id", CLIENT),
            ("response_type", "code"),
            ("code_challenge_method", "S256"),
            ("access_type", "offline"),
        ];
        if let Some((name, value)) = fixed.iter().find(|(name, value)| given(name) != *value) {
            return Err(format!("`{name}` should be {value}"));
        }
        if !given("redirect_uri").starts_with("http://127.0.0.1:") {
            return Err("the redirect is not to loopback".into());
        }
        let mut scopes: Vec<String> = given("scope").split(' ').map(Into::into).collect();
        let is_unknown = |scope: &&String| DISCOVERY.iter().any(|all| !all.knows_scope(scope));
        if let Some(scope) = scopes.iter().find(is_unknown) {
            return Err(format!("there is no scope {scope}"));
        }
        scopes.retain(|scope| !self.unticked.iter().any(|name| scope.ends_with(name)));
        let (back, code) = (given("redirect_uri"), self.consents.len());
        let (person, request) = (self.in_browser, Some(asked.query.clone()));
        self.consents.push(Consent { person, scopes, revoked: false, access: 0, request });
        let location = format!("{back}?state={}&code={code}", given("state"));
        Ok(Answer::new(302, "").header("location", &location))
    }

    pub fn token(&mut self, asked: &Asked) -> Result<Answer, String> {
        let form = asked.form();
        let given = |name: &str| form.get(name).map_or("", String::as_str);
        if (given("client_id"), given("client_secret")) != (CLIENT, SECRET) {
            return Err("a desktop app must still send its id and secret".into());
        }
        let number = match given("grant_type") {
            "authorization_code" => Some(given("code")),
            "refresh_token" => given("refresh_token").strip_prefix("refresh-s3cr3t-"),
            _ => None,
        };
        let number: usize = number.and_then(|n| n.parse().ok()).ok_or("there is no such grant")?;
        let consent = &mut self.consents[number];
        let mut tokens =
            json!({"token_type": "Bearer", "expires_in": 3599, "scope": consent.scopes.join(" ")});
        if given("grant_type") == "authorization_code" {
            let request = consent.request.take().ok_or("the code is spent")?;
            if !follows(&form, &request) {
                return Err("the verifier or the redirect is not that of the request".into());
            }
            // Google gives this once, and not again with each new access token.
            tokens["refresh_token"] = format!("refresh-s3cr3t-{number}").into();
        } else if consent.revoked {
            return Ok(Answer::json(400, json!({"error": "invalid_grant"})));
        }
        consent.access += 1;
        tokens["access_token"] = format!("access-s3cr3t-{number}-{}", consent.access).into();
        Ok(Answer::json(200, tokens))
    }

    /// The sign-in behind a request's token, if that is still good.
    pub fn bearer(&self, asked: &Asked) -> Option<&Consent> {
        let token = asked.header("authorization").strip_prefix("Bearer access-s3cr3t-")?;
        let (number, access) = token.split_once('-')?;
        let consent = self.consents.get(number.parse::<usize>().ok()?)?;
        (!consent.revoked && access == consent.access.to_string()).then_some(consent)
    }
}
