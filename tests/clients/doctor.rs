//! `doctor` finds each fault, says how to mend it, and changes nothing.

use serde_json::json;

use super::*;
use crate::support::assert_has;

fn installed() -> World {
    let world = World::new();
    fake_npx(&world);
    put_servers(&world, json!({"fs": filesystem(&world.path(""))}));
    install(&world);
    world
}

/// Each finding that is not `ok`, as one line.
pub(super) fn amiss(world: &World) -> Vec<String> {
    let ran = run(world, &["doctor", "--json"]);
    let findings: Vec<Value> = serde_json::from_str(&ran.out).unwrap();
    let is_faulty = findings.iter().any(|finding| finding["status"] == "fault");
    assert_eq!(ran.code, Some(is_faulty.into()), "{}", ran.err);
    let line = |f: &Value| {
        ["status", "check", "detail", "mend"].map(|k| f[k].as_str().unwrap()).join(" | ")
    };
    // Whether this machine has a sandbox is tested with runs.
    let is_trouble = |finding: &&Value| finding["status"] != "ok" && finding["check"] != "sandbox";
    findings.iter().filter(is_trouble).map(line).collect()
}

#[track_caller]
pub(super) fn assert_finds(world: &World, parts: [&str; 3]) {
    let found = amiss(world);
    assert!(found.iter().any(|line| parts.iter().all(|part| line.contains(part))), "{found:#?}");
}

#[test]
fn a_sound_set_up_has_nothing_amiss_and_is_not_changed() {
    let world = installed();
    let state = || fs::read(world.home.join("countersign.db")).unwrap();
    let before = (everything(&world), state());
    assert_eq!(amiss(&world), [""; 0]);
    let shown = run(&world, &["doctor"]).ok().out;
    let is_fine =
        |check| shown.lines().any(|line| line.split_whitespace().take(2).eq(["ok", check]));
    for check in [
        "state",
        "database",
        "writing",
        "key",
        "audit",
        "pause",
        "trust",
        "policy",
        "plugins",
        "claude-code",
        "hooks",
    ] {
        assert!(is_fine(check), "{check} in:\n{shown}");
    }
    assert_has(&shown, "has 1 server, guarded: `fs`");
    assert!((everything(&world), state()) == before);
}

#[test]
fn before_init_it_says_so_and_still_checks_the_clients() {
    let world = World::bare();
    put_servers(&world, json!({"fs": filesystem("/srv"), "far": {"url": "https://tools.invalid"}}));
    assert_finds(&world, ["fault | state", "not set up", "countersign init"]);
    assert_finds(&world, ["fault | claude-code", "`fs` in", "countersign install claude-code"]);
    assert_finds(&world, ["fault | claude-code", "`far` in", "countersign install claude-code"]);
    run(&world, &["doctor"]).refused("check-failed");
    assert!(!world.home.exists());
}

#[test]
fn each_fault_in_a_file_is_found_with_its_remedy() {
    let world = installed();
    let (servers, hooks) = ("w/.mcp.json", ".claude/settings.json");
    let root = format!("\"--root\", \"{}", world.path(""));
    for (name, old, new, expected) in [
        (servers, "{", "{{", ["fault | claude-code", "line 1", "Mend the file"]),
        (servers, "\"npx\"", "\"nothing\"", ["fault", "the program `nothing`", "Install it"]),
        (servers, &root, "\"--root\", \"/srv", ["fault", "other `--root`", "uninstall"]),
        (servers, "n\", \"fs", "n\", \"mine", ["fault", "the plugin `mine`", "plugin add"]),
        (servers, BINARY, "countersign", ["warning", "PATH", BINARY]),
        (servers, "_HOME", "_OTHER", ["warning", "another state directory", "COUNTERSIGN_HOME"]),
        (hooks, "_AGENT", "_OTHER", ["warning", "COUNTERSIGN_AGENT", "countersign install"]),
        (hooks, "\"Stop\"", "\"Other\"", ["fault | hooks", "no hook at Stop", "--hooks"]),
        (hooks, ": 90", ": 30", ["fault | hooks", "time out", "60 or more"]),
        (hooks, "{", "{\"disableAllHooks\": true,", ["fault | hooks", "all hooks off", "Remove"]),
        ("state/config.toml", "version = 1", "hold = 1", ["fault | trust", "settings", "trust`"]),
        (
            "state/policies/strict.cedar",
            "permit (",
            "(",
            ["fault | trust", "policy-invalid", "Mend"],
        ),
    ] {
        let text = fs::read_to_string(world.top.join(name)).unwrap();
        assert_has(&text, old);
        put(&world, name, text.replacen(old, new, 1));
        assert_finds(&world, expected);
        put(&world, name, text);
    }
    assert_eq!(amiss(&world), [""; 0]);
}

#[test]
fn each_fault_in_the_state_is_found_and_none_is_mended() {
    let world = installed();
    let first =
        |folder| world.home.join(folder).read_dir().unwrap().next().unwrap().unwrap().path();

    world.state_file("config.toml", "[servers.fs]\ncommand = ['other']\n");
    fs::create_dir(world.home.join("plugins")).unwrap();
    let own = world.home.join("plugins/git.wasm");
    fs::write(&own, countersign_components::bundled::plugin("memory").unwrap()).unwrap();
    assert_finds(
        &world,
        ["fault | plugins", "`git` is pinned at another version than its", "trust"],
    );
    world.sign(&["trust"]).ok();
    fs::remove_file(own).unwrap();
    assert_finds(
        &world,
        ["fault | plugins", "`git` is pinned at another version than this", "trust"],
    );
    assert_finds(&world, ["fault | claude-code", "trusted with a different command", "uninstall"]);

    let copy = first("trusted");
    fs::remove_file(&copy).unwrap();
    assert_finds(&world, ["fault | plugins", "lost or changed", "countersign trust"]);
    assert!(!copy.exists());
    fs::set_permissions(&world.home, fs::Permissions::from_mode(0o755)).unwrap();
    assert_finds(&world, ["fault | state", "open to other users", "chmod go="]);
    world.run(&["pause"]).ok();
    assert_finds(&world, ["fault | pause", "paused", "countersign resume"]);
    fs::remove_file(first("keys")).unwrap();
    assert_finds(&world, ["fault | key", "state-lost", "key recover"]);
    world.sql("DELETE FROM audit WHERE seq = 2");
    assert_finds(&world, ["fault | audit", "audit-broken", "restore"]);
    fs::remove_file(world.home.join("countersign.db")).unwrap();
    assert_finds(&world, ["fault | database", "state-lost", "restore"]);
}

#[test]
fn unguarded_servers_in_a_folder_above_are_named_until_they_are_guarded() {
    let world = World::new();
    put_servers(&world, json!({"fs": filesystem(".")}));
    world.file("src/main.rs", "");
    let below = |arguments: &[&str]| {
        let ran = World::finish(command(&world, arguments).current_dir(world.path("src")));
        ran.out + &ran.err
    };
    let remedy = format!("Run `countersign install` in {}.", world.path(""));
    assert_has(&below(&["install", "--yes"]), &remedy);
    assert_has(&below(&["doctor"]), &remedy);
    install(&world);
    assert!(!below(&["doctor"]).contains(&remedy));
}
