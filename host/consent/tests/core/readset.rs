use std::collections::HashSet;

use countersign_consent::grant::GrantKind;
use countersign_consent::readset::confirm::{
    Confirmation, Facts, Readable, Stored, Ticket, admit, check_size, verify_access,
};
use countersign_consent::readset::receipt::{Attempt, Receipt, ReceiptKey};
use countersign_consent::readset::review::Review;
use countersign_consent::readset::{
    DescribedRead, Draft, Entry, ObservedSource, Origin, Proposal, Read, Status, Terms,
};
use countersign_consent::signed::{Claim, Domain, Signed};
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Json, Reason};

use crate::samples::{self, SIGNED, Scene, claim, effect, id, sign, sign_with};

fn read(arguments: &str) -> Read {
    Read { source: "files".into(), tool: "read".into(), arguments: Json::parse(arguments).unwrap() }
}

fn terms(name: &str) -> Terms {
    let (server_identity, tool_definition) = (Digest::of("server"), Digest::of("tool"));
    let effects = vec![effect(&format!("read /w/{name}"))];
    Terms {
        read: read(&format!(r#"{{"path": "{name}"}}"#)),
        described: DescribedRead { server_identity, tool_definition, effects },
        observed: ObservedSource { account: "me".into(), revision: "1".into() },
    }
}

fn proposal() -> Proposal {
    let entry = |name: &str| Entry { selector: id(&format!("rh_{name}")), terms: terms(name) };
    let (session, actor, entries) = (id("se_1"), "agent".into(), vec![entry("a"), entry("b")]);
    Proposal { version: 1, id: id("rs_1"), session, actor, origin: Origin::Agent, entries }
}

fn reason<T>(result: countersign_consent::Result<T>) -> Option<Reason> {
    result.err().map(|refusal| refusal.reason)
}

/// A proposal, the ticket that it was reviewed with, and the claim that approves it.
pub struct Set {
    scene: Scene,
    proposal: Proposal,
    status: Status,
    ticket: Option<Ticket>,
    pub claim: Claim<Confirmation>,
    session: &'static str,
    turn: Option<&'static str>,
    ended: bool,
}

impl Set {
    pub fn new() -> Self {
        Self::of(proposal())
    }

    fn of(proposal: Proposal) -> Self {
        let review = Review::of(&proposal, None).digest();
        let shown = Confirmation { set_id: id("rs_1"), proposal: proposal.digest(), review };
        let claim = claim(shown.clone());
        let ticket = Some(Ticket { shown, issued: SIGNED, audit_head: claim.stamp.audit_head });
        let (scene, status) = (Scene::new(), Status::Proposed);
        Self {
            scene,
            proposal,
            status,
            ticket,
            claim,
            session: "se_1",
            turn: Some("tu_1"),
            ended: false,
        }
    }

    fn with(change: impl FnOnce(&mut Self)) -> Self {
        let mut set = Self::new();
        change(&mut set);
        set
    }

    fn ticket(&mut self) -> &mut Ticket {
        self.ticket.as_mut().unwrap()
    }

    fn admit_signed(&self, signed: &Signed) -> Option<Reason> {
        let facts = Facts {
            status: self.status,
            proposal: Some(&self.proposal),
            ticket: self.ticket.as_ref(),
            nonce_spent: self.scene.nonce_spent,
        };
        self.scene.with_state(|state| admit(signed, &facts, state)).err()
    }

    fn admit(&self) -> Option<Reason> {
        self.admit_signed(&sign(&self.claim))
    }

    fn honour_signed(&self, signed: Option<Signed>) -> Result<Readable, Reason> {
        let stored = Stored { proposal: self.proposal.clone(), signed, ended: self.ended };
        self.scene.with_state(|state| {
            verify_access(Some(stored), &id(self.session), self.turn.map(id), state)
        })
    }

    fn verify_access(&self) -> Result<Readable, Reason> {
        self.honour_signed(Some(sign(&self.claim)))
    }
}

#[test]
fn a_sets_status_says_whether_it_is_kept_and_whether_it_waits() {
    use Status::{Approved, Draft, Prepared, Proposed};
    let those = |is: fn(Status) -> bool| -> Vec<_> {
        Status::ALL.iter().copied().filter(|status| is(*status)).collect()
    };
    assert_eq!(those(Status::is_open), [Draft, Prepared, Proposed, Approved]);
    assert_eq!(those(Status::is_draft), [Draft, Prepared]);
    assert_eq!(those(Status::is_waiting), [Draft, Proposed]);
    let stories: HashSet<_> = Status::ALL.iter().map(|status| status.description()).collect();
    assert_eq!(stories.len(), Status::ALL.len());
}

#[test]
fn a_set_has_one_to_four_reads() {
    let draft = |n| Draft::new((0..n).map(|n| read(&format!(r#"{{"n": {n}}}"#))).collect());
    let refused = [0, 1, 4, 5].map(|n| reason(draft(n)));
    assert_eq!(refused, [Some(Reason::SetInvalid), None, None, Some(Reason::SetInvalid)]);
}

#[test]
fn the_same_read_twice_is_refused_whatever_the_order_of_its_keys() {
    let beside = |other| reason(Draft::new(vec![read(r#"{"a": 1, "b": 2}"#), read(other)]));
    assert_eq!(beside(r#"{"b": 2, "a": 1}"#), Some(Reason::SetInvalid));
    assert_eq!(beside(r#"{"b": 1, "a": 2}"#), None);
}

#[test]
fn arguments_are_a_short_object_with_no_scope() {
    let long = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8));
    assert_eq!(reason(Draft::new(vec![read(&long(4096))])), None);
    for arguments in [long(4097).as_str(), "[]", r#"{"grant_scope": "session"}"#] {
        assert_eq!(reason(Draft::new(vec![read(arguments)])), Some(Reason::SetInvalid));
    }
}

#[test]
fn repeated_selectors_or_terms_are_never_admitted() {
    let spoilers: [fn(&mut Entry); 3] = [
        |entry| entry.selector = id("rh_a"),
        |entry| entry.terms = terms("a"),
        |entry| entry.terms.observed.account = "x".repeat(4097),
    ];
    for spoil in spoilers {
        let mut proposal = proposal();
        spoil(&mut proposal.entries[1]);
        assert_eq!(Set::of(proposal).admit(), Some(Reason::SetInvalid));
    }
}

#[test]
fn a_set_holds_only_plain_reads() {
    let beside = |other: &str| {
        let mut proposal = proposal();
        proposal.entries[1].terms.described.effects.push(effect(other));
        Set::of(proposal).admit()
    };
    assert_eq!(beside("read /w subtree"), None);
    for other in ["create /w", "update /w", "delete /w", "share", "unknown", "read /w each-time"] {
        assert_eq!(beside(other), Some(Reason::SetInvalid), "{other}");
    }
    for effects in [vec![], vec![effect("read /w"); 17]] {
        assert_eq!(
            reason(DescribedRead { effects, ..terms("a").described }.check()),
            Some(Reason::SetInvalid)
        );
    }
}

#[test]
fn any_changed_term_is_a_changed_source_and_no_replay() {
    let changes: [fn(&mut Terms); 5] = [
        |now| now.described.server_identity = Digest::of("other"),
        |now| now.described.tool_definition = Digest::of("other"),
        |now| now.described.effects = vec![effect("read /w/other")],
        |now| now.observed.account = "someone else".into(),
        |now| now.observed.revision = "2".into(),
    ];
    let then = terms("a");
    let compare = |now: &Terms| {
        reason(then.check_described(&now.described).and(then.check_observed(&now.observed)))
    };
    assert_eq!(compare(&then), None);
    assert!(proposal().has_terms(&[terms("a"), terms("b")]));
    assert!(!proposal().has_terms(&[terms("a")]));
    for change in changes {
        let mut now = then.clone();
        change(&mut now);
        assert_eq!(compare(&now), Some(Reason::SourceChanged));
        assert!(!proposal().has_terms(&[now, terms("b")]));
    }
}

#[test]
fn a_review_shows_every_term_as_text_and_promises_no_snapshot() {
    let mut proposal = proposal();
    let hostile = "x\u{1b}[31m\u{202e}";
    let Terms { read, observed, .. } = &mut proposal.entries[0].terms;
    (read.tool, read.source) = (hostile.into(), hostile.into());
    read.arguments.set(hostile, hostile.into());
    (observed.account, observed.revision, proposal.actor) =
        (hostile.into(), hostile.into(), hostile.into());
    let review = Review::of(&proposal, Some(&id("rs_0")));
    let rows = review.entries.iter().flat_map(|entry| &entry.rows).chain(&review.terms);
    let mut all: String = rows.map(|(label, text)| format!("{label} {text}|")).collect();
    all.extend(review.entries.iter().map(|entry| entry.title.as_str()).chain([&*review.headline]));
    assert!(!all.contains(['\u{1b}', '\u{202e}']), "{all}");
    for part in [r#"with {"path":"b"}|read /w/b|account me|source 1"#, "no atomic", "replaces rs_0"]
    {
        assert!(all.contains(part), "{part} in {all}");
    }
}

#[test]
fn only_a_waiting_proposal_is_admitted_and_only_as_it_was_signed() {
    assert_eq!(Set::new().admit(), None);
    for &status in Status::ALL.iter().filter(|status| **status != Status::Proposed) {
        assert_eq!(Set::with(|set| set.status = status).admit(), Some(Reason::ApprovalNotPending));
    }
    let changes: [fn(&mut Proposal); 3] = [
        |proposal| proposal.entries[1].terms = terms("c"),
        |proposal| proposal.entries.truncate(1),
        |proposal| proposal.session = id("se_2"),
    ];
    for change in changes {
        let set = Set::with(|set| change(&mut set.proposal));
        assert_eq!(set.admit(), Some(Reason::IntentChanged));
        assert_eq!(set.verify_access().err(), Some(Reason::SetNotApproved));
    }
}

#[test]
fn a_ticket_is_good_once_for_what_it_showed() {
    assert_eq!(
        Set::with(|set| set.scene.nonce_spent = true).admit(),
        Some(Reason::ConsentReplayed)
    );
    let changes: [fn(&mut Set); 4] = [
        |set| set.ticket = None,
        |set| set.ticket().shown.review = Digest::of("other"),
        |set| set.ticket().shown.set_id = id("rs_2"),
        |set| set.ticket().audit_head.seq += 1,
    ];
    for change in changes {
        assert_eq!(Set::with(change).admit(), Some(Reason::PresentationMismatch));
    }
}

#[test]
fn a_ticket_expires_however_new_the_signature_is() {
    let signed_after = |seconds| {
        let now = SIGNED.plus(Seconds(seconds));
        Set::with(|set| (set.scene.now, set.claim.stamp.time) = (now, now)).admit()
    };
    assert_eq!([119, 120].map(signed_after), [None, Some(Reason::PresentationExpired)]);
    let later = SIGNED.plus(Seconds(1));
    let before_it_was_shown =
        Set::with(|set| (set.ticket().issued, set.scene.now) = (later, later));
    assert_eq!(before_it_was_shown.admit(), Some(Reason::PresentationExpired));
}

#[test]
fn no_other_signature_stands_in_for_a_confirmation() {
    let set = Set::new();
    let mut relabelled = sign(&set.claim);
    relabelled.claim.domain = Domain::Approval;
    let grant = sign(&claim(samples::terms(GrantKind::Timed, &["read /w subtree"])));
    for other in [relabelled, grant, sign(&set.scene.claim), sign_with(8, &set.claim)] {
        assert!(set.admit_signed(&other).is_some());
        assert_eq!(set.honour_signed(Some(other)).err(), Some(Reason::SetNotApproved));
    }
    assert_eq!(set.honour_signed(None).err(), Some(Reason::SetNotApproved));
    assert!(sign(&set.claim).claim.message().starts_with("countersign/read-set/1\n"));
    assert!(set.scene.admit_signed(&sign(&set.claim)).is_err());
}

#[test]
fn a_set_is_read_only_in_a_turn_of_its_own_session_until_it_ends() {
    assert_eq!(Set::new().verify_access().unwrap().handles(), [id("rh_a"), id("rh_b")]);
    assert_eq!(Set::with(|set| set.turn = None).verify_access().err(), Some(Reason::TurnRequired));
    let changes: [fn(&mut Set); 3] =
        [|set| set.session = "se_2", |set| set.ended = true, |set| set.scene.generation += 1];
    for change in changes {
        assert_eq!(Set::with(change).verify_access().err(), Some(Reason::SetNotApproved));
    }
    assert!(Set::with(|set| set.scene.snapshot = Digest::of("other")).verify_access().is_ok());
}

#[test]
fn a_handle_names_its_own_entry_and_no_other() {
    let readable = Set::new().verify_access().unwrap();
    assert_eq!(readable.entry(&id("rh_b")).unwrap().1.terms, terms("b"));
    assert_eq!(reason(readable.entry(&id("rh_c"))), Some(Reason::HandleUnknown));
}

#[test]
fn a_value_is_handed_over_only_in_the_turn_and_under_the_set_that_it_was_read_in() {
    let readable = Set::new().verify_access().unwrap();
    let still = |handle, turn| reason(readable.check_still_valid(&id(handle), &id(turn)));
    assert_eq!(still("rh_a", "tu_1"), None);
    assert_eq!(still("rh_a", "tu_0"), Some(Reason::TurnRequired));
    assert_eq!(still("rh_old", "tu_1"), Some(Reason::SetNotApproved));
}

#[test]
fn a_result_may_have_one_mebibyte() {
    let sizes = [1 << 20, (1 << 20) + 1].map(|bytes| reason(check_size(&"x".repeat(bytes))));
    assert_eq!(sizes, [None, Some(Reason::ResultTooLarge)]);
}

#[test]
fn a_receipt_is_sealed_whole_and_holds_no_content() {
    let (key, other_key) = (ReceiptKey([1; 32]), ReceiptKey([2; 32]));
    let (session, set, handle, turn) = (id("se_1"), id("rs_1"), id("rh_a"), id("tu_1"));
    let attempt = Attempt { seq: 9, time: SIGNED, session, set, handle, turn };
    let receipt = key.seal(&attempt, &terms("a"), "the value");
    assert!(key.sealed(&attempt, &receipt) && !other_key.sealed(&attempt, &receipt));
    // Computed with Python's hmac.
    assert_eq!(
        receipt.fingerprints.result,
        "3594ac4ea67496ceff583f67dddd757f7f146053cee8a643c3d3ab2fc2f25c41"
    );

    let changes: [fn(&mut Attempt, &mut Receipt); 6] = [
        |attempt, _| attempt.handle = id("rh_b"),
        |attempt, _| attempt.turn = id("tu_2"),
        |_, receipt| receipt.fingerprints.read.push('0'),
        |_, receipt| receipt.fingerprints.source.push('0'),
        |_, receipt| receipt.fingerprints.result.push('0'),
        |_, receipt| receipt.mac.truncate(16),
    ];
    for change in changes {
        let (mut attempt, mut receipt) = (attempt.clone(), receipt.clone());
        change(&mut attempt, &mut receipt);
        assert!(!key.sealed(&attempt, &receipt));
    }
    let other = key.seal(&attempt, &terms("b"), "another").fingerprints;
    let same = receipt.fingerprints;
    assert!(other.read != same.read && other.source != same.source && other.result != same.result);
}
