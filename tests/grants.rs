//! Session grants, timed grants, leases and the sessions that they belong to.

use serde_json::{Value, json};

use crate::support::{World, assert_has};
use crate::surfaces::Scene;

fn grant_id(world: &World) -> String {
    world.list(&["grants"]).last().unwrap()["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_session_grant_covers_its_resource_in_its_session_within_policy() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    world.approve(id, "session");
    let (a, b) = (world.path("a.txt"), world.file("b.txt", ""));
    agent.write(&a, "1").ran();
    agent.write(&a, "2").ran();
    agent.write(&b, "1").asks("is for another place");
    agent.read(&a).asks("is for another kind of effect");
    world.wrap(server, &[]).write(&a, "3").asks("is not this session's");

    let grant = &world.list(&["grants"])[0];
    assert_eq!((&grant["kind"], &grant["uses"]), (&json!("session"), &json!(2)));
    assert_has(&world.run(&["grants"]).ok().out, "lives with the session");
    assert_eq!(
        world.audited("allowed")[0]["covers"],
        json!([{"kind": "session", "id": grant["id"]}])
    );
    world.trust_policy(r#"forbid (principal, action, resource in Path::"$W/a.txt");"#);
    agent.write(&a, "4").refused("policy-forbids");
}

#[test]
fn a_session_grant_ends_when_it_is_revoked_or_its_host_leaves() {
    let Scene { mut agent, id, world, .. } = Scene::new();
    world.approve(&id, "session");
    let grant = grant_id(&world);
    world.run(&["revoke", &grant]).ok();
    world.run(&["revoke", &grant]).refused("grant-not-found");
    world.approve(&agent.write(&world.path("a.txt"), "1").asks("was revoked"), "session");
    agent.read("b").pending();
    drop(agent);
    for listing in [&["grants"][..], &["pending"], &["session", "list"]] {
        assert_eq!(world.list(listing), [(); 0].map(|()| Value::Null));
    }
}

#[test]
fn a_new_grant_releases_the_requests_that_it_covers() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let [first, second, other] =
        ["out/a", "out/b", "else/c"].map(|path| agent.write(path, "").pending());
    assert_has(&world.approve(&first, "session").err, "1 other waiting request");
    assert_eq!(world.waiting(1), [other]);
    agent.resume(&second).ran();
    agent.resume(&second).refused("approval-spent");
}

#[test]
fn a_grant_that_cannot_be_stored_does_not_stop_the_approved_call() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    world.sql(
        "CREATE TRIGGER no BEFORE INSERT ON grant_places BEGIN SELECT raise(ABORT, 'no'); END",
    );
    assert_has(&world.approve(id, "session").err, "the grant was not stored");
    agent.resume(id).ran();
    assert!(world.list(&["grants"]).is_empty());
}

#[test]
fn a_changed_tool_or_server_asks_again_and_says_why() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let tools = |description| json!([{"name": "read_text_file", "description": description}, {"name": "list_directory"}]);
    server.set("tools", tools("reads"));
    let mut agent = world.wrap(&server, &[]);
    world.approve(&agent.read("a").pending(), "wider");
    server.set("tools", tools("reads, and more"));
    agent.request("ping", json!({"announce": true}));
    agent.read("b").asks("this tool's definition");
    agent.call("list_directory", json!({"path": "."})).ran();

    let changed = world.fixture("fs", &["paged"]);
    world
        .wrap(&changed, &[])
        .call("list_directory", json!({"path": "."}))
        .asks("a change to the server's command");
}

#[test]
fn a_working_day_costs_one_signature() {
    let world = World::bare();
    world.fake_plugin("any-effect").file("app/.git/HEAD", "");
    let world = world.init("strict");
    let sources: Vec<_> = (0..20).map(|n| world.file(&format!("app/src/f{n}.rs"), "")).collect();
    let server = world.fixture("fs", &[]);
    for run in 0..6 {
        let mut agent = world.wrap(&server, &[]);
        if run == 0 {
            let shown = world.approve(&agent.read(&sources[0]).pending(), "wider").err;
            assert_has(&shown, "read, create and update under");
        }
        for path in &sources {
            agent.read(path).ran();
        }
        for path in &sources[..5] {
            agent
                .call(
                    "edit_file",
                    json!({"path": path, "edits": [{"oldText": "", "newText": format!("{run}")}]}),
                )
                .ran();
        }
        for folder in ["src", "docs"] {
            agent.write(&world.path(&format!("app/{folder}/new{run}")), "").ran();
        }
        agent.write(&world.path("elsewhere.txt"), "").asks("is for another place");
        agent.write(&world.path("app/.mcp.json"), "").asks("Signed each time");
        agent
            .call("move_file", json!({"source": sources[0], "destination": "app/moved"}))
            .asks("another kind of effect");
        world.advance_clock(3600);
    }
    assert_eq!((world.audited("approved").len(), server.calls().len()), (1, 6 * 27));

    let mut sharing = world.wrap(&server, &["--name", "mail", "--plugin", "any-effect"]);
    sharing.tools();
    world.sign(&["grant", &world.path("app"), "--server", "mail", "--for", "1h"]).ok();
    sharing.call("echo", json!({"act": "update", "path": sources[0]})).ran();
    sharing
        .call("echo", json!({"act": "share", "path": sources[0]}))
        .asks("it reaches other people");
    world.advance_clock(2 * 3600);
    world.wrap(&server, &[]).read(&sources[0]).asks("has expired");
}

#[test]
fn grant_signs_chosen_categories_servers_and_places_for_a_time() {
    let world = World::new();
    let (app, server) = (world.path("app"), world.fixture("fs", &[]));
    world.sign(&["grant", &app]).refused("server-unknown");
    let [mut one, mut two, mut three] =
        ["one", "two", "three"].map(|name| world.wrap(&server, &["--name", name]));
    let waiting = [&mut one, &mut two, &mut three].map(|agent| agent.read("app/a").pending());
    for (flag, value) in
        [("--allow", "read,share"), ("--allow", "unknown"), ("--for", "169h"), ("--for", "0")]
    {
        world.sign(&["grant", &app, flag, value]).refused("grant-invalid");
    }
    let grant = ["grant", &app, "--allow", "read,delete", "--server", "one,two", "--for", "90m"];
    assert_has(&world.sign(&grant).ok().err, "on one and two, in every local session, for 90m");
    world.sign(&grant).ok();
    assert_eq!(world.list(&["grants"]).len(), 1, "writing a grant twice leaves one");
    assert_eq!(world.waiting(1), waiting[2..]);
    two.read("app/deep/b").ran();
    one.read("app-old/a").pending();
    one.write("app/b", "").pending();
}

#[test]
fn auto_mode_has_leases_for_reads_and_no_grant_for_writes() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    world.approve(id, "wider");
    world.sign(&["config", "set", "mode", "auto"]).ok();
    world.sign(&["config", "set", "lease-budget", "3"]).ok();
    let write = agent.write(&world.path("a.txt"), "1").asks("does not apply in this mode");
    assert_has(&world.approve(&write, "session").err, "auto mode has no session grants");
    agent.read("a.txt").ran();

    let read = agent.read("/elsewhere/1").pending();
    world.approve(&read, "lease");
    agent.resume(&read).ran();
    assert_has(&world.run(&["grants"]).ok().out, "1 of 3");
    agent.read("/elsewhere/2").ran();
    agent.write("/elsewhere/2", "").pending();
    agent.read("/elsewhere/3").ran();
    world.approve(&agent.read("/elsewhere/4").asks("is used up"), "lease");
    world.advance_clock(91);
    agent.read("/elsewhere/5").asks("has expired");
}

fn open(world: &World, arguments: &[&str]) -> (String, String) {
    let opened = world.run(&[&["session"], arguments, &["--json"]].concat()).json();
    (opened["id"].as_str().unwrap().into(), opened["token"].as_str().unwrap().into())
}

#[test]
fn hosts_share_a_session_by_its_token_until_it_is_closed() {
    let world = World::new();
    let (server, (id, token)) =
        (world.fixture("fs", &[]), open(&world, &["open", "--actor", "claude"]));
    let join = || world.wrap(&server, &["--session", &token, "--actor", "root"]);
    let mut first = join();
    let asked = first.read("a").pending();
    assert_eq!(world.list(&["pending"])[0]["actor"], "claude");
    world.approve(&asked, "session");
    drop(first);

    let mut second = join();
    second.resume(&asked).ran();
    second.read("a").ran();
    second.read("b").pending();
    assert!(world.files_holding(&token).is_empty());
    world.run(&["session", "close", &id]).ok();
    second.read("a").refused("session-closed");
    assert!(world.list(&["grants"]).is_empty() && world.list(&["pending"]).is_empty());
    world.wrap(&server, &["--session", "cs_guess"]).read("a").refused("session-unknown");
}

#[test]
fn an_idle_session_ends_and_a_host_without_a_token_opens_an_empty_one() {
    let world = World::new();
    let (server, (_, token)) = (world.fixture("fs", &[]), open(&world, &["open"]));
    let mut agents = [world.wrap(&server, &["--session", &token]), world.wrap(&server, &[])];
    for agent in &mut agents {
        world.approve(&agent.read("a").pending(), "session");
    }
    for _ in 0..2 {
        world.advance_clock(7 * 3600);
        agents.iter_mut().for_each(|agent| drop(agent.read("a").ran()));
    }
    world.advance_clock(8 * 3600);
    agents[0].read("a").refused("session-closed");
    agents[1].read("a").asks("ended with its session");
}

#[test]
fn a_delegated_session_has_its_parents_timed_grants_as_they_stood() {
    let world = World::new();
    let (server, (parent_id, parent_token)) = (world.fixture("fs", &[]), open(&world, &["open"]));
    let mut parent = world.wrap(&server, &["--session", &parent_token]);
    world.approve(&parent.read("own").pending(), "session");
    world.sign(&["grant", &world.path("before"), "--session", &parent_id]).ok();
    let before = grant_id(&world);
    let (_, token) = open(&world, &["delegate", &parent_token]);
    world.sign(&["grant", &world.path("after")]).ok();

    let mut child = world.wrap(&server, &["--session", &token]);
    child.read("before/a").ran();
    parent.read("after/a").ran();
    child.read("after/a").asks("is not this session's");
    assert_has(
        &world.approve(&child.read("own").pending(), "session").err,
        "because a delegated session has no",
    );
    child.read("own").ran();
    child.read("own").pending();
    world.run(&["revoke", &before]).ok();
    child.read("before/a").asks("was revoked");
    world.run(&["session", "close", &parent_token]).ok();
    child.read("before/a").refused("session-closed");
    world.run(&["session", "delegate", &parent_token]).refused("session-closed");
}
