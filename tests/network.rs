//! A provider's requests. The `any-request` provider sends whatever it is told to, and every origin that it is told
//! of is a mock of the test's own.

mod labels;
mod reading;
mod tickets;
mod writing;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::service::{Answer, Service};
use crate::support::{self, Agent, World, assert_has, assert_lacks};

const TOKEN: &str = "s3cr3t/t0ken+4471";
pub const WAIVE_ALL: &str = r#"@consent("none") permit (principal, action, resource);"#;

/// The `any-request` provider as the server `p`, with its default account connected.
pub struct Prowl {
    pub agent: Agent,
    pub world: World,
    pub service: Service,
    /// The service's next answers. After those it says "fine".
    script: Arc<Mutex<VecDeque<Answer>>>,
}

/// The `any-request` provider's part of `config.toml`.
pub fn any_request(settings: &str) -> String {
    format!(
        "[servers.p]\nprovider = 'any-request'\nroots = ['$W']\nsettings.any-request = {{ {settings} }}"
    )
}

impl Prowl {
    pub fn under(policy: &str) -> Self {
        Self::with("", policy)
    }

    /// `settings` follow the origin in the `any-request` provider's inline table.
    pub fn with(settings: &str, policy: &str) -> Self {
        let script = Arc::<Mutex<VecDeque<Answer>>>::default();
        let next = script.clone();
        let service = Service::start(move |_| {
            next.lock().unwrap().pop_front().unwrap_or(Answer::new(200, "fine"))
        });
        let world = World::bare();
        world
            .fake_plugin("any-request")
            .state_file(
                "config.toml",
                &any_request(&format!("origin = '{}'{settings}", service.origin())),
            )
            .state_file("policies/test.cedar", policy);
        let world = world.init("strict");
        world.connect_token("p", "default", TOKEN);
        Self { agent: world.hub(), world, service, script }
    }

    pub fn will_answer(&self, answers: impl IntoIterator<Item = Answer>) {
        self.script.lock().unwrap().extend(answers);
    }

    /// Has it send such as `GET /api/a`, or `GET URL`.
    #[track_caller]
    pub fn send(&mut self, request: &str, mut arguments: Value) -> support::Answer {
        let (method, url) = request.split_once(' ').unwrap();
        let origin = if url.starts_with('/') { self.service.origin() } else { String::new() };
        (arguments["method"], arguments["url"]) = (method.into(), (origin + url).into());
        self.agent.call("p__send", arguments)
    }

    #[track_caller]
    pub fn read(&mut self, request: &str) -> support::Answer {
        self.send(request, json!({}))
    }

    #[track_caller]
    pub fn write(&mut self, request: &str) -> support::Answer {
        self.send(request, json!({"effects": ["create"]}))
    }
}

/// Somewhere that no request may reach.
fn elsewhere() -> Service {
    Service::start(|_| Answer::new(200, "from elsewhere"))
}

#[test]
fn neither_the_provider_nor_the_agent_learns_the_token() {
    let mut prowl = Prowl::under(WAIVE_ALL);
    let echo = |status| {
        let mut body = format!("{TOKEN} s3cr3t%2Ft0ken%2B4471 s3cr3t\\/t0ken+4471 ").into_bytes();
        body.extend(b"\xff czNjcjN0L3Qwa2VuKzQ0NzE end");
        Answer::new(status, body)
            .header("x-echo", TOKEN)
            .header("set-cookie", "session=c00kie")
            .header("retry-after", "0")
            .header("location", &format!("/admin/{TOKEN}"))
    };
    prowl.will_answer([200, 400, 503, 503, 503, 503, 302, 201, 422].map(echo));
    let answers = [
        prowl.read("GET /api/a").ran().says("[credential removed] end"),
        prowl.read("GET /api/a").ran().says("400"),
        prowl.read("GET /api/a").refused("provider-unavailable").says("[credential removed]"),
        prowl.read("GET /api/a").refused("route-refused"),
        prowl.write("POST /api/a").ran().says("[credential removed] end"),
        prowl.write("POST /api/a").ran().says("422"),
    ];
    for answer in answers {
        ["s3cr3t", "czNjcjN0", "c00kie"].iter().for_each(|part| assert_lacks(&answer.line, part));
    }
    assert!(prowl.service.asked().iter().all(|asked| asked.header("x-api-key") == TOKEN));

    let file = prowl.world.home.join("accounts/p/default.json");
    let stolen = json!({"file": file, "effects": [format!("read {}", file.display())]});
    prowl.send("GET /api/a", stolen).refused("state-directory");
    prowl
        .send("GET /api/a", json!({"file": file}))
        .refused("plugin-failed")
        .says("outside this call's");
    assert_eq!(prowl.world.files_holding("s3cr3t"), [file]);
}

#[test]
fn only_a_reader_that_is_reading_can_send() {
    let mut prowl = Prowl::under(WAIVE_ALL);
    for early in ["categorize", "plan"] {
        let answer = prowl.send("GET /api/a", json!({"early": early, "effects": ["create"]}));
        answer.refused("plugin-failed").says("only a reader may do");
    }
    assert!(prowl.service.asked().is_empty());
}

#[test]
fn routes_are_shown_before_they_are_trusted() {
    let world = World::new();
    let file = World::fake("tickets");
    let route =
        "may send requests under https://tickets.example/v1 (reading by POST at /v1/search)";
    assert_has(&world.run(&["plugin", "inspect", &file]).ok().out, route);
    let service = world.run(&["plugin", "inspect", &file, "--json"]).json()["service"].take();
    assert_eq!(service["routes"][0]["read_posts"], json!(["/v1/search"]));
    assert_eq!(service["sign_in"]["header"], "Authorization");
    let added = world.sign(&["plugin", "add", &file]).ok().err;
    assert_has(&added, route);
    assert_has(&added, "provider = \"tickets\"");

    let config =
        "[servers.desk]\nprovider = 'tickets'\nsettings.tickets.origin = 'https://b.example'";
    let shown = world.state_file("config.toml", config).sign(&["trust"]).ok().err;
    assert_has(&shown, "Server `desk` may send requests under https://b.example/v1");
    assert_has(&shown, "countersign account add desk");
}

#[test]
fn a_route_or_a_sign_in_that_is_not_safe_cannot_be_trusted() {
    let world = World::new();
    world.fake_plugin("any-request");
    for (settings, why) in [
        ("origin = 'http://a.example'", "neither HTTPS nor HTTP on this machine"),
        ("origin = 'https://me@a.example'", "a user name"),
        ("origin = 'https://A.example:443/'", "as `https://a.example`"),
        ("origin = 'https://a.example', oauth = 'http://a.example'", "neither HTTPS"),
        (
            "origin = 'https://a.example', oauth = 'https://a.example/?redirect_uri='",
            "only the host",
        ),
    ] {
        let ran = world.state_file("config.toml", &any_request(settings)).sign(&["trust"]);
        assert_has(&ran.refused("plugin-invalid").err, why);
    }
}
