//! What has run under each limit. A call that matches no limit costs no statement here.

use countersign_consent::Result;
use countersign_consent::limit::{Charge, Exceeded, LONGEST_WINDOW, Tallies, by_key};
use countersign_consent::time::{Moment, Seconds};

use crate::sqlite::error::OrRefuse;
use crate::sqlite::tx::Tx;

impl Tx<'_> {
    /// The limits that have no room for a call with these charges.
    pub(crate) fn exceeded_limits(&self, charges: &[Charge]) -> Result<Vec<Exceeded>> {
        Ok(self.tallies(charges)?.exceeded(charges, self.now()))
    }

    /// The counts that are still in the window of any of these limits.
    pub(crate) fn tallies(&self, charges: &[Charge]) -> Result<Tallies> {
        let mut tallies = Tallies::default();
        for (key, _) in by_key(charges) {
            let limits = charges.iter().map(|it| &it.limit).filter(|limit| limit.key == key);
            let window = limits.map(|limit| limit.rate.window).max().unwrap_or(LONGEST_WINDOW);
            let sql =
                "SELECT time, count FROM limit_counts WHERE key = ? AND time > ? ORDER BY time";
            self.each(sql, (key.to_string(), self.ago(window)), |row| {
                let (time, count): (u64, u64) = row.try_into().or_refuse()?;
                tallies.add(key, Moment(time), count);
                Ok(true)
            })?;
        }
        Ok(tallies)
    }

    /// Counts a call that is being recorded, and forgets what no window can reach any more.
    pub(crate) fn count_against_limits(&self, charges: &[Charge]) -> Result<()> {
        for (key, count) in by_key(charges) {
            let key = key.to_string();
            let sql = "INSERT INTO limit_counts VALUES (?, ?, ?)
                       ON CONFLICT (key, time) DO UPDATE SET count = count + excluded.count";
            self.run(sql, (&key, self.now().0, count))?;
            let sql = "DELETE FROM limit_counts WHERE key = ? AND time <= ?";
            self.run(sql, (&key, self.ago(LONGEST_WINDOW)))?;
        }
        Ok(())
    }

    fn ago(&self, span: Seconds) -> u64 {
        self.now().0.saturating_sub(span.0.saturating_mul(1000))
    }
}
