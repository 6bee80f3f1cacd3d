//! Real processes that race, and that are killed.

use std::collections::HashSet;
use std::process::Child;
use std::time::Duration;

use countersign_consent::grant::Scope;
use countersign_consent::signed::Channel;
use countersign_control::{Control, Passphrase};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use crate::support::{Agent, Fixture, PASSPHRASE, World, assert_has, eventually};
use crate::surfaces::Scene;

/// Eight hosts in one session.
fn crowd(world: &World, server: &Fixture) -> Vec<Agent> {
    let token = world.run(&["session", "open"]).ok().out;
    let mut agents: Vec<_> =
        (0..8).map(|_| world.wrap(server, &["--session", token.trim()])).collect();
    agents.iter_mut().for_each(|agent| drop(agent.tools()));
    agents
}

/// Has every agent make these calls at once, and counts those that ran.
pub fn race(
    agents: &mut [Agent],
    calls: impl Fn(usize) -> Vec<(&'static str, serde_json::Value)>,
) -> usize {
    let send = |(n, agent): (usize, &mut Agent)| {
        calls(n).into_iter().map(|(tool, a)| agent.begin(tool, a)).collect()
    };
    let sent: Vec<Vec<u64>> = agents.iter_mut().enumerate().map(send).collect();
    let ran = |(agent, ids): (&mut Agent, Vec<u64>)| {
        ids.into_iter().filter(|id| agent.answer(*id).status() == "ran").count()
    };
    agents.iter_mut().zip(sent).map(ran).sum()
}

#[test]
fn eight_hosts_racing_for_one_approval_execute_it_once() {
    let world = World::new();
    let server = world.fixture("fs", &[]);
    let mut agents = crowd(&world, &server);
    for round in 1..=3 {
        let arguments = json!({"source": "a", "destination": format!("b{round}")});
        let id = agents[0].call("move_file", arguments.clone()).pending();
        world.approve(&id, "once");
        let calls = [("move_file", arguments), ("countersign_resume", json!({"approval_id": id}))];
        assert_eq!(race(&mut agents, |n| vec![calls[n % 2].clone()]), 1);
        assert_eq!(server.calls().len(), round);
    }
}

#[test]
fn eight_hosts_racing_for_a_lease_of_twenty_read_twenty_times() {
    let world = World::bare();
    world.state_file("config.toml", "mode = 'auto'\nlease-ttl = '1h'");
    let world = world.init("strict");
    let server = world.fixture("fs", &[]);
    let mut agents = crowd(&world, &server);
    world.approve(&agents[0].read("0-0").pending(), "lease");
    let reads =
        |n| (0..6).map(|m| ("read_text_file", json!({"path": format!("{n}-{m}")}))).collect();
    assert_eq!((race(&mut agents, reads), server.calls().len()), (20, 20));
}

#[test]
fn a_host_killed_mid_write_leaves_an_unknown_outcome_and_no_ghost_prompt() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    world.approve(id, "wider");
    agent.read("/elsewhere").pending();
    let mut survivor = world.wrap(server, &[]);
    survivor.read("a").ran();
    let arguments = json!({"path": world.path("a.txt"), "content": "hang"});
    agent.begin("write_file", arguments.clone());
    eventually("the write to be sent", || (server.calls().len() == 2).then_some(()));
    agent.kill();

    let again = survivor.call("write_file", arguments).asks("outcome is unknown");
    assert_eq!(world.waiting(1), [again]);
    assert_has(&world.run(&["pending"]).ok().err, "1 write ended as outcome-unknown");
    assert_has(&world.run(&["status"]).ok().out, &world.path("a.txt"));
    assert_eq!(world.home.join("approvals").read_dir().unwrap().count(), 1);
}

fn kill_after(child: &mut Child, microseconds: u64) -> bool {
    std::thread::sleep(Duration::from_micros(microseconds));
    child.kill().and_then(|()| child.wait()).unwrap().success()
}

/// Each round starts a write that a grant covers and one that was signed, kills the host at a random
/// point, and has the next host try again whatever got no answer. Some rounds also kill a `deny`.
#[test]
fn over_200_kills_no_write_is_sent_twice_and_no_decision_is_lost() {
    let world = World::new();
    let (server, token) = (world.fixture("fs", &[]), world.run(&["session", "open"]).ok().out);
    let start = || world.wrap(&server, &["--session", token.trim()]);
    let control = Control::open(&world.home).unwrap();
    let signer = control.key.unlock(Channel::Cli, &Passphrase::new(PASSPHRASE)).unwrap();
    let (mut random, mut agent) = (TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]), start());
    agent.tools();
    world.sign(&["grant", &world.path("granted")]).ok();

    let (mut signed_for, mut denied) = (Vec::new(), Vec::new());
    for round in 0..200 {
        let [granted, signed] = ["granted", "signed"]
            .map(|folder| json!({"path": format!("{folder}/{round}"), "content": ""}));
        let id = agent.call("write_file", signed.clone()).pending();
        control
            .approvals
            .approve(&signer, &control.approvals.present(&id.clone().into()).unwrap(), &Scope::Once)
            .unwrap();
        signed_for.push(id);
        if round % 4 == 0 {
            let id = agent.read(&format!("denied/{round}")).pending();
            let mut deny =
                world.command(&["deny", &id]).stderr(std::process::Stdio::null()).spawn().unwrap();
            denied.extend(kill_after(&mut deny, random.random_range(0..60_000)).then_some(id));
        }

        agent.begin("write_file", granted.clone());
        agent.begin("write_file", signed.clone());
        let longest = [3_000, 12_000, 40_000][round % 3];
        kill_after(&mut agent.host, random.random_range(0..longest));
        agent = start();
        // An agent that lost a reply cannot tell a write that finished from one that did not, and a grant
        // lets it repeat a finished one. Whatever has no receipt must not go again.
        let finished =
            control.audit.entries(&Default::default()).unwrap().into_iter().any(|entry| {
                entry.event.outcome.as_deref() == Some("done")
                    && entry.event.summary().contains(&format!("granted/{round}"))
            });
        for arguments in [signed].into_iter().chain((!finished).then_some(granted)) {
            let answer = agent.call("write_file", arguments);
            if answer.status() != "ran" {
                control.approvals.deny(&answer.pending().into(), None).unwrap();
            }
        }
    }
    drop(agent);

    let mut sent = HashSet::new();
    for call in server.calls() {
        assert!(sent.insert(call["arguments"]["path"].to_string()), "sent twice: {call}");
    }
    let subjects = |outcome| {
        world
            .audited(outcome)
            .iter()
            .filter_map(|e| e["subject"].as_str().map(str::to_owned))
            .collect::<HashSet<_>>()
    };
    let (allowed, recorded) = (subjects("allowed"), subjects("denied"));
    assert!(
        signed_for.iter().all(|id| allowed.contains(id)),
        "an approval was lost before it was spent"
    );
    assert!(denied.iter().all(|id| recorded.contains(id)), "an acknowledged denial was lost");
    assert_eq!(
        world.audited("allowed").len(),
        world.audited("done").len() + world.audited("outcome-unknown").len()
    );
    assert!(world.list(&["pending"]).is_empty());
    world.run(&["audit", "verify"]).ok();
    eprintln!(
        "{} kills fell between a write's record and its receipt",
        world.audited("outcome-unknown").len()
    );
}
