//! Rules on what a session has read, in a run.

use serde_json::json;

use super::peers::{Peer, Relay, Server};
use crate::support::run::Project;
use crate::support::{assert_has, assert_lacks};

const POLICY: &str = r#"
@id("after-the-web") @consent("each-time")
permit (principal, action in [Action::"create", Action::"update", Action::"connect"], resource)
unless { context.session.sites.isEmpty() };"#;

#[test]
fn a_page_makes_later_connections_ask_and_spares_its_own_and_the_models() {
    let Some(project) = Project::offline("a session's history in a run") else { return };
    let server = Server::echo();
    let [model, docs, other] =
        ["model", "docs", "other"].map(|name| format!("{name}.localhost:{}", server.port));
    let profile = format!("commands = ['python3']\n[[service]]\nsites = ['{model}']\n");
    project.state_file("profiles/agent.toml", &profile).trust_policy(POLICY);
    let terms = project.world.run(&["run", "--dry-run", "--json", "--", "python3"]).json();
    assert_has(&terms["unenforced_rules"].to_string(), "after-the-web");
    assert!(project.list(&["session", "list"]).is_empty());

    let relay = Relay::start(&project, &["--site", &docs, "--site", &other]);
    let opened = |mut peer: Peer| {
        assert_has(&peer.head(), "HTTP/1.1 200");
        assert_eq!(peer.line(), "welcome\n");
        peer
    };
    let signed_for = |site: &str| {
        let held = relay.ask_for_tunnel(site);
        let id = project.waiting(1).remove(0);
        assert_has(
            &project.world.run(&["show", &id, "--json"]).ok().out,
            "has read docs.localhost",
        );
        project.approve(&id, "once");
        opened(held)
    };
    let mut to_model = opened(relay.ask_for_tunnel(&model));
    let mut first = opened(relay.ask_for_tunnel(&docs));
    let mut again = signed_for(&docs);
    first.assert_echoes();
    let read = json!({"servers": [], "sites": ["docs.localhost"], "secret": false});
    assert_eq!(project.list(&["session", "list"])[0]["history"], read);

    // Nobody signed for the first connection, and it could now carry out what another site has said.
    let mut to_other = signed_for(&other);
    assert_eq!(first.line(), "");
    for open in
        [&mut to_model, &mut again, &mut to_other, &mut opened(relay.ask_for_tunnel(&model))]
    {
        open.assert_echoes();
    }
    relay.end();
}

#[test]
fn a_file_that_a_history_could_forbid_is_hidden_from_the_start() {
    let Some(project) = Project::offline("a run's mounts under rules on the history") else {
        return;
    };
    project.file("customers/list.csv", "names");
    project.file("drafts/plan.md", "ideas");
    project.trust_policy(
        r#"forbid (principal, action == Action::"read", resource in Path::"$W/customers")
           unless { context.session.sites.isEmpty() };
           forbid (principal, action == Action::"read", resource in Path::"$W/drafts")
           unless { context.session.sites.isEmpty() } unless { context.tool == "start" };"#,
    );
    let shown = project.run(&[], "cat customers/list.csv drafts/plan.md").out;
    assert_has(&shown, "ideas");
    assert_lacks(&shown, "names");
}
