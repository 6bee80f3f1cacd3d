//! Turns, handles and receipts.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::{FILES, LIST, READ, Setup, file, search, text};
use crate::support::{assert_has, assert_lacks};

fn key_file(setup: &Setup) -> PathBuf {
    let key = text(&setup.receipts().pop().unwrap()["receipt"]["key"]);
    setup.world.home.join(format!("keys/{key}.json"))
}

#[test]
fn the_agent_sees_only_handles_and_one_call_reads_one_entry() {
    let mut setup = Setup::new();
    let (set, handles) = setup.approved(&[file("a.txt"), search()]);
    let listed = setup.agent.call(LIST, json!({})).ran();
    assert_eq!(listed.text(), json!({"handles": handles}).to_string());
    assert_eq!(listed.json["result"]["structuredContent"], json!({"handles": handles}));

    assert_lacks(&setup.read(&handles[0]).ran().says("first words").line, "hay");
    assert_lacks(&setup.read(&handles[1]).ran().says("in hay").line, "first");
    setup.world.file("a.txt", "later words");
    setup.read(&handles[0]).says("later words");
    for arguments in [
        json!({"handle": handles[0], "path": "notes/b.txt"}),
        json!({"handle": handles[0], "arguments": {}}),
        json!({"handle": handles}),
        json!({}),
    ] {
        setup.agent.call(READ, arguments).refused("call-invalid");
    }
    let calls = setup.world.audited("allowed");
    let cover = json!([{"kind": "read-set", "id": set}]);
    assert!(calls.len() == 3 && calls.iter().all(|call| call["covers"] == cover), "{calls:?}");
    assert_eq!(setup.show(&set)["uses"], 3);
}

#[test]
fn nothing_is_listed_or_read_outside_a_turn() {
    let mut setup = Setup::new();
    let id = setup.propose(&[file("a.txt")]);
    setup.world.sign(&["readset", "approve", &id]).ok();
    let handle = setup.selectors(&id).remove(0);
    let refuses = |setup: &mut Setup| {
        assert!(setup.world.list(&["turn", "list"]).is_empty());
        setup.agent.call(LIST, json!({})).refused("turn-required");
        setup.read(&handle).refused("turn-required").says("countersign turn start");
    };
    refuses(&mut setup);

    assert_has(&setup.world.typing(&["turn", "start"], &[]).ok().err, &id);
    assert_eq!(setup.world.list(&["turn", "list"])[0]["origin"], "terminal");
    setup.read(&handle).ran();
    setup.world.run(&["turn", "end"]).ok();
    refuses(&mut setup);

    setup.start_turn(&id);
    setup.world.advance_clock(600);
    setup.read(&handle).ran();
    setup.world.advance_clock(300);
    setup.read(&handle).refused("turn-required");
    refuses(&mut setup);
    assert_eq!(setup.receipts().len(), 2);
}

#[test]
fn a_forged_handle_and_another_sessions_are_alike_unknown() {
    let mut setup = Setup::new();
    let open =
        |setup: &Setup, words: &[&str]| setup.world.run(&[words, &["--json"]].concat()).json();
    let parent = text(&open(&setup, &["session", "open"])["token"]);
    setup.join(&parent);
    let (set, handles) = setup.approved(&[file("a.txt")]);
    let forged = setup.read(&format!("rh_{}", "0".repeat(32))).refused("handle-unknown");
    for near in ["", &handles[0][..34], &set, "' OR 1 --"] {
        setup.read(near).refused("handle-unknown");
    }

    for words in [&["session", "open"][..], &["session", "delegate", &parent]] {
        let other = open(&setup, words);
        setup.join(&text(&other["token"]));
        setup.read(&handles[0]).refused("turn-required");
        setup.world.typing(&["turn", "start", "--session", &text(&other["id"])], &[]).ok();
        assert!(setup.handles().is_empty());
        assert_eq!(setup.read(&handles[0]).text(), forged.text());
    }
    setup.join(&parent);
    setup.read(&handles[0]).ran();
}

#[test]
fn a_changed_source_withholds_the_value() {
    let mut setup = Setup::new();
    setup.point_link_at("a.txt");
    let (set, handles) = setup.approved(&[file("link"), search()]);
    setup.read(&handles[0]).ran();
    setup.point_link_at("notes/b.txt");
    let refused = setup.read(&handles[0]).refused("source-changed").says(&set);
    assert_lacks(&refused.line, "hay");
    setup.read(&handles[1]).ran();

    let wider = FILES.replace("'$W'", "'$W', '$W/notes'");
    setup.world.state_file("config.toml", &wider).sign(&["trust"]).ok();
    setup.read(&handles[1]).refused("source-changed");
}

#[test]
fn an_oversized_result_fails_and_is_not_cut() {
    let mut setup = Setup::new();
    let mut whole = file("big");
    whole["arguments"]["length"] = (4 << 20).into();
    let (_, handles) = setup.approved(&[whole]);
    setup.world.file("big", &"z".repeat(1_000_000));
    assert_eq!(setup.read(&handles[0]).ran().text().len(), 1_000_000);
    setup.world.file("big", &"z".repeat(1 << 20));
    assert_lacks(&setup.read(&handles[0]).refused("result-too-large").line, "zz");
    let last = setup.receipts().pop().unwrap();
    assert_eq!([&last["outcome"], &last["reason"]], ["failed", "result-too-large"]);
    assert!(last["receipt"].is_null());
}

#[test]
fn each_value_has_a_sealed_receipt_first() {
    let mut setup = Setup::new();
    let (set, handles) = setup.approved(&[file("a.txt")]);
    setup.read(&handles[0]).ran();
    let (receipt, turn) =
        (setup.receipts().remove(0), setup.world.list(&["turn", "list"]).remove(0));
    assert_eq!(
        [&receipt["set"], &receipt["handle"], &receipt["seal"]],
        [&*set, &handles[0], "sound"]
    );
    assert_eq!(receipt["turn"], turn["id"]);
    assert!(setup.world.files_holding("first words").is_empty());

    let full = "BEGIN SELECT RAISE(ABORT, 'no room'); END";
    setup.world.sql(&format!(
        "CREATE TRIGGER t BEFORE UPDATE ON set_reads WHEN NEW.receipt NOT NULL {full}"
    ));
    assert_lacks(&setup.read(&handles[0]).is("refused").line, "first words");
    setup.world.sql("DROP TRIGGER t");

    let edit = "UPDATE set_reads SET attempt = json_set(attempt, '$.turn', 'tu_0')";
    setup.world.sql(edit);
    assert_has(&setup.world.run(&["readset", "receipts"]).refused("state-damaged").out, "broken");
}

#[test]
fn a_lost_receipt_key_refuses_until_a_person_makes_another() {
    let mut setup = Setup::new();
    let (_, handles) = setup.approved(&[file("a.txt")]);
    setup.read(&handles[0]).ran();
    let key = key_file(&setup);
    fs::write(&key, json!({"version": 1, "key": "0".repeat(64)}).to_string()).unwrap();
    setup.read(&handles[0]).refused("receipt-key-lost");
    fs::remove_file(&key).unwrap();
    setup.read(&handles[0]).refused("receipt-key-lost").says("readset rekey");
    let next = setup.propose(&[search()]);
    setup.world.sign(&["readset", "approve", &next]).refused("receipt-key-lost");
    assert_eq!(setup.world.home.join("keys").read_dir().unwrap().count(), 1);

    setup.world.sign(&["readset", "rekey"]).ok();
    setup.read(&handles[0]).ran();
    let seals: Vec<_> = setup.receipts().iter().map(|receipt| text(&receipt["seal"])).collect();
    assert_eq!(seals, ["key-lost", "sound"]);
    assert_eq!(setup.world.audited("rekeyed").len(), 1);
    setup.world.run(&["audit", "verify"]).ok();

    fs::remove_file(key_file(&setup)).unwrap();
    setup.world.sql("DELETE FROM receipt_keys");
    setup.world.sign(&["readset", "approve", &next]).refused("receipt-key-lost");
}

#[test]
fn a_set_covers_no_call_but_its_own_handles() {
    let mut setup = Setup::new();
    let (_, handles) = setup.approved(&[file("a.txt")]);
    setup.read(&handles[0]).ran();
    setup.agent.call("files__read", json!({"path": "a.txt"})).pending();
    setup.agent.call("files__write", json!({"path": "a.txt", "content": "x"})).pending();
    setup.agent.request("resources/subscribe", json!({"uri": handles[0]})).error(-32602);
    assert!(setup.world.list(&["grants"]).is_empty());
}
