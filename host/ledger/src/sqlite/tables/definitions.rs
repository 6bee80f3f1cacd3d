//! Tools' definitions, by digest. They give no authority, so whoever reads one checks its digest.

use countersign_consent::{Digest, Json, Result};

use crate::servers::Definitions;
use crate::sqlite::tx::Tx;

const MAX_DEFINITION_BYTES: usize = 64 << 10;
/// So that one server cannot push out all the others.
const MAX_SERVER_BYTES: usize = 4 << 20;
const MAX_TOTAL_BYTES: u64 = 16 << 20;

impl Tx<'_> {
    /// Keeps as many as the limits allow. The oldest make room, unless a classification pins them.
    pub(crate) fn keep_definitions(&self, definitions: &Definitions) -> Result<()> {
        let (mut room, mut added) = (MAX_SERVER_BYTES, 0);
        for (digest, definition) in definitions {
            let text = definition.text();
            if text.len() <= MAX_DEFINITION_BYTES.min(room) {
                room -= text.len();
                let sql = "INSERT OR IGNORE INTO definitions VALUES (?, ?)";
                added += self.run(sql, (digest.to_string(), text))?;
            }
        }
        if added > 0 {
            let sql = "DELETE FROM definitions WHERE rowid IN (
                           SELECT id FROM (
                               SELECT rowid AS id,
                                   sum(octet_length(definition)) OVER (ORDER BY rowid DESC) AS bytes
                               FROM definitions WHERE digest NOT IN (
                                   SELECT definition FROM classifications WHERE definition IS NOT NULL))
                           WHERE bytes > ?)";
            self.run(sql, [MAX_TOTAL_BYTES])?;
        }
        Ok(())
    }

    pub(crate) fn definition(&self, digest: &Digest) -> Result<Option<Json>> {
        let sql = "SELECT definition FROM definitions WHERE digest = ?";
        let stored: Option<String> = self.ids(sql, [digest.to_string()])?.pop();
        Ok(stored.and_then(|stored| Json::parse(&stored).ok()))
    }
}
