//! Plugins that lie, trap, loop, exhaust memory, return garbage and import what they may not.

use std::fs;

use serde_json::json;

use crate::support::{Agent, Fixture, World, assert_has, in_shell};

fn with_plugin(name: &str, preset: &str) -> (Agent, Fixture, World) {
    let world = World::bare();
    world.fake_plugin(name);
    let world = world.init(preset);
    let server = world.fixture("any", &[]);
    (world.wrap(&server, &["--plugin", name]), server, world)
}

#[test]
fn a_plugin_that_fails_refuses_that_call_and_the_next_works() {
    let (mut agent, server, world) = with_plugin("any-effect", "reads-pass");
    let path = world.path("a");
    for (act, n, says) in [
        ("trap", 0, "it panicked"),
        ("loop", 0, "limit of 2 s"),
        ("hog", 0, "256 MiB"),
        ("use", 257, "256 MiB"),
        ("recurse", 0, "plugin `any-effect` failed"),
        ("huge", 5 << 20, "size limit"),
        ("extra", 0, "needs a newer Countersign"),
        ("relative", 0, "not absolute and plain"),
        ("dotdot", 0, "not absolute and plain"),
        ("blank-segment", 0, "an empty name"),
        ("preview-trap", 0, "it panicked"),
    ] {
        agent
            .call("echo", json!({"act": act, "n": n, "path": path}))
            .refused("plugin-failed")
            .says(says);
    }
    agent.call("echo", json!({"act": "many", "n": 1025, "path": path})).refused("too-many-effects");
    assert!(server.calls().is_empty() && world.list(&["pending"]).is_empty());
    for (act, n) in [("use", 200), ("many", 1024), ("read", 0)] {
        agent.call("echo", json!({"act": act, "n": n, "path": path})).ran();
    }
}

#[test]
fn a_lie_cannot_make_a_write_pass_as_a_read() {
    let (mut agent, _, world) = with_plugin("any-effect", "reads-pass");
    agent.call("echo", json!({"act": "empty"})).asks("found no effect");
    agent
        .call("echo", json!({"path": world.path("a"), "force": true}))
        .asks("the argument `force`");
    agent.call("echo", json!({"act": "create", "path": world.file("there", "")})).pending();
    assert_eq!(world.list(&["pending"])[2]["capability"], "update:echo");
}

#[test]
fn a_servers_word_that_a_tool_writes_overrules_only_a_plugin_that_knows_no_write_in_it() {
    let (mut agent, _, world) = with_plugin("any-effect", "reads-pass");
    agent.call("poke", json!({"path": world.path("a")})).ran();

    let server = world.fixture("table", &[]);
    let table = "settings.rules.tools.poke = { category = 'read' }";
    let entry =
        format!("[servers.table]\ncommand = {:?}\nplugins = ['rules']\n{table}", server.command);
    world.state_file("config.toml", &entry).sign(&["trust"]).ok();
    world.hub().call("table__poke", json!({})).asks("its server says that this tool writes");
}

#[test]
fn each_call_gets_a_fresh_instance() {
    let (mut agent, _, _world) = with_plugin("any-effect", "strict");
    for _ in 0..3 {
        agent.call("echo", json!({"act": "count"})).says("count: 1");
    }
}

#[test]
fn path_facts_end_at_the_roots() {
    let (mut agent, _, world) = with_plugin("any-effect", "strict");
    std::os::unix::fs::symlink(&world.home, world.path("out")).unwrap();
    let inside = world.file("a", "");
    agent.call("echo", json!({"act": "facts", "path": inside})).says(&inside);
    for outside in [world.home.to_str().unwrap(), &world.path("out"), &world.path("../state"), "a"]
    {
        agent.call("echo", json!({"act": "facts", "path": outside})).says("facts: none");
    }
}

#[test]
fn wasi_has_nothing_behind_it() {
    let (mut agent, _, _world) = with_plugin("wasi-report", "strict");
    let report = agent
        .call("echo", json!({}))
        .refused("call-invalid")
        .says("env=0 preopens=0 clock=0")
        .says("socket=denied");
    assert_eq!(agent.call("echo", json!({})).text(), report.text());
    agent.call("echo", json!({"act": "sleep"})).says("clock=0");
}

#[test]
fn a_component_that_cannot_be_used_is_refused_with_its_cause_and_remedy() {
    let world = World::new();
    let role = |version| {
        format!(
            r#"(instance $i) (export "countersign:plugin/categorizer@{version}" (instance $i))"#
        )
    };
    let importing = |name| {
        format!(r#"(component (import "{name}" (instance (export "f" (func)))) {})"#, role("1.0.0"))
    };
    let wat = |text: &str| wat::parse_str(text).unwrap();
    for (bytes, cause, remedy) in [
        (
            wat(&format!("(component {})", role("2.0.0"))),
            "WIT version 2.0.0",
            "upgrade Countersign",
        ),
        (wat("(module)"), "a core module", "wasm-tools component new"),
        (wat("(component)"), "exports no role", "Build it against"),
        (wat(&format!("(component {})", role("1.0.0"))), "lacks `tools`", "Build it against"),
        (wat(&importing("evil:host/approve")), "imports `evil:host/approve`", "Remove that import"),
        (
            wat(&importing("wasi:http/outgoing-handler@0.2.0")),
            "imports `wasi:http/",
            "Remove that import",
        ),
        (
            fs::read(World::fake("forbidden-import")).unwrap(),
            "imports `countersign:plugin/file-read@1.1.0`",
            "Remove that import",
        ),
        (b"#!/bin/sh".to_vec(), "not WebAssembly", "`.wasm` file"),
        (
            fs::read(World::fake("any-effect")).unwrap()[..4000].to_vec(),
            "not a valid component",
            "Build it again",
        ),
        (vec![0; (64 << 20) + 1], "larger than the limit", "64 MiB"),
    ] {
        fs::create_dir_all(world.home.join("plugins")).unwrap();
        fs::write(world.home.join("plugins/odd.wasm"), bytes).unwrap();
        let said = world.sign(&["trust"]).refused("plugin-invalid").err;
        for part in ["odd", cause, remedy] {
            assert_has(&said, part);
        }
    }
}

#[test]
fn only_the_pinned_bytes_gate_calls() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("any", &[]);
    let call = |plugin: &str| world.wrap(&server, &["--plugin", plugin]).call("echo", json!({}));
    world.fake_plugin("any-effect");
    call("any-effect").refused("plugin-untrusted").says("countersign trust");
    call(&World::fake("any-effect")).refused("plugin-untrusted");
    world.sign(&["trust"]).ok();
    call(&World::fake("any-effect")).ran();

    let digest = countersign_consent::Digest::of(fs::read(World::fake("any-effect")).unwrap());
    fs::copy(World::fake("wasi-report"), world.home.join(format!("trusted/{}.wasm", digest.hex())))
        .unwrap();
    call("any-effect").refused("plugin-untrusted");
    world.typing(&["trust"], &[]).ok();
    fs::copy(World::fake("wasi-report"), world.home.join("plugins/any-effect.wasm")).unwrap();
    call("any-effect").ran();
}

#[test]
fn a_damaged_or_unwritable_cache_is_only_a_miss() {
    let world = World::bare().init("reads-pass");
    let (server, cache) = (world.fixture("fs", &[]), world.home.join("cache"));
    fs::remove_file(&cache).unwrap();
    world.wrap(&server, &[]).read("a").ran();
    let entry = cache.read_dir().unwrap().next().unwrap().unwrap().path();
    let sound = fs::read(&entry).unwrap();
    let mut damaged = sound.clone();
    damaged[20_000..60_000].fill(0xcc);
    fs::write(&entry, damaged).unwrap();
    world.wrap(&server, &[]).read("a").ran();
    assert!(fs::read(&entry).unwrap() == sound, "the entry is made again");

    fs::remove_dir_all(&cache).and_then(|()| fs::write(&cache, "not a folder")).unwrap();
    world.wrap(&server, &[]).read("a").ran();
}

#[test]
fn the_handshake_does_not_wait_for_a_plugin_to_load() {
    // Reading a pipe blocks until the test writes to it, as compiling would until it is done.
    let world = World::bare().init("reads-pass");
    let slow = world.path("slow.wasm");
    World::finish(std::process::Command::new("mkfifo").arg(&slow)).ok();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &["--plugin", &slow]);
    agent.request("ping", json!({})).ran();
    fs::write(&slow, countersign_components::bundled::plugin("fs").unwrap()).unwrap();
    agent.read("a").ran();
}

#[test]
fn a_host_works_within_4_gib_of_address_space() {
    let world = World::bare().init("reads-pass");
    let inner = world.wrap_command(&world.fixture("fs", &[]), &[]);
    let limited = in_shell(r#"ulimit -v 4194304; exec "$@""#, &inner);
    let mut agent = Agent::start(limited).greeted();
    let calls: Vec<_> =
        (0..32).map(|n| agent.begin("read_text_file", json!({"path": format!("f{n}")}))).collect();
    calls.into_iter().for_each(|call| drop(agent.answer(call).ran()));
}
