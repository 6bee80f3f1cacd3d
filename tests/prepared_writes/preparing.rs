//! The read before a write: when it happens, who learns from it, and what is signed.

use serde_json::json;

use super::gitea::{Gitea, commit};
use super::{logged, shown};
use crate::support::{World, assert_has, assert_lacks};

#[test]
fn a_remote_file_is_shown_as_a_diff_and_written_only_as_it_was_shown() {
    let gitea = Gitea::start();
    let world = gitea.world("");
    let (mut agent, edit) = (world.hub(), commit("a.md", "one\ntwo\n"));
    let asked = agent.call("git__write_file", edit.clone());
    assert_lacks(&asked.line, "sw0rdfish");
    let id = asked.pending();
    let read = logged(&world, "preparation");
    assert_eq!(read[0]["effects"][0]["resource"], "item:default/ana/app/files/a.md");
    assert_eq!((read.len(), read[0]["effects"].as_array().unwrap().len()), (1, 1));

    let in_agents_shell =
        World::finish(world.command(&["show", &id]).env("COUNTERSIGN_AGENT", "1"));
    let in_agents_shell = in_agents_shell.ok().out;
    ["sw0rdfish", "\"sha\""].iter().for_each(|part| assert_lacks(&in_agents_shell, part));
    let prompt = world.approve(&id, "once").err;
    ["sw0rdfish", "+1 −1", "\"sha\"", "/content"].iter().for_each(|it| assert_has(&prompt, it));
    assert_eq!(gitea.requests(), ["GET contents/a.md"]);

    gitea.repository().branches.get_mut("docs").unwrap().insert("a.md".into(), "theirs\n".into());
    let again = agent.resume(&id).asks("What it read from the service is no longer the same");
    assert_has(&world.approve(&again, "once").err, "theirs");
    assert!(gitea.writes().is_empty());
    agent.resume(&again).ran();
    assert_eq!(gitea.repository().branches["docs"]["a.md"], "one\ntwo\n");

    let id = agent.call("git__write_file", commit("b.md", "fresh\n")).pending();
    assert_eq!(shown(&world, &id)["diffs"][0]["summary"], "new file, +1");
    world.approve(&id, "session");
    agent.resume(&id).ran();
    agent.call("git__write_file", commit("b.md", "covered\n")).ran();
    assert_eq!(gitea.repository().branches["docs"]["b.md"], "covered\n");
    let mut on_main = commit("b.md", "covered\n");
    on_main["branch"] = "main".into();
    agent.call("git__write_file", on_main).pending();

    let removal = json!({"repo": "ana/app", "branch": "docs", "path": "a.md", "message": "Tidy"});
    let id = agent.call("git__delete_file", removal).pending();
    assert_eq!(shown(&world, &id)["diffs"][0]["summary"], "deleted, −2");
    world.approve(&id, "once");
    agent.resume(&id).ran();
    let sent = ["PUT contents/a.md", "POST contents/b.md", "PUT contents/b.md"];
    assert_eq!(gitea.writes(), [&sent[..], &["DELETE contents/a.md"]].concat());
    assert!(world.files_holding("sw0rdfish").is_empty());
}

#[test]
fn a_held_call_reads_once_to_ask_and_once_to_run() {
    let gitea = Gitea::start();
    let world = gitea.world("");
    let mut agent = crate::support::Agent::start(world.command(&["mcp", "--hold", "60"])).greeted();
    let call = agent.begin("git__write_file", commit("a.md", "two\n"));
    let id = world.waiting(1).remove(0);
    // This changes the ledger, and so wakes the held call.
    world.sign(&["grant", "item:default/bob", "--server", "git", "--for", "1h"]).ok();
    world.approve(&id, "once");
    agent.answer(call).ran();
    assert_eq!(gitea.requests(), ["GET contents/a.md", "GET contents/a.md", "PUT contents/a.md"]);
}

#[test]
fn nothing_is_read_for_a_call_that_policy_or_a_pause_refuses() {
    let gitea = Gitea::start();
    let world = gitea.world(
        r#"forbid (principal, action == Action::"read", resource == Item::"git/default/ana/app/files/a.md");
           forbid (principal, action, resource)
           when { context.facts.hasTag("branch") && context.facts.getTag("branch") == "main" };"#,
    );
    let (mut agent, mut on_main) = (world.hub(), commit("b.md", "x"));
    on_main["branch"] = "main".into();
    agent.call("git__write_file", commit("a.md", "x")).refused("policy-forbids");
    agent.call("git__write_file", on_main).refused("policy-forbids");
    world.run(&["pause"]).ok();
    agent.call("git__write_file", commit("b.md", "x")).refused("paused");
    assert!(gitea.requests().is_empty());
}
