//! Rules that go by what a session has read.

mod authoring;
mod clients;

use serde_json::{Value, json};

use crate::support::{Agent, Answer, Fixture, World, assert_has, assert_lacks};

/// Everything passes, until a page has been read.
const AFTER_THE_WEB: &str = r#"@id("after-the-web") @consent("each-time")
permit (principal, action in [Action::"create", Action::"update", Action::"connect"], resource)
unless { context.session.sites.isEmpty() };
@consent("none")
permit (principal, action in [Action::"create", Action::"update", Action::"connect"], resource)
unless { resource is Path && resource in Path::"$W/asks" };"#;

const INSISTS: &str = "the rule `after-the-web (test.cedar:1)` insists: this session has read";

struct Setup {
    world: World,
    files: Fixture,
    web: Fixture,
}

impl Setup {
    fn new(policy: &str) -> Self {
        let world = World::bare();
        world.state_file("policies/test.cedar", policy);
        let world = world.init("reads-pass");
        let (files, web) = (world.fixture("fs", &[]), world.fixture("web", &[]));
        web.set("tools", json!([{"name": "fetch", "inputSchema": {"type": "object"}}]));
        Self { world, files, web }
    }

    fn files(&self, flags: &[&str]) -> Agent {
        self.world.wrap(&self.files, flags)
    }

    fn web(&self, flags: &[&str]) -> Agent {
        self.world.wrap(&self.web, &[&["--name", "web", "--plugin", "fetch"], flags].concat())
    }

    fn token(&self, arguments: &[&str]) -> String {
        self.world.run(&[&["session"], arguments].concat()).ok().out.trim().to_owned()
    }

    /// Of the session that was opened last.
    fn history(&self) -> Value {
        self.world.list(&["session", "list"]).pop().unwrap()["history"].take()
    }
}

fn fetch(agent: &mut Agent, site: &str) -> Answer {
    agent.call("fetch", json!({"url": format!("https://{site}/page")}))
}

#[test]
fn after_a_page_writes_and_connections_ask_in_the_sessions_that_share_it_and_no_other() {
    let setup = Setup::new(AFTER_THE_WEB);
    let (world, note) = (&setup.world, setup.world.path("note"));
    let mut stranger = setup.files(&[]);
    fetch(&mut setup.web(&[]), "example.org").ran();
    stranger.write(&note, "a").ran();

    let parent = setup.token(&["open"]);
    let child = setup.token(&["delegate", &parent]);
    let (mut files, mut web) =
        (setup.files(&["--session", &parent]), setup.web(&["--session", &child]));
    files.write(&note, "b").ran();
    world.sign(&["grant", &world.path("")]).ok();
    fetch(&mut web, "Docs.RS:8443").ran();

    let id = files.write(&note, "c").asks(&format!("{INSISTS} docs.rs."));
    assert_has(&world.run(&["show", &id]).ok().out, "docs.rs");
    files.read(&note).ran();
    let second_page = fetch(&mut web, "crates.io").asks(INSISTS);
    world.approve(&id, "once");
    // One more page does not cost the signature.
    world.approve(&second_page, "once");
    fetch(&mut web, "crates.io").ran();
    files.write(&note, "c").ran();
    files.write(&note, "c").asks(&format!("{INSISTS} crates.io and docs.rs."));

    let late_child = setup.token(&["delegate", &parent]);
    setup.files(&["--session", &late_child]).write(&note, "d").asks(INSISTS);
    let read =
        json!({"servers": ["fs", "web"], "sites": ["crates.io", "docs.rs"], "secret": false});
    assert_eq!(setup.history(), read);
    assert_has(&world.run(&["session", "list"]).ok().out, "crates.io, docs.rs and from fs and web");
    stranger.write(&note, "e").ran();
}

#[test]
fn a_call_that_was_waiting_runs_on_its_own_signature_but_not_on_a_grant() {
    let setup = Setup::new(AFTER_THE_WEB);
    let (world, token) = (&setup.world, setup.token(&["open"]));
    let (mut files, mut web) =
        (setup.files(&["--session", &token]), setup.web(&["--session", &token]));
    let [early, late, granted] = ["asks/a", "asks/b", "asks/c"].map(|name| world.file(name, "old"));
    world.approve(&files.write(&early, "new").asks("No grant"), "once");
    let id = files.write(&late, "new").asks("No grant");
    files.write(&granted, "new").asks("No grant");

    fetch(&mut web, "docs.rs").ran();
    world.approve(&id, "session");
    world.sign(&["grant", &world.path("asks")]).ok();
    files.write(&granted, "new").asks(INSISTS);
    files.write(&early, "new").ran();
    files.write(&late, "new").ran();
    files.write(&late, "newer").asks(INSISTS);
    assert_eq!(setup.files.calls().len(), 2);
}

const NO_WRITE_AFTER_A_SECRET: &str = r#"
@id("keep-secrets") forbid (principal, action == Action::"create", resource)
when { context.session.secret };
@consent("none") permit (principal, action == Action::"create", resource);
@lift("secret") permit (principal, action == Action::"read", resource in Path::"$W/samples");"#;

#[test]
fn only_a_secret_that_was_really_read_counts_and_it_stops_even_an_approved_call() {
    let setup = Setup::new(NO_WRITE_AFTER_A_SECRET);
    let (world, mut files) = (&setup.world, setup.files(&[]));
    let (secret, hook) = (world.file(".env", "A=1"), world.path(".husky/pre-commit"));
    files.read(&world.file("samples/.env", "A=2")).ran();
    files.call("search_files", json!({"path": world.path(""), "pattern": "*"})).ran();
    let id = files.read(&secret).asks("secret file");
    world.approve(&files.write(&hook, "true").asks("protected"), "once");
    world.approve(&id, "once");
    files.write(&world.path("a"), "").ran();

    files.read(&secret).ran();
    assert_eq!(world.audited("allowed").pop().unwrap()["reads"], "secret");
    files.write(&hook, "true").refused("policy-forbids").says("this session has read a secret");
    assert_lacks(&setup.files.received(), "pre-commit");

    // Closing the session of a host that was started by hand gives it a new history.
    let session = world.list(&["session", "list"]).remove(0);
    world.run(&["session", "close", session["id"].as_str().unwrap()]).ok();
    files.write(&world.path("b"), "").ran();
}

#[test]
fn a_secret_counts_by_every_route_through_the_shell() {
    let setup = Setup::new(NO_WRITE_AFTER_A_SECRET);
    let world = &setup.world;
    world.file("app/.env", "A=1");
    let commands = ["cat app/.env", "python3 show.py app/.env", "cp -r app copy"];
    for command in commands {
        world.hook("Bash", json!({"command": command}));
    }
    world.hook("Bash", json!({"command": "python3 show.py"}));
    let reads: Vec<_> = world.audited("asked").iter().map(|entry| entry["reads"].clone()).collect();
    assert_eq!(reads, [json!("secret"), json!("secret"), json!("secret"), Value::Null]);
    assert_eq!(setup.history()["secret"], false);
}
