//! The credential of an account. The host adds it to requests, and takes it out of replies.

use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use countersign_components::wit::Response;
use countersign_consent::effect::{DEFAULT_ACCOUNT, Effect, Resource};
use countersign_consent::intent::Connection;
use countersign_consent::route::{Route, SignIn};
use countersign_consent::text::{check_name, listed, quoted, visible};
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_ledger::accounts::{Account, AccountName, Secret, Tokens};
use countersign_ledger::{StateDir, wall_time};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::oauth::{self, Refreshed};
use crate::service::Service;

/// A token this near to its end is renewed first, so that a write does not meet a 401.
const MARGIN: Seconds = Seconds(60);
const REMOVED: &str = "[credential removed]";

/// One connection of one account, for the length of one call.
pub(crate) struct Credential {
    dir: StateDir,
    account: Account,
    /// Every secret that it has had during the call.
    secrets: Vec<Secret>,
}

impl Credential {
    /// Loads the credential of the account that the effects name, which is the account that policy and
    /// grants were checked for. A service without a sign-in has none. This contacts nobody.
    pub(crate) fn of(
        dir: &StateDir,
        server: &str,
        service: &Service,
        effects: &[Effect],
    ) -> Result<Option<Self>> {
        if service.sign_in.is_none() {
            return Ok(None);
        }
        let id = AccountName { server: server.to_owned(), name: account_of(effects)?.to_owned() };
        let Some(account) = dir.account(&id)? else { return Err(unknown(dir, &id)?) };
        if !service.fits(&account) {
            let what = "was connected for other origins or another sign-in than are trusted now";
            return Err(id.refusal(Reason::AccountChanged, what));
        }
        let mut credential =
            Self { dir: StateDir::open(dir.path())?, account, secrets: Vec::new() };
        credential.note_secrets()?;
        Ok(Some(credential))
    }

    pub(crate) fn connection(&self) -> Connection {
        Connection { name: self.account.id.name.clone(), id: self.account.connection.clone() }
    }

    fn tokens(&self) -> Result<&Tokens> {
        self.account.tokens.as_ref().ok_or_else(|| self.sign_in_needed())
    }

    fn note_secrets(&mut self) -> Result<()> {
        let Tokens { access, refresh, .. } = self.tokens()?.clone();
        let client = self.account.client.as_ref().and_then(|client| client.secret.clone());
        self.secrets.extend([Some(access), refresh, client].into_iter().flatten());
        Ok(())
    }

    pub(crate) fn sign_in_needed(&self) -> Refusal {
        let what = match self.account.ended_by.as_deref().and_then(oauth::final_error) {
            Some((code, meaning)) => format!("is signed out, because {meaning} (`{code}`)"),
            None => "has a sign-in that expired or was revoked".to_owned(),
        };
        self.account.id.refusal(Reason::SignInNeeded, &what)
    }

    /// Refuses a request on a route that none of the account's scopes opens.
    pub(crate) fn check_scopes(&self, route: &Route) -> Result<()> {
        let scopes = &route.options.scopes;
        match scopes.first() {
            Some(needed) if !scopes.iter().any(|scope| self.account.has_scope(scope)) => {
                let needed = visible(needed);
                let what = format!("was connected without the permission {needed}");
                Err(self.account.id.refusal(Reason::ScopeMissing, &what))
            }
            _ => Ok(()),
        }
    }

    /// The refusal for a request that the service has answered with `insufficient_scope`.
    pub(crate) fn scope_refused(&self) -> Refusal {
        let mut what = "lacks a permission that the service wants for this call".to_owned();
        let missing = self.account.missing_scopes();
        if !missing.is_empty() {
            what += &format!(" (it was connected without {})", visible(&listed(missing)));
        }
        self.account.id.refusal(Reason::ScopeMissing, &what)
    }

    pub(crate) fn changed(&self) -> Refusal {
        Reason::AccountChanged.because(format!(
            "account {} was removed or reconnected during the call. Make the call again.",
            quoted(&self.account.id.name)
        ))
    }

    /// The header that carries it, with a token that is not about to expire.
    pub(crate) fn header(&mut self, deadline: Instant) -> Result<HeaderMap> {
        let Tokens { expires, refresh, .. } = self.tokens()?;
        if refresh.is_some() && expires.is_some_and(|end| end < wall_time().plus(MARGIN)) {
            self.renew(deadline)?;
        }
        let (name, prefix) = match &self.account.sign_in {
            SignIn::Token { header, prefix } => (header.as_str(), prefix.as_str()),
            SignIn::Oauth(_) => ("authorization", "Bearer "),
        };
        let value = HeaderValue::try_from(format!("{prefix}{}", self.tokens()?.access.expose()));
        let header = HeaderName::try_from(name).ok().zip(value.ok());
        let (name, mut value) = header.ok_or_else(|| self.sign_in_needed())?;
        value.set_sensitive(true);
        Ok(HeaderMap::from_iter([(name, value)]))
    }

    /// Gets a new access token, or takes the one that another process has just got.
    pub(crate) fn renew(&mut self, deadline: Instant) -> Result<()> {
        let lock = self.dir.lock_accounts(&self.account.id.server, deadline)?;
        let used = self.tokens()?.access.clone();
        let stored = self.dir.account(&self.account.id)?;
        let stored = stored.filter(|stored| stored.connection == self.account.connection);
        self.account = stored.ok_or_else(|| self.changed())?;
        let Tokens { access, refresh, scopes, .. } = self.tokens()?.clone();
        if access == used {
            let (SignIn::Oauth(service), Some(client), Some(refresh)) =
                (&self.account.sign_in, &self.account.client, refresh)
            else {
                return Err(self.sign_in_needed());
            };
            match oauth::refresh(service, client, refresh, scopes, deadline)? {
                Refreshed::Tokens(tokens) => self.account.tokens = Some(tokens),
                Refreshed::Ended(code) => {
                    self.account.tokens = None;
                    self.account.ended_by = Some(code.to_owned());
                }
            }
            self.dir.put_account(&self.account, &lock)?;
        }
        self.note_secrets()
    }

    /// The reply without any secret that the service has echoed, as an error page may.
    pub(crate) fn scrub(&self, mut reply: Response) -> Response {
        let mut spellings: Vec<_> = self.secrets.iter().flat_map(spellings).collect();
        // The longest first, in case one holds another.
        spellings.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        spellings.dedup();
        for secret in spellings.iter().map(String::as_str).filter(|secret| !secret.is_empty()) {
            reply.headers.retain(|(name, _)| !name.contains(&secret.to_lowercase()));
            reply.headers.iter_mut().for_each(|(_, text)| *text = text.replace(secret, REMOVED));
            if String::from_utf8_lossy(&reply.body).contains(secret) {
                let mut clean = Vec::with_capacity(reply.body.len());
                for chunk in reply.body.utf8_chunks() {
                    clean.extend(chunk.valid().replace(secret, REMOVED).as_bytes());
                    clean.extend(chunk.invalid());
                }
                reply.body = clean;
            }
        }
        reply
    }
}

/// The forms in which a reply could hold a secret: plain, URL-encoded, in JSON and as base64.
pub(crate) fn spellings(secret: &Secret) -> [String; 4] {
    let plain = secret.expose();
    let in_url = url::form_urlencoded::byte_serialize(plain.as_bytes()).collect();
    [plain.to_owned(), in_url, plain.replace('/', "\\/"), STANDARD_NO_PAD.encode(plain)]
}

fn account_of(effects: &[Effect]) -> Result<&str> {
    let items = effects.iter().filter(|effect| matches!(effect.resource, Some(Resource::Item(_))));
    let mut names = items.map(Effect::account);
    let name = names.next().unwrap_or(DEFAULT_ACCOUNT);
    ensure!(names.all(|other| other == name), Reason::CallInvalid, "a call may use one account");
    check_name("an account", name).map_err(|why| Reason::AccountUnknown.because(why))?;
    Ok(name)
}

fn unknown(dir: &StateDir, id: &AccountName) -> Result<Refusal> {
    let others = dir.account_names()?.into_iter().filter(|other| other.server == id.server);
    let what = match listed(others.map(|other| quoted(&other.name))) {
        none if none.is_empty() => "is not connected".to_owned(),
        others => format!("is not connected (a call can name {others})"),
    };
    Ok(id.refusal(Reason::AccountUnknown, &what))
}
