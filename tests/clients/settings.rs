//! The agent's shell, and Claude Code's hooks.

use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_lacks};

#[test]
fn hooks_are_added_on_request_beside_the_persons_own_and_removed_again() {
    let own = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "lint hook"}]});
    let busy =
        json!({"env": {"COUNTERSIGN_AGENT": "1"}, "hooks": {"PreToolUse": [own], "Stop": []}});
    let busy = format!("{busy:#}");
    let empty = r#"{"hooks": {}, "env": {}}"#;
    for text in [None, Some(""), Some("\n"), Some("{}"), Some("// none"), Some(empty), Some(&busy)]
    {
        let world = World::bare();
        put_servers(&world, json!({}));
        text.map(|text| put(&world, ".claude/settings.json", text));
        let (before, file) = (everything(&world), world.top.join(".claude/settings.json"));
        install(&world);
        assert_lacks(&fs::read_to_string(&file).unwrap(), "SessionStart");

        assert_has(&run(&world, &["install", "--hooks", "--yes"]).ok().out, "@@ hooks @@");
        let installed = fs::read_to_string(&file).unwrap();
        let settings: Value = serde_json::from_str(&installed.replace("// none", "")).unwrap();
        assert!(settings["env"]["COUNTERSIGN_AGENT"].is_string());
        assert_eq!(settings["hooks"].as_object().unwrap().len(), 9);
        let gate = settings["hooks"]["PreToolUse"].as_array().unwrap().last().unwrap();
        let command =
            format!("export COUNTERSIGN_HOME={}; exec {BINARY} hook", world.home.display());
        let hook =
            json!({"type": "command", "command": command, "timeout": 90, "onFailure": "block"});
        assert_eq!(gate["hooks"], json!([hook]));
        assert_eq!(installed.contains("lint hook"), text == Some(&busy));

        assert_has(&run(&world, &["install", "--hooks", "--yes"]).ok().err, "Nothing to change.");
        uninstall(&world);
        assert_eq!(everything(&world), before, "from\n{installed}");
    }
}

#[test]
fn the_agents_shell_is_marked_where_the_client_allows_and_the_rest_are_told_how() {
    let world = World::bare();
    for name in ["w/.cursor/mcp.json", "w/.vscode/mcp.json", "w/opencode.json"] {
        put(&world, name, "{}");
    }
    let told = install(&world).err;
    for advice in ["$CURSOR_AGENT", "terminalProfile", "COUNTERSIGN_AGENT=1 opencode"] {
        assert_has(&told, advice);
    }

    let profile = "chat.tools.terminal.terminalProfile.linux";
    let settings =
        put(&world, ".config/Code/User/settings.json", json!({profile: {"path": "bash"}}));
    let before = everything(&world);
    assert_lacks(&install(&world).err, "terminalProfile");
    assert_eq!(parsed(&settings)[profile]["env"], json!({"COUNTERSIGN_AGENT": "vscode"}));
    uninstall(&world);
    assert_eq!(everything(&world), before);
}
