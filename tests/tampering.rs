//! Stored state that has been edited, copied back, damaged or lost gives no authority.

use std::fs;

use serde_json::json;

use crate::support::{Agent, World, assert_has, in_shell};
use crate::surfaces::Scene;

/// A scene in which the project is granted, and the approval that granted it has been spent.
fn granted() -> Scene {
    let mut scene = Scene::new();
    scene.world.approve(&scene.id, "wider");
    scene.agent.resume(&scene.id).ran();
    scene
}

fn revoke(world: &World) {
    world.run(&["revoke", world.list(&["grants"])[0]["id"].as_str().unwrap()]).ok();
}

/// Copies the database aside, and returns how to put it back.
fn copy_database(world: &World) -> impl Fn() + use<> {
    let (copy, home) = (world.path("copy.db"), world.home.clone());
    world.database().execute("VACUUM INTO ?", [&copy]).unwrap();
    move || {
        for suffix in ["", "-wal", "-shm"] {
            let _ = fs::remove_file(home.join(format!("countersign.db{suffix}")));
        }
        fs::copy(&copy, home.join("countersign.db")).unwrap();
    }
}

#[test]
fn a_row_that_merely_says_granted_gives_nothing() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    let other = agent.read("b").pending();
    world.approve(&other, "once");
    world.sql(&format!("UPDATE approvals SET status = 'granted' WHERE id = '{id}'"));
    let again = agent.resume(id).pending();
    world.sql(&format!("UPDATE approvals SET (status, signed) = (SELECT status, signed FROM approvals WHERE id = '{other}') WHERE id = '{again}'"));
    agent.resume(&again).pending();
    assert!(server.calls().is_empty());
}

#[test]
fn a_spent_approval_cannot_be_set_back() {
    let Scene { agent, world, .. } = &mut Scene::new();
    let id = agent.read("b").pending();
    world.approve(&id, "once");
    agent.read("b").ran();
    world.sql(&format!("UPDATE approvals SET status = 'granted' WHERE id = '{id}'"));
    agent.read("b").pending();
}

#[test]
fn edited_arguments_in_the_private_file_do_not_run() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    world.approve(id, "once");
    let file = world.home.join(format!("approvals/{id}.json"));
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("new words", "evil words"))
        .unwrap();
    agent.resume(id).pending();
    assert!(server.calls().is_empty());
}

#[test]
fn an_edited_grant_row_covers_nothing() {
    let Scene { agent, world, .. } = &mut granted();
    agent.read("a").ran();
    let (from, to) = (world.path(""), "/elsewhere");
    world.sql(&format!("UPDATE grants SET signed = replace(signed, '{from}', '{to}'); INSERT INTO grant_places SELECT '', '{to}', id FROM grants"));
    agent.read("/elsewhere/a").pending();
    world.sql("UPDATE grants SET signed = 'garbage'");
    agent.read("a").pending();
    assert!(world.list(&["grants"]).is_empty());
}

#[test]
fn a_revoked_grant_cannot_be_put_back_under_any_name() {
    let Scene { agent, world, .. } = &mut granted();
    world.sql("CREATE TABLE kept AS SELECT * FROM grant_places");
    revoke(world);
    world.sql("UPDATE grants SET ended = NULL; INSERT INTO grant_places SELECT * FROM kept");
    agent.read("a").asks("was revoked");
    world.sql("UPDATE grants SET id = 'gr_new'; UPDATE grant_places SET grant_id = 'gr_new'");
    agent.read("b").pending();
}

#[test]
fn setting_the_revision_back_does_not_revive_a_grant_in_a_running_host() {
    let Scene { agent, world, .. } = &mut granted();
    agent.read("a").ran();
    world.sql("CREATE TABLE kept AS SELECT * FROM revision");
    revoke(world);
    world.sql("UPDATE revision SET count = (SELECT count FROM kept)");
    agent.read("a").asks("was revoked");
}

#[test]
fn a_running_host_notices_an_edited_snapshot() {
    let Scene { agent, world, .. } = &mut granted();
    agent.read("a").ran();
    world.sql("UPDATE snapshots SET text = text || ' '");
    agent.read("a").refused("state-damaged");
}

#[test]
fn a_grant_expires_by_its_signed_time_and_stays_expired_when_the_clock_steps_back() {
    let Scene { server, world, .. } = &granted();
    world.sql("UPDATE grants SET deadline = deadline * 2");
    world.advance_clock(8 * 3600);
    // By the wall clock, the grant was signed moments ago.
    world.wrap(server, &[]).read("a").asks("has expired");
}

#[test]
fn a_database_from_before_a_revocation_refuses() {
    let Scene { agent, server, world, .. } = &mut granted();
    let put_back = copy_database(world);
    revoke(world);
    put_back();
    agent.read("a").refused("state-rolled-back");
    world.wrap(server, &[]).read("a").refused("state-rolled-back").says("countersign restore");
    world.run(&["grants"]).refused("state-rolled-back");

    world.sign(&["restore", world.home.join("countersign.db").to_str().unwrap()]).ok();
    agent.read("a").asks("pause, restore or key change");
}

#[test]
fn a_database_from_before_an_approval_was_spent_refuses() {
    let Scene { agent, world, .. } = &mut Scene::new();
    world.approve(&agent.read("b").pending(), "once");
    let put_back = copy_database(world);
    agent.read("b").ran();
    put_back();
    agent.read("b").refused("state-rolled-back");
}

#[test]
fn an_edited_snapshot_or_pause_refuses() {
    let Scene { server, world, .. } = &mut granted();
    world.sql(r#"UPDATE snapshots SET text = replace(text, '@id(\"ask-about-everything\")', '@consent(\"none\")')"#);
    world.wrap(server, &[]).read("/elsewhere").refused("state-damaged");

    let Scene { agent, world, .. } = &mut granted();
    world.run(&["pause"]).ok();
    world.sql(
        r#"UPDATE installation SET lineage = replace(lineage, '"paused":true', '"paused":false')"#,
    );
    agent.read("a").refused("state-rolled-back");
}

#[test]
fn lost_or_damaged_state_refuses_by_name_and_is_never_made_anew() {
    for (file, content, reason) in [
        ("countersign.db", None, "state-lost"),
        ("countersign.db", Some(""), "state-damaged"),
        (
            "countersign.db",
            Some("not a database, though it is long enough to have a header"),
            "state-damaged",
        ),
        ("lineage.json", None, "state-lost"),
        ("lineage.json", Some("{"), "state-damaged"),
    ] {
        let world = World::bare().init("reads-pass");
        world.sign(&["backup", &world.path("backup")]).ok();
        let path = world.home.join(file);
        content
            .map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content))
            .unwrap();
        let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
        agent.read("a").refused(reason).says("countersign restore");
        world.typing(&["init"], &[]).refused(reason);
        assert_eq!(fs::read_to_string(&path).ok().as_deref(), content);
        world.sign(&["restore", &world.path("backup")]).ok();
        agent.read("a").ran();
    }
}

#[test]
fn a_process_older_than_the_schema_refuses() {
    let Scene { agent, world, .. } = &mut granted();
    world.sql("PRAGMA user_version = 9999");
    agent.read("a").refused("host-outdated");
    world.run(&["pending"]).refused("host-outdated");
}

#[test]
fn a_lock_that_is_not_had_in_time_refuses_and_the_next_call_works() {
    let Scene { agent, world, .. } = &mut granted();
    let holder = world.database();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    agent.read("a").refused("store-busy");
    drop(holder);
    agent.read("a").ran();
}

#[test]
fn a_write_that_cannot_be_recorded_is_not_sent() {
    let Scene { agent, server, world, .. } = granted();
    drop(agent);
    // No file may grow past 512 blocks, which the database's log soon does.
    let inner = world.wrap_command(&server, &[]);
    let limited = in_shell(r#"trap '' XFSZ; ulimit -f 512; exec "$@""#, &inner);
    let mut agent = Agent::start(limited).greeted();
    let answers =
        (0..200).map(|n| agent.call("write_file", json!({"path": format!("f{n}"), "content": ""})));
    let (ran, refusal) = answers.enumerate().find(|(_, answer)| answer.status() != "ran").unwrap();
    assert_has(refusal.refused("store-full").text(), "disk");
    drop(agent);
    assert_eq!([server.calls().len(), world.audited("allowed").len()], [1 + ran; 2]);
    world.run(&["audit", "verify"]).ok();
    world.wrap(&server, &[]).read("a").ran();
}
