//! Requests other than tool calls, and what is sent beside a call.

use serde_json::{Value, json};

use super::{FORBID_PRIVATE, project};
use crate::support::{World, assert_has, assert_lacks};

fn completion(world: &World, typed: &str) -> Value {
    let template = format!("file://{}/{{path}}", world.path(""));
    json!({"ref": {"type": "ref/resource", "uri": template}, "argument": {"name": "path", "value": typed}})
}

#[test]
fn a_resource_meets_the_rules_that_a_tools_read_meets() {
    let world = project(FORBID_PRIVATE);
    world.file(".env", "");
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    let uri = |name: &str| json!({"uri": format!("file://{}", world.path(name))});
    agent.request("resources/read", uri(".env")).asks("secret file");
    agent.request("resources/subscribe", uri("private/k")).refused("policy-forbids");
    agent.request("completion/complete", completion(&world, "private/")).refused("policy-forbids");
    assert_lacks(&server.received(), &world.path(""));

    agent.request("resources/read", uri("src/main.rs")).ran();
    agent.request("resources/subscribe", uri("src/main.rs")).ran();
    agent.request("completion/complete", completion(&world, "src/ma")).ran();
}

#[test]
fn a_pause_stops_every_request_that_can_return_data() {
    let world = project("");
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    let requests = [
        ("prompts/get", json!({"name": "review"})),
        ("resources/list", json!({})),
        ("resources/read", json!({"uri": "notes://today"})),
        ("resources/subscribe", json!({"uri": "notes://today"})),
        ("completion/complete", completion(&world, "")),
        ("tasks/list", json!({})),
        ("tasks/get", json!({"taskId": "t"})),
        ("tasks/result", json!({"taskId": "t"})),
    ];
    for (method, params) in &requests {
        agent.request(method, params.clone()).ran();
    }
    world.run(&["pause"]).ok();
    for (method, params) in requests {
        agent.request(method, params).refused("paused");
        assert_eq!(server.messages(method).len(), 1, "{method}");
    }
    agent.request("ping", json!({})).ran();
}

#[test]
fn what_a_client_asks_by_itself_needs_no_signature_even_when_reads_do() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    for method in ["resources/list", "prompts/list", "resources/templates/list", "tasks/list"] {
        agent.request(method, json!({})).ran();
    }
    agent.request("prompts/get", json!({"name": "review"})).pending();
}

#[test]
fn a_prompts_argument_may_not_name_a_forbidden_file() {
    let world = project(FORBID_PRIVATE);
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let mut review =
        |file| agent.request("prompts/get", json!({"name": "review", "arguments": {"file": file}}));
    review("private/k").refused("policy-forbids");
    review("src/main.rs").ran();
}

#[test]
fn answers_to_a_servers_questions_are_shown_and_signed() {
    let world = project("");
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    let mut answering = |answer: &str| {
        let responses = json!({"q": {"action": "accept", "content": {"word": answer}}});
        let call = json!({"name": "read_text_file", "arguments": {"path": "src/main.rs"}, "inputResponses": responses});
        agent.request("tools/call", call)
    };
    let approval = answering("launch").asks("input");
    assert_has(&world.approve(&approval, "once").out, "launch");
    answering("another").pending();
    assert!(server.calls().is_empty());
    answering("launch").ran();
    assert_eq!(server.calls()[0]["inputResponses"]["q"]["content"]["word"], "launch");
}

#[test]
fn a_resumed_call_carries_nothing_but_what_was_signed() {
    let world = project("");
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    let approval = agent.write("a", "").pending();
    world.approve(&approval, "once");
    let resume = json!({"name": "countersign_resume", "arguments": {"approval_id": approval}, "inputResponses": {"q": 1}});
    agent.request("tools/call", resume).ran();
    assert_lacks(&server.received(), "inputResponses");
}

#[test]
fn an_update_of_a_task_is_shown_and_signed() {
    let world = project("");
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    let update = json!({"taskId": "t", "inputResponses": {"q": {"content": {"word": "launch"}}}});
    let approval = agent.request("tasks/update", update.clone()).pending();
    assert!(server.messages("tasks/update").is_empty());
    assert_has(&world.approve(&approval, "once").out, "launch");
    agent.request("tasks/update", update.clone()).ran();
    assert_eq!(server.messages("tasks/update")[0]["params"], update);
}

#[test]
fn a_write_that_goes_on_is_not_recorded_as_done_until_it_is() {
    let world = project(r#"@consent("none") permit (principal, action, resource in Path::"$W");"#);
    let server = world.fixture("fs", &[]);
    let mut agent = world.wrap(&server, &[]);
    server.set("result", json!({"resultType": "input_required", "inputRequests": {}}));
    agent.write("a", "").ran();
    server.set("result", json!({"resultType": "task", "taskId": "t", "status": "working"}));
    agent.write("b", "").ran();
    assert_eq!((world.audited("unfinished").len(), world.audited("done").len()), (2, 0));

    server.set("answer", json!({"taskId": "t", "status": "working"}));
    agent.request("tasks/get", json!({"taskId": "t"})).ran();
    assert!(world.audited("done").is_empty());
    server.set("answer", json!({"taskId": "t", "status": "completed", "result": {"content": []}}));
    agent.request("tasks/get", json!({"taskId": "t"})).ran();
    assert_eq!(world.audited("done").len(), 1);
}

#[test]
fn a_server_without_a_plugin_is_refused_on_a_forbidden_path() {
    let world = project(FORBID_PRIVATE);
    std::os::unix::fs::symlink("private", world.path("alias")).unwrap();
    let server = world.fixture("plain", &[]);
    let mut command = world.command(&["wrap", "--name", "plain", "--hold", "0", "--"]);
    command.args(&server.command).current_dir(&world.work);
    let mut agent = crate::support::Agent::start(command).greeted();
    let whole = world.path("private/k");
    for path in [&whole, "private/k", "~/w/alias/k", &format!("file:////localhost{whole}")] {
        agent
            .call("echo", json!({"items": [{"at": path}]}))
            .refused("policy-forbids")
            .says("test.cedar:1");
    }
    agent.call("echo", json!({"at": "src/main.rs", "text": "this is private"})).pending();
}
