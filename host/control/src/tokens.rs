//! The tokens by which agents reach `serve`. One says who is asking, and gives no authority.

use countersign_consent::Result;
pub use countersign_ledger::tokens::Token;

use crate::{Control, grants};

impl Control {
    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.store.dir().tokens()
    }

    /// Returns the secret, which cannot be shown again.
    pub fn add_token(&self, actor: &str) -> Result<String> {
        self.decide(|tx| tx.add_token(actor))
    }

    /// It takes no signature, since it only takes away.
    pub fn remove_token(&self, actor: &str) -> Result<()> {
        self.decide(|tx| {
            grants::end_grants_of_token(tx, actor)?;
            tx.remove_token(actor)
        })
    }
}
