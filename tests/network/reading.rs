//! What a reader may send, and what becomes of the replies.

use serde_json::json;

use super::{Prowl, TOKEN, WAIVE_ALL, elsewhere};
use crate::support::service::Answer;

fn redirect(status: u16, to: &str) -> Answer {
    Answer::new(status, "").header("location", to)
}

fn busy(status: u16, body: &str) -> Answer {
    Answer::new(status, body).header("retry-after", "0")
}

#[test]
fn a_reader_reaches_its_routes_and_nothing_else() {
    let (mut prowl, other) = (Prowl::under(WAIVE_ALL), elsewhere());
    for url in [&format!("{}/api/a", other.origin()), "/admin", "/apix"] {
        prowl
            .read(&format!("GET {url}"))
            .refused("route-refused")
            .says("none of its trusted routes");
    }
    for path in ["/api/../admin", "/api/%2e%2e/admin", "/api/..%2fadmin", "/api/a?b", "/api/batch"]
    {
        prowl.read(&format!("GET {path}")).refused("route-refused").says("the path of");
    }
    for write in ["POST /api/a", "PUT /api/search", "PATCH /api/a", "DELETE /api/a"] {
        prowl.read(write).refused("route-refused").says("is not a read");
    }
    prowl.send("POST /api/search", json!({"body": "_method=DELETE"})).refused("route-refused");
    prowl.read("GET /api/a%20b").ran().says("fine");
    prowl.send("POST /api/search", json!({"body": "q=é"})).ran();
    assert_eq!(prowl.service.lines(), ["GET /api/a%20b", "POST /api/search"]);
    assert_eq!(prowl.service.asked()[1].body, "q=é".as_bytes());
    assert!(other.asked().is_empty());
}

#[test]
fn a_parameter_or_header_is_sent_or_refused_by_name_and_never_dropped() {
    let mut prowl = Prowl::under(WAIVE_ALL);
    for (effect, refusal) in [("read", "route-refused"), ("create", "plan-refused")] {
        for (place, name) in [
            ("query", "key"),
            ("query", "access_token"),
            ("query", "_method"),
            ("headers", "x-api-key"),
            ("headers", "x-http-method-override"),
            ("headers", "x-tenant"),
        ] {
            let arguments = json!({place: {name: "PROJ"}, "effects": [effect]});
            prowl.send("POST /api/search", arguments).refused(refusal).says(&format!("`{name}`"));
        }
    }
    prowl.send("GET /api/a", json!({"body": "q=a"})).refused("route-refused").says("body");
    assert!(prowl.service.asked().is_empty());

    let (query, headers) = (json!({"q": "a&key=b"}), json!({"Accept": "a/b", "User-Agent": "u/1"}));
    for effect in ["read", "create"] {
        let arguments = json!({"query": query, "headers": headers, "effects": [effect]});
        prowl.send("POST /api/search", arguments).ran();
        let asked = prowl.service.asked().pop().unwrap();
        assert_eq!(json!(asked.query), query);
        let sent = ["x-api-key", "accept", "user-agent"].map(|name| asked.header(name));
        assert_eq!(sent, [TOKEN, "a/b", "u/1"]);
    }
}

#[test]
fn a_route_that_declares_a_parameter_is_sent_it() {
    let mut prowl = Prowl::with(", parameters = ['key']", WAIVE_ALL);
    prowl.send("GET /api/a", json!({"query": {"key": "PROJ"}})).ran().says("fine");
    prowl.send("GET /api/a", json!({"query": {"token": "mine"}})).refused("route-refused");
    let targets: Vec<_> = prowl.service.asked().into_iter().map(|asked| asked.target).collect();
    assert_eq!(targets, ["/api/a?key=PROJ"]);
}

#[test]
fn a_redirect_is_followed_only_on_the_routes() {
    let (mut prowl, other) = (Prowl::under(WAIVE_ALL), elsewhere());
    for to in [&format!("{}/api/a", other.origin()), "/admin", "../admin"] {
        prowl.will_answer([redirect(302, to)]);
        prowl.read("GET /api/a").refused("route-refused");
    }
    prowl.will_answer([redirect(307, "/api/erase")]);
    prowl.read("POST /api/search").refused("route-refused").says("is not a read");
    assert_eq!((prowl.service.asked().len(), other.asked().len()), (4, 0));

    prowl.will_answer([redirect(301, "b?page=2&key=x")]);
    prowl.read("GET /api/a").refused("route-refused").says("`key`");
    prowl.will_answer([redirect(303, "b")]);
    prowl.send("POST /api/search", json!({"body": "q=a"})).ran().says("fine");
    prowl.will_answer([redirect(301, "b?page=2")]);
    prowl.read("GET /api/a").ran().says("fine");
    let last = prowl.service.asked().pop().unwrap();
    assert_eq!(last.target, "/api/b?page=2");

    prowl.will_answer([(); 4].map(|()| redirect(302, "/api/a")));
    prowl.read("GET /api/a").refused("provider-unavailable").says("more than 3 times");
}

#[test]
fn a_read_is_tried_again_while_the_service_is_busy() {
    let mut prowl = Prowl::under(WAIVE_ALL);
    let mut tries = |answers: Vec<Answer>| {
        let before = prowl.service.asked().len();
        prowl.will_answer(answers);
        (prowl.read("GET /api/a"), prowl.service.asked().len() - before)
    };
    for (answers, expected, says) in [
        (vec![busy(429, ""), busy(500, ""), busy(403, "")], 4, "fine"),
        (vec![Answer::new(403, r#"{"reason": "userRateLimitExceeded"}"#)], 2, "fine"),
        (vec![Answer::new(0, "")], 2, "fine"),
        (
            vec![Answer::new(429, "").header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")],
            2,
            "fine",
        ),
        (vec![Answer::new(403, "not yours")], 1, "not yours"),
        (vec![Answer::new(404, "gone")], 1, "gone"),
    ] {
        let (answer, count) = tries(answers);
        answer.ran().says(says);
        assert_eq!(count, expected, "{says}");
    }
    let (answer, count) = tries([(); 4].map(|()| busy(503, "back soon")).into());
    answer.refused("provider-unavailable").says("503 (back soon)");
    let (answer, once) = tries(vec![Answer::new(429, "").header("retry-after", "3600")]);
    answer.refused("provider-unavailable").says("Try again in 3600 s");
    assert_eq!((count, once), (4, 1));
}

#[test]
fn a_read_past_a_limit_is_refused_and_not_cut() {
    let mut prowl = Prowl::under(WAIVE_ALL);
    prowl.will_answer([Answer::new(200, vec![b'a'; (32 << 20) + 1])]);
    prowl.read("GET /api/a").refused("result-too-large").says("32 MiB");
    prowl.send("GET /api/a", json!({"times": 200})).ran().says("fine");
    prowl.send("GET /api/a", json!({"times": 250})).refused("plugin-failed").says("200 requests");
    assert_eq!(prowl.service.asked().len(), 401);
    let long = json!({"query": {"q": "a".repeat(64 << 10)}});
    prowl.send("GET /api/a", long).refused("route-refused").says("64 KiB");
}

#[test]
fn a_service_that_wants_another_scope_fails_the_call_by_name() {
    let mut prowl = Prowl::under(WAIVE_ALL);
    let challenge = r#"Bearer error="insufficient_scope""#;
    prowl.will_answer([(); 2].map(|()| Answer::new(403, "").header("www-authenticate", challenge)));
    prowl.read("GET /api/a").refused("scope-missing").says("countersign account add p default");
    prowl.write("POST /api/a").refused("scope-missing");
    prowl.write("POST /api/a").ran();
}

#[test]
fn a_reader_of_a_folder_cannot_open_a_forbidden_file_in_it() {
    let rule = r#"forbid (principal, action, resource in Path::"$W/priv");"#;
    let mut prowl = Prowl::under(&format!("{WAIVE_ALL} {rule}"));
    let (open, private) = (prowl.world.file("a", ""), prowl.world.file("priv/d/k", ""));
    let link = prowl.world.path("way");
    std::os::unix::fs::symlink(&private, &link).unwrap();
    let effects = [format!("search {}", prowl.world.work.display())];
    let mut read = |file| prowl.send("GET /api/a", json!({"effects": effects, "file": file}));
    for file in [private, link] {
        read(file).refused("plugin-failed").says("policy keeps it out");
    }
    read(open).ran();
}
