//! Ending what has run out. There is no daemon, so whoever next looks or asks does it.

use countersign_consent::Result;
use countersign_consent::admit::Status;
use countersign_consent::grant::Ending;

use super::{KEPT_MS, approvals, hosts};
use crate::sqlite::tx::Tx;

impl Tx<'_> {
    pub(crate) fn sweep(&self) -> Result<()> {
        let now = self.now().0;
        self.end_dead_hosts()?;
        self.end_idle_sessions()?;
        self.end_approvals("deadline <= ?", [now], Status::Expired)?;
        let expired = "SELECT id FROM grants WHERE ended IS NULL AND deadline <= ?";
        self.end_grants(expired, [now], Ending::Expired)?;

        self.sweep_turns()?;
        self.sweep_sets()?;

        let old = [now.saturating_sub(KEPT_MS)];
        self.run("DELETE FROM approvals WHERE deadline IS NULL AND changed < ?", old)?;
        self.run("DELETE FROM tickets WHERE issued < ?", old)?;
        self.sweep_histories(now.saturating_sub(KEPT_MS))?;
        self.remove_strays(
            approvals::FOLDER,
            "SELECT id FROM approvals WHERE deadline IS NOT NULL",
        )?;
        self.remove_strays(hosts::FOLDER, "SELECT id FROM hosts")
    }

    /// Removes the files that a crash left without a row. Such files are made only under the write
    /// lock, which this holds, so no other process can be about to add a row for one.
    pub(crate) fn remove_strays(&self, folder: &str, owners: &str) -> Result<()> {
        let owners: Vec<String> = self.ids(owners, [])?;
        let is_stray = |name: &String| !owners.iter().any(|owner| name.starts_with(owner));
        let strays = self.dir.list(folder)?.into_iter().filter(is_stray);
        self.obsolete.borrow_mut().extend(strays.map(|name| format!("{folder}/{name}")));
        Ok(())
    }
}
