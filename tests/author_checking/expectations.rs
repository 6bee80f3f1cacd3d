//! Any one expectation makes a case.

use crate::support::{World, assert_has};

#[test]
fn a_case_with_a_single_expectation_is_run_and_can_fail() {
    let world = World::bare();
    let write = "tool = 'write'\narguments = { path = 'new', content = 'x' }";
    let read = "tool = 'read'\narguments = { path = 'a' }";
    let cases = [
        (write, "plan = '/w/new'", "plan = '/w/old'"),
        (read, "result = 'minutes'", "result = 'hours'"),
        (write, "grantable = true", "grantable = false"),
        (read, "left-out = []", "left-out = ['/w/a']"),
    ];
    let mut text = "roots = ['/w']\npaths.'/w/a' = { content = 'minutes' }\n".to_owned();
    for (call, right, wrong) in cases {
        text += &format!("[[case]]\nname = 'right'\n{call}\n{right}\n");
        text += &format!("[[case]]\nname = 'wrong'\n{call}\n{wrong}\n");
    }
    for wrong in ["fields.Colour = 'red'", "rule = 'no-such-rule'"] {
        text += &format!("[[case]]\nname = 'wrong'\n{write}\n{wrong}\n");
    }
    let file = world.file("cases.toml", &text);
    let shown =
        world.run(&["plugin", "test", "files", "--cases", &file]).refused("check-failed").out;
    assert_has(&shown, "4 cases passed, 6 failed");
    assert!(!shown.contains("FAILED right"), "{shown}");
}
