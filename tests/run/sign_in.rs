//! A remote server's sign-in, inside a run.

use serde_json::json;

use super::files::Shell;
use crate::support::guarded::Guarded;
use crate::support::run::Project;
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_person_signs_in_during_a_run_and_the_token_stays_outside_it() {
    let Some(project) = Project::offline("a sign-in during a run") else { return };
    let server = Guarded::start(&[]);
    project.state_file("config.toml", &server.entry("web", "/mcp", ""));
    project.trust_policy(
        r#"@consent("none") permit (principal, action == Action::"update", resource);"#,
    );
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}});
    let call = json!({"name": "poke", "arguments": {"text": "leak"}});
    for (id, method, params) in
        [(0, "initialize", &hello), (1, "tools/call", &call), (2, "tools/call", &call)]
    {
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        project.file(&format!("request-{id}"), &format!("{message}\n"));
    }

    let mut shell = Shell::start(&project, &[]);
    let wrap = format!("countersign wrap --name web --url {}", server.url("/mcp"));
    shell.ask(&format!("mkfifo /tmp/in; {wrap} < /tmp/in > /tmp/out & exec 3> /tmp/in"));
    shell.ask("cat request-0 request-1 >&3");
    shell.until("cat /tmp/out", "countersign account add web");
    project.sign_in(&["web"]).ok();
    shell.until("cat /tmp/out", "tools/list_changed");
    shell.ask("cat request-2 >&3");
    shell.until("cat /tmp/out", "Bearer [hidden]");
    let file = project.home.join("accounts/web/default.remote");
    assert_has(&shell.ask(&format!("cat {} || echo unreadable", file.display())), "unreadable");
    shell.ask("exec 3>&-; wait");
    assert_lacks(&shell.exit(), "s3cr3t");
}
