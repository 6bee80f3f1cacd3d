//! The official MCP clients, through `wrap`, against real servers.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Agent, World, assert_has, peers, starting};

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

/// The Python client speaks the stateless generation, and the TypeScript client the older one.
#[test]
fn both_clients_use_the_resources_and_prompts_of_two_everything_servers_through_mcp() {
    let Some(peers) = peers("the everything server") else { return };
    let (sdks, world) = (peers.join("sdks"), World::bare());
    let server = peers.join("servers/node_modules/.bin/mcp-server-everything");
    let entry = |name| {
        format!(
            "[servers.{name}]\ncommand = [{server:?}, 'stdio']\nplugins = ['rules']\n\
             [servers.{name}.settings.rules]\nversion = 1\n\
             tools.get-resource-links = {{ category = 'read', subtree = true }}\n\
             tools.echo = {{ category = 'read', subtree = true, arguments = ['message'] }}\n\
             tools.toggle-subscriber-updates = {{ category = 'update', subtree = true }}\n"
        )
    };
    world.state_file("config.toml", &["a", "b"].map(entry).concat());
    world.state_file(
        "policies/test.cedar",
        r#"@consent("none") permit (principal, action, resource);"#,
    );
    let world = world.init("strict");
    for (runtime, script) in
        [(sdks.join("venv/bin/python"), "client.py"), ("node".into(), "client.mjs")]
    {
        let (mut agent, _) = client(&runtime, &sdks.join(script), &world.command(&["mcp"]));
        let mut ask = |method, params| agent.request(method, params).ran().json["result"].take();
        // A call waits for a server that is still starting, which a list does not.
        for echo in ["a__echo", "b__echo"] {
            ask("tools/call", json!({"name": echo, "arguments": {"message": ""}}));
        }
        let last = |list: &Value, key: &str| list.as_array().unwrap().last().unwrap()[key].clone();
        let listed = last(&ask("resources/list", json!({}))["resources"], "uri");
        let template =
            last(&ask("resources/templates/list", json!({}))["resourceTemplates"], "uriTemplate");
        let links = ask("tools/call", json!({"name": "b__get-resource-links", "arguments": {}}));
        for uri in [listed.clone(), last(&links["content"], "uri")] {
            assert!(uri.as_str().unwrap().starts_with("countersign://b/demo://"), "{uri}");
            assert_eq!(ask("resources/read", json!({"uri": uri}))["contents"][0]["uri"], uri);
        }
        assert_has(&ask("prompts/list", json!({})).to_string(), "a__args-prompt");
        let prompt = json!({"name": "b__args-prompt", "arguments": {"city": "Oslo"}});
        assert_has(&ask("prompts/get", prompt).to_string(), "Oslo");
        for (reference, name, value, completed) in [
            (
                json!({"type": "ref/prompt", "name": "a__completable-prompt"}),
                "department",
                "Eng",
                "Engineering",
            ),
            (json!({"type": "ref/resource", "uri": template}), "resourceId", "3", "3"),
        ] {
            let params = json!({"ref": reference, "argument": {"name": name, "value": value}});
            assert_eq!(ask("completion/complete", params)["completion"]["values"][0], completed);
        }
        ask("resources/subscribe", json!({"uri": listed}));
        // The first call starts the updates, and the second stops them so that the server can exit.
        let toggle = json!({"name": "b__toggle-subscriber-updates", "arguments": {}});
        agent.request("tools/call", toggle.clone()).ran();
        assert_eq!(agent.answer("updated").json["result"], listed);
        agent.request("tools/call", toggle).ran();
    }
}
