//! Plans of several requests: all are shown, each has a receipt, and none that ran is sent again.

use std::sync::mpsc;

use serde_json::{Value, json};

use super::gitea::{Gitea, Trouble, proposal};
use super::{logged, shown};
use crate::network::WAIVE_ALL;
use crate::support::{World, assert_has, eventually};

const PROPOSE: &str = "git__propose_change";

fn states(world: &World, id: &str) -> Vec<Value> {
    let steps = shown(world, id)["steps"].take();
    steps.as_array().unwrap().iter().map(|step| step["state"].clone()).collect()
}

#[test]
fn a_plan_that_fails_half_way_says_which_steps_ran_and_repeats_none() {
    let gitea = Gitea::start();
    let world = gitea.world(WAIVE_ALL);
    let mut agent = world.hub();
    gitea.repository().trouble = Some(("contents", Trouble::Status(429)));
    let stopped = agent.call(PROPOSE, proposal("topic")).ran();
    assert_eq!(stopped.json["result"]["isError"], true);
    stopped
        .says("Step 2 of 3 (`commit the file`) failed")
        .says("1. create the branch: done")
        .says("2. commit the file: failed. The service answered 429")
        .says("3. open the pull request: not sent");
    let receipt = |entry: &Value| json!([entry["step"]["number"], entry["outcome"]]);
    let receipts: Vec<_> = logged(&world, "step-receipt").iter().map(receipt).collect();
    assert_eq!(receipts, [json!([1, "done"]), json!([2, "failed"])]);
    assert_eq!(world.audited("partly-done").len(), 1);

    // The waiver that covered the first call does not cover the second, which is in another host.
    agent.kill();
    let mut agent = world.hub();
    let id = agent.call(PROPOSE, proposal("topic")).asks("half-way, after `create the branch`");
    assert_eq!(states(&world, &id), ["done", "to-send", "to-send"]);
    assert_eq!(shown(&world, &id)["choices"].as_array().unwrap().len(), 1);
    let mut review = world.terminal(&["review"]);
    review.sees("already done");
    review.press("q");
    assert_has(&world.approve(&id, "once").err, "already done, and not sent again");

    // The file's step would now be a PUT, and is still known to have run.
    gitea.repository().trouble = Some(("pulls", Trouble::Status(422)));
    agent.resume(&id).ran().says("1. create the branch: done by an earlier call");
    let id = agent.call(PROPOSE, proposal("topic")).pending();
    world.approve(&id, "once");
    agent.resume(&id).ran().says("Every step is done").says(r#"{"number":1}"#);
    let (file, pull) = ("POST contents/new.md", "POST pulls");
    assert_eq!(gitea.writes(), ["POST branches", file, file, pull, pull]);
    assert_eq!(gitea.repository().branches["topic"]["new.md"], "né \"new\"\n");

    // A finished plan is forgotten, and one whose first step is refused leaves nothing to remember.
    for _ in 0..2 {
        agent.call(PROPOSE, proposal("topic")).ran().says("Step 1 of 3").says("already exists");
    }
    world.run(&["audit", "verify"]).ok();
}

#[test]
fn a_crash_or_a_lost_reply_repeats_no_step_that_ran() {
    let gitea = Gitea::start();
    let world = gitea.world(WAIVE_ALL);
    let (mut dying, mut other) = (world.hub(), world.hub());
    let (stall, until) = mpsc::channel();
    gitea.repository().trouble = Some(("contents", Trouble::Stall(until)));
    dying.begin(PROPOSE, proposal("topic"));
    eventually("the second step is sent", || (gitea.writes().len() == 2).then_some(()));
    other.call(PROPOSE, proposal("topic")).refused("plan-refused").says("right now");
    dying.kill();
    drop(stall);

    let id = other.call(PROPOSE, proposal("topic")).asks("its outcome is unknown");
    assert_eq!(states(&world, &id), ["done", "outcome-unknown", "to-send"]);
    assert_has(&world.approve(&id, "once").err, "may have run already");
    gitea.repository().trouble = Some(("pulls", Trouble::Status(502)));
    other.resume(&id).is("outcome-unknown").says("Step 3 of 3").says("2. commit the file: done");
    let id = other.call(PROPOSE, proposal("topic")).pending();
    assert_eq!(states(&world, &id), ["done", "done", "outcome-unknown"]);
    let file = "POST contents/new.md";
    assert_eq!(gitea.writes(), ["POST branches", file, file, "POST pulls"]);
}
