//! `plugin diff` and `policy diff`.

use std::fs;

use serde_json::{Value, json};

use super::{findings, source};
use crate::support::{Ran, World, assert_has};

const CASES: &str = r#"
roots = ["/w"]
[[case]]
name = "it"
tool = "act"
arguments = { file = "a", other = "b" }
verdict = "ask"
"#;

/// `easier`, `harder` or `unchanged`, with the reasons. Only `easier` fails.
#[track_caller]
fn direction(ran: Ran) -> (&'static str, Value) {
    let mut comparison = findings(&ran);
    let way = ["easier", "harder"].into_iter().find(|way| comparison[way] != json!([]));
    drop(if way == Some("easier") { ran.refused("check-failed") } else { ran.ok() });
    way.map_or(("unchanged", Value::Null), |way| (way, comparison[way][0]["why"].take()))
}

/// Compares two entries for one tool in a table for `rules`.
fn tables(old: &str, new: &str, policies: &str) -> (&'static str, Value) {
    let world = World::bare();
    world.file("cases.toml", CASES);
    let table = |name, entry| {
        world.file(name, &format!("tools.act = {{ arguments = [\"file\", \"other\"], {entry} }}"))
    };
    let (old, new) = (table("old.toml", old), table("new.toml", new));
    direction(world.run(&["plugin", "diff", &old, &new, "--policies", policies, "--json"]))
}

const READ: &str = r#"category = "read", path = "file""#;
const UPDATE: &str = r#"category = "update", path = "file""#;

#[test]
fn a_plugin_that_marks_or_adds_an_effect_is_harder_and_the_way_back_is_easier() {
    let changes = [
        ("each-time = true", "no longer grantable: read /w/a", "newly grantable: read /w/a"),
        (
            r#"also = [{ category = "share" }]"#,
            "effect added: share",
            "effect dropped or changed: share",
        ),
    ];
    for (more, harder, easier) in changes {
        let stricter = format!("{READ}, {more}");
        assert_eq!(tables(READ, &stricter, "strict"), ("harder", json!([harder])));
        assert_eq!(tables(&stricter, READ, "strict"), ("easier", json!([easier])));
    }
    assert_eq!(tables(READ, READ, "strict").0, "unchanged");
}

#[test]
fn a_changed_effect_is_easier_unless_its_call_is_treated_more_strictly() {
    let dropped = ("easier", json!(["effect dropped or changed: read /w/a"]));
    let elsewhere = READ.replace("file", "other");
    for changed in [UPDATE, &elsewhere, &format!("{READ}, subtree = true")] {
        assert_eq!(tables(READ, changed, "strict"), dropped, "{changed}");
    }
    for (changed, policies, first_reason) in [
        (UPDATE, "read-only", "allow became refuse"),
        (UPDATE, "reads-pass", "allow became ask"),
        ("category = \"unknown\"", "strict", "effect added: unknown"),
    ] {
        let (way, why) = tables(READ, changed, policies);
        assert_eq!((way, &why[0]), ("harder", &json!(first_reason)));
        assert_eq!(why.as_array().unwrap().last(), Some(&dropped.1[0]));
    }
    assert_eq!(tables(UPDATE, READ, "read-only").1[0], "refuse became allow");
}

#[test]
fn a_lost_mark_is_easier_even_where_this_policy_hides_it() {
    let marked = format!("{UPDATE}, each-time = true");
    assert_eq!(tables(&marked, UPDATE, "read-only").1, json!(["newly grantable: update /w/a"]));
}

#[test]
fn a_call_that_a_plugin_stops_refusing_is_easier() {
    let world = World::bare();
    let cases = world.file("c.toml", &CASES.replace("\"act\"", "\"git_status\""));
    let diff =
        |old, new| direction(world.run(&["plugin", "diff", old, new, "--cases", &cases, "--json"]));
    assert_eq!(diff("git", "memory"), ("easier", json!(["refuse became ask"])));
    assert_eq!(diff("memory", "git"), ("harder", json!(["ask became refuse"])));
}

#[test]
fn a_replacement_is_held_against_the_bundled_plugins_cases_with_its_resolver() {
    let world = World::bare();
    let copy = world.path("mine.wasm");
    fs::copy(source("plugins/dist/fs.wasm"), &copy).unwrap();
    assert_has(&world.run(&["plugin", "diff", "fs", &copy]).ok().out, "0 calls easier, 0 harder");

    let table = world.file("t.toml", "tools.read_file = { category = \"read\", path = \"path\" }");
    let shown = world.run(&["plugin", "diff", "fs", &table]).refused("check-failed").out;
    // The table does not know the tool, so its calls ask each time, and a malformed one is no longer refused.
    assert_has(&shown, "HARDER write_file: ");
    assert_has(&shown, "    refuse became ask\n");
    assert!(!shown.contains("a path that leaves the first root"), "{shown}");
}

#[test]
fn the_tools_and_arguments_of_either_side_that_no_case_covers_are_listed() {
    let world = World::bare();
    world.file("cases.toml", CASES);
    let act = "tools.act = { category = \"read\", arguments = [\"file\", \"other\", \"force\"] }";
    let old = world.file("old.toml", &format!("{act}\ntools.gone.category = \"read\""));
    let new = world.file("new.toml", &format!("{act}\ntools.fresh.category = \"read\""));
    let shown = world.run(&["plugin", "diff", &old, &new]).ok().out;
    assert_has(&shown, "  tool fresh\n  tool gone\n  argument force of act\n");
}

const PERMIT: &str = "permit (principal, action, resource);\n";
const MOVE: &str = r#"
roots = ["/w"]
[[case]]
name = "a move"
server = "fs"
tool = "move_file"
arguments = { source = "a", destination = "b" }
verdict = "ask"
"#;

fn policies(old: &str, new: &str) -> (&'static str, Value) {
    let world = World::bare();
    world.file("old/p.cedar", &format!("{PERMIT}{old}"));
    world.file("new/p.cedar", &format!("{PERMIT}{new}"));
    world.file("new/cases.toml", MOVE);
    direction(world.run(&["policy", "diff", "w/old", "w/new", "--json"]))
}

#[test]
fn a_policy_is_easier_by_a_weaker_verdict_or_by_what_it_lets_be_granted_or_waived() {
    let deletes = "(principal, action == Action::\"delete\", resource);";
    let (forbid, insist) =
        (format!("forbid {deletes}"), format!("@consent(\"each-time\") permit {deletes}"));
    let (waive, waive_all) =
        (format!("@consent(\"none\") permit {deletes}"), format!("@consent(\"none\") {PERMIT}"));
    let steps = [
        (&*forbid, &*insist, "refuse became ask", "ask became refuse"),
        (&insist, "", "newly grantable: delete /w/a", "no longer grantable: delete /w/a"),
        ("", &waive, "no longer asked about: delete /w/a", "now asked about: delete /w/a"),
        (&waive, &waive_all, "ask became allow", "allow became ask"),
    ];
    for (stricter, looser, easier, harder) in steps {
        assert_eq!(policies(stricter, looser), ("easier", json!([easier])));
        assert_eq!(policies(looser, stricter), ("harder", json!([harder])));
    }
    assert_eq!(policies(&forbid, &format!("{forbid}{waive}")).0, "unchanged");
}

#[test]
fn deleting_a_case_along_with_its_rule_hides_nothing() {
    let world = World::bare();
    world.file(
        "old/p.cedar",
        &format!("{PERMIT}forbid (principal, action, resource in Path::\"/w/a\");"),
    );
    world.file("old/cases.toml", MOVE);
    world.file("new/p.cedar", PERMIT);
    world.file("new/cases.toml", &MOVE.replace("\"a\"", "\"c\""));
    let shown = world.run(&["policy", "diff", "w/old", "w/new"]).refused("check-failed").out;
    assert_has(&shown, "EASIER move_file: a move (w/old/cases.toml:3)");
    assert_has(&shown, "No case covers these, of server fs:\n  tool create_directory");
    assert_eq!(shown.matches("\n  tool ").count(), 3, "{shown}");
    assert_has(&shown, " more, which `--json` lists");
}

#[test]
fn edits_can_be_compared_with_the_policy_in_force_and_a_shared_call_counts_once() {
    let world = World::new();
    world.state_file("policies/more.cedar", &format!("@consent(\"none\") {PERMIT}"));
    world.state_file("policies/cases.toml", MOVE);
    let edited = world.home.join("policies");
    let diff = world.run(&["policy", "diff", "trusted", edited.to_str().unwrap(), "--json"]);
    assert_eq!(direction(diff), ("easier", json!(["ask became allow"])));

    let presets = world.run(&["policy", "diff", "reads-pass", "strict"]).ok();
    assert_has(&presets.out, "0 calls easier, 5 harder, 8 unchanged.");
}

#[test]
fn a_path_that_a_search_no_longer_leaves_out_makes_it_easier() {
    for (server, tool, argument) in
        [("fs", "search_files", "pattern"), ("files", "search", "query")]
    {
        let world = World::bare();
        let case = format!(
            "roots = ['/w']\npaths.'/w/keys/a' = 'file'\n[[case]]\nname = 'a search'\nserver = '{server}'\n\
             tool = '{tool}'\narguments = {{ path = '.', {argument} = 'a' }}\nverdict = 'ask'\nleft-out = ['/w/keys']"
        );
        world.file(
            "old/p.cedar",
            &format!("{PERMIT}forbid (principal, action, resource in Path::\"/w/keys\");"),
        );
        world.file("new/p.cedar", PERMIT);
        world.file("old/cases.toml", &case);
        world.file("new/cases.toml", &case);
        world.run(&["policy", "test", "--policies", "w/old"]).ok();
        assert_has(
            &world.run(&["policy", "test", "--policies", "w/new"]).refused("check-failed").out,
            "- left out: /w/keys",
        );
        let diff = world.run(&["policy", "diff", "w/old", "w/new", "--json"]);
        assert_eq!(direction(diff), ("easier", json!(["no longer left out: /w/keys"])));
    }
}
