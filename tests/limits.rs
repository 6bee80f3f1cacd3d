//! `@limit` and `grant --uses`, through real hosts. The hook's side is in `hook/limits.rs`.

use std::fs;

use serde_json::{Value, json};

use crate::races::race;
use crate::support::{Agent, Answer, World, assert_has, assert_lacks};

/// Deletes that nothing can undo would ask each time, which would hide what a limit does.
const WAIVE_DELETES: &str = r#"@consent("none") @lift("permanent")
permit (principal, action == Action::"delete", resource in Path::"$W");
"#;

fn limit(id: &str, rate: &str, action: &str, resource: &str) -> String {
    let scope = format!(r#"(principal, action == Action::"{action}", {resource}"#);
    format!("@id(\"{id}\") @limit(\"{rate}\")\npermit {scope};\n")
}

/// An installation with the `files` provider, in which reads and deletes are waived.
fn with_files(rules: &str) -> World {
    let world = World::bare();
    world.state_file("config.toml", "[servers.files]\nprovider = 'files'\nroots = ['$W']");
    world.state_file("policies/test.cedar", &format!("{WAIVE_DELETES}{rules}"));
    world.init("reads-pass")
}

fn fill(world: &World, folder: &str, count: usize) {
    (0..count).for_each(|n| drop(world.file(&format!("{folder}/{n}"), "")));
}

fn delete(agent: &mut Agent, path: &str) -> Answer {
    agent.call("files__delete", json!({"path": path, "recursive": true}))
}

fn files_in(world: &World, folder: &str) -> usize {
    fs::read_dir(world.path(folder)).unwrap().count()
}

#[test]
fn racing_hosts_share_one_limit_which_outlives_them_and_a_new_signature_and_frees_with_time() {
    let few = limit("few-deletes", "20/1h", "delete", "resource)");
    let world = with_files(&few);
    fill(&world, "d", 48);
    fill(&world, "more", 4);
    let mut agents: Vec<_> = (0..6).map(|_| world.hub()).collect();
    agents.iter_mut().for_each(|agent| drop(agent.tools()));
    let call = |n: usize| ("files__delete", json!({"path": format!("d/{n}")}));
    assert_eq!(race(&mut agents, |host| (0..8).map(|n| call(host * 8 + n)).collect()), 20);
    assert_eq!(files_in(&world, "d"), 28);

    let granted = world.sign(&["grant", &world.path(""), "--allow", "delete"]).ok();
    assert_lacks(&granted.out, "releases");
    assert!(world.list(&["pending"]).iter().all(|request| request["each_time"] == true));
    world.waiting(28);
    agents.iter_mut().for_each(Agent::kill);

    let renamed = few.replace("few-deletes", "renamed").replace("20/1h", "21/1h");
    let other = r#"forbid (principal, action, resource in Path::"$W/other");"#;
    world.trust_policy(&format!("{other}\n{WAIVE_DELETES}{renamed}"));
    world.advance_clock(1800);
    let mut agent = world.hub();
    delete(&mut agent, "more/0").ran();
    let why = "the rule `renamed (test.cedar:4)` allows 21 in 1h, and 21 are used. There is room \
               for this call in 2";
    let id = delete(&mut agent, "more/1").asks(why);
    agent.call("files__read", json!({"path": "more/1"})).ran();
    assert_has(&world.approve(&id, "session").out, "past a limit");
    delete(&mut agent, "more/1").ran();
    delete(&mut agent, "more/2").asks("22 are used");

    world.advance_clock(1800);
    delete(&mut agent, "more/2").ran();
    assert_eq!((files_in(&world, "more"), world.waiting(0).len()), (1, 0));
    world.run(&["audit", "verify"]).ok();
}

#[test]
fn deleting_a_folder_counts_each_file_that_the_rule_matches() {
    let world = with_files(
        &[
            limit("data", "5/1h", "delete", r#"resource in Path::"$W/app/data")"#),
            limit("dumps", "1/1h", "delete", r#"resource) when { resource.name like "*.sql" }"#),
        ]
        .concat(),
    );
    for (folder, count) in [("app/data/small", 2), ("app/data/small/in", 1), ("app/data/big", 6)] {
        fill(&world, folder, count);
    }
    fill(&world, "app/src", 9);
    fill(&world, "backups", 9);
    world.file("backups/a.sql", "");
    world.file("backups/old/b.sql", "");
    let mut agent = world.hub();

    delete(&mut agent, "app").asks("allows 5 in 1h, and this call counts as 9.");
    delete(&mut agent, "backups")
        .asks("`dumps (test.cedar:5)` allows 1 in 1h, and this call counts as 2.");
    delete(&mut agent, "app/src").ran();
    delete(&mut agent, "app/data/small").ran();
    let id = delete(&mut agent, "app/data/big").asks("3 are used, and this call counts as 6.");
    assert_eq!(files_in(&world, "app/data/big"), 6);
    delete(&mut agent, "app/data/big/0").ran();
    assert_eq!(
        delete(&mut agent, "app/data/big").asks("4 are used, and this call counts as 5"),
        id
    );
    let counted = |entry: &Value| entry["counted"][0]["count"].as_u64();
    let mut logged: Vec<_> = world.audited("allowed").iter().map(counted).collect();
    logged.sort();
    assert_eq!(logged, [None, Some(1), Some(3)]);
}

#[test]
fn a_manifests_limit_holds_over_the_accounts_waiver_and_an_edit_is_no_read() {
    let world = World::bare().init("reads-pass");
    world.file("a", "");
    let manifest = "permit (principal, action, resource);\n@limit(\"2/1d\")\n\
                    permit (principal, action == Action::\"read\", resource in Path::\".\");";
    world.file(".countersign/manifest.cedar", manifest);
    world.sign(&["trust", "--project", &world.path("")]).ok();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.read("a").ran();
    world.sign(&["grant", &world.path("")]).ok();
    agent.write("a", "text").ran();
    agent.read("a").ran();
    agent.read("a").asks("manifest.cedar:2` allows 2 in 24h, and 2 are used");
}

#[test]
fn racing_hosts_spend_a_grants_uses_exactly_and_only_where_nothing_else_covers() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let mut agents: Vec<_> = (0..6).map(|_| world.wrap(&server, &[])).collect();
    agents.iter_mut().for_each(|agent| drop(agent.tools()));
    assert_eq!(world.run(&["grant", "--uses", "0"]).code, Some(2));
    assert_has(&world.sign(&["grant", &world.path(""), "--uses", "9"]).ok().out, "8h or 9 calls");
    world.sign(&["grant", &world.path("free")]).ok();
    for path in ["free/a", "free/b", "a", "b"] {
        agents[0].write(path, "").ran();
    }
    assert_has(&world.run(&["grants"]).ok().out, "2 of 9, 7 left");
    let left: Vec<_> = world.list(&["grants"]).iter().map(|it| it["uses_left"].clone()).collect();
    assert_eq!(left, [json!(7), Value::Null]);

    let write = |n: usize| ("write_file", json!({"path": format!("{n}"), "content": ""}));
    assert_eq!(race(&mut agents, |host| (0..3).map(|n| write(host * 3 + n)).collect()), 7);
    assert_eq!(server.calls().len(), 11);
    drop(agents);
    world.wrap(&server, &[]).write("after-a-restart", "").asks("is used up");
    assert_eq!(world.list(&["grants"]).len(), 1);
}

#[test]
fn a_wrong_limit_is_named_with_its_file_and_line_and_cannot_be_trusted() {
    let world = World::new();
    let mistakes = [
        (r#"@limit("20") permit"#, "a count, a slash and a length of time"),
        ("@limit permit", "a count, a slash and a length of time"),
        (r#"@limit("0/1h") permit"#, "each-time"),
        (r#"@limit("many/1h") permit"#, "`many` is no whole number"),
        (r#"@limit("20/1x") permit"#, "`1x` is not a length of time"),
        (r#"@limit("20/1y") permit"#, "from 1s to 31d"),
        (r#"@limit("20/1h") forbid"#, "not a `forbid`"),
        (r#"@limit("20/1h") @consent("each-time") permit"#, "asks each time"),
        (r#"@limt("20/1h") permit"#, "did you mean `@limit`"),
    ];
    for (number, (start, _)) in mistakes.iter().enumerate() {
        let text =
            format!("\u{feff}// A comment.\r\n\r\n{start} (principal, action, resource);\r\n");
        world.state_file(&format!("policies/{number}.cedar"), &text);
    }
    let shown = world.run(&["policy", "check"]).refused("policy-invalid").out;
    assert_eq!(shown.lines().count(), mistakes.len(), "{shown}");
    for (number, (line, (_, why))) in shown.lines().zip(mistakes).enumerate() {
        assert_has(line, &format!("{number}.cedar:3: "));
        assert_has(line, why);
    }
    assert_has(&world.sign(&["trust"]).refused("policy-invalid").err, "0.cedar:3: ");
}

#[test]
fn cases_say_how_much_of_a_limit_is_used() {
    let world = World::bare();
    let rule =
        r#"@id("few") @limit("3/1h") @consent("none") permit (principal, action, resource);"#;
    world.file("p.cedar", rule);
    let table = "tools.close = { category = 'update', item = ['id'] }\n\
                 tools.purge = { category = 'delete', item = ['id'], subtree = true }";
    world.file("tracker.toml", table);
    let test = |cases: &[(&str, &str)]| {
        let mut text = "server = 't'\n[servers.t]\nplugins = ['tracker.toml']\n".to_owned();
        for (tool, rest) in cases {
            let call = format!("name = '{tool}'\ntool = '{tool}'\narguments = {{ id = '1' }}");
            text += &format!("[[case]]\n{call}\n{}\n", rest.replace("; ", "\n"));
        }
        world.file("cases.toml", &text);
        world.run(&["policy", "test", "--policies", "w"])
    };
    let passing = test(&[
        ("close", "used.few = 2; verdict = 'allow'"),
        ("close", "used.few = 3; verdict = 'ask'; grantable = false; rule = 'few'"),
        ("purge", "verdict = 'ask'; grantable = false; rule = 'few'"),
    ]);
    assert_has(&passing.ok().out, "3 cases passed");
    let failing = test(&[("close", "used.few = 3; verdict = 'allow'")]).refused("check-failed");
    assert_has(&failing.out, "allows 3 in 1h, and 3 are used");
    let misspelt = test(&[("close", "used.fwe = 3; verdict = 'ask'")]).refused("config-invalid");
    assert_has(&misspelt.err, "cases.toml:4: ");
    assert_has(&misspelt.err, "did you mean `few`?");
}

/// Each waiver matches both tools, as the verdicts on the update show.
#[test]
fn no_fact_history_or_limit_waives_a_share() {
    let world = World::bare();
    let tool = |name| format!("[tools.{name}]\ncategory = '{name}'\nfacts = {{ to = 'to' }}\n");
    world.file("mail.toml", &(tool("share") + &tool("update")));
    let by_fact =
        r#"context.facts.hasTag("to") && context.facts.getTag("to") like "*@example.com""#;
    let by_history = "context.session.sites.isEmpty()";
    let conditions = ["true", by_fact, by_history, &format!("{by_fact} && {by_history}")];
    let mut rules = String::new();
    let mut cases = "server = 'mail'\n[servers.mail]\nplugins = ['mail.toml']\n".to_owned();
    for (number, condition) in conditions.into_iter().enumerate() {
        let actor = format!("agent{number}");
        rules += &format!(
            r#"@id("{actor}") @consent("none") @limit("2/1h")
               permit (principal == Agent::"{actor}", action in [Action::"share", Action::"update"], resource)
               when {{ {condition} }};"#
        );
        for (tool, used, verdict) in
            [("update", 1, "allow"), ("update", 2, "ask"), ("share", 1, "ask"), ("share", 2, "ask")]
        {
            cases += &format!(
                "[[case]]\nname = '{tool} after {used}'\nactor = '{actor}'\ntool = '{tool}'\n\
                 arguments.to = 'ana@example.com'\nused.{actor} = {used}\nverdict = '{verdict}'\n\
                 grantable = {}\n",
                verdict == "allow"
            );
        }
    }
    world.file("p.cedar", &rules);
    world.file("cases.toml", &cases);
    assert_has(&world.run(&["policy", "test", "--policies", "w"]).ok().out, "16 cases passed");
}
