//! The bundled plugins against the tool lists of the servers that they guard. No tool is called.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::{findings, source, with_server};
use crate::support::{World, assert_has, peers};

/// The plugin knows each of the server's tools and arguments, and calls none of its writes a read.
#[track_caller]
fn assert_fits(trial: &Value, tools: usize) {
    let unknown = json!({"tools": [], "arguments": {}});
    let expected = json!({"listed": tools, "unknown": unknown, "writes_called_reads": []});
    assert_eq!(trial["server"], expected);
}

/// No case of a tool that its server does not call read-only comes out as nothing but reads.
///
/// The draft is the one place that shows a server's annotations. Under the `read-only` preset, a
/// call passes exactly if it only reads.
fn assert_no_write_passes_as_a_read(world: &World, plugin: &str, draft: &str) {
    let empty = world.file("nothing/none.cedar", "forbid (principal, action, resource);");
    let cases = fs::read_to_string(source(&format!("plugins/{plugin}/cases.toml"))).unwrap();
    let cases = world.file("cases.toml", &format!("server = \"{plugin}\"\n{cases}"));
    let nothing = empty.trim_end_matches("/none.cedar");
    let diff = world.run(&["policy", "diff", nothing, "read-only", "--cases", &cases, "--json"]);
    let comparison = findings(&diff);
    let reads = comparison["easier"].as_array().unwrap();
    assert!(!reads.is_empty());
    // These are the reading forms of tools that otherwise write.
    let is_reading_form = |call: &&Value| {
        matches!(
            call["name"].as_str(),
            Some("manage_focus_time list" | "manage_out_of_office list" | "a dry run only reads")
        )
    };
    let reads = reads.iter().filter(|call| !is_reading_form(call));
    for tool in reads.map(|call| call["tool"].as_str().unwrap()) {
        let entry = draft.split("\n\n").find(|it| it.contains(&format!("[tools.{tool}]\n")));
        let is_read_only = entry.unwrap().contains("# The server says that it only reads.");
        assert!(is_read_only, "{tool} came out as a read");
    }
}

fn check_installed(plugin: &str, program: &str, arguments: &[&str], tools: usize) {
    let Some(peers) = peers(&format!("the real server of {plugin}")) else { return };
    let world = World::bare();
    let run = |words: &[&str]| {
        let mut command = world.command(words);
        command.arg("--").arg(peers.join("servers").join(program)).args(arguments);
        World::finish(command.env("FASTMCP_CHECK_FOR_UPDATES", "off")).ok()
    };
    assert_fits(&run(&["plugin", "test", plugin, "--json"]).json(), tools);
    assert_no_write_passes_as_a_read(&world, plugin, &run(&["plugin", "draft"]).out);
}

#[test]
fn fs_knows_the_whole_filesystem_server() {
    check_installed("fs", "node_modules/.bin/mcp-server-filesystem", &["."], 14);
}

#[test]
fn memory_knows_the_whole_memory_server() {
    check_installed("memory", "node_modules/.bin/mcp-server-memory", &[], 9);
}

#[test]
fn git_knows_the_whole_git_server() {
    check_installed("git", "mcp-server-git/bin/mcp-server-git", &[], 12);
}

#[test]
fn workspace_knows_all_of_drive_gmail_and_calendar() {
    let services = ["--tools", "drive", "gmail", "calendar"];
    check_installed("workspace", "workspace-mcp/bin/workspace-mcp", &services, 38);
}

#[test]
fn github_knows_the_whole_recorded_tool_list() {
    let world = World::bare();
    let list = |file| fs::read_to_string(source(&format!("plugins/github/{file}"))).unwrap();
    let table = list("tools.tsv") + &list("other-tools.tsv");
    let tool = |row: &str| {
        let cells: Vec<_> = row.split('\t').chain([""]).collect();
        let arguments: Value = cells[2].split_whitespace().map(|name| (name, json!({}))).collect();
        let hints = json!({"readOnlyHint": cells[1] == "read"});
        json!({"name": cells[0], "inputSchema": {"properties": arguments}, "annotations": hints})
    };
    let server = world.fixture("github", &[]);
    // A tool that two of the servers have is listed once.
    let mut names = BTreeSet::new();
    let rows = table.lines().filter(|row| !row.starts_with('#'));
    let rows = rows.filter(|row| names.insert(row.split('\t').next()));
    server.set("tools", rows.map(tool).collect::<Value>());

    assert_fits(&with_server(&world, &["plugin", "test", "github", "--json"], &server).json(), 129);
    let draft = with_server(&world, &["plugin", "draft"], &server).ok().out;
    assert_no_write_passes_as_a_read(&world, "github", &draft);
}

#[test]
fn what_a_plugin_does_not_know_is_listed_and_a_write_that_it_calls_a_read_fails() {
    let world = World::bare();
    let server = world.fixture("git", &[]);
    let tools = |read_only: bool| {
        let schema = json!({"properties": {"repo_path": {}, "porcelain": {}}});
        let hints = json!({"readOnlyHint": read_only});
        json!([{"name": "git_status", "inputSchema": schema, "annotations": hints}, {"name": "git_\u{1b}[2Jpush"}])
    };
    server.set("tools", tools(true));
    let shown = with_server(&world, &["plugin", "test", "git"], &server).ok().out;
    assert_has(&shown, "  tool git_\\u{1b}[2Jpush\n  argument porcelain of git_status\n");
    assert_has(&shown, "The server lists 2 tools, and the plugin knows 1 of them.");

    server.set("tools", tools(false));
    let trial = with_server(&world, &["plugin", "test", "git", "--json"], &server);
    assert_eq!(findings(&trial)["server"]["writes_called_reads"], json!(["git_status"]));
    trial.refused("check-failed");
    assert!(server.calls().is_empty());
}

#[test]
fn a_server_is_listed_through_every_page_in_either_generation_and_then_ended() {
    let world = World::bare();
    for quirk in ["paged", "stateless", "stubborn"] {
        let server = world.fixture(quirk, &[quirk]);
        let trial = with_server(&world, &["plugin", "test", "fs", "--json"], &server).json();
        assert_eq!(trial["server"]["unknown"]["tools"], json!(["echo", "poke", "search"]));
        assert!(rustix::process::test_kill_process(server.pid()).is_err(), "{quirk} still runs");
    }
    world.run(&["plugin", "test", "fs", "--", "./no-such-server"]).refused("upstream-unavailable");
}
