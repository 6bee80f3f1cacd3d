//! Planned requests: checked, shown, signed, and sent once.

use serde_json::json;

use super::{Prowl, WAIVE_ALL, elsewhere};
use crate::support::assert_has;
use crate::support::service::Answer;

#[test]
fn a_plan_stays_on_the_routes_and_within_the_effects() {
    let (mut prowl, other) = (Prowl::under(WAIVE_ALL), elsewhere());
    for url in [&format!("{}/api/a", other.origin()), "/admin", "/api/../admin", "/api/batch"] {
        prowl.write(&format!("POST {url}")).refused("plan-refused");
    }
    prowl.write("DELETE /api/a").refused("plan-refused").says("needs a delete or share effect");
    let form = json!({"effects": ["create"], "body": "_method=DELETE"});
    prowl.send("POST /api/a", form).refused("plan-refused").says("_method");
    let form = prowl.world.file("form", "a=1&_method=DELETE");
    let form = json!({"effects": ["create", format!("read {form}")], "file": form});
    prowl.send("POST /api/a", form).refused("plan-refused").says("_method");
    let (allowed, private) = (prowl.world.file("a", "for all"), prowl.world.file("b", "private"));
    let upload =
        |file: &str| json!({"effects": ["create", format!("read {allowed}")], "file": file});
    prowl.send("PUT /api/a", upload(&private)).refused("plan-refused").says("would read");
    let local = json!({"effects": [format!("delete {allowed}")]});
    prowl.send("DELETE /api/a", local).refused("plan-refused");
    assert!(prowl.service.asked().is_empty() && other.asked().is_empty());

    prowl.send("PUT /api/a", upload(&allowed)).ran().says("fine");
    prowl.will_answer([Answer::new(204, "")]);
    prowl.send("DELETE /api/a", json!({"effects": ["delete"]})).ran().says("Done (204)");
    assert_eq!(prowl.service.lines(), ["PUT /api/a", "DELETE /api/a"]);
    assert_eq!(prowl.service.asked()[0].body, b"for all");

    // Hashing the larger of these sparse files would outlast the test.
    for size in [(100 << 20) + 1, 1 << 40] {
        std::fs::File::create(&allowed).unwrap().set_len(size).unwrap();
        prowl.send("PUT /api/a", upload(&allowed)).refused("plan-refused").says("100 MiB");
    }
}

#[test]
fn a_write_is_sent_once_whatever_comes_back() {
    let (mut prowl, other) = (Prowl::under(WAIVE_ALL), elsewhere());
    let moved = Answer::new(307, "").header("location", &other.origin());
    let busy = |status| Answer::new(status, "later").header("retry-after", "0");
    prowl.will_answer([Answer::new(0, ""), busy(503), busy(429), moved, Answer::new(401, "")]);
    prowl.write("POST /api/lost").is("outcome-unknown");
    prowl.write("POST /api/broken").is("outcome-unknown");
    for (path, status) in [("busy", "429: later"), ("moved", "307")] {
        let answer = prowl.write(&format!("POST /api/{path}")).ran().says(status);
        assert_eq!(answer.json["result"]["isError"], true);
    }
    prowl.write("POST /api/shut").refused("sign-in-needed");
    prowl.write("POST /api/lost").asks("its outcome is unknown");
    for status in [302, 303] {
        let request = format!("POST /api/form-{status}");
        prowl.will_answer([Answer::new(status, "").header("location", &other.origin())]);
        prowl.write(&request).is("outcome-unknown");
        prowl.write(&request).asks("its outcome is unknown");
    }
    assert_eq!((prowl.service.asked().len(), other.asked().len()), (7, 0));
}

#[test]
fn an_upload_is_signed_by_its_digest() {
    let mut prowl = Prowl::under("");
    let file = prowl.world.file("a", "as shown");
    let upload = json!({"effects": ["create", format!("read {file}")], "file": file, "body": "x"});
    let id = prowl.send("PUT /api/a", upload.clone()).pending();
    assert!(prowl.service.asked().is_empty());
    let shown = prowl.world.run(&["show", &id, "--json"]).json();
    let (origin, digest) = (prowl.service.origin(), countersign_consent::Digest::of("as shown"));
    assert_eq!(
        shown["presentation"]["plan"],
        format!(
            "PUT {origin}/api/a as account default, sending the argument /body and the file a ({})",
            digest.short()
        )
    );
    assert_has(&prowl.world.approve(&id, "once").err, &format!("PUT {origin}/api/a"));

    prowl.world.file("a", "swapped");
    let again = prowl.send("PUT /api/a", upload.clone()).asks("changed");
    assert!(prowl.service.asked().is_empty());
    prowl.world.approve(&again, "once");
    prowl.send("PUT /api/a", upload).ran();
    assert_eq!(prowl.service.asked()[0].body, b"xswapped");
}
