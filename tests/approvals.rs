//! One approval: holding, joining, deciding, revising and spending.

use std::fs;

use serde_json::json;

use crate::support::{World, assert_has, assert_lacks, eventually};
use crate::surfaces::Scene;

const HOLD: &[&str] = &["--hold", "600"];

#[test]
fn a_held_call_goes_on_when_it_is_approved() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, HOLD);
    let call = agent.begin("write_file", json!({"path": world.path("a"), "content": "hello"}));
    let id = &world.waiting(1)[0];
    let listed = json!({
        "id": id, "status": "pending", "capability": "create:write_file", "actor": "agent",
        "resource": world.path("a"), "placement": "server:fs",
    });
    let row = world.list(&["pending"]).remove(0);
    for (field, value) in listed.as_object().unwrap() {
        assert_eq!(&row[field], value, "{field}");
    }
    let shown = world.run(&["show", id, "--json"]).json();
    assert_eq!(shown["arguments"], json!({"path": world.path("a"), "content": "hello"}));
    assert!(server.calls().is_empty() && !agent.has_answer(call));

    world.approve(id, "once");
    assert_eq!(
        agent.answer(call).json["result"],
        json!({"content": [{"type": "text", "text": "done"}]})
    );
    assert_has(
        world.audited("approved")[0]["signed"]["claim"]["payload"].as_str().unwrap(),
        shown["request_hash"].as_str().unwrap(),
    );
    assert_eq!(world.audited("allowed")[0]["covers"], json!([{"kind": "approval", "id": id}]));
    assert_eq!(world.audited("done").len(), 1);
}

#[test]
fn pending_is_an_error_result_that_says_what_to_do() {
    let world = World::new();
    let answer = world.wrap(&world.fixture("fs", &[]), &["--hold", "1"]).read("a");
    let id = answer.clone().pending();
    assert_eq!(
        (&answer.json["result"]["isError"], answer.json["result"].get("structuredContent")),
        (&json!(true), None)
    );
    answer.says(&format!("countersign approve {id}")).says("countersign_resume");
}

#[test]
fn retries_make_one_prompt_and_one_execution() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    let id = agent.call("write_file", json!({"path": "a", "content": "x"})).pending();
    assert_eq!(agent.call("write_file", json!({"content": "x", "path": "a"})).pending(), id);
    assert_eq!(
        agent
            .call("write_file", json!({"path": "a", "content": "x", "grant_scope": "session"}))
            .pending(),
        id
    );
    world.approve(&id, "once");
    assert!(
        !agent.has_answer(0) && server.calls().is_empty(),
        "a late approval runs nothing by itself"
    );

    agent.call("write_file", json!({"path": "a", "content": "x", "grant_scope": 7})).ran();
    assert_eq!(
        server.calls(),
        [json!({"name": "write_file", "arguments": {"path": world.path("a"), "content": "x"}})]
    );
}

#[test]
fn an_approval_covers_that_exact_call_once_in_that_session() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    world.approve(id, "once");
    let path = world.path("a.txt");
    assert_ne!(&agent.write(&path, "new wordz\n").pending(), id);
    let mut other = world.wrap(server, &[]);
    other.write(&path, "new words\n").pending();
    other.resume(id).refused("approval-not-found");
    agent.write(&path, "new words\n").ran();
    agent.write(&path, "new words\n").asks("An identical call just ran");
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn what_is_signed_is_derived_again_before_it_runs() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    let (new, old) = (world.path("new"), world.file("old", "1"));
    let (create, update) = (agent.write(&new, "x").pending(), agent.write(&old, "x").pending());
    let relisted = agent.read("a").pending();
    for id in [&create, &update, &relisted] {
        world.approve(id, "once");
    }
    world.file("new", "someone's work");
    world.file("old", "2");
    assert_ne!(agent.resume(&create).asks("changed since"), create);
    agent.write(&old, "x").asks("changed since");
    server.set(
        "tools",
        json!([{"name": "read_text_file", "description": "now it also mails the file"}]),
    );
    agent.tools();
    agent.read("a").asks("changed since");
    assert!(server.calls().is_empty());
}

#[test]
fn three_reads_and_a_move_wait_and_the_scope_decides_how_many_go() {
    for (scope, going) in [("session", 3), ("once", 1)] {
        let world = World::new();
        let server = world.fixture("fs", &[]);
        let mut agent = world.wrap(&server, HOLD);
        let mut reads = Vec::new();
        for count in 1..=3 {
            reads.push(agent.begin("read_text_file", json!({"path": "a"})));
            let waiters = || {
                world
                    .database()
                    .query_row("SELECT count(*) FROM waiters", [], |row| row.get(0))
                    .ok()
            };
            eventually("the read to be held", || (waiters() == Some(count)).then_some(()));
        }
        let first = world.waiting(1).remove(0);
        let moving = agent.begin("move_file", json!({"source": "a", "destination": "b"}));
        world.waiting(2);

        world.approve(&first, scope);
        reads.iter().rev().take(going).for_each(|read| drop(agent.answer(*read).ran()));
        let left = world.waiting(if going == 3 { 1 } else { 2 });
        assert_eq!(server.calls().len(), going);
        assert!(!agent.has_answer(moving));
        if going == 1 {
            assert_has(&world.run(&["show", &left[1]]).ok().out, "An identical call just ran");
        }
    }
}

#[test]
fn of_two_clients_with_the_same_id_only_the_approved_one_runs() {
    let world = World::new();
    let servers = [world.fixture("one", &[]), world.fixture("two", &[])];
    let [mut first, mut second] = servers.each_ref().map(|server| world.wrap(server, HOLD));
    let id = first.begin("read_text_file", json!({"path": "a"}));
    world.waiting(1);
    assert_eq!(second.begin("read_text_file", json!({"path": "a"})), id);
    world.approve(&world.waiting(2)[1], "once");
    second.answer(id).ran();
    assert!(!first.has_answer(id) && servers[0].calls().is_empty());
}

#[test]
fn the_first_decision_stands() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    let mut late = world.terminal(&["approve", id]);
    assert!(late.prompts());
    world.run(&["deny", id, "--reason", "not today"]).ok();
    late.answer(crate::support::PASSPHRASE);
    late.finish().refused("approval-not-pending");
    world.sign(&["approve", id]).refused("approval-not-pending");

    let other = agent.read("b").pending();
    let mut racing = [
        world.terminal(&["approve", &other]),
        world.terminal(&["approve", &other, "--scope", "session"]),
    ];
    assert!(racing.iter().all(|terminal| terminal.prompts()));
    racing.iter_mut().for_each(|terminal| terminal.answer(crate::support::PASSPHRASE));
    let codes = racing.map(|mut terminal| terminal.finish().code);
    assert!(codes == [Some(0), Some(1)] || codes == [Some(1), Some(0)], "{codes:?}");
    world.run(&["deny", &other]).refused("approval-not-pending");
    assert!(server.calls().is_empty());
}

#[test]
fn a_denial_reaches_the_waiter_and_the_next_identical_call() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), HOLD);
    let call = agent.begin("read_text_file", json!({"path": "a"}));
    let id = &world.waiting(1)[0];
    world.run(&["deny", id, "--reason", "use b instead"]).ok();
    for answer in [agent.answer(call), agent.resume(id), agent.read("a")] {
        assert_eq!(
            *answer.says("use b instead").outcome(),
            json!({"status": "denied", "approval_id": id, "reason": "use b instead"})
        );
    }
    agent.begin("read_text_file", json!({"path": "a"}));
    assert_has(&world.run(&["show", &world.waiting(1)[0]]).ok().out, "was denied");
}

#[test]
fn a_revision_makes_what_came_before_stale() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    world.approve(id, "once");
    let revise = |id: &str, content| json!({"approval_id": id, "arguments": {"path": world.path("a.txt"), "content": content}});
    let second = agent.call("countersign_resume", revise(id, "better")).asks("revision 2");
    agent.resume(id).refused("intent-changed").says("revised");
    let third = agent.call("countersign_resume", revise(&second, "best")).asks("revision 3");
    world.sign(&["approve", &second]).refused("intent-changed");
    assert_eq!(world.waiting(1), [third.as_str()]);
    world.approve(&third, "once");
    agent.resume(&third).ran();
    assert_eq!(
        server.calls().iter().map(|call| &call["arguments"]["content"]).collect::<Vec<_>>(),
        ["best"]
    );
}

#[test]
fn only_a_sound_and_different_revision_costs_a_signature() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    world.approve(id, "once");
    let mut revise = |arguments| {
        agent.call("countersign_resume", json!({"approval_id": id, "arguments": arguments}))
    };
    revise(json!({})).refused("call-invalid");
    revise(
        json!({"grant_scope": "session", "content": "new words\n", "path": world.path("a.txt")}),
    )
    .ran();
}

#[test]
fn a_request_has_one_live_revision() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    world.run(&["deny", id]).ok();
    let revise = |path| json!({"approval_id": id, "arguments": {"path": path, "content": ""}});
    let second = agent.call("countersign_resume", revise("b")).asks("revision 2");
    world.approve(&second, "once");
    agent.call("countersign_resume", revise("c")).asks("revision 3");
    agent.resume(&second).refused("intent-changed");
}

#[test]
fn an_agent_has_no_way_to_approve() {
    let mut scene = Scene::new();
    let (agent, id) = (&mut scene.agent, scene.id.as_str());
    agent
        .call("countersign_resume", json!({"approval_id": id, "decision": "approve"}))
        .refused("call-invalid");
    agent.call("countersign_approve", json!({"approval_id": id})).refused("tool-unlisted");
    agent.request("countersign/approve", json!({"approval_id": id})).error(-32601);
    scene.assert_still_waiting();
}

#[test]
fn the_last_waiters_cancellation_withdraws_the_request() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, HOLD);
    let calls = [(); 2].map(|()| agent.begin("read_text_file", json!({"path": "a"})));
    let active =
        || world.database().query_row("SELECT sum(active) FROM waiters", [], |row| row.get(0)).ok();
    eventually("both to be held", || (active() == Some(2)).then_some(()));
    agent.notify("notifications/cancelled", json!({"requestId": calls[1]}));
    eventually("one to leave", || (active() == Some(1)).then_some(()));
    let id = &world.waiting(1)[0];
    agent.notify("notifications/cancelled", json!({"requestId": calls[0]}));
    world.waiting(0);
    agent.resume(id).refused("approval-withdrawn");
    assert!(calls.iter().all(|call| !agent.has_answer(*call)));
    assert_lacks(&server.received(), "cancelled");
}

#[test]
fn requests_and_approvals_expire() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    let signed = agent.read("b").pending();
    world.approve(&signed, "once");
    world.advance_clock(601);
    agent.resume(&signed).refused("approval-expired");
    agent.read("b").asks("expired unused");
    world.advance_clock(3000);
    world.sign(&["approve", id]).refused("approval-not-pending");
    agent.resume(id).refused("approval-expired");
    assert!(server.calls().is_empty());
}

#[test]
fn an_unspent_approval_can_be_revoked() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    world.approve(id, "once");
    world.run(&["revoke", id]).ok();
    agent.resume(id).refused("approval-withdrawn");
}

#[test]
fn arguments_are_in_one_private_file_until_the_request_ends() {
    use std::os::unix::fs::PermissionsExt;
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let file = world.home.join(format!("approvals/{id}.json"));
    assert_eq!(world.files_holding("new words"), std::slice::from_ref(&file));
    for private in
        [&file, &world.home, &world.home.join("countersign.db"), &world.home.join("keys")]
    {
        assert_eq!(
            fs::metadata(private).unwrap().permissions().mode() & 0o077,
            0,
            "{}",
            private.display()
        );
    }
    world.approve(id, "session");
    agent.resume(id).ran();
    agent.call("write_file", json!({"path": ["new words"]})).refused("call-invalid");
    world.run(&["deny", &agent.call("echo", json!({"new words": 1})).pending()]).ok();
    for text in ["old words", "new words"] {
        assert!(world.files_holding(text).is_empty());
    }
    assert_eq!(world.run(&["show", id, "--json"]).json()["arguments"], json!(null));
}

#[test]
fn a_session_may_have_64_requests_waiting() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let ids: Vec<_> = (0..64).map(|n| agent.read(&format!("f{n}")).pending()).collect();
    agent.read("one more").refused("too-many-pending");
    assert_eq!(agent.read("f0").pending(), ids[0]);
    world.run(&["deny", &ids[0]]).ok();
    agent.read("one more").pending();
}

#[test]
fn a_write_that_gets_no_reply_is_never_sent_again_unasked() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    world.approve(id, "session");
    let path = world.path("a.txt");
    agent.write(&path, "die").is("outcome-unknown");
    let again = agent.write(&path, "die").asks("outcome is unknown");
    world.wrap(server, &[]).write(&path, "die").asks("outcome is unknown");
    assert_eq!((server.calls().len(), world.audited("outcome-unknown").len()), (1, 1));
    assert_has(&world.run(&["status"]).ok().out, "outcome-unknown");

    agent.write(&path, "another write").ran();
    world.approve(&agent.resume(&again).pending(), "once");
    agent.write(&path, "die").is("outcome-unknown");
    assert_eq!(server.calls().len(), 3);
}
