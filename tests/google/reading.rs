//! Each of the provider's reads, and what it makes of Google's pages and errors.

use serde_json::json;

use super::stand_in::error;
use super::{ANN, Setup, WAIVED, each};
use crate::support::service::Answer;

#[test]
fn drive_is_listed_searched_read_and_exported() {
    let mut setup = Setup::new(WAIVED);
    let all = setup.json("drive_list", json!({}));
    assert_eq!(each(&all["files"], "id"), ["archive", "notes", "plan", "reports"]);
    assert_eq!(setup.json("drive_list", json!({"folder_id": "reports"})), json!({"files": []}));
    let found = setup.json("drive_search", json!({"query": "It's"}));
    assert_eq!(each(&found["files"], "name"), ["Launch plan"]);
    assert_eq!(setup.json("drive_get", json!({"file_id": "notes"}))["name"], "notes.txt");

    let mut read = |arguments| setup.text("drive_read", arguments);
    assert_eq!(read(json!({"file_id": "notes"})), format!("The notes of {ANN}"));
    assert_eq!(read(json!({"file_id": "plan"})), "text/markdown: It's a plan");
    let as_html = json!({"file_id": "plan", "mime_type": "text/html"});
    assert_eq!(read(as_html), "text/html: It's a plan");
    setup.call("drive_read", json!({"file_id": "reports"})).says("drive_list");
    setup.call("drive_read", json!({"file_id": "gone"})).says("Google answered 404");
    setup.call("drive_read", json!({"file_id": "../about"})).refused("call-invalid");
}

#[test]
fn mail_and_events_are_listed_and_read() {
    let mut setup = Setup::new(WAIVED);
    let found = setup.json("gmail_list", json!({"query": "Invoice"}));
    assert_eq!(each(&found["messages"], "subject"), ["Invoice 7", "Invoice 8"]);
    let message = setup.json("gmail_get", json!({"message_id": "B2"}));
    assert_eq!(message["text"], "Grüße?>\nand the rest");
    assert_eq!(message["from"], "shop@example.com");
    assert_eq!(each(&message["attachments"], "name"), ["bill.txt"]);

    let asked = json!({
        "calendar_id": "team#1@group.calendar.google.com",
        "time_min": "2027-01-31T09:00:00+01:00",
        "time_max": "2027-02-01T00:00:00Z",
        "query": "a&b",
    });
    let events = setup.json("calendar_list", asked);
    assert_eq!(each(&events["events"], "summary"), ["Stand-up", "Lunch", "Review"]);
    let sent = setup.google.state().sent.pop().unwrap();
    assert_eq!([&sent.query["timeMin"], &sent.query["q"]], ["2027-01-31T09:00:00+01:00", "a&b"]);
}

#[test]
fn a_listing_goes_on_past_empty_pages_and_from_its_token_but_not_in_circles() {
    let mut setup = Setup::new(WAIVED);
    let first = setup.json("drive_list", json!({"limit": 3}));
    assert_eq!(each(&first["files"], "id"), ["archive", "notes", "plan"]);
    let rest = setup.json("drive_list", json!({"page_token": first["next_page_token"]}));
    assert_eq!((each(&rest["files"], "id"), rest.get("next_page_token")), (vec!["reports"], None));

    let circle = || Answer::json(200, json!({"nextPageToken": "again"}));
    setup.google.state().script = [circle(), circle()].into();
    setup.call("drive_list", json!({})).says("the same page token twice");
}

#[test]
fn a_read_backs_off_from_rate_limits_and_server_errors_alone() {
    let mut setup = Setup::new(WAIVED);
    let mut get = |script: Vec<Answer>| {
        setup.google.state().script = script.into();
        let answer = setup.call("drive_get", json!({"file_id": "notes"}));
        (answer, std::mem::take(&mut setup.google.state().sent).len())
    };
    let (answer, tries) = get(vec![
        error(429, "rateLimitExceeded", "Too many requests"),
        error(403, "userRateLimitExceeded", "Slow down"),
        error(503, "backendError", "Backend Error"),
    ]);
    assert_eq!((answer.says("notes.txt").status(), tries), ("ran", 4));

    let (answer, tries) = get((0..5).map(|_| error(500, "backendError", "Oops")).collect());
    answer.refused("provider-unavailable");
    assert_eq!(tries, 4);

    let (answer, tries) = get(vec![error(403, "insufficientFilePermissions", "Not yours")]);
    assert_eq!((answer.says("403: Not yours").status(), tries), ("ran", 1));
}
