//! Limits and a grant's uses, where each call is a process of its own.

use serde_json::json;

use super::{Claude, finish, grant, in_project};
use crate::support::{Ran, World, assert_has};

/// A repository in which everything is waived, and that has these rules too. Git can bring back every
/// file, so no delete asks for being permanent.
fn project(rules: &str) -> World {
    let world = World::bare();
    let waiver = r#"@consent("none") permit (principal, action, resource);"#;
    world.state_file("policies/test.cedar", &format!("{waiver}\n{rules}"));
    let world = world.init("strict");
    for n in 0..12 {
        world.file(&format!("logs/{n}.txt"), "text");
        world.file(&format!("src/{n}.txt"), "text");
    }
    let commit =
        "git init -q && git add . && git -c user.name=A -c user.email=a@b.c commit -qm One";
    in_project(&world, commit);
    world
}

const FIVE_DELETES: &str = r#"@id("few") @limit("5/1h")
    permit (principal, action == Action::"delete", resource in Path::"$W");"#;

#[track_caller]
fn asks(world: &World, ran: Ran, why: &str) -> String {
    let id = ran.leaves_request();
    assert_has(&world.run(&["show", &id, "--json"]).ok().out, why);
    id
}

#[test]
fn racing_hooks_and_a_wrap_share_one_limit() {
    let world = project(FIVE_DELETES);
    let claude = Claude::new(&world);
    let mut agent = world.wrap(&world.fixture("fs", &[]), &["--actor", "claude-code"]);
    agent.tools();
    let rename = json!({"source": world.path("src/0.txt"), "destination": world.path("src/new")});
    claude.call("mcp__fs__move_file", rename.clone()).passes();
    agent.call("move_file", rename.clone()).ran();

    let begin = |n: usize| {
        let session = if n.is_multiple_of(2) { "first" } else { "second" };
        Claude { session, ..claude }.begin("Bash", json!({"command": format!("rm logs/{n}.txt")}))
    };
    let hooks: Vec<_> = (0..8).map(begin).collect();
    let (passed, held): (Vec<_>, Vec<_>) =
        hooks.into_iter().map(finish).partition(|ran| ran.code == Some(0));
    assert_eq!((passed.len(), world.audited("released").len()), (4, 4));
    held.into_iter().for_each(|ran| drop(asks(&world, ran, "allows 5 in 1h, and 5 are used")));

    // The `wrap` is going to ask, so the client is told not to ask as well.
    claude.call("mcp__fs__move_file", rename.clone()).allows();
    agent.call("move_file", rename).asks("5 are used");
}

#[test]
fn a_command_counts_every_file_that_it_deletes_however_it_names_them() {
    let world = project(FIVE_DELETES);
    let claude = Claude::new(&world);
    for (command, count) in [
        ("rm logs/{0,1,2,3,4,5}.txt", 6),
        ("rm logs/0.txt logs/1.txt logs/2.txt && unlink src/0.txt; rm src/1.txt src/2.txt", 6),
        ("for n in 0 1 2 3 4 5 6; do rm logs/$n.txt; done", 7),
        ("rm logs/*.txt", 12),
        ("rm -rf logs src", 24),
        ("git rm -r logs", 12),
        ("find logs -delete", 12),
        ("find logs -type f | xargs rm", 12),
        ("mv logs ../elsewhere", 12),
        ("mv logs x && rm -r x", 13),
    ] {
        asks(&world, claude.bash(command), &format!("this call counts as {count}."));
    }
    claude.bash("mv logs renamed").passes();
    claude.bash("rm src/0.txt src/1.txt src/2.txt").passes();
    let two = "rm src/3.txt src/4.txt";
    let id = asks(&world, claude.bash(two), "4 are used, and this call counts as 2. There is room");
    claude.bash("rm src/5.txt").passes();
    world.approve(&id, "once");
    claude.bash(two).allows();
    asks(&world, claude.bash("rm src/6.txt"), "7 are used");
}

#[test]
fn moving_a_file_and_then_deleting_it_in_one_command_is_a_permanent_delete() {
    let world = project("");
    world.file("notes/draft.md", "not in git");
    let claude = Claude::new(&world);
    for command in ["mv notes/draft.md x && rm x", "mv notes src/ && rm -r src"] {
        asks(&world, claude.bash(command), "it deletes for good");
    }
    claude.bash("mv notes/draft.md x && rm logs/0.txt").passes();
}

#[test]
fn limits_on_copies_checkouts_and_single_commands_count_what_they_do() {
    let world = project(
        r#"@limit("5/1h") permit (principal, action in [Action::"create", Action::"update"], resource);
           @limit("1/1h") permit (principal, action == Action::"execute", resource in Command::"rm");"#,
    );
    let branch = "git checkout -qb other && git rm -qr logs \
                  && git -c user.name=A -c user.email=a@b.c commit -qm Two && git checkout -q -";
    in_project(&world, branch);
    let claude = Claude::new(&world);
    asks(&world, claude.bash("cp -r logs copy"), "this call counts as 12.");
    asks(&world, claude.bash("git checkout other"), "this call counts as 1");
    claude.bash("git add .").passes();
    claude.bash("rm src/0.txt src/1.txt").passes();
    asks(&world, claude.bash("rm src/2.txt"), "allows 1 in 1h, and 1 is used");
}

#[test]
fn a_grant_with_uses_replaces_the_clients_prompt_only_when_it_spends_one() {
    let world = World::bare().init("reads-pass");
    let claude = Claude::new(&world);
    world.file("a", "");
    claude.says("SessionStart");
    grant(&world, &[".", "--uses", "2"]);
    claude.read("a").passes();
    claude.bash("touch b c d").allows();
    claude.write("e", "").allows();
    asks(&world, claude.write("f", ""), "is used up");
}
