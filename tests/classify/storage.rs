//! Classifications and definitions in the ledger.

use super::*;
use crate::support::PASSPHRASE;

#[test]
fn a_row_that_is_edited_moved_or_put_back_classifies_nothing() {
    let mut tracker = Tracker::new("reads-pass");
    tracker.classify("frobnicate=read close_ticket=update").ok();
    tracker
        .world
        .sql("CREATE TABLE old AS SELECT * FROM classifications WHERE tool = 'frobnicate'");
    tracker.classify("frobnicate=delete").ok();
    let Tracker { agent, world, .. } = &mut tracker;
    world.sql("INSERT OR REPLACE INTO classifications SELECT * FROM old");
    agent.call("frobnicate", ticket("1")).asks("no plugin");
    world.sql("UPDATE classifications SET tool = 'delete_ticket' WHERE tool = 'close_ticket'");
    agent.call("delete_ticket", ticket("1")).asks("no plugin");
    world.sql(
        "UPDATE classifications SET tool = 'close_ticket', signed = replace(signed, 'update', 'read')
         WHERE tool = 'delete_ticket'",
    );
    agent.call("close_ticket", ticket("1")).asks("no plugin");
}

#[test]
fn a_classification_outlasts_a_pause_a_new_key_and_a_restore() {
    let mut tracker = Tracker::new("reads-pass");
    tracker.classify("get_ticket=read").ok();
    let (world, backup) = (&tracker.world, tracker.world.path("backup"));
    world.run(&["pause"]).ok();
    world.sign(&["resume"]).ok();
    world.typing(&["key", "rotate"], &[PASSPHRASE; 3]).ok();
    world.run(&["backup", &backup]).ok();
    fs::remove_file(tracker.table()).unwrap();
    world.sign(&["restore", &backup]).ok();
    assert_has(&world.sign(&["trust"]).ok().out, "Nothing has changed");
    tracker.restart_with(Tracker::tools());
    let Tracker { agent, world, .. } = &mut tracker;
    agent.call("get_ticket", ticket("1")).ran();

    // After a recovery, the person reads it again.
    world.typing(&["key", "recover"], &[PASSPHRASE; 2]).ok();
    agent.call("get_ticket", ticket("2")).asks("no plugin");
    assert_has(&world.sign(&["trust"]).ok().out, "+ [tools.get_ticket]");
    agent.call("get_ticket", ticket("2")).ran();
}

#[test]
fn the_name_of_a_table_cannot_be_worked_out_from_the_command_line() {
    let first = Tracker::new("strict");
    let world = World::bare().init_with_own_key("strict");
    let agent = Tracker::start(&world, &first.server, &["--hold", "0"]);
    let second = Tracker { agent, server: world.fixture("unused", &[]), world };
    for tracker in [&first, &second] {
        tracker.classify("get_ticket=read").ok();
    }
    assert_ne!(first.table().file_name(), second.table().file_name());
}

#[test]
fn definitions_are_kept_within_bounds_and_a_pinned_one_stays() {
    let padded = |name: &str, bytes: usize| json!({"name": name, "description": "x".repeat(bytes)});
    let mut tracker =
        Tracker::with(World::new(), json!([padded("get", 9), padded("huge", 70_000)]));
    assert_has(&tracker.classify("huge=read").refused("tool-unlisted").err, "too large");
    tracker.classify("get=read").ok();
    tracker.world.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20)
         INSERT INTO definitions SELECT i, hex(zeroblob(500000)) FROM n",
    );
    tracker.restart_with(json!([padded("get", 10)]));
    let sql = "SELECT count(*) FROM definitions";
    let kept: u64 = tracker.world.database().query_row(sql, [], |row| row.get(0)).unwrap();
    assert_eq!(kept, 16 + 2);
    assert_has(&tracker.classify("get=read").ok().out, "- description: \"xxxxxxxxx\"");
}
