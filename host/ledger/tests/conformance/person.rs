//! A new installation, and the person who holds its key.

use std::sync::Arc;

use countersign_consent::admit::{APPROVE, Decision, Status};
use countersign_consent::effect::{Category, Resource};
use countersign_consent::grant::{GrantKind, Reach, Scope, Target, Terms};
use countersign_consent::ids::{ApprovalId, GrantId, SessionToken};
use countersign_consent::signed::{
    Channel, Claim, LineageStep, Proof, PublicKey, Signed, Stamp, Subject,
};
use countersign_consent::snapshot::{self, Settings, Snapshot, Trust};
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Json, Result};
use countersign_ledger::audit::{Entry, Filter, GENESIS};
use countersign_ledger::{
    Admission, ControlLedger, Lineage, NewSession, Presented, Revocation, Signature, SigningState,
    fresh,
};
use ed25519_dalek::{Signer, SigningKey};

use crate::backends::{self, Backend, FirstState};
use crate::host::{self, Host};

/// Runs a test on a new installation of each backend, and then checks that its audit log verifies.
pub fn on_each_backend(test: impl Fn(&Person)) {
    for (name, create) in backends::ALL {
        println!("backend: {name}");
        let (key, snapshot) = (Key::new(7), snapshot_text(Settings::default()));
        let trust = Trust { snapshot: Digest::of(&snapshot), replaces: None };
        let backend = create(&FirstState {
            lineage: Lineage {
                installation: fresh(),
                generation: 1,
                paused: false,
                key: key.public(),
                snapshot: trust.snapshot,
                decided: GENESIS,
            },
            snapshot: &snapshot,
            sign_snapshot: &|state| key.statement(state, trust.clone()),
        });
        let person = Person { ledger: backend.open_control(), backend, key };
        test(&person);
        person.ledger.verify_audit().unwrap();
    }
}

pub fn snapshot_text(settings: Settings) -> String {
    Json::of(&Snapshot { version: snapshot::VERSION, settings, ..Snapshot::default() }).text()
}

pub struct Key(SigningKey);

impl Key {
    pub fn new(seed: u8) -> Self {
        Self(SigningKey::from_bytes(&[seed; 32]))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub fn sign<T: Subject>(&self, stamp: Stamp, subject: T) -> Signed {
        let claim = Claim { stamp, subject }.unsigned();
        let signature = self.0.sign(claim.message().as_bytes());
        Signed { claim, proof: Proof::Ed25519(signature.to_bytes().into()) }
    }

    pub fn statement<T: Subject>(&self, state: &SigningState, subject: T) -> Signed {
        let stamp = Stamp {
            installation: state.installation.clone(),
            generation: state.generation,
            channel: Channel::Cli,
            key_id: self.public().id(),
            nonce: fresh(),
            time: state.now,
            audit_head: state.audit_head,
        };
        self.sign(stamp, subject)
    }
}

pub struct Person {
    pub ledger: Arc<dyn ControlLedger>,
    pub backend: Box<dyn Backend>,
    pub key: Key,
}

impl Person {
    /// Starts a host with a session of its own.
    pub fn host(&self) -> Host {
        Host::join(self.backend.open(), None)
    }

    /// Starts a host in the session of this token.
    pub fn host_with(&self, token: &SessionToken) -> Host {
        Host::join(self.backend.open(), Some(token.clone()))
    }

    pub fn open_session(&self, new: NewSession) -> SessionToken {
        let token = fresh();
        self.ledger.open_session(new, &token).unwrap();
        token
    }

    pub fn shared_session(&self) -> SessionToken {
        self.open_session(NewSession::For { actor: "agent" })
    }

    pub fn statement<T: Subject>(&self, subject: T) -> Signed {
        self.key.statement(&self.ledger.summary().unwrap().signing_state(), subject)
    }

    /// Is shown a request and signs it, but does not hand the signature in.
    pub fn sign_approval(&self, id: &ApprovalId, scope: Scope) -> Signed {
        let intent = self.ledger.request(id).unwrap().held.unwrap().intent;
        let (presentation, offered) = (Digest::of("what was shown"), [scope.clone()]);
        let shown = Presented::Request { id, presentation, offered: &offered };
        let ticket = self.ledger.issue_ticket(shown).unwrap();
        let decision = Decision {
            classification: None,
            approval_id: id.clone(),
            request_hash: intent.request_hash(),
            request_id: intent.request_id,
            presentation_digest: presentation,
            decision: APPROVE.to_owned(),
            scope,
        };
        let now = self.ledger.summary().unwrap().now;
        self.key.sign(ticket.stamp(Channel::Cli, self.key.public().id(), now), decision)
    }

    pub fn approve(&self, id: &ApprovalId) {
        self.ledger.admit(Signature::Decision(&self.sign_approval(id, Scope::Once))).unwrap();
    }

    pub fn deny(&self, id: &ApprovalId, reason: &str) -> Result<usize> {
        self.ledger.revoke(Revocation::Deny { id, reason: Some(reason) })
    }

    pub fn admit_grant(&self, terms: Terms) -> Admission {
        self.ledger.admit(Signature::Grant(&self.statement(terms))).unwrap()
    }

    /// Grants reads and updates under a folder, for an hour.
    pub fn grant(&self, folder: &str) -> GrantId {
        self.admit_grant(timed_terms(folder)).grant.unwrap()
    }

    pub fn trust(&self, settings: Settings) {
        let (text, old) =
            (snapshot_text(settings), self.ledger.summary().unwrap().lineage.snapshot);
        let signed = self.statement(Trust { snapshot: Digest::of(&text), replaces: Some(old) });
        self.ledger.admit(Signature::Snapshot { text: &text, signed: &signed }).unwrap();
    }

    pub fn pause(&self) {
        self.ledger.revoke(Revocation::Everything).unwrap();
    }

    pub fn resume(&self) {
        self.ledger.admit(Signature::Resume(&self.statement(LineageStep::Resume))).unwrap();
    }

    pub fn status(&self, id: &ApprovalId) -> Status {
        self.ledger.request(id).unwrap().approval.status
    }

    /// The audit entries with this outcome or refusal.
    pub fn logged(&self, outcome: &str) -> Vec<Entry> {
        let filter = Filter { outcome: Some(outcome.to_owned()), ..Filter::default() };
        self.ledger.audit_entries(&filter).unwrap()
    }
}

pub fn timed_terms(folder: &str) -> Terms {
    let target = Target::Subtree(Resource::Path(folder.to_owned()));
    let reach = |category| Reach { category, target: target.clone() };
    Terms {
        kind: GrantKind::Timed,
        actor: None,
        session: None,
        servers: vec![host::server().pin()],
        reach: vec![reach(Category::Read), reach(Category::Update)],
        lasts: Some(Seconds(3600)),
        budget: None,
        run: None,
        replaces_client_prompt: true,
        projects: Vec::new(),
    }
}
