//! An account as `account list` and `doctor` show it.

use countersign_consent::time::Moment;
use countersign_ledger::accounts::AccountName;
use serde::Serialize;

countersign_consent::words! {
    /// An account's state, as far as it is known without asking the service.
    Status {
        Connected = "connected",
        /// A remote server has asked for a sign-in, and nobody has signed in yet.
        SignInNeeded = "sign-in-needed",
        /// The service has ended its sign-in.
        Expired = "expired",
        /// Its server has other origins or another sign-in now, or is gone.
        Outdated = "outdated",
        Damaged = "damaged",
    }
}

#[derive(Serialize)]
pub struct AccountListing {
    #[serde(flatten)]
    pub id: AccountName,
    /// `token` or `oauth`.
    pub sign_in: Option<&'static str>,
    pub origins: Vec<String>,
    /// A remote server's URL, with its credentials masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    pub connected: Option<Moment>,
    pub status: Status,
    /// The scopes that were asked for and not granted, or that a remote server has since asked for.
    pub missing_scopes: Vec<String>,
}

/// What came of connecting an account.
pub struct Connected {
    /// How many grants ended with the connection that it replaced.
    pub ended_grants: usize,
    /// The scopes that were asked for and not granted.
    pub missing_scopes: Vec<String>,
}
