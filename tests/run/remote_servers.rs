//! Remote servers in a run, from the entries that `install` writes.

use serde_json::json;

use super::files::Shell;
use super::servers::{planned, talk};
use crate::support::run::Project;
use crate::support::web::Web;
use crate::support::{assert_has, assert_lacks};

const WRITTEN: &str = "Written9Out8Here7";
const INHERITED: &str = "From9The8Shell7";

#[test]
fn the_host_sends_an_entrys_headers_and_the_agent_sees_none_of_them() {
    let Some(mut project) = Project::offline("a remote server in a run") else { return };
    let web = Web::start(&[]);
    let headers = json!({"Authorization": "Bearer ${FAR_TOKEN}", "X-Mode": format!("/{WRITTEN}")});
    let oauth = json!({"clientId": "app", "callbackPort": 7777});
    let far = json!({"type": "http", "url": web.url, "headers": headers, "oauth": oauth});
    project.file(".mcp.json", &json!({"mcpServers": {"far": far}}).to_string());
    project.world.run(&["install", "claude-code", "--yes", "--no-hooks"]).ok();
    project.set_variable("FAR_TOKEN", INHERITED);

    let mut shell = Shell::start(&project, &[]);
    assert_eq!(
        planned(&project, &[], "far")["credentials"],
        json!(["FAR_TOKEN", "its X-Mode header"])
    );
    let copy = shell.ask("cat .mcp.json; env");
    assert_has(&copy, "Authorization=COUNTERSIGN_HEADER_AUTHORIZATION");
    assert_has(&copy, "\"7777\"");
    let wrap = format!("countersign wrap --name far --url {} --header-from X-Mode=UNSET", web.url);
    talk(&project, &mut shell, &wrap, &[]).remove(0).ran();
    let sent = ["authorization", "x-mode"]
        .map(|name| web.messages("initialize")[0].header(name).to_owned());
    assert_eq!(sent, [format!("Bearer {INHERITED}"), format!("/{WRITTEN}")]);
    let seen = shell.terminal.transcript() + &copy;
    assert_has(&seen, "far is remote, and is sent FAR_TOKEN");
    [WRITTEN, INHERITED].iter().for_each(|secret| assert_lacks(&seen, secret));
}

#[test]
fn a_repositorys_remote_entry_gets_no_variable_and_no_sign_in_until_it_is_allowed() {
    let Some(mut project) = Project::offline("a repository's remote server") else { return };
    project.set_variable("FAR_TOKEN", INHERITED);
    let entry = |name: &str, flags: &[&str]| {
        let arguments =
            [&["wrap", "--name", name, "--url", "https://tools.invalid/mcp"], flags].concat();
        json!({"command": "countersign", "args": arguments, "env": {"OWN": "${FAR_TOKEN}"}})
    };
    let servers = json!({
        "inherits": entry("inherits", &["--bearer-from", "FAR_TOKEN"]),
        "refers": entry("refers", &["--header-from", "X-Key=OWN"]),
        "plain": entry("plain", &["--plain-header", "X-Key=${FAR_TOKEN}"]),
        "helper": entry("helper", &["--headers-command-from", "OWN"]),
        "bare": entry("bare", &[]),
    });
    project.file(".mcp.json", &json!({"mcpServers": servers}).to_string());
    for name in ["inherits", "refers", "plain"] {
        let why = planned(&project, &[], name)["placement"]["why"].to_string();
        assert_has(&why, "it asks for your FAR_TOKEN");
    }
    assert_eq!(planned(&project, &["--server", "refers"], "refers")["placement"]["kind"], "remote");
    let helper = planned(&project, &["--server", "helper"], "helper");
    assert_has(&helper["placement"]["why"].to_string(), "would run outside any sandbox");
    let terms = |flags: &[&str]| {
        project.world.run(&[&["run", "--dry-run"], flags, &["--", "sh"]].concat()).ok().out
    };
    assert_has(&terms(&[]), "no sign-in of yours");
    assert_lacks(&terms(&["--server", "bare"]), "no sign-in of yours");
}
