//! The token that a host sends to a remote MCP server, from the account that a person signed in to.
//!
//! The account's file is read for each use, since any other host may have renewed the token.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use countersign_consent::remote::Remote;
use countersign_consent::text::{listed, quoted};
use countersign_consent::time::Seconds;
use countersign_consent::{Json, Reason, Refusal, Result, ensure};
use countersign_ledger::accounts::{Authorization, Challenge, Secret, ServerAccount, Tokens};
use countersign_ledger::{StateDir, wall_time};
use parking_lot::Mutex;
use rmcp::transport::auth::WWWAuthenticateParams;
use url::Url;

use crate::credential::spellings;
use crate::oauth::{self, Refreshed};

/// A token this near to its end is renewed first, unless that is over half of its life.
const MARGIN: Seconds = Seconds(60);
const RENEWAL_TIME: Duration = Duration::from_secs(30);
/// Long enough for another process to finish a renewal.
const LOCK_WAIT: Duration = Duration::from_secs(35);
const MAX_SCOPES: usize = 200;
const MAX_SCOPE_BYTES: usize = 200;

/// Why a server turned a request away.
#[derive(Clone)]
pub enum Demand {
    SignIn(Challenge),
    MoreScope(Challenge),
}

impl Demand {
    /// Reads a reply's status and its `WWW-Authenticate` headers. None if a sign-in would not help.
    pub fn of(status: u16, header: &str, server_url: &str) -> Option<Self> {
        let given = WWWAuthenticateParams::parse(header, &Url::parse(server_url).ok()?);
        let scopes = given.scope.iter().flat_map(|list| list.split(' '));
        let challenge = Challenge {
            metadata_url: given.resource_metadata_url.clone().map(String::from),
            scopes: scopes.filter(|it| is_scope(it)).take(MAX_SCOPES).map(str::to_owned).collect(),
        };
        match status {
            401 => Some(Self::SignIn(challenge)),
            403 if given.is_insufficient_scope() => Some(Self::MoreScope(challenge)),
            _ => None,
        }
    }
}

/// Whether this is a scope as RFC 6749 spells one.
pub(crate) fn is_scope(word: &str) -> bool {
    (1..=MAX_SCOPE_BYTES).contains(&word.len())
        && word.chars().all(|c| c.is_ascii_graphic() && !matches!(c, '"' | '\\'))
}

pub enum Access {
    /// Nobody has signed in, and the server may not need that.
    Anonymous,
    Token(Secret),
    /// A token that should be renewed before it is used.
    Expiring(Secret),
}

/// One sign-in, or the lack of one, for the length of one session with the server. If a person signs
/// in or out meanwhile it stops working, so that no call runs as an account that it was not judged for.
pub struct ServerCredential {
    dir: StateDir,
    server: String,
    remote: Remote,
    sign_in_id: Option<String>,
    /// Every secret that the account has had during the session.
    secrets: Mutex<Vec<Secret>>,
    renewing: Mutex<()>,
    has_stored_challenge: AtomicBool,
    /// The mark on the stored sign-in, as it was when that was last read.
    was_rejected: AtomicBool,
}

impl ServerCredential {
    /// `remote` is resolved. This contacts nobody.
    pub fn open(home: &Path, server: &str, remote: &Remote) -> Result<Self> {
        let dir = StateDir::open(home)?;
        let account = dir.server_account_at(server, &remote.url)?;
        let sign_in_id = account.and_then(|it| it.authorization).map(|it| it.connection);
        let (server, remote) = (server.to_owned(), remote.clone());
        let (secrets, renewing, has_stored_challenge, was_rejected) = Default::default();
        Ok(Self {
            dir,
            server,
            remote,
            sign_in_id,
            secrets,
            renewing,
            has_stored_challenge,
            was_rejected,
        })
    }

    pub fn is_signed_in(&self) -> bool {
        self.sign_in_id.is_some()
    }

    /// Whether a person has signed in or out since this was opened, or has removed the account that it asked for.
    pub fn is_replaced(&self) -> bool {
        let has_stored_challenge = self.has_stored_challenge.load(Ordering::SeqCst);
        match self.stored() {
            Ok(account) => has_stored_challenge && account.is_none(),
            Err(refusal) => refusal.reason == Reason::AccountChanged,
        }
    }

    fn stored(&self) -> Result<Option<ServerAccount>> {
        let account = self.dir.server_account_at(&self.server, &self.remote.url)?;
        self.accept(account.as_ref().and_then(|account| account.authorization.as_ref()))?;
        Ok(account)
    }

    /// Notes the secrets of a stored sign-in, and checks that it is the one that this began with.
    fn accept(&self, stored: Option<&Authorization>) -> Result<()> {
        if let Some(Authorization { tokens, client, .. }) = stored {
            let tokens = tokens.iter().flat_map(|it| it.refresh.iter().chain([&it.access]));
            let mut secrets = self.secrets.lock();
            for secret in tokens.chain(&client.secret) {
                if !secrets.contains(secret) {
                    secrets.push(secret.clone());
                }
            }
        }
        ensure!(
            stored.map(|stored| &stored.connection) == self.sign_in_id.as_ref(),
            Reason::AccountChanged,
            format!(
                "a person signed in to {} or out of it during the call. Make the call again.",
                quoted(&self.server)
            )
        );
        self.was_rejected.store(stored.is_some_and(|it| it.is_rejected), Ordering::SeqCst);
        Ok(())
    }

    /// Whether the server had rejected the token, and taken none since, when the account was last read.
    pub fn was_rejected(&self) -> bool {
        self.was_rejected.load(Ordering::SeqCst)
    }

    /// Stores that the server takes the token again. This blocks. If it fails, the next request that
    /// succeeds tries again.
    pub fn record_acceptance(&self) {
        let _ = self.update(|account| {
            account.authorization.iter_mut().for_each(|it| it.is_rejected = false);
            Ok(())
        });
    }

    /// What to send now. This contacts nobody, and fails if the sign-in is known to be over.
    pub fn access(&self) -> Result<Access> {
        let Some(account) = self.stored()? else { return Ok(Access::Anonymous) };
        let Some(Authorization { tokens, renewed, .. }) = &account.authorization else {
            return Ok(Access::Anonymous);
        };
        let Tokens { access, refresh, expires, .. } =
            tokens.as_ref().ok_or_else(|| self.sign_in_needed(&account))?;
        let is_expiring = expires.is_some_and(|end| {
            wall_time().until(end) <= MARGIN.min(Seconds(renewed.until(end).0 / 2))
        });
        let access = access.clone();
        Ok(if is_expiring && refresh.is_some() {
            Access::Expiring(access)
        } else {
            Access::Token(access)
        })
    }

    /// Gets a token in place of `used`, or takes the one that another process has just got. None if the
    /// sign-in has no refresh token, or the token service declines it without ending it. This blocks.
    pub fn renew(&self, used: &Secret) -> Result<Option<Secret>> {
        let (_renewing, mut is_declined) = (self.renewing.lock(), false);
        let account = self.update(|account| {
            let Some(authorization) = &mut account.authorization else { return Ok(()) };
            let Some(Tokens { access, refresh: Some(refresh), scopes, .. }) =
                authorization.tokens.clone()
            else {
                return Ok(());
            };
            if access != *used {
                return Ok(());
            }
            let deadline = Instant::now() + RENEWAL_TIME;
            match oauth::refresh_for_server(authorization, refresh, scopes, deadline) {
                Ok(Refreshed::Tokens(tokens)) => {
                    (authorization.tokens, authorization.renewed) = (Some(tokens), wall_time());
                }
                Ok(Refreshed::Ended(code)) => {
                    (authorization.tokens, authorization.ended_by) = (None, Some(code.to_owned()));
                }
                Err(refusal) if refusal.reason == Reason::SignInFailed => is_declined = true,
                Err(refusal) => return Err(Reason::UpstreamUnavailable.because(refusal.detail)),
            }
            Ok(())
        })?;
        let tokens = account.tokens().ok_or_else(|| self.sign_in_needed(&account))?;
        Ok((tokens.refresh.is_some() && !is_declined).then(|| tokens.access.clone()))
    }

    /// Waits for a renewal that is under way. A host that exits during one would lose the new refresh
    /// token, and the old one may no longer work.
    pub fn finish_renewal(&self) {
        drop(self.renewing.lock());
    }

    /// Stores what the server demands, for `account add`, and returns the refusal that names that
    /// command. This blocks.
    pub fn record_rejection(&self, demand: &Demand) -> Refusal {
        let noted = self.update(|account| {
            account.remote.oauth = self.remote.oauth.clone();
            match (demand, &mut account.authorization) {
                (Demand::SignIn(challenge), authorization) => {
                    account.challenge = challenge.clone();
                    if let Some(authorization) = authorization {
                        authorization.is_rejected = true;
                    }
                }
                (Demand::MoreScope(challenge), authorization) => {
                    let old = authorization.iter().flat_map(|it| &it.requested_scopes);
                    for scope in old.chain(&challenge.scopes) {
                        let needed = &mut account.needed_scopes;
                        if !needed.contains(scope) && needed.len() < MAX_SCOPES {
                            needed.push(scope.clone());
                        }
                    }
                }
            }
            Ok(())
        });
        self.has_stored_challenge.fetch_or(noted.is_ok(), Ordering::SeqCst);
        match (noted, demand) {
            (Err(refusal), _) => refusal,
            (Ok(account), Demand::MoreScope(_)) if self.is_signed_in() => {
                let missing = account.missing_scopes();
                let what = match listed(missing.iter().take(10).map(|scope| quoted(scope))) {
                    none if none.is_empty() => {
                        "wants a permission that it does not name".to_owned()
                    }
                    missing => format!("wants more permissions than its sign-in has: {missing}"),
                };
                self.naming_command(Reason::ScopeMissing, &account, &what)
            }
            (Ok(account), _) => self.sign_in_needed(&account),
        }
    }

    /// Changes the account under its lock, and stores it if that made a difference.
    fn update(
        &self,
        change: impl FnOnce(&mut ServerAccount) -> Result<()>,
    ) -> Result<ServerAccount> {
        let deadline = Instant::now() + LOCK_WAIT;
        let (mut account, lock) =
            self.dir.lock_server_account(&self.server, &self.remote, deadline)?;
        let before = self.stored()?.map(|stored| Json::of(&stored));
        change(&mut account)?;
        if before != Some(Json::of(&account)) {
            self.dir.prepare_server_account(&account, &lock)?.place()?;
        }
        self.accept(account.authorization.as_ref())?;
        Ok(account)
    }

    fn sign_in_needed(&self, account: &ServerAccount) -> Refusal {
        let ended_by = account.authorization.as_ref().map(|it| it.ended_by.as_deref());
        let what = match ended_by.map(|code| code.and_then(oauth::final_error)) {
            None => "needs a sign-in".to_owned(),
            Some(None) => "no longer accepts its sign-in".to_owned(),
            Some(Some((code, meaning))) => format!("is signed out, because {meaning} (`{code}`)"),
        };
        self.naming_command(Reason::SignInNeeded, account, &what)
    }

    fn naming_command(&self, reason: Reason, account: &ServerAccount, what: &str) -> Refusal {
        reason.because(format!(
            "{} {what}. A person must run `{}` in their own terminal.",
            quoted(&self.server),
            self.dir.sign_in_command(&account.id)
        ))
    }

    /// Each form in which the server could repeat one of the account's secrets.
    pub fn secrets(&self) -> Vec<String> {
        if self.is_signed_in() {
            // This notes any tokens that another host has got since the last request.
            let _ = self.stored();
        }
        self.secrets.lock().iter().flat_map(spellings).collect()
    }
}
