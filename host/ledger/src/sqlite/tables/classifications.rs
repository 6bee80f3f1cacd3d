//! The classifications in force. A row counts only if its signature holds and the log has not ended it.

use countersign_consent::admit::{Status, verify_classification};
use countersign_consent::classification::Classification;
use countersign_consent::device::Device;
use countersign_consent::signed::Signed;
use countersign_consent::{Digest, Result};
use rusqlite::Params;

use crate::audit::{Event, Kind};
use crate::sqlite::tx::{Tx, text};

const OF_TOOL: &str = "WHERE server = ? AND program = ? AND tool = ?";

impl Tx<'_> {
    pub(crate) fn classification(
        &self,
        server: &str,
        program: &Digest,
        tool: &str,
    ) -> Result<Option<Classification>> {
        let found = self.in_force(OF_TOOL, (server, program.to_string(), tool))?.pop();
        let is_wanted =
            |it: &Classification| it.server == server && it.program == *program && it.tool == tool;
        Ok(found.map(|(classification, _)| classification).filter(is_wanted))
    }

    pub(crate) fn classifications(&self) -> Result<Vec<Classification>> {
        let all = self.in_force("ORDER BY server, program, tool", [])?;
        Ok(all.into_iter().map(|(classification, _)| classification).collect())
    }

    fn in_force(&self, rest: &str, params: impl Params) -> Result<Vec<(Classification, Signed)>> {
        let (keys, mut found) = (self.keyring()?, Vec::new());
        for row in
            self.ids::<String>(&format!("SELECT signed FROM classifications {rest}"), params)?
        {
            if let Ok(signed) = serde_json::from_str::<Signed>(&row)
                && let Ok(classification) = verify_classification(&signed, &keys)
                && classification.entry.is_some()
                && self.ending_of(&signed.claim.digest().to_string())?.is_none()
            {
                found.push((classification, signed));
            }
        }
        Ok(found)
    }

    /// Puts a classification in place of the tool's last one, and has its waiting calls judged afresh.
    pub(crate) fn put_classification(&self, new: &Classification, signed: &Signed) -> Result<()> {
        let Classification { server, program, tool, entry } = new;
        let ends = self.remove_classification(new)?;
        if entry.is_some() {
            let pin = new.pin().map(|pin| pin.to_string());
            let row = (server, program.to_string(), tool, pin, text(signed));
            self.run("INSERT INTO classifications VALUES (?, ?, ?, ?, ?)", row)?;
        }
        let outcome =
            if entry.is_some() && !new.is_left_unknown() { "classified" } else { "unclassified" };
        self.record(Event { ends, ..event(new).outcome(outcome).signed(signed) })?;
        for approval in self.open_approvals()? {
            let request = &approval.request;
            let is_of_tool =
                request.server == *server && Some(request.tool_definition) == new.pin();
            if is_of_tool && approval.status == Status::Pending {
                self.end_approval(&approval, Status::Released)?;
            }
        }
        Ok(())
    }

    /// Ends what a device has classified, where its new rule does not allow that.
    pub(crate) fn end_classifications_beyond(&self, device: &Device) -> Result<()> {
        for (classification, signed) in self.in_force("", [])? {
            let signer = signed.claim.parse::<serde::de::IgnoredAny>()?.stamp.key_id;
            if signer == device.id() && !device.may_classify(&classification.server) {
                let ends = self.remove_classification(&classification)?;
                self.record(Event { ends, ..event(&classification).outcome("device-restricted") })?;
            }
        }
        Ok(())
    }

    /// Returns the digest of the claim that the row held, for the log to end.
    fn remove_classification(&self, of: &Classification) -> Result<Option<String>> {
        let sql = format!("DELETE FROM classifications {OF_TOOL} RETURNING signed");
        let row: Option<String> =
            self.ids(&sql, (&of.server, of.program.to_string(), &of.tool))?.pop();
        let signed = row.and_then(|row| serde_json::from_str::<Signed>(&row).ok());
        Ok(signed.map(|signed| signed.claim.digest().to_string()))
    }
}

fn event(Classification { server, tool, .. }: &Classification) -> Event {
    Event {
        server: Some(server.clone()),
        tool: Some(tool.clone()),
        ..Event::new(Kind::Classification)
    }
}
