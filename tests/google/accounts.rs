//! Signing in to Google, several accounts, and a read set across a mailbox and a folder.

use serde_json::json;

use super::{ANN, BOB, Desk, WAIVED, each};
use crate::readsets;
use crate::support::assert_lacks;

#[test]
fn policy_and_grants_are_for_one_account() {
    let mut desk =
        Desk::new(r#"forbid (principal, action, resource in Item::"google/work/gmail");"#);
    desk.connect("work", BOB);
    let notes = |account| json!({"file_id": "notes", "account": account});
    assert!(desk.signed("session", "drive_read", notes("work")).ends_with(BOB));
    desk.text("drive_read", notes("work"));
    assert!(desk.signed("once", "drive_read", notes("default")).ends_with(ANN));
    desk.call("drive_read", notes("home")).refused("account-unknown");

    desk.call("gmail_list", json!({"account": "work"})).refused("policy-forbids");
    desk.call("gmail_list", json!({})).pending();
}

#[test]
fn an_expired_token_is_renewed_and_a_revoked_sign_in_names_its_account() {
    let mut desk = Desk::new(WAIVED);
    desk.connect("work", BOB);
    let notes = json!({"file_id": "notes", "account": "work"});
    for _ in 0..2 {
        desk.google.state().issuer.consents[1].access += 1;
        desk.text("drive_read", notes.clone());
    }
    desk.google.state().issuer.consents[1].revoked = true;
    desk.call("drive_read", notes.clone())
        .refused("sign-in-needed")
        .says("countersign account add google work");
    desk.text("drive_read", json!({"file_id": "notes"}));
    desk.connect("work", BOB);
    desk.text("drive_read", notes);
}

#[test]
fn fewer_services_or_read_only_means_fewer_scopes_and_tools() {
    let mut desk = Desk::with("services = ['gmail']\nread-only = true", WAIVED);
    let scopes = desk.google.state().issuer.consents[0].scopes.clone();
    assert_eq!(scopes, ["https://www.googleapis.com/auth/gmail.readonly"]);
    let tools = desk.agent.tools().into();
    let mut names = each(&tools, "name");
    names.retain(|name| name.starts_with("google__"));
    assert_eq!(names, ["google__gmail_list", "google__gmail_get"]);
    desk.text("gmail_get", json!({"message_id": "a1"}));
}

#[test]
fn a_set_mixes_google_with_a_folder_and_withholds_another_persons_data() {
    let Desk { agent, world, google } = Desk::new("");
    world.file("a.txt", "first words");
    let mut desk = readsets::Desk { agent, world };
    let entry = |tool, arguments| json!({"source": "google", "tool": tool, "arguments": arguments});
    let (_, handles) = desk.approved(&[
        entry("gmail_list", json!({"query": "Invoice"})),
        entry("drive_read", json!({"file_id": "notes"})),
        entry("calendar_list", json!({})),
        readsets::file("a.txt"),
    ]);
    let values = ["Invoice 8", "The notes of", "Stand-up", "first words"];
    for (handle, value) in handles.iter().zip(values) {
        desk.read(handle).ran().says(value);
    }
    assert_eq!(desk.world.list(&["readset", "receipts"]).len(), 4);

    google.state().issuer.consents[0].person = BOB;
    for handle in &handles[..3] {
        assert_lacks(&desk.read(handle).refused("source-changed").line, BOB);
    }
}
