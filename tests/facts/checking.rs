//! Misspelt facts, in a rule and in a table.

use std::collections::BTreeSet;

use countersign_authoring::checking::BUNDLED_FACTS;

use super::{OWN_DOMAIN, TABLE};
use crate::support::{World, assert_has, assert_lacks};

fn rule_on(fact: &str) -> String {
    format!("forbid (principal, action, resource)\nwhen {{ context.facts.hasTag(\"{fact}\") }};\n")
}

#[test]
fn policy_check_knows_the_declared_facts_and_names_the_line_of_any_other() {
    let world = World::new();
    let check = |rules: &str, flags: &[&str]| {
        world.file("mine.cedar", &format!("\u{feff}// Rules\r\n{}", rules.replace('\n', "\r\n")));
        world.run(&[&["policy", "check", "--policies", "w"], flags].concat())
    };
    assert_has(&check(OWN_DOMAIN, &[]).ok().out, "0 warnings");
    let misspelt = check(&OWN_DOMAIN.replace("\"to\"", "\"too\""), &[]).refused("policy-invalid");
    assert_has(&misspelt.out, "mine.cedar:4: the rule reads the fact `too`");
    assert_has(&misspelt.out, "did you mean `to`?");

    // A fact of the author's own is known from a flag, from the cases or from the state directory.
    let (rule, table) = (rule_on("label"), world.file("office.toml", TABLE));
    assert_has(&check(&rule, &[]).refused("policy-invalid").err, "--plugin FILE");
    check(&rule, &["--plugin", &table]).ok();
    let cases = r#"version = 1
        servers.a.plugins = ["office.toml"]
        case = [{ name = "a", server = "a", tool = "put", verdict = "ask" }]"#;
    let cases = world.file("cases.toml", cases);
    check(&rule, &[]).ok();
    std::fs::remove_file(cases).unwrap();
    world.state_file("tables/office.toml", TABLE);
    check(&rule, &[]).ok();
    assert_has(&check(&rule_on("lable"), &[]).out, "did you mean `label`?");

    for (condition, advice) in [
        ("context.facts has to", "use `hasTag`"),
        (r#"context.facts.to == "a""#, "facts are tags"),
        (r#"context.facts.getTag("to") == "a""#, "needs a `hasTag`"),
        (r#"$HAS("to") && $GET("too") == "a""#, "`Facts`; each `getTag` needs a `hasTag`"),
        (r#"$HAS("to") && $GET("to") like "*@Example.com""#, "lower case"),
        (r#"$HAS("statement") && ["DELETE"].contains($GET("statement"))"#, "lower case"),
        (r#"$HAS("has-where") && $GET("has-where") == "no""#, r#""true" and "false""#),
        (r#"$HAS("has-where") && $GET("has-where") == false"#, "types Bool and String"),
        (r#"$HAS("has-where") && $GET("has-where") == true"#, "a fact is always a string"),
        (r#"$HAS("has-where") && $GET("has-where")"#, "a fact is always a string"),
        (r#"$HAS("branch") && $GET("branch") == "refs/heads/main""#, "short name"),
    ] {
        let condition = condition.replace("$HAS", "context.facts.hasTag");
        let condition = condition.replace("$GET", "context.facts.getTag");
        let rule = format!("forbid (principal, action, resource) when {{ {condition} }};");
        let found = check(&rule, &[]).out;
        assert_has(&found, advice);
        assert_has(&found, "mine.cedar:2");
        assert!(!found.contains("policy0") && !found.contains("__cedar"), "{found}");
    }
}

#[test]
fn trust_and_doctor_name_a_misspelling_in_a_rule_or_in_a_table() {
    let world = World::new();
    world.state_file("tables/office.toml", &TABLE.replace("{ to =", "{ To ="));
    let refused = world.sign(&["trust"]).refused("config-invalid").err;
    assert_has(&refused, "tables/office.toml: tool `send`");
    assert_has(&refused, "(line 6)");

    world.state_file("tables/office.toml", &TABLE.replace("{ to =", "{ too ="));
    let rules = [OWN_DOMAIN, &rule_on("label"), &rule_on("brunch")].concat();
    world.state_file("policies/mine.cedar", &rules);
    for shown in [world.run(&["doctor"]).out, world.sign(&["trust"]).ok().err] {
        let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_has(&shown, "`brunch` at mine.cedar:7");
        assert_has(&shown, "did you mean `branch`?");
        assert_has(&shown, "reads the fact `to`, but tables/office.toml:6 declares `too`");
        assert_lacks(&shown, "the fact `label`");
    }
    assert_has(&world.run(&["plugin", "inspect", "office"]).ok().out, "branch, label, schema, too");
}

#[test]
fn the_list_of_bundled_facts_is_what_the_bundled_plugins_declare() {
    let world = World::new();
    let mut declared = BTreeSet::new();
    for plugin in world.list(&["plugin", "list"]) {
        let name = plugin["name"].as_str().unwrap();
        let facts = world.run(&["plugin", "inspect", name, "--json"]).json()["facts"].take();
        declared.extend(serde_json::from_value::<Vec<String>>(facts).unwrap());
    }
    assert_eq!(Vec::from_iter(declared), BUNDLED_FACTS);
}

#[test]
fn a_plugin_that_stops_giving_a_fact_makes_its_calls_easier() {
    let world = World::new();
    let (with, without) =
        (TABLE, TABLE.replace("facts = { to = [\"to\", \"cc\"] }", "arguments = [\"to\"]"));
    let (with, without) =
        (world.file("a/office.toml", with), world.file("b/office.toml", &without));
    let cases = r#"version = 1
        case = [{ name = "a", tool = "send", arguments = { to = "a@example.com" }, verdict = "ask" }]"#;
    let cases = world.file("cases.toml", cases);
    let diff = |old: &str, new: &str| world.run(&["plugin", "diff", old, new, "--cases", &cases]);
    assert_has(&diff(&with, &without).refused("check-failed").out, "[to=a@example.com]");
    assert_has(&diff(&without, &with).ok().out, "0 calls easier");
}
