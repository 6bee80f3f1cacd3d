//! The tickets that the host has issued, and the nonces that have been spent.

use countersign_consent::Result;
use countersign_consent::admit::Ticket;
use countersign_consent::ids::Nonce;

use crate::random::fresh;
use crate::sqlite::tx::{Tx, json, text};

impl Tx<'_> {
    /// Returns the nonce that a signature on this presentation must carry.
    pub(crate) fn add_ticket(&self, ticket: &Ticket) -> Result<Nonce> {
        let nonce: Nonce = fresh();
        let row = (nonce.as_str(), text(ticket), ticket.issued.0);
        self.run("INSERT INTO tickets VALUES (?, ?, ?)", row)?;
        Ok(nonce)
    }

    pub(crate) fn ticket(&self, nonce: &Nonce) -> Result<Option<Ticket>> {
        self.one("SELECT ticket FROM tickets WHERE nonce = ?", [nonce.as_str()], |row| json(row, 0))
    }

    pub(crate) fn nonce_is_spent(&self, nonce: &Nonce) -> Result<bool> {
        Ok(self.number("SELECT count(*) FROM nonces WHERE nonce = ?", [nonce.as_str()])? > 0)
    }

    pub(crate) fn spend_nonce(&self, nonce: &Nonce) -> Result<()> {
        self.run("DELETE FROM tickets WHERE nonce = ?", [nonce.as_str()])?;
        self.run("INSERT INTO nonces VALUES (?)", [nonce.as_str()]).map(drop)
    }
}
