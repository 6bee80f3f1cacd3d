//! The Python and JavaScript SDKs: every role and `extra` entry, held to the same scenarios.

use std::fs;

use serde_json::json;

use super::author::Author;
use super::{configure, trust_server};
use crate::support::{Agent, assert_has};

const ALL_ROLES: &str = "package countersign:plugin@1.1.0;\nworld plugin { include all-roles; }";

/// For a plugin with the `every_role` source that lies beside this file.
fn plays_every_role(author: &Author) {
    author.write("wit/roles.wit", ALL_ROLES);
    author.build().ok();
    fs::copy(author.folder.join("mine.wasm"), author.folder.join("again.wasm")).unwrap();
    author.write("guarding.toml", include_str!("guarding.toml"));
    author.write("providing.toml", include_str!("providing.toml"));
    author.write("large.txt", &"é".repeat(1_200_000));
    author.passes("countersign test guarding.toml providing.toml");
    author.add();
    categorizes_requests_and_pins_definitions(author);
    declares_and_observes(author);
}

fn categorizes_requests_and_pins_definitions(author: &Author) {
    let server = author.world.fixture("notes", &[]);
    let mut agent = author.world.wrap(&server, &["--plugin", "mine"]);
    let uri = json!({"uri": "notes://today"});
    agent.request("resources/read", uri).asks("resources/read of notes://today");
    // It would be a read, and pass, if the server's definition had the digest that the plugin gives.
    agent.call("echo", json!({})).pending();
}

fn declares_and_observes(author: &Author) {
    let world = &author.world;
    let service = &world.run(&["plugin", "inspect", "mine", "--json"]).json()["service"];
    let options = json!({
        "encoded_slashes": true, "forms": true, "parameters": ["key"], "resumable_uploads": true,
        "scopes": ["all"],
    });
    assert_eq!(service["routes"][0]["options"], options);
    let sign_in = json!({
        "kind": "oauth", "authorization_url": "https://id.example/ask", "scopes": ["all"],
        "token_url": "https://id.example/token", "parameters": [["prompt", "consent"]],
    });
    assert_eq!(service["sign_in"], sign_in);

    world.file("a.txt", "hello");
    let config = "[servers.own]\nprovider = 'mine'\nroots = ['$W']\nsettings.mine.local = true";
    world.state_file("config.toml", config).sign(&["trust"]).ok();
    let mut agent = world.hub();
    agent.tools();
    let select = ["readset", "select", "own", "cat", r#"{"path": "a.txt"}"#];
    world.typing(&select, &[]).ok();
    let draft = world.list(&["readset", "list"]).remove(0);
    let shown = world.sign(&["readset", "approve", draft["id"].as_str().unwrap()]).ok().out;
    assert_has(&shown, "me@example.com");
    assert_has(&shown, "revision of cat");
}

/// For a plugin with the `stacked` source beside this file, which was written for the first release's
/// helper and must not change. Returns an agent behind that plugin.
fn stacks(author: &Author) -> Agent {
    let world = &author.world;
    let server = world.fixture("fs", &[]);
    let stack = "categorizers = ['fs', 'mine']\nsettings.mine.reason = ";
    configure(world, &server, &format!("{stack}7"));
    assert_has(&world.sign(&["trust"]).refused("config-invalid").err, "must be a string");
    trust_server(world, &server, &format!("{stack}'déjà vu'"));

    let mut agent = world.wrap(&server, &[]);
    agent.call("poke", json!({})).refused("plugin-failed").says("a bug (plugin.");
    let search = json!({"path": "é", "pattern": "*"});
    agent.call("search_files", search.clone()).asks("déjà vu");
    let explain = ["explain", "--name", "fs", "search_files", &search.to_string(), "--json"];
    let detail = world.run(&explain).json();
    let effects = detail["effects"].as_array().unwrap().iter();
    let effects: Vec<_> = effects
        .map(|e| json!([e["category"], e["resource"], e["extent"], e["each_time"]]))
        .collect();
    let expected = json!([
        ["read", world.path("é"), "subtree", "déjà vu"],
        ["share", "item:default/log/search_files", "subtree", null],
        ["read", null, "itself", null],
    ]);
    assert_eq!(json!(effects), expected, "{detail}");
    agent
}

#[test]
fn the_python_sdk_plays_every_role_and_serves_a_plugin_of_the_first_release() {
    let Some(author) = Author::start("python", &[]) else { return };
    author.write("stacked.py", include_str!("stacked.py"));
    author.write("plugin.py", include_str!("every_role.py"));
    plays_every_role(&author);
    stacks(&author);
}

#[test]
fn the_javascript_sdk_plays_every_role() {
    let Some(author) = Author::start("javascript", &[]) else { return };
    author.write("plugin.js", include_str!("every_role.js"));
    plays_every_role(&author);
}

#[test]
fn a_javascript_plugin_of_the_first_release_builds_and_its_misspelt_key_is_caught() {
    let Some(author) = Author::start("javascript", &[]) else { return };
    // That release's folders have no list of roles.
    fs::remove_file(author.folder.join("wit/roles.wit")).unwrap();
    author.write("plugin.js", include_str!("stacked.js"));
    author.build().ok();
    author.add();
    let mut agent = stacks(&author);
    agent.call("echo", json!({})).refused("plugin-failed").says("no `eachtime`");
}

#[test]
fn a_role_that_the_list_and_the_source_disagree_on_fails_the_build() {
    let fails =
        |author: &Author, why| assert_has(&author.build().refused("plugin-invalid").err, why);
    let Some(author) = Author::start("javascript", &[]) else { return };
    author.edit("wit/roles.wit", "// export narrower;", "export narower;");
    fails(&author, "wit/roles.wit:9");
    author.edit("wit/roles.wit", "narower", "request-categorizer");
    fails(&author, "export `requestCategorizer` from plugin.js");
    author.edit("wit/roles.wit", "export categorizer;", "");
    fails(&author, "add `export categorizer;` to wit/roles.wit");

    let Some(author) = Author::start("python", &[]) else { return };
    let resolver = "import countersign\nResolver = countersign.export_resolver()\n";
    author.write("plugin.py", &(author.read("plugin.py") + resolver));
    fails(&author, "add `export resolver;` to wit/roles.wit");
}
