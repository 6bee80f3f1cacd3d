//! The bell, the title and the desktop notification, with a run, `review` and `web` all open.

use std::fs;

use serde_json::json;

use super::files::Shell;
use crate::classify::{Tracker, ticket, tool};
use crate::support::run::Project;
use crate::support::{PASSPHRASE, Terminal, assert_has, assert_lacks, eventually, in_shell};

const SAVE: &str = "\x1b[22;0t";
const RESTORE: &str = "\x1b[23;0t";

fn title(count: usize) -> String {
    format!("\x1b]0;({count}) Countersign is waiting for you\x1b\\")
}

/// One that announces as a person's does, to a desktop that is a file.
fn project(test: &str) -> Option<Project> {
    let mut project = Project::offline(test)?;
    project.world.environment.as_mut().unwrap().remove("COUNTERSIGN_NOTIFY");
    project.home_script(".local/bin/notify-send", r#"printf '%s\n' "$*" >> "$HOME/notified""#);
    Some(project)
}

/// The notifications so far, once there are at least this many.
fn notified(project: &Project, count: usize) -> Vec<String> {
    eventually("a notification", || {
        let text = fs::read_to_string(project.top.join("notified")).ok()?;
        let lines: Vec<_> = text.rsplit_once('\n')?.0.lines().map(str::to_owned).collect();
        (lines.len() >= count).then_some(lines)
    })
}

#[track_caller]
fn gets(terminal: &Terminal, bytes: &str) {
    eventually(&format!("{bytes:?}"), || terminal.transcript().contains(bytes).then_some(()));
}

fn deny(project: &Project) {
    project.world.run(&["deny", &project.waiting(1)[0]]).ok();
}

#[test]
fn each_terminal_rings_and_counts_and_the_desktop_is_told_once() {
    let Some(project) = project("announcing") else { return };
    let (mut review, mut web) =
        (project.terminal(&["review"]), project.terminal(&["web", "--port", "0"]));
    review.sees("q quit");
    web.sees("#token=");
    // This one cannot reach the desktop, as over SSH, and must leave the notifications to the others.
    let failing = project.home_script("failing/notify-send", "exit 1");
    let mut command = project.command(&["web", "--port", "0"]);
    let remote = Terminal::start(command.env("PATH", failing.trim_end_matches("/notify-send")));
    remote.sees("#token=");
    let mut run = Shell::start(&project, &[]);

    let ask = "countersign elevate --hold 0 --site private.test -- echo private";
    run.ask(&format!("{ask} > /dev/null 2>&1"));
    for terminal in [&run.terminal, &review, &web] {
        gets(terminal, &format!("{SAVE}{}\x07", title(1)));
    }
    assert_has(&notified(&project, 1)[0], "agent asks to run a command with more access");

    // A slow machine spreads a burst out, so the number of notifications has only a loose bound.
    run.ask(&format!("for n in $(seq 12); do {ask} $n > /dev/null 2>&1; done"));
    gets(&run.terminal, &title(13));
    project.advance_clock(30);
    let count = |line: &String| match line.split_once(" new requests") {
        Some((before, _)) => before.rsplit(' ').next().unwrap().parse().unwrap(),
        None => 1,
    };
    let all = eventually("every request to be announced", || {
        Some(notified(&project, 2)).filter(|all| all.iter().map(count).sum::<usize>() >= 13)
    });
    assert!(all.len() < 8, "{all:?}");
    assert_lacks(&all.concat(), "private");

    // Another agent's request is for the surfaces, and not for this run's terminal.
    let (server, name) = (project.fixture("tracker", &[]), "<b>\x07\x1b]0;x");
    server.set("tools", json!([tool(name, "id")]));
    let mut other = Tracker::start(&project, &server, &["--hold", "0"]);
    other.call(name, ticket("private")).pending();
    let waiting = 14;
    project.advance_clock(30);
    [&review, &web].into_iter().for_each(|terminal| gets(terminal, &title(waiting)));
    eventually("the other agent's notification", || {
        (notified(&project, 2).iter().map(count).sum::<usize>() >= waiting).then_some(())
    });
    review.press("q");
    web.press("\x03");
    for mut terminal in [review, web] {
        let all = terminal.finish().out;
        assert_eq!([SAVE, RESTORE].map(|it| all.matches(it).count()), [1, 1]);
    }
    let all = run.exit();
    assert_eq!([SAVE, RESTORE].map(|it| all.matches(it).count()), [1, 1]);
    assert_lacks(&all, &title(waiting));
    let all = notified(&project, 3);
    assert_eq!(all.iter().map(count).sum::<usize>(), waiting, "{all:?}");
    // The name is in the summary, which takes no markup, and the body is Countersign's own.
    let last = all.last().unwrap();
    assert_has(last, r"-- agent asks: unknown:<b>\u{7}\u{1b}]0;x on server:tracker Decide with");
    assert_lacks(last, "private");
}

#[test]
fn the_bell_and_title_wait_for_whole_sequences_and_stay_out_of_a_pipe() {
    let Some(project) = project("announcing amid an agent's output") else { return };
    project.file(
        "agent",
        r#"stty -echo; echo piped; exec >&2
        printf 'A\033[3'; countersign elevate --hold 0 --site private.test -- true > /dev/null 2>&1
        read _; printf '1mB\346\274'
        read _; printf '\242C\033]2;mine\007D'
        read _; printf E"#,
    );
    let command = project.run_command(&[], &["sh", "agent"]);
    let mut terminal = Terminal::start(&in_shell(r#""$@" | cat > ../piped"#, &command));
    terminal.answer(PASSPHRASE);
    notified(&project, 1);
    assert!(terminal.transcript().ends_with("A\x1b[3"));
    terminal.press("\r");
    gets(&terminal, &format!("A\x1b[31m{SAVE}{}\x07B", title(1)));

    // The request ends while half a character is written.
    deny(&project);
    terminal.press("\r");
    terminal.sees("AB漢CD");
    gets(&terminal, RESTORE);
    terminal.press("\r");
    let all = terminal.finish().ok().out;
    assert_has(&terminal.screen(), "AB漢CDE");
    assert_eq!(all.matches(SAVE).count(), all.matches(RESTORE).count());
    assert_eq!(fs::read_to_string(project.top.join("piped")).unwrap(), "piped\n");

    // The agent's own title stays beneath ours, and is there again once nothing waits.
    let mut run = Shell::start(&project, &[]);
    run.ask("countersign elevate --hold 0 --site private.test -- true");
    gets(&run.terminal, &title(1));
    run.ask(r"printf '\033]2;mine\007'");
    gets(&run.terminal, &format!("{RESTORE}\x1b]2;mine\x1b\\{SAVE}{}", title(1)));
    deny(&project);
    gets(&run.terminal, &format!("\x1b]0;mine\x1b\\{RESTORE}"));
}

#[test]
fn a_notifier_that_an_agent_could_have_written_is_never_run() {
    let Some(mut project) = project("a planted notifier") else { return };
    project.add_to_path(project.work.join("bin"));
    // The run itself stays silent, so that the notification has to come from `web`.
    project.set_variable("COUNTERSIGN_NOTIFY", "off");
    let mut run = Shell::start(&project, &[]);
    let script = r#"#!/bin/sh\necho planted >> "$HOME/notified"\n"#;
    run.ask(&format!("mkdir bin; printf '{script}' > bin/notify-send; chmod +x bin/notify-send"));
    project.set_variable("COUNTERSIGN_NOTIFY", "desktop");
    let web = project.terminal(&["web", "--port", "0"]);
    web.sees("#token=");
    run.ask("countersign elevate --hold 0 --site private.test -- true");
    assert_has(&notified(&project, 1)[0], "agent asks to run a command with more access");
}
