//! Valid sample values. Each test makes one of them invalid in one way.

use countersign_consent::admit::{
    Decision, Facts, InstallationState, Status, Stored, Ticket, admit, verify_approval,
};
use countersign_consent::effect::{Effect, Extent, Resource};
use countersign_consent::grant::{
    Grant, GrantKind, GrantState, Pin, Reach, RunPin, Scope, Target, Terms,
};
use countersign_consent::intent::Intent;
use countersign_consent::session::Session;
use countersign_consent::signed::{Claim, Keyring, Proof, PublicKey, Signed, Subject};
use countersign_consent::snapshot::Settings;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Digest, Reason};
use ed25519_dalek::{Signer, SigningKey};
use serde::de::DeserializeOwned;

/// When the samples are signed.
pub const SIGNED: Moment = Moment(1_000_000);

pub fn vector<T: DeserializeOwned>(pointer: &str) -> T {
    let all = countersign_consent::Json::parse(include_str!("../../../../docs/test-vectors.json"))
        .unwrap();
    serde_json::from_str(&all.pointer(pointer).unwrap().text()).unwrap()
}

pub fn id<T: From<String>>(text: &str) -> T {
    text.to_owned().into()
}

pub fn keys() -> Keyring {
    Keyring {
        person: PublicKey(SigningKey::from_bytes(&[7; 32]).verifying_key().to_bytes()),
        devices: vec![],
    }
}

pub fn sign<T: Subject>(claim: &Claim<T>) -> Signed {
    sign_with(7, claim)
}

pub fn sign_with<T: Subject>(seed: u8, claim: &Claim<T>) -> Signed {
    let claim = claim.unsigned();
    let signature = SigningKey::from_bytes(&[seed; 32]).sign(claim.message().as_bytes());
    Signed { claim, proof: Proof::Ed25519(signature.to_bytes().into()) }
}

pub fn claim<T>(subject: T) -> Claim<T> {
    Claim { stamp: vector("/assertion/claim/stamp"), subject }
}

pub fn resource(text: &str) -> Resource {
    text.to_owned().try_into().unwrap()
}

/// From such as `read /w/a`, `delete /w subtree`, `update /w/a each-time` or `share`.
pub fn effect(text: &str) -> Effect {
    let words: Vec<_> = text.split(' ').collect();
    let extent = if words.contains(&"subtree") { Extent::Subtree } else { Extent::Itself };
    let each_time = words.contains(&"each-time").then(|| "it cannot be undone".to_owned());
    Effect {
        each_time,
        ..Effect::new(words[0].parse().unwrap(), words.get(1).map(|r| resource(r)), extent)
    }
}

/// From such as `read /w/a`, `read /w subtree` or `read @account`.
pub fn reach(text: &str) -> Reach {
    let words: Vec<_> = text.split(' ').collect();
    let target = match (words[1].strip_prefix('@'), words.len()) {
        (Some(account), _) => Target::Account(account.to_owned()),
        (None, 2) => Target::Itself(resource(words[1])),
        (None, _) => Target::Subtree(resource(words[1])),
    };
    Reach { category: words[0].parse().unwrap(), target }
}

pub fn pin(name: &str) -> Pin {
    Pin { name: name.to_owned(), identity: Digest::of("server"), tools: Digest::of("tools") }
}

pub fn session() -> Session {
    Session { id: id("se_1"), actor: "agent".to_owned(), agent_token: None, delegations: vec![] }
}

pub fn terms(kind: GrantKind, reaches: &[&str]) -> Terms {
    Terms {
        kind,
        actor: None,
        session: (kind != GrantKind::Timed).then(|| id("se_1")),
        servers: vec![pin("fs")],
        reach: reaches.iter().map(|text| reach(text)).collect(),
        lasts: (kind != GrantKind::Session).then_some(Seconds(90)),
        budget: (kind == GrantKind::Lease).then_some(20),
        run: None,
        replaces_client_prompt: false,
        projects: Vec::new(),
    }
}

pub fn run_terms(reaches: &[&str]) -> Terms {
    let run = RunPin { project: "/w".into(), program: "claude".into(), plan: Digest::of("plan") };
    Terms { servers: vec![], run: Some(run), ..terms(GrantKind::Run, reaches) }
}

pub fn verified_grant(terms: Terms) -> GrantState {
    GrantState {
        grant: Grant::verify(&sign(&claim(terms)), &keys()).unwrap(),
        uses: 0,
        ended: None,
    }
}

/// A pending request, the ticket that it was shown with, and the claim that approves it.
pub struct Scene {
    pub intent: Intent,
    pub status: Status,
    pub ticket: Option<Ticket>,
    pub nonce_spent: bool,
    pub claim: Claim<Decision>,
    pub now: Moment,
    pub generation: u64,
    pub snapshot: Digest,
    pub keys: Keyring,
}

impl Scene {
    pub fn new() -> Self {
        let (intent, claim): (Intent, Claim<Decision>) =
            (vector("/intent/value"), vector("/assertion/claim"));
        let ticket = Ticket {
            classification_digest: None,
            approval: id("ap_1"),
            presentation: claim.subject.presentation_digest,
            issued: SIGNED,
            audit_head: claim.stamp.audit_head,
            offered: vec![Scope::Once],
        };
        let (status, ticket, snapshot) = (Status::Pending, Some(ticket), intent.snapshot);
        Self {
            intent,
            status,
            ticket,
            nonce_spent: false,
            claim,
            now: SIGNED,
            generation: 1,
            snapshot,
            keys: keys(),
        }
    }

    pub fn with(change: impl FnOnce(&mut Self)) -> Self {
        let mut scene = Self::new();
        change(&mut scene);
        scene
    }

    pub fn ticket(&mut self) -> &mut Ticket {
        self.ticket.as_mut().unwrap()
    }

    /// Offers this scope, and chooses it.
    pub fn choose(&mut self, terms: Terms) {
        self.ticket().offered.push(Scope::Grant(terms.clone()));
        self.claim.subject.scope = Scope::Grant(terms);
    }

    pub fn with_state<T>(
        &self,
        check: impl FnOnce(&InstallationState) -> countersign_consent::Result<T>,
    ) -> Result<T, Reason> {
        let Self { now, generation, snapshot, ref keys, .. } = *self;
        let state = InstallationState {
            now,
            installation: &id("in_1"),
            generation,
            snapshot,
            settings: &Settings::default(),
            keys,
        };
        check(&state).map_err(|refusal| refusal.reason)
    }

    /// Whether it approves, or why it is refused.
    pub fn admit_signed(&self, signed: &Signed) -> Result<bool, Reason> {
        let facts = Facts {
            approval: Some(Stored {
                id: &id("ap_1"),
                status: self.status,
                intent: Some(&self.intent),
            }),
            ticket: self.ticket.as_ref(),
            nonce_spent: self.nonce_spent,
        };
        self.with_state(|state| admit(signed, &facts, state)).map(|admitted| admitted.approves())
    }

    pub fn admit(&self) -> Result<bool, Reason> {
        self.admit_signed(&sign(&self.claim))
    }

    pub fn verify_approval(&self, signed: &Signed) -> Result<(), Reason> {
        self.with_state(|state| verify_approval(signed, &id("ap_1"), &self.intent, state))
    }
}
