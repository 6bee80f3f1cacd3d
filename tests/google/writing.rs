//! What each of the provider's writes does at Google.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::stand_in::error;
use super::{ANN, BOB, Desk, WAIVED};

#[test]
fn files_are_created_copied_uploaded_changed_and_moved() {
    let mut desk = Desk::new(WAIVED);
    let text = "# Grüße\r\n--countersign--\r\n";
    let document = "application/vnd.google-apps.document";
    let made =
        desk.json("drive_create", json!({"name": "a", "content": text, "mime_type": document}));
    assert_eq!(made, json!({"id": "new1", "name": "a", "mimeType": document, "parents": ["root"]}));
    let file = desk.google.file(ANN, "new1");
    assert_eq!((&*file.sent_as, &*file.content), ("text/markdown", text.as_bytes()));

    let folder = json!({"name": "b", "mime_type": "application/vnd.google-apps.folder"});
    assert_eq!(desk.json("drive_create", folder)["id"], "new2");
    desk.text("drive_copy", json!({"file_id": "notes", "name": "c", "parents": ["new2"]}));
    let copy = desk.google.file(ANN, "new3");
    assert_eq!(copy.content, desk.google.file(ANN, "notes").content);
    assert_eq!(copy.metadata["parents"], json!(["new2"]));

    let bytes: Vec<u8> = (0..=255).cycle().take(70_000).collect();
    std::fs::write(desk.world.path("photo.bin"), &bytes).unwrap();
    desk.text("drive_upload", json!({"path": "photo.bin", "parents": ["reports"]}));
    let upload = desk.google.file(ANN, "new4");
    assert_eq!((&upload.metadata["name"], upload.content), (&json!("photo.bin"), bytes));

    let change = json!({"file_id": "notes", "content": "new", "starred": true, "description": "d"});
    desk.text("drive_update", change);
    assert_eq!(desk.google.file(ANN, "notes").content, b"new");
    let move_it =
        json!({"file_id": "notes", "add_parents": ["archive"], "remove_parents": ["root"]});
    desk.signed("once", "drive_update", move_it);
    assert_eq!(desk.google.file(ANN, "notes").metadata["parents"], json!(["archive"]));
    assert_eq!(
        desk.json("drive_update", json!({"file_id": "plan", "trashed": true}))["trashed"],
        true
    );
}

#[test]
fn a_draft_holds_what_was_given_and_no_argument_adds_a_header() {
    let mut desk = Desk::new(WAIVED);
    desk.text("gmail_draft_create", json!({"to": [BOB], "subject": "Hello", "body": "Grüße\nAnn"}));
    let draft = desk.google.state().account(ANN).drafts.remove(0);
    let (head, body) = draft.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with(&format!("To: {BOB}\r\nSubject: Hello\r\n")), "{head}");
    assert_eq!(BASE64_STANDARD.decode(body.trim_end()).unwrap(), "Grüße\r\nAnn".as_bytes());

    for arguments in [
        json!({"subject": "Hello\r\nBcc: eve@example.com"}),
        json!({"to": ["bob@example.com\r\nBcc: eve@example.com"]}),
        json!({"cc": ["bob@example.com, eve@example.com"]}),
    ] {
        desk.call("gmail_draft_create", arguments).refused("call-invalid");
    }
    assert_eq!(desk.google.writes(), 1);
}

#[test]
fn a_write_is_never_sent_again() {
    let mut desk = Desk::new(WAIVED);
    let draft = json!({"subject": "Once"});
    desk.google.state().script =
        [error(429, "rateLimitExceeded", "Too many"), error(503, "backendError", "Oops")].into();
    let limited = desk.call("gmail_draft_create", draft.clone()).says("Too many");
    assert_eq!(limited.json["result"]["isError"], true);
    desk.call("gmail_draft_create", draft.clone()).is("outcome-unknown");
    desk.call("gmail_draft_create", draft).pending();
    assert_eq!(desk.google.writes(), 2);
}
