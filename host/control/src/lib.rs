//! The one channel by which a person controls Countersign: looking, signing, and taking back.
//!
//! [`Control`] is a set of small services, one for each job. Surfaces render what those present and
//! hand back signatures. Nothing on the agent's side depends on this crate, so no tool, import or route
//! of an agent's can reach [`Approvals::admit`].
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod accounts;
pub mod activity;
mod approvals;
mod audit_log;
pub mod checkpoints;
pub mod classifications;
mod config;
pub mod devices;
mod gates;
mod grants;
pub mod history;
mod installation;
mod key;
mod keyholder;
pub mod places;
pub mod readsets;
mod receipts;
mod restore;
pub mod runs;
mod sealed_backup;
mod sessions;
mod setup;
mod signer;
mod throwaway;
pub mod tokens;
mod trust;
mod turns;
pub mod writable_folders;

use std::path::Path;
use std::sync::Arc;

use countersign_consent::Result;
use countersign_ledger::StateDir;

pub use approvals::{Approvals, Batch, BatchRequest, Detail, Listed, Outcome, Selected, Shown};
pub use audit_log::AuditLog;
pub use config::{check_setting, parse_duration};
pub use countersign_ledger::{Admission, Pause, audit, pause};
pub use grants::{GrantDraft, GrantListing, GrantRequest, Grants, UnusedApproval};
pub use installation::{Installation, Overview};
pub use key::Passphrase;
pub use keyholder::PersonKey;
pub use receipts::Receipts;
pub use restore::Restoration;
pub use sessions::{Opened, SessionListing, Sessions};
pub use setup::{check_fresh, init};
pub use signer::Signer;
pub use throwaway::Throwaway;
pub use trust::listing::{PluginListing, Source as PluginSource, Status as PluginStatus};
pub use trust::{Projects, Proposal, Snapshots};
pub use turns::{TurnListing, Turns};

pub struct Control {
    pub accounts: accounts::Accounts,
    pub approvals: Approvals,
    pub audit: AuditLog,
    pub checkpoints: checkpoints::Checkpoints,
    pub classifications: classifications::Classifications,
    pub devices: devices::Devices,
    pub grants: Grants,
    pub installation: Installation,
    pub key: PersonKey,
    pub pairings: devices::Pairings,
    pub read_sets: readsets::ReadSets,
    pub receipts: Receipts,
    pub runs: runs::Runs,
    pub sessions: Sessions,
    pub snapshots: Snapshots,
    pub tokens: tokens::Tokens,
    pub turns: Turns,
}

impl Control {
    pub fn open(home: &Path) -> Result<Self> {
        let ledger = countersign_ledger::open_control(home)?;
        let dir = Arc::new(StateDir::open(home)?);
        let home = dir.path().to_owned();
        Ok(Self {
            accounts: accounts::Accounts { ledger: ledger.clone(), dir: dir.clone() },
            approvals: Approvals::new(ledger.clone(), dir.clone()),
            audit: AuditLog { ledger: ledger.clone() },
            checkpoints: checkpoints::Checkpoints { ledger: ledger.clone(), dir: dir.clone() },
            classifications: classifications::Classifications {
                ledger: ledger.clone(),
                dir: dir.clone(),
            },
            devices: devices::Devices { ledger: ledger.clone() },
            grants: Grants { ledger: ledger.clone() },
            installation: Installation { ledger: ledger.clone(), dir: dir.clone() },
            key: PersonKey { ledger: ledger.clone(), dir: dir.clone() },
            pairings: devices::Pairings { ledger: ledger.clone() },
            read_sets: readsets::ReadSets { ledger: ledger.clone(), home },
            receipts: Receipts { ledger: ledger.clone() },
            runs: runs::Runs::new(ledger.clone(), dir.clone()),
            sessions: Sessions { ledger: ledger.clone() },
            snapshots: Snapshots { ledger: ledger.clone(), dir },
            tokens: tokens::Tokens { ledger: ledger.clone() },
            turns: Turns { ledger },
        })
    }

    /// The state directory's real path.
    pub fn home(&self) -> &Path {
        self.installation.dir.path()
    }
}
