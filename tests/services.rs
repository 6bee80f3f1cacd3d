//! The `github`, `workspace` and `memory` plugins at the gate: a rule holds by every route to its item.

use serde_json::{Value, json};

use crate::network::WAIVE_ALL;
use crate::support::{Agent, Fixture, World, assert_has};

/// A fixture with these tools behind a plugin, as the server `s`. Everything is waived, but for what
/// the `forbidden` item holds.
fn guarded(plugin: &str, tools: &[&str], forbidden: &str) -> (Agent, Fixture, World) {
    let world = World::bare();
    let rule = format!(r#"forbid (principal, action, resource in Item::"s/default/{forbidden}");"#);
    world.state_file("policies/test.cedar", &format!("{WAIVE_ALL}\n{rule}"));
    let world = world.init("strict");
    let server = world.fixture(plugin, &[]);
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    server.set("tools", tools.iter().map(tool).collect::<Value>());
    (world.wrap(&server, &["--name", "s", "--plugin", plugin]), server, world)
}

fn in_app(mut arguments: Value) -> Value {
    (arguments["owner"], arguments["repo"]) = ("octo".into(), "app".into());
    arguments
}

#[test]
fn a_forbidden_repository_is_kept_from_resources_and_completions() {
    let (mut agent, server, _world) = guarded("github", &[], "octo/private");
    let mut read = |uri: String| agent.request("resources/read", json!({"uri": uri}));
    for at in ["", "refs/heads/main/", "sha/abc123/", "refs/tags/v1/", "refs/pull/7/head/"] {
        read(format!("repo://Octo/Private/{at}contents/a")).refused("policy-forbids");
    }
    read("repo://octo/app/contents/..%2F..%2Fprivate/HEAD/a".into()).refused("call-invalid");
    read("repo://octo/app/contents/a".into()).ran();
    assert_eq!(server.messages("resources/read").len(), 1);

    let completion = |repo| {
        json!({
            "ref": {"type": "ref/resource", "uri": "repo://{owner}/{repo}/contents{/path*}"},
            "argument": {"name": "path", "value": ""},
            "context": {"arguments": {"owner": "octo", "repo": repo}},
        })
    };
    agent.request("completion/complete", completion("private")).refused("policy-forbids");
    agent.request("completion/complete", completion("app"));
    assert_eq!(server.messages("completion/complete").len(), 1);
}

#[test]
fn every_spelling_of_a_default_branch_is_signed_each_time() {
    let (push, update) = ("push_files", "update_pull_request_branch");
    let (mut agent, server, _world) = guarded("github", &[push, update], "other");
    let commit =
        |branch: Value| in_app(json!({"branch": branch, "files": [{"path": "a", "content": ""}]}));
    for branch in
        ["main", "refs/heads/main", "heads/master", " main", "MAIN", "Refs/Heads/main", "HEAD", ""]
    {
        agent.call(push, commit(branch.into())).pending();
    }
    agent.call(push, commit("main ".into())).refused("call-invalid");
    agent.call(push, commit(Value::Null)).pending();
    agent.call(update, in_app(json!({"pullNumber": 7}))).pending();
    agent.call(push, commit("fix/main-menu".into())).ran();
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn a_rule_on_a_repository_holds_for_a_node_id_an_issue_tool_and_a_merge() {
    let tools = ["resolve_review_thread", "update_issue_title", "merge_pull_request"];
    let (mut agent, server, _world) = guarded("github", &tools, "octo/app/pulls/7");
    agent.call(tools[0], json!({"threadID": "PRRT_1"})).refused("policy-forbids");
    agent
        .call(tools[1], in_app(json!({"issue_number": 7, "title": "x"})))
        .refused("policy-forbids");
    agent.call(tools[1], in_app(json!({"issue_number": 8, "title": "x"}))).ran();
    assert_eq!(server.calls().len(), 1);

    let (mut agent, _, _world) = guarded("github", &tools, "octo/app/branches/main");
    agent.call(tools[2], in_app(json!({"pullNumber": 7}))).refused("policy-forbids");
}

#[test]
fn a_delete_asks_under_a_waiver_only_if_it_cannot_be_undone() {
    let (mut agent, _, _world) = guarded("github", &["label_write", "unstar_repository"], "other");
    agent.call("label_write", in_app(json!({"method": "delete", "name": "bug"}))).pending();
    agent.call("unstar_repository", in_app(json!({}))).ran();

    let (mut agent, _, _world) =
        guarded("workspace", &["manage_gmail_label", "update_drive_file"], "other");
    agent.call("manage_gmail_label", json!({"action": "delete", "label_id": "L"})).pending();
    agent.call("update_drive_file", json!({"file_id": "F", "trashed": true})).ran();

    let (mut agent, _, _world) = guarded("memory", &["delete_entities"], "other");
    agent.call("delete_entities", json!({"entityNames": ["Ann"]})).pending();
}

#[test]
fn an_upload_whose_file_url_could_mean_two_files_is_refused() {
    let (mut agent, server, world) =
        guarded("workspace", &["create_drive_file", "import_to_google_doc"], "other");
    let file = world.file("a.md", "");
    for (tool, argument) in
        [("create_drive_file", "fileUrl"), ("import_to_google_doc", "file_path")]
    {
        let mut upload = |url: String| agent.call(tool, json!({"file_name": "a", argument: url}));
        for start in [
            "file:////localhost",
            "file://localhost//localhost",
            "file:///",
            "file:",
            "file:///%2F",
        ] {
            upload(format!("{start}{file}")).refused("call-invalid");
        }
        upload(format!("file://{file}")).ran();
    }
    assert_eq!(server.calls().len(), 2);
}

#[test]
fn a_copy_with_no_folder_says_that_it_lands_beside_its_source() {
    let (mut agent, server, world) = guarded("workspace", &["copy_drive_file"], "other");
    for folder in [Value::Null, "root".into()] {
        let id = agent
            .call("copy_drive_file", json!({"file_id": "F", "parent_folder_id": folder}))
            .pending();
        assert_has(&world.run(&["show", &id]).ok().out, "the source's own folder");
    }
    agent.call("copy_drive_file", json!({"file_id": "F", "parent_folder_id": "P"})).ran();
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn a_forbidden_message_is_not_read_through_its_thread_nor_a_thread_through_its_message() {
    let tools = ["get_gmail_message_content", "get_gmail_thread_content"];
    let (message, thread) = (json!({"message_id": "m"}), json!({"thread_id": "t"}));
    let (mut agent, _, _world) = guarded("workspace", &tools, "gmail/messages/private");
    agent.call(tools[1], thread.clone()).refused("policy-forbids");
    agent.call(tools[0], message.clone()).ran();

    let (mut agent, _, _world) = guarded("workspace", &tools, "gmail/threads/private");
    agent.call(tools[0], message).refused("policy-forbids");
    agent.call(tools[1], thread).ran();
}

#[test]
fn a_forbidden_entity_is_not_read_through_a_neighbour_or_the_graph_resource() {
    let (mut agent, server, _world) =
        guarded("memory", &["open_nodes", "add_observations"], "entities/Bo");
    agent.call("open_nodes", json!({"names": ["Ann"]})).refused("policy-forbids");
    agent
        .call("add_observations", json!({"observations": [{"entityName": "Ann", "contents": []}]}))
        .ran();
    agent
        .request("resources/read", json!({"uri": "memory://knowledge-graph"}))
        .refused("policy-forbids");
    assert!(server.messages("resources/read").is_empty());
}
