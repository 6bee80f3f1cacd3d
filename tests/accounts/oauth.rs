//! Signing in with a browser, and staying signed in.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::statuses;
use crate::network::{WAIVE_ALL, any_request};
use crate::support::service::{Answer, Asked, Service};
use crate::support::sign_in::{browse, follows};
use crate::support::{self, Agent, Terminal, World, assert_has, assert_lacks};

const SECRET: &str = "client-s3cr3t";

/// Tokens are numbered, and only the newest pair is good: a refresh token works once.
#[derive(Default)]
struct Issuer {
    /// The authorization request that the person was sent to.
    asked_for: BTreeMap<String, String>,
    issued: u32,
    lifetime: u64,
    access_is_good: bool,
    /// What the token service says instead of giving tokens.
    trouble: Option<(u16, &'static str)>,
}

impl Issuer {
    fn answer(&mut self, asked: &Asked) -> Answer {
        let access = format!("access-s3cr3t-{}", self.issued);
        if asked.path != "/token" {
            let good =
                self.access_is_good && asked.header("authorization") == format!("Bearer {access}");
            return Answer::new(if good { 200 } else { 401 }, format!("hello, {access}"));
        }
        let form = asked.form();
        let has = |name: &str, value: &str| form.get(name).is_some_and(|given| given == value);
        let by_code = has("code", "the-code") && follows(&form, &self.asked_for);
        let good = (by_code || has("refresh_token", &format!("refresh-s3cr3t-{}", self.issued)))
            && has("client_id", "the-client")
            && has("client_secret", SECRET);
        if let Some((status, error)) = self.trouble.or((!good).then_some((400, "invalid_grant"))) {
            return Answer::json(
                status,
                json!({"error": error, "error_description": format!("{form:?}")}),
            );
        }
        (self.issued, self.access_is_good) = (self.issued + 1, true);
        let [access, refresh] =
            ["access", "refresh"].map(|kind| format!("{kind}-s3cr3t-{}", self.issued));
        let (token_type, lifetime) = ("Bearer", self.lifetime);
        let tokens = json!({"access_token": access, "refresh_token": refresh, "token_type": token_type, "expires_in": lifetime});
        Answer::json(200, tokens)
    }
}

struct Scene {
    world: World,
    service: Service,
    issuer: Arc<Mutex<Issuer>>,
}

impl Scene {
    fn new(lifetime: u64) -> Self {
        let issuer = Arc::new(Mutex::new(Issuer { lifetime, ..Issuer::default() }));
        let shared = issuer.clone();
        let service = Service::start(move |asked| shared.lock().unwrap().answer(asked));
        let (world, origin) = (World::bare(), service.origin());
        world
            .fake_plugin("any-request")
            .state_file(
                "config.toml",
                &any_request(&format!("origin = '{origin}', oauth = '{origin}'")),
            )
            .state_file("policies/test.cedar", WAIVE_ALL);
        Self { world: world.init("strict"), service, issuer }
    }

    /// Goes as far as the address to open, and returns that address's parameters.
    fn begin(&self, with_client: bool) -> (Terminal, BTreeMap<String, String>) {
        let flags: &[&str] = if with_client { &["--client-id", "the-client"] } else { &[] };
        let mut terminal = self.world.terminal(&[&["account", "add", "p"], flags].concat());
        if with_client {
            terminal.paste("Client secret", SECRET);
        }
        let start = format!("{}/authorize?", self.service.origin());
        let link = url::Url::parse(&terminal.sign_in_link(&start));
        let query: BTreeMap<_, _> = link.unwrap().query_pairs().into_owned().collect();
        self.issuer.lock().unwrap().asked_for = query.clone();
        (terminal, query)
    }

    fn connect(&self, with_client: bool) {
        let (mut terminal, query) = self.begin(with_client);
        assert_eq!(come_back(&query, &query["state"], "code=the-code"), 200);
        assert_lacks(&terminal.finish().ok().err, "s3cr3t");
    }

    #[track_caller]
    fn call(&self, agent: &mut Agent, effect: &str) -> support::Answer {
        let url = format!("{}/api/search", self.service.origin());
        let answer =
            agent.call("p__send", json!({"method": "POST", "url": url, "effects": [effect]}));
        assert_lacks(&answer.line, "s3cr3t");
        answer
    }
}

/// What the browser does when the service sends it back.
fn come_back(query: &BTreeMap<String, String>, state: &str, outcome: &str) -> u16 {
    browse(&format!("{}?state={state}&{outcome}", query["redirect_uri"]))
}

#[test]
fn only_the_browser_that_brings_the_state_completes_a_sign_in() {
    let scene = Scene::new(3600);
    assert_has(
        &scene.world.typing(&["account", "add", "p"], &[]).refused("sign-in-failed").err,
        "--client-id",
    );
    let (mut terminal, query) = scene.begin(true);
    let asked =
        ["response_type", "code_challenge_method", "scope", "access_type"].map(|name| &query[name]);
    assert_eq!(asked, ["code", "S256", "all", "offline"]);
    assert_eq!(come_back(&query, "forged", "code=anothers-code"), 400);
    assert_eq!(come_back(&query, &query["state"], "code=the-code"), 200);
    assert_has(&terminal.finish().ok().err, "Connected account `default` of `p`");
    scene.call(&mut scene.world.hub(), "read").says("hello, [credential removed]");
    assert_eq!(scene.service.lines(), ["POST /token", "POST /api/search"]);
    assert_eq!(scene.world.files_holding("s3cr3t").len(), 1);
}

#[test]
fn a_sign_in_that_is_declined_or_fails_keeps_the_old_one() {
    let scene = Scene::new(3600);
    scene.connect(true);
    for (outcome, why) in
        [("error=access_denied", "`access_denied`"), ("code=stale", "`invalid_grant`")]
    {
        let (mut terminal, query) = scene.begin(false);
        come_back(&query, &query["state"], outcome);
        let told = terminal.finish().refused("sign-in-failed").err;
        assert_has(&told, why);
        assert_lacks(&told, "s3cr3t");
    }
    scene.call(&mut scene.world.hub(), "read").says("hello");
}

#[test]
fn a_token_that_is_about_to_expire_is_renewed_once_between_racing_hosts() {
    let scene = Scene::new(1);
    scene.connect(true);
    scene.issuer.lock().unwrap().lifetime = 3600;
    let mut agents = [(); 4].map(|()| scene.world.hub());
    let url = format!("{}/api/a", scene.service.origin());
    let write = |(n, agent): (usize, &mut Agent)| {
        agent.begin(
            "p__send",
            json!({"method": "PUT", "url": format!("{url}{n}"), "effects": ["create"]}),
        )
    };
    let ids: Vec<_> = agents.iter_mut().enumerate().map(write).collect();
    for (agent, id) in agents.iter_mut().zip(ids) {
        agent.answer(id).ran().says("hello");
    }
    assert_eq!(scene.service.lines().iter().filter(|line| *line == "POST /token").count(), 2);
}

#[test]
fn a_refused_token_is_renewed_and_a_revoked_sign_in_says_what_to_do() {
    let scene = Scene::new(3600);
    scene.connect(true);
    let mut agent = scene.world.hub();
    let spoil = |trouble| {
        let mut issuer = scene.issuer.lock().unwrap();
        (issuer.access_is_good, issuer.trouble) = (false, trouble);
    };
    spoil(None);
    scene.call(&mut agent, "read").ran().says("200");
    spoil(None);
    scene.call(&mut agent, "create").refused("provider-unavailable").says("nothing was done");
    scene.call(&mut agent, "create").ran();

    spoil(Some((503, "temporarily_unavailable")));
    scene.call(&mut agent, "read").refused("provider-unavailable");
    assert_eq!(statuses(&scene.world), ["p default connected"]);
    spoil(Some((400, "invalid_grant")));
    scene
        .call(&mut agent, "read")
        .refused("sign-in-needed")
        .says("countersign account add p default");
    let before = scene.service.asked().len();
    scene.call(&mut agent, "create").refused("sign-in-needed");
    assert_eq!(
        (statuses(&scene.world), scene.service.asked().len()),
        (vec!["p default expired".into()], before)
    );

    spoil(None);
    scene.connect(false);
    scene.call(&mut agent, "read").ran().says("200");
}

#[test]
fn a_code_from_another_issuer_is_not_exchanged() {
    let scene = Scene::new(3600);
    let (mut terminal, query) = scene.begin(true);
    come_back(&query, &query["state"], "code=the-code&iss=https%3A%2F%2Fother.example");
    assert_has(&terminal.finish().refused("sign-in-failed").err, "https://other.example");
    assert!(scene.service.asked().is_empty());

    let (mut terminal, query) = scene.begin(true);
    let own = format!("code=the-code&iss={}/tenant", scene.service.origin());
    come_back(&query, &query["state"], &own);
    terminal.finish().ok();
}

#[test]
fn a_deleted_or_blocked_client_ends_the_sign_in_by_name() {
    let scene = Scene::new(3600);
    let mut agent = scene.world.hub();
    for code in ["disabled_client", "admin_policy_enforced", "deleted_client"] {
        scene.issuer.lock().unwrap().trouble = None;
        scene.connect(true);
        let mut issuer = scene.issuer.lock().unwrap();
        (issuer.access_is_good, issuer.trouble) = (false, Some((401, code)));
        drop(issuer);
        for effect in ["read", "create"] {
            scene.call(&mut agent, effect).refused("sign-in-needed").says(code);
        }
        assert_eq!(statuses(&scene.world), ["p default expired"]);
    }
    let again = scene.world.typing(&["account", "add", "p"], &[]);
    assert_has(&again.refused("sign-in-failed").err, "--client-id");
}
