//! Connecting, listing and removing the accounts of providers and of remote servers.

mod listing;
mod servers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use countersign_consent::route::{Oauth, SignIn};
use countersign_consent::text::{check_name, quoted};
use countersign_consent::{Reason, Result, ensure};
use countersign_gate::Gate;
use countersign_gate::server::{Server, Spec};
use countersign_ledger::accounts::{self, Account, Tokens};
use countersign_ledger::{AccountChange, ControlLedger, StateDir, random, wall_time};
use countersign_providers::{Service, oauth};

use crate::gates;

pub use countersign_ledger::accounts::{AccountName, Client, Secret};
pub use listing::{AccountListing, Connected, Status};
pub use servers::{SignInLink, SigningIn};

/// How long to wait for another process that is renewing one of the server's sign-ins.
const LOCK_WAIT: Duration = Duration::from_secs(30);

/// An account that is about to be connected, to the service that is trusted now.
pub struct Connecting {
    pub id: AccountName,
    pub origins: Vec<String>,
    pub sign_in: SignIn,
    pub replaces: bool,
    /// The OAuth client of the connection that this replaces, if it can be used again.
    pub client: Option<Client>,
}

pub struct Accounts {
    pub(crate) ledger: Arc<dyn ControlLedger>,
    pub(crate) dir: Arc<StateDir>,
}

impl Accounts {
    fn service(&self, gate: &Gate, server: &str) -> Result<Service> {
        let detail = format!("{} is not among the trusted providers.", quoted(server));
        ensure!(self.is_provider(server)?, Reason::ServerUnknown, detail);
        let binding =
            gate.binding(&Server::new(Spec { name: server.into(), ..Spec::default() }))?;
        Ok(binding.service().cloned().unwrap_or_default())
    }

    pub fn begin_connecting(&self, id: AccountName) -> Result<Connecting> {
        check_name("an account", &id.name).map_err(|why| Reason::AccountUnknown.because(why))?;
        let service = self.service(&gates::for_providers(self.dir.path()), &id.server)?;
        let needless = format!("{} has no sign-in, so it needs no account.", quoted(&id.server));
        let sign_in = service.sign_in.clone().ok_or(Reason::SignInFailed.because(needless))?;
        let known = self.dir.account_names()?;
        // Some file systems would give the two one file.
        let folded = |id: &AccountName| format!("{}/{}", id.server, id.name).to_lowercase();
        if let Some(twin) = known.iter().find(|other| **other != id && folded(other) == folded(&id))
        {
            let detail =
                format!("there is an account {}. Choose another name.", quoted(&twin.name));
            return Err(Reason::SignInFailed.because(detail));
        }
        let old = self.dir.account(&id).ok().flatten();
        let client = old
            .filter(|old| token_url(&old.sign_in) == token_url(&sign_in))
            .filter(|old| !old.ended_by.as_deref().is_some_and(oauth::needs_new_client))
            .and_then(|old| old.client);
        let replaces = known.contains(&id);
        Ok(Connecting { id, origins: service.origins(), sign_in, replaces, client })
    }

    pub fn connect_with_token(&self, connecting: Connecting, pasted: &str) -> Result<Connected> {
        let mut token = pasted.trim();
        if let SignIn::Token { prefix, .. } = &connecting.sign_in
            && prefix.ends_with(' ')
        {
            token = token.strip_prefix(prefix.as_str()).unwrap_or(token);
        }
        let is_plain = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            is_plain,
            Reason::SignInFailed,
            "a token is one word of ASCII. Nothing was changed."
        );
        let tokens =
            Tokens { access: Secret::new(token), refresh: None, expires: None, scopes: None };
        self.connect(connecting, tokens, None)
    }

    /// Hands `show` the address to open, and waits for the browser to come back to `port`, or to any
    /// free port for 0.
    pub fn connect_with_browser(
        &self,
        connecting: Connecting,
        service: &Oauth,
        client: Client,
        port: u16,
        show: impl FnOnce(&str) -> Result<()>,
    ) -> Result<Connected> {
        let tokens = oauth::sign_in(service, &client, port, show)?;
        self.connect(connecting, tokens, Some(client))
    }

    fn connect(
        &self,
        made: Connecting,
        tokens: Tokens,
        client: Option<Client>,
    ) -> Result<Connected> {
        let Connecting { id, origins, sign_in, replaces, .. } = made;
        let account = Account {
            version: accounts::VERSION,
            id,
            connection: hex::encode(random::<8>()),
            connected: wall_time(),
            origins,
            sign_in,
            tokens: Some(tokens),
            client,
            ended_by: None,
        };
        let (dir, id) = (&self.dir, &account.id);
        let lock = dir.lock_accounts(&id.server, Instant::now() + LOCK_WAIT)?;
        // The old grants end before the new connection can be used.
        let file = dir.prepare_account(&account, &lock)?;
        let change = if replaces { AccountChange::Reconnected } else { AccountChange::Added };
        let ended_grants = self.ledger.note_account(id, change)?;
        file.place()?;
        Ok(Connected { ended_grants, missing_scopes: account.missing_scopes() })
    }

    /// Forgets its secrets, which the service still honours. Returns how many grants that ended.
    pub fn remove(&self, id: &AccountName) -> Result<usize> {
        let dir = &self.dir;
        if dir.server_account_names()?.contains(id) {
            return self.remove_server_account(id);
        }
        let (server, name) = (quoted(&id.server), quoted(&id.name));
        ensure!(
            dir.account_names()?.contains(id),
            Reason::AccountUnknown,
            format!("{server} has no account {name}. See `countersign account list`.")
        );
        let lock = dir.lock_accounts(&id.server, Instant::now() + LOCK_WAIT)?;
        let ended_grants = self.ledger.note_account(id, AccountChange::Removed)?;
        dir.remove_account(id, &lock).map(|()| ended_grants)
    }

    pub fn list(&self) -> Result<Vec<AccountListing>> {
        let (dir, gate) = (&self.dir, gates::for_providers(self.dir.path()));
        let describe = |id: AccountName| {
            let account = dir.account(&id).ok().flatten();
            let fits = |account| self.service(&gate, &id.server).is_ok_and(|s| s.fits(account));
            let status = match &account {
                None => Status::Damaged,
                Some(account) if !fits(account) => Status::Outdated,
                Some(Account { tokens: None, .. }) => Status::Expired,
                Some(_) => Status::Connected,
            };
            let kind = |account: &Account| token_url(&account.sign_in).map_or("token", |_| "oauth");
            AccountListing {
                sign_in: account.as_ref().map(kind),
                connected: account.as_ref().map(|account| account.connected),
                missing_scopes: account.as_ref().map(Account::missing_scopes).unwrap_or_default(),
                origins: account.map(|account| account.origins).unwrap_or_default(),
                url: None,
                id,
                status,
            }
        };
        Ok(dir.account_names()?.into_iter().map(describe).chain(self.list_servers()?).collect())
    }
}

fn token_url(sign_in: &SignIn) -> Option<&str> {
    if let SignIn::Oauth(oauth) = sign_in { Some(&oauth.token_url) } else { None }
}
