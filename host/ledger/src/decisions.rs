//! The person's side of the ledger: admitting signatures, and taking authority away.
//!
//! Signing happens before a transaction, never in one. The ledger checks each signature against the
//! state of its own transaction, and refuses as `world-moved` if that has changed meanwhile.

use countersign_consent::grant::Scope;
use countersign_consent::ids::{ApprovalId, GrantId, KeyId, Nonce, SessionId, SessionToken, SetId};
use countersign_consent::readset::confirm::Confirmation;
use countersign_consent::readset::receipt::ReceiptKey;
use countersign_consent::readset::{Draft, Terms};
use countersign_consent::remote::Remote;
use countersign_consent::signed::{AuditHead, Channel, PublicKey, Signed, Stamp};
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Digest, Reason, Refusal, Result};

use crate::accounts::AccountName;
use crate::sessions::Turn;
use crate::view::Lineage;

/// Changes that a person makes. Each method is one transaction. If it returns an error, the change has
/// not been made; if it succeeds, the change stands, whatever fails afterwards.
pub trait Decisions {
    /// Notes that something was shown to a person, so that they can sign it once within a short time.
    fn issue_ticket(&self, shown: Presented) -> Result<IssuedTicket>;

    /// Checks a signature and applies it. This is the only way in which authority is added.
    fn admit(&self, signature: Signature) -> Result<Admission>;

    /// Logs a signature that was handed in and refused.
    fn record_refused_signature(&self, about: SignedFor, reason: Reason) -> Result<()>;

    /// Takes authority away, which needs no signature. Returns how many things it ended.
    fn revoke(&self, what: Revocation) -> Result<usize>;

    /// Opens a session for whoever has this token. It starts with no authority of its own.
    fn open_session(&self, new: NewSession, token: &SessionToken) -> Result<SessionId>;

    /// Starts a turn in place of any that the session had. Refuses during a pause.
    fn start_turn(&self, session: &SessionId) -> Result<Turn>;

    /// Stores a draft or a proposal, neither of which gives authority. If the session already has an
    /// identical one, returns that.
    fn store_set(&self, new: NewSet) -> Result<SetId>;

    /// Lets an agent reach `serve` with the secret that has this digest.
    fn add_token(&self, actor: &str, digest: Digest) -> Result<()>;

    /// Logs a change to an account. Unless the account is new, this ends the requests and grants that
    /// name it, since the name may now be another person's. Returns how many grants it ended.
    fn note_account(&self, account: &AccountName, change: AccountChange) -> Result<usize>;

    /// Logs a change to a remote server's account, and ends the server's requests and grants. A first
    /// sign-in ends them too, since they were signed for a server that acted as nobody. Grants for
    /// another URL under the same name are kept, if `remote` is known. Returns how many grants it ended.
    fn note_server_account(
        &self,
        account: &AccountName,
        remote: Option<&Remote>,
        change: AccountChange,
    ) -> Result<usize>;

    /// Changes the pairing whose secret has this digest.
    fn change_pairing(&self, key: &Digest, change: PairingChange) -> Result<()>;

    /// Counts a try at the passphrase before it is made, so that parallel guesses gain nothing.
    /// Refuses if too many wrong ones have locked this surface.
    fn begin_guess(&self, surface: Channel) -> Result<Guess>;

    fn end_guess(&self, guess: Guess, was_right: bool) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub enum Presented<'a> {
    /// A pending request, by the digest of its presentation, with the scopes that it offered.
    Request { id: &'a ApprovalId, presentation: Digest, offered: &'a [Scope] },
    /// The same, shown as it would be under the classification with this digest.
    Classified {
        id: &'a ApprovalId,
        presentation: Digest,
        offered: &'a [Scope],
        classification: Digest,
    },
    /// The review of a proposed read set.
    ReadSet(&'a Confirmation),
}

/// Lets a person sign one presentation, once.
#[derive(Clone, Debug)]
pub struct IssuedTicket {
    pub(crate) nonce: Nonce,
    pub(crate) lineage: Lineage,
    pub(crate) audit_head: AuditHead,
    pub good_for: Seconds,
}

impl IssuedTicket {
    /// The stamp for signing what was shown. `now` must be by the ledger's clock.
    pub fn stamp(&self, channel: Channel, key_id: KeyId, now: Moment) -> Stamp {
        Stamp {
            installation: self.lineage.installation.clone(),
            generation: self.lineage.generation,
            channel,
            key_id,
            nonce: self.nonce.clone(),
            time: now,
            audit_head: self.audit_head,
        }
    }
}

/// A signature, by what it is for.
#[derive(Clone, Copy)]
pub enum Signature<'a> {
    /// Approves or denies one request.
    Decision(&'a Signed),
    /// Makes a timed grant.
    Grant(&'a Signed),
    /// Puts the snapshot with this text in force.
    Snapshot { text: &'a str, signed: &'a Signed },
    /// Classifies tools, all or none.
    Classifications(&'a [Signed]),
    /// Lifts a pause.
    Resume(&'a Signed),
    /// Pairs a device.
    NewDevice(&'a Signed),
    /// Replaces the rule of a paired device.
    DeviceRule(&'a Signed),
    /// Approves a whole read set.
    ReadSet(&'a Signed),
    /// Seals receipts with this key from now on.
    ReceiptKey { key: &'a ReceiptKey, signed: &'a Signed },
    /// Moves to a key and raises the generation. `snapshot` is that key's signature on the one in force.
    Key { key: PublicKey, snapshot: &'a Signed, handover: Handover<'a> },
}

/// How the old key makes way for the new one.
#[derive(Clone, Copy, Debug)]
pub enum Handover<'a> {
    /// The old key signed `statement`. If the key is a different one, `devices` holds its signature on
    /// each paired device.
    Signed { statement: &'a Signed, devices: &'a [Signed] },
    /// The old key is lost. Every device and session ends, and the log says so.
    Recovered,
}

/// What came of a signature. Only one that makes a grant has anything to report.
#[derive(Clone, Debug, Default)]
pub struct Admission {
    pub grant: Option<GrantId>,
    /// Why an approval made no grant, though its scope asked for one. The call is approved all the same.
    pub grant_failure: Option<Refusal>,
    /// How many other waiting requests the grant covers.
    pub released: usize,
}

/// What a refused signature was meant for. It has no id if the claim could not be read.
#[derive(Clone, Copy, Debug)]
pub enum SignedFor<'a> {
    Request(Option<&'a ApprovalId>),
    ReadSet(Option<&'a SetId>),
}

#[derive(Clone, Copy, Debug)]
pub enum Revocation<'a> {
    /// Denies a pending request. The first decision on a request stands.
    Deny {
        id: &'a ApprovalId,
        reason: Option<&'a str>,
    },
    /// Ends a pending request, because a file that it is bound to has changed.
    StaleRequest(&'a ApprovalId),
    /// Withdraws an approval that has been signed and not yet spent.
    Approval(&'a ApprovalId),
    Grant(&'a GrantId),
    /// Closes a session, with its requests, its grants and the sessions delegated from it.
    Session(&'a SessionId),
    /// Unpairs a device, and ends what it has signed.
    Device(&'a KeyId),
    /// Removes the `serve` token of the agent with this name, and ends its grants.
    Token(&'a str),
    /// Ends a read set, or turns down a draft or a proposal.
    ReadSet(&'a SetId),
    /// Makes the reviews that have been shown of a proposal unsignable.
    Reviews(&'a SetId),
    Turn(&'a SessionId),
    AllTurns,
    /// Pauses: ends every approval, grant and read set, and refuses calls until a person resumes.
    Everything,
}

/// How a pause took effect.
#[derive(Debug)]
pub enum Pause {
    Recorded,
    /// The ledger could not be written, for this reason. Every host on this machine refuses calls all
    /// the same, and the next process that can write records the pause.
    NotYetRecorded(Refusal),
}

#[derive(Clone, Copy, Debug)]
pub enum NewSession<'a> {
    For {
        actor: &'a str,
    },
    /// Delegated from the session that has this token. The actor stays the parent's: with another, a
    /// subagent would be out of reach of the rules that name its parent.
    DelegatedFrom(&'a SessionToken),
}

#[derive(Clone, Copy, Debug)]
pub enum NewSet<'a> {
    /// The person's own draft for a session.
    Draft { session: &'a SessionId, draft: &'a Draft },
    /// A proposal of these terms, prepared from an open set.
    Proposal { from: &'a SetId, terms: &'a [Terms] },
}

countersign_consent::words! {
    AccountChange {
        Added = "added",
        Reconnected = "reconnected",
        Removed = "removed",
    }
}

#[derive(Clone, Copy, Debug)]
pub enum PairingChange<'a> {
    Invite {
        name: &'a str,
        origin: &'a str,
        lasts: Seconds,
    },
    /// Leaves a passkey for the terminal to confirm. A pairing takes one offer.
    Offer(&'a serde_json::Value),
    Remove,
}

/// A try at the passphrase, which counts as wrong until it proves right.
#[derive(Debug)]
pub struct Guess {
    pub(crate) id: u64,
    pub(crate) surface: Channel,
    pub(crate) tries_left: u64,
}

impl Guess {
    /// How many more tries there are if this one is wrong. At none, the surface is locked.
    pub fn tries_left(&self) -> u64 {
        self.tries_left
    }
}
