//! Drafts and proposals.

use serde_json::{Value, json};

use super::{FILES, LIST, READ, SUGGEST, Setup, file, search, text};
use crate::support::{Agent, Terminal, World, assert_has, assert_lacks};

fn refuses(setup: &mut Setup, reads: Value, reason: &str, says: &str) {
    setup.agent.call(SUGGEST, json!({"reads": reads})).refused(reason).says(says);
}

#[test]
fn a_suggestion_is_a_versioned_draft_that_gives_nothing() {
    let mut setup = Setup::new();
    let names: Vec<_> = setup.agent.tools().iter().map(|tool| text(&tool["name"])).collect();
    let own: Vec<_> = names.iter().filter(|name| name.contains("readset")).collect();
    assert_eq!(own, [SUGGEST, LIST, READ]);

    let first = setup.suggest(&[file("a.txt")]);
    assert_eq!(setup.suggest(&[file("a.txt")]), first);
    let second = setup.suggest(&[file("a.txt"), search()]);
    let shown = setup.show(&second);
    assert_eq!((&shown["revision"], &shown["origin"]), (&json!(2), &json!("agent")));
    assert_eq!([setup.status(&first), setup.status(&second)], ["replaced", "draft"]);
    setup.world.sign(&["readset", "approve", &first]).refused("approval-not-pending");

    setup.start_turn(&second);
    assert!(setup.handles().is_empty());
    let proposal = setup.prepare(&second);
    let handle = setup.selectors(&proposal).remove(0);
    setup.read(&handle).refused("handle-unknown");
    setup.agent.call("files__read", json!({"path": "a.txt"})).pending();
}

#[test]
fn zero_reads_five_reads_and_duplicates_are_refused() {
    let setup = &mut Setup::new();
    let five = ["1", "2", "3", "4", "5"].map(file);
    let reordered = json!({"arguments": {"query": "thimble", "path": "notes"}, "tool": "search", "source": "files"});
    refuses(setup, json!([]), "set-invalid", "would have 0");
    refuses(setup, json!(five), "set-invalid", "would have 5");
    refuses(setup, json!([search(), reordered]), "set-invalid", "are the same");
    refuses(setup, json!("a.txt"), "call-invalid", "must be a list");
    refuses(setup, json!([{"source": "files"}]), "call-invalid", "`tool`");
    assert!(setup.world.list(&["readset", "list"]).is_empty());

    let draft = setup.suggest(&five[..4]);
    for (only, says) in [("1,1", "are the same"), ("0", "no read 0"), ("5", "no read 5")] {
        let prepared = setup.world.typing(&["readset", "prepare", &draft, "--only", only], &[]);
        assert_has(&prepared.refused("set-invalid").err, says);
    }
    assert_eq!(setup.status(&draft), "draft");
}

#[test]
fn a_set_holds_only_reads_that_policy_permits() {
    let policy = r#"
        forbid (principal, action, resource in Path::"$W/private");
        @consent("each-time") permit (principal, action, resource in Path::"$W/touchy");"#;
    let setup = &mut Setup::with(&format!("{FILES}[servers.other]\ncommand = ['true']"), policy);
    let call =
        |source, tool, arguments| json!([{"source": source, "tool": tool, "arguments": arguments}]);
    let write = json!({"path": "a.txt", "content": "x"});
    refuses(setup, call("files", "write", write), "set-invalid", "only reads");
    refuses(setup, call("files", "delete", json!({"path": "a.txt"})), "set-invalid", "only reads");
    refuses(
        setup,
        call("files", "read", json!({"path": "a.txt", "x": 1})),
        "set-invalid",
        "unknown",
    );
    refuses(setup, call("files", "nothing", json!({})), "tool-unlisted", "read 1");
    refuses(setup, call("other", "read", json!({})), "set-invalid", "no trusted provider");
    refuses(setup, json!([file("a.txt"), file("private/k")]), "policy-forbids", "read 2");
    refuses(setup, json!([file("touchy/k")]), "set-invalid", "signed each time");
}

#[test]
fn an_upstream_server_is_no_source() {
    let servers = "[servers.near]\ncommand = ['true']\n[servers.far]\nurl = 'http://127.0.0.1:1/'";
    let mut setup = Setup::with(&format!("{}{servers}", super::FILES), "");
    for source in ["near", "far"] {
        let reads = json!({"reads": [{"source": source, "tool": "read", "arguments": {}}]});
        setup.agent.call(SUGGEST, reads).refused("set-invalid").says("There are: files");
    }
}

#[test]
fn policy_comes_first_when_preparing_reviewing_and_reading() {
    let mut setup = Setup::new();
    let (set, handles) = setup.approved(&[file("a.txt"), search()]);
    let proposal = setup.propose(&[file("a.txt")]);
    let draft = setup.suggest(&[file("./a.txt")]);
    setup.world.trust_policy(r#"forbid (principal, action, resource == Path::"$W/a.txt");"#);
    setup.world.typing(&["readset", "prepare", &draft], &[]).refused("policy-forbids");
    setup.world.sign(&["readset", "approve", &proposal]).refused("policy-forbids");
    assert_lacks(&setup.read(&handles[0]).refused("policy-forbids").line, "a.txt");

    // A set is versioned apart from the snapshot, so the rest of it stands.
    setup.read(&handles[1]).ran();
    assert_eq!(setup.status(&set), "approved");
}

#[test]
fn a_person_selects_reads_and_their_origin_gives_nothing() {
    let mut setup = Setup::new();
    let suggested = setup.suggest(&[search()]);
    let select = |path: &str| {
        let arguments = json!({"path": path}).to_string();
        setup.world.typing(&["readset", "select", "files", "read", &arguments], &[])
    };
    select("a.txt").ok();
    assert_has(&select("a.txt").refused("set-invalid").err, "are the same");
    for path in ["2", "3", "4"] {
        select(path).ok();
    }
    assert_has(&select("5").refused("set-invalid").err, "would have 5");

    let own = setup.world.list(&["readset", "list"]).pop().unwrap();
    assert_eq!((text(&own["origin"]), setup.status(&suggested)), ("person".into(), "draft".into()));
    setup.world.typing(&["readset", "prepare", &text(&own["id"]), "--only", "1"], &[]).ok();
    let proposal = text(&setup.world.list(&["readset", "list"]).pop().unwrap()["id"]);
    setup.start_turn(&proposal);
    let handles = setup.selectors(&proposal);
    setup.read(&handles[0]).refused("handle-unknown");

    assert_has(&setup.world.sign(&["readset", "approve", &proposal]).ok().err, "at the terminal");
    assert_eq!(setup.handles(), handles);
    setup.read(&handles[0]).says("first words");
}

#[test]
fn a_proposal_has_exact_terms_and_replays_only_with_identical_ones() {
    let mut setup = Setup::new();
    setup.point_link_at("a.txt");
    let draft = setup.suggest(&[file("link"), search()]);
    let first = setup.prepare(&draft);
    let (handles, entry) = (setup.selectors(&first), setup.show(&first)["entries"][0].clone());
    let mut terms = file("link");
    (terms["account"], terms["handle"]) = ("local".into(), handles[0].clone().into());
    assert_eq!(entry, terms);
    assert!(handles[0] != handles[1] && handles[0].len() == 35);
    assert_eq!([setup.prepare(&draft), setup.prepare(&first)], [first.clone(), first.clone()]);
    assert_eq!(setup.selectors(&first), handles);

    setup.point_link_at("notes/b.txt");
    let second = setup.prepare(&draft);
    assert_eq!(
        (setup.status(&first), &setup.show(&second)["revision"]),
        ("replaced".into(), &json!(2))
    );
    assert!(setup.selectors(&second).iter().all(|handle| !handles.contains(handle)));
}

#[test]
fn arguments_are_in_private_files_that_end_with_the_session() {
    let mut setup = Setup::new();
    let (set, handles) = setup.approved(&[search()]);
    setup.read(&handles[0]).says("in hay");
    let waiting = setup.propose(&[search(), file("a.txt")]);
    for listing in [&["readset", "list"], &["readset", "receipts"], &["audit", "list"]] {
        let listed = json!(setup.world.list(listing)).to_string();
        assert_has(&listed, &set);
        assert_lacks(&listed, "thimble");
    }
    let holders = setup.world.files_holding("thimble");
    assert_eq!(holders.len(), 3);
    assert!(holders.iter().all(|file| file.starts_with(setup.world.home.join("readsets"))));

    setup.agent.kill();
    assert_eq!([setup.status(&set), setup.status(&waiting)], ["session-ended"; 2]);
    assert!(setup.world.files_holding("thimble").is_empty());
    assert!(setup.world.files_holding("in hay").is_empty());
    setup.world.sign(&["readset", "approve", &waiting]).refused("approval-not-pending");
}

#[test]
fn an_agent_cannot_stage_a_set_or_start_a_turn() {
    let mut setup = Setup::new();
    let id = setup.propose(&[file("a.txt")]);
    for verb in [
        &["readset", "select", "files", "list"][..],
        &["readset", "prepare", &id],
        &["readset", "review", &id],
        &["readset", "approve", &id],
        &["readset", "rekey"],
        &["turn", "start"],
    ] {
        setup.world.run(verb).refused("terminal-required");
        let mut command = setup.world.command(verb);
        Terminal::start(command.env("COUNTERSIGN_AGENT", "1")).finish().refused("agent-shell");
    }
    for verb in ["prepare", "review", "approve"] {
        setup
            .agent
            .call(&format!("countersign_readset_{verb}"), json!({}))
            .refused("tool-unlisted");
    }
    let staged = json!({"reads": [file("a.txt")], "approve": true});
    setup.agent.call(SUGGEST, staged).refused("call-invalid");
    setup.agent.resume(&id).refused("approval-not-found");
    assert!(setup.status(&id) == "proposed" && setup.world.list(&["turn", "list"]).is_empty());
}

#[test]
fn with_no_provider_the_tools_are_not_listed() {
    let world = World::new();
    let mut agent: Agent = world.hub();
    assert_lacks(&json!(agent.tools()).to_string(), "readset");
    agent.call(SUGGEST, json!({"reads": [file("a")]})).refused("set-invalid").says("none");
    world.run(&["readset", "show", "rs_0"]).refused("set-not-found");
    world.run(&["readset", "receipts", "rs_0"]).refused("set-not-found");
}
