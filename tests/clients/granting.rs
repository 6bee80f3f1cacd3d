//! `grant` straight after `install`, before any agent has started its servers.

use serde_json::json;

use super::*;
use crate::support::{PASSPHRASE, Terminal, assert_has, assert_lacks};

/// Runs it from the home folder, which is not the project.
fn grant(world: &World, folder: &str) -> Ran {
    Terminal::start(command(world, &["grant", folder]).current_dir(&world.top))
        .answering(&[PASSPHRASE])
}

#[test]
fn a_grant_starts_the_folders_guarded_servers_once_and_covers_their_calls() {
    let world = World::new();
    let server = fake_npx(&world);
    // This one starts only in its project and with its entry's environment.
    let script = "#!/bin/sh\n[ \"$KEY\" = HUSH ] && exec npx\n";
    let script = put(&world, "w/node_modules/.bin/mcp-server-filesystem", script);
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    let program = "node_modules/.bin/mcp-server-filesystem";
    let fussy = json!({"command": program, "args": ["."], "env": {"KEY": "HUSH"}});
    let file = put_servers(&world, json!({"fs": fussy, "far": filesystem("/srv")}));
    let own = json!({"mcpServers": {"mine": filesystem("${workspaceFolder}")}});
    let own = put(&world, ".cursor/mcp.json", own);
    install(&world);

    assert_lacks(&grant(&world, &world.path("")).ok().out, "HUSH");
    let pinned = json!(["claude-code", "cursor", "fs", "mine", "shell"]);
    assert_eq!(world.list(&["grants"])[0]["servers"], pinned);
    assert!(server.calls().is_empty());
    grant(&world, &world.path("")).ok();
    assert_eq!(server.messages("initialize").len(), 2);

    for entry in [&parsed(&file)["mcpServers"]["fs"], &parsed(&own)["mcpServers"]["mine"]] {
        start(&world, entry).write(&world.path("new.txt"), "text").ran();
    }
}

#[test]
fn a_grant_of_a_subfolder_finds_the_projects_servers() {
    let world = World::new();
    fake_npx(&world);
    let file = put_servers(&world, json!({"fs": filesystem(".")}));
    let source = world.file("src/main.rs", "");
    install(&world);
    grant(&world, &world.path("src")).ok();
    let mut agent = start(&world, &parsed(&file)["mcpServers"]["fs"]);
    agent.write(&source, "text").ran();
    agent.write(&world.path("other.txt"), "text").pending();
}

#[test]
fn a_grant_starts_no_command_that_came_with_the_project() {
    let world = World::new();
    let server = fake_npx(&world);
    let flags = ["wrap", "--name", "fs", "--root", ".", "--actor", "claude-code", "--", "npx"];
    put_servers(&world, json!({"fs": {"command": BINARY, "args": flags}}));
    // With hooks there would be something else to grant.
    let install = |world| run(world, &["install", "--yes", "--no-hooks"]).ok();
    install(&world);
    assert_has(&grant(&world, &world.path("")).refused("server-unknown").err, "fs was not started");

    // Nor one that was changed after `install` wrote it.
    let file = put_servers(&world, json!({"fs": filesystem(".")}));
    install(&world);
    let mut servers = parsed(&file)["mcpServers"].take();
    servers["fs"]["env"]["NODE_OPTIONS"] = json!("--require ./other.js");
    put_servers(&world, servers);
    grant(&world, &world.path("")).refused("server-unknown");
    assert!(server.received().is_empty());
}

#[test]
fn classify_starts_a_guarded_server_that_has_not_run_yet() {
    let world = World::new();
    fake_npx(&world);
    let file =
        put_servers(&world, json!({"notes": {"command": "npx", "args": ["-y", "notes@1.0"]}}));
    install(&world);
    let arguments = ["classify", "notes", "--as", "echo=read", "--grant", "reads"];
    Terminal::start(&command(&world, &arguments)).answering(&[PASSPHRASE]).ok();
    start(&world, &parsed(&file)["mcpServers"]["notes"]).call("echo", json!({})).ran();
}
