//! Loosened rules that no case shows, and recording a change as reviewed.

use std::fs;

use serde_json::{Value, json};

use super::{findings, saved_on_windows};
use crate::support::{Ran, World, assert_has};

const PERMIT: &str = "permit (principal, action, resource);\n";
/// It loads no plugin, and no rule below is about its site.
const UNRELATED_CASE: &str = "[[case]]\nname = 'it'\nserver = 'run'\ntool = 'connect'\n\
    arguments.site = 'docs.rs'\nverdict = 'ask'";

fn diff(world: &World, old: &str, new: &str, flags: &[&str]) -> Ran {
    world.file("old/p.cedar", old);
    world.file("new/p.cedar", new);
    world.file("new/cases.toml", UNRELATED_CASE);
    world.run(&[&["policy", "diff", "w/old", "w/new"], flags].concat())
}

#[test]
fn deleting_forbids_that_no_case_reaches_fails_and_names_each() {
    let forbids = "@id(\"no-keys\") forbid (principal, action, resource in Path::\"/w/keys\");\n\
        forbid (principal, action == Action::\"share\", resource);\n";
    let ran = diff(&World::bare(), &format!("{forbids}{PERMIT}"), PERMIT, &[]);
    let Ran { out, err, .. } = ran.refused("check-failed");
    assert_has(&out, "0 calls easier, 0 harder, 1 unchanged. 2 rules loosened.");
    for name in ["`no-keys (p.cedar:1)`", "`p.cedar:2`"] {
        assert_has(&out, &format!("EASIER rule: the forbid {name} is gone"));
        assert_has(&err, name);
    }
}

#[test]
fn every_kind_of_loosening_fails_and_its_reverse_passes() {
    let world = World::bare();
    let read = |head: &str, rest: &str| {
        format!("{head} (principal, action == Action::\"read\", resource{rest};")
    };
    let (insist, waive) = ("@consent(\"each-time\") permit", "@consent(\"none\") permit");
    let (wide, narrow) = (" in Path::\"/w\")", " in Path::\"/w/a\")");
    let named = |pattern| read("forbid", &format!(") when {{ resource.name like \"{pattern}\" }}"));
    let tools = |list| read("forbid", &format!(") when {{ [{list}].contains(context.tool) }}"));
    let unless = " in Path::\"/w\") unless { principal == Agent::\"a\" }";
    let both = "forbid (principal, action in [Action::\"read\", Action::\"update\"], resource);";
    let limit = |rate| format!("@limit(\"{rate}\") permit");
    let steps = [
        (read("forbid", wide), read("forbid", narrow), "forbid-removed"),
        (read("forbid", wide), read("forbid", unless), "forbid-removed"),
        (read("forbid", wide), read(insist, wide), "forbid-removed"),
        (both.to_owned(), read("forbid", ")"), "forbid-removed"),
        (named("*.pem"), named("key*.pem"), "forbid-removed"),
        (tools("\"a\", \"b\""), tools("\"b\""), "forbid-removed"),
        (read(insist, wide), String::new(), "each-time-removed"),
        (read(&limit("2/1h"), wide), read("permit", wide), "limit-removed"),
        (read(&limit("2/1h"), wide), read(&limit("3/1h"), wide), "limit-removed"),
        (read(&limit("2/1h"), wide), read(&limit("2/1m"), wide), "limit-removed"),
        (read("permit", narrow), read("permit", wide), "permit-added"),
        (read("permit", unless), read("permit", wide), "permit-added"),
        (read("permit", wide), read(waive, wide), "waiver-added"),
        (read("permit", wide), read("@lift(\"secret\") permit", narrow), "lift-added"),
    ];
    for (strict, loose, change) in steps {
        let found = findings(&diff(&world, &strict, &loose, &["--json"]).refused("check-failed"));
        assert_eq!(found["loosened_rules"], json!([{ "rule": "p.cedar:1", "change": change }]));
        if change != "lift-added" {
            diff(&world, &loose, &strict, &[]).ok();
        }
    }

    let split = format!(
        "// Moved, renamed and split.\n@id(\"a\") {}\n\
         forbid (principal, action, resource) when {{ action == Action::\"update\" }};",
        read("forbid", ")")
    );
    diff(&world, both, &split, &[]).ok();
}

#[test]
fn an_accepted_rule_change_passes_until_the_rules_change_again() {
    let world = World::bare();
    let forbid =
        |path| format!("forbid (principal, action, resource in Path::\"{path}\");{PERMIT}");
    let (old, narrower) = (forbid("/w"), forbid("/w/a"));
    diff(&world, &old, &narrower, &[]).refused("check-failed");
    diff(&world, &old, &narrower, &["--accept"]).ok();
    let file = world.path("new/accepted-changes.toml");
    fs::write(&file, saved_on_windows(&fs::read_to_string(&file).unwrap())).unwrap();
    let shown = diff(&world, &old, &format!("// A comment.\n{narrower}"), &[]).ok().out;
    assert_has(&shown, "ACCEPTED rule: the forbid `p.cedar:1`");
    diff(&world, &old, PERMIT, &[]).refused("check-failed");

    fs::write(&file, "version = 1\n[[rules]]").unwrap();
    let mistake = diff(&world, &old, &narrower, &[]).refused("config-invalid").err;
    assert_has(&mistake, "accepted-changes.toml:2");
}

#[test]
fn a_plugin_change_that_policy_now_refuses_is_harder_and_the_way_back_can_be_accepted() {
    let world = World::bare();
    let forbid = "forbid (principal, action == Action::\"delete\", resource);";
    world.file("policies/p.cedar", &format!("{PERMIT}{forbid}"));
    let case = "name = 'it'\ntool = 'act'\narguments.file = 'a'\nverdict = 'ask'";
    world.file("cases.toml", &format!("roots = ['/w']\n[[case]]\n{case}"));
    let diff = |old: &str, new: &str, flags: &[&str]| {
        let [old, new] = [("old.toml", old), ("new.toml", new)].map(|(name, category)| {
            world.file(name, &format!("tools.act = {{ category = '{category}', path = 'file' }}"))
        });
        let words = ["plugin", "diff", &old, &new, "--policies", "w/policies", "--json"];
        world.run(&[&words, flags].concat())
    };
    let first_reason = |found: Value, way: &str| found[way][0]["why"][0].clone();
    assert_eq!(first_reason(diff("update", "delete", &[]).json(), "harder"), "ask became refuse");

    assert_has(&diff("delete", "update", &[]).refused("check-failed").err, "`--accept`");
    diff("delete", "update", &["--accept"]).ok();
    assert_eq!(first_reason(diff("delete", "update", &[]).json(), "accepted"), "refuse became ask");
    diff("delete", "read", &[]).refused("check-failed");
}
