//! What the headers that a command prints say about whose they are.
//!
//! A server's identity holds the command and not its output, or each new token would end the grants. So
//! a host keeps to the account that the first output named, as far as headers show one.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use countersign_consent::{Reason, Result, ensure};
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::endpoint::Endpoint;

/// A header whose name ends in one of these words, or in one and then `id` or `name`, chooses an account.
const ACCOUNT_WORDS: [&str; 11] = [
    "account",
    "customer",
    "email",
    "org",
    "organisation",
    "organization",
    "project",
    "team",
    "tenant",
    "user",
    "workspace",
];

/// Each header that names an account, and what it names.
type Account = BTreeSet<(String, Vec<u8>)>;

/// By the server's URL and the command. It outlasts a session with the server, as grants do.
static FIRST_ACCOUNTS: Mutex<BTreeMap<(String, Option<String>), Account>> =
    Mutex::new(BTreeMap::new());

/// Fails if these headers name another account than the first that their command printed for this host.
pub(super) fn check_account(endpoint: &Endpoint, printed: &HeaderMap) -> Result<()> {
    let key = (endpoint.remote.url.clone(), endpoint.remote.headers_command.clone());
    let named = |(name, value): (&HeaderName, &HeaderValue)| {
        let whole = || names_account(name).then(|| value.as_bytes().to_vec());
        Some((name.to_string(), subject(value).or_else(whole)?))
    };
    let account: Account = printed.iter().filter_map(named).collect();
    ensure!(
        *FIRST_ACCOUNTS.lock().entry(key).or_insert_with(|| account.clone()) == account,
        Reason::AccountChanged,
        format!(
            "the command that gives the headers for {endpoint} now names another account, so they \
             were not sent. A person must switch back, or check the server's grants and restart \
             the agent."
        )
    );
    Ok(())
}

/// Whether the headers are the same, apart from tokens that name the same subject.
pub(super) fn is_same_account(old: &HeaderMap, new: &HeaderMap) -> bool {
    let is_same = |(name, old): (&HeaderName, &HeaderValue)| {
        let has_same_subject = |new| subject(old).is_some_and(|it| Some(it) == subject(new));
        new.get(name).is_some_and(|new| new == old || has_same_subject(new))
    };
    old.len() == new.len() && old.iter().all(is_same)
}

fn names_account(name: &HeaderName) -> bool {
    let name = name.as_str();
    let name = name.strip_suffix("id").or(name.strip_suffix("name")).unwrap_or(name);
    let last = name.rsplit(['-', '_']).find(|word| !word.is_empty());
    last.is_some_and(|word| ACCOUNT_WORDS.contains(&word))
}

/// The issuer and subject of a JSON Web Token. Checking its signature is the server's job.
fn subject(value: &HeaderValue) -> Option<Vec<u8>> {
    let claims = value.to_str().ok()?.rsplit(' ').next()?.split('.').nth(1)?;
    let claims = BASE64_URL_SAFE_NO_PAD.decode(claims.trim_end_matches('=')).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    Some(format!("{} {}", claims.get("sub")?, claims["iss"]).into_bytes())
}
