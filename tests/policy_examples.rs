//! The example policies, and the facts that they rest on.

mod branches;

use std::fs;

use serde_json::json;

use crate::support::{World, assert_has};

/// Each has one file of rules with the folder's name, and says whether it has a scenario.
const EXAMPLES: [(&str, bool); 6] = [
    ("never-read-secrets", true),
    ("mail-stays-inside", false),
    ("protect-main", true),
    ("sql-needs-where", false),
    ("ask-after-the-web", true),
    ("limit-deletes", true),
];

pub fn example(path: &str) -> String {
    World::repository().join("policies/examples").join(path).to_string_lossy().into_owned()
}

#[test]
fn each_example_is_clean_and_its_cases_reach_all_of_its_rules() {
    let world = World::new();
    for (name, has_scenario) in EXAMPLES {
        let folder = example(name);
        let checked = world.run(&["policy", "check", "--policies", &folder, "--json"]).ok().json();
        assert_eq!(checked["warnings"], json!([]), "{name}");
        let tested = world.run(&["policy", "test", "--policies", &folder, "--all-rules"]).ok();
        let cases = fs::read_to_string(format!("{folder}/cases.toml")).unwrap();
        assert_has(&tested.out, &format!("{} cases passed", cases.matches("[[case]]").count()));
        if has_scenario {
            assert_has(&world.run(&["test", &folder]).ok().out, "1 scenario passed");
        }
    }
}

#[test]
fn last_weeks_calls_show_what_a_changed_policy_makes_easier_and_harder() {
    let [old, new, log] =
        ["old", "new", "last-week.jsonl"].map(|it| example(&format!("replay-last-week/{it}")));
    let world = World::bare();
    let shown = world.run(&["policy", "diff", &old, &new, "--audit", &log]).refused("check-failed");
    let guide = fs::read_to_string(World::repository().join("docs/policy-examples.md")).unwrap();
    assert_has(&guide, &shown.out);
    assert_has(
        &world.run(&["policy", "diff", &old, &old, "--audit", &log]).ok().out,
        "0 calls easier, 0 harder",
    );
}

#[test]
fn a_rule_on_a_git_command_sees_the_branch_that_it_changes() {
    let world = World::new();
    world.file(".git/HEAD", "ref: refs/heads/main\n");
    World::finish(world.program("git").arg("init").current_dir(&world.work)).ok();
    world.trust_policy(
        r#"forbid (principal, action, resource in Command::"git commit")
           unless { context.facts.hasTag("branch") && context.facts.getTag("branch") like "agent/*" };"#,
    );
    let said = |command: &str| world.hook("Bash", json!({ "command": command })).err;
    assert_has(&said("git branch agent/a && git commit -m x"), "(policy-forbids)");
    assert_has(
        &said("git status && git switch -c agent/a && git commit -m x"),
        "waiting for a person",
    );
}
