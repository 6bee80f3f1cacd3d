//! The passphrase throttle. A try is counted before it is made, so parallel guesses gain nothing.

use countersign_consent::signed::Channel;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Reason, Result};

use crate::audit::{Event, Kind};
use crate::decisions::Guess;
use crate::sqlite::tx::Tx;

const TRIES: u64 = 5;
const WINDOW: Seconds = Seconds(600);

impl Tx<'_> {
    pub(crate) fn begin_guess(&self, surface: Channel) -> Result<Guess> {
        let now = self.now();
        self.run("DELETE FROM guesses WHERE time + ? * 1000 <= ?", (WINDOW.0, now.0))?;
        let sql = "SELECT time FROM guesses WHERE surface = ? ORDER BY time";
        let earlier = self.all(sql, [surface.word()], |row| row.get(0).map(Moment))?;
        let Some(tries_left) = (TRIES - 1).checked_sub(earlier.len() as u64) else {
            let wait = earlier.first().map_or(WINDOW, |oldest| now.until(oldest.plus(WINDOW)));
            let detail = format!("too many wrong passphrases. Try again in {}.", wait.roughly());
            return Err(Reason::SurfaceLocked.because(detail));
        };
        let sql = "INSERT INTO guesses (surface, time) VALUES (?, ?) RETURNING id";
        Ok(Guess { id: self.number(sql, (surface.word(), now.0))?, surface, tries_left })
    }

    pub(crate) fn guess_was_right(&self, guess: Guess) -> Result<()> {
        self.run("DELETE FROM guesses WHERE id = ?", [guess.id]).map(drop)
    }

    /// With no tries left, the surface is locked for a whole window.
    pub(crate) fn guess_was_wrong(&self, guess: Guess) -> Result<()> {
        if guess.tries_left == 0 {
            let sql = "UPDATE guesses SET time = ? WHERE surface = ?";
            self.run(sql, (self.now().0, guess.surface.word()))?;
            self.record(Event::new(Kind::SurfaceLocked).subject(guess.surface))?;
        }
        Ok(())
    }

    /// Unlocks every surface. Wrong guesses at a passphrase that has been replaced no longer matter.
    pub(crate) fn forget_guesses(&self) -> Result<()> {
        self.run("DELETE FROM guesses", []).map(drop)
    }
}
