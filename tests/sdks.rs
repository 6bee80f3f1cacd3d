//! The official MCP clients, through `wrap`, against real servers.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{Agent, World, peers, starting};

/// The client in `script`, as an agent, with the names of the tools that it listed.
fn client(runtime: &Path, script: &Path, host: &Command) -> (Agent, Vec<String>) {
    let mut command = Command::new(runtime);
    command.arg(script);
    let mut agent = Agent::start(starting(command, host));
    let tools = serde_json::from_value(agent.answer(0).json["result"].take()).unwrap();
    (agent, tools)
}

fn works_against_the_filesystem_server(sdks: &Path, runtime: &Path, script: &str) {
    let world = World::new();
    world.trust_policy(r#"forbid (principal, action, resource in Path::"$W/priv");"#);
    world.file("priv/k", "secret");
    world.file("out/README", "");
    let mut host =
        world.command(&["wrap", "--name", "fs", "--plugin", "fs", "--root", &world.path(""), "--"]);
    host.arg(sdks.join("node_modules/.bin/mcp-server-filesystem")).arg(&world.work);
    let (mut agent, tools) = client(runtime, &sdks.join(script), &host);
    assert_eq!((tools.len(), tools[14].as_str()), (15, "countersign_resume"));

    let write = agent
        .begin("write_file", json!({"path": "out/a", "content": "one", "grant_scope": "session"}));
    let id = &world.waiting(1)[0];
    assert!(!Path::new(&world.path("out/a")).exists());
    world.approve(id, "session");
    assert!(agent.answer(write).ran().json["result"]["structuredContent"].is_object());
    agent.write("~/w/out/b", "two").ran();
    assert_eq!(
        ["out/a", "out/b"].map(|name| fs::read_to_string(world.path(name)).unwrap()),
        ["one", "two"]
    );

    agent.read("out/../priv/k").refused("policy-forbids");
    let read = agent.begin("read_text_file", json!({"path": "out/a"}));
    world.approve(&world.waiting(1)[0], "once");
    agent.answer(read).says("one");
    let overwrite = agent.begin("write_file", json!({"path": "out/a", "content": "three"}));
    world.run(&["deny", &world.waiting(1)[0], "--reason", "keep it"]).ok();
    agent.answer(overwrite).is("denied").says("keep it");
    world.run(&["audit", "verify"]).ok();
}

#[test]
fn the_python_client_works_against_the_filesystem_server() {
    let Some(sdks) = peers("the Python MCP client").map(|all| all.join("sdks")) else { return };
    works_against_the_filesystem_server(&sdks, &sdks.join("venv/bin/python"), "client.py");
}

#[test]
fn the_typescript_client_works_against_the_filesystem_server() {
    let Some(sdks) = peers("the TypeScript MCP client").map(|all| all.join("sdks")) else { return };
    works_against_the_filesystem_server(&sdks, Path::new("node"), "client.mjs");
}

#[test]
fn the_stateless_generation_works_through_wrap_and_mcp() {
    let Some(sdks) = peers("the stateless generation of MCP").map(|all| all.join("sdks")) else {
        return;
    };
    let (world, python) = (World::bare(), sdks.join("venv/bin/python"));
    let server =
        [python.to_str().unwrap(), sdks.join("server.py").to_str().unwrap()].map(str::to_owned);
    world.state_file("config.toml", &format!("[servers.v]\ncommand = {server:?}"));
    let world = world.init("strict");
    let mut wrap = world.command(&["wrap", "--name", "v", "--hold", "0", "--"]);
    wrap.args(&server);
    // Behind `mcp`, the server's client is the host, which opens in the older generation.
    for (host, tool, revision) in [
        (wrap, "protocol", "2026-07-28"),
        (world.command(&["mcp", "--hold", "0"]), "v__protocol", "2025-11-25"),
    ] {
        let (mut agent, tools) = client(&python, &sdks.join("client.py"), &host);
        assert_eq!(tools, [tool, "countersign_resume"]);
        let id = agent.call(tool, json!({})).pending();
        world.approve(&id, "once");
        agent.resume(&id).ran().says(revision);
    }
}
