//! Resources, prompts, completion and subscriptions behind `mcp` and `serve`.

use serde_json::{Value, json};

use super::setup::{Host, notification, notified, trusting};
use crate::support::web::stateless;
use crate::support::{Agent, Answer, Fixture, World, assert_lacks, eventually, messages_of};

const SHARED: [&str; 2] = ["countersign://a/note://shared", "countersign://b/note://shared"];
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// Two servers that offer the same things, one in each generation, and one that has only tools.
fn twins() -> (World, [Fixture; 3]) {
    trusting([("a", &["rich"]), ("b", &["rich", "stateless"]), ("c", &[])])
}

fn field(answer: Answer, list: &str, key: &str) -> Vec<String> {
    let entries = answer.ran().json["result"][list].take();
    entries.as_array().unwrap().iter().map(|it| it[key].as_str().unwrap().to_owned()).collect()
}

fn offers_each_servers_own(mut ask: impl FnMut(&str, Value) -> Answer) {
    let mut read = |uri: &str| ask("resources/read", json!({"uri": uri}));
    // Before any list, a URI is routed by asking the servers what they have.
    assert_eq!(field(read("note://server-b"), "contents", "text"), ["server-b"]);
    read("note://shared").refused("call-invalid").says(SHARED[0]).says(SHARED[1]);
    read("countersign://nobody/note://shared").refused("call-invalid");

    let uris = field(ask("resources/list", json!({})), "resources", "uri");
    assert_eq!(uris, [SHARED[0], "note://server-a", SHARED[1], "note://server-b"]);
    let templates =
        field(ask("resources/templates/list", json!({})), "resourceTemplates", "uriTemplate");
    let prompts = field(ask("prompts/list", json!({})), "prompts", "name");
    assert_eq!(prompts, ["a__greet", "b__greet"]);
    for (index, owner) in ["server-a", "server-b"].into_iter().enumerate() {
        for uri in [SHARED[index], &templates[index].replace("{id}", "7")] {
            let contents = ask("resources/read", json!({"uri": uri})).ran().json["result"].take();
            assert_eq!(contents["contents"], json!([{"uri": uri, "text": owner}]));
        }
        let prompt =
            ask("prompts/get", json!({"name": prompts[index]})).ran().json["result"].take();
        assert_eq!(prompt["description"], owner);
        assert_eq!(prompt["messages"][0]["content"]["uri"], SHARED[index]);
        for reference in [
            json!({"type": "ref/prompt", "name": prompts[index]}),
            json!({"type": "ref/resource", "uri": templates[index]}),
        ] {
            let params = json!({"ref": reference, "argument": {"name": "id", "value": ""}});
            let completed = ask("completion/complete", params).ran();
            assert_eq!(completed.json["result"]["completion"]["values"], json!([owner]));
        }
    }
    ask("prompts/get", json!({"name": "greet"})).error(-32602);
}

#[test]
fn two_servers_with_the_same_uris_and_prompts_are_not_confused() {
    let (world, [a, b, plain]) = twins();
    let mut agent = world.hub();
    offers_each_servers_own(|method, params| agent.request(method, params));
    let served = world.serve("0");
    let http = served.http_agent(&world.token("agent"), "");
    for (http, is_stateless) in [(http.clone(), true), (http.greeted(), false)] {
        offers_each_servers_own(|method, params| {
            let answer = messages_of(http.request(method, params).send().unwrap()).last().unwrap();
            let has_type = answer.json["result"]["resultType"] == "complete";
            assert!(has_type || !is_stateless || answer.status() != "ran", "{}", answer.line);
            answer
        });
    }
    assert_lacks(&(a.received() + &b.received()), "countersign://");
    assert_lacks(&plain.received(), "resources/");
}

#[test]
fn each_request_is_judged_for_the_server_that_gets_it() {
    let (world, [a, b, _]) = twins();
    world.trust_policy(
        r#"forbid (principal, action, resource in Item::"a/default/prompts");
        forbid (principal, action, resource) when { context.server == "a" && context.tool == "resources/read" };
        forbid (principal, action, resource) when { context.server == "a" && context.tool == "resources/subscribe" };
        @consent("each-time") permit (principal, action, resource in Item::"b/default/prompts");"#,
    );
    let mut agent = world.hub();
    for method in ["resources/read", "resources/subscribe"] {
        agent.request(method, json!({"uri": SHARED[0]})).refused("policy-forbids");
        agent.request(method, json!({"uri": SHARED[1]})).ran();
    }
    let listed = field(agent.request("resources/list", json!({})), "resources", "uri");
    assert!(
        listed.contains(&"note://server-b".into()) && !listed.contains(&"note://server-a".into())
    );
    agent.request("prompts/get", json!({"name": "a__greet"})).refused("policy-forbids");
    let id = agent.request("prompts/get", json!({"name": "b__greet"})).pending();
    world.approve(&id, "once");
    agent.request("prompts/get", json!({"name": "b__greet"})).ran();
    let sent =
        |server: &Fixture| ["resources/read", "prompts/get"].map(|m| server.messages(m).len());
    assert_eq!([sent(&a), sent(&b)], [[0, 0], [1, 1]]);
    assert!(a.messages("resources/subscribe").is_empty());

    world.run(&["pause"]).ok();
    agent.request("resources/read", json!({"uri": SHARED[1]})).refused("paused");
    agent.request("resources/list", json!({})).refused("paused");
}

#[test]
fn a_link_in_a_tools_result_leads_to_the_server_that_gave_it() {
    let (world, [a, b, _]) = twins();
    let result = r#"{"content":[{"type":"resource_link","uri":"made://1", "name":"new"}]}"#;
    let mut agent = world.hub();
    let links = [(&a, "a__echo"), (&b, "b__echo")].map(|(server, tool)| {
        server.set("result", result);
        agent.call(tool, json!({}))
    });
    assert!(
        links[0].line.contains(result),
        "a result with nothing to change is passed on as it is"
    );
    for (link, owner) in links.into_iter().zip(["server-a", "server-b"]) {
        let read =
            agent.request("resources/read", json!({"uri": field(link, "content", "uri")[0]}));
        assert_eq!(field(read, "contents", "text"), [owner]);
    }
}

/// Has a server report a change to a resource that nobody follows, to the shared one, and to its lists.
fn change(server: &Fixture) {
    let updated = |uri| notification("resources/updated", json!({"uri": uri}));
    let lists =
        ["resources", "prompts"].map(|it| notification(&format!("{it}/list_changed"), json!({})));
    server.set("say", updated("note://unfollowed") + &updated("note://shared") + &lists.concat());
}

#[test]
fn a_session_hears_of_the_resources_that_it_follows_even_after_a_restart() {
    let (world, [a, b, _]) = twins();
    [&a, &b].into_iter().for_each(change);
    let mut way = Host::Serve.reach_a(&world, &a, "");
    let agent = &mut way.agent;
    agent.request("resources/subscribe", json!({"uri": SHARED[1]})).ran();
    let listens = || b.received().matches(r#""resourceSubscriptions":["note://shared"]"#).count();
    agent.call("a__echo", json!({})).ran();
    // Notifications keep their order, so an update from `a` would have come before this one.
    let first = agent.find(|message| message.get("method").is_some());
    assert_eq!(first.json["method"], "notifications/resources/list_changed");
    notified(agent, "prompts/list_changed");
    agent.call("b__echo", json!({})).ran();
    assert_eq!(notified(agent, "resources/updated")["uri"], SHARED[1]);

    agent.call("b__echo", json!({"text": "die"})).refused("upstream-unavailable");
    agent.call("b__echo", json!({})).ran();
    eventually("the subscription to be renewed", || (listens() == 2).then_some(()));
    agent.request("resources/unsubscribe", json!({"uri": SHARED[1]})).ran();
    eventually("its end", || b.messages("notifications/cancelled").pop());
}

#[test]
fn a_stateless_client_hears_only_what_it_listens_for_and_policy_allows() {
    let (world, [a, ..]) = twins();
    world.trust_policy(r#"forbid (principal, action, resource in Item::"b/default/resources");"#);
    change(&a);
    let mut agent = Agent::start(world.command(&["mcp"]));
    let wanted = json!({"promptsListChanged": true, "resourceSubscriptions": SHARED});
    let listen = agent.send("subscriptions/listen", stateless(json!({"notifications": wanted})));
    let mut next = || agent.find(|_| true).json;
    let honoured = json!({"promptsListChanged": true, "resourceSubscriptions": [SHARED[0]]});
    assert_eq!(
        next()["params"],
        json!({"notifications": honoured, "_meta": {SUBSCRIPTION: listen}})
    );

    agent.send("tools/call", stateless(json!({"name": "a__echo"})));
    let [updated, changed, result] = [(); 3].map(|()| agent.find(|_| true).json);
    assert_eq!(updated["params"], json!({"uri": SHARED[0], "_meta": {SUBSCRIPTION: listen}}));
    assert_eq!(changed["method"], "notifications/prompts/list_changed");
    assert_eq!(result["result"]["resultType"], "complete");
    agent.notify("notifications/cancelled", json!({"requestId": listen}));
    eventually("the server to be told", || a.messages("resources/unsubscribe").pop());
}

#[test]
fn wrap_takes_a_forbidden_resource_out_of_a_stateless_subscription() {
    let world = World::new();
    world.trust_policy(r#"forbid (principal, action, resource in Path::"$W/priv");"#);
    let server = world.fixture("fs", &["stateless", "rich"]);
    let [open, forbidden] = ["a", "priv/k"].map(|name| format!("file://{}", world.file(name, "")));
    let mut agent = Agent::start(world.wrap_command(&server, &[]));
    let wanted = json!({"resourceSubscriptions": [forbidden, open]});
    agent.send("subscriptions/listen", stateless(json!({"notifications": wanted})));
    let honoured = notified(&mut agent, "subscriptions/acknowledged");
    assert_eq!(honoured["notifications"], json!({"resourceSubscriptions": [open]}));

    // To a server that ignores case, these would be the same request, and nobody would have judged it.
    let capitalised = json!({"ResourceSubscriptions": [forbidden]});
    for params in [json!({"Notifications": wanted}), json!({"notifications": capitalised})] {
        agent.request("subscriptions/listen", stateless(params)).error(-32600);
    }
}

#[test]
fn a_client_that_missed_one_change_of_a_list_is_told_of_a_later_one() {
    let (world, [server]) = trusting([("a", &["rich"])]);
    server.set("say", notification("tools/list_changed", json!({})));
    let (mut agent, mut told) = (world.hub(), 0);
    eventually("a second notification", || {
        agent.begin("a__echo", json!({}));
        while agent.find(|_| true).json.get("method").is_some() {
            told += 1;
        }
        (told > 1).then_some(())
    });
}
