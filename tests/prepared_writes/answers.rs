//! What the host makes of a preparer's and a sequence planner's answers, right and wrong.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::shown;
use crate::network::WAIVE_ALL;
use crate::support::service::{Answer, Service};
use crate::support::{World, assert_lacks};

const WRITE: &str = "p__write";

/// `any-plan` as the server `p`. `settings` are more lines of its entry.
fn world(service: &Service, settings: &str, policy: &str) -> World {
    let (world, origin) = (World::bare(), service.origin());
    let config = format!(
        "[servers.p]\nprovider = 'any-plan'\nroots = ['$W']\nsettings.any-plan.origin = '{origin}'\n{settings}"
    );
    world.fake_plugin("any-plan").state_file("config.toml", &config);
    world.state_file("policies/test.cedar", policy);
    world.init("strict")
}

#[test]
fn a_failure_tells_the_agent_what_was_read_only_if_the_read_is_covered() {
    let service = Service::start(|asked| match asked.path.as_str() {
        "/api/busy" => Answer::new(503, "sw0rdfish").header("retry-after", "0"),
        _ => Answer::new(200, "sw0rdfish"),
    });
    let world = world(&service, "", "");
    let mut agent = world.hub();
    let failures = [
        (json!({"fail": "prepare"}), "call-invalid"),
        (json!({"fetch": "/api/busy"}), "provider-unavailable"),
        (json!({"steps": ["leave /{}"]}), "plan-refused"),
    ];
    for (arguments, reason) in &failures {
        let answer = agent.call(WRITE, arguments.clone()).refused(reason).says("withheld");
        assert_lacks(&answer.line, "sw0rdfish");
    }
    assert!(world.audited("allowed").is_empty());

    world.trust_policy(
        r#"@consent("none") permit (principal, action == Action::"read", resource);"#,
    );
    for (arguments, reason) in &failures {
        agent.call(WRITE, arguments.clone()).refused(reason).says("sw0rdfish");
    }
    let reads = world.audited("allowed");
    assert_eq!((reads.len(), &reads[0]["effects"][0]["category"]), (3, &json!("read")));
    assert!(world.files_holding("sw0rdfish").is_empty());
}

#[test]
fn a_change_that_only_the_diff_shows_asks_again() {
    let has_been_read = AtomicBool::new(false);
    let service = Service::start(move |_| {
        Answer::new(200, if has_been_read.swap(true, Ordering::SeqCst) { "theirs" } else { "old" })
    });
    let world = world(&service, "", "");
    let mut agent = world.hub();
    let id = agent.call(WRITE, json!({"steps": ["replace it /api/a"]})).pending();
    world.approve(&id, "once");
    agent.resume(&id).asks("no longer the same");
    assert_eq!(service.lines(), ["GET /api/things/1"; 2]);
}

#[test]
fn a_source_for_read_sets_alone_is_not_read_to_prepare_a_write() {
    let service = Service::start(|_| Answer::new(200, "old"));
    let world = world(&service, "sets-only = true", WAIVE_ALL);
    world.hub().call(WRITE, json!({})).refused("sets-only");
    assert!(service.asked().is_empty());
}

#[test]
fn an_answer_that_breaks_the_rules_is_refused_before_any_step_is_sent() {
    let service = Service::start(|_| Answer::new(200, "old"));
    let world = world(&service, "", WAIVE_ALL);
    let (mut agent, file) = (world.hub(), world.file("a", "???>"));
    let steps = |count| Vec::from_iter((0..count).map(|step| format!("step {step} /api/{step}")));
    let named = |length| json!({"steps": [format!("{} /api/a", "é".repeat(length))]});
    for (arguments, reason, why) in [
        (json!({"fetch": "/admin"}), "route-refused", "none of its trusted routes"),
        (json!({"open": file, "file": file}), "plugin-failed", "`file-read`"),
        (json!({"target": "others/1"}), "plugin-failed", "no effect that writes"),
        (json!({"target": "things/2"}), "plugin-failed", "no effect that reads"),
        (json!({"after": "/missing"}), "plugin-failed", "no string argument"),
        (json!({"fail": "fetch-while-planning"}), "plugin-failed", "`http-read`"),
        (json!({"steps": ["a /api/a", "b /admin"]}), "plan-refused", "none of its trusted routes"),
        (json!({"steps": ["a /api/a", "a /api/b"]}), "plan-refused", "two steps named `a`"),
        (json!({"steps": steps(9)}), "plan-refused", "has 9 steps"),
        (named(0), "plan-refused", "1 to 80 characters"),
        (named(81), "plan-refused", "1 to 80 characters"),
    ] {
        agent.call(WRITE, arguments).refused(reason).says(why);
    }
    assert!(service.lines().iter().all(|line| line == "GET /api/things/1"));

    agent.call(WRITE, json!({"steps": steps(8)})).ran().says("8. step 7: done");
    agent.call(WRITE, named(80)).ran();
    let last_body = || String::from_utf8(service.asked().pop().unwrap().body).unwrap();
    agent.call(WRITE, json!({"steps": steps(1), "file": file})).ran();
    assert_eq!(last_body(), "Pz8/Pg==");
    // With no steps the planner is asked, and with no read effect the preparer is not.
    agent.call(WRITE, json!({})).ran();
    assert_eq!(last_body(), r#"{"was":"old"}"#);
    agent.call(WRITE, json!({"blind": true})).ran();
    assert_eq!(last_body(), r#"{"was":null}"#);
}

#[test]
fn a_step_that_is_renamed_once_it_has_run_is_not_sent_again() {
    let exists = AtomicBool::new(false);
    let service = Service::start(move |asked| match asked.path.as_str() {
        "/api/things/1" if exists.load(Ordering::SeqCst) => Answer::new(200, "update"),
        "/api/things/1" => Answer::new(200, "create"),
        "/api/a" => {
            exists.store(true, Ordering::SeqCst);
            Answer::new(201, "")
        }
        _ => Answer::new(400, "no"),
    });
    let world = world(&service, "", WAIVE_ALL);
    let (mut agent, call) = (world.hub(), json!({"steps": ["{} it /api/a", "\u{1b}[2J /api/b"]}));
    agent.call(WRITE, call.clone()).ran().says("1. create it: done");
    let id = agent.call(WRITE, call).pending();
    assert_eq!(shown(&world, &id)["plan"], "send 1 of 2 requests");
    assert_lacks(&world.approve(&id, "once").err, "\u{1b}[2J");
    agent.resume(&id).ran().says("1. update it: done by an earlier call");
    assert_eq!(service.lines().iter().filter(|line| *line == "POST /api/a").count(), 1);
}
