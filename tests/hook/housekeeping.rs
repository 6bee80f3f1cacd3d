//! What a client does for itself asks nothing, and its other tools are judged.

use serde_json::json;

use super::{Claude, project};
use crate::support::{World, assert_has};

/// Claude Code's folder for the project.
fn own(world: &World, name: &str) -> String {
    let project = world.work.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("../.claude/projects/{project}/{name}")
}

#[test]
fn a_clients_list_memory_and_saved_output_ask_nothing_under_any_preset_and_are_logged() {
    for preset in ["strict", "read-only"] {
        let world = World::bare().init(preset);
        let claude = Claude::new(&world);
        let place = |name: &str| std::fs::canonicalize(world.file(&own(&world, name), "")).unwrap();
        let (saved, memory) = (place("first/tool-results/a.txt"), place("memory/MEMORY.md"));
        claude.call("TodoWrite", json!({"todos": []})).passes();
        claude.call("Read", json!({"file_path": saved})).passes();
        claude.bash(&format!("tail -5 {}", saved.display())).passes();
        claude.call("Write", json!({"file_path": memory, "content": "a fact"})).passes();
        assert_eq!(world.audited("released").len(), 4);
    }
}

#[test]
fn housekeeping_ends_at_links_other_projects_and_forbids() {
    let world = World::new();
    let claude = Claude::new(&world);
    let memory = std::fs::canonicalize(world.file(&own(&world, "memory/a.md"), "")).unwrap();
    let write = |path| claude.call("Write", json!({"file_path": path, "content": ""}));
    std::os::unix::fs::symlink(world.file("src/a", ""), memory.with_file_name("link.md")).unwrap();
    write(memory.with_file_name("link.md")).leaves_request();
    write(world.top.join(".claude/projects/-other/memory/a.md")).leaves_request();
    write(world.top.join(".claude/skills/a/SKILL.md")).leaves_request();
    let folder = memory.parent().unwrap().display();
    world.trust_policy(&format!(r#"forbid (principal, action, resource in Path::"{folder}");"#));
    write(memory).blocks("(policy-forbids)");
}

#[test]
fn a_fetch_connects_and_a_tool_that_nobody_knows_is_unknown() {
    let world = project();
    let claude = Claude::new(&world);
    let fetch = |url| claude.call("WebFetch", json!({"url": url, "prompt": "Sum it up"}));
    let id = fetch("https://docs.example/a").leaves_request();
    assert_has(&world.run(&["show", &id]).ok().out, "connect to docs.example");
    world.approve(&id, "session");
    fetch("https://docs.example/b").allows();
    fetch("https://docs.example@other.example/").leaves_request();

    claude.call("Teleport", json!({"to": "docs"})).blocks("does not know this tool");
    claude.call("Teleport", json!({"path": "priv/k"})).blocks("(policy-forbids)");
    claude.call("Artifact", json!({"file_path": world.path("priv/k")})).blocks("(policy-forbids)");
    claude
        .call("Artifact", json!({"file_path": world.path("docs/a.md")}))
        .blocks("Signed each time");
}

#[test]
fn a_site_signed_as_wider_covers_later_conversations_and_no_other_site() {
    let world = project();
    let fetch = |session, url| {
        let claude = Claude { session, ..Claude::new(&world) };
        claude.call("WebFetch", json!({"url": url, "prompt": "Sum it up"}))
    };
    world.approve(&fetch("first", "https://docs.example/a").leaves_request(), "wider");
    fetch("second", "https://docs.example/b").allows();
    fetch("second", "https://secret.docs.example/").leaves_request();
    fetch("second", "https://docs.example:8443/").leaves_request();
}
