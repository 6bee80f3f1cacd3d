//! The tokens by which agents reach `serve`. A token says who is asking, and gives no authority.

use std::sync::Arc;

use countersign_consent::{Digest, Result};
pub use countersign_ledger::tokens::Token;
use countersign_ledger::{ControlLedger, Revocation, random};

const PREFIX: &str = "ca_";

pub struct Tokens {
    pub(crate) ledger: Arc<dyn ControlLedger>,
}

impl Tokens {
    pub fn list(&self) -> Result<Vec<Token>> {
        self.ledger.tokens()
    }

    /// Returns the secret, which is stored nowhere and cannot be shown again.
    pub fn add(&self, actor: &str) -> Result<String> {
        let secret = format!("{PREFIX}{}", hex::encode(random::<32>()));
        self.ledger.add_token(actor, Digest::of(&secret)).map(|()| secret)
    }

    /// Removes a token and ends its grants. It needs no signature, since it only takes authority away.
    pub fn remove(&self, actor: &str) -> Result<()> {
        self.ledger.revoke(Revocation::Token(actor)).map(drop)
    }
}
