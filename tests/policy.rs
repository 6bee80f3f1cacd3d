//! Policy, the presets, project manifests, and `trust`.

use std::collections::BTreeMap;
use std::fs;

use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::snapshot::Snapshot;
use countersign_disk::paths::PathContext;
use countersign_gate::explain::Explanation;
use countersign_policy::{Description, Policy, PolicyRequest, WhoCanNarrow};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{Terminal, World, assert_has, seeded};

/// The verdict of these rules alone on a call of `fs`, with the refusal's name if there is one,
/// and any paths that the call leaves out.
fn verdict(rules: &str, tool: &str, path: &str) -> String {
    let world = World::bare();
    world.file("d/a", "");
    world.file("d/keys/a", "");
    world.file("rules/p.cedar", &rules.replace("$W", &world.path("")));
    let arguments = match tool {
        "write_file" => json!({"path": path, "content": ""}),
        "search_files" => json!({"path": path, "pattern": "*"}),
        _ => json!({"path": path}),
    };
    let (root, rules, arguments) = (world.path(""), world.path("rules"), arguments.to_string());
    let said = world
        .run(&[
            "explain",
            "--plugin",
            "fs",
            "--root",
            &root,
            "--policies",
            &rules,
            tool,
            &arguments,
            "--json",
        ])
        .json();
    let verdict = said["reason"].as_str().or(said["verdict"].as_str()).unwrap().to_owned();
    let left_out = said["left_out"].as_array().into_iter().flatten();
    left_out.fold(verdict, |text, path| {
        format!("{text} without {}", path.as_str().unwrap().replace(&root, "W"))
    })
}

const WAIVE_ALL: &str = r#"@consent("none") permit (principal, action, resource);"#;

#[test]
fn the_presets_differ_as_their_names_say() {
    for (preset, read, write) in [
        ("strict", "pending", "pending"),
        ("reads-pass", "ran", "pending"),
        ("read-only", "ran", "refused"),
    ] {
        let world = World::bare().init(preset);
        let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
        agent.read("a").is(read);
        agent.write("a", "").is(write);
        agent.write(".mcp.json", "").is(write);
    }
}

#[test]
fn the_presets_insist_on_agents_configuration_over_any_waiver() {
    let world = World::new();
    world.trust_policy(WAIVE_ALL);
    world.file("x/mcp.json", "");
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    for path in [
        ".mcp.json",
        "sub/.claude/settings.local.json",
        ".vscode/mcp.json",
        ".git/hooks/pre-commit",
        ".git/config",
        ".countersign/manifest.cedar",
    ] {
        agent.write(path, "").asks("Signed each time");
    }
    agent
        .call("move_file", json!({"source": "x", "destination": ".cursor"}))
        .asks("Signed each time");
    agent.call("echo", json!({})).asks("does not know this tool");
    agent.write(".gitignore", "").ran();
    agent.read(".mcp.json").ran();
}

#[test]
fn no_permit_refuses_and_an_each_time_rule_permits_nothing() {
    assert_eq!(verdict("", "read_file", "d/a"), "policy-no-permit");
    assert_eq!(
        verdict(
            r#"@consent("each-time") permit (principal, action, resource);"#,
            "read_file",
            "d/a"
        ),
        "policy-no-permit"
    );
    assert_eq!(verdict("permit (principal, action, resource);", "read_file", "d/a"), "ask");
    assert_eq!(verdict(WAIVE_ALL, "read_file", "d/a"), "allow");
}

#[test]
fn a_rule_that_fails_refuses_the_call() {
    let overflows = "forbid (principal, action, resource) when { 9223372036854775807 + 1 > 0 };";
    assert_eq!(verdict(&format!("{WAIVE_ALL}{overflows}"), "read_file", "d/a"), "policy-error");
}

#[test]
fn a_search_reaches_only_what_has_a_permit() {
    let carved = r#"@consent("none") permit (principal, action, resource) unless { resource in Path::"$W/d/keys" };"#;
    assert_eq!(
        [verdict(carved, "search_files", "d"), verdict(carved, "list_directory", "d")],
        ["allow without W/d/keys", "allow"]
    );
    let folder_only = r#"permit (principal, action, resource == Path::"$W/d");"#;
    assert_eq!(
        [verdict(folder_only, "search_files", "d"), verdict(folder_only, "list_directory", "d")],
        ["policy-no-permit", "ask"]
    );
    let insists = format!(
        r#"{WAIVE_ALL} @consent("each-time") permit (principal, action, resource in Path::"$W/d/keys");"#
    );
    assert_eq!(verdict(&insists, "search_files", "d"), "allow without W/d/keys");
}

#[test]
fn the_actor_comes_from_the_launch_and_not_from_the_client() {
    let world = World::new();
    world.trust_policy(r#"@consent("none") permit (principal == Agent::"root", action, resource) when { context.server == "fs" };"#);
    let server = world.fixture("fs", &[]);
    // The test's client calls itself "root" in its handshake.
    world.wrap(&server, &[]).read("a").pending();
    world.wrap(&server, &["--actor", "root"]).read("a").ran();
    world.wrap(&server, &["--actor", "root", "--name", "other"]).read("a").pending();
}

#[test]
fn an_edit_changes_nothing_until_it_is_trusted() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    world.state_file("policies/new.cedar", WAIVE_ALL);
    let asked = agent.read("a").pending();
    world.sign(&["config", "set", "hold", "30"]).ok();
    agent.read("a").pending();
    world.typing(&["trust"], &["not the passphrase"]).refused("passphrase-wrong");
    agent.read("a").pending();
    assert_has(&world.sign(&["trust"]).ok().err, &format!("+ {WAIVE_ALL}"));
    agent.read("a").ran();
    agent.resume(&asked).refused("world-moved");
    assert_has(&world.typing(&["trust"], &[]).ok().err, "Nothing has changed");
}

#[test]
fn a_broken_file_is_named_and_leaves_the_old_snapshot_in_force() {
    let world = World::bare().init("reads-pass");
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    for (text, says) in [
        ("\npermit (principal, action, resource", "x.cedar:2"),
        (
            r#"forbid (principal, action == Action::"raed", resource);"#,
            r#"did you mean `Action::"read"`"#,
        ),
        ("\n\nforbid (principal, action, resource) when { context.sever == \"a\" };", "x.cedar:3"),
        (
            r#"@consnet("each-time") permit (principal, action, resource);"#,
            "did you mean `@consent`",
        ),
        (r#"@consent("never") permit (principal, action, resource);"#, "`never`"),
        (r#"forbid (principal, action, resource in Path::"secrets");"#, "must start with"),
    ] {
        assert_has(
            &world
                .state_file("policies/x.cedar", text)
                .sign(&["trust"])
                .refused("policy-invalid")
                .err,
            says,
        );
    }
    world.state_file("policies/x.cedar", "");
    for (text, says) in [
        ("mdoe = 'auto'", "did you mean `mode`"),
        ("[servers.a]\ncommand = ['x']\nrots = []", "config.toml:3: unknown field `rots`"),
        ("[servers.a]\ncommand = ['x']\nplugins = ['nope']", "no plugin `nope`"),
        ("[servers.a]\nprovider = 'files'\nroots = ['here']", "start it with"),
        ("lease-ttl = 0", "cannot be zero"),
        ("version = 2", "reads `version = 1`"),
    ] {
        assert_has(
            &world.state_file("config.toml", text).sign(&["trust"]).refused("config-invalid").err,
            says,
        );
    }
    agent.read("a").ran();
}

#[test]
fn files_saved_on_windows_mean_the_same() {
    let world = World::bare();
    let rule =
        "\u{feff}// clé\r\nforbid (principal, action,\r\n resource in Path::\"$W/clés\");\r\n";
    world.state_file("policies/règles.cedar", rule);
    let config = "\u{feff}# réglages\r\nmode = \"auto\"\r\n[servers.\"données\"]\r\nprovider = \"files\"\r\nroots = ['$W']\r\n";
    let utf16: Vec<u8> =
        config.replace("$W", &world.path("")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(world.home.join("config.toml"), utf16).unwrap();
    let world = world.init("reads-pass");
    assert_eq!(world.run(&["config", "list", "--json"]).json()["mode"], "auto");
    let said = world
        .run(&["explain", "--name", "données", "read", r#"{"path": "clés/a"}"#, "--json"])
        .json();
    assert_eq!(said["rules"], json!(["règles.cedar:2"]));
}

#[test]
fn settings_are_signed_and_an_unreadable_one_is_its_default() {
    let world = World::new();
    let setting = |key: &str| world.run(&["config", "list", "--json"]).json()[key].clone();
    for (key, value, read) in [
        ("mode", "fenetre", json!("auto")),
        ("session-ttl", "2h", json!(7200)),
        ("lease-ttl", "30", json!(30)),
    ] {
        assert_has(&world.sign(&["config", "set", key, value]).ok().err, &format!("+ {key} = "));
        assert_eq!(setting(key), read);
    }
    for (key, value) in [
        ("lease-ttl", "0"),
        ("lease-budget", "0"),
        ("session-ttl", "soon"),
        ("grant-ttl", "169h"),
        ("colour", "1"),
    ] {
        world.sign(&["config", "set", key, value]).refused("config-invalid");
    }
    assert_has(
        &fs::read_to_string(world.home.join("config.toml")).unwrap(),
        "# manual: a request can be signed",
    );
    assert_has(&world.typing(&["trust"], &[]).ok().err, "Nothing has changed");

    let trusted =
        world.state_file("config.toml", "mode = 'yolo'\nlease-ttl = -5").sign(&["trust"]).ok();
    assert_has(&trusted.err, "so its default applies");
    assert_eq!([setting("mode"), setting("lease-ttl")], [json!("manual"), json!(90)]);
}

#[test]
fn trust_shows_a_server_in_the_words_that_it_was_written_in() {
    let world = World::new();
    let config = "[servers.a]\nprovider = 'files'\nroots = ['$W']\nplugins = ['secrets']\n\
                  [servers.b]\ncommand = ['x']\nplugins = ['fs']";
    let shown = world.state_file("config.toml", config).sign(&["trust"]).ok().err;
    for line in [r#"provider = "files""#, r#"plugins = ["secrets"]"#, r#"plugins = ["fs"]"#] {
        assert_has(&shown, &format!("+ {line}"));
    }
}

#[test]
fn a_trusted_name_cannot_be_used_for_another_server() {
    let world = World::bare();
    let (server, impostor) = (world.fixture("fs", &[]), world.fixture("other", &[]));
    world.state_file(
        "config.toml",
        &format!("[servers.fs]\ncommand = {:?}\nroots = ['$W']\nplugins = ['fs']", server.command),
    );
    let world = world.init("reads-pass");
    world.wrap(&server, &[]).read("a").ran();
    world.wrap(&impostor, &[]).read("a").refused("server-mismatch").says("command line");
    world.wrap(&server, &["--root", "/"]).read("a").refused("server-mismatch").says("roots");
    world
        .wrap(&server, &["--plugin", "files"])
        .read("a")
        .refused("server-mismatch")
        .says("plugins");
}

const MANIFEST: &str = ".countersign/manifest.cedar";

#[test]
fn a_manifest_is_a_ceiling_that_never_grants_or_waives() {
    let world = World::new();
    world.trust_policy(r#"forbid (principal, action, resource in Path::"$W/priv"); @consent("none") permit (principal, action, resource in Path::"$W/free");"#);
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let rules = r#"@consent("none") permit (principal, action, resource in Path::".");
        forbid (principal, action, resource in Path::"free/no");
        @consent("each-time") permit (principal, action, resource in Path::"free/ask");"#;
    world.file(MANIFEST, rules);
    agent.read("free/no").ran();

    Terminal::start(world.command(&["trust"]).current_dir(&world.work))
        .answering(&[crate::support::PASSPHRASE])
        .ok();
    agent.read("free/no").refused("manifest-forbids");
    agent.read("/etc/hostname").refused("manifest-forbids");
    agent.read("free/ask").asks("Signed each time");
    agent.read("free/a").ran();
    agent.read("a").pending();
    agent.read("priv/k").refused("policy-forbids");
}

#[test]
fn an_edited_or_missing_manifest_refuses_its_projects_calls() {
    let world = World::bare().init("reads-pass");
    let manifest = world.file(&format!("app/{MANIFEST}"), "permit (principal, action, resource);");
    world.sign(&["trust", "--project", &world.path("app")]).ok();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.read("app/a").ran();

    fs::write(&manifest, "permit (principal, action, resource); // edited").unwrap();
    agent.read("app/a").refused("manifest-changed");
    agent.call("search_files", json!({"path": ".", "pattern": "*"})).refused("manifest-changed");
    agent.read("other/a").ran();
    world.sign(&["trust"]).ok();
    agent.read("app/a").ran();

    fs::remove_file(&manifest).unwrap();
    agent.read("app/a").refused("manifest-changed");
    world.sign(&["trust"]).refused("manifest-changed");
    world.sign(&["trust", "--forget-project", &world.path("app")]).ok();
    agent.read("app/a").ran();
}

fn any_path() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(&["/a", "/b", "/ab"][..]), 0..3)
        .prop_map(|names| format!("/nowhere{}", names.concat()))
}

/// A rule without its first word.
fn any_scope() -> impl Strategy<Value = String> {
    let action = prop::sample::select(
        &["action", r#"action == Action::"read""#, r#"action == Action::"delete""#][..],
    );
    (action, any_path(), any_path(), 0..5).prop_map(|(action, path, other, shape)| match shape {
        0 => format!("(principal, {action}, resource);"),
        1 => format!(r#"(principal, {action}, resource == Path::"{path}");"#),
        2 => format!(r#"(principal, {action}, resource in Path::"{path}") unless {{ resource in Path::"{other}" }};"#),
        3 => format!(r#"(principal, {action}, resource) when {{ resource.path like "*/b" }};"#),
        _ => format!(r#"(principal, {action}, resource in Path::"{path}");"#),
    })
}

fn any_rule() -> impl Strategy<Value = String> {
    let heads = [
        "permit",
        "permit",
        r#"@consent("none") permit"#,
        r#"@consent("none") permit"#,
        r#"@consent("each-time") permit"#,
        "forbid",
    ];
    (prop::sample::select(heads.to_vec()), any_scope())
        .prop_map(|(head, scope)| format!("{head} {scope}\n"))
}

fn any_effect() -> impl Strategy<Value = Effect> {
    let (category, extent) =
        (prop::sample::select(Category::ALL), prop::sample::select(Extent::ALL));
    (category, any_path(), extent).prop_map(|(category, path, extent)| {
        Effect::new(category, Some(Resource::Path(path)), extent)
    })
}

fn judge(rules: String, effects: &[Effect]) -> Explanation {
    let snapshot = Snapshot {
        policies: BTreeMap::from([("p.cedar".to_owned(), rules)]),
        ..Snapshot::default()
    };
    let request = PolicyRequest {
        actor: "agent".into(),
        server: "fs".into(),
        tool: "t".into(),
        history: Default::default(),
        paths: PathContext::here(vec![]),
        who_can_narrow: WhoCanNarrow::Host,
    };
    let effects: Vec<_> = effects.iter().cloned().map(Into::into).collect();
    let call = Description {
        effects: &effects,
        unexplained: &[],
        bases: &[],
        has_input: false,
        made_by_session: &|_| false,
    };
    let policy = std::sync::Arc::new(Policy::load(&snapshot, "/no-state".as_ref()).unwrap());
    Explanation::of(policy.judge(request, &call).rulings)
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn one_more_forbid_never_allows_more(
        rules in prop::collection::vec(any_rule(), 1..6),
        forbid in any_scope(),
        effects in prop::collection::vec(any_effect(), 6),
    ) {
        let (before, after) = (judge(rules.concat(), &effects), judge(format!("{}forbid {forbid}", rules.concat()), &effects));
        for (before, after) in before.effects.iter().zip(&after.effects) {
            prop_assert!(after.verdict >= before.verdict, "{}", before.effect);
            let refused = after.verdict == countersign_gate::explain::Verdict::Refuse;
            prop_assert!(refused || before.grantable || !after.grantable, "{}", before.effect);
        }
    }
}
