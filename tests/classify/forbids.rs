//! A wrong guess about an argument lets no forbidden call through.

use super::*;

#[test]
fn a_forbidden_path_is_refused_in_any_argument_and_a_free_action_asks() {
    let mut report = tool("get_report", "id location? path? action?");
    report["inputSchema"]["properties"]["filter"] = json!({"type": "object"});
    let tools = json!([report, tool("get_source", "owner repo path")]);
    let mut tracker = Tracker::with(World::bare().init("reads-pass"), tools);
    tracker.classify("get_report=read get_source=read").ok();
    let Tracker { agent, world, .. } = &mut tracker;
    let (key, kept) = (world.path("private/key"), world.path("kept"));
    fs::write(&kept, "").unwrap();
    world.trust_policy(&format!(
        r#"forbid (principal, action, resource in Path::"{}");
           forbid (principal, action == Action::"update", resource in Path::"{kept}");"#,
        world.path("private")
    ));
    for arguments in [
        json!({"id": key}),
        json!({"id": "1", "location": format!("file://{key}")}),
        json!({"id": "1", "location": "private/key"}),
        json!({"id": "1", "filter": {"path": key}}),
        json!({"id": "1", "path": kept, "location": kept}),
    ] {
        agent.call("get_report", arguments).refused("policy-forbids");
    }
    let source = |path: &str| json!({"owner": "o", "repo": "r", "path": path});
    agent.call("get_source", source(&key)).refused("policy-forbids");
    agent.call("get_source", source("src/main.rs")).ran();
    // A path that is judged as a read is not refused by a rule on writing.
    let harmless = json!({"id": "1", "path": kept, "location": "Oslo", "filter": {"open": true}});
    agent.call("get_report", harmless).ran();

    agent.call("get_report", json!({"id": "1", "action": "get"})).ran();
    agent.call("get_report", json!({"id": "1", "action": "delete"})).asks("may choose any action");
}
