//! `policy check` and `policy test`, with the presets and the examples.

use std::fs;

use serde_json::{Value, json};

use super::{findings, saved_on_windows, source};
use crate::support::{Ran, World, assert_has};

const PERMIT: &str = "permit (principal, action, resource);\n";

fn check(rules: &str) -> Value {
    let world = World::bare();
    world.file("p.cedar", rules);
    world.run(&["policy", "check", "--policies", "w", "--json"]).json()
}

fn test(rules: &str, cases: &str) -> Ran {
    let world = World::bare();
    world.file("règles.cedar", rules);
    world.file("cases.toml", cases);
    world.file("tracker.toml", "tools.close = { category = \"update\", item = [\"id\"] }");
    world.run(&["policy", "test", "--policies", "w"])
}

#[test]
fn every_preset_and_example_is_clean_and_passes_all_of_its_cases() {
    let world = World::bare();
    let presets = ["strict", "reads-pass", "read-only"]
        .map(|name| (name.to_owned(), source(&format!("policies/presets/{name}.toml"))));
    let examples = ["coding-project", "read-only-analyst", "mail-assistant"]
        .map(|name| source(&format!("policies/examples/{name}")))
        .map(|folder| (folder.clone(), format!("{folder}/cases.toml")));
    for (policies, cases) in presets.into_iter().chain(examples) {
        let run = |verb| world.run(&["policy", verb, "--policies", &policies, "--json"]);
        assert_eq!(run("check").json()["warnings"], json!([]), "{policies}");
        let trial = findings(&run("test"));
        assert_eq!(trial["failed"], json!([]), "{policies}");
        assert_eq!(trial["passed"], fs::read_to_string(cases).unwrap().matches("[[case]]").count());
    }
    assert!(!world.home.exists());
}

#[test]
fn each_files_mistake_is_given_with_its_line_and_a_suggestion() {
    let world = World::bare();
    world.file(
        "a.cedar",
        &format!("{PERMIT}\npermit (principal, action == Action::\"raed\", resource);"),
    );
    world.file("b.cedar", "permit (principal, action, resource)\nwhen { context.tol == \"x\" };");
    world.file("c.cedar", &format!("@consnet(\"each-time\")\n{PERMIT}"));
    let shown = world.run(&["policy", "check", "--policies", "w"]).refused("policy-invalid").out;
    let expected = [
        ("a.cedar:3:", "Action::\"read\""),
        ("b.cedar:2:", "`tool`"),
        ("c.cedar:1:", "`@consent`"),
    ];
    assert_eq!(shown.lines().count(), 3, "{shown}");
    for (line, (place, suggestion)) in shown.lines().zip(expected) {
        assert_has(line, &format!("error: {place}"));
        assert_has(line.split_once("did you mean").unwrap().1, suggestion);
    }
}

#[test]
fn with_no_folder_given_the_edits_that_are_not_yet_trusted_are_checked() {
    assert_has(
        &World::bare().run(&["policy", "check"]).refused("not-initialized").err,
        "--policies",
    );
    let world = World::new();
    world.run(&["policy", "check"]).ok();
    world.state_file("policies/new.cedar", "permit (principal, action");
    assert_has(&world.run(&["policy", "check"]).refused("policy-invalid").out, "new.cedar:1:");
    world.run(&["policy", "check", "--policies", "trusted"]).ok();
    assert_has(
        &world.run(&["policy", "check", "--policies", "w"]).refused("policy-invalid").err,
        "no `.cedar`",
    );
    let file = world.file("one.cedar", "permit (principal, action, resource);");
    for words in [["check", "--policies"], ["diff", "strict"]] {
        let refused = world.run(&["policy", words[0], words[1], &file]).refused("policy-invalid");
        assert_has(&refused.err, "one.cedar is a file. Give the folder");
    }
}

#[test]
fn a_folder_of_policies_is_not_mistaken_for_the_preset_of_its_name() {
    let world = World::bare();
    let rules = || {
        let mut command = world.command(&["policy", "check", "--policies", "strict", "--json"]);
        World::finish(command.current_dir(&world.work)).json()["rules"].take()
    };
    world.file("strict/notes.md", "");
    assert_eq!(rules(), 1);
    world.file("strict/mine.cedar", &PERMIT.repeat(2));
    assert_eq!(rules(), 2);
}

#[test]
fn a_rule_that_can_never_match_is_warned_of_and_its_sound_twin_is_not() {
    let rules = [
        (
            "(principal, action, resource is Path) when { resource is % }",
            "Item",
            "Path",
            "no call meets",
        ),
        ("(principal, action, resource in Path::\"/srv%\")", "/*", "", "`*` is only a star"),
        (
            "(principal, action, resource) when { resource.name == \"%\" }",
            "a/b",
            "b",
            "`resource.path`",
        ),
        (
            "(principal, action, resource) when { resource.path like \"%\" }",
            ".env*",
            "*/.env*",
            "`*/`",
        ),
        ("(principal == Agent::\"%\", action, resource)", "Claude Code", "claude-code", "no agent"),
        (
            "(principal, action, resource in Item::\"%/default\")",
            "githbu",
            "tracker",
            "mean `github`",
        ),
        (
            "(principal, action, resource in Item::\"%me@example.com\")",
            "",
            "workspace/",
            "SERVER/ACCOUNT",
        ),
        (
            "(principal, action, resource) when { context.server == \"%\" }",
            "memroy",
            "memory",
            "mean `memory`",
        ),
        (
            "(principal, action, resource) when { [\"%\"].contains(context.tool) }",
            "git_comit",
            "deploy",
            "mean `git_commit`",
        ),
    ];
    for (rule, dead, sound, advice) in rules {
        let both =
            format!("forbid {};\nforbid {};", rule.replace('%', dead), rule.replace('%', sound));
        let warnings = check(&both)["warnings"].take();
        assert_eq!(warnings.as_array().unwrap().len(), 1, "{both}: {warnings}");
        assert_eq!(warnings[0]["rule"], "p.cedar:1");
        assert_has(warnings[0]["detail"].as_str().unwrap(), advice);
    }
}

#[test]
fn a_permit_that_a_forbid_wholly_overrides_is_warned_of() {
    let forbid = "forbid (principal, action == Action::\"read\", resource in Path::\"/srv/a\");";
    let warnings = |action: &str, path: &str| {
        let permit = format!("permit (principal, action{action}, resource in Path::\"{path}\");");
        check(&format!("{forbid}\n{permit}"))["warnings"].take()
    };
    assert_eq!(warnings(" == Action::\"read\"", "/srv/a/public")[0]["rule"], "p.cedar:2");
    assert_eq!(warnings(" == Action::\"read\"", "/srv/ab"), json!([]));
    assert_eq!(warnings("", "/srv/a/public"), json!([]));
}

#[test]
fn a_trusted_tables_tools_are_known_to_the_check() {
    let world = World::bare();
    let config = r#"
        [servers.docs]
        command = ["docs-server"]
        plugins = ["rules"]
        settings.rules.tools.publish = { category = "share" }"#;
    world.state_file("config.toml", config);
    let world = world.init("strict");
    let rule = "forbid (principal, action, resource) when { context.tool == \"pubilsh\" };";
    world.state_file("policies/p.cedar", rule);
    assert_has(&world.run(&["policy", "check"]).ok().out, "did you mean `publish`?");
}

const RULES: &str = r#"// Les clés restent à la maison.
@id("clés")
forbid (principal, action, resource in Path::"~/clés");
permit (principal, action, resource);
"#;
const CASES: &str = r#"[[case]]
name = "keys"
server = "fs"
tool = "read_file"
arguments = { path = "~/clés/id" }
verdict = "refuse"
grantable = false
rule = "clés"
"#;

#[test]
fn a_verdict_its_rule_and_its_grantability_are_each_checked() {
    assert!(test(RULES, CASES).ok().out.ends_with("1 case passed.\n"));
    let failures = [
        ("\"refuse\"", "\"allow\"", "  - verdict: allow\n  + verdict: refuse\n"),
        ("false", "true", "  - grantable: true\n  + grantable: false\n"),
        ("rule = \"clés\"", "rule = \"clé\"", "  - rule: clé\n  + rule: clés (règles.cedar:2)\n"),
        // A mistake in the call is refused too, but that is not the policy's doing.
        ("path =", "pth =", "  + invalid: `path` is missing"),
    ];
    for (right, wrong, diff) in failures {
        assert_has(&test(RULES, &CASES.replace(right, wrong)).refused("check-failed").out, diff);
    }
}

#[test]
fn policies_and_cases_saved_on_windows_work_as_clean_ones_do() {
    test(&saved_on_windows(RULES), &saved_on_windows(CASES)).ok();
}

#[test]
fn a_rule_that_names_a_link_is_read_on_the_cases_disk() {
    let rules = "permit (principal, action, resource in Path::\"/srv/current\");";
    let case = CASES.replace("~/clés/id", "/srv/v2/a").replace("refuse", "ask");
    let case = &case[..case.find("grantable").unwrap()];
    test(rules, &format!("paths = {{ \"/srv/current\" = {{ link = \"v2\" }} }}\n{case}")).ok();
    test(rules, case).refused("check-failed");
}

#[test]
fn a_server_is_described_as_in_the_configuration_and_an_unknown_one_is_an_error() {
    let rules =
        "@consent(\"none\") permit (principal, action, resource in Item::\"desk/default/7\");";
    let case = "[[case]]\nname = \"it\"\nserver = \"desk\"\ntool = \"close\"\narguments.id = 7\nverdict = \"allow\"";
    let server = "[servers.desk]\nplugins = [\"rules\"]\nsettings.rules = \"tracker.toml\"\n";
    test(rules, &format!("{server}{case}")).ok();
    let mistakes = [
        (case.to_owned(), "`[servers.desk]`"),
        (case.replace("server = \"desk\"", ""), "needs a `server`"),
        (server.replace("plugins", "plugin") + case, "unknown field `plugin`"),
        (server.replace("settings.rules", "settings.rule") + case, "settings for `rule`"),
    ];
    for (cases, message) in mistakes {
        assert_has(&test(rules, &cases).refused("config-invalid").err, message);
    }
}
