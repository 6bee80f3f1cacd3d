//! A full disk, a file that cannot be replaced, or a stopped host: exit codes stay true, `pause` works,
//! and `doctor` notices.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Agent, PASSPHRASE, Ran, Terminal, World, assert_has, eventually, in_shell};
use crate::surfaces::Scene;

/// A running agent whose project is granted, and one request that waits.
fn granted(world: World) -> Scene {
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    world.approve(&agent.read("a").pending(), "wider");
    agent.read("a").ran();
    let id = agent.read("/elsewhere").pending();
    Scene { agent, server, id, world }
}

/// Runs a command that cannot add a byte to any file, as on a full disk.
fn without_space(world: &World, arguments: &[&str]) -> Ran {
    let limited = in_shell(r#"trap '' XFSZ; ulimit -f 0; exec "$@""#, &world.command(arguments));
    Terminal::start(&limited).answering(&[PASSPHRASE])
}

#[track_caller]
fn assert_doctor_finds(doctor: Ran, fault: &str) {
    assert_eq!(doctor.code, Some(1), "{}", doctor.out);
    assert_has(&doctor.out, fault);
}

/// The pause is in the log exactly once, and after `resume` the old grant stays ended.
#[track_caller]
fn assert_pause_is_recorded(world: &World, agent: &mut Agent) {
    agent.read("a").refused("paused");
    let entries = world.list(&["audit", "list"]);
    assert_eq!(entries.iter().filter(|entry| entry["kind"] == "paused").count(), 1);
    world.sign(&["resume"]).ok();
    agent.read("a").asks("pause");
    world.run(&["audit", "verify"]).ok();
}

#[test]
fn a_decision_that_cannot_write_its_mirror_fails_and_has_decided_nothing() {
    let Scene { agent, id, world, .. } = &mut granted(World::new());
    let grant = world.list(&["grants"])[0]["id"].as_str().unwrap().to_owned();
    let state = || {
        let files =
            ["config.toml", "lineage.json"].map(|name| fs::read(world.home.join(name)).unwrap());
        // A request's age moves on by itself, so only the ids are compared.
        let lists = (world.waiting(1), world.list(&["token", "list"]));
        let counts = [&["grants"][..], &["session", "list"]].map(|verb| world.list(verb).len());
        (files, lists, counts, world.run(&["status", "--json"]).json())
    };
    let before = state();
    let in_the_way = world.home.join("lineage.next.json");
    fs::create_dir(&in_the_way).unwrap();

    for verb in [
        &["approve", id][..],
        &["deny", id],
        &["revoke", &grant],
        &["grant", &world.path("sub")],
        &["config", "set", "mode", "auto"],
        &["session", "open"],
        &["token", "add", "ci"],
    ] {
        world.sign(verb).refused("io-failed");
        assert_eq!(state(), before, "{verb:?}");
    }
    world
        .typing(&["key", "passphrase"], &[PASSPHRASE, "a new one here", "a new one here"])
        .refused("io-failed");
    assert_doctor_finds(world.run(&["doctor"]), "io-failed");
    assert_eq!(agent.resume(id).pending(), *id);
    agent.read("a").ran();

    fs::remove_dir(in_the_way).unwrap();
    world.run(&["doctor"]).ok();
    world.approve(id, "once");
    agent.resume(id).ran();
}

#[test]
fn a_token_whose_removal_cannot_be_logged_is_still_reported_as_removed() {
    let world = World::new();
    world.sign(&["token", "add", "ci"]).ok();
    fs::create_dir(world.home.join("lineage.next.json")).unwrap();
    assert_has(&world.run(&["token", "remove", "ci"]).ok().err, "could not be logged");
    assert!(world.list(&["token", "list"]).is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_that_cannot_print_a_new_secret_leaves_nothing_behind() {
    let world = World::new();
    for (verb, listing) in [
        (&["session", "open"][..], ["session", "list"]),
        (&["token", "add", "ci"], ["token", "list"]),
    ] {
        let command = in_shell(r#"exec "$@" >/dev/full"#, &world.command(verb));
        Terminal::start(&command).finish().refused("io-failed");
        assert!(world.list(&listing).is_empty());
        world.sign(verb).ok();
        assert_eq!(world.list(&listing).len(), 1);
    }
}

#[test]
fn pause_works_when_no_file_can_grow() {
    let Scene { agent, id, world, .. } = &mut granted(World::new());
    without_space(world, &["approve", id]).refused("store-full");
    assert_doctor_finds(without_space(world, &["doctor"]), "store-full");
    assert_eq!(agent.resume(id).pending(), *id);

    assert_has(&without_space(world, &["pause"]).ok().err, "store-full");
    assert_pause_is_recorded(world, agent);
}

#[test]
fn a_pause_that_is_not_yet_recorded_holds_for_hosts_that_start_later_and_through_a_restore() {
    let Scene { agent, server, world, .. } = granted(World::new());
    world.sign(&["backup", &world.path("backup")]).ok();
    drop(agent);
    without_space(&world, &["pause"]).ok();
    world.sign(&["restore", &world.path("backup")]).ok();
    assert_pause_is_recorded(&world, &mut world.wrap(&server, &[]));
}

#[test]
fn pause_fails_if_it_can_neither_write_nor_leave_a_request() {
    let Scene { agent, world, .. } = &mut granted(World::new());
    fs::remove_dir_all(world.home.join("pause")).unwrap();
    fs::write(world.home.join("pause"), "").unwrap();
    without_space(world, &["pause"]).refused("store-full");
    agent.read("a").ran();
    world.run(&["pause"]).ok();
    assert_pause_is_recorded(world, agent);
}

/// A stopped process, which goes on when this is dropped.
struct Stopped(Pid);

impl Stopped {
    fn new(pid: Pid) -> Self {
        kill_process(pid, Signal::STOP).unwrap();
        Self(pid)
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::CONT);
    }
}

#[test]
fn pause_works_and_names_a_host_that_was_stopped_in_the_middle_of_a_write() {
    let Scene { server, world, .. } = &granted(World::new());
    let pid_file = world.top.join("pid");
    let script = format!(r#"echo $$ > '{}'; exec "$@""#, pid_file.display());
    let mut agent = Agent::start(in_shell(&script, &world.wrap_command(server, &[]))).greeted();
    agent.read("a").ran();
    let pid = fs::read_to_string(pid_file).unwrap().trim().parse().unwrap();

    // Logging this one call takes seconds, which leaves time to stop its host inside the transaction.
    world.sql(
        r#"CREATE TRIGGER slow AFTER INSERT ON audit
           WHEN new.entry LIKE '%"outcome":"allowed"%slow.txt%' BEGIN
               SELECT count(*) FROM (WITH RECURSIVE n(i) AS
                   (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000000) SELECT i FROM n);
           END"#,
    );
    let calls_before = server.calls().len();
    let write = agent.begin("write_file", json!({"path": world.path("slow.txt"), "content": "x"}));
    let probe = world.database();
    probe.busy_timeout(Duration::from_millis(200)).unwrap();
    eventually("the host's write", || probe.execute_batch("BEGIN IMMEDIATE; ROLLBACK").err());
    let stopped = Stopped::new(Pid::from_raw(pid).unwrap());

    let names_it = format!("process {pid} holds the lock");
    assert_doctor_finds(world.run(&["doctor"]), &names_it);
    assert_has(&world.run(&["pause"]).ok().err, &names_it);
    drop(stopped);
    agent.answer(write).refused("paused");
    assert_eq!(server.calls().len(), calls_before);
    assert_eq!(world.audited("failed").len(), 1);
    assert_pause_is_recorded(world, &mut agent);
}

/// Runs a test again in a mount namespace of its own. Returns true only in that second run.
fn in_private_mounts(test: &str) -> bool {
    const INSIDE: &str = "COUNTERSIGN_TEST_PRIVATE_MOUNTS";
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount"]);
        command
    };
    let folder = tempfile::tempdir().unwrap();
    let trial = unshare().args(["mount", "-t", "tmpfs", "tmpfs"]).arg(folder.path()).output();
    if !trial.is_ok_and(|trial| trial.status.success()) {
        eprintln!("skipped {test}: this user cannot make a mount namespace");
        return false;
    }
    let mut again = unshare();
    again
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", &format!("storage_faults::{test}")]);
    let ran = World::finish(again.env(INSIDE, "1"));
    assert_has(&ran.out, "ok. 1 passed");
    false
}

/// A mount, which is undone when this is dropped.
struct Mount(PathBuf);

impl Mount {
    fn new(arguments: &[&str], place: &Path) -> Self {
        World::finish(Command::new("mount").args(arguments).arg(place)).ok();
        Self(place.to_owned())
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

/// Fills the state directory's disk, but for so many blocks of 4 KiB. Returns the file that fills it.
fn fill_disk(world: &World, blocks_left: u64) -> PathBuf {
    let path = world.home.join("filler");
    let mut filler = fs::File::create(&path).unwrap();
    std::io::copy(&mut std::io::repeat(0), &mut filler).unwrap_err();
    filler.set_len(filler.metadata().unwrap().len() - blocks_left * 4096).unwrap();
    path
}

#[test]
fn on_a_full_disk_approve_exits_with_0_exactly_if_the_call_may_run_and_pause_works() {
    let test = "on_a_full_disk_approve_exits_with_0_exactly_if_the_call_may_run_and_pause_works";
    if !in_private_mounts(test) {
        return;
    }
    let world = World::bare();
    fs::create_dir(&world.home).unwrap();
    let _disk = Mount::new(&["-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs"], &world.home);
    let Scene { agent, world, .. } = &mut granted(world.init("strict"));

    // More and more space is left, so that the disk runs out at one step of `approve` after another.
    let mut codes = Vec::new();
    for blocks_left in (0..60).step_by(4) {
        let id = agent.read(&format!("/elsewhere/{blocks_left}")).pending();
        let filler = fill_disk(world, blocks_left);
        let code = world.sign(&["approve", &id]).code;
        fs::remove_file(filler).unwrap();
        let expected = if code == Some(0) { "ran" } else { "pending" };
        agent.resume(&id).is(expected);
        codes.push(code);
        // A passphrase that was right but could not be noted as such counts towards the lock.
        world.sql("DELETE FROM guesses");
    }
    assert_eq!((codes[0], codes[codes.len() - 1]), (Some(1), Some(0)), "{codes:?}");

    let filler = fill_disk(world, 0);
    assert_doctor_finds(world.run(&["doctor"]), "store-full");
    world.run(&["pause"]).ok();
    agent.read("a").refused("paused");
    fs::remove_file(filler).unwrap();
    assert_pause_is_recorded(world, agent);
}

#[test]
fn a_decision_stands_if_only_the_last_step_of_its_mirror_fails_and_no_call_runs_until_that_is_mended()
 {
    let test = "a_decision_stands_if_only_the_last_step_of_its_mirror_fails_and_no_call_runs_until_that_is_mended";
    if !in_private_mounts(test) {
        return;
    }
    let Scene { agent, id, world, .. } = &mut granted(World::new());
    // Nothing can be renamed over a mount point.
    let mirror = world.home.join("lineage.json");
    let pinned = Mount::new(&["--bind", mirror.to_str().unwrap()], &mirror);
    assert_has(&world.approve(id, "once").err, "calls are refused until lineage.json");
    agent.read("/elsewhere").refused("io-failed");
    assert_doctor_finds(world.run(&["doctor"]), "lineage.json");
    drop(pinned);
    agent.read("/elsewhere").ran();
}
