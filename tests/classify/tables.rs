//! The table file, which the person edits and `trust` signs.

use super::*;

#[test]
fn an_edit_has_no_force_until_it_is_trusted_and_classifying_neither_signs_nor_loses_it() {
    let mut tracker = Tracker::new("reads-pass");
    tracker.classify("get_ticket=read close_ticket=update").ok();
    let table = fs::read_to_string(tracker.table()).unwrap();
    let edited = table.replace("\"read\"\n", "\"read\" # mine\neach-time = \"I say so\"\n")
        + "\n# by hand\n[tools.frobnicate]\ncategory = \"read\"\nitem = [\"id\"]\n";
    fs::write(tracker.table(), format!("\u{feff}{}", edited.replace('\n', "\r\n"))).unwrap();
    tracker.world.state_file("policies/test.cedar", "forbid (principal, action, resource);");
    tracker.classify("delete_ticket=delete close_ticket=share").ok();
    tracker.agent.call("get_ticket", ticket("1")).ran();
    tracker.agent.call("frobnicate", ticket("1")).asks("no plugin");
    let table = fs::read_to_string(tracker.table()).unwrap();
    for kept in ["# mine", "I say so", "# by hand", "# category = \"update\""] {
        assert_has(&table, kept);
    }

    fs::remove_file(tracker.world.home.join("policies/test.cedar")).unwrap();
    let shown = tracker.world.sign(&["trust"]).ok().out;
    assert_has(&shown, "+ each-time = \"I say so\"");
    assert_lacks(&shown, "delete_ticket");
    tracker.agent.call("get_ticket", ticket("1")).asks("I say so");
    tracker.agent.call("frobnicate", ticket("1")).ran();
    assert_has(&tracker.world.sign(&["trust"]).ok().out, "Nothing has changed");

    // The entry by hand is pinned too, and a new description does not cost the other its edit.
    let mut tools = Tracker::tools();
    tools.as_array_mut().unwrap().iter_mut().for_each(|it| it["description"] = json!("New."));
    tracker.restart_with(tools);
    tracker.agent.call("frobnicate", ticket("1")).asks("definition has changed");
    tracker.classify("get_ticket=read").ok();
    assert_lacks(tracker.agent.call("get_ticket", ticket("2")).says("I say so").text(), "changed");

    fs::remove_file(tracker.table()).unwrap();
    tracker.world.sign(&["trust"]).ok();
    tracker.agent.call("get_ticket", ticket("3")).asks("no plugin");
}

#[test]
fn a_table_with_a_mistake_is_named_and_left_as_it_is() {
    let mut tracker = Tracker::new("reads-pass");
    tracker.classify("get_ticket=read").ok();
    let table = fs::read_to_string(tracker.table()).unwrap();
    fs::write(tracker.table(), table.replace("under", "udner")).unwrap();
    assert_has(&tracker.world.sign(&["trust"]).refused("config-invalid").err, "udner");
    fs::write(tracker.table(), "[tools").unwrap();
    assert_has(&tracker.classify("frobnicate=read").refused("config-invalid").err, ".toml:1");
    assert_eq!(fs::read_to_string(tracker.table()).unwrap(), "[tools");
    tracker.agent.call("get_ticket", ticket("1")).ran();
    tracker.agent.call("frobnicate", ticket("1")).pending();
}
