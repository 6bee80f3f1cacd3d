//! Sites and commands in policy, prompts, grants and the audit log, outside any run.

use std::collections::BTreeMap;

use countersign_consent::snapshot::Snapshot;
use countersign_policy::{CommandRules, Policy};
use serde_json::{Value, json};

use crate::support::{Agent, World, assert_has};

fn connect(host: &str, port: u16) -> Value {
    json!({"act": "connect", "text": host, "n": port})
}

/// The words are separated by commas.
fn execute(words: &str) -> Value {
    json!({"act": "execute", "text": words})
}

/// An agent whose server's plugin reports the site or the command that a call names.
fn with_rules(rules: &str) -> (Agent, World) {
    let world = World::bare();
    world.fake_plugin("any-effect").state_file("policies/test.cedar", rules);
    let world = world.init("strict");
    let agent =
        world.wrap(&world.fixture("any", &[]), &["--name", "any", "--plugin", "any-effect"]);
    (agent, world)
}

#[test]
fn only_a_waiver_that_names_the_action_waives_a_connection_or_a_command() {
    let (mut agent, world) = with_rules(
        r#"@consent("none") permit (principal, action, resource);
        @consent("none") permit (principal, action == Action::"connect", resource in Site::"Docs.RS.");
        @consent("none") permit (principal, action, resource in Command::"cargo")
        when { action == Action::"execute" };
        @consent("each-time") permit (principal, action, resource in Command::"cargo  publish");
        forbid (principal, action, resource in Site::"private.docs.rs");
        forbid (principal, action, resource in Command::"curl");
        forbid (principal, action == Action::"connect", resource) when { resource.name like "*.test" };
        forbid (principal, action, resource in Path::"$W/keys");"#,
    );
    agent.call("echo", json!({"act": "update", "path": world.path("a")})).ran();
    agent.call("echo", connect("npm.im", 443)).pending();
    agent.call("echo", execute("make")).pending();

    agent.call("echo", connect("docs.rs", 80)).ran();
    agent.call("echo", connect("WWW.docs.rs.", 443)).ran();
    agent.call("echo", connect("xdocs.rs", 443)).pending();
    for (host, port) in [("private.docs.rs", 443), ("a.Private.docs.rs.", 8443), ("a.test", 81)] {
        agent.call("echo", connect(host, port)).refused("policy-forbids");
    }
    agent.call("echo", connect("docs.rs/x", 443)).refused("call-invalid");

    agent.call("echo", execute("cargo,test,--token=hunter2")).ran();
    agent.call("echo", execute("./cargo,test")).pending();
    agent.call("echo", execute("cargo,publish")).asks("Signed each time");
    agent.call("echo", execute("curl")).refused("policy-forbids");
    agent.call("echo", execute("/usr/bin/curl,-s")).refused("policy-forbids");
    let on_keys = json!({"act": "execute", "text": "cargo", "path": world.path("keys/a")});
    agent.call("echo", on_keys).refused("policy-forbids");

    let allowed = |resource| {
        let entries =
            world.list(&["audit", "list", "--outcome", "allowed", "--resource", resource]);
        entries.iter().map(|entry| entry["effects"][0]["resource"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(allowed("site:docs.rs"), ["site:docs.rs", "site:www.docs.rs"]);
    assert_eq!(allowed("command:cargo"), ["command:cargo test"]);
    assert!(world.files_holding("hunter2").is_empty());
    world.run(&["audit", "verify"]).ok();
}

#[test]
fn a_site_or_a_command_is_granted_without_naming_its_category() {
    let (mut agent, world) = with_rules("");
    let id = agent.call("echo", execute("make,all")).pending();
    let shown = world.approve(&id, "session").err.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&shown, "agent wants to run `make all`");
    assert_has(&shown, "can do anything that you can. To confine it, use `countersign run`.");

    let places = ["site:docs.rs", "site:*.example.com", "command:cargo"];
    let shown = world.sign(&[&["grant", "--server", "any"], &places[..]].concat()).ok().err;
    assert_has(&shown, "connect to example.com and its subdomains, on any port");
    assert_has(&shown, "countersign run");
    for covered in [connect("docs.rs", 443), connect("a.example.com", 81), execute("cargo,test")] {
        agent.call("echo", covered).ran();
    }
    for other in [connect("www.docs.rs", 443), connect("docs.rs", 81), execute("cargo test")] {
        agent.call("echo", other).asks("No grant covers it");
    }

    world.sign(&["grant", "site:docs.rs"]).refused("server-unknown");
    world
        .sign(&["grant", "site:docs.rs", "--server", "any", "--allow", "read"])
        .refused("grant-invalid");
    world
        .sign(&["grant", ".", "--server", "any", "--allow", "read,connect"])
        .refused("grant-invalid");
    for malformed in ["site:https://docs.rs", "site:*.docs.rs:81", "command:rm -rf"] {
        assert_eq!(
            world.run(&["grant", malformed, "--server", "any"]).code,
            Some(2),
            "{malformed}"
        );
    }
}

#[test]
fn a_rule_on_a_site_or_a_command_that_cannot_work_is_reported() {
    let world = World::bare();
    let check = |rule: &str| {
        world.file("rules/p.cedar", rule);
        world.run(&["policy", "check", "--policies", &world.path("rules")])
    };
    for (literal, cause) in [
        (r#"Site::"https://docs.rs""#, "is a URL"),
        (r#"Site::"*.docs.rs""#, "already covers subdomains"),
        (r#"Site::"docs.rs:http""#, "a port is a number"),
        (r#"Command::"rm -rf""#, "has options or arguments"),
    ] {
        let rule = format!("forbid (principal, action, resource in {literal});");
        assert_has(&check(&rule).refused("policy-invalid").out, cause);
    }
    let on_connect = r#"forbid (principal, action == Action::"connect", resource)"#;
    check(&format!("{on_connect} when {{ resource.host == \"a\" }};")).refused("policy-invalid");
    for (rule, said) in [
        (
            r#"@consent("none") permit (principal, action, resource in Site::"docs.rs");"#,
            "does not waive `connect`",
        ),
        (r#"forbid (principal, action, resource == Command::"git");"#, "use `in`, not `==`"),
        (&format!(r#"{on_connect} when {{ resource.path like "https://*" }};"#), "no scheme"),
        (
            &format!(
                r#"{on_connect} when {{ resource.path like "docs.*" && context.server == "run" }};"#
            ),
            "0 warnings",
        ),
        (
            r#"@consent("none") permit (principal, action, resource) unless { resource is Site };"#,
            "0 warnings",
        ),
        // This takes whatever is not an item for a path, which was so when it may have been signed.
        (
            r#"forbid (principal, action, resource) when { !(resource is Item) && [Path::"/tmp"].contains(resource) };"#,
            "no errors",
        ),
    ] {
        assert_has(&check(rule).ok().out, said);
    }
}

#[test]
fn explain_tries_a_connection_from_a_run_and_doctor_names_rules_that_permit_none() {
    let world = World::bare().init("reads-pass");
    let explain = || {
        world
            .run(&["explain", "--server", "run", "connect", r#"{"site": "Docs.rs"}"#, "--json"])
            .json()
    };
    assert_eq!(explain()["verdict"], "ask");
    assert_eq!(explain()["effects"][0]["resource"], "site:docs.rs");
    assert!(!world.run(&["doctor"]).out.contains("permits neither"));

    let manifest = world.top.join(".countersign/manifest.cedar");
    std::fs::create_dir(manifest.parent().unwrap()).unwrap();
    let rule = r#"permit (principal, action, resource) when { resource in Path::"." };"#;
    std::fs::write(&manifest, rule).unwrap();
    world.sign(&["trust"]).ok();
    assert_eq!(explain()["reason"], "manifest-forbids");
    let findings = world.run(&["doctor"]).out;
    assert_has(&findings, "manifest.cedar permits neither `connect` nor `execute`");
    assert!(!findings.contains("the policy permits neither"));

    assert_has(&World::bare().init("read-only").run(&["doctor"]).out, "the policy permits neither");
}

#[test]
fn the_rules_on_commands_that_a_run_cannot_enforce_are_told_from_those_that_it_can() {
    let found = |rule: &str, is_in_manifest: bool| {
        let name = if is_in_manifest { "/w" } else { "p.cedar" };
        let rules = BTreeMap::from([(name.to_owned(), rule.to_owned())]);
        let snapshot = match is_in_manifest {
            true => Snapshot { manifests: rules, ..Snapshot::default() },
            false => Snapshot { policies: rules, ..Snapshot::default() },
        };
        let policy = Policy::load(&snapshot, "/no-state".as_ref()).unwrap();
        ["/w", "/other"].map(|project| policy.command_rules("claude", project))
    };
    let execute = r#"action == Action::"execute""#;
    for (scope, is_unenforced) in [
        (r#"(principal, action, resource in Command::"rm")"#.to_owned(), true),
        ("(principal, action, resource is Command)".to_owned(), true),
        (format!(r#"(principal == Agent::"claude", {execute}, resource)"#), true),
        (format!(r#"(principal, {execute}, resource) unless {{ resource in Command::"ls" }}"#), true),
        (format!(r#"(principal, {execute}, resource) unless {{ context.server == "shell" }}"#), true),
        (format!(r#"(principal, action, resource) when {{ {execute} && resource.name like "r*" }}"#), true),
        (r#"(principal, action, resource) when { resource in [Command::"rm", Command::"dd"] }"#.to_owned(), true),
        (format!(r#"(principal == Agent::"codex", {execute}, resource)"#), false),
        (format!(r#"(principal, {execute}, resource) unless {{ principal in [Agent::"claude"] }}"#), false),
        (format!(r#"(principal, {execute}, resource) when {{ context.server != "run" }}"#), false),
        (format!(r#"(principal, {execute}, resource) when {{ ["elevate"].contains(context.tool) }}"#), false),
        (format!("(principal, action, resource) unless {{ {execute} }}"), false),
        (r#"(principal, action, resource) when { resource.name like "*.pem" }"#.to_owned(), false),
        (r#"(principal, action in [Action::"read", Action::"execute"], resource in Path::"/w/keys")"#.to_owned(), false),
    ] {
        let [CommandRules { forbids, each_time }, _] = found(&format!("forbid {scope};"), false);
        assert_eq!((forbids.len(), each_time.len()), (is_unenforced.into(), 0), "{scope}");
    }
    let insisting = r#"@id("ask") @consent("each-time") permit (principal, action, resource in Command::"rm");"#;
    let [own, other] = found(insisting, true);
    assert_eq!(
        (own.forbids.len(), &own.each_time[..]),
        (0, &["ask (/w/.countersign/manifest.cedar:1)".to_owned()][..])
    );
    assert_eq!(other, CommandRules::default());
}
