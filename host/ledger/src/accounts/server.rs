//! The accounts of remote MCP servers. Each belongs to one name and one URL, so a name that two
//! projects use for two URLs has two accounts.

use std::time::Instant;

use countersign_consent::effect::DEFAULT_ACCOUNT;
use countersign_consent::remote::Remote;
use countersign_consent::time::Moment;
use countersign_consent::{Json, Reason, Result};
use serde::{Deserialize, Serialize};

use super::{AccountLock, AccountName, Client, FOLDER, Tokens, VERSION};
use crate::directory::{PreparedFile, StateDir};

const EXTENSION: &str = ".remote";

/// A host makes one when a server first asks for a sign-in, so that `account add` knows where to go.
#[derive(Clone, Serialize, Deserialize)]
pub struct ServerAccount {
    pub version: u32,
    #[serde(flatten)]
    pub id: AccountName,
    /// The one URL that its token may be sent to, and the OAuth settings. It holds no headers.
    pub remote: Remote,
    /// What the server said when it last asked for a sign-in.
    pub challenge: Challenge,
    /// The scopes that calls have turned out to need, with those that it had at the time.
    pub needed_scopes: Vec<String>,
    /// None until a person has signed in.
    pub authorization: Option<Authorization>,
}

/// The parts of a `WWW-Authenticate` header that a sign-in uses.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Challenge {
    pub metadata_url: Option<String>,
    pub scopes: Vec<String>,
}

/// One sign-in, and all that is needed to renew it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Authorization {
    /// Random, and new each time a person signs in. Renewing the tokens keeps it.
    pub connection: String,
    pub connected: Moment,
    pub issuer: String,
    pub token_url: String,
    /// The server's name for itself, which every request for a token repeats (RFC 8707).
    pub resource: String,
    pub client: Client,
    /// Whether the person supplied the client. Otherwise it was registered for this sign-in alone.
    pub is_client_given: bool,
    /// Whether the client's secret goes in the request's body, and not in a header.
    pub posts_secret: bool,
    pub requested_scopes: Vec<String>,
    /// None once the service has said that the sign-in is over.
    pub tokens: Option<Tokens>,
    /// When the tokens were issued.
    pub renewed: Moment,
    /// The OAuth error code with which the service ended the sign-in.
    pub ended_by: Option<String>,
    /// Whether the server has answered the token with 401 and taken none since. The tokens are kept,
    /// because a server that is failing can say that too.
    #[serde(default)]
    pub is_rejected: bool,
}

impl ServerAccount {
    pub fn tokens(&self) -> Option<&Tokens> {
        self.authorization.as_ref()?.tokens.as_ref()
    }

    /// The scopes that it needs or asked for, and does not have.
    pub fn missing_scopes(&self) -> Vec<String> {
        let Some(Authorization { requested_scopes, tokens, .. }) = &self.authorization else {
            return Vec::new();
        };
        let granted = tokens.as_ref().and_then(|tokens| tokens.scopes.as_ref());
        let granted = granted.unwrap_or(requested_scopes);
        let mut missing: Vec<_> = requested_scopes.iter().chain(&self.needed_scopes).collect();
        // Services often leave `offline_access` out of the list even when they honour it.
        missing.retain(|scope| !granted.contains(scope) && *scope != "offline_access");
        missing.sort();
        missing.dedup();
        missing.into_iter().cloned().collect()
    }
}

impl AccountName {
    fn server_file(&self) -> String {
        format!("{FOLDER}/{}/{}{EXTENSION}", self.server, self.name)
    }
}

impl StateDir {
    pub fn server_account(&self, id: &AccountName) -> Result<Option<ServerAccount>> {
        let account = self.read_account::<ServerAccount>(id, &id.server_file())?;
        Ok(account.filter(|account| account.id == *id))
    }

    /// The accounts of every remote server.
    pub fn server_account_names(&self) -> Result<Vec<AccountName>> {
        self.names_ending_in(EXTENSION)
    }

    /// The accounts of one server. Any whose file is damaged is left out.
    pub fn server_accounts(&self, server: &str) -> Result<Vec<ServerAccount>> {
        let mut accounts = Vec::new();
        for id in self.names_in(server, EXTENSION)? {
            match self.server_account(&id) {
                Err(refusal) if refusal.reason == Reason::StateDamaged => {}
                account => accounts.extend(account?),
            }
        }
        Ok(accounts)
    }

    pub fn server_account_at(&self, server: &str, url: &str) -> Result<Option<ServerAccount>> {
        Ok(self.server_accounts(server)?.into_iter().find(|account| account.remote.url == url))
    }

    /// Locks the server's accounts, and returns the one for this resolved address. If there is none, it
    /// returns a new one, which is not yet stored.
    pub fn lock_server_account(
        &self,
        server: &str,
        remote: &Remote,
        deadline: Instant,
    ) -> Result<(ServerAccount, AccountLock)> {
        // The lock is on the folder, which therefore has to exist.
        self.create_folder(&format!("{FOLDER}/{server}"))?;
        let lock = self.lock_accounts(server, deadline)?;
        if let Some(account) = self.server_account_at(server, &remote.url)? {
            return Ok((account, lock));
        }
        let mut number = 1;
        let mut id = AccountName { server: server.to_owned(), name: DEFAULT_ACCOUNT.to_owned() };
        // A damaged file is of no use, so its name is taken over.
        while let Ok(Some(_)) = self.read_account::<ServerAccount>(&id, &id.server_file()) {
            number += 1;
            id.name = format!("url-{number}");
        }
        let account = ServerAccount {
            version: VERSION,
            id,
            remote: Remote { oauth: remote.oauth.clone(), ..remote.address_only() },
            challenge: Challenge::default(),
            needed_scopes: Vec::new(),
            authorization: None,
        };
        Ok((account, lock))
    }

    /// Writes an account's file, which takes effect only when it is placed.
    pub fn prepare_server_account(
        &self,
        account: &ServerAccount,
        _: &AccountLock,
    ) -> Result<PreparedFile<'_>> {
        self.prepare(&account.id.server_file(), Json::of(account).text().as_bytes())
    }

    pub fn remove_server_account(&self, id: &AccountName, _: &AccountLock) -> Result<()> {
        self.remove(&id.server_file())
    }

    /// The command that signs in to this account. It names the account only where that is needed.
    pub fn sign_in_command(&self, AccountName { server, name }: &AccountName) -> String {
        let has_others = self.names_in(server, EXTENSION).is_ok_and(|names| names.len() > 1);
        let name = if has_others { format!(" {name}") } else { String::new() };
        format!("countersign account add {server}{name}")
    }
}
