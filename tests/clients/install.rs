//! What `install` makes of each client's servers.

use serde_json::json;

use super::*;
use crate::support::{PASSPHRASE, Terminal, assert_has, assert_lacks};

/// Each client's files, with where the servers are in each.
const SITES: [(&str, &str, &str); 21] = [
    ("claude-code", ".claude.json", "/mcpServers"),
    ("claude-code", ".claude.json", "/projects/elsewhere/mcpServers"),
    ("claude-code", "w/.mcp.json", "/mcpServers"),
    ("claude-desktop", ".config/Claude/claude_desktop_config.json", "/mcpServers"),
    (
        "claude-desktop",
        "Library/Application Support/Claude/claude_desktop_config.json",
        "/mcpServers",
    ),
    ("cursor", ".cursor/mcp.json", "/mcpServers"),
    ("cursor", "w/.cursor/mcp.json", "/mcpServers"),
    ("vscode", ".config/Code/User/mcp.json", "/servers"),
    ("vscode", "Library/Application Support/Code/User/profiles/5e1f/mcp.json", "/servers"),
    ("vscode", "w/.vscode/mcp.json", "/servers"),
    ("codex", ".codex/config.toml", "/mcp_servers"),
    ("codex", "w/.codex/config.toml", "/mcp_servers"),
    ("opencode", ".config/opencode/opencode.json", "/mcp"),
    ("opencode", "w/opencode.json", "/mcp"),
    ("opencode", "w/opencode.jsonc", "/mcp/servers"),
    ("opencode", "w/.opencode/opencode.json", "/mcp"),
    ("gemini", ".gemini/settings.json", "/mcpServers"),
    ("gemini", "w/.gemini/settings.json", "/mcpServers"),
    ("copilot", ".copilot/mcp-config.json", "/mcpServers"),
    ("copilot", "w/.github/mcp.json", "/mcpServers"),
    ("copilot", "w/.github/mcp.json", ""),
];

fn configuration(client: &str, table: &str, root: &str) -> String {
    let entry = match client {
        "codex" => {
            let arguments = &filesystem(root)["args"];
            return format!("[mcp_servers.files]\ncommand = \"npx\"\nargs = {arguments}\n");
        }
        "opencode" => json!({"type": "local", "command": ["npx", "-y", FILESYSTEM, root]}),
        _ => filesystem(root),
    };
    let keys = table.rsplit('/').filter(|key| !key.is_empty());
    format!("{:#}\n", keys.fold(json!({"files": entry}), |inner, key| json!({key: inner})))
}

#[test]
fn what_install_writes_for_each_client_gates_calls_and_uninstall_undoes_it() {
    let world = World::bare().init("read-only");
    let (server, notes) = (fake_npx(&world), world.file("notes.txt", "text"));
    for (round, (client, name, table)) in SITES.into_iter().enumerate() {
        let has_variables = ["cursor", "vscode"].contains(&client);
        let root = if has_variables { "${workspaceFolder}".to_owned() } else { world.path("") };
        let file = put(&world, name, configuration(client, table, &root));
        let before = everything(&world);

        let other = if client == "cursor" { "vscode" } else { "cursor" };
        let nothing = run(&world, &["install", other, "--yes", "--no-hooks"]).ok();
        assert_has(&nothing.err, if round == 0 { "has none of these files" } else { "Nothing to" });
        assert_eq!(everything(&world), before);
        assert_has(&run(&world, &["install", client, "--yes"]).ok().out, file.to_str().unwrap());
        let entry = parsed(&file).pointer(table).unwrap()["files"].clone();
        let flags =
            ["wrap", "--name", "files", "--plugin", "fs", "--root", &root, "--actor", client];
        let expected = [&[BINARY][..], &flags, &["--", "npx", "-y", FILESYSTEM, &root]].concat();
        assert_eq!(command_line(&entry), expected);

        let mut agent = start(&world, &entry);
        agent.read(&notes).ran();
        agent.write(&notes, "other").refused("policy-no-permit");
        assert_eq!(server.calls().len(), round + 1);
        assert_eq!(world.audited("policy-no-permit").last().unwrap()["actor"], client);

        let installed = everything(&world);
        assert_has(&run(&world, &["install", client, "--yes"]).ok().err, "Nothing to change.");
        assert_eq!(everything(&world), installed);
        run(&world, &["uninstall", client, "--yes"]).ok();
        assert_eq!(everything(&world), before, "{name}");
        fs::remove_file(file).unwrap();
    }
}

#[test]
fn a_client_is_found_where_its_variable_has_moved_it() {
    let world = World::bare();
    for (client, variable, value, name, table) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "a", "a/.claude.json", "/mcpServers"),
        ("codex", "CODEX_HOME", "b", "b/config.toml", "/mcp_servers"),
        ("opencode", "XDG_CONFIG_HOME", "c", "c/opencode/opencode.json", "/mcp"),
        ("opencode", "OPENCODE_CONFIG", "d.json", "d.json", "/mcp"),
        ("gemini", "GEMINI_CLI_HOME", "e", "e/.gemini/settings.json", "/mcpServers"),
        ("copilot", "COPILOT_HOME", "f", "f/mcp-config.json", "/mcpServers"),
    ] {
        let file = put(&world, name, configuration(client, table, "/srv"));
        World::finish(command(&world, &["install", "-y"]).env(variable, world.top.join(value)))
            .ok();
        assert_eq!(command_line(&parsed(&file).pointer(table).unwrap()["files"])[0], BINARY);
    }
    for hook in ["a/settings.json", "b/hooks.json", "c/opencode/plugins", "f/hooks"] {
        assert!(world.top.join(hook).exists(), "{hook}");
    }
    assert!(!world.top.join(".claude").exists());
}

#[test]
fn a_name_that_stands_for_another_command_line_is_not_used_again() {
    let world = World::bare();
    let trusted = format!("[servers.fs]\ncommand = ['npx', '-y', '{FILESYSTEM}', '$W']\n");
    world.state_file("config.toml", &(trusted + "roots = ['$W']\nplugins = ['fs', 'secrets']\n"));
    let world = world.init("reads-pass");
    fake_npx(&world);
    let notes = world.file("sub/notes.txt", "text");
    let (whole, part) = (filesystem(&world.path("")), filesystem(&world.path("sub")));
    let project = put_servers(&world, json!({"fs": part, "-My files (new)": whole}));
    let desktop = json!({"mcpServers": {"fs": filesystem(world.top.to_str().unwrap())}});
    let desktop = put(&world, ".config/Claude/claude_desktop_config.json", desktop);
    let cursor = put(&world, ".cursor/mcp.json", json!({"mcpServers": {"fs": whole}}));
    assert_has(&install(&world).err, "is `fs-w` in prompts, policies and grants");

    for (file, key, name) in [
        (&project, "fs", "fs-w"),
        (&project, "-My files (new)", "My-files-new"),
        (&desktop, "fs", "fs-claude-desktop"),
        (&cursor, "fs", "fs"),
    ] {
        let entry = &parsed(file)["mcpServers"][key];
        assert_eq!(command_line(entry)[3], name);
        start(&world, entry).read(&notes).ran();
    }
    assert_eq!(chosen(&parsed(&cursor)["mcpServers"]["fs"]), "", "the trusted entry has the say");
}

#[test]
fn each_server_that_cannot_be_guarded_is_named_and_left_as_it_is() {
    let world = World::bare();
    let spaced = put(&world, "My Tools/server", "");
    let left = json!({
        "plain": {"type": "http", "url": "http://tools.invalid/mcp"},
        "maybe": {"type": "http", "url": "http://${UNSET_HOST}:8000/mcp"},
        "socket": {"type": "ws", "url": "wss://tools.invalid/mcp"},
        "blank": {"type": "http", "url": "your URL here"},
        "login": {"type": "http", "url": "https://me:secret@tools.invalid/mcp", "headers": {"Authorization": "a"}},
        "google": {"url": "https://tools.invalid/mcp", "authProviderType": "google_credentials"},
        "twice": {"url": "https://tools.invalid/mcp", "headers": {"Key": "a", "key": "b"}},
        "pasted": {"url": "https://tools.invalid/mcp", "headers": {"Key": "a\u{a0}b"}},
        "boxed": {"command": "server", "sandboxEnabled": true},
        "script": {"command": "cd ${FOLDER} && server"},
        "nested": {"command": "server", "args": [["a"]]},
        "off": {"enabled": false},
        "mine": {"command": "countersign", "args": ["wrap", "--name", "mine", "--", "server"]},
        "hub": {"command": "countersign", "args": ["mcp"]},
    });
    let mut all = left.clone();
    all["spaced"] = json!({"command": spaced});
    let file = put_servers(&world, all.clone());
    let told = install(&world).err;
    for (name, why) in [
        ("plain", "it is reached over plain HTTP, and not on this machine"),
        ("maybe", "it is reached over plain HTTP"),
        ("socket", "it is reached over WebSocket"),
        ("blank", "its address is not an HTTP or HTTPS URL"),
        ("login", "it has an `Authorization` header as well as a user name"),
        ("google", "with `authProviderType`, only the client can make its credentials"),
        ("twice", "it has the header `key` twice"),
        ("pasted", "it has a value for `Key` that is not one line of plain ASCII"),
        ("boxed", "it runs in the client's sandbox"),
        ("script", "its `command` is a shell's script"),
        ("nested", "its command, arguments, headers or environment are not in the client's form"),
    ] {
        assert_has(&told, &format!("Not guarded: `{name}` in {}: {why}", file.display()));
    }
    assert_eq!(told.matches("Not guarded").count(), 11);
    let mut servers = parsed(&file)["mcpServers"].take();
    assert_eq!(servers.as_object_mut().unwrap().remove("spaced").unwrap()["command"], BINARY);
    assert_eq!(servers, left);

    assert_has(&uninstall(&world).err, "`mine` in");
    assert_eq!(parsed(&file)["mcpServers"], all);
}

#[test]
fn a_server_under_another_clients_key_is_wrapped_too_and_named() {
    let world = World::bare();
    let servers = json!({"fs": filesystem("/srv"), "far": {"url": "https://tools.invalid/mcp"}});
    let files = [
        (put(&world, "w/.cursor/mcp.json", json!({"servers": servers})), "/servers"),
        (put(&world, "w/.vscode/mcp.json", json!({"mcpServers": servers})), "/mcpServers"),
        (put(&world, "w/.mcp.json", &servers), ""),
    ];
    let before = everything(&world);
    assert_eq!(install(&world).err.matches("is not under the key where").count(), 6);
    for (file, table) in files {
        let found = parsed(&file).pointer(table).unwrap().clone();
        assert_eq!([&found["fs"]["command"], &found["far"]["command"]], [BINARY; 2]);
    }
    uninstall(&world);
    assert_eq!(everything(&world), before);
}

#[test]
fn no_secret_or_escape_in_a_file_is_printed() {
    let world = World::new();
    let arguments = [
        "--api-key",
        "HUSH",
        "--token=HUSH",
        "-e",
        "X=HUSH",
        "--header",
        "X-Id: HUSH",
        "ghp_HUSH",
        "postgres://me:HUSH@db.invalid/app",
        "https://tools.invalid/HUSH?x=HUSH",
        r#"{"apiKey":"HUSH"}"#,
        "Server=db;Password=HUSH",
        "plain\u{1b}[2J",
    ];
    let servers = json!({"mcpServers": {
        "local\u{1b}[2J": {"command": "server", "args": arguments, "env": {"ANY": "HUSH"}},
        "remote": {"url": "https://tools.invalid/HUSH", "headers": {"Any": "HUSH"}},
    }});
    put(&world, "w/.cursor/mcp.json", format!("/* HUSH */ {servers}"));
    put(&world, ".claude/settings.json", json!({"env": {"ANY": "HUSH"}}));
    put(&world, ".codex/config.toml", "[mcp_servers.a]\nenv = { ANY = HUSH }\n");
    put(&world, "w/opencode.json", r#"{"mcp": {"a": {"environment": {"ANY": "HUSH" "B": HUSH}}}}"#);
    for verb in [&["install", "-y"][..], &["doctor"], &["doctor", "--json"], &["uninstall", "-y"]] {
        let Ran { out, err, .. } = run(&world, verb);
        assert_has(&out, if verb[0] == "doctor" { "local" } else { "db.invalid" });
        for hidden in ["HUSH", "\u{1b}"] {
            assert_lacks(&format!("{out}{err}"), hidden);
        }
    }
}

/// Says yes to the change, and answers the offer of a grant with these keys. Returns what was shown.
fn install_at_a_terminal(world: &World, keys: &str) -> String {
    let mut terminal = Terminal::start(&command(world, &["install"]));
    for (question, answer) in [("[y]es", "y"), ("[g]rant", keys)] {
        crate::support::eventually(question, || terminal.transcript().find(question));
        terminal.press(answer);
    }
    terminal.answering(&[PASSPHRASE]).ok().out
}

#[test]
fn nothing_is_written_without_a_yes() {
    let world = World::bare();
    put_servers(&world, json!({"fs": filesystem("/srv")}));
    let before = everything(&world);
    assert_has(&run(&world, &["install"]).refused("terminal-required").out, "wrap --name fs");
    let mut terminal = Terminal::start(&command(&world, &["install"]));
    terminal.sees("[y]es or [n]o");
    terminal.press("\rn");
    terminal.finish().refused("abandoned");
    assert_eq!(everything(&world), before);
    assert_eq!(run(&world, &["install", "claude-desktop", "--hooks"]).code, Some(2));
    assert_eq!(run(&world, &["install", "--hooks", "--no-hooks"]).code, Some(2));
}

#[test]
fn an_agents_shell_cannot_uninstall() {
    let world = World::bare();
    put_servers(&world, json!({"fs": filesystem("/srv")}));
    install(&world);
    let installed = everything(&world);
    let mut agent = command(&world, &["uninstall", "--yes"]);
    World::finish(agent.env("COUNTERSIGN_AGENT", "claude-code")).refused("agent-shell");
    assert_eq!(everything(&world), installed);
}

#[test]
fn the_project_grant_is_offered_and_made_only_when_chosen_and_signed() {
    let world = World::new();
    let server = fake_npx(&world);
    let servers = json!({"fs": filesystem("${workspaceFolder}"), "far": filesystem("/srv")});
    let file = put(&world, "w/.vscode/mcp.json", json!({"servers": servers}));
    let unattended = Terminal::start(&command(&world, &["install", "--yes"])).finish().ok();
    assert_has(&unattended.out, "countersign grant .\r\n");

    for (keys, grants) in [("\ryn", 0), ("g", 1)] {
        assert!(world.list(&["grants"]).is_empty() && server.received().is_empty());
        uninstall(&world);
        install_at_a_terminal(&world, keys);
        assert_eq!(world.list(&["grants"]).len(), grants);
    }
    start(&world, &parsed(&file)["servers"]["fs"]).write(&world.path("new.txt"), "text").ran();
}

#[test]
fn a_server_that_does_not_start_is_left_out_of_the_grant() {
    let world = World::new();
    fake_npx(&world);
    let broken = json!({"command": "/gone/mcp-server-git", "args": ["-r", world.path("")]});
    put_servers(&world, json!({"git": broken, "fs": filesystem(&world.path(""))}));
    assert_has(&install_at_a_terminal(&world, "g"), "git is left out");
    assert_eq!(world.list(&["grants"]).len(), 1);
}

#[test]
fn installing_again_follows_a_binary_that_has_moved() {
    let world = World::bare();
    let file = put_servers(&world, json!({"fs": filesystem("/srv")}));
    install(&world);
    let installed = everything(&world);
    for file in [file, world.top.join(".claude/settings.json")] {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(file, text.replace(BINARY, "/gone/countersign")).unwrap();
    }
    assert_has(&run(&world, &["doctor"]).out, "runs /gone/countersign, which is not there");
    install(&world);
    assert_eq!(everything(&world), installed);
}
