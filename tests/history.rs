//! Searching the history at the command line, and the index behind it.

use std::fs;

use countersign_consent::Digest;
use serde_json::{Value, json};

use crate::support::{Agent, World, assert_has, assert_lacks};

/// An installation in which a change to `src/old.rs` was approved, and then 300 other files were read.
/// Returns the approval's id too.
pub fn with_old_change() -> (World, Agent, String) {
    let world = World::bare().init("reads-pass");
    fs::create_dir(world.work.join(".countersign")).unwrap();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &["--actor", "claude"]);
    let id = agent.write(&world.file("src/old.rs", "old words\n"), "secret words\n").pending();
    world.approve(&id, "once");
    agent.resume(&id).ran();
    lengthen(&world, "notes", 310);
    (world, agent, id)
}

/// Adds allowed reads in `folder` until the log has this many entries. They are written straight to the
/// database, which is far quicker than making the calls.
pub fn lengthen(world: &World, folder: &str, entries: u64) {
    let mut database = world.database();
    let tx = database.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate).unwrap();
    let sql = "SELECT seq, hash, entry ->> 'time' FROM audit ORDER BY seq DESC LIMIT 1";
    let (last, mut hash, time): (u64, String, u64) =
        tx.query_row(sql, [], |row| row.try_into()).unwrap();
    for seq in last + 1..=entries {
        let resource = world.path(&format!("{folder}/{seq}.md"));
        let text = json!({
            "seq": seq, "time": time, "prev": hash, "kind": "call", "outcome": "allowed",
            "actor": "codex", "server": "docs", "tool": "read_text_file", "covers": [{"kind": "waiver"}],
            "effects": [{"category": "read", "resource": resource, "extent": "itself"}],
        })
        .to_string();
        hash = Digest::of(&text).to_string();
        tx.execute("INSERT INTO audit VALUES (?, NULL, ?, ?)", (seq, text, &hash)).unwrap();
    }
    tx.commit().unwrap();
}

fn list(world: &World, flags: &[&str]) -> Vec<Value> {
    world.list(&[&["audit", "list"], flags].concat())
}

fn outcomes(world: &World, flags: &[&str]) -> String {
    let entries = list(world, flags);
    entries.iter().filter_map(|entry| entry["outcome"].as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_old_change_is_found_with_who_allowed_it() {
    let (world, mut agent, id) = with_old_change();
    let whole = world.path("src/old.rs");
    std::os::unix::fs::symlink(world.path("src"), world.path("link")).unwrap();
    let story = "asked approved allowed done";
    for file in ["old.rs", "src/old.rs", "src/", "./w/src/old.rs", "~/w/link/old.rs", &whole] {
        assert_eq!(outcomes(&world, &["--file", file]), story, "{file}");
    }
    assert_eq!(outcomes(&world, &["--search", "OLD.RS claude"]), story);
    assert_eq!(outcomes(&world, &["--search", &id, "--actor", "claude", "--since", "1h"]), story);
    for flags in [["--file", "ld.rs"], ["--search", "secret"], ["--search", "-%"], ["--actor", "c"]]
    {
        assert_eq!(outcomes(&world, &flags), "", "{flags:?}");
    }
    assert_eq!(world.run(&["audit", "list", "--file", ""]).code, Some(2));

    let key = world.run(&["key", "show"]).ok().out;
    let [asked, approved, allowed, done] = &list(&world, &["--file", "old.rs"])[..] else {
        panic!()
    };
    let signed_by = json!({
        "key": key.trim(), "surface": "cli", "time": approved["time"], "entry": approved["seq"],
    });
    assert_eq!(asked.get("signed_by"), None);
    assert_eq!([approved, allowed, done].map(|entry| &entry["signed_by"]), [&signed_by; 3]);
    assert_eq!(done["covered_by"], json!([{"kind": "approval", "id": id, "signed_by": signed_by}]));
    assert_eq!(allowed["sentence"], format!("claude was allowed to change `{whole}`"));
    let table = world.run(&["audit", "list", "--file", "old.rs"]).ok().out;
    assert_has(&table, &format!("{} (cli)", &key[..12]));

    // A later call names the grant that covered it, even after that has been revoked.
    world.approve(&agent.write(&whole, "more").pending(), "session");
    let grant = world.list(&["grants"])[0]["id"].as_str().unwrap().to_owned();
    agent.write(&whole, "still more").ran();
    world.run(&["revoke", &grant]).ok();
    let covered = list(&world, &["--search", &grant, "--outcome", "allowed"]).remove(0);
    assert_eq!(covered["covered_by"][0]["id"], grant);
    assert_eq!(covered["signed_by"]["entry"], world.audited("session")[0]["seq"]);

    let page = world.run(&["audit", "list", "--server", "docs", "--limit", "2"]).ok();
    assert_has(&page.err, "--before 309");
    let older = list(&world, &["--server", "docs", "--limit", "2", "--before", "309"]);
    assert_eq!(older.iter().map(|entry| &entry["seq"]).collect::<Vec<_>>(), [307, 308]);

    world.hook("Read", json!({"file_path": whole})).ok();
    let by_hook = ["--file", "old.rs", "--outcome", "allowed", "--limit", "1"];
    assert_eq!(outcomes(&world, &by_hook), "released");
    assert_lacks(&world.run(&[&["audit", "list"], &by_hook[..]].concat()).ok().out, "released");
}

#[test]
fn the_index_is_kept_up_by_hosts_and_is_never_trusted() {
    let (world, _agent, id) = with_old_change();
    let index = |block: u64| world.home.join(format!("history-index/{block}"));
    let read = || world.hook("Read", json!({"file_path": world.path("src/new.rs")})).ok();
    read();
    world.run(&["backup", &world.path("backup")]).ok();

    // Even a process as brief as a hook indexes the block that it fills.
    lengthen(&world, "first", 1023);
    read();
    let sound = fs::read(index(0)).unwrap();

    lengthen(&world, "first", 2048);
    let change = || list(&world, &["--file", "old.rs"]);
    let expected = change();
    assert_eq!(expected.len(), 4);
    let mut flipped = sound.clone();
    let name = sound.windows(6).position(|bytes| bytes == b"old.rs").unwrap();
    flipped[name] = b'x';
    for damaged in [Vec::new(), sound[..500].to_vec(), flipped, fs::read(index(1)).unwrap()] {
        fs::write(index(0), damaged).unwrap();
        assert_eq!(change(), expected);
        assert_eq!(fs::read(index(0)).unwrap(), sound);
    }

    // This makes a well-formed index that lies, by showing the indexer a log that has been edited.
    let forge = |old: &str, new: &str| {
        let edit =
            |a, b| world.sql(&format!("UPDATE audit SET entry = replace(entry, '{a}', '{b}')"));
        edit(old, new);
        fs::remove_file(index(0)).unwrap();
        change();
        edit(new, old);
        assert_ne!(fs::read(index(0)).unwrap(), sound);
    };
    forge(&id, "ap_forged");
    assert_eq!(change(), expected);
    forge("old.rs", "forged.rs");
    assert_eq!(list(&world, &["--file", "forged.rs"]), [] as [Value; 0]);
    world.run(&["audit", "verify"]).ok();
    assert_eq!(change(), expected);

    // After a restore, other entries take the numbers that were indexed.
    world.sign(&["restore", &world.path("backup")]).ok();
    lengthen(&world, "second", 2048);
    let count = |folder| list(&world, &["--file", folder, "--limit", "5"]).len();
    assert_eq!([count("first"), count("second")], [0, 5]);
    assert_eq!(change(), expected);

    // A search works where no index can be stored.
    fs::remove_dir_all(world.home.join("history-index")).unwrap();
    world.state_file("history-index", "");
    assert_eq!(change(), expected);
    world.run(&["audit", "verify"]).ok();
}
