//! Headers that a command prints, which may be for another account each time.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::poke;
use crate::support::guarded::Guarded;
use crate::support::{Agent, World};

fn token(subject: &str, number: u32) -> String {
    let claims = json!({"iss": "mock", "sub": subject, "jti": number}).to_string();
    format!("e30.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims))
}

#[test]
fn a_new_token_is_used_at_once_and_another_account_never() {
    let (server, world) = (Guarded::start(&[]), World::new());
    let switch_to = |token: String, organization: &str| {
        let headers = json!({"Authorization": format!("Bearer {token}"), "X-Org-Id": organization});
        server.state().oauth.access = [(token, String::new())].into();
        world.file("headers", &headers.to_string())
    };
    let script =
        format!("test -z \"$COUNTERSIGN_TOKEN\" && cat '{}'", switch_to(token("a", 1), "x"));
    let mut command = world.command(&["wrap", "--name", "web", "--url", &server.url("/mcp")]);
    command.args(["--hold", "0", "--headers-command-from", "SCRIPT"]);
    command.envs([("SCRIPT", script), ("COUNTERSIGN_TOKEN", world.token("bot"))]);
    let mut agent = Agent::start(command).greeted();
    let mut call = |text: &str| {
        let id = agent.call("poke", poke(text)).pending();
        world.approve(&id, "once");
        agent.resume(&id)
    };
    call("first").ran();

    switch_to(token("a", 2), "x");
    call("renewed").ran();
    for (subject, organization) in [("b", "x"), ("a", "y")] {
        switch_to(token(subject, 3), organization);
        for attempt in 0..2 {
            call(&format!("{subject} {attempt}"))
                .refused("account-changed")
                .says("another account");
        }
    }
    switch_to(token("a", 4), "x");
    call("back").ran();
    assert_eq!(server.state().pokes, ["first", "renewed", "back"]);
}
