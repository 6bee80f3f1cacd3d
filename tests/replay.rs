//! `policy diff --audit`, on exports that the real gate has made.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, World, assert_has, assert_lacks};

const ASK: &str = "@id(\"ask\") permit (principal, action, resource);\n";
const PASS: &str = "@id(\"pass\") @consent(\"none\") permit (principal, action, resource);\n";

/// An installation in which these rules are in force.
fn installation(rules: &str) -> World {
    let world = World::bare();
    world.state_file("policies/test.cedar", rules);
    world.init("strict")
}

/// An export, with the project that it was made in. That project is gone when it is replayed.
struct Export {
    elsewhere: World,
    project: String,
}

impl Export {
    fn of(world: World) -> Self {
        let export = Self::holding(&world.run(&["audit", "export"]).ok().out);
        Self { project: world.path("").trim_end_matches('/').to_owned(), ..export }
    }

    fn holding(text: &str) -> Self {
        let elsewhere = World::bare();
        elsewhere.file("audit.jsonl", text);
        Self { elsewhere, project: String::new() }
    }

    fn diff(&self, old: &str, new: &str, flags: &[&str]) -> Ran {
        for (file, rules) in [("old/p.cedar", old), ("new/p.cedar", new)] {
            self.elsewhere.file(file, &rules.replace("$W", &self.project));
        }
        let words = ["policy", "diff", "w/old", "w/new", "--audit", "w/audit.jsonl"];
        self.elsewhere.run(&[&words, flags].concat())
    }

    /// A line for each group. It checks that only an easier call fails the command.
    #[track_caller]
    fn changes(&self, old: &str, new: &str) -> Vec<String> {
        let ran = self.diff(old, new, &["--json"]);
        let found: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"));
        drop(if found["easier"] == 0 { ran.ok() } else { ran.refused("check-failed") });
        let line = |group: &Value| {
            let [way, change] = ["direction", "change"].map(|key| group[key].as_str().unwrap());
            format!("{} {way}: {}", group["calls"], change.replace(&self.project, "$W"))
        };
        found["groups"].as_array().unwrap().iter().map(line).collect()
    }
}

#[test]
fn logged_calls_are_judged_again_by_their_places_and_limits() {
    let forbid = "@id(\"private\") forbid (principal, action, resource in Path::\"$W/private\");";
    let world = installation(&format!("{PASS}{forbid}"));
    for name in ["private/k", "a", ".env"] {
        world.file(name, "text");
    }
    std::os::unix::fs::symlink("a", world.path("link")).unwrap();
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    agent.read("private/k").refused("policy-forbids");
    agent.read("link").ran();
    agent.call("read_text_file", json!({})).refused("call-invalid");
    agent.call("search_files", json!({ "path": ".", "pattern": "k" })).ran();
    for name in ["b", "c", "d\u{1b}[2J"] {
        agent.write(name, "new").ran();
    }
    world.approve(&agent.read(".env").pending(), "once").ok();
    agent.read(".env").ran();
    drop(agent);
    let export = Export::of(world);

    let old = format!("{PASS}{forbid}");
    let same = export.diff(&old, &old, &[]).ok().out;
    assert_has(&same, "0 calls easier, 0 harder, 7 unchanged.");
    assert_has(&same, "before their effects were known: 1");
    assert_lacks(&same, "earlier release");

    let freed = ["1 easier: no longer left out: $W/private", "1 easier: refuse became allow"];
    assert_eq!(export.changes(&old, PASS), freed);
    let closed = ["1 harder: allow became refuse", "1 harder: now left out: $W/private"];
    assert_eq!(export.changes(PASS, &old), closed);
    let shown = export.diff(&old, PASS, &[]).refused("check-failed").out;
    assert_has(
        &shown,
        "refuse became allow\n  - private (p.cedar:2)\n  + pass (p.cedar:1)\n  entry ",
    );
    assert_has(&shown, &format!("fs/read_text_file: read {}/private/k\n", export.project));
    export.diff(&old, PASS, &["--since", "2999-01-01"]).ok();

    let limited = format!(
        "{PASS}@limit(\"2/1h\") permit (principal, action == Action::\"create\", resource);"
    );
    assert_eq!(export.changes(&limited, PASS), ["1 easier: ask each time became allow"]);
    assert_has(&export.diff(PASS, &limited, &[]).ok().out, "/d\\");
    assert_lacks(&export.diff(PASS, &limited, &[]).out, "\u{1b}");

    let by_link = format!("{PASS}forbid (principal, action, resource == Path::\"$W/link\");");
    assert_has(&export.changes(PASS, &by_link).join("\n"), "1 harder: allow became refuse");
    let lift = "@lift(\"secret\") permit (principal, action, resource in Path::\"$W\");";
    assert_eq!(
        export.changes(PASS, &format!("{PASS}{lift}")),
        ["1 easier: ask each time became allow"]
    );

    let unused = format!("{PASS}forbid (principal, action == Action::\"share\", resource);");
    assert_has(&export.diff(&unused, PASS, &[]).ok().out, "the forbid `p.cedar:2` is gone");
}

#[test]
fn a_folder_read_that_cannot_be_narrowed_is_judged_whole() {
    let forbid = "forbid (principal, action, resource in Path::\"$W/data/private\");";
    let world = installation(&format!("{PASS}{forbid}"));
    world.file("data/private/k", "text");
    world.hook("Bash", json!({ "command": "cp -r data copy" }));
    let export = Export::of(world);

    let old = format!("{PASS}{forbid}");
    let each_time = old.replace("forbid", "@consent(\"each-time\") permit");
    assert_eq!(export.changes(&old, &each_time), ["1 easier: refuse became ask each time"]);
    assert_eq!(export.changes(&old, PASS), ["1 easier: refuse became allow"]);
    assert_eq!(export.changes(&old, &old), [""; 0]);
}

#[test]
fn history_commands_and_marks_are_taken_from_the_log() {
    let connect = "@consent(\"none\") permit (principal, action == Action::\"connect\", resource);";
    let rules = format!("{PASS}{connect}");
    let world = installation(&rules);
    world.file("precious", "text");
    let write = |name: &str| {
        world.hook("Write", json!({ "file_path": world.path(name), "content": "" })).ok();
    };
    write("before");
    world.hook("WebFetch", json!({ "url": "https://docs.rs/", "prompt": "" })).ok();
    write("after");
    world.hook("Bash", json!({ "command": "mkdir made" })).ok();
    world.hook("Bash", json!({ "command": "rm precious" }));
    let export = Export::of(world);

    let after_the_web = "@consent(\"each-time\") permit (principal, action == Action::\"create\", resource) \
        when { context.session.sites.contains(\"docs.rs\") };";
    let careful = format!("{rules}{after_the_web}");
    assert_eq!(export.changes(&rules, &careful), ["2 harder: allow became ask each time"]);

    let no_mkdir = format!("{rules}forbid (principal, action, resource in Command::\"mkdir\");");
    assert_eq!(export.changes(&no_mkdir, &rules), ["1 easier: refuse became allow"]);

    // The delete was for good, so it asks each time however it is waived.
    let deletes = "@consent(\"none\") permit (principal, action == Action::\"delete\", resource);";
    assert_eq!(export.changes(ASK, &format!("{ASK}{deletes}")), [""; 0]);
}

#[test]
fn a_rule_on_a_fact_sees_the_logged_facts_and_a_plugins_mark_holds() {
    let world = World::bare();
    let table = "version = 1\n\
        tools.send = { category = 'share', arguments = ['to'], facts = { to = ['to'] } }\n\
        tools.wipe = { category = 'update', each-time = true }";
    world.state_file("tables/mail.toml", table);
    let world = world.init("strict");
    let server = world.fixture("mail", &[]);
    let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
    server.set("tools", json!([tool("send"), tool("wipe")]));
    let mut agent = world.wrap(&server, &["--name", "mail", "--plugin", "mail"]);
    for to in ["ana@example.com", "bo@example.org", "cy@example.com"] {
        agent.call("send", json!({ "to": to })).pending();
    }
    agent.call("wipe", json!({})).pending();
    drop(agent);
    let export = Export::of(world);

    let own_domain = "forbid (principal, action, resource) when \
        { context.facts.hasTag(\"to\") && !(context.facts.getTag(\"to\") like \"*@example.com\") };";
    let changes = export.changes(&format!("{ASK}{own_domain}"), PASS);
    assert_eq!(changes, ["1 easier: refuse became ask each time"]);
}

#[test]
fn a_released_export_is_replayed_however_it_was_saved_and_a_broken_one_is_named() {
    let archive = World::repository().join("tests/frozen/installation-0.1.0.tar.xz");
    let text =
        World::finish(Command::new("tar").arg("-xJOf").arg(archive).arg("audit.jsonl")).ok().out;
    let clean = Export::holding(&text).diff(ASK, PASS, &[]).refused("check-failed").out;
    assert_has(&clean, "EASIER 4 calls: ask became allow");
    assert_has(&clean, "which logged no facts: 4");
    let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    assert_eq!(Export::holding(&windows).diff(ASK, PASS, &[]).out, clean);

    let lines: Vec<_> = text.lines().collect();
    let shortened = Export::holding(&lines[..lines.len() - 2].join("\n")).diff(ASK, ASK, &[]).ok();
    assert_has(&shortened.out, "missing from the export: 2");
    let cut = format!("audit.jsonl:{}: this is not an entry", lines.len());
    for (broken, message) in
        [(&text[..text.len() - 9], &*cut), ("[]", "`countersign audit export`")]
    {
        assert_has(
            &Export::holding(broken).diff(ASK, ASK, &[]).refused("audit-broken").err,
            message,
        );
    }
    let export = Export::holding("");
    let utf_16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(export.elsewhere.path("audit.jsonl"), utf_16).unwrap();
    assert_has(&export.diff(ASK, ASK, &[]).refused("audit-broken").err, "Save it as UTF-8");
}
