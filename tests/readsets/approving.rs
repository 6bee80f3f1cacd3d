//! Reviews, confirmations, and how a set ends.

use std::fs;

use countersign_consent::Reason;
use countersign_consent::signed::{Channel, Signed};
use countersign_control::{Control, Passphrase};
use serde_json::json;

use super::{Desk, FILES, file, search, text};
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
    let mut desk = Desk::new();
    let id = desk.propose(&[file("a.txt"), search()]);
    let shown = desk.world.typing(&["readset", "review", &id], &[]).ok().out;
    for part in ["2. `search` on files", r#""query":"needle""#, "beneath", "local", "atomic"] {
        assert_has(&shown, part);
    }
    desk.world
        .typing(&["readset", "approve", &id], &["not the passphrase"])
        .refused("passphrase-wrong");
    assert_eq!(desk.status(&id), "proposed");

    assert_has(&desk.world.sign(&["readset", "approve", &id]).ok().err, "atomic");
    let approvals = desk.world.audited("approved");
    assert_eq!(approvals.len(), 1);
    assert_eq!(approvals[0]["signed"]["claim"]["domain"], "countersign/read-set/1");
    desk.start_turn(&id);
    assert_eq!(desk.handles().len(), 2);
    desk.world.run(&["audit", "verify"]).ok();
}

#[test]
fn a_ticket_works_once_and_a_lost_answer_can_be_asked_after() {
    let mut desk = Desk::new();
    let (id, control) = (desk.propose(&[file("a.txt")]), Control::open(&desk.world.home).unwrap());
    let [signed, from_another_review] = [(); 2].map(|()| signature(&control, &id));
    control.read_sets.admit(&signed).unwrap();
    assert_eq!(refusal(&control, &signed), Reason::ConsentReplayed);
    assert_eq!(refusal(&control, &from_another_review), Reason::ApprovalNotPending);
    assert_has(&desk.world.run(&["readset", "show", &id]).ok().out, "is approved");

    desk.world.sql("UPDATE read_sets SET status = 'proposed' WHERE status = 'approved'");
    assert_eq!(refusal(&control, &signed), Reason::ConsentReplayed);
    desk.world.run(&["readset", "revoke", &id]).ok();
    assert_eq!(refusal(&control, &signed), Reason::ConsentReplayed);
    assert_has(&desk.world.run(&["readset", "show", &id]).ok().out, "was revoked");
}

#[test]
fn an_expired_ticket_signs_nothing_and_the_set_is_shown_afresh() {
    let mut desk = Desk::new();
    let draft = desk.suggest(&[file("a.txt")]);
    let mut terminal = desk.world.terminal(&["readset", "approve", &draft]);
    assert!(terminal.prompts());
    desk.world.advance_clock(121);
    terminal.answer(PASSPHRASE);
    assert!(terminal.prompts());
    assert_has(&terminal.transcript(), "Nothing was signed (presentation-expired)");
    assert!(desk.world.audited("approved").is_empty());
    terminal.answering(&[PASSPHRASE]).ok();
    assert_eq!(desk.world.list(&["readset", "list"])[0]["status"], "approved");
}

#[test]
fn a_changed_entry_needs_a_new_review_and_none_of_the_set_is_approved() {
    let mut desk = Desk::new();
    desk.point_link_at("a.txt");
    let id = desk.propose(&[search(), file("link")]);
    let control = Control::open(&desk.world.home).unwrap();
    let signed = signature(&control, &id);
    desk.point_link_at("notes/b.txt");
    assert_eq!(refusal(&control, &signed), Reason::SourceChanged);
    let reviewed = desk.world.typing(&["readset", "review", &id], &[]).refused("source-changed");
    assert_has(&reviewed.err, "read 2");
    desk.start_turn(&id);
    assert!(desk.handles().is_empty());

    desk.point_link_at("a.txt");
    assert_eq!(refusal(&control, &signed), Reason::PresentationMismatch);
    control.read_sets.admit(&signature(&control, &id)).unwrap();
    assert_eq!(desk.handles().len(), 2);
}

#[test]
fn revoking_or_replacing_ends_the_whole_set() {
    let mut desk = Desk::new();
    let (first, old) = desk.approved(&[file("a.txt"), search()]);
    let second = desk.propose(&[search(), file("a.txt")]);
    desk.read(&old[0]).ran();
    let signed = desk.world.sign(&["readset", "approve", &second]).ok();
    assert_has(&signed.err, &format!("{first}, which ends"));
    let new = desk.handles();
    desk.read(&new[1]).says("first words");
    desk.read(&old[0]).refused("handle-unknown");

    desk.world.run(&["readset", "revoke", &second]).ok();
    for handle in old.iter().chain(&new) {
        desk.read(handle).refused("handle-unknown");
    }
    assert_eq!([desk.status(&first), desk.status(&second)], ["replaced", "revoked"]);
    desk.world.run(&["readset", "revoke", &second]).refused("set-not-found");
}

#[test]
fn a_pause_a_key_change_and_a_restore_end_sets_and_turns() {
    let mut desk = Desk::new();
    let backup = desk.world.top.join("backup");
    let backup = backup.to_str().unwrap();
    for event in ["pause", "key", "restore"] {
        let (set, handles) = desk.approved(&[file("a.txt")]);
        desk.read(&handles[0]).ran();
        let world = &desk.world;
        match event {
            "pause" => {
                world.run(&["pause"]).ok();
                desk.agent.call(super::READ, json!({"handle": handles[0]})).refused("paused");
                world.sign(&["resume"]).ok()
            }
            "key" => world.typing(&["key", "rotate"], &[PASSPHRASE; 3]).ok(),
            _ => {
                world.typing(&["backup", backup], &[]).ok();
                world.sign(&["restore", backup]).ok()
            }
        };
        assert_eq!(desk.status(&set), "outdated", "{event}");
        desk.read(&handles[0]).refused("turn-required");
        desk.world.typing(&["turn", "start"], &[]).ok();
        desk.read(&handles[0]).refused("handle-unknown");
    }
    assert!(desk.receipts().iter().map(|receipt| &receipt["seal"]).eq([&json!("sound"); 3]));
}

#[test]
fn a_sets_only_source_takes_no_waiver_or_grant_and_a_set_takes_no_other_approval() {
    let waiver = r#"@consent("none") permit (principal, action, resource);"#;
    let mut desk = Desk::with(&format!("{FILES}sets-only = true"), waiver);
    desk.world.sign(&["grant", &desk.world.path(""), "--server", "files"]).ok();
    let id = desk.propose(&[file("a.txt")]);
    desk.start_turn(&id);
    let handle = desk.selectors(&id).remove(0);
    desk.read(&handle).refused("handle-unknown");
    desk.world.sign(&["approve", &id]).refused("approval-not-found");

    desk.world.sign(&["readset", "approve", &id]).ok();
    desk.agent.call("files__read", json!({"path": "a.txt"})).refused("sets-only");
    desk.agent.call("files__write", json!({"path": "a.txt", "content": ""})).refused("sets-only");
    desk.read(&handle).says("first words");
}

#[test]
fn an_edited_row_or_file_gives_nothing() {
    let mut desk = Desk::new();
    let (first, old) = desk.approved(&[file("a.txt")]);
    let path = |desk: &Desk, id: &str| desk.world.home.join(format!("readsets/{id}.json"));
    let kept = fs::read_to_string(path(&desk, &first)).unwrap();
    fs::write(path(&desk, &first), kept.replace("a.txt", "notes/b.txt")).unwrap();
    desk.read(&old[0]).refused("state-damaged");
    fs::write(path(&desk, &first), kept.replace(r#""version":1"#, r#""version":2"#)).unwrap();
    desk.read(&old[0]).refused("host-outdated");

    desk.world.run(&["readset", "revoke", &first]).ok();
    let mark = |desk: &Desk, id: &str, change: &str| {
        desk.world.sql(&format!("UPDATE read_sets SET {change} WHERE id = '{id}'"));
    };
    mark(&desk, &first, "status = 'approved', open = 1");
    fs::write(path(&desk, &first), &kept).unwrap();
    desk.read(&old[0]).refused("set-not-approved");
    mark(&desk, &first, "status = 'revoked', open = 0");

    let second = desk.propose(&[search()]);
    let handle = desk.selectors(&second).remove(0);
    mark(&desk, &second, "status = 'approved'");
    desk.read(&handle).refused("set-not-approved");
    mark(&desk, &second, &format!("signed = (SELECT signed FROM read_sets WHERE id = '{first}')"));
    desk.read(&handle).refused("set-not-approved");
    mark(&desk, &second, "status = 'proposed'");

    desk.world.sign(&["readset", "approve", &second]).ok();
    let other = desk.world.run(&["session", "open", "--json"]).json();
    mark(&desk, &second, &format!("session = '{}'", text(&other["id"])));
    desk.start_turn(&second);
    desk.join(&text(&other["token"]));
    desk.read(&handle).refused("set-not-approved");
    assert!(desk.receipts().is_empty());
}
