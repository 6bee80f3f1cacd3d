//! The reference fetch server, on a local site.

use serde_json::json;

use super::{Session, assert_fits, installed, wrap};
use crate::support::service::{Answer, Service};
use crate::support::{World, assert_has};

#[test]
fn the_tool_and_the_prompt_contact_only_the_site_that_was_judged() {
    let Some(server) = installed("fetch/bin/mcp-server-fetch") else { return };
    // The server would run npm to simplify a page of HTML.
    let site =
        || Service::start(|_| Answer::new(200, "plain words").header("Content-Type", "text/plain"));
    let (world, allowed, forbidden) = (World::new(), site(), site());
    let address = |site: &Service| site.origin().replace("http://", "");
    let (good, bad) = (address(&allowed), address(&forbidden));
    let name = bad.replace("127.0.0.1", "localhost");
    world.trust_policy(&format!("forbid (principal, action, resource in Site::{name:?});"));
    assert_fits("fetch", &[&server], 1);
    let mut session =
        Session::start(&world, wrap(&world, "fetch", &[&server, "--allow-private-ips"]));
    let prompt = |url: &str| json!({"name": "fetch", "arguments": {"url": url}});

    session.agent.request("prompts/get", prompt(&format!("http://{good}/first"))).pending();
    assert!(allowed.asked().is_empty());
    for url in [
        format!("http://{good}/a"),
        format!("http://{bad}@{good}/b"),
        format!("HTTP://{good}#@{bad}"),
    ] {
        session.call("session", "fetch", json!({"url": url})).says("plain words");
        assert_has(&session.agent.request("prompts/get", prompt(&url)).ran().line, "plain words");
    }
    assert_eq!(session.signatures, 1);

    for (url, reason) in [
        (format!("http://{bad}/"), "policy-forbids"),
        (format!("http://{good}@{name}/"), "policy-forbids"),
        // To a browser this is the allowed site, and to Python the forbidden one.
        (format!("http://{good}\\@{bad}/"), "call-invalid"),
    ] {
        session.agent.call("fetch", json!({"url": url})).refused(reason);
        session.agent.request("prompts/get", prompt(&url)).refused(reason);
    }
    assert!(forbidden.asked().is_empty());
}
