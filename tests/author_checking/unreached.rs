//! The rules that no case of `policy test` reaches.

use serde_json::json;

use crate::support::{World, assert_has};

const RULES: &str = r#"@id("all") permit (principal, action, resource);
@id("prod") @consent("each-time") permit (principal, action, resource in Path::"/w/prod");
@id("left-out") forbid (principal, action, resource in Path::"/w/src/keys");
@id("elsewhere") forbid (principal, action, resource in Path::"/srv");
@id("no-sharing") forbid (principal, action == Action::"share", resource);
@id("other-agent") forbid (principal == Agent::"other", action, resource);
"#;
const CASES: &str = r#"
server = "fs"
roots = ["/w"]
paths."/w/src/keys/a" = "file"

[[case]]
name = "a search leaves the keys out"
tool = "search_files"
arguments = { path = "src", pattern = "a" }
left-out = ["/w/src/keys"]

[[case]]
name = "production is signed for"
tool = "read_text_file"
arguments = { path = "prod/a" }
rule = "prod"
"#;

#[test]
fn rules_that_match_no_case_are_listed_and_fail_the_test_on_request() {
    let world = World::bare();
    world.file("p.cedar", RULES);
    world.file("cases.toml", CASES);
    let test =
        |flags: &[&str]| world.run(&[&["policy", "test", "--policies", "w"], flags].concat());
    let unreached = ["elsewhere (p.cedar:4)", "no-sharing (p.cedar:5)", "other-agent (p.cedar:6)"];
    assert_eq!(test(&["--json"]).json()["unreached"], json!(unreached));
    let failed = test(&["--all-rules"]).refused("check-failed");
    assert_has(&failed.out, "No case reaches 3 rules:\n  elsewhere (p.cedar:4)\n");
    assert_has(&failed.err, "`other-agent (p.cedar:6)`");

    world.file("p.cedar", &RULES[..RULES.find("@id(\"elsewhere").unwrap()]);
    assert_eq!(test(&["--all-rules"]).ok().out, "2 cases passed.\n");
}
