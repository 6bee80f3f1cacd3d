//! Signing in to a remote server, and living with its tokens.

use std::io::Read;

use serde_json::{Value, json};

use super::{WAIVE_ALL, poke, wrap};
use crate::support::guarded::{Guarded, fields_of};
use crate::support::web::stateless;
use crate::support::{Agent, World, assert_has, assert_lacks};

const COMMAND: &str = "`countersign account add web`";

pub(super) fn world_with(server: &Guarded, more: &str) -> World {
    let world = World::bare();
    world.state_file("config.toml", &server.entry("web", "/mcp", more));
    world.init("strict")
}

pub(super) fn accounts(world: &World) -> Vec<String> {
    let listed = world.typing(&["account", "list", "--json"], &[]).ok().json();
    let line = |it: &Value| format!("{} {}", it["name"], it["status"]).replace('"', "");
    listed.as_array().unwrap().iter().map(line).collect()
}

pub(super) fn tool_names(agent: &mut Agent) -> Vec<String> {
    let names = agent.tools().into_iter().map(|tool| tool["name"].as_str().unwrap().to_owned());
    names.filter(|name| !name.starts_with("countersign_")).collect()
}

pub(super) fn hears_of_new_tools(agent: &mut Agent) {
    agent.find(|message| message["method"] == "notifications/tools/list_changed");
}

fn doctor_on_sign_in(world: &World) -> String {
    let findings: Vec<Value> = serde_json::from_str(&world.run(&["doctor", "--json"]).out).unwrap();
    findings.iter().filter(|it| it["check"] == "sign-in").map(Value::to_string).collect()
}

#[test]
fn hosts_that_start_before_the_sign_in_name_the_command_and_get_their_tools_after_it() {
    let server = Guarded::start(&[]);
    let world = world_with(&server, "");
    let (served, token) = (world.serve("0"), world.token("bot"));
    let mut probing = wrap(&world, "web", &server.url("/mcp"));
    probing.request("server/discover", stateless(json!({}))).error(-32601);
    let mut agents = [
        (probing.greeted(), ""),
        (world.hub(), "web__"),
        (served.bridge(&world, &token, &["web"]).greeted(), ""),
    ];
    for (agent, prefix) in &mut agents {
        assert_eq!(tool_names(agent), [format!("{prefix}sign_in_needed")]);
        for list in ["resources", "prompts"] {
            let answer = agent.request(&format!("{list}/list"), json!({}));
            assert_eq!(answer.json["result"][list], json!([]), "{answer:?}");
        }
        assert_has(&agent.tools()[0].to_string(), COMMAND);
        for tool in ["sign_in_needed", "poke"] {
            agent
                .call(&format!("{prefix}{tool}"), json!({}))
                .refused("sign-in-needed")
                .says(COMMAND);
        }
    }
    assert_eq!(accounts(&world), ["default sign-in-needed"]);
    assert_has(&doctor_on_sign_in(&world), COMMAND);

    let shown = world.sign_in(&["web"]).ok().out;
    assert_has(&shown, &format!("sent to {}, and to no other site", server.url("/mcp")));
    for (agent, prefix) in &mut agents {
        hears_of_new_tools(agent);
        let tool = format!("{prefix}poke");
        assert_eq!(tool_names(agent), [tool.as_str()]);
        world.approve(&agent.call(&tool, poke("a")).pending(), "once");
        agent.call(&tool, poke("a")).ran();
    }
    assert_eq!(accounts(&world), ["default connected"]);
    assert_has(&doctor_on_sign_in(&world), "signed in to 1 remote server");
}

#[test]
fn a_renewal_keeps_grants_and_approvals_and_another_sign_in_ends_them() {
    let server = Guarded::start(&[]);
    let world = world_with(&server, "");
    world.sign_in(&["web"]).ok();
    let mut agent = world.hub();
    world.approve(&agent.call("web__poke", poke("once")).pending(), "once");
    server.state().oauth.access.clear();
    agent.call("web__poke", poke("once")).ran();
    world.approve(&agent.call("web__poke", poke("granted")).pending(), "session");
    agent.call("web__poke", poke("granted")).ran();

    // A token service that is down for a while does not end the sign-in.
    server.state().oauth.access.clear();
    server.state().quirks.push("token-service-down".into());
    agent.call("web__poke", poke("down")).refused("upstream-unavailable");
    server.state().quirks.clear();
    agent.call("web__poke", poke("renewed")).ran();
    assert_eq!(server.state().pokes, ["once", "granted", "renewed"]);

    assert_has(&world.sign_in(&["web"]).ok().out, "ended 1 grant");
    world.approve(&agent.call("web__poke", poke("new")).pending(), "once");
    world.sign_in(&["web"]).ok();
    world.approve(&agent.call("web__poke", poke("new")).pending(), "session");
    agent.call("web__poke", poke("new")).ran();

    assert_has(&world.typing(&["account", "remove", "web"], &[]).ok().out, "ended 1 grant");
    assert!(world.files_holding("s3cr3t").is_empty());
    agent.call("web__poke", poke("removed")).refused("sign-in-needed");
}

#[test]
fn a_session_with_the_server_never_goes_on_as_another_account() {
    let server = Guarded::start(&["lazy"]);
    let world = world_with(&server, "");
    world.trust_policy(WAIVE_ALL);
    let mut agent = wrap(&world, "web", &server.url("/mcp")).greeted();
    assert_eq!(tool_names(&mut agent), ["poke"]);
    agent.call("poke", poke("a")).refused("sign-in-needed").says(COMMAND);
    for handshakes in [2, 3] {
        world.sign_in(&["web"]).ok();
        agent.call("poke", poke("a")).ran();
        let asked = server.asked("POST /mcp");
        assert_eq!(
            asked.iter().filter(|it| it.json()["method"] == "initialize").count(),
            handshakes
        );
    }
}

#[test]
fn several_hosts_share_one_rotating_refresh_token() {
    // With the quirk, every request finds the token about to expire.
    for quirks in [&[][..], &["short-lived"]] {
        let server = Guarded::start(quirks);
        let world = world_with(&server, "");
        world.trust_policy(WAIVE_ALL);
        world.sign_in(&["web"]).ok();
        let mut agents: Vec<_> = (0..3).map(|_| world.hub()).collect();
        agents.iter_mut().for_each(|agent| drop(agent.call("web__poke", poke("first")).ran()));
        for round in 0..4 {
            let before = server.asked("POST /token").len();
            if quirks.is_empty() {
                server.state().oauth.access.clear();
            }
            let begin = |(index, agent): (usize, &mut Agent)| {
                agent.begin("web__poke", poke(&format!("{round} {index}")))
            };
            let ids: Vec<_> = agents.iter_mut().enumerate().map(begin).collect();
            agents.iter_mut().zip(ids).for_each(|(agent, id)| drop(agent.answer(id).ran()));
            let renewals = server.asked("POST /token").len() - before;
            assert!(renewals == 1 || (renewals > 1 && !quirks.is_empty()), "{renewals}");
        }
        assert_eq!(server.state().pokes.len(), 15);
    }
}

#[test]
fn a_revoked_sign_in_names_the_command_and_asks_for_no_more_approvals() {
    for quirks in [&[][..], &["no-refresh"]] {
        let server = Guarded::start(quirks);
        let world = world_with(&server, "");
        world.sign_in(&["web"]).ok();
        let mut agent = wrap(&world, "web", &server.url("/mcp")).greeted();
        world.approve(&agent.call("poke", poke("a")).pending(), "once");
        server.state().oauth = Default::default();
        for text in ["a", "b"] {
            agent.call("poke", poke(text)).refused("sign-in-needed").says(COMMAND);
        }
        assert_eq!(accounts(&world), ["default expired"]);
        assert_has(&doctor_on_sign_in(&world), "has ended");
    }
}

#[test]
fn a_need_for_more_scope_is_asked_for_with_the_old_and_no_token_is_shown_anywhere() {
    let server = Guarded::start(&[]);
    let world = world_with(&server, "oauth-scope = 'mine'");
    world.trust_policy(WAIVE_ALL);
    let mut shown = world.sign_in(&["web"]).ok().out;
    let mut command = world.command(&["mcp", "--hold", "0"]);
    command.env("COUNTERSIGN_LOG", "debug");
    let mut agent = Agent::start(command).greeted();
    shown += &agent
        .call("web__poke", poke("admin"))
        .refused("scope-missing")
        .says("`admin`")
        .says(COMMAND)
        .line;
    server.state().oauth.access.clear();
    shown += &agent.call("web__poke", poke("leak")).ran().says("Bearer [hidden]").line;
    shown += &doctor_on_sign_in(&world);
    assert_has(&shown, "lacks");

    shown += &world.sign_in(&["web"]).ok().out;
    assert_eq!(fields_of(&server.asked("GET /authorize")[1])["scope"], "mine admin");
    agent.call("web__poke", poke("admin")).ran();

    let mut errors = agent.host.stderr.take().unwrap();
    drop(agent);
    errors.read_to_string(&mut shown).unwrap();
    shown += &world.typing(&["account", "list", "--json"], &[]).ok().out;
    assert_lacks(&shown, "s3cr3t");
    assert_eq!(world.files_holding("s3cr3t"), [world.home.join("accounts/web/default.remote")]);
    let (backup, elsewhere) = (world.path("backup"), World::bare());
    world.sign(&["backup", &backup]).ok();
    elsewhere.sign(&["restore", &backup]).ok();
    assert!(elsewhere.files_holding("s3cr3t").is_empty());
}

#[test]
fn a_token_goes_to_its_own_url_alone_and_one_name_can_be_signed_in_at_two() {
    let (server, world) = (Guarded::start(&[]), World::new());
    let urls = [server.url("/mcp/one"), server.url("/mcp/two")];
    world.typing(&["account", "add", "web"], &[]).refused("server-unknown");
    // The first is known from a client's entry, and the second from having run.
    let arguments = ["wrap", "--name", "web", "--url", &urls[0]];
    let settings = json!({"mcpServers": {"web": {"command": "countersign", "args": arguments}}});
    std::fs::write(world.top.join(".claude.json"), settings.to_string()).unwrap();
    world.sign_in(&["web"]).ok();
    let [mut first, mut second] = urls.each_ref().map(|url| wrap(&world, "web", url).greeted());
    assert_eq!(tool_names(&mut first), ["poke"]);
    world.sign(&["grant", "item:default", "--allow", "read", "--server", "web"]).ok();
    second.call("poke", poke("a")).refused("sign-in-needed").says("account add web url-2`");
    assert!(server.asked("POST /mcp/two").iter().all(|it| it.header("authorization").is_empty()));

    world.sign_in(&["web", "url-2"]).ok();
    assert_eq!([tool_names(&mut first), tool_names(&mut second)], [["poke"], ["poke"]]);
    assert_eq!(accounts(&world), ["default connected", "url-2 connected"]);
    assert_eq!(world.list(&["grants"]).len(), 1);
}

#[test]
fn a_secret_url_is_not_in_the_link() {
    let (server, world) = (Guarded::start(&[]), World::new());
    let mut command = world.command(&["wrap", "--name", "web", "--url-from", "THE_URL"]);
    command.env("THE_URL", server.url("/mcp/private"));
    let mut agent = Agent::start(command).greeted();
    let shown =
        world.sign_in(&["web"]).ok().out + &world.typing(&["account", "list"], &[]).ok().out;
    assert_lacks(&shown, "private");
    assert_eq!(tool_names(&mut agent), ["poke"]);
}

#[test]
fn a_stateless_server_works_for_a_client_that_shook_hands_before_the_sign_in() {
    let server = Guarded::start(&["stateless"]);
    let world = world_with(&server, "");
    let mut agent = wrap(&world, "web", &server.url("/mcp")).greeted();
    world.sign_in(&["web"]).ok();
    hears_of_new_tools(&mut agent);
    assert_eq!(tool_names(&mut agent), ["poke"]);
    for method in ["ping", "prompts/list"] {
        assert_eq!(agent.request(method, json!({})).json["result"], json!({}));
    }
    world.approve(&agent.call("poke", poke("a")).pending(), "once");
    agent.call("poke", poke("a")).ran();
}
