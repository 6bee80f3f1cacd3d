//! `status`, `pause`, `resume`, `key`, `backup` and `restore`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use countersign_consent::Result;
use countersign_consent::text::visible;
use countersign_control::{Control, Pause, Restoration};
use countersign_surfaces::terminal::{self, say};

use crate::output::{self, Format};

const ENDS_AUTHORITY: &str = "Every approval and grant will end.";

pub(super) fn status(control: &Control, format: Format) -> Result<()> {
    let overview = control.installation.overview()?;
    if format.json {
        return output::json(&overview);
    }
    let rows = [
        ("calls", if overview.paused { "paused" } else { "gated" }.to_owned()),
        ("mode", overview.settings.mode.to_string()),
        ("waiting", control.approvals.pending()?.len().to_string()),
        ("grants", control.grants.list()?.len().to_string()),
        ("sessions", control.sessions.list()?.len().to_string()),
        ("key", overview.key.to_string()),
        ("generation", overview.generation.to_string()),
        ("state", overview.home),
    ];
    output::table(rows.map(|(name, value)| [name.to_owned(), value]))?;
    if overview.unknown_outcomes.is_empty() {
        return Ok(());
    }
    output::print(
        "\nThese writes were sent and ended as outcome-unknown. Check whether they took effect:",
    )?;
    super::audit::print_entries(&overview.unknown_outcomes, format)
}

pub(super) fn pause(home: &Path) -> Result<()> {
    match countersign_control::pause(home)? {
        Pause::Recorded => output::note(
            "Paused. Every approval and grant has ended, and every call is refused until `countersign resume`.",
        ),
        Pause::NotYetRecorded(obstacle) => output::note(&visible(&format!(
            "Paused. Every call is refused until `countersign resume`, and no approval or grant can be \
             used again. The pause will be logged once the database can be written. For now it cannot: \
             {obstacle}"
        ))),
    }
    Ok(())
}

pub(super) fn resume(control: &Control) -> Result<()> {
    if !control.installation.overview()?.paused {
        return say("Nothing is paused.");
    }
    say(
        "Calls will be gated again. The approvals and grants that the pause ended do not come back.",
    )?;
    control.installation.resume(&terminal::unlock(control, "resume")?)?;
    output::note("Resumed.");
    Ok(())
}

#[derive(Subcommand)]
pub(super) enum Key {
    /// Print the id of your key, which `audit verify --key` takes
    Show,
    /// Seal the same key under a new passphrase
    Passphrase,
    /// Replace your key with a new one, and sign the change with the old one
    Rotate,
    /// Replace a key whose passphrase is forgotten. The audit log stays, and records this
    Recover,
}

impl Key {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        let key = match self {
            Self::Show => return output::print(control.installation.overview()?.key.as_str()),
            Self::Passphrase => {
                say(&format!(
                    "{ENDS_AUTHORITY} If the key file may have been copied, use `key rotate` instead."
                ))?;
                let signer = terminal::unlock(control, "change it")?;
                control.key.change_passphrase(&signer, &terminal::ask_new_passphrase()?)?;
                signer.key_id()
            }
            Self::Rotate => {
                say(&format!("This replaces your key. {ENDS_AUTHORITY}"))?;
                let old = terminal::unlock(control, "hand over to a new key")?;
                control.key.rotate(&old, &terminal::ask_new_passphrase()?)?
            }
            Self::Recover => {
                say(&format!(
                    "This replaces your key without the old one's signature. {ENDS_AUTHORITY}"
                ))?;
                say(
                    "So will every session and device. The trusted settings and the audit log stay.",
                )?;
                control.key.recover(&terminal::ask_new_passphrase()?)?
            }
        };
        output::note(&format!("Done. Your key is {key}. Earlier backups still open as they did."));
        Ok(())
    }
}

#[derive(Args)]
pub(super) struct Backup {
    /// A file that does not exist yet
    file: PathBuf,
}

impl Backup {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        control.installation.backup(&self.file)?;
        let done = format!(
            "Wrote {}. It is encrypted, and only your present passphrase restores it.",
            self.file.display()
        );
        output::note(&visible(&done));
        Ok(())
    }
}

#[derive(Args)]
pub(super) struct Restore {
    /// A file that `countersign backup` wrote, or a bare countersign.db
    file: PathBuf,
}

impl Restore {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let restoration = Restoration::prepare(home, &self.file)?;
        say(&format!(
            "The backup holds {} audit entries, under {}.",
            restoration.entries,
            restoration.key()
        ))?;
        say("Its trusted settings and policies will be in force again.")?;
        say(&format!("{ENDS_AUTHORITY} So will every session and device."))?;
        if restoration.brings_back_a_key() {
            say(
                "You have replaced that key since. Restoring brings it back: run `key rotate` afterwards.",
            )?;
        }
        let replaced = restoration
            .finish(&terminal::ask_passphrase("The backup's passphrase, to restore it: ")?)?;
        output::note(
            "Restored. `countersign trust` shows how your files differ from what is in force.",
        );
        replaced.inspect(|name| {
            output::note(&visible(&format!(
                "The previous database was saved as {}.",
                home.join(name).display()
            )))
        });
        Ok(())
    }
}
