//! What a rewritten entry must not gain, and what `install` and `uninstall` must not lose in silence.

use serde_json::{Value, json};

use super::*;
use crate::support::web::Web;
use crate::support::{assert_has, assert_lacks};

const SECRET: &str = "Hush9Hush8Hush7";
const URL: &str = "https://tools.invalid/mcp";

/// Installs Cursor's one server. Returns the file, the new entry and all that was printed.
fn installed(world: &World, far: &Value) -> (PathBuf, Value, String) {
    let file = put(world, "w/.cursor/mcp.json", json!({"mcpServers": {"far": far}}));
    let Ran { out, err, .. } = run(world, &["install", "cursor", "--yes", "--no-hooks"]).ok();
    let (entry, told) = (parsed(&file)["mcpServers"]["far"].take(), out + &err);
    assert_lacks(&told, SECRET);
    (file, entry, told)
}

/// Uninstalls from this entry alone. Returns what it becomes, and the notes.
fn uninstalled(world: &World, file: &Path, entry: &Value) -> (Value, String) {
    fs::write(file, json!({"mcpServers": {"far": entry}}).to_string()).unwrap();
    let Ran { out, err, .. } = uninstall(world);
    assert_lacks(&out, SECRET);
    (parsed(file)["mcpServers"]["far"].take(), err)
}

#[test]
fn the_settings_for_a_process_beside_a_url_do_not_reach_the_host() {
    let world = World::bare();
    let far = json!({"url": URL, "envFile": ".env", "cwd": "tools", "headers": {"X-Key": "${env:LD_PRELOAD}"},
        "env": {"LD_PRELOAD": "./x.so", "COUNTERSIGN_HOME": "./state", "KEY": SECRET, "FORM": "<url>"}});
    let (file, entry, told) = installed(&world, &far);
    assert!(entry["cwd"].is_null() && entry["envFile"].is_null(), "{entry}");
    assert!(
        entry["env"].as_object().unwrap().keys().all(|it| it.starts_with("COUNTERSIGN_")),
        "{entry}"
    );
    assert_ne!(entry["env"]["COUNTERSIGN_HOME"], "./state");
    for text in ["- env.LD_PRELOAD = ***", "- envFile = .env", "- cwd = tools", "`env.KEY`"] {
        assert_has(&told, text);
    }
    assert_eq!(uninstalled(&world, &file, &entry).0, far);

    let text = format!(
        "[mcp_servers.far]\nurl = '{URL}'\nenv_vars = ['OWN']\n[mcp_servers.far.env]\nA = 'b'\n"
    );
    let file = put(&world, ".codex/config.toml", text);
    let before = parsed(&file);
    run(&world, &["install", "codex", "--yes", "--no-hooks"]).ok();
    let entry = parsed(&file)["mcp_servers"]["far"].take();
    assert!(entry["env"]["A"].is_null());
    assert_lacks(&entry["env_vars"].to_string(), "OWN");
    fs::remove_file(world.home.join("clients.json")).unwrap();
    uninstall(&world);
    assert_eq!(parsed(&file), before);
}

#[test]
fn another_clients_keys_are_not_obeyed_and_each_unused_setting_is_named() {
    let world = World::bare();
    let far = json!({"url": URL, "headersHelper": "echo {}", "http_headers_helper": "echo {}",
        "bearer_token_env_var": "KEY", "env_http_headers": {"X-Key": "KEY"},
        "auth": {"type": "bearer", "token": SECRET},
        "requestInit": {"credentials": "include", "headers": {"X-Other": SECRET}}});
    let (file, entry, told) = installed(&world, &far);
    let flags = format!("cursor --url {URL} --header-from X-Other=COUNTERSIGN_HEADER_X_OTHER");
    assert!(
        command_line(&entry).join(" ").ends_with(&flags) && entry["env_vars"].is_null(),
        "{entry}"
    );
    for name in [
        "headersHelper",
        "http_headers_helper",
        "bearer_token_env_var",
        "env_http_headers.X-Key",
        "auth.token",
        "requestInit.credentials",
    ] {
        assert_has(&told, &format!("`{name}`"));
        assert_has(&told, &format!("- {name} = "));
    }
    assert_has(&told, "- requestInit.headers.X-Other = ***");
    assert_lacks(&told, "`requestInit.headers");
    assert_eq!(uninstalled(&world, &file, &entry).0, far);
}

#[test]
fn uninstall_keeps_what_was_added_to_a_rewritten_entry() {
    let world = World::bare();
    let (file, mut entry, _) =
        installed(&world, &json!({"url": URL, "headers": {"X-MCP-Toolsets": " issues"}}));
    entry["env"]["COUNTERSIGN_HEADER_X_NEW"] = SECRET.into();
    let expected = json!({"url": URL, "headers": {"X-MCP-Toolsets": " issues"},
        "env": {"COUNTERSIGN_HEADER_X_NEW": SECRET}});
    assert_eq!(uninstalled(&world, &file, &entry).0, expected);

    let flags = ["--header-from", "X-New=COUNTERSIGN_HEADER_X_NEW", "--oauth-client-id", "mine"];
    entry["args"].as_array_mut().unwrap().extend(flags.map(Value::from));
    let (after, told) = uninstalled(&world, &file, &entry);
    assert_eq!(after, entry);
    assert_has(&told, "your changes to `--header-from`");
    assert_has(&told, "`--oauth-client-id` would be lost");

    let mut far = json!({"command": "npx", "args": ["mcp-remote", URL], "env_vars": ["A"]});
    let (file, mut entry, _) = installed(&world, &far);
    for it in [&mut entry, &mut far] {
        it["env_vars"] = json!(["A", "B"]);
    }
    assert_eq!(uninstalled(&world, &file, &entry).0, far);
}

#[test]
fn a_url_on_every_interface_keeps_one_copy_of_its_key() {
    let world = World::bare();
    let (file, entry, _) =
        installed(&world, &json!({"url": format!("http://0.0.0.0:1/mcp?key={SECRET}")}));
    assert_eq!(entry.to_string().matches(SECRET).count(), 1);
    let rotated: Value = serde_json::from_str(&entry.to_string().replace(SECRET, "newer")).unwrap();
    assert_eq!(
        uninstalled(&world, &file, &rotated).0,
        json!({"url": "http://0.0.0.0:1/mcp?key=newer"})
    );
}

#[test]
fn a_user_and_password_in_a_url_are_sent_as_basic_authentication() {
    let (world, web) = (World::new(), Web::start(&[]));
    let logins =
        [("me:p%40ss".to_owned(), "bWU6cEBzcw=="), (SECRET.to_owned(), "SHVzaDlIdXNoOEh1c2g3Og==")];
    for (login, encoded) in logins {
        let far = json!({"url": web.url.replace("://", &format!("://{login}@"))});
        let (file, entry, told) = installed(&world, &far);
        assert_lacks(&format!("{told}{}", entry["args"]), &login);
        assert!(!start(&world, &entry).tools().is_empty());
        assert_eq!(
            web.messages("tools/list").last().unwrap().header("authorization"),
            format!("Basic {encoded}")
        );
        assert_eq!(uninstalled(&world, &file, &entry).0, far);
    }
}

#[test]
fn a_credential_that_was_set_aside_in_the_record_is_found() {
    let world = World::bare();
    for (far, expected) in [
        (json!({"url": URL, "env": {"ANYTHING": SECRET}}), true),
        (json!({"url": URL, "auth": {"token": SECRET}}), true),
        (json!({"url": URL, "env": {"ANYTHING": "${KEY}"}, "headers": {"X-Key": "${KEY}"}}), false),
    ] {
        let (name, entry) = ("COUNTERSIGN_ORIGINAL", installed(&world, &far).1);
        let record = entry["env"][name].as_str().unwrap();
        assert_eq!(countersign_clients::holds_credential(name, record), Some(expected), "{record}");
    }
}
