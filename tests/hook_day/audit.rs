//! Comparing the audit log with what the client showed to the person's own hook.

use std::fs;

use serde_json::Value;

use super::script::ARGUMENTS;
use super::settings::logged_events;
use crate::support::assert_lacks;
use crate::support::run::Project;

/// Each of the model's calls was shown, and has one verdict in the log, in the same order.
pub fn check(project: &Project, call_count: usize) {
    let events = logged_events(project);
    let shown: Vec<_> =
        events.iter().filter_map(|event| event["tool_name"].as_str()).map(without_server).collect();
    assert_eq!(shown.len(), call_count, "{shown:?}");

    let export = project.top.join("audit.jsonl");
    project.world.run(&["audit", "export", export.to_str().unwrap()]).ok();
    let log = fs::read_to_string(export).unwrap();
    let entries = project.list(&["audit", "list", "--limit", "1000"]);
    let judged: Vec<_> = entries
        .iter()
        .filter(|entry| is_verdict(entry))
        .map(|entry| entry["tool"].as_str().unwrap())
        .collect();
    assert_eq!(judged, shown, "{log}");
    for argument in ARGUMENTS {
        assert_lacks(&log, argument);
    }
    check_one_history(&entries);
}

/// The hook and the wrapped server have a session each, and share what they have read.
fn check_one_history(entries: &[Value]) {
    let session_of = |server: &str| {
        let call = entries.iter().find(|entry| is_verdict(entry) && entry["server"] == server);
        &call.unwrap()["session"]
    };
    let (hook, host) = (session_of("shell"), session_of("fs"));
    let mut links = entries.iter().filter(|entry| entry["kind"] == "session-linked");
    let joins_them =
        |link: &Value| [(hook, host), (host, hook)].contains(&(&link["session"], &link["subject"]));
    assert!(links.any(joins_them), "{hook} and {host} share no history");
}

fn is_verdict(entry: &Value) -> bool {
    entry["kind"] == "call" && entry["outcome"] != "asked"
}

/// Each client has its own way to put the MCP server's name before a tool's.
fn without_server(tool: &str) -> &str {
    ["mcp__fs__", "mcp_fs_", "fs_"]
        .iter()
        .find_map(|prefix| tool.strip_prefix(prefix))
        .unwrap_or(tool)
}
