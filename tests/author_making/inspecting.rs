//! `plugin inspect`.

use std::fs;

use countersign_consent::Digest;
use serde_json::json;

use super::component;
use crate::support::{World, assert_has, assert_lacks};

#[test]
fn inspect_takes_a_name_or_an_untrusted_file_without_init() {
    let world = World::bare();
    let file = component("secrets");
    let inspection = world.run(&["plugin", "inspect", &file, "--json"]).json();
    assert_eq!(inspection["sha256"], Digest::of(fs::read(&file).unwrap()).hex());
    assert_eq!(inspection["wit_version"], "1.1.0");
    assert_eq!(inspection["roles"], json!(["categorizer"]));
    assert_eq!(inspection["imports"], json!(["countersign:plugin/path-facts@1.1.0"]));
    assert_eq!(world.run(&["plugin", "inspect", "secrets", "--json"]).json(), inspection);
    assert!(!world.home.exists());
}

#[test]
fn inspect_lists_the_tools_that_a_plugin_knows() {
    let world = World::bare();
    let tools = world.run(&["plugin", "inspect", "tickets", "--json"]).json()["tools"].take();
    assert_eq!(tools, json!(["search_tickets", "get_ticket", "create_ticket", "close_ticket"]));
    assert_has(&world.run(&["plugin", "inspect", "tickets"]).ok().out, "Tools    search_tickets, ");
}

#[test]
fn inspect_says_only_what_the_imports_reach() {
    let world = World::new();
    let words = |plugin: &str| world.run(&["plugin", "inspect", plugin]).ok().out;
    let (files, secrets) = (words("files"), words("secrets"));
    assert_has(&files, "It can read the files");
    assert_lacks(&files, "HTTP");
    assert_has(&secrets, "kind and real path");
    assert_lacks(&secrets, "It can read the files");
    assert_has(&words(&World::fake("wasi-report")), "WASI imports lead nowhere");
}

#[test]
fn inspect_says_why_something_is_no_plugin() {
    let world = World::bare();
    for (given, why) in [
        (world.file("empty.wasm", ""), "not WebAssembly"),
        (world.file("core.wasm", "\0asm\x01\0\0\0"), "core module"),
        (World::fake("forbidden-import"), "is not given"),
        ("fss".to_owned(), "there is no plugin `fss`"),
    ] {
        assert_has(&world.run(&["plugin", "inspect", &given]).refused("plugin-invalid").err, why);
    }
}
