//! Restoring a backup. This raises the generation, which ends every approval and grant.

use std::path::{Path, PathBuf};

use countersign_consent::ids::KeyId;
use countersign_consent::signed::{Channel, LineageStep};
use countersign_consent::{Reason, Result, ensure};
use countersign_ledger::{Lineage, ScratchFile, Staged, StateDir};

use crate::key::{Passphrase, Sealed};
use crate::sealed_backup::{self, SealedBackup};
use crate::signer::Signer;

/// A backup of this installation that waits for its key's passphrase.
pub struct Restoration {
    home: PathBuf,
    source: Source,
    lineage: Lineage,
    pub entries: u64,
}

enum Source {
    Encrypted(Box<SealedBackup>),
    /// A bare database or an unencrypted backup, which has already been checked.
    Plain(Box<Staged>),
}

impl Restoration {
    pub fn prepare(home: &Path, backup: &Path) -> Result<Self> {
        let (lineage, entries, source) = match SealedBackup::open(backup)? {
            Some(sealed) => {
                let (lineage, entries) = (sealed.header.lineage.clone(), sealed.header.entries);
                (lineage, entries, Source::Encrypted(Box::new(sealed)))
            }
            None => {
                let staged = Staged::from_backup(home, backup)?;
                let (lineage, head) = (staged.lineage()?, staged.signing_state()?.audit_head);
                (lineage, head.seq, Source::Plain(Box::new(staged)))
            }
        };
        let replaced = Staged::replaced_lineages(home);
        let same = replaced.iter().all(|old| old.installation == lineage.installation);
        let detail =
            "this backup is of another installation. Restore it into an empty state directory.";
        ensure!(same, Reason::AlreadyInitialized, detail);
        Ok(Self { home: home.to_owned(), source, lineage, entries })
    }

    pub fn key(&self) -> KeyId {
        self.lineage.key.id()
    }

    /// Whether the installation has moved to another key since. Restoring brings the old one back.
    pub fn brings_back_a_key(&self) -> bool {
        Staged::replaced_lineages(&self.home).iter().any(|old| old.key != self.lineage.key)
    }

    /// Returns the name that the replaced database was kept under. Guesses are not counted: whoever
    /// has the backup could make them offline.
    pub fn finish(self, passphrase: &Passphrase) -> Result<Option<String>> {
        let key_file = match &self.source {
            Source::Encrypted(sealed) => Some(sealed.header.key_file.clone()),
            Source::Plain(staged) => staged.file(&StateDir::key_file(&self.key()))?,
        };
        let wrong = Reason::PassphraseWrong
            .because("it must be the one that was in use when the backup was made.");
        let key = Sealed::read(key_file, &self.lineage.key)?.open(passphrase)?.ok_or(wrong)?;
        let signer = Signer { key, channel: Channel::Cli };
        let staged = match self.source {
            Source::Encrypted(sealed) => decrypt(&self.home, *sealed, &signer)?,
            Source::Plain(staged) => *staged,
        };
        staged.end_authority()?;
        staged.record_restore(&signer.statement(&staged.signing_state()?, LineageStep::Restore))?;
        staged.install()
    }
}

fn decrypt(home: &Path, mut sealed: SealedBackup, signer: &Signer) -> Result<Staged> {
    let plaintext = ScratchFile::new(home)?;
    sealed.decrypt(&signer.key, &plaintext.path())?;
    let staged = Staged::from_backup(home, &plaintext.path()).map_err(|refusal| {
        let is_damaged = refusal.reason == Reason::StateDamaged;
        if is_damaged { sealed_backup::unsound(&sealed.path) } else { refusal }
    })?;
    // The person agreed to restore what the header describes.
    if staged.lineage()? != sealed.header.lineage {
        return Err(sealed_backup::unsound(&sealed.path));
    }
    Ok(staged)
}
