//! Reviews, confirmations, and how a set ends.

use std::fs;

use countersign_consent::Reason;
use countersign_consent::signed::{Channel, Signed};
use countersign_control::{Control, Passphrase};
use serde_json::json;

use super::{FILES, Setup, file, search, text};
use crate::support::{PASSPHRASE, assert_has};

/// What a surface would hand in for a review that it shows now.
fn signature(control: &Control, id: &str) -> Signed {
    let signer = control.key.unlock(Channel::Cli, &Passphrase::new(PASSPHRASE)).unwrap();
    let shown = control.read_sets.present(&id.to_owned().into()).unwrap();
    signer.sign(control.read_sets.confirmation(&shown, Channel::Cli, signer.key_id()).unwrap())
}

fn refusal(control: &Control, signed: &Signed) -> Reason {
    control.read_sets.admit(signed).unwrap_err().reason
}

#[test]
fn a_review_shows_everything_and_only_a_separate_signature_approves() {
    let mut setup = Setup::new();
    let id = setup.propose(&[file("a.txt"), search()]);
    let shown = setup.world.typing(&["readset", "review", &id], &[]).ok().out;
    for part in ["2. `search` on files", r#""query":"thimble""#, "beneath", "local", "atomic"] {
        assert_has(&shown, part);
    }
    setup
        .world
        .typing(&["readset", "approve", &id], &["not the passphrase"])
        .refused("passphrase-wrong");
    assert_eq!(setup.status(&id), "proposed");

    assert_has(&setup.world.sign(&["readset", "approve", &id]).ok().err, "atomic");
    let approvals = setup.world.audited("approved");
    assert_eq!(approvals.len(), 1);
    assert_eq!(approvals[0]["signed"]["claim"]["domain"], "countersign/read-set/1");
    setup.start_turn(&id);
    assert_eq!(setup.handles().len(), 2);
    setup.world.run(&["audit", "verify"]).ok();
}

#[test]
fn a_ticket_works_once_and_a_lost_answer_can_be_asked_after() {
    let mut setup = Setup::new();
    let (id, control) =
        (setup.propose(&[file("a.txt")]), Control::open(&setup.world.home).unwrap());
    let [signed, from_another_review] = [(); 2].map(|()| signature(&control, &id));
    control.read_sets.admit(&signed).unwrap();
    assert_eq!(refusal(&control, &signed), Reason::ConsentReplayed);
    assert_eq!(refusal(&control, &from_another_review), Reason::ApprovalNotPending);
    assert_has(&setup.world.run(&["readset", "show", &id]).ok().out, "is approved");

    setup.world.sql("UPDATE read_sets SET status = 'proposed' WHERE status = 'approved'");
    assert_eq!(refusal(&control, &signed), Reason::ConsentReplayed);
    setup.world.run(&["readset", "revoke", &id]).ok();
    assert_eq!(refusal(&control, &signed), Reason::ConsentReplayed);
    assert_has(&setup.world.run(&["readset", "show", &id]).ok().out, "was revoked");
}

#[test]
fn an_expired_ticket_signs_nothing_and_the_set_is_shown_afresh() {
    let mut setup = Setup::new();
    let draft = setup.suggest(&[file("a.txt")]);
    let mut terminal = setup.world.terminal(&["readset", "approve", &draft]);
    assert!(terminal.prompts());
    setup.world.advance_clock(121);
    terminal.answer(PASSPHRASE);
    assert!(terminal.prompts());
    assert_has(&terminal.transcript(), "Nothing was signed (presentation-expired)");
    assert!(setup.world.audited("approved").is_empty());
    terminal.answering(&[PASSPHRASE]).ok();
    assert_eq!(setup.world.list(&["readset", "list"])[0]["status"], "approved");
}

#[test]
fn a_changed_entry_needs_a_new_review_and_none_of_the_set_is_approved() {
    let mut setup = Setup::new();
    setup.point_link_at("a.txt");
    let id = setup.propose(&[search(), file("link")]);
    let control = Control::open(&setup.world.home).unwrap();
    let signed = signature(&control, &id);
    setup.point_link_at("notes/b.txt");
    assert_eq!(refusal(&control, &signed), Reason::SourceChanged);
    let reviewed = setup.world.typing(&["readset", "review", &id], &[]).refused("source-changed");
    assert_has(&reviewed.err, "read 2");
    setup.start_turn(&id);
    assert!(setup.handles().is_empty());

    setup.point_link_at("a.txt");
    assert_eq!(refusal(&control, &signed), Reason::PresentationMismatch);
    control.read_sets.admit(&signature(&control, &id)).unwrap();
    assert_eq!(setup.handles().len(), 2);
}

#[test]
fn revoking_or_replacing_ends_the_whole_set() {
    let mut setup = Setup::new();
    let (first, old) = setup.approved(&[file("a.txt"), search()]);
    let second = setup.propose(&[search(), file("a.txt")]);
    setup.read(&old[0]).ran();
    let signed = setup.world.sign(&["readset", "approve", &second]).ok();
    assert_has(&signed.err, &format!("{first}, which ends"));
    let new = setup.handles();
    setup.read(&new[1]).says("first words");
    setup.read(&old[0]).refused("handle-unknown");

    setup.world.run(&["readset", "revoke", &second]).ok();
    for handle in old.iter().chain(&new) {
        setup.read(handle).refused("handle-unknown");
    }
    assert_eq!([setup.status(&first), setup.status(&second)], ["replaced", "revoked"]);
    setup.world.run(&["readset", "revoke", &second]).refused("set-not-found");
}

#[test]
fn a_pause_a_key_change_and_a_restore_end_sets_and_turns() {
    let mut setup = Setup::new();
    let backup = setup.world.top.join("backup");
    let backup = backup.to_str().unwrap();
    for event in ["pause", "key", "restore"] {
        let (set, handles) = setup.approved(&[file("a.txt")]);
        setup.read(&handles[0]).ran();
        let world = &setup.world;
        match event {
            "pause" => {
                world.run(&["pause"]).ok();
                setup.agent.call(super::READ, json!({"handle": handles[0]})).refused("paused");
                world.sign(&["resume"]).ok()
            }
            "key" => world.typing(&["key", "rotate"], &[PASSPHRASE; 3]).ok(),
            _ => {
                world.typing(&["backup", backup], &[]).ok();
                world.sign(&["restore", backup]).ok()
            }
        };
        assert_eq!(setup.status(&set), "outdated", "{event}");
        setup.read(&handles[0]).refused("turn-required");
        setup.world.typing(&["turn", "start"], &[]).ok();
        setup.read(&handles[0]).refused("handle-unknown");
    }
    assert!(setup.receipts().iter().map(|receipt| &receipt["seal"]).eq([&json!("sound"); 3]));
}

#[test]
fn a_sets_only_source_takes_no_waiver_or_grant_and_a_set_takes_no_other_approval() {
    let waiver = r#"@consent("none") permit (principal, action, resource);"#;
    let mut setup = Setup::with(&format!("{FILES}sets-only = true"), waiver);
    setup.world.sign(&["grant", &setup.world.path(""), "--server", "files"]).ok();
    let id = setup.propose(&[file("a.txt")]);
    setup.start_turn(&id);
    let handle = setup.selectors(&id).remove(0);
    setup.read(&handle).refused("handle-unknown");
    setup.world.sign(&["approve", &id]).refused("approval-not-found");

    setup.world.sign(&["readset", "approve", &id]).ok();
    setup.agent.call("files__read", json!({"path": "a.txt"})).refused("sets-only");
    setup.agent.call("files__write", json!({"path": "a.txt", "content": ""})).refused("sets-only");
    setup.read(&handle).says("first words");
}

#[test]
fn an_edited_row_or_file_gives_nothing() {
    let mut setup = Setup::new();
    let (first, old) = setup.approved(&[file("a.txt")]);
    let path = |setup: &Setup, id: &str| setup.world.home.join(format!("readsets/{id}.json"));
    let kept = fs::read_to_string(path(&setup, &first)).unwrap();
    fs::write(path(&setup, &first), kept.replace("a.txt", "notes/b.txt")).unwrap();
    setup.read(&old[0]).refused("state-damaged");
    fs::write(path(&setup, &first), kept.replace(r#""version":1"#, r#""version":2"#)).unwrap();
    setup.read(&old[0]).refused("host-outdated");

    setup.world.run(&["readset", "revoke", &first]).ok();
    let mark = |setup: &Setup, id: &str, change: &str| {
        setup.world.sql(&format!("UPDATE read_sets SET {change} WHERE id = '{id}'"));
    };
    mark(&setup, &first, "status = 'approved', open = 1");
    fs::write(path(&setup, &first), &kept).unwrap();
    setup.read(&old[0]).refused("set-not-approved");
    mark(&setup, &first, "status = 'revoked', open = 0");

    let second = setup.propose(&[search()]);
    let handle = setup.selectors(&second).remove(0);
    mark(&setup, &second, "status = 'approved'");
    setup.read(&handle).refused("set-not-approved");
    mark(&setup, &second, &format!("signed = (SELECT signed FROM read_sets WHERE id = '{first}')"));
    setup.read(&handle).refused("set-not-approved");
    mark(&setup, &second, "status = 'proposed'");

    setup.world.sign(&["readset", "approve", &second]).ok();
    let other = setup.world.run(&["session", "open", "--json"]).json();
    mark(&setup, &second, &format!("session = '{}'", text(&other["id"])));
    setup.start_turn(&second);
    setup.join(&text(&other["token"]));
    setup.read(&handle).refused("set-not-approved");
    assert!(setup.receipts().is_empty());
}
