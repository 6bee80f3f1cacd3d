//! What a signature on one Drive call covers, and what the person is shown.

use serde_json::{Value, json};

use super::{ANN, BOB, Setup, each};
use crate::support::{assert_has, assert_lacks};

fn new_file(name: &str, parents: &[&str]) -> Value {
    json!({"name": name, "content": "x", "parents": parents})
}

#[test]
fn a_session_approved_create_covers_its_folder_and_nothing_else() {
    let mut setup = Setup::new("");
    setup.signed("session", "drive_create", new_file("a", &["reports"]));
    setup.text("drive_create", new_file("b", &["reports"]));
    assert_eq!(setup.google.file(ANN, "new2").metadata["name"], "b");

    let local = setup.world.file("secret", "x");
    let uncovered = [
        ("drive_create", new_file("c", &["archive"])),
        ("drive_create", new_file("c", &[])),
        ("drive_create", new_file("c", &["reports", "archive"])),
        ("drive_create", json!({"name": "c", "query": {"parents": "reports"}})),
        ("drive_copy", json!({"file_id": "notes", "parents": ["reports"]})),
        ("drive_upload", json!({"path": local, "parents": ["reports"]})),
        ("drive_update", json!({"file_id": "reports", "name": "c"})),
    ];
    for (tool, arguments) in uncovered {
        setup.call(tool, arguments).pending();
    }
    assert_eq!(setup.google.writes(), 2);

    let two = setup.call("drive_create", new_file("d", &["reports", "archive"])).pending();
    setup.world.approve(&two, "session");
    assert_eq!(setup.world.list(&["grants"]).len(), 1, "two parents are no single resource");
}

#[test]
fn a_session_approved_update_covers_no_trashing_moving_or_other_file() {
    let mut setup = Setup::new("");
    setup.signed("session", "drive_update", json!({"file_id": "notes", "name": "a"}));
    setup.text("drive_update", json!({"file_id": "notes", "content": "b"}));
    let uncovered: [(_, &[_]); 4] = [
        (json!({"file_id": "notes", "trashed": true}), &["delete"]),
        (json!({"file_id": "notes", "add_parents": ["archive"]}), &["create", "share", "update"]),
        (json!({"file_id": "plan", "name": "a"}), &["update"]),
        (json!({"file_id": "plan", "id": "notes", "name": "a"}), &["unknown", "update"]),
    ];
    for (arguments, categories) in uncovered {
        let id = setup.call("drive_update", arguments).pending();
        let detail = setup.world.run(&["show", &id, "--json"]).json();
        let mut found = each(&detail["presentation"]["effects"], "category");
        found.sort_unstable();
        assert_eq!(found, categories);
    }
    assert_eq!(setup.google.writes(), 2);
}

#[test]
fn sharing_asks_every_time() {
    let mut setup = Setup::new(super::WAIVED);
    let suggests = |tool: &Value| {
        tool["name"].as_str().unwrap().starts_with("google__")
            && tool["inputSchema"]["properties"].get("grant_scope").is_some()
    };
    let suggesting: Value = setup.agent.tools().into_iter().filter(suggests).collect();
    let writes = ["drive_create", "drive_copy", "drive_upload", "gmail_draft_create"];
    assert_eq!(each(&suggesting, "name"), writes.map(|tool| format!("google__{tool}")));

    let share =
        json!({"file_id": "plan", "email": BOB, "role": "writer", "grant_scope": "session"});
    setup.signed("session", "drive_permissions_create", share.clone());
    setup.call("drive_permissions_create", share).pending();
    let listed = setup.json("drive_permissions_list", json!({"file_id": "plan"}));
    let held = json!({"id": "p1", "type": "user", "role": "writer", "emailAddress": BOB});
    assert_eq!(listed, json!({"permissions": [held]}));

    let unshare = json!({"file_id": "plan", "permission_id": "p1"});
    let id = setup.call("drive_permissions_delete", unshare.clone()).pending();
    assert_has(
        &setup.world.run(&["show", &id]).ok().out,
        &format!("{BOB} as writer of Launch plan"),
    );
    setup.signed("session", "drive_permissions_delete", unshare.clone());
    setup.call("drive_permissions_delete", unshare).pending();
    assert!(setup.google.file(ANN, "plan").permissions.is_empty());
    assert_eq!((setup.world.list(&["grants"]).len(), setup.google.writes()), (0, 2));
}

#[test]
fn an_upload_sends_only_a_file_that_may_be_read_and_as_it_was_signed() {
    let mut setup = Setup::new(r#"forbid (principal, action, resource in Path::"$W/priv");"#);
    let upload = |path: &str| json!({"path": path});
    setup
        .call("drive_upload", upload(&setup.world.file("priv/key", "x")))
        .refused("policy-forbids");
    setup.call("drive_upload", upload(&setup.world.file("../beyond", "x"))).is("refused");

    let path = setup.world.file("report", "as shown");
    let id = setup.call("drive_upload", upload(&path)).pending();
    setup.world.approve(&id, "once");
    setup.world.file("report", "swapped");
    setup.call("drive_upload", upload(&path)).pending();
    assert_eq!(setup.google.writes(), 0);
}

#[test]
fn the_prompt_shows_a_files_name_as_the_providers_word() {
    let mut setup = Setup::new("");
    let hostile = "Plan \u{1b}[2J\u{202e}";
    setup.google.state().account(ANN).files.get_mut("plan").unwrap().metadata["name"] =
        hostile.into();
    let mut trash =
        |id| setup.call("drive_update", json!({"file_id": id, "trashed": true})).pending();
    let (plain, hostile, missing) = (trash("notes"), trash("plan"), trash("gone"));
    assert!(setup.google.state().sent.is_empty(), "nothing is fetched until a person looks");

    let shown = |id: &str| setup.world.run(&["show", id]).ok().out;
    let prompt = setup.world.approve(&plain, "once").out;
    for part in ["drive/notes", "\"notes.txt\" (the provider's word)"] {
        assert_has(&prompt, part);
    }
    let escaped = shown(&hostile);
    assert_has(&escaped, "Plan ");
    assert_lacks(&escaped, "\u{1b}");
    assert_lacks(&escaped, "\u{202e}");
    assert_has(&shown(&missing), "drive/gone");
}
