//! Connected accounts: one private file each, outside the database and so outside every backup.

mod server;

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use countersign_consent::route::SignIn;
use countersign_consent::text::quoted;
use countersign_consent::time::Moment;
use countersign_consent::{Json, Reason, Refusal, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::directory::{PreparedFile, StateDir};
pub use server::{Authorization, Challenge, ServerAccount};

pub const VERSION: u32 = 1;
const FOLDER: &str = "accounts";

/// Text that cannot be printed by accident.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

/// Which account of which server. Both names are plain, so they are safe in a path and a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountName {
    pub server: String,
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub version: u32,
    #[serde(flatten)]
    pub id: AccountName,
    /// Random, and new each time a person connects it.
    pub connection: String,
    pub connected: Moment,
    /// Where, and how, the person agreed that its token may be sent.
    pub origins: Vec<String>,
    pub sign_in: SignIn,
    /// None once the service has said that the sign-in is over.
    pub tokens: Option<Tokens>,
    pub client: Option<Client>,
    /// The OAuth error code with which the service ended the sign-in, such as `invalid_grant`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_by: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tokens {
    pub access: Secret,
    pub refresh: Option<Secret>,
    /// By the wall clock.
    pub expires: Option<Moment>,
    /// The scopes that the service granted. If it did not say, it granted those that were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<String>>,
}

/// The OAuth client that the person registered with the service.
#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    pub secret: Option<Secret>,
}

/// While this lives, no other process changes the accounts of one server.
pub struct AccountLock {
    _folder: Option<File>,
}

impl Account {
    /// The scopes that were asked for when it was connected.
    pub fn requested_scopes(&self) -> &[String] {
        match &self.sign_in {
            SignIn::Oauth(oauth) => &oauth.scopes,
            SignIn::Token { .. } => &[],
        }
    }

    pub fn has_scope(&self, scope: &str) -> bool {
        let granted = self.tokens.as_ref().and_then(|tokens| tokens.scopes.as_deref());
        granted.unwrap_or(self.requested_scopes()).iter().any(|granted| granted == scope)
    }

    /// The scopes that were asked for and not granted, as when the person unticked them.
    pub fn missing_scopes(&self) -> Vec<String> {
        self.requested_scopes().iter().filter(|scope| !self.has_scope(scope)).cloned().collect()
    }
}

impl AccountName {
    fn file(&self) -> String {
        format!("{FOLDER}/{}/{}.json", self.server, self.name)
    }

    /// A refusal that says what became of the account, and how to connect it.
    pub fn refusal(&self, reason: Reason, what: &str) -> Refusal {
        let Self { server, name } = self;
        reason.because(format!(
            "account {} of {} {what}. A person must run `countersign account add {server} {name}`.",
            quoted(name),
            quoted(server)
        ))
    }
}

impl StateDir {
    pub fn account(&self, id: &AccountName) -> Result<Option<Account>> {
        // Where the disk ignores case, `Work` would open the file of `work` under another's policy.
        Ok(self.read_account::<Account>(id, &id.file())?.filter(|account| account.id == *id))
    }

    fn read_account<T: DeserializeOwned>(&self, id: &AccountName, file: &str) -> Result<Option<T>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Some(bytes) = self.read(file)? else { return Ok(None) };
        // The parser's own message could quote a secret.
        let damaged = |_| id.refusal(Reason::StateDamaged, "has a damaged file");
        let Versioned { version } = serde_json::from_slice(&bytes).map_err(damaged)?;
        ensure!(
            version <= VERSION,
            Reason::HostOutdated,
            format!("a newer Countersign wrote {file}. Upgrade this one.")
        );
        serde_json::from_slice(&bytes).map(Some).map_err(damaged)
    }

    /// The accounts of every provider.
    pub fn account_names(&self) -> Result<Vec<AccountName>> {
        self.names_ending_in(".json")
    }

    fn names_ending_in(&self, extension: &str) -> Result<Vec<AccountName>> {
        let mut names = Vec::new();
        for server in self.list(FOLDER)?.into_iter().filter(|name| !name.starts_with('.')) {
            names.extend(self.names_in(&server, extension)?);
        }
        Ok(names)
    }

    fn names_in(&self, server: &str, extension: &str) -> Result<Vec<AccountName>> {
        let files = self.list(&format!("{FOLDER}/{server}"))?;
        let stems = files.iter().filter_map(|file| file.strip_suffix(extension));
        Ok(stems.map(|name| AccountName { server: server.into(), name: name.into() }).collect())
    }

    /// A refresh token may be good for one use, so only one process at a time may spend it.
    pub fn lock_accounts(&self, server: &str, deadline: Instant) -> Result<AccountLock> {
        let name = format!("{FOLDER}/{server}");
        let folder = self.open_file(&name)?;
        while let Some(Err(error)) = folder.as_ref().map(File::try_lock) {
            if let TryLockError::Error(error) = error {
                return Err(self.failure(&name, &error));
            }
            ensure!(
                Instant::now() < deadline,
                Reason::StoreBusy,
                "another process is renewing this sign-in. Try again."
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(AccountLock { _folder: folder })
    }

    pub fn put_account(&self, account: &Account, lock: &AccountLock) -> Result<()> {
        self.prepare_account(account, lock)?.place()
    }

    /// Writes an account's file, which takes effect only when it is placed.
    pub fn prepare_account(&self, account: &Account, _: &AccountLock) -> Result<PreparedFile<'_>> {
        self.prepare(&account.id.file(), Json::of(account).text().as_bytes())
    }

    pub fn remove_account(&self, id: &AccountName, _: &AccountLock) -> Result<()> {
        self.remove(&id.file())
    }
}
