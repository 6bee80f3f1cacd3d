//! A limit on a run's connections.

use super::peers::{Relay, Server};
use crate::support::assert_has;
use crate::support::run::Project;

#[test]
fn past_a_limit_a_new_connection_asks_once_and_those_that_are_open_stay() {
    let Some(project) = Project::offline("a limit on connections") else { return };
    let rule = r#"@limit("2/1h") permit (principal, action == Action::"connect", resource);"#;
    project.trust_policy(rule);
    let server = Server::echo();
    let relay = Relay::start(&project, &["--site", &server.site]);
    let mut open = [(); 2].map(|()| relay.tunnel(&server.site));

    let mut third = relay.ask_for_tunnel(&server.site);
    let id = project.waiting(1).remove(0);
    assert_has(&project.world.run(&["show", &id, "--json"]).ok().out, "allows 2 in 1h");
    project.world.run(&["deny", &id]).ok();
    assert_has(&third.line(), "denied");
    for _ in 0..2 {
        assert_has(&relay.tunnel_status(&server.site), "denied");
    }
    project.waiting(0);
    for peer in &mut open {
        assert_eq!(peer.line(), "welcome\n");
        peer.assert_echoes();
    }
    assert_eq!(server.connections(), 2);
    relay.end();
}
