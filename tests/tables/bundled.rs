//! The bundled tables: their cases, and how many signatures ordinary use takes.

use countersign_components::bundled::{self, TABLES};
use serde_json::{Value, json};

use super::guarded;
use crate::support::World;

#[test]
fn every_bundled_table_passes_its_cases_and_has_one_for_each_tool() {
    let world = World::new();
    assert!(!TABLES.is_empty());
    for table in TABLES {
        let name = table.name;
        assert!(bundled::plugin(name).is_none(), "{name} is also a plugin");
        let trial = world.run(&["plugin", "test", name, "--json"]);
        assert_eq!(trial.code, Some(0), "{name}: {}{}", trial.out, trial.err);
        assert_eq!(trial.json()["passed"], table.cases.matches("[[case]]").count());
        for tool in countersign_components::table::tools_in(table.text) {
            assert!(table.cases.contains(&format!("tool = \"{tool}\"")), "{name}: {tool}");
        }
    }
}

/// Makes the calls under `strict`, signing each that asks with this scope. Returns how many asked.
fn signatures(world: &World, table: &str, scope: &str, calls: &Value) -> usize {
    let calls: Vec<(String, Value)> = serde_json::from_value(calls.clone()).unwrap();
    let mut tools: Vec<_> = calls.iter().map(|(tool, _)| tool.as_str()).collect();
    tools.sort_unstable();
    tools.dedup();
    let (mut agent, server) = guarded(world, table, &tools);
    let mut signed = 0;
    for (tool, arguments) in &calls {
        let answer = agent.call(tool, arguments.clone());
        if answer.status() != "ran" {
            world.approve(&answer.pending(), scope);
            agent.call(tool, arguments.clone()).ran();
            signed += 1;
        }
    }
    assert_eq!(server.calls().len(), calls.len());
    signed
}

#[test]
fn ordinary_use_of_a_server_that_is_only_read_takes_one_signature() {
    let page = |name| json!({"url": format!("https://docs.aws.amazon.com/s3/{name}.html")});
    let node = |id| json!({"fileKey": "K", "nodeId": id});
    let thought = |n| json!({"thought": format!("step {n}"), "thoughtNumber": n});
    let days = json!({
        "aws-documentation": [
            ["search_documentation", {"search_phrase": "bucket names"}],
            ["read_documentation", page("a")], ["recommend", page("a")], ["read_sections", page("b")],
        ],
        "brave-search": [["brave_web_search", {"query": "a"}], ["brave_news_search", {"query": "b"}]],
        "context7": [
            ["resolve-library-id", {"libraryName": "serde", "query": "derive"}],
            ["query-docs", {"libraryId": "/serde-rs/serde", "query": "derive"}],
            ["get-library-docs", {"context7CompatibleLibraryID": "/tokio-rs/tokio"}],
        ],
        "deepwiki": [
            ["read_wiki_structure", {"repoName": "octo/app"}],
            ["ask_question", {"repoName": "octo/lib", "question": "why"}],
        ],
        "figma": [
            ["get_metadata", node("1:2")], ["get_design_context", node("1:3")],
            ["get_screenshot", node("1:3")], ["get_variable_defs", node("1:4")],
        ],
        "microsoft-learn": [
            ["microsoft_docs_search", {"query": "a"}],
            ["microsoft_docs_fetch", {"url": "https://learn.microsoft.com/azure/"}],
        ],
        "sequential-thinking": [["sequentialthinking", thought(1)], ["sequentialthinking", thought(2)]],
        "shadcn": [
            ["get_project_registries", {}],
            ["search_items_in_registries", {"registries": ["@shadcn"], "query": "card"}],
            ["view_items_in_registries", {"items": ["@shadcn/card", "@acme/chart"]}],
            ["get_add_command_for_items", {"items": ["@shadcn/card"]}], ["get_audit_checklist", {}],
        ],
    });
    let world = World::new();
    for (table, calls) in days.as_object().unwrap() {
        assert_eq!(signatures(&world, table, "session", calls), 1, "{table}");
    }
}

#[test]
fn work_on_a_supabase_project_takes_one_signature_and_what_cannot_be_undone_takes_its_own() {
    let world = World::new();
    let sql = |query| json!(["execute_sql", {"project_id": "p", "query": query}]);
    let mut calls = vec![
        json!(["list_tables", {"project_id": "p", "schemas": ["public"]}]),
        sql("select id from orders where paid"),
        json!(["apply_migration", {"project_id": "p", "name": "n", "query": "create table notes (id int)"}]),
        sql("insert into notes values (1)"),
        sql("update orders set paid = true where id = 1"),
        json!(["get_advisors", {"project_id": "p", "type": "security"}]),
    ];
    assert_eq!(signatures(&world, "supabase", "wider", &json!(calls)), 1);

    calls.extend([
        sql("drop table orders"),
        json!(["deploy_edge_function", {"project_id": "p", "name": "f", "files": []}]),
        json!(["create_branch", {"project_id": "p", "name": "b"}]),
        json!(["list_tables", {"project_id": "other"}]),
    ]);
    let server = world.top.join("server-supabase");
    std::fs::remove_dir_all(server).unwrap();
    assert_eq!(signatures(&world, "supabase", "once", &json!(calls)), 4);
}

#[test]
fn one_policy_holds_for_both_github_servers() {
    let world = World::bare();
    let rules = r#"@consent("none") permit (principal, action, resource in Item::"github");
        forbid (principal, action, resource in Item::"github/default/octo/app/pulls/7");
        forbid (principal, action, resource in Item::"github/default/octo/app/files/key");"#;
    world.state_file("policies/mine.cedar", rules);
    let world = world.init("strict");
    let tools = ["pull_request_read", "get_pull_request", "get_file_contents", "push_files"];
    let (mut agent, server) = guarded(&world, "github", &tools);
    let mut call = |tool, mut arguments: Value| {
        (arguments["owner"], arguments["repo"]) = (json!("octo"), json!("app"));
        agent.call(tool, arguments)
    };

    call("pull_request_read", json!({"method": "get", "pullNumber": 7})).refused("policy-forbids");
    call("get_pull_request", json!({"pull_number": 7})).refused("policy-forbids");
    call("get_pull_request", json!({"pull_number": 8})).ran();
    call("get_file_contents", json!({"path": "key#x"})).refused("policy-forbids");
    let push = |branch| json!({"branch": branch, "files": [{"path": "a", "content": ""}]});
    call("push_files", push("topic")).ran();
    call("push_files", push("main")).pending();
    assert_eq!(server.calls().len(), 2);
}
