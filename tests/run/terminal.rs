//! A run's terminal behaves like the person's own, and is not it.

use super::files::Shell;
use crate::support::run::Project;
use crate::support::{PASSPHRASE, Terminal, assert_has, assert_lacks, eventually};

#[test]
fn a_full_screen_program_sees_keys_and_resizes() {
    let Some(project) = Project::new("a full-screen program") else { return };
    project.file("long", &(1..=200).map(|n| format!("line {n}\n")).collect::<String>());
    let mut terminal = project.start(&[], &["less", "long"]);
    assert_lacks(&terminal.sees("line 23"), "line 24");
    assert!(terminal.display().alternate_screen());
    terminal.resize(40, 80);
    terminal.sees("line 39");
    terminal.press("G");
    terminal.sees("line 200");

    project.world.run(&["pause"]).ok();
    Project::ended(&mut terminal).refused("run-ended");
    assert!(!terminal.display().alternate_screen());
}

#[test]
fn ctrl_c_reaches_the_command_and_the_agent_cannot_type() {
    let Some(project) = Project::new("keys") else { return };
    let mut shell = Shell::start(&project, &[]);
    assert_eq!(shell.ask("tty; ls /dev/pts | xargs"), "/dev/pts/0\n0 ptmx\n");
    // 0x5412 is TIOCSTI, and 40 is AF_VSOCK.
    let refused = r#"perl -e '$k = "x"; ioctl(STDIN, 0x5412, $k); print "$!\n"; $! = 0; socket(S, 40, 1, 0); print "$!\n"'"#;
    assert_eq!(shell.ask(refused), "Operation not permitted\n".repeat(2));
    shell.exit();

    let mut terminal = project.start(&[], &["sh", "-c", "echo READY-$((1+1)); exec sleep 600"]);
    terminal.sees("READY-2");
    terminal.press("\x03");
    assert_eq!(Project::ended(&mut terminal).code, Some(130));
}

#[test]
fn ctrl_z_gives_the_terminal_back_and_fg_resumes() {
    let Some(project) = Project::new("job control") else { return };
    let mut command = project.program("bash");
    command.args(["--norc", "-i"]).env("PS1", "$ ");
    let mut terminal = Terminal::start(&command);
    let agent = r#"$| = 1; print "READY\n"; $SIG{CONT} = sub { print "continued\n" if $stopped };
        $SIG{TSTP} = sub { $stopped = 1; kill "STOP", $$ }; print "got-$_" while <STDIN>"#;
    project.file("agent", agent);
    terminal.press("countersign run -- perl agent\r");
    terminal.answer(PASSPHRASE);
    terminal.sees("READY");

    terminal.press("\x1a");
    terminal.sees("Stopped");
    terminal.press("echo outside-$((1+1)); fg\r");
    terminal.sees("outside-2");
    terminal.sees("continued");
    terminal.press("this\r");
    terminal.sees("got-this");

    // A suspended run still ends with its grant.
    terminal.press("\x1a");
    eventually("a second stop", || {
        (terminal.transcript().matches("Stopped").count() == 2).then_some(())
    });
    project.world.run(&["pause"]).ok();
    terminal.sees("run-ended");
    terminal.press("fg; echo code-$?; exit\r");
    assert_has(&terminal.finish().out, "code-1");
}

#[test]
fn a_shell_inside_does_not_notice_when_the_run_is_frozen() {
    let Some(project) = Project::new("freezing a shell") else { return };
    project.file(
        "job",
        "for n in $(seq 20); do
           echo secret > $n.pem; while grep -qs secret $n.pem; do sleep 0.01; done
         done; exit 7",
    );
    let mut terminal = project.start(&[], &["env", "PS1=ready-$((1+1)) ", "bash", "--norc", "-i"]);
    terminal.sees("ready-2");
    terminal.press("sh job; echo $?-end-$((1+1))\r");
    assert_has(&terminal.sees("-end-2"), "\n7-end-2");
}

#[test]
fn a_passphrase_typed_before_the_terms_appear_starts_nothing() {
    let Some(project) = Project::new("typing ahead") else { return };
    let mut terminal = Terminal::start(&project.run_command(&[], &["touch", "started"]));
    terminal.press(&format!("{PASSPHRASE}\r"));
    assert!(terminal.prompts());
    terminal.answering(&[""]).refused("abandoned");
    assert!(!project.work.join("started").exists());
}
