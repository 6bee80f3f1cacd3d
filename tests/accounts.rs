//! `account add`, `list` and `remove`, and which account a call gets.

mod oauth;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::network::{Prowl, WAIVE_ALL};
use crate::support::tickets::{TOKEN, Tickets};
use crate::support::{World, assert_has, assert_lacks};

/// `SERVER NAME STATUS` for each account.
fn statuses(world: &World) -> Vec<String> {
    let listed: Vec<Value> =
        serde_json::from_str(&world.typing(&["account", "list", "--json"], &[]).ok().out).unwrap();
    let line = |row: &Value| format!("{} {} {}", row["server"], row["name"], row["status"]);
    listed.iter().map(|row| line(row).replace('"', "")).collect()
}

fn ticket(account: &str) -> Value {
    json!({"title": "No tea", "body": "", "account": account})
}

#[test]
fn a_token_is_masked_and_kept_in_one_private_file_that_no_backup_holds() {
    let desk = Tickets::start();
    let world = desk.world("reads-pass");
    let again = world.connect_token("desk", "default", &format!(" Bearer {TOKEN} ")).err;
    assert_has(&again, &desk.service.origin());
    let listed = world.typing(&["account", "list"], &[]).ok().out;
    let json = world.typing(&["account", "list", "--json"], &[]).ok().out;
    [again, listed, json].iter().for_each(|shown| assert_lacks(shown, TOKEN));
    world.hub().call("desk__get_ticket", json!({"id": "1"})).says("Printer");

    let file = world.home.join("accounts/desk/default.json");
    assert_eq!(world.files_holding(TOKEN), std::slice::from_ref(&file));
    let modes =
        file.ancestors().take(3).map(|at| at.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o600, 0o700, 0o700]);
    for outcome in ["added", "reconnected"] {
        let entry = &world.audited(outcome)[0];
        assert_eq!(
            [&entry["kind"], &entry["server"], &entry["subject"]],
            ["account", "desk", "default"]
        );
    }

    let backup = world.path("backup");
    world.sign(&["backup", &backup]).ok();
    assert_lacks(&String::from_utf8_lossy(&fs::read(&backup).unwrap()), TOKEN);
    world.sign(&["restore", &backup]).ok();
    assert_eq!(statuses(&world), ["desk default connected"]);
    let elsewhere = World::bare();
    elsewhere.sign(&["restore", &backup]).ok();
    assert!(statuses(&elsewhere).is_empty());
}

#[test]
fn a_long_token_is_taken_whole_up_to_its_limit() {
    let desk = Tickets::start();
    let world = desk.world("reads-pass");
    let token = "t".repeat(16 << 10);
    desk.admit(&token, "bo@example.com");
    world.connect_token("desk", "default", &token);
    let refusal = world.paste_token("desk", "default", &format!("{token}t"));
    assert_has(&refusal.refused("sign-in-failed").err, "16 KiB");
    world.hub().call("desk__get_ticket", json!({"id": "1"})).says("Printer");
}

#[test]
fn credentials_policy_and_grants_are_per_account() {
    let desk = Tickets::start();
    let world = desk.world("strict");
    desk.admit("tk-of-bo", "bo@example.com");
    world.connect_token("desk", "work", "tk-of-bo");
    world.trust_policy(
        r#"forbid (principal, action == Action::"read", resource in Item::"desk/work");"#,
    );
    let mut agent = world.hub();
    agent.call("desk__get_ticket", json!({"id": "1", "account": "work"})).refused("policy-forbids");
    agent.call("desk__get_ticket", json!({"id": "1"})).pending();

    let id = agent.call("desk__create_ticket", ticket("work")).pending();
    world.approve(&id, "session");
    agent.resume(&id).says("bo@example.com");
    agent.call("desk__create_ticket", ticket("work")).ran();
    let id = agent.call("desk__create_ticket", ticket("default")).pending();
    world.approve(&id, "once");
    agent.resume(&id).says("ana@example.com");

    let unknown = agent.call("desk__create_ticket", ticket("home")).refused("account-unknown");
    unknown.says("`default` and `work`").says("countersign account add desk home");
    for name in ["../desk/work", "Work", "x; rm -rf ~"] {
        let answer = agent.call("desk__create_ticket", ticket(name)).refused("account-unknown");
        assert_lacks(answer.text(), "add desk x;");
    }
}

#[test]
fn a_call_uses_one_account() {
    let mut prowl = Prowl::under(WAIVE_ALL);
    prowl.world.connect_token("p", "elsewhere", "another-token");
    let both = json!({"effects": ["read", "read elsewhere"]});
    prowl.send("GET /api/a", both).refused("call-invalid").says("one account");
    assert!(prowl.service.asked().is_empty());
}

#[test]
fn reconnecting_or_removing_an_account_ends_what_was_signed_for_it() {
    let desk = Tickets::start();
    let world = desk.world("strict");
    world.connect_token("desk", "work", TOKEN);
    let mut agent = world.hub();
    for account in ["default", "work"] {
        world.approve(&agent.call("desk__create_ticket", ticket(account)).pending(), "session");
        agent.call("desk__create_ticket", ticket(account)).ran();
    }
    let read = json!({"id": "1", "account": "work"});
    world.approve(&agent.call("desk__get_ticket", read.clone()).pending(), "once");

    assert_has(&world.connect_token("desk", "work", TOKEN).err, "ended 1 grant");
    agent.call("desk__get_ticket", read).pending();
    agent.call("desk__create_ticket", ticket("work")).pending();
    agent.call("desk__create_ticket", ticket("default")).ran();

    world.typing(&["account", "remove", "desk"], &[]).ok();
    agent.call("desk__create_ticket", ticket("default")).refused("account-unknown");
    assert!(world.list(&["grants"]).is_empty());
    assert_eq!(
        (statuses(&world), world.audited("removed").len()),
        (vec!["desk work connected".into()], 1)
    );
    world.typing(&["account", "remove", "desk"], &[]).refused("account-unknown");
}

#[test]
fn a_signed_write_is_bound_to_the_connection_that_it_was_shown_for() {
    let desk = Tickets::start();
    let world = desk.world("strict");
    let mut agent = world.hub();
    world.approve(&agent.call("desk__create_ticket", ticket("default")).pending(), "once");
    let file = fs::read_to_string(world.home.join("accounts/desk/default.json")).unwrap();
    world.state_file(
        "accounts/desk/default.json",
        &file.replace(r#""connection":""#, r#""connection":"0"#),
    );
    agent.call("desk__create_ticket", ticket("default")).pending();
}

#[test]
fn a_token_goes_only_to_the_origins_that_it_was_given_for() {
    let (desk, other) = (Tickets::start(), Tickets::start());
    let world = desk.world("reads-pass");
    world.state_file("config.toml", &other.config("desk")).sign(&["trust"]).ok();
    let mut agent = world.hub();
    let refused = agent.call("desk__get_ticket", json!({"id": "1"})).refused("account-changed");
    refused.says("countersign account add desk default");
    assert!(other.service.asked().is_empty());
    assert_eq!(statuses(&world), ["desk default outdated"]);
    world.connect_token("desk", "default", TOKEN);
    agent.call("desk__get_ticket", json!({"id": "1"})).says("Printer");
}

#[test]
fn a_revoked_token_or_a_damaged_file_says_which_account_to_reconnect() {
    let desk = Tickets::start();
    let world = desk.world("reads-pass");
    world.connect_token("desk", "work", "tk-revoked");
    let mut agent = world.hub();
    let mut read = || agent.call("desk__get_ticket", json!({"id": "1", "account": "work"}));
    read().refused("sign-in-needed").says("countersign account add desk work");
    world.state_file("accounts/desk/work.json", r#"{"version": 1, "connected": "tk-revoked"}"#);
    let damaged = read().refused("state-damaged").says("countersign account add desk work");
    assert_lacks(&damaged.line, "tk-revoked");
    assert_eq!(statuses(&world), ["desk default connected", "desk work damaged"]);
    world.state_file("accounts/desk/work.json", r#"{"version": 2}"#);
    read().refused("host-outdated");
    world.connect_token("desk", "work", TOKEN);
    read().says("Printer");
}

#[test]
fn a_mistake_in_adding_an_account_is_named_and_loses_nothing() {
    let desk = Tickets::start();
    let world = desk.world("reads-pass");
    let add = |words: &[&str]| world.typing(&[&["account", "add"], words].concat(), &[]);
    assert_has(&add(&["dsek"]).refused("server-unknown").err, "`desk`");
    assert_has(&add(&["desk", "Default"]).refused("sign-in-failed").err, "another name");
    add(&["desk", "--client-id", "x"]).refused("sign-in-failed");
    assert_eq!(add(&["desk", "../x"]).code, Some(2));
    world.run(&["account", "add", "desk"]).refused("terminal-required");
    for token in ["", "two words", "é"] {
        world.paste_token("desk", "default", token).refused("sign-in-failed");
    }
    world.paste_token("desk", "default", "half\x03").refused("abandoned");
    world.hub().call("desk__get_ticket", json!({"id": "1"})).says("Printer");
}
