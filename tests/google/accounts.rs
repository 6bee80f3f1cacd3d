//! Signing in to Google, several accounts, and a read set across a mailbox and a folder.

use serde_json::json;

use super::{ANN, BOB, Setup, WAIVED, each};
use crate::readsets;
use crate::support::{assert_has, assert_lacks};

#[test]
fn policy_and_grants_are_for_one_account() {
    let mut setup =
        Setup::new(r#"forbid (principal, action, resource in Item::"google/work/gmail");"#);
    setup.connect("work", BOB);
    let notes = |account| json!({"file_id": "notes", "account": account});
    assert!(setup.signed("session", "drive_read", notes("work")).ends_with(BOB));
    setup.text("drive_read", notes("work"));
    assert!(setup.signed("once", "drive_read", notes("default")).ends_with(ANN));
    setup.call("drive_read", notes("home")).refused("account-unknown");

    setup.call("gmail_list", json!({"account": "work"})).refused("policy-forbids");
    setup.call("gmail_list", json!({})).pending();
}

#[test]
fn an_expired_token_is_renewed_and_a_revoked_sign_in_names_its_account() {
    let mut setup = Setup::new(WAIVED);
    setup.connect("work", BOB);
    let notes = json!({"file_id": "notes", "account": "work"});
    for _ in 0..2 {
        setup.google.state().issuer.consents[1].access += 1;
        setup.text("drive_read", notes.clone());
    }
    setup.google.state().issuer.consents[1].revoked = true;
    setup
        .call("drive_read", notes.clone())
        .refused("sign-in-needed")
        .says("countersign account add google work");
    setup.text("drive_read", json!({"file_id": "notes"}));
    setup.connect("work", BOB);
    setup.text("drive_read", notes);
}

#[test]
fn fewer_services_or_read_only_means_fewer_scopes_and_tools() {
    let mut setup = Setup::with("services = ['gmail']\nread-only = true", WAIVED);
    let scopes = setup.google.state().issuer.consents[0].scopes.clone();
    assert_eq!(scopes, ["https://www.googleapis.com/auth/gmail.readonly"]);
    let tools = setup.agent.tools().into();
    let mut names = each(&tools, "name");
    names.retain(|name| name.starts_with("google__"));
    assert_eq!(names, ["google__gmail_list", "google__gmail_get"]);
    setup.text("gmail_get", json!({"message_id": "a1"}));
}

#[test]
fn an_unticked_permission_is_named_when_connecting_and_fails_its_calls_before_anyone_is_asked() {
    let mut setup =
        Setup::new(r#"@consent("none") permit (principal, action == Action::"read", resource);"#);
    assert_lacks(&setup.connect("default", ANN), "not granted");
    setup.google.state().issuer.unticked = vec!["/drive", "/gmail.drafts.create"];
    assert_has(
        &setup.connect("default", ANN),
        "not granted: https://www.googleapis.com/auth/drive and",
    );
    let listed = setup.world.typing(&["account", "list"], &[]).ok();
    assert_has(&(listed.out + &listed.err), "connected, without 2 permissions");

    setup.call("drive_list", json!({})).refused("scope-missing").says("auth/drive");
    setup
        .call("gmail_draft_create", json!({}))
        .refused("scope-missing")
        .says("gmail.drafts.create");
    assert!(setup.google.state().sent.is_empty() && setup.world.list(&["pending"]).is_empty());
    setup.text("gmail_list", json!({}));
}

#[test]
fn drafts_ask_for_a_scope_that_cannot_send_and_an_account_with_the_wider_one_still_works() {
    let mut setup = Setup::new(WAIVED);
    let asked = setup.google.state().issuer.consents[0].scopes.join(" ");
    assert_has(&asked, "gmail.drafts.create");
    assert_lacks(&asked, "gmail.compose");

    // As it was stored when the provider asked for `gmail.compose`, and granted scopes were not kept.
    let wider = |text: &str| text.replace("gmail.drafts.create", "gmail.compose");
    let file = setup.world.home.join("accounts/google/default.json");
    let stored = wider(&std::fs::read_to_string(&file).unwrap());
    let mut account: serde_json::Value = serde_json::from_str(&stored).unwrap();
    account["tokens"].as_object_mut().unwrap().remove("scopes").unwrap();
    std::fs::write(&file, account.to_string()).unwrap();
    setup.google.state().issuer.consents[0].scopes = asked.split(' ').map(wider).collect();

    setup.text("gmail_draft_create", json!({"subject": "Stored"}));
    setup.google.state().issuer.consents[0].access += 1;
    setup.text("gmail_list", json!({}));
    setup.text("gmail_draft_create", json!({"subject": "Renewed"}));
}

#[test]
fn the_accounts_own_calendar_has_one_name() {
    let mut setup = Setup::new(
        r#"@consent("none") permit (principal, action, resource);
        forbid (principal, action, resource in Item::"google/default/calendar/primary");"#,
    );
    let own =
        setup.call("calendar_list", json!({"calendar_id": ANN.to_uppercase()})).says("`primary`");
    assert_lacks(&own.line, "Stand-up");
    assert_has(&setup.text("calendar_list", json!({"calendar_id": BOB})), "Stand-up");
}

#[test]
fn a_set_mixes_google_with_a_folder_and_withholds_another_persons_data() {
    let Setup { agent, world, google } = Setup::new("");
    world.file("a.txt", "first words");
    let mut setup = readsets::Setup { agent, world };
    let entry = |tool, arguments| json!({"source": "google", "tool": tool, "arguments": arguments});
    let (_, handles) = setup.approved(&[
        entry("gmail_list", json!({"query": "Invoice"})),
        entry("drive_read", json!({"file_id": "notes"})),
        entry("calendar_list", json!({})),
        readsets::file("a.txt"),
    ]);
    let values = ["Invoice 8", "The notes of", "Stand-up", "first words"];
    for (handle, value) in handles.iter().zip(values) {
        setup.read(handle).ran().says(value);
    }
    assert_eq!(setup.world.list(&["readset", "receipts"]).len(), 4);

    google.state().issuer.consents[0].person = BOB;
    for handle in &handles[..3] {
        assert_lacks(&setup.read(handle).refused("source-changed").line, BOB);
    }
}
