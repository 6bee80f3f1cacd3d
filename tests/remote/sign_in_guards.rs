//! The sign-ins that must not go ahead.

use super::sign_in::{accounts, world_with};
use crate::support::guarded::{Guarded, fields_of};
use crate::support::sign_in::browse;
use crate::support::{World, assert_has, assert_lacks, eventually};

#[test]
fn a_service_whose_metadata_is_unsafe_is_never_shown_to_the_person() {
    let (server, other) = (Guarded::start(&[]), Guarded::start(&[]));
    let world = world_with(&server, "");
    server.state().endpoint = Some(other.url("/register"));
    for (quirk, says) in [
        ("no-pkce", "PKCE"),
        ("no-metadata", "publishes no OAuth metadata"),
        ("wrong-issuer", "calls itself"),
        ("other-resource", "is for another server"),
        ("script-page", "not HTTPS"),
        ("no-registration", "--client-id"),
        ("redirects /register", "redirect"),
        ("redirects /about/mcp", "could not be read"),
    ] {
        server.state().quirks = vec![quirk.into()];
        let terminal = world.terminal(&["account", "add", "web"]);
        let shown = eventually("a link or a refusal", || {
            let shown = terminal.transcript();
            (shown.contains("Waiting") || shown.contains("was changed")).then_some(shown)
        });
        assert_lacks(&shown, "Waiting");
        assert_has(&shown, "sign-in-failed");
        assert_has(&shown, says);
    }
    assert!(other.asked("").is_empty() && accounts(&world).is_empty());
}

#[test]
fn a_code_goes_only_to_the_service_that_issued_it() {
    let (server, other) = (Guarded::start(&[]), Guarded::start(&[]));
    let world = world_with(&server, "");
    server.state().endpoint = Some(other.url("/token"));
    for (quirk, says, exchanges) in [
        ("wrong-iss", "another service", 0),
        ("no-iss", "does not name its service", 0),
        ("redirects /token", "redirect", 1),
    ] {
        server.state().quirks = vec![quirk.into()];
        assert_has(&world.sign_in(&["web"]).refused("sign-in-failed").out, says);
        assert_eq!(server.asked("POST /token").len(), exchanges);
    }
    assert!(other.asked("").is_empty() && accounts(&world).is_empty());
}

#[test]
fn a_given_client_is_used_as_it_is_and_its_secret_stays_with_its_service() {
    let server = Guarded::start(&["no-registration"]);
    let world = world_with(&server, "oauth-client-id = 'mine'\noauth-secret = 's3cr3t'");
    assert_lacks(&world.sign_in(&["web"]).ok().out, "s3cr3t");
    assert_eq!(fields_of(&server.asked("GET /authorize")[0])["client_id"], "mine");
    server.state().oauth.access.clear();
    world.hub().call("web__poke", super::poke("a")).pending();
    let exchanges = server.asked("POST /token");
    let credentials: Vec<_> = exchanges.iter().map(|it| it.header("authorization")).collect();
    assert_eq!(credentials, ["Basic bWluZTpzM2NyM3Q="; 2]);

    server.state().quirks.push("new-issuer".into());
    let mut terminal = world.terminal(&["account", "add", "web"]);
    eventually("the end", || {
        let link = terminal.transcript().lines().find(|it| it.starts_with("http")).map(browse);
        (link.is_some() || terminal.has_ended()).then_some(())
    });
    assert_has(&terminal.finish().refused("sign-in-failed").out, "account remove");
}

#[test]
fn the_person_is_told_before_the_link_what_another_origin_will_get() {
    let (server, page) = (Guarded::start(&[]), Guarded::start(&[]));
    server.state().endpoint = Some(page.url("/page"));
    page.state().endpoint = Some(server.url("/authorize"));
    let world = World::bare();
    let entries = server.entry("web", "/mcp", "") + &server.entry("keyed", "/mcp/aB3dE5fG7", "");
    world.state_file("config.toml", &entries);
    let world = world.init("strict");
    let handed = format!("at {} is then handed to {}.", page.origin, server.origin);
    let given = format!("can give all of it to {}.", page.origin);
    for (name, quirks, expected) in [
        ("web", &["page-elsewhere", "no-iss"][..], [true, false]),
        ("keyed", &["page-elsewhere"], [false, true]),
        ("keyed", &[], [false, false]),
    ] {
        server.state().quirks = quirks.iter().map(|quirk| quirk.to_string()).collect();
        let shown = world.sign_in(&[name]).ok().out;
        let (before_link, _) = shown.split_once("Open this").unwrap();
        assert_eq!([&handed, &given].map(|line| before_link.contains(line)), expected, "{shown}");
    }
}
