//! A run's mounts are decided once, with no call, so they cannot follow facts or a session's history.

use serde_json::json;

use super::{ON_MAIN, OWN_DOMAIN};
use crate::support::assert_has;
use crate::support::run::Project;

#[test]
fn a_run_takes_a_rule_on_its_history_at_its_strictest_and_lists_the_rules_on_facts() {
    let Some(project) = Project::new("rules on facts in a run") else { return };
    let ledger = project.file("books/ledger.txt", "figures");
    project.file("notes.txt", "words");
    project.trust_policy(&format!(
        r#"{OWN_DOMAIN}
        @id("not-main") forbid (principal, action, resource) when {{ {ON_MAIN} }};
        forbid (principal, action, resource == Path::"{ledger}")
        unless {{ context.session.sites.isEmpty() }};
        @id("after-the-web") @consent("each-time")
        permit (principal, action == Action::"delete", resource)
        when {{ context.session.sites.contains("docs.rs") }};
        @id("few-after-a-secret") @limit("5/1h")
        permit (principal, action == Action::"create", resource) when {{ context.session.secret }};"#
    ));
    let plan = project.world.run(&["run", "--dry-run", "--json", "--", "true"]).json();
    assert_eq!(plan["rules_on_facts"], json!(["not-main (test.cedar:5)"]));

    let ran = project.run(&[], "echo more >> notes.txt && ! grep -q figures books/ledger.txt").ok();
    let terms = ran.err.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&terms, "nothing will ask under after-the-web");
    assert_has(&terms, "few-after-a-secret");
    assert_has(&terms, "has no facts for not-main");
}
