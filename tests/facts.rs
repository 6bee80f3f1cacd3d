//! Facts, from the plugin that gives them to policy, the signature and the log.

mod checking;
#[cfg(target_os = "linux")]
mod runs;
mod unknown;

use serde_json::{Value, json};

use crate::support::{Agent, Fixture, World, assert_has, assert_lacks};

pub const TABLE: &str = r#"version = 1

[tools.send]
category = "share"
under = ["mail"]
facts = { to = ["to", "cc"] }

[tools.put]
category = "update"
under = ["repos"]
item = ["repo"]
facts = { branch = "branch", label = "label" }

[tools.query]
category = "read"
under = ["data"]
facts = { schema = "schema" }
"#;

const OWN_DOMAIN: &str = r#"@id("own-domain")
forbid (principal, action == Action::"share", resource)
when { context.facts.hasTag("to") && !(context.facts.getTag("to") like "*@example.com") };
"#;

const ON_MAIN: &str =
    r#"context.facts.hasTag("branch") && context.facts.getTag("branch") == "main""#;

/// An installation that trusts [`TABLE`] as `office`, and these rules.
pub fn office(rules: &str) -> (World, Agent, Fixture) {
    let world = World::new();
    world.state_file("tables/office.toml", TABLE).trust_policy(rules);
    let server = world.fixture("office", &[]);
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    server.set("tools", ["send", "put", "query"].iter().map(tool).collect::<Value>());
    let agent = world.wrap(&server, &["--name", "office", "--plugin", "office"]);
    (world, agent, server)
}

#[test]
fn each_recipient_is_judged_signed_logged_and_found() {
    let waiver = r#"@consent("none") permit (principal, action, resource)
        when { context.facts.hasTag("to") };"#;
    let (world, mut agent, server) = office(&format!("{OWN_DOMAIN}{waiver}"));
    let mail = |cc| json!({"to": "ana@example.com", "cc": cc});
    let refused = agent.call("send", mail("bo@example.com, eve@other.example"));
    refused.refused("policy-forbids").says("[to=eve@other.example]").says("own-domain");

    // No fact waives a share.
    let id = agent.call("send", mail("bo@example.com")).pending();
    let headline = &world.list(&["pending"])[0]["headline"];
    assert_has(headline.as_str().unwrap(), "with `ana@example.com` and `bo@example.com` through");
    let shown = world.run(&["show", &id, "--json"]).json();
    let facts: Vec<_> = shown["presentation"]["effects"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["facts"])
        .collect();
    assert_eq!(json!(facts), json!([["to=ana@example.com"], ["to=bo@example.com"]]));
    world.approve(&id, "once");
    agent.resume(&id).ran();
    assert_eq!(server.calls().len(), 1);

    assert_eq!(world.audited("allowed")[0]["effects"][1]["facts"], json!({"to": "bo@example.com"}));
    let search = |text| world.run(&["audit", "list", "--search", text]).ok().out;
    let found = search("to=EVE@other");
    assert_has(&found, "share item:default/mail [to=eve@other.example]");
    assert_lacks(&found, "allowed");
    assert_lacks(&search("branch=eve"), "share");
    world.run(&["audit", "verify"]).ok();
}

#[test]
fn a_grant_covers_other_values_only_as_far_as_policy_and_the_manifest_allow() {
    let (world, mut agent, server) = office(&format!(
        r#"@id("not-main") forbid (principal, action, resource) when {{ {ON_MAIN} }};"#
    ));
    let put = |branch| json!({"repo": "app", "branch": branch});
    let id = agent.call("put", put("topic")).pending();
    assert_has(&world.approve(&id, "session").err, "whatever the `branch`");
    agent.resume(&id).ran();
    agent.call("put", put("other")).ran();
    agent.call("put", put("main")).refused("policy-forbids").says("not-main");
    agent.call("put", put("?")).asks("`not-main (test.cedar:1)` depends on `branch`");

    let ceiling = r#"permit (principal, action, resource)
        when { context.facts.hasTag("branch") && context.facts.getTag("branch") != "other" };"#;
    world.file(".countersign/manifest.cedar", ceiling);
    world.sign(&["trust", "--project", &world.path("")]).ok();
    agent.call("put", put("other")).refused("manifest-forbids");
    assert_eq!(server.calls().len(), 2);
}

#[test]
fn an_approval_does_not_outlast_a_change_of_its_facts() {
    let world = World::new();
    let git = |words: &[&str]| {
        World::finish(world.program("git").arg("-C").arg(&world.work).args(words)).ok();
    };
    git(&["init", "--initial-branch", "topic"]);
    let server = world.fixture("git", &[]);
    server.set("tools", json!([{"name": "git_commit", "inputSchema": {"type": "object"}}]));
    let mut agent = world.wrap(&server, &["--name", "git", "--plugin", "git"]);
    let commit = json!({"repo_path": world.path(""), "message": "Fix"});
    let id = agent.call("git_commit", commit.clone()).pending();
    assert_has(&world.approve(&id, "once").err, "branch=topic");
    git(&["symbolic-ref", "HEAD", "refs/heads/main"]);
    let again = agent.call("git_commit", commit).pending();
    assert!(server.calls().is_empty());
    assert_has(&world.approve(&again, "once").err, "branch=main");
    agent.resume(&again).ran();
}

#[test]
fn a_resource_is_no_way_round_a_rule_on_the_facts_of_a_read() {
    let (_world, mut agent, _) = office(
        r#"@consent("none") permit (principal, action == Action::"read", resource);
        forbid (principal, action == Action::"read", resource)
        when { context.facts.hasTag("schema") && context.facts.getTag("schema") == "payroll" };"#,
    );
    agent.call("query", json!({"schema": "shop"})).ran();
    agent.call("query", json!({"schema": "payroll"})).refused("policy-forbids");
    agent.request("resources/read", json!({"uri": "db://payroll"})).asks("depends on `schema`");
}

#[test]
fn the_effects_that_the_host_derives_keep_their_facts() {
    let world = World::new();
    let table = r#"[tools.save]
        category = "create"
        path = "path"
        facts = { label = "label" }
        [tools.search]
        category = "read"
        path = "path"
        subtree = true
        facts = { label = "label" }
        [tools.open]
        category = "read"
        url = "url"
        facts = { label = "label" }"#;
    let rules = r#"permit (principal, action, resource);
        forbid (principal, action, resource)
        when { resource.name like "*.csv" && context.facts.hasTag("label") && context.facts.getTag("label") == "out" };"#;
    let table = world.file("../labels.toml", table);
    world.file("../rules/a.cedar", rules);
    let (sheet, key) = (world.file("data/a.csv", "1"), world.file("keys/id_rsa", "1"));
    let explain = |plugins: &[&str], tool: &str, arguments: Value| {
        let mut words = vec!["explain", "--policies", "rules", "--root", "w"];
        words.extend(plugins.iter().flat_map(|plugin| ["--plugin", *plugin]));
        world.run(&[&words[..], &[tool, &arguments.to_string()]].concat()).ok().out
    };
    let with =
        |label, tool, path: &str| explain(&[&table], tool, json!({"path": path, "label": label}));
    assert_has(&with("out", "save", &sheet), &format!("refuse  update {sheet} [label=out]"));
    assert_has(&with("out", "search", &world.path("data")), "a.csv [label=out]` is forbidden");
    assert_has(&with("in", "search", &world.path("data")), "asks, unless a grant");
    let opened = explain(&[&table], "open", json!({"url": "https://docs.rs", "label": "a, b=c"}));
    assert_has(&opened, r#"connect site:docs.rs [label="a, b=c"]"#);

    // A fact that holds a path has the spelling that the server is sent.
    let named = "[tools.save]\ncategory = \"create\"\npath = \"path\"\nfacts = { file = \"path\" }";
    let named = world.file("../named.toml", named);
    let saved = explain(&[&named], "save", json!({"path": "data/./a.csv"}));
    assert_has(&saved, &format!("update {sheet} [file={sheet}]"));
    assert_lacks(&saved, "[file=data");

    // A stacked plugin that marks an effect marks it for every value, and loses none.
    let marked = explain(&[&table, "secrets"], "save", json!({"path": key, "label": ["a", "b"]}));
    assert_eq!(marked.matches("this file is likely to hold secrets").count(), 2, "{marked}");
    assert_eq!(marked.matches("[label=").count(), 2, "{marked}");
    // One that adds a fact leaves the first plugin's effect as it was.
    let more = "[tools.save]\ncategory = \"create\"\npath = \"path\"\nfacts = { copy = \"label\" }";
    let more = world.file("../more.toml", more);
    let stacked = explain(&[&table, &more], "save", json!({"path": sheet, "label": "in"}));
    assert_has(&stacked, "a.csv [label=in]");
    assert_has(&stacked, "a.csv [copy=in, label=in]");
}

#[test]
fn a_fact_that_its_plugin_does_not_declare_refuses_the_call() {
    let world = World::new();
    world.fake_plugin("any-effect").sign(&["trust"]).ok();
    let server = world.fixture("any", &[]);
    let mut agent = world.wrap(&server, &["--plugin", "any-effect"]);
    let with = |text: &str| json!({"act": "fact", "text": text});
    agent.call("poke", with("label=a")).pending();
    agent
        .call("poke", with("lable=a"))
        .refused("plugin-failed")
        .says("`lable`")
        .says("mean `label`");
    agent.call("poke", with(&format!("label={}", "a".repeat(512)))).pending();
    agent.call("poke", with(&format!("label={}", "a".repeat(513)))).refused("call-invalid");
    assert!(server.calls().is_empty());
}
