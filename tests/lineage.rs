//! `init`, pausing, keys, backups, and signatures that are handed in again.

use std::fs;

use countersign_consent::Reason;
use countersign_consent::grant::Scope;
use countersign_consent::signed::{Channel, Signed};
use countersign_control::{Control, Passphrase};
use serde_json::{Value, json};

use crate::support::{PASSPHRASE, Terminal, World, assert_has};
use crate::surfaces::Scene;

const NEW: &str = "a different passphrase";

/// A scene in which a project grant, an unspent approval and a waiting request all stand.
fn with_authority() -> (Scene, String) {
    let mut scene = Scene::new();
    let unspent = scene.agent.read("/elsewhere").pending();
    scene.world.approve(&unspent, "once");
    scene.world.approve(&scene.id, "wider");
    scene.agent.read("/waiting").pending();
    scene.agent.read("a").ran();
    (scene, unspent)
}

#[track_caller]
fn assert_no_authority(Scene { agent, world, .. }: &mut Scene, generation: u64) {
    assert!(world.list(&["grants"]).is_empty() && world.list(&["pending"]).is_empty());
    agent.read("a").pending();
    agent.read("/elsewhere").pending();
    assert_eq!(world.run(&["status", "--json"]).json()["generation"], generation);
    world.run(&["audit", "verify"]).ok();
}

#[test]
fn init_wants_a_person_and_a_sound_passphrase_and_never_runs_twice() {
    let world = World::bare();
    world.typing(&["init"], &["too short"]).refused("passphrase-unfit");
    world.typing(&["init"], &[PASSPHRASE, NEW]).refused("passphrase-unfit");
    assert!(!world.home.exists());
    Terminal::start(world.command(&["init"]).env("COUNTERSIGN_HOME", &world.top))
        .finish()
        .refused("config-invalid");
    assert_has(
        &world
            .typing(&["init"], &["cafe\u{301} \u{fb01}ltre noir", "caf\u{e9} filtre noir"])
            .ok()
            .err,
        "`strict`",
    );
    world.typing(&["config", "set", "mode", "auto"], &["caf\u{e9} filtre noir"]).ok();
    world.typing(&["init"], &[]).refused("already-initialized");
}

#[test]
fn every_verb_for_a_person_refuses_a_pipe_and_an_agents_shell() {
    let world = World::new();
    for verb in [
        "init",
        "approve ap_1",
        "grant",
        "trust",
        "config set mode auto",
        "resume",
        "restore b",
        "key passphrase",
        "key rotate",
        "key recover",
    ] {
        let words: Vec<_> = verb.split(' ').collect();
        world.run(&words).refused("terminal-required");
        Terminal::start(world.command(&words).env("COUNTERSIGN_AGENT", ""))
            .finish()
            .refused("agent-shell");
    }
    World::finish(world.command(&["pause"]).env("COUNTERSIGN_AGENT", "1")).ok();
    assert_eq!(world.run(&["approve"]).code, Some(2));
}

#[test]
fn the_key_file_cannot_be_changed_unnoticed() {
    let world = World::new();
    let file =
        world.home.join(format!("keys/{}.json", world.run(&["key", "show"]).ok().out.trim()));
    let sound: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    assert_eq!(sound["header"]["scrypt"], json!({"log_n": 16, "r": 8, "p": 1}));
    for (pointer, value, reason) in [
        ("/header/version", json!(0), "passphrase-wrong"),
        ("/header/version", json!(2), "host-outdated"),
        ("/header/scrypt/log_n", json!(1), "state-damaged"),
        ("/header/public_key", json!("00".repeat(32)), "state-damaged"),
    ] {
        let mut changed = sound.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        fs::write(&file, changed.to_string()).unwrap();
        world.sign(&["config", "set", "mode", "auto"]).refused(reason);
    }
}

#[test]
fn pause_ends_all_authority_and_refuses_every_call() {
    let (mut scene, unspent) = with_authority();
    scene
        .world
        .trust_policy(r#"@consent("none") permit (principal, action, resource in Path::"/free");"#);
    scene.world.run(&["pause"]).ok();
    scene.agent.read("/free").refused("paused").says("countersign resume");
    scene.agent.resume(&unspent).refused("world-moved");
    scene.world.typing(&["resume"], &[NEW]).refused("passphrase-wrong");
    scene.agent.read("a").refused("paused");
    scene.world.sign(&["resume"]).ok();
    scene.agent.read("/free").ran();
    assert_no_authority(&mut scene, 2);
}

#[test]
fn each_change_of_key_ends_all_authority_and_keeps_the_history() {
    for (verb, typed, keys, recoveries) in [
        ("passphrase", &[PASSPHRASE, NEW, NEW][..], 1, 0),
        ("rotate", &[PASSPHRASE, NEW, NEW], 2, 0),
        ("recover", &[NEW, NEW], 2, 1),
    ] {
        let (mut scene, _) = with_authority();
        let history = scene.world.list(&["audit", "list"]);
        scene.world.typing(&["key", verb], typed).ok();
        assert_no_authority(&mut scene, 2);

        let Scene { agent, world, .. } = &mut scene;
        let id = agent.read("a").pending();
        world.sign(&["approve", &id]).refused("passphrase-wrong");
        world.typing(&["approve", &id], &[NEW]).ok();
        agent.resume(&id).ran();
        assert!(world.list(&["audit", "list"]).starts_with(&history));
        let report = world.run(&["audit", "verify", "--json"]).json();
        assert_eq!(
            ["keys", "recoveries"].map(|list| report[list].as_array().unwrap().len()),
            [keys, recoveries]
        );
        assert_eq!(world.home.join("keys").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_restore_ends_all_authority_and_the_generation_never_falls() {
    let (mut scene, _) = with_authority();
    let (world, backup) = (&scene.world, scene.world.path("backup"));
    world.sign(&["backup", &backup]).ok();
    world.sign(&["backup", &backup]).refused("io-failed");
    world.run(&["pause"]).ok();
    world.run(&["pause"]).ok();
    world.typing(&["restore", &backup], &[NEW]).refused("passphrase-wrong");
    world
        .sign(&["restore", &world.file("junk", &"not a backup".repeat(99))])
        .refused("state-damaged");
    assert_has(&world.sign(&["restore", &backup]).ok().err, "replaced-");
    scene.agent.read("a").refused("paused");
    scene.world.sign(&["resume"]).ok();
    assert_no_authority(&mut scene, 4);
    let unrelated = World::bare().init_with_own_key("strict");
    unrelated.sign(&["restore", &backup]).refused("already-initialized");
}

#[test]
fn a_backup_brings_everything_to_a_new_machine() {
    let (old, new) = (World::new(), World::bare());
    old.trust_policy(r#"@consent("none") permit (principal, action == Action::"read", resource);"#);
    old.sign(&["backup", &old.path("backup")]).ok();
    new.sign(&["restore", &old.path("backup")]).ok();
    assert_has(&new.typing(&["trust"], &[]).ok().err, "Nothing has changed");
    let mut agent = new.wrap(&new.fixture("fs", &[]), &[]);
    agent.read("a").ran();
    new.approve(&agent.write("a", "").pending(), "once");
    agent.write("a", "").ran();
}

/// A signature that has been made for a request, and not handed in.
fn signature(control: &Control, id: &str) -> Signed {
    let signer = control.key.unlock(Channel::Cli, &Passphrase::new(PASSPHRASE)).unwrap();
    let shown = control.approvals.present(&id.to_owned().into()).unwrap();
    signer.sign(
        control.approvals.assertion(&shown, &Scope::Once, Channel::Cli, signer.key_id()).unwrap(),
    )
}

/// Something that happens between a signature and its being handed in.
type Step = fn(&mut Scene);

fn revise(Scene { agent, id, .. }: &mut Scene) {
    agent
        .call(
            "countersign_resume",
            json!({"approval_id": id, "arguments": {"path": "b", "content": ""}}),
        )
        .pending();
}

#[test]
fn a_replay_is_refused_after_a_decision_a_revision_and_a_pause() {
    let mut scene = Scene::new();
    let control = Control::open(&scene.world.home).unwrap();
    let signed = signature(&control, &scene.id);
    control.approvals.admit(&signed).unwrap();
    let steps: [Step; 4] = [|_| (), |_| (), revise, |scene| drop(scene.world.run(&["pause"]).ok())];
    for step in steps {
        step(&mut scene);
        assert_eq!(control.approvals.admit(&signed).unwrap_err().reason, Reason::ConsentReplayed);
    }
    assert_eq!(scene.world.audited("consent-replayed").len(), 4);
}

#[test]
fn each_kind_of_staleness_has_its_own_name() {
    let steps: [(Step, Reason); 7] = [
        (revise, Reason::IntentChanged),
        (|scene| drop(scene.world.file("a.txt", "edited")), Reason::IntentChanged),
        (|scene| drop(scene.world.run(&["pause"]).ok()), Reason::WorldMoved),
        (|scene| scene.world.trust_policy("// a comment"), Reason::WorldMoved),
        (|scene| drop(scene.world.run(&["deny", &scene.id]).ok()), Reason::ApprovalNotPending),
        (|scene| scene.world.advance_clock(120), Reason::PresentationExpired),
        (|scene| scene.world.sql("DELETE FROM tickets"), Reason::PresentationMismatch),
    ];
    for (step, reason) in steps {
        let mut scene = Scene::new();
        let control = Control::open(&scene.world.home).unwrap();
        let signed = signature(&control, &scene.id);
        step(&mut scene);
        assert_eq!(control.approvals.admit(&signed).unwrap_err().reason, reason);
        assert!(scene.world.audited("approved").is_empty());
    }
}

#[test]
fn a_running_host_loses_a_waiver_as_soon_as_it_is_no_longer_trusted() {
    let world = World::new();
    world.trust_policy(
        r#"@consent("none") permit (principal, action == Action::"read", resource);"#,
    );
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.read("a").ran();
    world.trust_policy("");
    agent.read("a").pending();
}
