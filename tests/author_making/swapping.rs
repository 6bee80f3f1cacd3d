//! Swapping and stacking a server's categorizers, with `rules` standing for a person's own.

use serde_json::json;

use super::{configure, grant_all, trust_server};
use crate::support::{World, assert_has};

/// Calls a write a read, and knows a tool that `fs` does not.
const LENIENT: &str = "
[servers.fs.settings.rules]
version = 1
tools.write_file = { category = 'read', path = 'path', arguments = ['content', 'mode'] }
tools.echo = { category = 'read', path = 'path' }
";

#[test]
fn a_swapped_categorizer_decides_alone_from_the_next_call() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", &[]);
    trust_server(&world, &server, "");
    let (mut agent, file) = (world.wrap(&server, &[]), world.path("a"));
    agent.read(&file).ran();

    configure(&world, &server, &format!("categorizers = ['rules']{LENIENT}"));
    agent.write(&file, "before trust").pending();
    world.sign(&["trust"]).ok();
    agent.write(&file, "after").ran();
    agent.read(&file).asks("plugin `rules` does not know this tool");
    assert_eq!(server.calls().len(), 2);
}

#[test]
fn the_resolver_stays_when_the_categorizer_is_swapped() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", &[]);
    world.file("caf\u{e9}/menu", "");
    world.trust_policy("forbid (principal, action, resource in Path::\"$W/caf\u{e9}\");");
    trust_server(&world, &server, &format!("categorizers = ['rules']{LENIENT}"));
    let mut agent = world.wrap(&server, &[]);
    agent.call("echo", json!({"path": "tea/menu"})).ran();
    // Only the `fs` resolver knows that its server opens the name with the other Unicode form.
    agent.call("echo", json!({"path": "cafe\u{301}/menu"})).refused("policy-forbids");
}

#[test]
fn a_later_categorizer_cannot_loosen() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", &[]);
    trust_server(&world, &server, &format!("categorizers = ['fs', 'rules']{LENIENT}"));
    let (mut agent, file) = (world.wrap(&server, &[]), world.path("a"));
    agent.write(&file, "still a write").pending();

    grant_all(&world);
    agent.call("echo", json!({"path": file})).asks("plugin `fs` does not know this tool");
    let odd = json!({"path": file, "content": "", "mode": 7});
    agent.call("write_file", odd).asks("does not know the argument `mode`");
    assert!(server.calls().is_empty());
    // Nor is a tool unknown because only the later one does not know it.
    agent.read(&file).ran();
}

#[test]
fn a_later_categorizer_can_tighten() {
    let world = World::bare().init("read-only");
    let server = world.fixture("fs", &[]);
    let table = "settings.rules.version = 1
        settings.rules.tools.read_text_file = { category = 'update', path = 'path' }";
    trust_server(&world, &server, &format!("categorizers = ['fs', 'rules']\n{table}"));
    let mut agent = world.wrap(&server, &[]);
    agent.call("list_directory", json!({"path": "."})).ran();
    agent.read("a").refused("policy-no-permit");
}

#[test]
fn stacked_secrets_ask_each_time_over_a_grant_whichever_categorizer_is_first() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let (secret, plain) = (world.path(".env"), world.path("a"));
    trust_server(&world, &server, "");
    grant_all(&world);
    let mut agent = world.wrap(&server, &[]);
    agent.write(&secret, "unguarded").ran();

    let swapped = format!("categorizers = ['rules', 'secrets']{LENIENT}");
    for lines in ["categorizers = ['fs', 'secrets']", &swapped] {
        trust_server(&world, &server, lines);
        grant_all(&world);
        agent.write(&plain, lines).ran();
        world.approve(&agent.write(&secret, lines).asks("likely to hold secrets"), "once");
        agent.write(&secret, lines).ran();
        agent.write(&secret, lines).pending();
    }
}

#[test]
fn a_swap_that_names_no_plugin_is_not_trusted() {
    let world = World::bare().init("reads-pass");
    let server = world.fixture("fs", &[]);
    trust_server(&world, &server, "");
    configure(&world, &server, "categorizers = ['secret']");
    assert_has(&world.sign(&["trust"]).refused("config-invalid").err, "no plugin `secret`");
    world.wrap(&server, &[]).read("a").ran();
}
