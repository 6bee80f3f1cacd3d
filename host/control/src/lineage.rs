//! Beginning an installation and moving it on: pause, key changes, backup and restore.
//!
//! Each move raises the generation, which ends every approval and grant.

use std::path::{Path, PathBuf};

use countersign_consent::device::Device;
use countersign_consent::ids::KeyId;
use countersign_consent::signed::{Channel, LineageStep};
use countersign_consent::snapshot::Trust;
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_ledger::audit::{Event, GENESIS, Kind};
use countersign_ledger::{Durability, Lineage, ScratchFile, Staged, StateDir, Store, Tx, fresh};

use crate::key::{self, Sealed};
use crate::sealed_backup::{self, SealedBackup};
use crate::{Control, Passphrase, Proposal, Signer};

impl Control {
    /// Refuses if there is any trace of an installation, which must never be quietly made anew.
    pub fn check_fresh(home: &Path) -> Result<()> {
        match Store::open(home) {
            Err(refusal) if refusal.reason == Reason::NotInitialized => StateDir::check_place(home),
            Err(refusal) => Err(refusal),
            Ok(_) => Err(Reason::AlreadyInitialized.because(format!(
                "Countersign is set up in {}. To change it, edit its files and run `countersign trust`.",
                home.display()
            ))),
        }
    }

    /// Seals a new key and trusts the first snapshot.
    pub fn init(home: &Path, proposal: &Proposal, passphrase: &Passphrase) -> Result<Self> {
        let signer = Signer { key: key::generate(), channel: Channel::Cli };
        let sealed = Sealed::seal(&signer.key, passphrase)?;
        let lineage = Lineage {
            installation: fresh(),
            generation: 1,
            paused: false,
            key: key::public(&signer.key),
            snapshot: Digest::of(&proposal.text),
            decided: GENESIS,
        };
        let mut staged = Staged::fresh(home, &lineage)?;
        staged.add_file(StateDir::key_file(&signer.key_id()), sealed);
        staged.store().write(Durability::Mirrored, |tx| {
            tx.record(Event { key: Some(lineage.key), ..Event::new(Kind::Initialized) })?;
            sign_snapshot(tx, &signer, &proposal.text, None)
        })?;
        // Another `init` may have finished while this one waited for its passphrase.
        Self::check_fresh(home)?;
        proposal.write_components(staged.store().dir())?;
        proposal.write_files(staged.store().dir())?;
        staged.install()?;
        Self::open(home)
    }

    /// Ends all authority and refuses every call. It takes no signature.
    pub fn pause(&self) -> Result<()> {
        self.decide(|tx| {
            tx.raise_generation(0)?;
            tx.set_paused(true)?;
            tx.record(Event::new(Kind::Paused)).map(drop)
        })
    }

    pub fn resume(&self, signer: &Signer) -> Result<()> {
        self.decide(|tx| {
            let signed = signer.state(tx, LineageStep::Resume)?;
            tx.set_paused(false)?;
            tx.record(Event::new(Kind::Resumed).signed(&signed)).map(drop)
        })
    }

    /// Seals the same key again. An old copy of the key file still opens with the old passphrase.
    pub fn change_passphrase(&self, signer: &Signer, new: &Passphrase) -> Result<()> {
        let sealed = Sealed::seal(&signer.key, new)?;
        self.decide(|tx| hand_over(tx, signer, signer))?;
        self.store.dir().write(&StateDir::key_file(&signer.key_id()), &sealed)
    }

    /// Moves to a new key, with the old key's signature. Devices stay paired.
    pub fn rotate_key(&self, old: &Signer, passphrase: &Passphrase) -> Result<KeyId> {
        self.replace_key(passphrase, |tx, new| {
            let devices = tx.keyring()?.devices.clone();
            hand_over(tx, old, new)?;
            devices.into_iter().try_for_each(|device| {
                tx.put_device(&device.id(), &new.state::<Device>(tx, device)?)
            })
        })
    }

    /// Moves to a new key without the old one. The history stays, and says so. Devices and sessions end
    /// along with all other authority.
    pub fn recover_key(&self, passphrase: &Passphrase) -> Result<KeyId> {
        self.replace_key(passphrase, |tx, new| {
            tx.unpair_devices("key-recovered")?;
            tx.close_sessions("key-recovered")?;
            tx.forget_guesses()?;
            take_over(tx, new, Event::new(Kind::KeyRecovered))
        })
    }

    fn replace_key(
        &self,
        passphrase: &Passphrase,
        change: impl FnOnce(&Tx, &Signer) -> Result<()>,
    ) -> Result<KeyId> {
        let (new, dir) = (Signer { key: key::generate(), channel: Channel::Cli }, self.store.dir());
        // The new file comes first and the old one goes last, so a crash leaves the one in force.
        dir.write(&StateDir::key_file(&new.key_id()), &Sealed::seal(&new.key, passphrase)?)?;
        let old = self.decide(|tx| {
            let old = tx.lineage().key.id();
            change(tx, &new).map(|()| old)
        })?;
        dir.remove(&StateDir::key_file(&old)).map(|()| new.key_id())
    }

    /// Writes an encrypted backup to a file that does not exist yet. It needs no passphrase.
    pub fn backup(&self, to: &Path) -> Result<()> {
        let backup = self.store.backup()?;
        let key_file = self.store.dir().read(&StateDir::key_file(&backup.lineage.key.id()))?;
        // Without a sound key file, nobody could ever decrypt the backup.
        Sealed::read(key_file.clone(), &backup.lineage.key)?;
        sealed_backup::write(&backup, key_file.unwrap_or_default(), to)
    }
}

fn hand_over(tx: &Tx, old: &Signer, new: &Signer) -> Result<()> {
    let signed = old.state(tx, LineageStep::Key(key::public(&new.key)))?;
    take_over(tx, new, Event::new(Kind::KeyChanged).signed(&signed))
}

fn take_over(tx: &Tx, new: &Signer, event: Event) -> Result<()> {
    let (snapshot, key) = (tx.snapshot_text()?, key::public(&new.key));
    tx.raise_generation(0)?;
    tx.set_key(key)?;
    tx.record(Event { key: Some(key), ..event.subject(key.id()) })?;
    sign_snapshot(tx, new, &snapshot, Some(Digest::of(&snapshot)))
}

/// The store checks the signature whenever it reads the snapshot, so it is read back here.
pub(crate) fn sign_snapshot(
    tx: &Tx,
    signer: &Signer,
    text: &str,
    replaces: Option<Digest>,
) -> Result<()> {
    let snapshot = Digest::of(text);
    let signed = signer.statement(tx, Trust { snapshot, replaces })?;
    tx.keyring()?.verify::<Trust>(&signed)?;
    tx.set_snapshot(text, &signed)?;
    tx.record(Event::new(Kind::Trust).subject(snapshot).signed(&signed))?;
    tx.snapshot().map(drop)
}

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
                let (lineage, head) =
                    staged.store().read(|tx| Ok((tx.lineage(), tx.audit_head()?)))?;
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
        let replaced = Staged::replaced_lineages(&self.home);
        staged.store().write(Durability::Mirrored, |tx| {
            tx.raise_generation(
                replaced.iter().map(|lineage| lineage.generation).max().unwrap_or_default(),
            )?;
            // Only `resume` lifts a pause.
            tx.set_paused(self.lineage.paused || replaced.iter().any(|lineage| lineage.paused))?;
            tx.end_what_was_running()?;
            tx.record(Event::new(Kind::Restored).signed(&signer.state(tx, LineageStep::Restore)?))
        })?;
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
    if staged.store().read(|tx| Ok(tx.lineage()))? != sealed.header.lineage {
        return Err(sealed_backup::unsound(&sealed.path));
    }
    Ok(staged)
}
