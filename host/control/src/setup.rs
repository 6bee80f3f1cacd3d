//! Making a new installation.

use std::path::Path;

use countersign_consent::signed::Channel;
use countersign_consent::snapshot::Trust;
use countersign_consent::{Digest, Reason, Result};
use countersign_ledger::audit::GENESIS;
use countersign_ledger::{Lineage, Staged, StateDir, fresh};

use crate::key::{self, Passphrase, Sealed};
use crate::signer::Signer;
use crate::trust::Proposal;

/// Refuses if there is any trace of an installation, which must never be quietly made anew.
pub fn check_fresh(home: &Path) -> Result<()> {
    match countersign_ledger::open(home) {
        Err(refusal) if refusal.reason == Reason::NotInitialized => StateDir::check_place(home),
        Err(refusal) => Err(refusal),
        Ok(_) => Err(Reason::AlreadyInitialized.because(format!(
            "Countersign is set up in {}. To change it, edit its files and run `countersign trust`.",
            home.display()
        ))),
    }
}

/// Seals a new key and trusts the first snapshot.
pub fn init(home: &Path, proposal: &Proposal, passphrase: &Passphrase) -> Result<()> {
    install(home, proposal, passphrase).map(drop)
}

/// As [`init`], and returns the new key.
pub(crate) fn install(home: &Path, proposal: &Proposal, passphrase: &Passphrase) -> Result<Signer> {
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
    let first = Trust { snapshot: lineage.snapshot, replaces: None };
    staged.trust_first(&proposal.text, &signer.statement(&staged.signing_state()?, first))?;

    // Another `init` may have finished while this one waited for its passphrase.
    check_fresh(home)?;
    let dir = StateDir::open(home)?;
    proposal.write_components(&dir)?;
    proposal.prepare_files(&dir)?.place()?;
    staged.install().map(|_| signer)
}
