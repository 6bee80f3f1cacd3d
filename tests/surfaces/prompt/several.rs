//! Deciding several requests with one command.

use super::{choose, in_view};
use crate::support::{Agent, PASSPHRASE, World, assert_has, assert_lacks};

fn overwrite(world: &World, agent: &mut Agent, name: &str) -> String {
    agent.write(&world.file(name, "old\n"), &format!("new {name}\n")).pending()
}

#[test]
fn twelve_requests_take_one_passphrase_and_an_each_time_act_is_left() {
    let world = &World::new();
    let server = world.fixture("fs", &[]);
    let mut agents = ["claude", "codex"].map(|actor| world.wrap(&server, &["--actor", actor]));
    let ids: Vec<_> =
        (0..12).map(|n| overwrite(world, &mut agents[n % 2], &format!("src/f{n}.rs"))).collect();
    let protected = agents[0].write(&world.path(".mcp.json"), "{}").pending();
    let deep = agents[1].read(&world.file(&format!("{}x", "deep/".repeat(20)), "")).pending();
    world.advance_clock(180);

    let queue = world.run(&["pending"]).ok().out;
    assert!(queue.lines().all(|line| line.chars().count() <= 80), "{queue}");
    for (index, actor) in ["claude", "codex"].into_iter().enumerate() {
        let session = world.list(&["pending"])[index]["session"].as_str().unwrap().to_owned();
        let row = queue.lines().find(|line| line.starts_with(&ids[index])).unwrap();
        let cells: Vec<_> = row.split_whitespace().collect();
        assert_eq!(cells[1..3], [actor, &session[..11]]);
        assert!(cells[3].ends_with('m') && row.ends_with(&format!("`src/f{index}.rs`")), "{row}");
    }
    assert_has(&queue, "deep/deep/x");
    assert_eq!(queue.matches("(each time)").count(), 1);
    assert_has(&world.run(&["deny", &deep[3..9]]).ok().err, &format!("Denied {deep}: codex wants"));

    let terminal = world.terminal(&["approve", "--all"]);
    let screen = in_view(&terminal);
    for (n, id) in ids.iter().enumerate() {
        assert_has(&terminal.transcript(), &format!("+ new src/f{n}.rs"));
        assert_has(&screen, id);
    }
    assert_has(&screen, &format!("left out {protected}"));
    assert_has(&screen, "12 requests, once");
    assert_has(&terminal.answering(&[PASSPHRASE]).ok().err, &format!("Left {protected}"));
    assert_eq!(world.audited("approved").len(), 12);
    assert_eq!(world.waiting(1), [protected.as_str()]);
    for (n, id) in ids.iter().enumerate() {
        agents[n % 2].resume(id).ran();
    }

    assert_has(&world.typing(&["approve", "--all"], &[]).ok().err, &format!("Left {protected}"));
    let last = overwrite(world, &mut agents[1], "last");
    let denied = world.run(&["deny", "--all", "--reason", "enough"]).ok().err;
    assert_eq!(denied.matches("Denied").count(), 2);
    agents[1].resume(&last).says("enough");
    assert_has(&world.run(&["deny", "--all"]).ok().err, "Nothing is waiting");
    assert_has(&world.typing(&["approve"], &[]).ok().err, "Nothing is waiting");
}

#[test]
fn a_request_that_changes_or_ends_is_left_out_and_the_others_go_through() {
    let world = &World::new();
    let agent = &mut world.wrap(&world.fixture("fs", &[]), &[]);
    let [kept, changed, denied, ended] = ["a", "b", "c", "d"].map(|it| overwrite(world, agent, it));
    let protected = agent.write(&world.path(".mcp.json"), "{}").pending();
    world.run(&["deny", &ended]).ok();
    world.run(&["show", &kept[..9]]).ok();
    world.run(&["deny", ""]).refused("approval-not-found");
    for wrong in [&["deny"][..], &["deny", "--all", &kept], &["approve", "--scope", "once"]] {
        assert_eq!(world.run(wrong).code, Some(2), "{wrong:?}");
    }
    assert_eq!(world.typing(&["approve", &kept, &denied, "--as", "read"], &[]).code, Some(2));

    let names = [&kept[3..10], &kept, &changed, &denied, &ended, &protected, "zz"];
    let terminal = world.terminal(&[&["approve", "--scope", "once"], &names[..]].concat());
    let screen = in_view(&terminal);
    for part in [&format!("left out {ended}"), "left out `zz`", "signed each time", "4 requests"] {
        assert_has(&screen, part);
    }
    world.file("b", "someone else's\n");
    world.run(&["deny", &denied]).ok();
    let told = terminal.answering(&[PASSPHRASE]).refused("approval-not-found").err;
    assert_has(&told, &format!("Left out {changed}: intent-changed"));
    assert_has(&told, &format!("Left out {denied}: approval-not-pending"));
    assert_has(&told, "left out 4 of 6 requests");
    agent.resume(&kept).ran();
    agent.resume(&protected).ran();
    agent.resume(&changed).refused("intent-changed");

    let [first, second] = ["e", "f"].map(|it| overwrite(world, agent, it));
    let mut terminal = world.terminal(&["approve", &first, &second]);
    in_view(&terminal);
    world.advance_clock(121);
    terminal.answer(PASSPHRASE);
    in_view(&terminal);
    assert_has(&terminal.since_answer(), "+ new f");
    assert_has(&world.run(&["deny", &denied, &first]).refused("approval-not-pending").err, &first);
    terminal.answering(&[PASSPHRASE]).refused("approval-not-pending");
    agent.resume(&first).is("denied");
    agent.resume(&second).ran();
}

#[test]
fn with_no_id_each_request_gets_its_own_decision_and_one_passphrase_signs_them() {
    let world = &World::new();
    let agent = &mut world.wrap(&world.fixture("fs", &[]), &[]);
    let ids = ["a", "b", "c", "d", "e"].map(|name| overwrite(world, agent, name));

    let mut terminal = world.terminal(&["approve"]);
    choose(&mut terminal, "1 of 5", PASSPHRASE);
    choose(&mut terminal, "not one of the choices", "o");
    choose(&mut terminal, "2 of 5", "s");
    choose(&mut terminal, "3 of 5", "d");
    terminal.sees("Tell the agent why");
    terminal.press("not that one\r");
    choose(&mut terminal, "4 of 5", "n");
    choose(&mut terminal, "5 of 5", "q");
    assert_has(&in_view(&terminal), "by scope: 1 once, 1 session");
    let told = terminal.answering(&["a mistyped passphrase", PASSPHRASE]).ok().err;
    assert_lacks(&told, "horse");

    agent.resume(&ids[0]).ran();
    agent.resume(&ids[1]).ran();
    agent.write(&world.path("b"), "again").ran();
    agent.resume(&ids[2]).says("not that one");
    assert_eq!(world.waiting(2), ids[3..]);

    let mut terminal = world.terminal(&["approve", "--all"]);
    in_view(&terminal);
    terminal.press("\t");
    choose(&mut terminal, "decide each one", "d");
    terminal.sees("Tell the agent why");
    terminal.press("\r");
    terminal.finish().ok();
    world.waiting(0);
}

#[test]
fn a_grant_is_never_preselected_and_names_the_calls_that_it_would_release() {
    let world = &World::new();
    let agent = &mut world.wrap(&world.fixture("fs", &[]), &[]);
    let earlier = ["src/a", "src/b", "src/c"].map(|name| overwrite(world, agent, name));
    world.sign(&["approve", "--all"]).ok();
    earlier.iter().for_each(|id| drop(agent.resume(id).ran()));
    let [id, beside, elsewhere] = ["src/d", "src/e", "f"].map(|name| overwrite(world, agent, name));

    let wider = in_view(&world.terminal(&["approve", &id, "--scope", "wider"]));
    for part in ["releases 2 other waiting calls", &beside, &elsewhere] {
        assert_has(&wider, part);
    }
    let mut terminal = world.terminal(&["approve", &id]);
    let screen = in_view(&terminal);
    assert_has(&screen, "--scope similar");
    assert_has(&screen, "signing  once: this call only");
    assert_lacks(&screen, "releases");
    terminal.press("\t");
    choose(&mut terminal, "[m]", "m");
    terminal.sees("signing  similar");
    assert_has(&in_view(&terminal), &format!("{beside} agent wants to"));
    assert_has(&terminal.answering(&[PASSPHRASE]).ok().err, "also covers 1 other");
    assert_eq!(world.list(&["pending"])[0]["id"], elsewhere);
    agent.resume(&beside).ran();
}
