//! Clearing the queue: batches, suggested grants, what a grant would release, and unused approvals.

use countersign_consent::Reason;
use countersign_consent::grant::{Scope, ScopeKind};
use countersign_consent::ids::ApprovalId;
use countersign_consent::signed::Channel;
use countersign_control::{Control, Listed, Outcome, Passphrase, Selected, Signer};
use serde_json::json;

use crate::support::{Agent, PASSPHRASE, World, assert_has, assert_lacks};

/// A person at a surface that has the key unlocked.
struct Person {
    control: Control,
    signer: Signer,
}

impl Person {
    fn at(world: &World) -> Self {
        let control = Control::open(&world.home).unwrap();
        let signer = control.key.unlock(Channel::Cli, &Passphrase::new(PASSPHRASE)).unwrap();
        Self { control, signer }
    }

    fn reads(&self, id: &str) -> Selected {
        let id = ApprovalId::from(id.to_owned());
        let (presentation, _) = self.control.approvals.detail(&id).unwrap().open.unwrap();
        Selected { id, digest: presentation.digest() }
    }

    fn approves(&self, id: &str) {
        let shown = self.control.approvals.present(&id.to_owned().into()).unwrap();
        self.control.approvals.approve(&self.signer, &shown, &Scope::Once).unwrap();
    }

    /// The words for what came of each request that was signed.
    fn signs(&self, selected: &[Selected], scope: Option<ScopeKind>) -> Vec<String> {
        let batch = self.control.approvals.open_batch(selected, scope).unwrap();
        assert_eq!(batch.left_out, []);
        words(self.control.approvals.approve_batch(&self.signer, &batch))
    }
}

fn words(outcomes: Vec<(ApprovalId, Outcome)>) -> Vec<String> {
    let word = |(_, outcome)| match outcome {
        Outcome::Approved(_) => "approved".to_owned(),
        Outcome::Released => "released".to_owned(),
        Outcome::Refused(refusal) => refusal.reason.to_string(),
    };
    outcomes.into_iter().map(word).collect()
}

fn ids(listed: &[Listed]) -> Vec<&str> {
    listed.iter().map(|listed| listed.id.as_str()).collect()
}

/// Asks to overwrite a file.
fn updates(agent: &mut Agent, world: &World, name: &str) -> String {
    agent.write(&world.file(name, "old"), "new").pending()
}

/// The kinds of scope that `show` offers.
fn scopes(world: &World, id: &str) -> String {
    let shown = world.run(&["show", id, "--json"]).json();
    let choices = shown["presentation"]["choices"].as_array().unwrap();
    choices.iter().map(|choice| choice["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_batch_signs_each_request_as_it_was_read_and_names_those_that_it_cannot() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let (mut agent, person) = (world.wrap(&server, &[]), Person::at(&world));
    let approvals = &person.control.approvals;
    let all = ["first", "denied", "edited", "unread", "late", "last"];
    let all = all.map(|name| updates(&mut agent, &world, name));
    let mut selected: Vec<_> = all.iter().chain(&all[..1]).map(|id| person.reads(id)).collect();
    let [first, denied, _, unread, _, last] = &all;

    world.run(&["deny", denied]).ok();
    world.file("edited", "by someone else");
    selected[3].digest = selected[0].digest;
    let batch = approvals.open_batch(&selected, None).unwrap();
    let left_out: Vec<_> =
        batch.left_out.iter().map(|(id, why)| (id.as_str(), why.reason)).collect();
    let reasons = [Reason::ApprovalNotPending, Reason::IntentChanged, Reason::PresentationMismatch];
    assert_eq!(left_out, Vec::from_iter(all[1..4].iter().map(String::as_str).zip(reasons)));

    let shown = &batch.requests[0].shown;
    let wider = &shown.presentation.choice(ScopeKind::Wider).unwrap().scope;
    let refusal = approvals.approve(&person.signer, shown, wider).unwrap_err();
    assert_eq!(refusal.reason, Reason::ScopeNotOffered, "a ticket is for the batch's scope only");

    world.file("late", "while the passphrase is typed");
    let outcomes = approvals.approve_batch(&person.signer, &batch);
    assert_eq!(words(outcomes), ["approved", "intent-changed", "approved"]);
    let again = approvals.approve_batch(&person.signer, &batch);
    assert_eq!(words(again), ["consent-replayed", "intent-changed", "consent-replayed"]);
    agent.resume(first).ran();
    agent.resume(last).ran();
    assert_eq!((server.calls().len(), world.waiting(1)), (2, vec![unread.clone()]));
    let signed = world.audited("approved");
    assert_eq!(signed.len(), 2);
    for (entry, id) in signed.iter().zip([first, last]) {
        assert_has(entry["signed"]["claim"]["payload"].as_str().unwrap(), id);
    }

    // The first grant releases the second request, and one that was not selected.
    let new = ["out/a", "out/b", "out/c"].map(|path| agent.write(path, "").pending());
    let selected = [person.reads(&new[0]), person.reads(&new[1])];
    assert!(approvals.open_batch(&selected, None).unwrap().releases.is_empty());
    let batch = approvals.open_batch(&selected, Some(ScopeKind::Session)).unwrap();
    assert_eq!(ids(&batch.releases), [&new[2]]);
    assert_eq!(words(approvals.approve_batch(&person.signer, &batch)), ["approved", "released"]);
    assert!(world.audited("approval-not-pending").is_empty());

    let both = [first, unread, unread].map(|id| ApprovalId::from(id.clone()));
    let too_long = approvals.deny_batch(&both, Some(&"x".repeat(2001))).unwrap_err();
    assert_eq!((too_long.reason, world.waiting(1).len()), (Reason::CallInvalid, 1));
    let denials = approvals.deny_batch(&both, Some("not now")).unwrap();
    let denials = Vec::from_iter(denials.into_iter().map(|(_, it)| it.map_err(|why| why.reason)));
    assert_eq!(denials, [Err(Reason::ApprovalNotPending), Ok(())]);
    agent.resume(unread).is("denied").says("not now");
    world.run(&["audit", "verify"]).ok();
}

#[test]
fn the_queue_marks_each_time_acts_and_finds_a_request_by_a_unique_prefix() {
    let world = World::new();
    let (mut agent, person) = (world.wrap(&world.fixture("fs", &[]), &[]), Person::at(&world));
    let approvals = &person.control.approvals;
    // There are 16 hex digits, so two of 17 ids start alike.
    let plain: Vec<_> = (0..17).map(|n| agent.write(&format!("f{n}"), "").pending()).collect();
    let unknown = agent.call("poke", json!({})).pending();
    world.advance_clock(300);

    let rows = world.list(&["pending"]);
    let each_time = rows.iter().filter(|row| row["each_time"] == true).map(|row| &row["id"]);
    assert_eq!(Vec::from_iter(each_time), [&json!(unknown)]);
    assert_eq!(rows[0]["session"], world.list(&["session", "list"])[0]["id"]);
    assert_eq!((&rows[0]["server"], &rows[0]["tool"]), (&json!("fs"), &json!("write_file")));
    assert_has(rows[0]["headline"].as_str().unwrap(), "wants to create `f0`");
    assert!(rows[0]["age"].as_u64().unwrap() >= 300);
    let batch = approvals.open_batch(&[person.reads(&unknown)], Some(ScopeKind::Wider)).unwrap();
    assert_eq!(batch.requests[0].choice.scope, Scope::Once);
    assert_has(batch.requests[0].note.as_ref().unwrap(), "signed each time");

    let resolve =
        |typed: &str| approvals.resolve(typed).map(|id| id.to_string()).map_err(|it| it.reason);
    for typed in [&unknown[..], &unknown[..12], &unknown[3..12], &unknown[3..12].to_uppercase()] {
        assert_eq!(resolve(typed), Ok(unknown.clone()));
    }
    for typed in ["", "ap_", "%", "ap_zz", &format!("{unknown}0")] {
        assert_eq!(resolve(typed), Err(Reason::ApprovalNotFound), "{typed}");
    }
    let alike = |id: &String| {
        Vec::from_iter(plain.iter().chain([&unknown]).filter(|it| it[..4] == id[..4]))
    };
    let alike = plain.iter().map(alike).find(|alike| alike.len() > 1).unwrap();
    let refusal = approvals.resolve(&alike[0][3..4]).unwrap_err();
    assert_eq!(refusal.reason, Reason::ApprovalAmbiguous);
    assert_has(&refusal.detail, alike[1]);
    alike[1..].iter().for_each(|id| approvals.deny(&(*id).clone().into(), None).unwrap());
    assert_eq!(resolve(&alike[0][3..4]), Ok(alike[0].clone()));
    assert_eq!(resolve(&alike[1][..12]), Ok(alike[1].clone()));
}

#[test]
fn repeated_approvals_suggest_a_grant_for_that_agent_and_folder_alone() {
    let world = World::new();
    let (server, person) = (world.fixture("fs", &[]), Person::at(&world));
    let approvals = &person.control.approvals;
    let (mut agent, mut other) =
        (world.wrap(&server, &[]), world.wrap(&server, &["--actor", "other"]));
    let names = ["src/a", "src/b", "src/c", "src/d", "src/e", "src/f", "src/deep/g", "Makefile"];
    let [a, b, c, d, e, f, g, outside] = names.map(|name| updates(&mut agent, &world, name));
    let strangers = updates(&mut other, &world, "src/h");
    let read_early = person.reads(&d);

    person.approves(&a);
    person.approves(&b);
    assert_eq!(scopes(&world, &f), "once session wider");
    let shown = approvals.present(&f.clone().into()).unwrap();
    let (choice, note) = shown.choose(ScopeKind::Similar).unwrap();
    assert_eq!(choice.kind, ScopeKind::Once);
    assert_has(&note.unwrap(), "no grant is suggested");
    person.approves(&c);
    assert_eq!(scopes(&world, &f), "once session similar wider");
    for id in [&outside, &strangers] {
        assert_eq!(scopes(&world, id), "once session wider");
    }
    let mut as_agent = world.command(&["show", &f, "--json"]);
    assert_lacks(&World::finish(as_agent.env("COUNTERSIGN_AGENT", "1")).ok().out, "similar");

    // A suggestion that appears or changes after a request was read does not leave that request out.
    let read_later = person.reads(&e);
    assert_eq!(person.signs(&[read_early], None), ["approved"]);
    assert_eq!(person.signs(&[read_later], None), ["approved"]);
    assert!(world.list(&["grants"]).is_empty(), "a suggestion is never the default");

    let shown = approvals.present(&f.clone().into()).unwrap();
    let similar = shown.presentation.choice(ScopeKind::Similar).unwrap();
    assert_has(&similar.sentence, "would have covered 5 calls that you approved");
    let released = |scope| approvals.would_release(&f.clone().into(), scope).unwrap();
    assert_eq!(ids(&released(&similar.scope)), [&g]);
    assert_eq!(ids(&released(&shown.choose(ScopeKind::Wider).unwrap().0.scope)), [&g, &outside]);
    assert_eq!(released(&Scope::Once), []);

    // Approvals in projects of their own do not add up to the folder that holds those projects.
    for project in ["one", "two", "three"] {
        std::fs::create_dir_all(world.work.join(project).join(".git")).unwrap();
        person.approves(&updates(&mut other, &world, &format!("{project}/file")));
    }
    assert_eq!(scopes(&world, &strangers), "once session wider");

    world.approve(&f, "similar");
    assert_eq!(world.waiting(2), [outside, strangers]);
    agent.resume(&g).ran();
    agent.write(&world.file("src/later", "old"), "new").ran();
    agent.write(&world.path("src/new"), "").asks("another kind of effect");
    other.write(&world.path("src/later"), "mine").pending();
    let grant = world.list(&["grants"]).remove(0);
    let reach = json!([{"category": "update", "target": {"subtree": world.path("src")}}]);
    assert_eq!((&grant["kind"], &grant["reach"]), (&json!("similar"), &reach));

    // A stored grant that is widened afterwards is no grant at all.
    world.sql(&format!(
        "UPDATE grants SET signed = replace(signed, '{}', '{}')",
        world.path("src"),
        world.path("")
    ));
    assert!(world.list(&["grants"]).is_empty());
}

#[test]
fn grant_lists_what_it_would_release_and_an_unused_approval_can_be_revoked() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let (mut agent, person) = (world.wrap(&server, &[]), Person::at(&world));
    let names = ["once", "session", "src/covered", "docs/other"];
    let [once, session, covered, other] = names.map(|name| updates(&mut agent, &world, name));

    let terminal = world.terminal(&["grant", &world.path("src")]);
    let before = terminal.sees("Your passphrase");
    assert_has(&before, "Signing releases 1 waiting call:");
    assert_has(&before, &covered);
    assert_lacks(&before, &other);
    terminal.answering(&[PASSPHRASE]).ok();

    assert!(world.list(&["grants", "--unused"]).is_empty());
    person.approves(&once);
    assert_eq!(person.signs(&[person.reads(&session)], Some(ScopeKind::Session)), ["approved"]);
    let (grants, unused) = (world.list(&["grants"]), world.list(&["grants", "--unused"]));
    assert_eq!((grants.len(), unused.len()), (2, 2));
    assert_eq!((&unused[0]["id"], &unused[0]["grant"]), (&json!(once), &json!(null)));
    assert_eq!((&unused[1]["scope"], &unused[1]["grant"]), (&json!("session"), &grants[1]["id"]));
    assert_has(&world.run(&["grants"]).ok().out, &once);

    for nothing in ["", "ap_", "gr_", &other] {
        world.run(&["revoke", nothing]).refused("grant-not-found");
    }
    assert_has(&world.run(&["revoke", &once[..12]]).ok().err, &format!("Revoked {once}."));
    world.run(&["revoke", &once]).refused("grant-not-found");
    agent.resume(&once).refused("approval-withdrawn");
    agent.write(&world.path("once"), "new").pending();
    let grant = grants[1]["id"].as_str().unwrap();
    assert_has(&world.run(&["revoke", &session]).ok().err, &format!("revoke {grant}"));
    world.run(&["revoke", &grant[3..14]]).ok();
    agent.write(&world.path("session"), "new").asks("was revoked");
    assert!(server.calls().is_empty());

    // A request that cannot be read does not stand in the way of revoking a grant.
    world.sql(&format!("UPDATE approvals SET request = '{{}}' WHERE id = '{other}'"));
    world.run(&["revoke", grants[0]["id"].as_str().unwrap()]).ok();
    assert_eq!(world.audited("revoked").len(), 2);
}
