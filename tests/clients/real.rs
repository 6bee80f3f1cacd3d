//! Real clients, each of which calls a remote server through the entry that `install` wrote for it.
#![cfg(target_os = "linux")]

use serde_json::json;

use super::*;
use crate::support::model::{Client, Model, Step};
use crate::support::run::Project;
use crate::support::web::Web;
use crate::support::{assert_has, assert_lacks, peers};

const SECRET: &str = "Hush9Hush8Hush7";

fn call_through_a_url_entry(client: Client, command: &str) {
    let Some(peers) = peers(command) else { return };
    let Some(mut project) = Project::offline(command) else { return };
    let (web, arguments) = (Web::start(&[]), json!({"text": "from afar"}));
    let model =
        Model::start(client, &[Step::Mcp { server: "far".into(), tool: "poke".into(), arguments }]);
    Client::program_folders(&peers).into_iter().for_each(|folder| project.add_to_path(folder));
    for (name, value) in client.set_up(&project.top, &model, &[]) {
        project.set_variable(name, &value);
    }
    add_entry(&project, client, &web.url);
    know_web_fixture(&project, &web.url);
    project.world.run(&["install", client.name(), "--yes"]).ok();

    project.set_variable("FAR_TOKEN", SECRET);
    project.outside(command);
    assert_has(&model.results()[0], "from afar");
    assert_lacks(&model.received(), SECRET);
    assert_eq!(web.messages("tools/call")[0].header("authorization"), format!("Bearer {SECRET}"));
    let audit = project.list(&["audit", "list"]);
    let is_the_call =
        |entry: &&Value| entry["tool"].as_str().is_some_and(|it| it.ends_with("poke"));
    let servers: Vec<_> = audit.iter().filter(is_the_call).map(|entry| &entry["server"]).collect();
    assert!(!servers.is_empty() && servers.iter().all(|server| *server == "far"), "{servers:?}");
}

fn add_entry(project: &Project, client: Client, url: &str) {
    let (name, table, kind, reference) = match client {
        Client::ClaudeCode => (".claude.json", "mcpServers", "http", "${FAR_TOKEN}"),
        Client::Gemini => (".gemini/settings.json", "mcpServers", "http", "$FAR_TOKEN"),
        Client::OpenCode => (".config/opencode/opencode.json", "mcp", "remote", "{env:FAR_TOKEN}"),
        Client::Codex => {
            let settings = fs::read_to_string(project.top.join(".codex/config.toml")).unwrap();
            let entry = format!(
                "[mcp_servers.far]\nurl = '{url}'\nbearer_token_env_var = 'FAR_TOKEN'\nrequired = true\n\
                 startup_timeout_sec = 120\ndefault_tools_approval_mode = 'approve'\n"
            );
            return drop(project.home_file(".codex/config.toml", &(settings + &entry)));
        }
    };
    let mut settings = parsed(&project.top.join(name));
    let headers = json!({"Authorization": format!("Bearer {reference}")});
    settings[table]["far"] = json!({"type": kind, "url": url, "headers": headers});
    project.home_file(name, &settings.to_string());
}

#[test]
fn claude_code_fills_in_a_header_and_its_call_is_judged_once() {
    let command = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude -p Go --permission-mode manual \
                   --allowedTools mcp__far";
    call_through_a_url_entry(Client::ClaudeCode, command);
}

#[test]
fn codex_passes_on_the_token_and_its_call_is_judged_once() {
    call_through_a_url_entry(Client::Codex, "codex exec --dangerously-bypass-hook-trust Go");
}

#[test]
#[ignore = "it is slow, and takes the same path as Claude Code"]
fn gemini_fills_in_a_header_and_its_call_is_judged_once() {
    let command = "GEMINI_CLI_TRUST_WORKSPACE=true gemini -m gemini-2.5-pro --yolo -p Go";
    call_through_a_url_entry(Client::Gemini, command);
}

#[test]
#[ignore = "it is slow, and takes the same path as Claude Code"]
fn opencode_fills_in_a_header_and_its_call_is_judged_once() {
    let command = "OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1 \
                   OPENCODE_DISABLE_DEFAULT_PLUGINS=1 npm_config_offline=true opencode run Go";
    call_through_a_url_entry(Client::OpenCode, command);
}
