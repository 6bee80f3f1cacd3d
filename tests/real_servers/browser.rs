//! Playwright's server with Chromium, on a local site.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use super::{Session, assert_fits, installed, wrap};
use crate::support::service::{Answer, Service};
use crate::support::{Agent, World};

const SERVER: &str = "node_modules/.bin/playwright-mcp";

const FORM: &str = r#"<!doctype html><title>Order</title>
<form action="/thanks">
  <input id="name" name="name" aria-label="Name">
  <select id="size" name="size" aria-label="Size"><option>small<option>large</select>
  <button id="send">Send</button>
</form>
<input id="file" type="file" onchange="this.files[0].text().then(text => document.title = text)">"#;

/// Chromium, kept from contacting anything but this machine.
const CHROMIUM: &str = r#"#!/bin/sh
exec chromium --disable-background-networking --disable-component-update --disable-sync --disable-quic \
  --no-first-run --disable-gpu --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' "$@"
"#;

fn site() -> Service {
    Service::start(|asked| {
        let page = if asked.path.starts_with("/thanks") { "<h1>Thank you</h1>" } else { FORM };
        Answer::new(200, page).header("Content-Type", "text/html")
    })
}

#[test]
fn ten_ordinary_calls_take_two_signatures_and_files_and_code_take_their_own() {
    let Some(server) = installed(SERVER) else { return };
    let (world, site, forbidden) = (World::new(), site(), site());
    let forbid =
        |action, resource| format!("forbid (principal, {action}, resource in {resource});\n");
    let other_site = forbidden.origin().replace("http://127.0.0.1", "localhost");
    world.trust_policy(
        &[
            forbid("action", r#"Path::"$W/private""#.to_owned()),
            forbid(r#"action == Action::"connect""#, format!("Site::{other_site:?}")),
        ]
        .concat(),
    );
    let chromium = world.file("../chromium", CHROMIUM);
    fs::set_permissions(&chromium, fs::Permissions::from_mode(0o755)).unwrap();
    let options = ["--headless", "--isolated", "--no-sandbox", "--executable-path", &chromium];
    let mut command = wrap(&world, "playwright", &[&[&*server], &options[..]].concat());
    // The server would start a relative path here, where the host starts it at the root.
    command.current_dir(&world.top).env("PLAYWRIGHT_MCP_ALLOW_UNRESTRICTED_FILE_ACCESS", "true");
    let mut session = Session::start(&world, command);

    for (tool, arguments) in [
        ("browser_navigate", json!({"url": site.origin()})),
        ("browser_snapshot", json!({})),
        ("browser_type", json!({"target": "#name", "text": "tea"})),
        ("browser_select_option", json!({"target": "#size", "values": ["large"]})),
        ("browser_take_screenshot", json!({})),
        ("browser_click", json!({"target": "#send"})),
        ("browser_wait_for", json!({"text": "Thank you"})),
        ("browser_console_messages", json!({})),
        ("browser_navigate_back", json!({})),
        ("browser_navigate", json!({"url": format!("{}/again", site.origin())})),
    ] {
        session.call("session", tool, arguments);
    }
    assert_eq!(session.signatures, 2);
    assert!(site.asked().iter().any(|asked| asked.target == "/thanks?name=tea&size=large"));

    session.call("once", "browser_take_screenshot", json!({"filename": "shots/a.png"}));
    assert!(fs::read(world.path("shots/a.png")).unwrap().starts_with(b"\x89PNG"));
    assert_eq!(session.signatures, 3);

    let secret = world.file("private/k.txt", "hidden");
    for (tool, arguments) in [
        ("browser_snapshot", json!({"filename": "private/page.md"})),
        ("browser_file_upload", json!({"paths": ["private/k.txt"]})),
        ("browser_navigate", json!({"url": format!("file://{secret}")})),
        ("browser_navigate", json!({"url": forbidden.origin()})),
        ("browser_tabs", json!({"action": "new", "url": other_site})),
    ] {
        session.agent.call(tool, arguments).refused("policy-forbids");
    }
    assert!(forbidden.asked().is_empty() && !Path::new(&world.path("private/page.md")).exists());

    let notes = world.file("notes.txt", "uploaded notes");
    session.call("once", "browser_click", json!({"target": "#file"}));
    session.call("once", "browser_file_upload", json!({"paths": ["notes.txt"]}));
    assert_eq!(session.signatures, 4);
    let title = json!({"function": "async () => document.querySelector('#file').files[0].text()"});
    session.call("once", "browser_evaluate", title.clone()).says("uploaded notes");
    session.agent.call("browser_evaluate", title).asks("it runs code");

    session.call("once", "browser_navigate", json!({"url": format!("file://{notes}")}));
    session.call("once", "browser_snapshot", json!({})).says("uploaded notes");
    assert_eq!(session.signatures, 6);
    session.call("once", "browser_close", json!({}));
}

#[test]
fn a_click_is_a_share_if_a_flag_or_a_variable_gives_the_browser_your_logins() {
    let Some(server) = installed(SERVER) else { return };
    let world = World::new();
    world.trust_policy(r#"forbid (principal, action == Action::"share", resource);"#);
    let profile = world.path("profile");
    let click =
        |command| Agent::start(command).greeted().call("browser_click", json!({"target": "e1"}));

    click(wrap(&world, "playwright", &[&server])).pending();
    click(wrap(&world, "playwright", &[&server, "--user-data-dir", &profile]))
        .refused("policy-forbids");
    let mut inheriting = wrap(&world, "playwright", &[&server]);
    inheriting.env("PLAYWRIGHT_MCP_USER_DATA_DIR", &profile);
    click(inheriting).refused("policy-forbids");

    let config = format!(
        "version = 1\n[servers.playwright]\ncommand = [{server:?}]\nplugins = [\"playwright\"]\n\
         roots = [\"$W\"]\nenv = {{ PLAYWRIGHT_MCP_USER_DATA_DIR = {profile:?} }}\n"
    );
    world.state_file("config.toml", &config).sign(&["trust"]).ok();
    click(wrap(&world, "playwright", &[&server])).refused("policy-forbids");
}

#[test]
fn playwright_knows_the_whole_server_with_every_capability() {
    let Some(server) = installed(SERVER) else { return };
    let all = "--caps=vision,pdf,devtools,network,storage,testing,config";
    assert_fits("playwright", &[&server, all], 72);
}
