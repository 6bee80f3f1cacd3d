//! The audit log: its filters, its chain, and its exports.

use std::fs;

use countersign_consent::Digest;
use serde_json::Value;

use crate::support::{World, assert_has, assert_lacks};
use crate::surfaces::Scene;

/// An installation with some history, whose last decision comes after the first call.
fn history() -> World {
    let Scene { mut agent, id, world, .. } = Scene::new();
    world.approve(&id, "session");
    agent.resume(&id).ran();
    world.run(&["deny", &agent.read("b\u{202e}").pending()]).ok();
    world
}

/// Rewrites the entries from `from` on, with every hash made right again.
fn rewrite(entries: &mut [(String, String)], from: usize, change: impl Fn(&str) -> String) {
    let mut renamed: Option<(String, String)> = None;
    for (hash, entry) in &mut entries[from..] {
        *entry = match renamed {
            Some((old, new)) => {
                entry.replace(&format!(r#""prev":"{old}""#), &format!(r#""prev":"{new}""#))
            }
            None => change(entry),
        };
        renamed = Some((std::mem::replace(hash, Digest::of(&entry).to_string()), hash.clone()));
    }
}

#[test]
fn entries_can_be_picked_by_session_server_resource_outcome_and_time() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", &[]);
    world.wrap(&server, &["--name", "one"]).read("app/a").ran();
    let mut two = world.wrap(&server, &["--name", "two"]);
    two.read("app-old/a").ran();
    two.write("app/b", "").pending();
    two.read("../state/x").refused("state-directory");
    let session = world.list(&["session", "list"])[0]["id"].as_str().unwrap().to_owned();
    let calls = |filter: &[&str]| {
        let entries = world.list(&[&["audit", "list"], filter].concat());
        let brief = |entry: &Value| {
            format!("{} {}", entry["server"].as_str().unwrap(), entry["outcome"].as_str().unwrap())
        };
        entries
            .iter()
            .filter(|entry| entry["kind"] == "call")
            .map(brief)
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_eq!(calls(&["--server", "one"]), "one allowed");
    assert_eq!(calls(&["--session", &session]), "two allowed, two asked, two refused");
    assert_eq!(calls(&["--resource", &world.path("app")]), "one allowed, two asked");
    assert_eq!(calls(&["--outcome", "allowed", "--server", "two"]), "two allowed");
    assert_eq!(calls(&["--outcome", "state-directory", "--since", "1h"]), "two refused");
    assert_eq!(
        calls(&["--limit", "2", "--until", "2999-01-01T00:00:00Z"]),
        "two asked, two refused"
    );
    assert_eq!([calls(&["--until", "1h"]), calls(&["--since", "2999-01-01"])], ["", ""]);
}

#[test]
fn verify_finds_edits_gaps_reordering_and_truncation() {
    for (tampering, says) in [
        (
            "UPDATE audit SET entry = replace(entry, 'a.txt', 'b.txt') WHERE seq = 4",
            "entry 4 has been edited",
        ),
        ("UPDATE audit SET ends = NULL", "has been edited"),
        ("DELETE FROM audit WHERE seq = 4", "entry 4 is missing"),
        (
            "UPDATE audit SET seq = -4 WHERE seq = 4; UPDATE audit SET seq = 4 WHERE seq = 3; UPDATE audit SET seq = 3 WHERE seq = -4",
            "out of order",
        ),
        ("DELETE FROM audit WHERE seq > 6", "state-rolled-back"),
    ] {
        let world = history();
        world.run(&["audit", "verify"]).ok();
        world.sql(tampering);
        let verified = world.run(&["audit", "verify"]);
        assert_has(&verified.err, says);
        assert_eq!(verified.code, Some(1));
    }
}

#[test]
fn an_export_verifies_offline_and_a_rewritten_one_does_not() {
    let (world, elsewhere) = (history(), World::bare());
    let (file, key) = (world.path("export.jsonl"), world.run(&["key", "show"]).ok().out);
    world.sign(&["audit", "export", &file]).ok();
    let export = fs::read_to_string(&file).unwrap();
    assert_lacks(&export, "\u{202e}");
    assert_lacks(&world.run(&["audit", "list"]).ok().out, "\u{202e}");
    let verify = |text: &str, key: &str| {
        elsewhere.run(&["audit", "verify", &elsewhere.file("e", text), "--key", key.trim()])
    };
    verify(&export, &key).ok();
    verify(&format!("\u{feff}{}\r\n", export.replace('\n', "\r\n")), &key).ok();
    verify(&export, "key_someone_else").refused("audit-broken");
    verify(export.trim_end().rsplit_once('\n').unwrap().0, &key).refused("audit-broken");

    let (header, lines) = export.split_once('\n').unwrap();
    let split = |line: &str| {
        let (hash, entry) =
            line.strip_prefix(r#"{"hash":""#).unwrap().split_once(r#"","entry":"#).unwrap();
        (hash.to_owned(), entry.strip_suffix('}').unwrap().to_owned())
    };
    let sound: Vec<_> = lines.lines().map(split).collect();
    let position = |text: &str| sound.iter().position(|(_, entry)| entry.contains(text)).unwrap();
    for (from, old, new, says) in [
        (position("asked"), "a.txt", "b.txt", "signed over a different history"),
        (position("approved"), "a.txt\\\"", "b.txt\\\"", "does not verify"),
        (
            position("allowed"),
            r#""kind":"call""#,
            &format!(r#""kind":"key-changed","key":"{}""#, "00".repeat(32)),
            "did not sign for",
        ),
    ] {
        let mut entries = sound.clone();
        rewrite(&mut entries, from, |entry| entry.replace(old, new));
        let header = header.replace(&sound.last().unwrap().0, &entries.last().unwrap().0);
        let lines: String = entries
            .iter()
            .map(|(hash, entry)| format!("\n{{\"hash\":\"{hash}\",\"entry\":{entry}}}"))
            .collect();
        assert_has(&verify(&(header + &lines), &key).refused("audit-broken").err, says);
    }
}

#[test]
fn backup_and_export_run_without_a_terminal_but_not_in_an_agents_shell() {
    let world = World::new();
    for (verb, name) in [(&["backup"][..], "backup"), (&["audit", "export"][..], "export")] {
        let file = world.path(name);
        let arguments = [verb, &[file.as_str()]].concat();
        let mut as_agent = world.command(&arguments);
        World::finish(as_agent.env("COUNTERSIGN_AGENT", "1")).refused("agent-shell");
        assert!(!std::path::Path::new(&file).exists());
        world.run(&arguments).ok();
    }
    world.run(&["audit", "verify", &world.path("export")]).ok();
    world.sign(&["restore", &world.path("backup")]).ok();
}
