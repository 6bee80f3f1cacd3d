//! What each of the provider's writes does at Google.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::stand_in::error;
use super::{ANN, BOB, Setup, WAIVED};
use crate::support::service::{Answer, Service};

#[test]
fn files_are_created_copied_uploaded_changed_and_moved() {
    let mut setup = Setup::new(WAIVED);
    let text = "# Grüße\r\n--countersign--\r\n";
    let document = "application/vnd.google-apps.document";
    let made =
        setup.json("drive_create", json!({"name": "a", "content": text, "mime_type": document}));
    assert_eq!(made, json!({"id": "new1", "name": "a", "mimeType": document, "parents": ["root"]}));
    let file = setup.google.file(ANN, "new1");
    assert_eq!((&*file.sent_as, &*file.content), ("text/markdown", text.as_bytes()));

    let folder = json!({"name": "b", "mime_type": "application/vnd.google-apps.folder"});
    assert_eq!(setup.json("drive_create", folder)["id"], "new2");
    setup.text("drive_copy", json!({"file_id": "notes", "name": "c", "parents": ["new2"]}));
    let copy = setup.google.file(ANN, "new3");
    assert_eq!(copy.content, setup.google.file(ANN, "notes").content);
    assert_eq!(copy.metadata["parents"], json!(["new2"]));

    let bytes: Vec<u8> = (0..=255).cycle().take(70_000).collect();
    std::fs::write(setup.world.path("photo.bin"), &bytes).unwrap();
    setup.text("drive_upload", json!({"path": "photo.bin", "parents": ["reports"]}));
    let upload = setup.google.file(ANN, "new4");
    assert_eq!((&upload.metadata["name"], upload.content), (&json!("photo.bin"), bytes));

    let change = json!({"file_id": "notes", "content": "new", "starred": true, "description": "d"});
    setup.text("drive_update", change);
    assert_eq!(setup.google.file(ANN, "notes").content, b"new");
    let move_it =
        json!({"file_id": "notes", "add_parents": ["archive"], "remove_parents": ["root"]});
    setup.signed("once", "drive_update", move_it);
    assert_eq!(setup.google.file(ANN, "notes").metadata["parents"], json!(["archive"]));
    assert_eq!(
        setup.json("drive_update", json!({"file_id": "plan", "trashed": true}))["trashed"],
        true
    );
}

#[test]
fn content_past_five_megabytes_arrives_whole_by_a_resumable_upload() {
    let mut setup = Setup::new(WAIVED);
    let text = "0123456789".repeat(510_000);
    setup.world.file("large.txt", &text);
    assert_eq!(setup.json("drive_upload", json!({"path": "large.txt"}))["name"], "large.txt");
    setup.text("drive_update", json!({"file_id": "notes", "content": text}));
    for id in ["new1", "notes"] {
        assert!(setup.google.file(ANN, id).content == text.as_bytes(), "{id}");
    }
    let methods: Vec<_> =
        setup.google.state().sent.iter().map(|sent| sent.method.clone()).collect();
    assert_eq!(methods, ["POST", "PUT", "PATCH", "PUT"]);
}

#[test]
fn an_upload_goes_only_to_the_address_that_was_planned() {
    let (mut setup, elsewhere) = (Setup::new(WAIVED), Service::start(|_| Answer::new(200, "{}")));
    setup.world.file("a.txt", "words");
    for place in
        [elsewhere.origin() + "/upload/drive/v3/files", "/upload/drive/v3/files/notes".into()]
    {
        setup.google.state().script = [Answer::new(200, "").header("location", &place)].into();
        setup.call("drive_upload", json!({"path": "a.txt"})).refused("route-refused");
    }
    setup.google.state().script = [error(503, "backendError", "Oops")].into();
    setup.call("drive_upload", json!({"path": "a.txt"})).refused("provider-unavailable");
    assert_eq!((setup.google.writes(), elsewhere.asked().len()), (3, 0));
    setup.text("drive_upload", json!({"path": "a.txt"}));
}

#[test]
fn a_draft_holds_what_was_given_and_no_argument_adds_a_header() {
    let mut setup = Setup::new(WAIVED);
    setup
        .text("gmail_draft_create", json!({"to": [BOB], "subject": "Hello", "body": "Grüße\nAnn"}));
    let draft = setup.google.state().account(ANN).drafts.remove(0);
    let (head, body) = draft.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with(&format!("To: {BOB}\r\nSubject: Hello\r\n")), "{head}");
    assert_eq!(BASE64_STANDARD.decode(body.trim_end()).unwrap(), "Grüße\r\nAnn".as_bytes());

    for arguments in [
        json!({"subject": "Hello\r\nBcc: eve@example.com"}),
        json!({"to": ["bob@example.com\r\nBcc: eve@example.com"]}),
        json!({"cc": ["bob@example.com, eve@example.com"]}),
    ] {
        setup.call("gmail_draft_create", arguments).refused("call-invalid");
    }
    assert_eq!(setup.google.writes(), 1);
}

#[test]
fn a_write_is_never_sent_again() {
    let mut setup = Setup::new(WAIVED);
    let draft = json!({"subject": "Once"});
    setup.google.state().script =
        [error(429, "rateLimitExceeded", "Too many"), error(503, "backendError", "Oops")].into();
    let limited = setup.call("gmail_draft_create", draft.clone()).says("Too many");
    assert_eq!(limited.json["result"]["isError"], true);
    setup.call("gmail_draft_create", draft.clone()).is("outcome-unknown");
    setup.call("gmail_draft_create", draft).pending();
    assert_eq!(setup.google.writes(), 2);
}
