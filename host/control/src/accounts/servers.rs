//! Signing in to remote MCP servers, and listing and removing those sign-ins.

use std::time::Instant;

use countersign_consent::effect::DEFAULT_ACCOUNT;
use countersign_consent::remote::Remote;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_ledger::accounts::{AccountName, Authorization, Client, Secret, ServerAccount};
use countersign_ledger::{AccountChange, wall_time};
use countersign_providers::oauth;
pub use countersign_providers::server_sign_in::SignInLink;
use countersign_providers::server_sign_in::{AuthorizationServer, SignInRequest};

use super::listing::{AccountListing, Connected, Status};
use super::{Accounts, LOCK_WAIT};

/// A sign-in whose service has been found. Nothing has been sent to that service but requests for its
/// metadata.
pub struct SigningIn {
    pub server: String,
    pub remote: Remote,
    pub service: AuthorizationServer,
    pub request: SignInRequest,
    pub replaces: bool,
}

impl Accounts {
    pub fn is_provider(&self, server: &str) -> Result<bool> {
        let snapshot = self.ledger.summary()?.snapshot;
        Ok(snapshot.servers.get(server).is_some_and(|config| config.is_provider()))
    }

    /// The resolved settings of the remote server that a person means. `name` picks one of the URLs that
    /// have asked for a sign-in. `entry` is the server as a client's settings have it in this folder.
    pub fn find_server(
        &self,
        server: &str,
        name: Option<&str>,
        entry: Option<Remote>,
    ) -> Result<Remote> {
        let (snapshot, known) =
            (self.ledger.summary()?.snapshot, self.dir.server_accounts(server)?);
        if let Some(account) = known.iter().find(|account| name == Some(&account.id.name)) {
            let trusted = trusted_remote(&snapshot, server).ok().flatten();
            let current = trusted.or(entry).filter(|remote| remote.url == account.remote.url);
            return Ok(current.unwrap_or_else(|| account.remote.clone()));
        }
        ensure!(
            name.is_none_or(|name| name == DEFAULT_ACCOUNT),
            Reason::AccountUnknown,
            "a remote server has one account for its URL. Leave the name out, or take one from \
             `countersign account list`."
        );
        match (trusted_remote(&snapshot, server), entry, known.as_slice()) {
            (Ok(Some(remote)), ..) | (Ok(None), Some(remote), _) => Ok(remote),
            // A host has read the variables that this terminal lacks.
            (Err(refusal), _, [only]) if refusal.reason == Reason::VariableUnset => {
                Ok(only.remote.clone())
            }
            (Ok(None), _, [only]) => Ok(only.remote.clone()),
            (Err(refusal), ..) => Err(refusal),
            (_, _, []) => Err(unknown(&snapshot, server)),
            (_, _, several) => {
                let choice = |it: &ServerAccount| {
                    format!("{} for {}", quoted(&it.id.name), quoted(&it.remote.shown_url()))
                };
                Err(Reason::AccountUnknown.because(format!(
                    "{} has had several URLs. Add an account's name to the command: {}.",
                    quoted(server),
                    listed(several.iter().map(choice))
                )))
            }
        }
    }

    /// Finds the server's sign-in service, and works out the client and the scopes. `client` and `port`
    /// are those that the person has just given.
    pub fn begin_signing_in(
        &self,
        server: &str,
        remote: Remote,
        client: Option<Client>,
        port: Option<u16>,
    ) -> Result<SigningIn> {
        ensure!(
            !remote.has_authorization(),
            Reason::SignInFailed,
            format!(
                "{} is sent an `Authorization` header of its own. Remove that to sign in instead.",
                quoted(server)
            )
        );
        let account = self.dir.server_account_at(server, &remote.url)?;
        let challenge = account.as_ref().map(|it| it.challenge.clone()).unwrap_or_default();
        let service = AuthorizationServer::discover(&remote, &challenge)?;
        let old = account.as_ref().and_then(|account| account.authorization.as_ref());

        let (settings, secret) = (&remote.oauth, remote.oauth.secret.as_deref().map(Secret::new));
        let configured = settings.client_id.clone().map(|id| Client { id, secret });
        let remembered = old.filter(|old| old.is_client_given && old.issuer == service.issuer);
        let remembered = remembered
            .filter(|old| !old.ended_by.as_deref().is_some_and(oauth::needs_new_client))
            .map(|old| old.client.clone());
        // The server chooses the service, and must not be able to send a client's secret to another.
        if let (None, Some(Client { id, secret: Some(_) }), Some(old)) = (&client, &configured, old)
        {
            ensure!(
                old.client.id != *id || old.issuer == service.issuer,
                Reason::SignInFailed,
                format!(
                    "the OAuth client of {} is registered with {}, and the server now names {}. If \
                     that is right, run `countersign account remove` first.",
                    quoted(server),
                    quoted(&old.issuer),
                    quoted(&service.issuer)
                )
            );
        }

        let first =
            if settings.scopes.is_empty() { &service.suggested_scopes } else { &settings.scopes };
        let mut scopes = Vec::new();
        for scope in first.iter().chain(account.iter().flat_map(|it| &it.needed_scopes)) {
            if !scopes.contains(scope) {
                scopes.push(scope.clone());
            }
        }
        let client = client.or(configured).or(remembered);
        let request = SignInRequest { client, scopes, port: port.or(settings.callback_port) };
        Ok(SigningIn {
            server: server.to_owned(),
            service,
            request,
            replaces: old.is_some(),
            remote,
        })
    }

    /// Hands `show` the link to open, and waits for the browser to come back.
    pub fn sign_in(
        &self,
        signing_in: SigningIn,
        show: impl FnOnce(SignInLink) -> Result<()>,
    ) -> Result<Connected> {
        let SigningIn { server, remote, service, request, .. } = signing_in;
        let authorization = service.sign_in(request, show)?;
        let deadline = Instant::now() + LOCK_WAIT;
        let (mut account, lock) = self.dir.lock_server_account(&server, &remote, deadline)?;
        account.remote.oauth = remote.oauth.clone();
        let change = match account.authorization.replace(authorization) {
            Some(_) => AccountChange::Reconnected,
            None => AccountChange::Added,
        };
        // The old grants end before the new sign-in can be used.
        let file = self.dir.prepare_server_account(&account, &lock)?;
        let ended_grants = self.ledger.note_server_account(&account.id, Some(&remote), change)?;
        file.place()?;
        Ok(Connected { ended_grants, missing_scopes: account.missing_scopes() })
    }

    /// The account that a person means by a remote server's name alone, if it has just one.
    pub fn only_server_account(&self, server: &str) -> Result<Option<AccountName>> {
        let mut names = self.dir.server_account_names()?;
        names.retain(|id| id.server == server);
        Ok(names.pop().filter(|_| names.is_empty()))
    }

    pub(super) fn remove_server_account(&self, id: &AccountName) -> Result<usize> {
        let lock = self.dir.lock_accounts(&id.server, Instant::now() + LOCK_WAIT)?;
        let remote = self.dir.server_account(id).ok().flatten().map(|account| account.remote);
        let ended = self.ledger.note_server_account(id, remote.as_ref(), AccountChange::Removed)?;
        self.dir.remove_server_account(id, &lock).map(|()| ended)
    }

    /// The accounts of remote servers alone.
    pub fn list_servers(&self) -> Result<Vec<AccountListing>> {
        let snapshot = self.ledger.summary()?.snapshot;
        let describe = |id: AccountName| {
            let account = self.dir.server_account(&id).ok().flatten();
            let authorization = account.as_ref().and_then(|it| it.authorization.as_ref());
            AccountListing {
                sign_in: account.as_ref().map(|_| "oauth"),
                origins: Vec::from_iter(account.as_ref().map(|it| it.remote.origin())),
                url: account.as_ref().map(|it| it.remote.shown_url()),
                connected: authorization.map(|it| it.connected),
                status: account.as_ref().map_or(Status::Damaged, |it| status(it, &snapshot)),
                missing_scopes: account.as_ref().map(|it| it.missing_scopes()).unwrap_or_default(),
                id,
            }
        };
        Ok(self.dir.server_account_names()?.into_iter().map(describe).collect())
    }

    /// The command that signs in to a remote server's account.
    pub fn sign_in_command(&self, id: &AccountName) -> String {
        self.dir.sign_in_command(id)
    }
}

fn unknown(snapshot: &Snapshot, server: &str) -> Refusal {
    let with_accounts = snapshot.servers.iter().filter(|(_, config)| config.command.is_empty());
    let known = listed(with_accounts.map(|(name, _)| quoted(name)));
    Reason::ServerUnknown.because(format!(
        "{} is not among the trusted providers and remote servers ({}), no client's entry for this \
         folder wraps it, and it has not asked for a sign-in. Start your agent once, or give \
         `[servers.NAME]` a `provider` or a `url` in config.toml and run `countersign trust`.",
        quoted(server),
        if known.is_empty() { "none" } else { &known }
    ))
}

/// A trusted server's settings, resolved as far as a sign-in needs them.
fn trusted_remote(snapshot: &Snapshot, server: &str) -> Result<Option<Remote>> {
    let Some(config) = snapshot.servers.get(server) else { return Ok(None) };
    let is_program = || {
        let detail = format!("{} is a program on this machine, with no sign-in.", quoted(server));
        Reason::ServerUnknown.because(detail)
    };
    let remote = config.remote.as_ref().ok_or_else(is_program)?;
    remote.resolved_for_sign_in(server, &|name| std::env::var(name).ok()).map(Some)
}

fn status(account: &ServerAccount, snapshot: &Snapshot) -> Status {
    let has_moved = snapshot.servers.get(&account.id.server).is_some_and(|config| {
        !config
            .remote
            .as_ref()
            .is_some_and(|it| it.from.url.is_some() || it.url == account.remote.url)
    });
    let is_usable = account.tokens().is_some_and(|tokens| {
        tokens.refresh.is_some() || tokens.expires.is_none_or(|end| wall_time() < end)
    });
    match account.authorization {
        _ if has_moved => Status::Outdated,
        None => Status::SignInNeeded,
        Some(Authorization { is_rejected: false, .. }) if is_usable => Status::Connected,
        Some(_) => Status::Expired,
    }
}
