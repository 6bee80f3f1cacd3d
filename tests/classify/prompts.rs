//! Classifying one tool at its prompt. What holds on every surface is in `surfaces.rs`.

use super::*;

#[test]
fn a_waiting_call_runs_on_the_one_signature_with_the_path_that_was_shown() {
    let Tracker { server, world, .. } = &Tracker::new("strict");
    let mut agent = Tracker::start(world, server, &["--hold", "60"]);
    let call = agent.begin("get_ticket", json!({"id": "7", "filename": "out.txt"}));
    let id = world.waiting(1).remove(0);
    assert_has(&world.run(&["show", &id]).ok().out, "--as …");
    assert_has(&world.run(&["show", &id, "--as", "read"]).ok().out, "item:default/ticket/7");
    assert_has(&world.sign(&["approve", &id, "--as", "read"]).ok().out, &world.path("out.txt"));
    agent.answer(call).ran();
    assert_eq!(server.calls()[0]["arguments"]["filename"], world.path("out.txt"));
    assert_eq!(world.audited("approved")[0]["effects"][0]["category"], "read");
    assert!(world.list(&["grants"]).is_empty());
}

#[test]
fn a_category_under_which_the_call_is_refused_is_not_offered() {
    let mut writes = tool("frobnicate", "id");
    writes["annotations"] = json!({"readOnlyHint": false});
    let Tracker { agent, world, .. } = &mut Tracker::with(World::new(), json!([writes]));
    world.trust_policy(r#"forbid (principal, action == Action::"delete", resource);"#);
    let id = agent.call("frobnicate", ticket("1")).pending();
    for category in ["read", "delete"] {
        let refusal = world.sign(&["approve", &id, "--as", category]).refused("scope-not-offered");
        assert_has(&refusal.err, "offers create, update and share");
    }
    // Approving alone classifies nothing.
    world.approve(&id, "once");
    agent.resume(&id).ran();
    agent.call("frobnicate", ticket("2")).asks("no plugin");
}

#[test]
fn a_signature_is_refused_if_the_stored_request_no_longer_offers_what_was_shown() {
    let Tracker { agent, world, .. } = &mut Tracker::new("strict");
    let id = agent.call("frobnicate", ticket("1")).pending();
    let terminal = world.terminal(&["approve", &id, "--as", "update"]);
    assert!(terminal.prompts());
    let file = world.home.join(format!("approvals/{id}.json"));
    let held = fs::read_to_string(&file).unwrap();
    fs::write(file, held.replace(r#""under":["frobnicate"]"#, r#""under":["other"]"#)).unwrap();
    terminal.answering(&[crate::support::PASSPHRASE]).refused("scope-not-offered");
    assert!(world.audited("classified").is_empty());
}

#[test]
fn a_prompt_loosens_no_entry_and_shows_the_one_that_it_replaces() {
    let mut tracker = Tracker::new("strict");
    tracker.classify("frobnicate=delete get_ticket=unknown").ok();
    tracker
        .restart_with(json!([tool("frobnicate", "id why?"), tool("get_ticket", "id filename?")]));
    let Tracker { agent, world, .. } = &mut tracker;
    let id = agent.call("frobnicate", ticket("1")).pending();
    for category in ["read", "share"] {
        let refusal = world.run(&["show", &id, "--as", category]).refused("scope-not-offered");
        assert_has(&refusal.err, "offers delete.");
    }
    let shown = world.run(&["show", &id, "--as", "delete"]).ok().out;
    assert_has(&shown.split_whitespace().collect::<Vec<_>>().join(" "), "It was: delete");
    let id = agent.call("get_ticket", ticket("1")).pending();
    world.run(&["show", &id, "--as", "read"]).refused("scope-not-offered");
    let shown = tracker.classify("frobnicate=read").ok().out;
    assert!(shown.lines().any(|line| line.contains("was") && line.contains("delete")), "{shown}");
}
