//! Files as people really keep them: every byte that is not ours stays, and comes back.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;
use crate::support::{Terminal, assert_has};

const JSON: &[&str] = &[
    r#"{"servers":{"a":{"command":"tool"}}}"#,
    r#"{"servers": {"a": {"args": [], "env": {}, "command": "t\u006fol"}}}"#,
    r#"{"servers": {"a": {"command": "tool", "args": [ ], "env": { }, "n": 1.50e3}}}"#,
    r#"{"servers": {"a": {"command": "old"}}, "servers": {"a": {"command": "tool"}}}"#,
    r#"{"servers": {"a": {"command": "tool", "env": {"COUNTERSIGN_HOME": "$STATE"}}}}"#,
    "{\n\t\"servers\": {\n\t\t\"a\": {\n\t\t\t\"command\": \"tool\" // one, two\n\t\t}\n\t}\n}\n",
    "// é\n{\"servers\": {\"a\": {\n  \"command\": \"tool\" /* a, b */ ,\n  \"args\": [\n  ],\n  \
     \"env\": {\n    // \"X\": \"1\",\n  },\n},},}",
    "{\"servers\": {\"a\": {\"command\": \"tool\", \"args\": [ // all\n  // first\n  \"x\", // x\n  \
     \"--\"\n  , \"y\",\n], \"env\": {\"X\": \"1\"  \n}}}}\n\n",
];

const TOML: &[&str] = &[
    "[mcp_servers.a]\ncommand = 'tool'",
    "# é\nmodel = \"m\"\n\n[mcp_servers.a] # a\n  command = \"\"\"tool\"\"\" # b\n\n# next\n[other]\n\n\n",
    "[mcp_servers.a]\nargs = [\n  # first\n  'x', # x\n  \"--\",\n]\ncommand = \"tool\"\n[mcp_servers.a.env]\n",
    "[mcp_servers.\"a\".env]\nX = '1'\n[mcp_servers.a]\ncommand = 'tool'\nargs = []\n[[mcp_servers.a.more]]\nb = 1\n",
    "[mcp_servers.a]\nenv.X = '1'\ncommand = 'tool'\nenv.Y = '2'\n[shell_environment_policy]\n",
    "[mcp_servers]\na = { command = 'tool', env = {} }\n[shell_environment_policy.set]\n",
    "mcp_servers.a.command = 'tool'\nmodel = 'm'\nshell_environment_policy.inherit = 'core'\n",
    "mcp_servers = { a.command = 'tool', a.env.X = '1' }\nshell_environment_policy = { set = { X = '1' } }\n",
    "[mcp_servers.a]\ncommand = 'tool'\nenv = { X = '1' }\n[shell_environment_policy.other]\nb = 1\n",
];

#[test]
fn every_layout_is_wrapped_and_comes_back_byte_for_byte() {
    let json = JSON.iter().map(|text| ("w/.vscode/mcp.json", text));
    for (name, text) in json.chain(TOML.iter().map(|text| (".codex/config.toml", text))) {
        for (mark, newline) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let world = World::bare();
            let state = world.home.to_str().unwrap();
            let text = format!("{mark}{}", text.replace('\n', newline).replace("$STATE", state));
            let file = put(&world, name, &text);
            assert_has(&install(&world).out, &format!("+ {BINARY} wrap --name a --actor"));

            let installed = fs::read_to_string(&file).unwrap();
            // An edited table may be laid out afresh, but it loses no word and no comment.
            let words = text.split(|c: char| !c.is_alphanumeric()).filter(|w| *w != "u006fol");
            let comments = text.lines().filter_map(|line| line.get(line.find(['#', '/'])?..));
            for part in words.chain(comments.filter(|comment| !comment.contains(state))) {
                assert_has(&installed, part.split(" ,").next().unwrap());
            }
            assert!(installed.starts_with(mark) && installed.matches(state).count() == 1);
            if text.contains("\r\n") {
                assert!(!installed.replace("\r\n", "").contains('\n'), "{installed:?}");
            }
            if name.ends_with("toml") {
                let all = parsed(&file);
                assert_eq!(
                    all["mcp_servers"]["a"]["env"]["COUNTERSIGN_HOME"], state,
                    "{installed}"
                );
                assert_eq!(all["shell_environment_policy"]["set"]["COUNTERSIGN_AGENT"], "codex");
            }
            assert_has(&install(&world).err, "Nothing to change.");
            uninstall(&world);
            assert_eq!(fs::read_to_string(&file).unwrap(), text, "from\n{installed}");
            assert!(!world.home.join("clients.json").exists());
        }
    }
}

#[test]
fn what_is_added_follows_the_files_layout_and_the_usual_state_directory_goes_unsaid() {
    let world = World::bare();
    let text = |program: &str, ours: &str| {
        let entry =
            format!("\t\t\"command\": \"{program}\",\n\t\t\"args\": [\n{ours}\t\t\t\"x\"\n\t\t]\n");
        format!("{{\"mcpServers\": {{\n\t\"a\": {{\n{entry}\t}}\n}}}}\n")
    };
    let file = put(&world, ".cursor/mcp.json", text("tool", ""));
    let mut install = command(&world, &["install", "--yes"]);
    World::finish(install.env_remove("COUNTERSIGN_HOME").env_remove("XDG_DATA_HOME")).ok();
    let ours = "\t\t\t\"wrap\", \"--name\", \"a\", \"--actor\", \"cursor\", \"--\", \"tool\",\n";
    assert_eq!(fs::read_to_string(file).unwrap(), text(BINARY, ours));
}

#[test]
fn uninstall_keeps_what_was_edited_since() {
    let world = World::bare();
    let file =
        put_servers(&world, json!({"a": {"command": "tool", "args": []}, "b": {"command": "b"}}));
    install(&world);
    let mut edited = parsed(&file);
    edited["mcpServers"]["b"]["env"]["MINE"] = json!("1");
    let arguments = edited["mcpServers"]["b"]["args"].as_array_mut().unwrap();
    arguments.insert(1, json!("--plugin=secrets"));
    arguments.push(json!("--verbose"));
    put_servers(&world, edited["mcpServers"].take());
    uninstall(&world);
    let b = json!({"command": "b", "args": ["--verbose"], "env": {"MINE": "1"}});
    assert_eq!(parsed(&file)["mcpServers"], json!({"a": {"command": "tool", "args": []}, "b": b}));
}

#[test]
fn uninstall_keeps_the_comments_of_a_file_that_was_edited_since() {
    let json = "{\"servers\": {\"a\": {\n  \"command\": \"tool\", // one\n  \"args\": [ // two\n    \
                // three\n    \"x\" // four\n  ] // five\n}, \"b\": {\"command\": \"b\", \"args\": [\"y\"]}}}\n";
    let toml = "[mcp_servers.a] # one\ncommand = \"tool\" # two\nargs = [ # three\n  'x', # four\n]\n\n\
                # five\n[mcp_servers.b]\ncommand = \"b\"\nargs = ['y']\n";
    for (name, text, added) in
        [("w/.vscode/mcp.json", json, "// six\n"), (".codex/config.toml", toml, "# six\n")]
    {
        let world = World::bare();
        let file = put(&world, name, text);
        install(&world);
        put(&world, name, fs::read_to_string(&file).unwrap() + added);
        uninstall(&world);
        let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
        let left = fs::read_to_string(&file).unwrap();
        assert_eq!(without_spaces(&left), without_spaces(&format!("{text}{added}")), "{left}");
    }
}

#[test]
fn links_and_permissions_stay_and_one_file_is_edited_once() {
    let world = World::bare();
    let real = put(&world, "dotfiles/mcp.json", json!({"mcpServers": {"a": {"command": "tool"}}}));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(world.top.join(".cursor")).unwrap();
    let links = [world.work.join(".mcp.json"), world.top.join(".cursor/mcp.json")];
    links.iter().for_each(|link| symlink("../dotfiles/mcp.json", link).unwrap());
    let before = everything(&world);
    for (verb, wraps) in [("install", 1), ("uninstall", 0)] {
        run(&world, &[verb, "--yes"]).ok();
        assert_eq!(fs::read_to_string(&real).unwrap().matches("\"wrap\"").count(), wraps);
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert!(links.iter().all(|link| link.is_symlink()));
    }
    assert_eq!(everything(&world), before);
}

#[test]
fn a_file_that_cannot_be_used_is_left_alone_and_the_others_go_ahead() {
    let deep = format!("{{\"a\": {}", "[".repeat(100_000)).into_bytes();
    for (name, content, why) in [
        (
            ".cursor/mcp.json",
            b"{\n\"mcpServers\": {\n\"a\" {}}}".to_vec(),
            "line 3 is not valid JSON",
        ),
        (".cursor/mcp.json", b"{'mcpServers': {}}".to_vec(), "line 1 is not valid JSON"),
        (".cursor/mcp.json", b"[]".to_vec(), "it is not a JSON object"),
        (".cursor/mcp.json", deep, "nesting depth"),
        (".cursor/mcp.json", b"\xff\xfe{\0}\0".to_vec(), "Save it as UTF-8"),
        (".cursor/mcp.json", vec![b' '; (32 << 20) + 1], "limit of 32 MiB"),
        (".codex/config.toml", b"a = 1\n[mcp_servers.a\n".to_vec(), "line 2 is not valid TOML"),
        (".claude/settings.json", br#"{"env": []}"#.to_vec(), "`env` is not a table"),
    ] {
        let world = World::bare();
        let (bad, good) =
            (put(&world, name, ""), put_servers(&world, json!({"a": {"command": "a"}})));
        fs::write(&bad, &content).unwrap();
        let told = run(&world, &["install", "--yes"]).refused("config-invalid").err;
        assert_eq!(told.matches(&format!("Left alone: {}", bad.display())).count(), 1, "{told}");
        assert_has(&told, why);
        assert!(fs::read(&bad).unwrap() == content);
        assert_eq!(parsed(&good)["mcpServers"]["a"]["command"], BINARY);
    }
}

#[test]
fn a_file_that_changes_while_the_diff_is_read_is_not_overwritten() {
    let world = World::bare();
    put_servers(&world, json!({"a": {"command": "a"}}));
    let mut terminal = Terminal::start(&command(&world, &["install"]));
    terminal.sees("[y]es or [n]o");
    let file = put_servers(&world, json!({"b": {"command": "b"}}));
    terminal.press("y");
    terminal.finish().refused("world-moved");
    assert_eq!(parsed(&file)["mcpServers"], json!({"b": {"command": "b"}}));
}
