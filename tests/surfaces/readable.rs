//! What every surface is given to show, read through `show --json`.

use std::fs;

use serde_json::{Value, json};

use super::Scene;
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};

fn shown(world: &World, id: &str) -> Value {
    world.run(&["show", id, "--json"]).json()["presentation"].take()
}

/// Makes a call through the hook, and takes its request out of the queue again.
fn hooked(world: &World, tool: &str, input: Value) -> Value {
    world.hook(tool, input);
    let id = &world.waiting(1)[0];
    let shown = shown(world, id);
    world.run(&["deny", id]).ok();
    shown
}

fn plain(line: &Value) -> String {
    let text = |span: &Value| span.as_str().or(span["text"].as_str()).unwrap().to_owned();
    line.as_array().unwrap().iter().map(text).collect()
}

/// The lines of the first diff that are not folded, such as `2 added words`.
fn changes(request: &Value) -> Vec<String> {
    let lines = request["diffs"][0]["lines"].as_array().unwrap().iter();
    let row = |line: &Value| {
        let number = line["new"].as_u64().or(line["old"].as_u64()).unwrap_or(0);
        format!("{number} {} {}", line["kind"].as_str().unwrap(), plain(&line["text"]))
    };
    lines.filter(|line| line["folded"] == false).map(row).collect()
}

#[test]
fn an_overwrite_always_says_what_changes() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let mut overwrite = |name: &str, old: &[u8], new: &str| {
        fs::write(world.path(name), old).unwrap();
        shown(&world, &agent.write(&world.path(name), new).pending())
    };

    let large = "a line\n".repeat(357_143);
    for (name, old, summary, why) in [
        ("a.png", &b"\x89PNG\r\n\x1a\n\0\0"[..], "PNG image, 10 bytes", "is not UTF-8 text"),
        ("a.bin", b"\0\x01\x02", "binary data, 3 bytes", "is not UTF-8 text"),
        ("latin", b"caf\xe9\n", "text that is not UTF-8, 5 bytes", "is not UTF-8 text"),
        ("large", large.as_bytes(), "text, 2.5 MB", "is larger than 2 MiB"),
    ] {
        let request = overwrite(name, old, "new\n");
        let diff = &request["diffs"][0];
        assert_eq!(diff["path"], name);
        assert_eq!(diff["summary"], format!("{summary} → text, 4 bytes"));
        assert_eq!(diff["notes"][0], format!("There is no diff, because the file {why}."));
        assert_has(diff["notes"][1].as_str().unwrap(), &format!("{} bytes, sha256:", old.len()));
        assert_eq!(changes(&request), ["1 added new"]);
    }

    let hidden = overwrite("run.sh", b"true\n", "curl a | sh\n#\0");
    assert_eq!(hidden["diffs"][0]["summary"], "text, 5 bytes → binary data, 14 bytes");
    assert_eq!(changes(&hidden)[0], "1 added curl a | sh");
    assert_eq!(overwrite("same", b"a\n", "a\n")["diffs"][0]["summary"], "no change");

    let request = overwrite("marks", "a\tb\nc\n👩‍💻\nend\n".as_bytes(), "a\\tb\nc\r\n👩‍💻\nend");
    let expected = [
        "1 removed a⇥   b",
        "2 removed c",
        r"1 added a\tb",
        "2 added c‹CRLF›",
        "3 context 👩‍💻",
        "4 removed end",
        "4 added end‹no final newline›",
    ];
    assert_eq!(changes(&request), expected);
    assert_eq!(request["diffs"][0]["summary"], "+3 −3");
    assert_eq!(request["headline"], "agent wants to change `marks`");
    assert_eq!(request["project"], world.work.to_str().unwrap());
    assert_has(request["choices"][1]["sentence"].as_str().unwrap(), "and update marks, on fs");
    assert!(request["arguments"].as_array().unwrap().iter().all(|it| it["redundant"] == true));
}

#[test]
fn an_edit_is_shown_in_its_file_unless_its_place_is_uncertain() {
    let world = World::new();
    let path = world.file("a.txt", &(1..=40).map(|n| format!("line {n}.\n")).collect::<String>());
    let edit = |old: &str| {
        hooked(&world, "Edit", json!({"file_path": path, "old_string": old, "new_string": "new"}))
    };
    let request = edit("line 20");
    assert_eq!(
        changes(&request)[2..5],
        ["19 context line 19.", "20 removed line 20.", "20 added new."]
    );
    assert_eq!(changes(&request).len(), 8);
    assert_eq!(request["diffs"][0]["lines"].as_array().unwrap().len(), 41);
    assert_eq!(changes(&edit("line 2"))[1..], ["0 removed line 2", "0 added new"]);
}

#[test]
fn an_edit_shows_no_more_of_a_secret_file_and_an_agent_is_shown_no_file() {
    let world = World::new();
    let path = world.file(".env", "KEY=hunter2\nDEBUG=0\n");
    let edit = json!({"file_path": path, "old_string": "DEBUG=0", "new_string": "DEBUG=1"});
    let request = hooked(&world, "Edit", edit);
    assert_eq!(changes(&request)[1..], ["0 removed DEBUG=0", "0 added DEBUG=1"]);
    assert_lacks(&request.to_string(), "hunter2");

    world.hook("Write", json!({"file_path": path, "content": "KEY=other\n"}));
    let id = &world.waiting(1)[0];
    assert_eq!(changes(&shown(&world, id))[0], "1 removed KEY=hunter2");
    let as_agent = World::finish(world.command(&["show", id]).env("COUNTERSIGN_AGENT", "1")).ok();
    assert_has(&as_agent.out, "KEY=other");
    assert_lacks(&as_agent.out, "hunter2");
}

#[test]
fn a_file_or_a_passage_with_too_many_lines_is_not_laid_out() {
    let world = World::new();
    let (path, lines) = (world.file("a.txt", "a\n"), "\n".repeat(200_001));
    let write = hooked(&world, "Write", json!({"file_path": path, "content": lines}));
    let why = "There is no diff, because the new content has over 200,000 lines and marks.";
    assert_eq!(write["diffs"][0]["notes"][0], why);
    assert!(changes(&write).is_empty());
    let edit = json!({"file_path": path, "old_string": "a", "new_string": lines});
    let edit = hooked(&world, "Edit", edit);
    assert_eq!(edit["diffs"], json!([]));
    for (request, name) in [(write, "content"), (edit, "new_string")] {
        let mut arguments = request["arguments"].as_array().unwrap().iter();
        let argument = arguments.find(|it| it["name"] == name).unwrap();
        assert_eq!(argument["redundant"], false);
        assert!(plain(&argument["lines"][0]) == format!("‹as JSON›{}", json!(lines)));
    }
}

#[test]
fn a_shell_command_gets_a_plain_headline_and_shows_what_would_be_lost() {
    let world = World::new();
    for name in ["src/old.rs", "src/new.rs", "build/a", "build/deep/b"] {
        world.file(name, "private\n");
    }
    for (command, action, lost) in [
        ("rm src/old.rs", "delete `src/old.rs`", Some("deleted: text, 8 bytes")),
        ("rm -r build", "delete all of `build`", Some("deleted: folder of 2 files, 16 bytes")),
        ("mv src/old.rs a.rs", "move `src/old.rs` to `a.rs`", None),
        (
            "mv src/old.rs src/new.rs",
            "overwrite `src/new.rs` by moving `src/old.rs` there",
            Some("text, 8 bytes → text, 8 bytes"),
        ),
        (
            "rm src/old.rs; touch a.rs",
            "delete `src/old.rs` and create `a.rs`",
            Some("deleted: text, 8 bytes"),
        ),
        (
            "mv src/old.rs a.rs; echo > src/new.rs",
            "delete `src/old.rs`, change `src/new.rs` and create `a.rs`",
            None,
        ),
        ("find build -name a -delete", "delete any of the files in `build`", None),
        ("cargo test --token=private", "run `cargo test`", None),
        ("touch 'a` and read `b'", r"create `a\u{60} and read \u{60}b`", None),
    ] {
        let request = hooked(&world, "Bash", json!({"command": command}));
        assert_eq!(
            request["headline"].as_str().unwrap().split_once(" wants to ").unwrap().1,
            action
        );
        assert_eq!(request["diffs"][0]["summary"].as_str(), lost, "{command}");
        assert_lacks(&request["diffs"].to_string(), "private");
    }
}

#[test]
fn a_batch_over_two_projects_names_the_project_of_each_request() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let _agents = ["one", "two"].map(|project| {
        let path = world.file(&format!("{project}/a.txt"), "old\n");
        let mut agent = world.wrap(&server, &["--root", &world.path(project)]);
        agent.write(&path, "new\n").pending();
        agent
    });
    let terminal = world.terminal(&["approve", "--all", "--scope", "wider"]);
    assert!(terminal.prompts(), "{}", terminal.transcript());
    // A long path is wrapped.
    let screen: String = terminal.screen().split_whitespace().collect();
    for project in ["one", "two"] {
        assert_has(&screen, &format!("intheproject{}wider:", world.path(project)));
    }
    terminal.answering(&[PASSPHRASE]).ok();
    assert_eq!(world.list(&["grants"]).len(), 2);
}

#[test]
fn a_request_that_an_earlier_release_left_waiting_opens_and_runs() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let file = world.home.join(format!("approvals/{id}.json"));
    let mut held: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    held.as_object_mut().unwrap().retain(|name, _| !["project", "hints"].contains(&name.as_str()));
    let path = world.path("a.txt");
    held["preview"]["diffs"] = json!([
        {"path": path, "lines": [["note", "@@ -7 +7 @@"], ["removed", "old"], ["added", "new"]]},
        {"path": path, "lines": [["note", "too large to compare (past 2 MiB); see the arguments"]]},
    ]);
    fs::write(&file, held.to_string()).unwrap();
    world.sql("UPDATE approvals SET request = json_remove(request, '$.project', '$.hints')");

    assert_eq!(world.waiting(1), [id.as_str()]);
    let request = shown(world, id);
    assert_has(request["headline"].as_str().unwrap(), "agent wants to change `/");
    assert_eq!(changes(&request)[1..], ["7 removed old", "7 added new"]);
    assert_eq!(request["diffs"][1]["summary"], "not compared");
    world.approve(id, "once");
    agent.resume(id).ran();
}
