//! What the server refuses, whatever the client is. These need no browser.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::server::{Client, Reply, Server, printed, token_of};
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks, eventually};
use crate::surfaces::Scene;

const REMOTE: &str = "https://laptop.example.test";

fn signing(client: &Client, id: &str, scope: &str) -> Value {
    let handle = client.post("open", json!({"id": id})).ok()["handle"].take();
    json!({"handle": handle, "scope": scope, "passphrase": PASSPHRASE})
}

#[test]
fn a_foreign_origin_or_host_and_another_loopback_port_are_refused() {
    let mut scene = Scene::new();
    let server = Server::start(&scene.world, None);
    let user = server.user();
    let approval = signing(&user, &scene.id, "once");
    let neighbour = format!("localhost:{}", server.port ^ 1);
    for host in ["foreign.example", &neighbour, &format!("127.0.0.1:{}", server.port)] {
        let elsewhere = user.with("Host", Some(host));
        elsewhere.post("passphrase", approval.clone()).refused("origin-refused");
        elsewhere.with("Origin", None).send("GET /", "").refused("origin-refused");
    }
    let neighbour = format!("http://{neighbour}");
    for origin in [Some("https://foreign.example"), Some(&neighbour), Some("null"), None] {
        let elsewhere = user.with("Origin", origin);
        elsewhere.post("passphrase", approval.clone()).refused("origin-refused");
    }
    scene.assert_still_waiting();
    user.post("passphrase", approval).ok();
}

#[test]
fn a_link_works_once_and_enter_prints_one_in_its_place() {
    let world = World::new();
    let mut server = Server::start(&world, None);
    let (anonymous, first) = (server.anonymous(), server.link());
    let as_bearer = format!("Bearer {}", token_of(&first)["token"].as_str().unwrap());
    anonymous
        .with("Authorization", Some(&as_bearer))
        .post("queue", json!({}))
        .refused("not-signed-in");
    anonymous.post("link", token_of(&first)).ok();
    anonymous.post("link", token_of(&first)).refused("link-invalid");

    server.terminal.press("\r\r");
    let links = printed(&server.terminal, "#token=", 3);
    anonymous.post("link", token_of(&links[1])).refused("link-invalid");
    anonymous.post("link", token_of(&links[2])).ok();
}

#[test]
fn nothing_is_read_or_decided_without_signing_in() {
    let mut scene = Scene::new();
    let server = Server::start(&scene.world, Some(REMOTE));
    let mut body = signing(&server.user(), &scene.id, "once");
    body["id"] = scene.id.clone().into();
    let remote = Client::of(server.proxy_port(), REMOTE);
    for anonymous in
        [server.anonymous(), server.anonymous().with("Authorization", Some("Bearer ")), remote]
    {
        for route in [
            "queue",
            "grants",
            "history",
            "history-search",
            "open",
            "assertion",
            "passkey",
            "deny",
            "revoke",
            "releases",
            "read",
            "batch-plan",
            "batch-assertion",
            "batch-passkey",
            "batch-deny",
            "unused-approvals",
            "sign-out",
            "sets",
            "set-review",
            "set-revoke",
        ] {
            anonymous.post(route, body.clone()).refused("not-signed-in");
        }
    }
    server.anonymous().post("set-approve", body.clone()).refused("not-signed-in");
    server.anonymous().post("batch-passphrase", body.clone()).refused("not-signed-in");
    server.anonymous().post("passphrase", body).refused("not-signed-in");
    scene.assert_still_waiting();
}

#[test]
fn the_phones_listener_takes_no_passphrase_and_no_local_token() {
    let mut scene = Scene::new();
    let server = Server::start(&scene.world, Some(REMOTE));
    let user = server.user();
    let approval = signing(&user, &scene.id, "once");
    let mut posing = user.clone();
    posing.port = server.proxy_port();
    posing.post("passphrase", approval.clone()).refused("origin-refused");
    let remote = posing.with("Host", Some("laptop.example.test")).with("Origin", Some(REMOTE));
    assert_eq!(remote.post("batch-passphrase", approval.clone()).status, 404);
    assert_eq!(remote.post("passphrase", approval).status, 404);
    assert_eq!(remote.post("link", token_of(&server.link())).status, 404);
    remote.post("queue", json!({})).refused("not-signed-in");
    scene.assert_still_waiting();
}

#[test]
fn a_bare_ticket_approves_nothing_and_a_used_one_is_refused() {
    let mut scene = Scene::new();
    let server = Server::start(&scene.world, None);
    let user = server.user();
    let approval = signing(&user, &scene.id, "once");
    let mut bare = json!({"handle": approval["handle"], "scope": "once"});
    user.post("passphrase", bare.clone()).refused("message-invalid");
    bare["passphrase"] = "".into();
    user.post("passphrase", bare.clone()).refused("passphrase-unfit");
    bare["proof"] = json!({"authenticator_data": "", "client_data": "{}", "signature": ""});
    user.post("passkey", bare).refused("claim-incomplete");
    user.post("passphrase", signing(&user, &scene.id, "lease")).refused("scope-not-offered");
    scene.assert_still_waiting();

    user.post("passphrase", approval.clone()).ok();
    user.post("passphrase", approval).refused("consent-replayed");
    assert_eq!(scene.world.audited("approved").len(), 1);
}

#[test]
fn a_token_is_worth_nothing_after_signing_out() {
    let world = World::new();
    let server = Server::start(&world, None);
    let user = server.user();
    user.post("queue", json!({})).ok();
    user.post("sign-out", json!({})).ok();
    user.post("queue", json!({})).refused("not-signed-in");
}

#[test]
fn a_malformed_request_is_not_quoted_back() {
    let world = World::new();
    let server = Server::start(&world, None);
    let body = json!({"handle": "", "scope": PASSPHRASE});
    assert_lacks(&server.user().post("passphrase", body).refused("message-invalid").body, "horse");
}

#[test]
fn the_page_comes_with_a_strict_policy_and_no_cookie() {
    let world = World::new();
    let server = Server::start(&world, None);
    let page = server.anonymous().with("Origin", None).send("GET /", "");
    assert_has(&page.body, "<title>Countersign</title>");
    for Reply { head, .. } in [page, server.anonymous().post("link", token_of(&server.link()))] {
        for part in
            ["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "no-store"]
        {
            assert_has(&head, part);
        }
        assert_lacks(&head, "cookie");
    }
}

#[test]
fn a_port_that_another_program_holds_on_either_address_is_refused() {
    let world = World::new();
    // A machine may have no IPv6.
    let held = [Some(TcpListener::bind("127.0.0.1:0").unwrap()), TcpListener::bind("[::1]:0").ok()];
    for listener in held.iter().flatten() {
        let port = listener.local_addr().unwrap().port().to_string();
        let mut terminal = world.terminal(&["web", "--port", &port]);
        let outcome = eventually("a link or a refusal", || {
            Some(terminal.transcript())
                .filter(|all| all.contains("#token") || all.contains("--port"))
        });
        assert_has(&outcome, "is in use");
        terminal.finish().refused("io-failed");
    }
}

#[test]
fn a_new_request_rings_and_notifies_without_its_arguments() {
    let world = World::new();
    let (notifier, told) = (world.top.join("bin/notifier"), world.top.join("told"));
    std::fs::create_dir(world.top.join("bin")).unwrap();
    std::fs::write(&notifier, format!("#!/bin/sh\necho \"$@\" > '{}'\n", told.display())).unwrap();
    std::fs::set_permissions(&notifier, std::fs::Permissions::from_mode(0o755)).unwrap();
    for name in ["notify-send", "osascript"] {
        std::fs::hard_link(&notifier, notifier.with_file_name(name)).unwrap();
    }
    let server = Server::start(&world, None);
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.write(&world.path("a.txt"), "private words").pending();
    eventually("the bell", || server.terminal.transcript().contains('\x07').then_some(()));
    let told = eventually("a notification", || {
        std::fs::read_to_string(&told).ok().filter(|text| text.ends_with('\n'))
    });
    assert_has(&told, "write_file");
    assert_lacks(&told, "private words");
}

#[test]
fn the_chart_counts_each_call_once() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let server = Server::start(world, None);
    let user = server.user();
    let totals = || {
        let history = user.post("history", json!({})).ok();
        assert_lacks(&history.to_string(), "words");
        let hours = history["hours"].as_array().unwrap();
        assert_eq!(hours.len(), 24);
        ["allowed", "asked", "refused"]
            .map(|kind| hours.iter().map(|hour| hour[kind].as_u64().unwrap()).sum::<u64>())
    };
    assert_eq!([totals(), totals()], [[0, 1, 0]; 2]);
    world.approve(id, "once");
    agent.resume(id).ran();
    // More than are read at a time.
    for _ in 0..300 {
        agent.call("no_such_tool", json!({}));
    }
    assert_eq!(totals(), [1, 1, 300]);
}

#[test]
fn an_unfit_origin_or_an_unknown_device_is_refused_at_once() {
    let world = World::new();
    for origin in ["http://laptop.example.test", "https://127.0.0.1", "http://localhost:1"] {
        assert_eq!(world.run(&["web", "--origin", origin]).code, Some(2));
    }
    for verb in ["allow", "remove"] {
        world.typing(&["device", verb, "phone"], &[]).refused("device-invalid");
    }
    let origin = Server::start(&world, None).origin();
    let refusal =
        world.typing(&["device", "pair", "--origin", &origin], &[]).refused("origin-refused");
    assert_has(&refusal.err, "Start `countersign web`");
}

#[test]
fn a_pairing_link_is_for_one_origin_and_ends_after_ten_minutes() {
    let world = World::new();
    let server = Server::start(&world, Some(REMOTE));
    let mut terminal = world.terminal(&["device", "pair", "--origin", REMOTE]);
    let token = token_of(&printed(&terminal, "#pair=", 1)[0]);
    terminal.sees("█▀");
    assert!(world.files_holding(token["token"].as_str().unwrap()).is_empty());
    let remote = Client::of(server.proxy_port(), REMOTE);
    assert_eq!(remote.post("invitation", token.clone()).ok()["name"], "phone");
    server.anonymous().post("invitation", token.clone()).refused("link-invalid");
    world.advance_clock(601);
    remote.post("invitation", token).refused("link-invalid");
    terminal.finish().refused("link-invalid");
}
