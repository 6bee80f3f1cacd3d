//! A remote server's URL and headers, taken from variables.

use std::io::Read;

use super::poke;
use crate::support::guarded::Guarded;
use crate::support::{Agent, World, assert_has, assert_lacks};

const KEY: &str = "s3cr3tA1b2C3d4E5f6G7h8";
const FLAGS: &str = "--url-from THE_URL --header-from X-Key=THE_KEY --bearer-from THE_TOKEN";

fn wrap(world: &World, variables: &[(&str, &str)]) -> Agent {
    let mut command = world.command(&["wrap", "--name", "web", "--hold", "0"]);
    command.args(FLAGS.split(' ')).envs(variables.iter().copied()).env("COUNTERSIGN_LOG", "debug");
    Agent::start(command)
}

#[test]
fn values_from_variables_are_sent_pinned_and_shown_nowhere() {
    let (server, world) = (Guarded::start(&["open"]), World::new());
    let url = server.url(&format!("/mcp/{KEY}?api_key=s3cr3t-query&features=database"));
    let mut variables =
        [("THE_URL", url.as_str()), ("THE_KEY", "s3cr3t-key"), ("THE_TOKEN", "s3cr3t-token")];
    let mut agent = wrap(&world, &variables).greeted();
    let id = agent.call("poke", poke("leak")).pending();
    let mut shown = world.run(&["show", &id, "--json"]).ok().out + &world.approve(&id, "once").out;
    shown += &agent.resume(&id).ran().says("api_key=[hidden]&features=database").line;
    let sent = server.asked("POST /mcp/s3cr3t").pop().unwrap();
    assert_eq!(
        [sent.header("x-key"), sent.header("authorization")],
        ["s3cr3t-key", "Bearer s3cr3t-token"]
    );

    // Grants and approvals pin an identity, and each URL and token makes another.
    let other_url = url.replace("s3cr3t-query", "s3cr3t-other");
    for (index, value) in [(0, other_url.as_str()), (2, "s3cr3t-other")] {
        shown +=
            &world.sign(&["grant", "item:default", "--allow", "read", "--server", "web"]).ok().out;
        variables[index].1 = value;
        wrap(&world, &variables).greeted().tools();
    }
    let count = "SELECT count(*) FROM servers";
    assert_eq!(world.database().query_row(count, [], |row| row.get(0)), Ok(3));

    let mut errors = agent.host.stderr.take().unwrap();
    drop(agent);
    errors.read_to_string(&mut shown).unwrap();
    assert_lacks(&shown, "s3cr3t");
    assert_eq!(world.files_holding("s3cr3t"), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_variable_that_is_unset_or_unexpanded_is_named_and_nothing_is_sent() {
    let (server, world) = (Guarded::start(&["open"]), World::new());
    let url = server.url("/mcp");
    let mut variables = vec![("THE_URL", url.as_str()), ("THE_KEY", "key")];
    wrap(&world, &variables).call("poke", poke("a")).refused("variable-unset").says("THE_TOKEN");
    variables.push(("THE_TOKEN", "${MY_TOKEN}"));
    wrap(&world, &variables).call("poke", poke("a")).refused("variable-unset").says("${MY_TOKEN}");
    assert!(server.asked("").is_empty());
}

#[test]
fn config_toml_names_variables_that_each_host_reads_for_itself() {
    let (server, world) = (Guarded::start(&["open"]), World::new());
    let entry = server.entry("web", "/sse", "bearer-from = 'THE_TOKEN'\ntransport = 'sse'");
    let shown = world.state_file("config.toml", &entry).sign(&["trust"]).ok().out;
    assert_has(&shown, r#"bearer-from = "THE_TOKEN""#);
    world.hub().call("web__poke", poke("a")).refused("variable-unset");
    let mut hub = world.command(&["mcp", "--hold", "0"]);
    hub.env("THE_TOKEN", "mine");
    Agent::start(hub).greeted().call("web__poke", poke("a")).pending();
    assert_eq!(server.asked("")[0].header("authorization"), "Bearer mine");

    // A flag may not give a trusted name a header that the person has not signed.
    let mut command = world.command(&["wrap", "--name", "web", "--url", &server.url("/sse")]);
    command.args(["--bearer-from", "OTHER"]).envs([("THE_TOKEN", "mine"), ("OTHER", "other")]);
    Agent::start(command).call("poke", poke("a")).refused("server-mismatch").says("header");

    // Whoever set the variable would choose where the stored header goes.
    let entry = "[servers.web]\nurl-from = 'THE_URL'\nheaders = { X-Key = 's3cr3t' }";
    world.state_file("config.toml", entry).sign(&["trust"]).refused("config-invalid");
}

#[test]
fn hiding_a_header_leaves_the_reply_valid_and_spares_an_ordinary_setting() {
    let (server, world) = (Guarded::start(&["open"]), World::new());
    world.trust_policy(super::WAIVE_ALL);
    let more = "headers = { X-Org-Id = '12345678', X-Env = 'production', X-Key = '/some/word' }";
    world.state_file("config.toml", &server.entry("web", "/mcp", more)).sign(&["trust"]).ok();
    let mut agent = world.hub();
    let answer = agent.call("web__poke", poke("12345678")).ran();
    assert_eq!(answer.json["result"]["structuredContent"]["number"], "[hidden]");
    agent.call("web__poke", poke("production /some/word")).ran().says("production [hidden]");
}
