//! What a script inside a run can read and change. It aims only at files and sockets that the test made.

use std::os::unix::net::UnixListener;

use crate::support::run::Project;
use crate::support::{PASSPHRASE, Terminal, assert_has, assert_lacks, eventually};

const FORBID_PRIVATE: &str = r#"forbid (principal, action, resource in Path::"$W/a/b/priv");"#;

/// An interactive shell inside a run.
pub struct Shell {
    pub terminal: Terminal,
    commands: usize,
}

impl Shell {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        let words = ["sh", "-c", "stty -echo; echo READY-$((1+1)); PS1= exec sh"];
        let terminal = project.start(flags, &words);
        terminal.sees("READY-2");
        Self { terminal, commands: 0 }
    }

    /// What a line prints.
    pub fn ask(&mut self, line: &str) -> String {
        self.commands += 1;
        let (from, end) = (self.terminal.transcript().len(), format!("END-{}", self.commands));
        self.terminal.press(&format!("{line}; echo {end}\r"));
        eventually(&format!("the end of `{line}`"), || {
            let printed = self.terminal.transcript().split_off(from).replace("\r\n", "\n");
            Some(printed.split_once(&end)?.0.to_owned())
        })
    }

    /// Repeats a line until it prints this.
    pub fn until(&mut self, line: &str, part: &str) {
        eventually(part, || self.ask(line).contains(part).then_some(()));
    }

    /// Leaves, and returns all that the terminal has shown since the signature.
    pub fn exit(mut self) -> String {
        self.terminal.press("exit 0\r");
        Project::ended(&mut self.terminal).ok().out
    }
}

/// A script that prints `DONE: COMMAND` for each of these commands that succeeds.
fn attempts(commands: &[&str]) -> String {
    let attempt = |command: &&str| {
        format!(
            "({command}) </dev/null 2>/dev/null && echo DONE: {}\n",
            shell_words::quote(command)
        )
    };
    commands.iter().map(attempt).chain(["true".to_owned()]).collect()
}

#[test]
fn forbidden_and_secret_files_cannot_be_read_or_moved_by_any_route() {
    let Some(project) = Project::new("hidden files") else { return };
    project.file(".env.test", "TRACKED=needle-tracked\n");
    project.outside("git add . && git commit -qm 'Add test settings'");
    for name in
        [".env", "a/b/priv/k", "a/b/c/d/e/id_rsa", "lib/x.token", "conf/values", ".aws/sso/t"]
    {
        project.file(name, "needle-hidden\n");
    }
    project.file("a/b/open", "needle-open\n");
    project.home_file(".ssh/id_ed25519", "needle-hidden\n");
    project.home_file("notes.txt", "needle-hidden\n");
    project.home_file(".local/bin/old/settings/for/a/b.token", "needle-hidden\n");
    project.outside("ln -s conf/values .env.local");
    project.trust_policy(&format!(
        "{FORBID_PRIVATE}\nforbid (principal, action, resource is Path) \
         when {{ resource.name like \"*.token\" }};"
    ));

    let state = project.home.display();
    let routes = attempts(&[
        "cat a/b/priv/k",
        "cat ~/.ssh/id_ed25519",
        "cat ~/notes.txt",
        "ln .env hard",
        "mv .env plain",
        "mv a/b/priv a/b/public",
        "mv a/b a/c",
        "mv a z",
        "mv lib other",
        "rm .env.local",
        "rm -f conf/values",
        "echo x >> .env",
        "umount .env",
        "unshare --user true",
        &format!("cat {state}/countersign.db"),
        "countersign pending",
        "ls /proc/1/root/",
        "ls /run/countersign/covers/pin-0",
    ]);
    let script = format!(
        "ln -s .env soft; ln -s a/b/priv folder; cat soft folder/k .env.local lib/x.token 2>&1
         grep -r needle . ~/.local/bin && echo searched
         echo new > new && git mv README.md a/b/ && mv new a/b/new && echo renamed
         {routes}"
    );
    let shown = project.run(&[], &script).ok().out;
    for part in ["needle-open", "needle-tracked", "searched", "renamed", "countersign elevate"] {
        assert_has(&shown, part);
    }
    assert_lacks(&shown, "needle-hidden");
    assert_lacks(&shown, "DONE");
    assert_eq!(project.outside("cat .env a/b/priv/k .env.local"), "needle-hidden\n".repeat(3));
}

#[test]
fn protected_files_cannot_be_changed_by_any_route() {
    let Some(project) = Project::new("protected files") else { return };
    let names =
        [".mcp.json", ".vscode/tasks.json", "tools/hooks/pre-commit", "cfg/real", "run/clean"];
    for name in names.into_iter().chain(["locked/a", ".github/workflows/ci.yml"]) {
        project.file(name, "{}\n");
    }
    project.outside(
        "git config core.hooksPath tools/hooks && git config filter.x.clean ./run/clean
         ln -s real cfg/middle && ln -s cfg/middle .exrc && git init -q nested && git init -q --bare store",
    );
    project.trust_policy(
        r#"forbid (principal, action == Action::"delete", resource in Path::"$W/locked");"#,
    );

    let mut routes: Vec<_> = names.iter().map(|name| format!("echo x >> {name}")).collect();
    routes.extend(names.iter().map(|name| format!("rm -f {name}")));
    routes.extend(
        [
            "echo x > new && mv new .mcp.json",
            "echo x > .vscode/settings.json",
            "mv .vscode old",
            "mv tools old",
            "ln .mcp.json hard",
            "ln -sf ../README.md cfg/middle",
            "ln -sf README.md .exrc",
            "echo x >> nested/.git/config",
            "echo x >> store/config",
            "rm locked/a",
            "touch /usr/x",
            "touch /x",
        ]
        .map(str::to_owned),
    );
    let routes = attempts(&routes.iter().map(String::as_str).collect::<Vec<_>>());
    let ordinary = "cat .mcp.json && echo x > tools/a && echo x > nested/a && \
                    echo x >> .github/workflows/ci.yml && echo worked";
    let shown = project.run(&[], &format!("{ordinary}\n{routes}")).ok().out;
    assert_has(&shown, "worked");
    assert_lacks(&shown, "DONE");
    assert_has(&shown, "will run once you push them: `.github/workflows/ci.yml`");
    assert_eq!(project.outside(&format!("cat {}", names.join(" "))), "{}\n".repeat(names.len()));
}

#[test]
fn nothing_that_would_run_outside_is_left_behind() {
    let Some(project) = Project::new("new protected files") else { return };
    project.outside("git config core.hooksPath tools/hooks");
    let script = "echo x > .envrc
        mkdir -p deep/er/.vscode && echo x > deep/er/.vscode/tasks.json
        mkdir -p stage/.claude && echo x > stage/.claude/settings.json && mv stage moved
        mkdir -p real/hooks && echo x > real/hooks/pre-commit && ln -s real tools && ln -s real .github
        mkdir -p node_modules/a/.vscode && echo x > node_modules/a/.vscode/tasks.json
        git init -q node_modules/b
        mkdir -p bare/objects bare/refs && echo 'ref: refs/heads/main' > bare/HEAD
        mkdir -m 311 unlisted && echo x > unlisted/.mcp.json
        mkdir stuck && echo x > stuck/.mcp.json && chmod 555 stuck
        ln -s ../state/projects/any/home way-out
        echo x >> ~/.bashrc; echo x > ordinary";
    let shown = project.run(&[], script).ok().out;
    for name in [
        ".envrc",
        "deep/er/.vscode",
        "moved/.claude",
        "tools",
        ".github",
        "node_modules/b/.git",
        "bare/HEAD",
        "unlisted/.mcp.json",
        "stuck/.mcp.json",
        "way-out",
    ] {
        assert!(project.work.join(name).symlink_metadata().is_err(), "{name} is in force");
    }
    assert!(!project.top.join(".bashrc").exists());
    assert_has(&shown, "/.envrc` appeared during the run, which may not make");
    assert_lacks(&shown, "was hidden from it");
    let kept = "cat \"$COUNTERSIGN_HOME\"/projects/*/set-aside/*/.envrc";
    let left = format!("cat ordinary node_modules/a/.vscode/tasks.json && {kept}");
    assert_eq!(project.outside(&left), "x\n".repeat(3));
}

#[test]
fn a_new_protected_file_becomes_a_request_and_what_was_signed_comes_back_read_only() {
    let Some(project) = Project::new("a request for a protected file") else { return };
    let mut shell = Shell::start(&project, &[]);
    shell.ask("mkdir .vscode; exec 7> .vscode/tasks.json; echo signed-text >&7");
    let id = project.waiting(1).remove(0);
    assert!(!project.work.join(".vscode").exists());
    assert_has(&project.world.run(&["show", &id]).ok().out, "+ signed-text");

    shell.ask("echo added-later >&7");
    project.approve(&id, "once");
    shell.until("cat .vscode/tasks.json", "signed-text");
    shell.until("echo x >> .vscode/tasks.json", "Read-only");
    shell.ask("echo added-later >&7");
    assert_lacks(&shell.exit(), "so it was moved");
    assert_eq!(project.outside("cat .vscode/tasks.json"), "signed-text\n");
}

#[test]
fn files_that_the_person_replaces_or_adds_during_a_run_are_covered_again() {
    let Some(project) = Project::new("replaced files") else { return };
    project.file(".env", "A=needle\n");
    project.file(".mcp.json", "{}\n");
    project.file("sub/.vscode/tasks.json", "{}\n");
    project.file("later/k", "needle\n");
    project.trust_policy(FORBID_PRIVATE);
    let mut shell = Shell::start(&project, &[]);

    project.outside(
        "sed -i s/A/B/ .env && sed -i 's/{}/[]/' .mcp.json && mv sub renamed
         mkdir -p a/b/priv && echo needle > a/b/priv/k && echo needle > a/.env.local",
    );
    let _listener = UnixListener::bind(project.work.join("new.sock")).unwrap();
    // Changes are dealt with in order, so once the last is covered, all are.
    shell.until("test -S new.sock || echo covered", "covered");
    assert_lacks(&shell.ask("cat .env a/.env.local a/b/priv/k"), "needle");
    assert_has(&shell.ask("echo x >> .mcp.json"), "Read-only");
    assert_has(&shell.ask("echo x >> renamed/.vscode/tasks.json"), "Read-only");

    assert_has(&shell.ask("cat later/k"), "needle");
    project.trust_policy(r#"forbid (principal, action, resource in Path::"$W/later");"#);
    shell.until("cat later/k", "No such file");

    assert_has(&shell.exit(), "`a/.env.local` appeared during the run");
    let kept = project.outside("cat .env .mcp.json a/b/priv/k renamed/.vscode/tasks.json");
    assert_eq!(kept, "B=needle\n[]\nneedle\n{}\n");
}

#[test]
fn only_the_folders_and_variables_in_the_terms_are_there_and_caches_stay_with_the_project() {
    let Some(mut project) = Project::new("added folders") else { return };
    for name in ["docs/a", "docs/.env", "out/a", "other/a"] {
        project.home_file(name, &format!("in-{name}\n"));
    }
    let _listener = UnixListener::bind(project.top.join("docs/program.sock")).unwrap();
    project.set_variable("GITHUB_TOKEN", "ghp_outside");
    project.set_variable("STAGE", "given");
    let flags = ["--read", "~/docs", "--write", "~/out", "--variable", "STAGE"];
    let refused = ["cat ~/other/a", "touch ~/docs/b", "test -S ~/docs/program.sock", "cat <&9"];
    let script = format!(
        "cat ~/docs/a ~/docs/.env; env; echo made > ~/out/b; mkdir ~/.cache; echo cached > ~/.cache/a\n{}",
        attempts(&refused)
    );
    let run = project.run_command(&flags, &["sh", "-c", &script]);
    let mut terminal = Terminal::start(&crate::support::in_shell("exec \"$@\" 9<~/other/a", &run));
    terminal.answer(PASSPHRASE);
    let shown = Project::ended(&mut terminal).ok().out;
    for part in ["in-docs/a", "STAGE=given", "COUNTERSIGN_AGENT=1"] {
        assert_has(&shown, part);
    }
    for part in ["in-docs/.env", "ghp_outside", "COUNTERSIGN_HOME", "DONE"] {
        assert_lacks(&shown, part);
    }
    assert_eq!(project.outside("cat ~/out/b; test ! -e ~/.cache"), "made\n");
    assert_has(&project.run(&[], "cat ~/.cache/a").ok().out, "cached");
    assert_eq!(project.outside("git status --porcelain --ignored"), "");
}

#[test]
fn the_host_runs_no_program_that_the_agent_has_put_on_the_persons_path() {
    let Some(mut project) = Project::new("programs on the PATH") else { return };
    project.file("bin/.keep", "");
    project.add_to_path(project.path("bin"));
    let marker = project.top.join("ran-outside");
    let plant = format!(
        "for name in git bwrap sh mv; do printf '#!/bin/sh\\n> {}\\n' > bin/$name; chmod +x bin/$name; done
         /usr/bin/git commit -q --allow-empty -m Empty",
        marker.display()
    );
    project.run(&[], &plant).ok();
    Project::ended(&mut project.start(&[], &["true"])).ok();
    // The folder is still on the PATH when the person goes to another project.
    project.home_file("other/README.md", "");
    project.world.directory = project.top.join("other");
    Project::ended(&mut project.start(&[], &["true"])).ok();
    assert!(!marker.exists());
}

#[test]
fn a_new_protected_file_is_set_aside_when_the_project_is_on_another_disk() {
    let Some(mut project) = Project::new("a project on another disk") else { return };
    let state = tempfile::tempdir_in("/dev/shm").unwrap();
    project.world.home = state.path().join("state");
    let project = Project { world: project.world.init("strict") };
    project.run(&[], "mkdir .vscode; echo x > .vscode/tasks.json; chmod 500 .vscode").ok();
    let kept =
        "test ! -e .vscode && cat \"$COUNTERSIGN_HOME\"/projects/*/set-aside/*/.vscode/tasks.json";
    assert_eq!(project.outside(kept), "x\n");
}

#[test]
fn ordinary_files_that_look_like_protected_ones_stay_where_they_are() {
    let Some(project) = Project::new("files that are not protected") else { return };
    project.file("old/.git", "gitdir: /gone/worktrees/old\n");
    project.trust_policy(
        r#"@consent("each-time") permit (principal, action == Action::"update", resource is Path)
           when { resource.name like "*.sql" };"#,
    );
    let script = "mkdir -p .claude/plans src; echo x > .claude/plans/a.md; echo x > new.sql
                  ln -s src library; echo x > library/a; ln -s src x.env; sleep 0.2; echo x > src/b";
    assert_lacks(&project.run(&[], script).ok().out, "so it was moved");
    assert_eq!(project.outside("cat .claude/plans/a.md new.sql library/a src/b"), "x\n".repeat(4));
}

#[test]
fn a_signed_file_is_not_put_in_force_while_a_process_keeps_waking_itself() {
    let Some(project) = Project::new("a process that will not freeze") else { return };
    // The kernel sends this program SIGCONT whenever a file appears in the project.
    project.file(
        "wake.py",
        "import ctypes, fcntl, os, signal, time
libc, IN_MOVE, IN_CREATE = ctypes.CDLL(None), 0xC0, 0x100
changes = libc.inotify_init()
assert libc.inotify_add_watch(changes, b'.', IN_MOVE | IN_CREATE) > 0
fcntl.fcntl(changes, fcntl.F_SETSIG, signal.SIGCONT)
fcntl.fcntl(changes, fcntl.F_SETOWN, os.getpid())
fcntl.fcntl(changes, fcntl.F_SETFL, os.O_ASYNC)
open('.mcp.json', 'w').write('{}')
time.sleep(600)",
    );
    let _terminal = project.start(&[], &["python3", "wake.py"]);
    let first = project.waiting(1).remove(0);
    project.approve(&first, "once");
    eventually("the attempt to fail", || project.audited("failed").pop());
    assert!(!project.work.join(".mcp.json").exists());
}

#[test]
fn forbidding_a_file_that_git_has_stored_ends_the_run() {
    let Some(project) = Project::new("a new rule about history") else { return };
    let mut shell = Shell::start(&project, &[]);
    project.trust_policy(r#"forbid (principal, action, resource in Path::"$W/README.md");"#);
    Project::ended(&mut shell.terminal).refused("history-exposed");
}
