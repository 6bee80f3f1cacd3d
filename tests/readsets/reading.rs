//! Turns, handles and receipts.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::{Desk, FILES, LIST, READ, file, search, text};
use crate::support::{assert_has, assert_lacks};

fn key_file(desk: &Desk) -> PathBuf {
    let key = text(&desk.receipts().pop().unwrap()["receipt"]["key"]);
    desk.world.home.join(format!("keys/{key}.json"))
}

#[test]
fn the_agent_sees_only_handles_and_one_call_reads_one_entry() {
    let mut desk = Desk::new();
    let (set, handles) = desk.approved(&[file("a.txt"), search()]);
    let listed = desk.agent.call(LIST, json!({})).ran();
    assert_eq!(listed.text(), json!({"handles": handles}).to_string());
    assert_eq!(listed.json["result"]["structuredContent"], json!({"handles": handles}));

    assert_lacks(&desk.read(&handles[0]).ran().says("first words").line, "hay");
    assert_lacks(&desk.read(&handles[1]).ran().says("in hay").line, "first");
    desk.world.file("a.txt", "later words");
    desk.read(&handles[0]).says("later words");
    for arguments in [
        json!({"handle": handles[0], "path": "notes/b.txt"}),
        json!({"handle": handles[0], "arguments": {}}),
        json!({"handle": handles}),
        json!({}),
    ] {
        desk.agent.call(READ, arguments).refused("call-invalid");
    }
    let calls = desk.world.audited("allowed");
    let cover = json!([{"kind": "read-set", "id": set}]);
    assert!(calls.len() == 3 && calls.iter().all(|call| call["covers"] == cover), "{calls:?}");
    assert_eq!(desk.show(&set)["uses"], 3);
}

#[test]
fn nothing_is_listed_or_read_outside_a_turn() {
    let mut desk = Desk::new();
    let id = desk.propose(&[file("a.txt")]);
    desk.world.sign(&["readset", "approve", &id]).ok();
    let handle = desk.selectors(&id).remove(0);
    let refuses = |desk: &mut Desk| {
        assert!(desk.world.list(&["turn", "list"]).is_empty());
        desk.agent.call(LIST, json!({})).refused("turn-required");
        desk.read(&handle).refused("turn-required").says("countersign turn start");
    };
    refuses(&mut desk);

    assert_has(&desk.world.typing(&["turn", "start"], &[]).ok().err, &id);
    assert_eq!(desk.world.list(&["turn", "list"])[0]["origin"], "terminal");
    desk.read(&handle).ran();
    desk.world.run(&["turn", "end"]).ok();
    refuses(&mut desk);

    desk.start_turn(&id);
    desk.world.advance_clock(600);
    desk.read(&handle).ran();
    desk.world.advance_clock(300);
    desk.read(&handle).refused("turn-required");
    refuses(&mut desk);
    assert_eq!(desk.receipts().len(), 2);
}

#[test]
fn a_forged_handle_and_another_sessions_are_alike_unknown() {
    let mut desk = Desk::new();
    let open = |desk: &Desk, words: &[&str]| desk.world.run(&[words, &["--json"]].concat()).json();
    let parent = text(&open(&desk, &["session", "open"])["token"]);
    desk.join(&parent);
    let (set, handles) = desk.approved(&[file("a.txt")]);
    let forged = desk.read(&format!("rh_{}", "0".repeat(32))).refused("handle-unknown");
    for near in ["", &handles[0][..34], &set, "' OR 1 --"] {
        desk.read(near).refused("handle-unknown");
    }

    for words in [&["session", "open"][..], &["session", "delegate", &parent]] {
        let other = open(&desk, words);
        desk.join(&text(&other["token"]));
        desk.read(&handles[0]).refused("turn-required");
        desk.world.typing(&["turn", "start", "--session", &text(&other["id"])], &[]).ok();
        assert!(desk.handles().is_empty());
        assert_eq!(desk.read(&handles[0]).text(), forged.text());
    }
    desk.join(&parent);
    desk.read(&handles[0]).ran();
}

#[test]
fn a_changed_source_withholds_the_value() {
    let mut desk = Desk::new();
    desk.point_link_at("a.txt");
    let (set, handles) = desk.approved(&[file("link"), search()]);
    desk.read(&handles[0]).ran();
    desk.point_link_at("notes/b.txt");
    let refused = desk.read(&handles[0]).refused("source-changed").says(&set);
    assert_lacks(&refused.line, "hay");
    desk.read(&handles[1]).ran();

    let wider = FILES.replace("'$W'", "'$W', '$W/notes'");
    desk.world.state_file("config.toml", &wider).sign(&["trust"]).ok();
    desk.read(&handles[1]).refused("source-changed");
}

#[test]
fn an_oversized_result_fails_and_is_not_cut() {
    let mut desk = Desk::new();
    let mut whole = file("big");
    whole["arguments"]["length"] = (4 << 20).into();
    let (_, handles) = desk.approved(&[whole]);
    desk.world.file("big", &"z".repeat(1_000_000));
    assert_eq!(desk.read(&handles[0]).ran().text().len(), 1_000_000);
    desk.world.file("big", &"z".repeat(1 << 20));
    assert_lacks(&desk.read(&handles[0]).refused("result-too-large").line, "zz");
    let last = desk.receipts().pop().unwrap();
    assert_eq!([&last["outcome"], &last["reason"]], ["failed", "result-too-large"]);
    assert!(last["receipt"].is_null());
}

#[test]
fn each_value_has_a_sealed_receipt_first() {
    let mut desk = Desk::new();
    let (set, handles) = desk.approved(&[file("a.txt")]);
    desk.read(&handles[0]).ran();
    let (receipt, turn) = (desk.receipts().remove(0), desk.world.list(&["turn", "list"]).remove(0));
    assert_eq!(
        [&receipt["set"], &receipt["handle"], &receipt["seal"]],
        [&*set, &handles[0], "sound"]
    );
    assert_eq!(receipt["turn"], turn["id"]);
    assert!(desk.world.files_holding("first words").is_empty());

    let full = "BEGIN SELECT RAISE(ABORT, 'no room'); END";
    desk.world.sql(&format!(
        "CREATE TRIGGER t BEFORE UPDATE ON set_reads WHEN NEW.receipt NOT NULL {full}"
    ));
    assert_lacks(&desk.read(&handles[0]).is("refused").line, "first words");
    desk.world.sql("DROP TRIGGER t");

    let edit = "UPDATE set_reads SET attempt = json_set(attempt, '$.turn', 'tu_0')";
    desk.world.sql(edit);
    assert_has(&desk.world.run(&["readset", "receipts"]).refused("state-damaged").out, "broken");
}

#[test]
fn a_lost_receipt_key_refuses_until_a_person_makes_another() {
    let mut desk = Desk::new();
    let (_, handles) = desk.approved(&[file("a.txt")]);
    desk.read(&handles[0]).ran();
    let key = key_file(&desk);
    fs::write(&key, json!({"version": 1, "key": "0".repeat(64)}).to_string()).unwrap();
    desk.read(&handles[0]).refused("receipt-key-lost");
    fs::remove_file(&key).unwrap();
    desk.read(&handles[0]).refused("receipt-key-lost").says("readset rekey");
    let next = desk.propose(&[search()]);
    desk.world.sign(&["readset", "approve", &next]).refused("receipt-key-lost");
    assert_eq!(desk.world.home.join("keys").read_dir().unwrap().count(), 1);

    desk.world.sign(&["readset", "rekey"]).ok();
    desk.read(&handles[0]).ran();
    let seals: Vec<_> = desk.receipts().iter().map(|receipt| text(&receipt["seal"])).collect();
    assert_eq!(seals, ["key-lost", "sound"]);
    assert_eq!(desk.world.audited("rekeyed").len(), 1);
    desk.world.run(&["audit", "verify"]).ok();

    fs::remove_file(key_file(&desk)).unwrap();
    desk.world.sql("DELETE FROM receipt_keys");
    desk.world.sign(&["readset", "approve", &next]).refused("receipt-key-lost");
}

#[test]
fn a_set_covers_no_call_but_its_own_handles() {
    let mut desk = Desk::new();
    let (_, handles) = desk.approved(&[file("a.txt")]);
    desk.read(&handles[0]).ran();
    desk.agent.call("files__read", json!({"path": "a.txt"})).pending();
    desk.agent.call("files__write", json!({"path": "a.txt", "content": "x"})).pending();
    desk.agent.request("resources/subscribe", json!({"uri": handles[0]})).error(-32601);
    assert!(desk.world.list(&["grants"]).is_empty());
}
