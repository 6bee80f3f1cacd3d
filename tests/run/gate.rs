//! The gate of a run. The test is the run's host, so no sandbox is needed, and a person decides with the
//! real binary.

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::grant::{Ending, GrantKind, Reach, RunPin, Target, Terms};
use countersign_consent::ids::GrantId;
use countersign_consent::presentation::Preview;
use countersign_consent::signed::Channel;
use countersign_consent::snapshot::ServerConfig;
use countersign_consent::time::Seconds;
use countersign_consent::{Delivery, Digest, Json, Reason, Reply, Result, ensure};
use countersign_control::{Control, Passphrase};
use countersign_gate::server::{Server, Spec};
use countersign_gate::{
    Call, Caller, Catalog, Confinement, Connection, Gate, HostAction, Launch, OnDelivery, Outcome,
    Outgoing, Upstream,
};
use serde_json::{Value, json};

use crate::support::{PASSPHRASE, PATIENCE, World, assert_has};

/// A sandbox that hides whatever is named `hidden`.
struct Sandbox(String);

impl Confinement for Sandbox {
    fn is_model_service(&self, _: &countersign_consent::site::Site) -> bool {
        false
    }

    fn project(&self) -> &str {
        &self.0
    }

    fn where_to_decide(&self) -> String {
        String::new()
    }

    fn check(&self, effect: &Effect) -> Result<()> {
        let is_hidden = effect.path().is_some_and(|path| path.ends_with("/hidden"));
        ensure!(!is_hidden, Reason::OutsideRun, "it is hidden");
        Ok(())
    }
}

/// A server that answers each call with the parameters that it was sent.
struct Echo;

impl Upstream for Echo {
    fn connect(&self, _: &ServerConfig) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(Self))
    }
}

impl Connection for Echo {
    fn catalog(&self, _: Option<&str>) -> Result<Arc<Catalog>> {
        let tools = ["echo", "read_text_file", "write_file", "search_files"];
        Catalog::new(String::new(), tools.map(|name| Json::of(&json!({"name": name}))).into())
            .map(Arc::new)
    }

    fn send(&self, request: Outgoing, on_delivery: OnDelivery) {
        let mut params = Json::EMPTY;
        request.write_into(&mut params);
        on_delivery(Delivery::Answered(Reply::Result(params.text())));
    }
}

struct Run {
    gate: Gate,
    grant: GrantId,
    world: World,
}

fn caller(hold: u64) -> Caller<'static> {
    Caller { hold: Some(Seconds(hold)), deadline: None, interruption: &|| None }
}

fn done() -> Delivery {
    Delivery::Answered(Reply::Result("{}".to_owned()))
}

fn connection(site: &str) -> HostAction {
    let effects = vec![Effect::connect(site.parse().unwrap())];
    HostAction { tool: "connect", arguments: Json::EMPTY, effects, preview: Preview::default() }
}

/// `ran`, `pending`, or the name of the refusal.
fn word(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Ran(_) => "ran",
        Outcome::Pending { .. } => "pending",
        Outcome::Denied { .. } => "denied",
        Outcome::Refused(refusal) | Outcome::Unknown(refusal) => refusal.reason.word(),
    }
}

impl Run {
    /// Signs a run that reaches the work folder and `crates.io`.
    fn start(world: World) -> Self {
        let launch = Launch {
            home: world.home.clone(),
            actor: "agent".into(),
            token: None,
            agent_token: None,
        };
        let gate = Gate::for_run(launch, Arc::new(Sandbox(world.path(""))));
        let (project, site) = (Resource::Path(world.path("")), "crates.io".parse().unwrap());
        let in_project = |category| Reach { category, target: Target::Subtree(project.clone()) };
        let mut reach =
            [Category::Read, Category::Create, Category::Update].map(in_project).to_vec();
        reach.push(Reach {
            category: Category::Connect,
            target: Target::Itself(Resource::Site(site)),
        });
        let terms = Terms {
            kind: GrantKind::Run,
            actor: None,
            session: Some(gate.session().unwrap().id.clone()),
            servers: Vec::new(),
            reach,
            lasts: Some(Seconds(3600)),
            budget: None,
            replaces_client_prompt: false,
            projects: Vec::new(),
            run: Some(RunPin {
                project: world.path(""),
                program: "claude".into(),
                plan: Digest::of(""),
            }),
        };
        let control = Control::open(&world.home).unwrap();
        let signer = control.key.unlock(Channel::Cli, &Passphrase::new(PASSPHRASE)).unwrap();
        let (grant, _) = control.grants.sign(&signer, &terms).unwrap();
        Self { gate, grant, world }
    }

    fn connect(&self, site: &str, hold: u64) -> &'static str {
        let mut has_worked = false;
        let outcome = self.gate.perform(connection(site), &caller(hold), || {
            has_worked = true;
            done()
        });
        assert_eq!(has_worked, word(&outcome) == "ran");
        word(&outcome)
    }

    fn local_server(&self, name: &str, plugin: &str) -> Spec {
        let (roots, plugins) = (vec![self.world.path("")], vec![plugin.to_owned()]);
        Spec { name: name.into(), command: vec!["server".into()], remote: None, roots, plugins }
    }

    fn call(&self, spec: &Spec, tool: &str, arguments: &Value) -> Outcome {
        let call = Call::tool(tool.into(), Json::of(arguments));
        self.gate.call(&Server::new(spec.clone()), Some(&Echo), call, &caller(0))
    }
}

#[test]
fn one_signature_covers_a_new_site_until_the_run_ends_in_auto_mode_too() {
    let world = World::bare();
    world.fake_plugin("any-effect").state_file(
        "policies/test.cedar",
        r#"forbid (principal, action, resource in Site::"evil.test");"#,
    );
    let world = world.init("reads-pass");
    world.sign(&["config", "set", "mode", "auto"]).ok();
    let run = Run::start(world);
    let world = &run.world;
    assert_eq!(run.connect("crates.io", 0), "ran");
    assert_eq!(run.connect("a.evil.test", 0), "policy-forbids");

    thread::scope(|scope| {
        let held = [(); 12].map(|()| scope.spawn(|| run.connect("docs.rs", PATIENCE.as_secs())));
        let shown = world.sign(&["approve", &world.waiting(1)[0]]).ok().err;
        assert_has(&shown, "agent wants to connect to docs.rs from its run");
        assert_has(&shown, "session: connect to docs.rs, until this run ends");
        assert_has(&shown, "--scope once: this one connection only");
        assert_eq!(held.map(|held| held.join().unwrap()), ["ran"; 12]);
    });
    assert_eq!(run.connect("docs.rs", 0), "ran");
    assert!(world.audited("done").is_empty(), "a connection has no receipt");

    // The request outlasts its hold, so a late approval covers the retry.
    assert_eq!(run.connect("npm.im", 0), "pending");
    world.approve(&world.waiting(1)[0], "once");
    assert_eq!([run.connect("npm.im", 0), run.connect("npm.im", 0)], ["ran", "pending"]);

    // A server that is named `run` works like any other, and has none of the host's grants.
    let named_run = run.local_server("run", "any-effect");
    let to = |site: &str| json!({"act": "connect", "text": site, "n": 443});
    assert_eq!(word(&run.call(&named_run, "echo", &to("crates.io"))), "ran");
    assert_eq!(word(&run.call(&named_run, "echo", &to("docs.rs"))), "pending");

    assert_has(
        &world.run(&["grants"]).ok().out,
        &format!("run claude confined in {}", world.path("")),
    );
    assert_eq!(world.list(&["grants"])[0]["run"]["program"], "claude");
    run.gate.close();
    assert_eq!(world.list(&["grants"]).len(), 0);
    assert_eq!(run.gate.grant_ending(&run.grant), Ok(Some(Ending::SessionEnded)));
}

#[test]
fn a_confined_call_meets_the_persons_rules_and_an_unconfined_one_the_safeguards_too() {
    let world = World::bare();
    for file in [".env", "private/a", "review.md"] {
        world.file(file, "KEY=1");
    }
    let rules = r#"forbid (principal, action, resource in Path::"$W/private");
        @consent("each-time") permit (principal, action, resource in Path::"$W/review.md");"#;
    let provider = "[servers.files]\nprovider = 'files'\nroots = ['$W']";
    world.state_file("policies/test.cedar", rules).state_file("config.toml", provider);
    let run = Run::start(world.init("strict"));
    let local = run.local_server("fs", "fs");
    let remote = Spec {
        command: Vec::new(),
        remote: Some(countersign_consent::remote::Remote::at("http://localhost/")),
        ..run.local_server("far", "fs")
    };
    let outside = run.world.top.join("outside").display().to_string();
    for (tool, path, confined, unconfined) in [
        ("write_file", "a", "ran", "ran"),
        ("write_file", &outside, "ran", "pending"),
        ("write_file", ".husky/pre-commit", "ran", "pending"),
        ("read_text_file", ".env", "ran", "pending"),
        ("read_text_file", "hidden", "outside-run", "ran"),
        ("read_text_file", "private/a", "policy-forbids", "policy-forbids"),
        ("read_text_file", "review.md", "pending", "pending"),
    ] {
        let mut arguments = json!({"path": run.world.work.join(path)});
        if tool == "write_file" {
            arguments["content"] = "".into();
        }
        let outcomes = [&local, &remote].map(|spec| word(&run.call(spec, tool, &arguments)));
        assert_eq!(outcomes, [confined, unconfined], "{tool} {path}");
    }

    let search = json!({"path": run.world.path(""), "pattern": "*"});
    let is_narrowed = |spec| match run.call(spec, "search_files", &search) {
        Outcome::Ran(Reply::Result(sent)) => sent.contains("private"),
        other => panic!("{other:?}"),
    };
    assert_eq!([is_narrowed(&local), is_narrowed(&remote)], [false, true]);

    let files = Server::new(Spec { name: "files".into(), ..Spec::default() });
    let read = |path| {
        let call = Call::tool("read".into(), Json::of(&json!({"path": path})));
        word(&run.gate.call(&files, None, call, &caller(0)))
    };
    run.world.file("a", "");
    assert_eq!([read("a"), read(".env")], ["ran", "pending"]);
}

#[test]
fn an_action_of_the_host_is_shown_signed_done_once_and_given_a_receipt() {
    let world = World::new();
    let manifest = r#"permit (principal, action, resource);
        forbid (principal, action, resource in Site::"crates.io");"#;
    world.file(".countersign/manifest.cedar", manifest);
    world.sign(&["trust", "--project", &world.path("")]).ok();
    let run = Run::start(world);
    let world = &run.world;

    let logged = world.list(&["audit", "list"]).len();
    assert_eq!(
        run.gate.check(&connection("crates.io")).unwrap_err().reason,
        Reason::ManifestForbids
    );
    assert!(!run.gate.check(&connection("docs.rs")).unwrap()[0].waived);
    assert_eq!(world.list(&["audit", "list"]).len(), logged);
    assert_eq!(run.connect("crates.io", 0), "manifest-forbids");

    let push = |commit: &str| HostAction {
        tool: "push",
        arguments: Json::of(&json!({"commit": commit})),
        effects: vec![Effect::new(Category::Share, None, Extent::Itself)],
        preview: Preview { summary: "Push one commit".into(), ..Preview::default() },
    };
    let never = || panic!("nobody has signed this");
    assert_eq!(word(&run.gate.perform(push("1"), &caller(0), never)), "pending");
    let shown = world.sign(&["approve", &world.waiting(1)[0]]).ok().err;
    assert_has(&shown, "Push one commit");
    assert_has(&shown, "once: this call only");
    assert_eq!(word(&run.gate.perform(push("2"), &caller(0), never)), "pending");
    assert_eq!(word(&run.gate.perform(push("1"), &caller(0), done)), "ran");
    assert_eq!(word(&run.gate.perform(push("1"), &caller(0), never)), "pending");
    assert_eq!(world.audited("done")[0]["tool"], "push");

    // The run covers commands inside its sandbox, and the host is outside it.
    let elevate =
        HostAction { tool: "elevate", effects: vec![Effect::execute("ls".into())], ..push("") };
    assert_eq!(word(&run.gate.perform(elevate, &caller(0), never)), "pending");
}

#[test]
fn a_pause_reaches_the_runs_host_even_while_the_database_is_locked() {
    let run = Run::start(World::new());
    assert_eq!(run.gate.grant_ending(&run.grant), Ok(None));
    let database = run.world.database();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| {
            let (_subscription, began) = (run.gate.subscribe().unwrap(), Instant::now());
            while run.gate.grant_ending(&run.grant) == Ok(None) {
                thread::park_timeout(PATIENCE);
            }
            assert!(began.elapsed() < PATIENCE, "the host was not woken");
        });
        assert_has(&run.world.run(&["pause"]).ok().err, "store-busy");
        waiting.join().unwrap();
    });
    assert_eq!(run.gate.grant_ending(&run.grant), Ok(Some(Ending::GenerationEnded)));
    drop(database);
    assert_eq!(run.connect("crates.io", 0), "paused");
}
