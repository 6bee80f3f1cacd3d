//! What a person can look at.

use std::io::Write;
use std::sync::Arc;

use countersign_consent::admit::Status;
use countersign_consent::classification::Classification;
use countersign_consent::grant::{GrantState, Terms};
use countersign_consent::ids::{ApprovalId, InstallationId, SessionId, SessionToken, SetId};
use countersign_consent::presentation::Held;
use countersign_consent::readset::Proposal;
use countersign_consent::session::Session;
use countersign_consent::signed::{AuditHead, Keyring, Signed};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Digest, Reason, Refusal, Result};
use serde::{Deserialize, Serialize};

use crate::approvals::Approval;
use crate::audit::{Entry, Filter, Found, Report};
use crate::backup::PlainBackup;
use crate::readsets::{SetContent, SetRead, SetState};
use crate::sessions::{SessionRow, Turn};
use crate::view::Lineage;

/// There is no daemon, so a listing first ends whatever has run out or has lost its host. Lists are
/// oldest first.
pub trait Queries {
    /// The installation as it is now. This takes no write lock.
    fn summary(&self) -> Result<Summary>;

    /// The requests whose calls may still run.
    fn open_requests(&self) -> Result<Vec<Approval>>;

    fn request(&self, id: &ApprovalId) -> Result<StoredRequest>;

    /// Every request, open or lately ended, whose id starts with exactly this text.
    fn requests_starting_with(&self, prefix: &str) -> Result<Vec<(ApprovalId, Status)>>;

    /// The pending requests that would be released if grants with these terms were signed now.
    fn would_release(&self, proposed: &[Terms]) -> Result<Vec<Approval>>;

    /// The requests that a person has approved or denied within this time, and that came from the same
    /// agent, for the same server, as this one. An approval that was revoked or went unused
    /// is left out. This list is newest first, and may leave out the oldest.
    fn decided_like(&self, id: &ApprovalId, within: Seconds) -> Result<Vec<Approval>>;

    /// The grants in force, with their uses counted.
    fn grants(&self) -> Result<Vec<GrantState>>;

    /// The classifications in force, by server and tool.
    fn classifications(&self) -> Result<Vec<Classification>>;

    /// The open sessions.
    fn sessions(&self) -> Result<Vec<SessionRow>>;

    /// Refuses unless the session is open.
    fn session(&self, id: &SessionId) -> Result<Session>;

    /// The session that has this token, open or not.
    fn session_of(&self, token: &SessionToken) -> Result<SessionId>;

    /// The turns that are running.
    fn turns(&self) -> Result<Vec<Turn>>;

    /// The drafts and proposals that have not ended, and the sets in force.
    fn open_sets(&self) -> Result<Vec<SetState>>;

    fn set(&self, id: &SetId) -> Result<StoredSet>;

    /// Refuses as admitting this signature on a read set would, but changes nothing.
    fn check_confirmation(&self, signed: &Signed) -> Result<Proposal>;

    /// Every attempt to read from a set, with its receipt checked.
    fn set_reads(&self) -> Result<Vec<SetRead>>;

    /// The pairing whose secret has this digest, unless it has expired. This takes no write lock.
    fn pairing(&self, key: &Digest) -> Result<Pairing>;

    /// The last week's writes that were sent and never answered.
    fn unknown_outcomes(&self) -> Result<Vec<Entry>>;

    /// Exactly the entries that [`Filter::matches`] picks. An index may find them, but each is read
    /// from the log itself.
    fn audit_entries(&self, filter: &Filter) -> Result<Vec<Entry>>;

    /// As [`Self::audit_entries`], with who signed for each.
    fn search_audit(&self, filter: &Filter) -> Result<Vec<Found>>;

    fn verify_audit(&self) -> Result<Report>;

    /// Returns the number of entries written.
    fn export_audit(&self, out: &mut dyn Write) -> Result<u64>;

    fn backup(&self) -> Result<PlainBackup>;

    /// Refuses if a decision could not be stored now, and says what is in the way.
    fn check_writable(&self) -> Result<()>;
}

#[derive(Clone)]
pub struct Summary {
    pub lineage: Lineage,
    /// The ledger's clock, which counts sleep and never steps back.
    pub now: Moment,
    pub audit_head: AuditHead,
    pub snapshot: Arc<Snapshot>,
    /// The person's key and the paired devices.
    pub keys: Arc<Keyring>,
}

impl Summary {
    pub fn signing_state(&self) -> SigningState {
        SigningState::of(&self.lineage, self.now, self.audit_head)
    }
}

/// What the stamp of a signature says about the installation.
#[derive(Clone, Debug)]
pub struct SigningState {
    pub installation: InstallationId,
    pub generation: u64,
    pub now: Moment,
    pub audit_head: AuditHead,
}

impl SigningState {
    pub(crate) fn of(lineage: &Lineage, now: Moment, audit_head: AuditHead) -> Self {
        let (installation, generation) = (lineage.installation.clone(), lineage.generation);
        Self { installation, generation, now, audit_head }
    }
}

pub struct StoredRequest {
    pub approval: Approval,
    /// The arguments and the preview, which are deleted when the request ends.
    pub held: Option<Held>,
}

pub struct StoredSet {
    pub state: SetState,
    /// A set whose content is damaged can still be listed and revoked.
    pub content: Result<SetContent>,
}

/// Where the terminal that invites a device and the page that offers its passkey meet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pairing {
    pub name: String,
    pub origin: String,
    pub expires: Moment,
    /// As the page sent it. The terminal checks it against the secret, which the ledger never has.
    pub offer: Option<serde_json::Value>,
}

impl Pairing {
    pub fn dead_link() -> Refusal {
        Reason::LinkInvalid
            .because("this pairing link is used or too old. Run `countersign device pair` again.")
    }
}
