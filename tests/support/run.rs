//! A git project to start runs in, which belongs to an ordinary user.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::ops::Deref;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use super::{PASSPHRASE, Ran, Terminal, World, ordinary_user};

const GIT_CONFIG: &str =
    "[user]\n\tname = Pat Example\n\temail = pat@example.test\n[init]\n\tdefaultBranch = main\n";

/// A [`World`] after `init`, whose work folder is a repository with one commit on `main`, of
/// `README.md`. The world's commands start in that folder, with a person's few variables and no others.
pub struct Project {
    pub world: World,
}

impl Deref for Project {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Project {
    /// None if the test has to be skipped, which in CI is a failure.
    ///
    /// Call this first in a test. If the tests are root's, the calling thread becomes an ordinary user's
    /// and moves to a network that has only loopback, as does whatever it starts from then on.
    pub fn new(test: &str) -> Option<Self> {
        Self::with_preset(test, "strict")
    }

    pub fn with_preset(test: &str, preset: &str) -> Option<Self> {
        if let Err(why) = try_bubblewrap().and_then(|()| ordinary_user::leave_root()) {
            assert!(std::env::var_os("COUNTERSIGN_PEERS").is_none(), "{test} cannot run: {why}");
            std::io::stderr().write_all(format!("SKIPPED {test}: {why}\n").as_bytes()).unwrap();
            return None;
        }
        let mut world = World::bare();
        let programs = world.top.join(".local/bin");
        fs::create_dir_all(&programs).unwrap();
        symlink(env!("CARGO_BIN_EXE_countersign"), programs.join("countersign")).unwrap();
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", programs.display());
        let variables = [
            ("PATH", path.as_str()),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/bash"),
            ("TERM", "xterm-256color"),
            // No run takes the page's real port or reaches the desktop, unless its test sets that up.
            ("COUNTERSIGN_PAGE", "off"),
            ("COUNTERSIGN_NOTIFY", "off"),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
        world.environment = Some(BTreeMap::from(variables));

        let mut project = Self { world: world.init(preset) };
        project.world.directory = project.work.clone();
        project.home_file(".gitconfig", GIT_CONFIG);
        project.file("README.md", "A project.\n");
        project.outside("git init -q && git add . && git commit -q -m 'Start the project'");
        Some(project)
    }

    /// The same, with a network that has only loopback whoever runs the tests. Real agent clients need
    /// that. It also returns None once the test has passed in another process.
    pub fn offline(test: &str) -> Option<Self> {
        let project = Self::new(test)?;
        if ordinary_user::has_only_loopback() {
            return Some(project);
        }
        ordinary_user::repeat_test_with_only_loopback();
        None
    }

    /// Sets a variable in the person's environment.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.world.environment.get_or_insert_default().insert(name.to_owned(), value.to_owned());
    }

    /// Puts a folder first on the person's `PATH`.
    pub fn add_to_path(&mut self, folder: impl Into<PathBuf>) {
        let rest = &self.environment.as_ref().unwrap()["PATH"];
        self.set_variable("PATH", &format!("{}:{rest}", folder.into().display()));
    }

    /// Makes a file in the person's home folder, and returns its path.
    pub fn home_file(&self, name: &str, content: &str) -> String {
        let path = self.top.join(name);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(&path, content))
            .unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Makes a shell script in the person's home folder, and returns its path.
    pub fn home_script(&self, name: &str, script: &str) -> String {
        let path = self.home_file(name, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// `countersign run FLAGS -- WORDS`, not yet started.
    pub fn run_command(&self, flags: &[&str], words: &[&str]) -> Command {
        self.command(&[&["run"], flags, &["--"], words].concat())
    }

    /// A run that has been signed for at its terminal.
    pub fn start(&self, flags: &[&str], words: &[&str]) -> Terminal {
        let mut terminal = Terminal::start(&self.run_command(flags, words));
        terminal.answer(PASSPHRASE);
        terminal
    }

    /// Runs a shell script inside a run. See [`Self::ended`] for what is returned. [`World::run`] is
    /// `project.world.run`.
    pub fn run(&self, flags: &[&str], script: &str) -> Ran {
        Self::ended(&mut self.start(flags, &["sh", "-c", script]))
    }

    /// Waits for a run to end. `out` is what came after the passphrase, and `err` is everything, with the
    /// terms, which quote the command. Both have plain line ends.
    pub fn ended(terminal: &mut Terminal) -> Ran {
        let Ran { code, err, .. } = terminal.finish();
        Ran {
            code,
            out: terminal.since_answer().replace("\r\n", "\n"),
            err: err.replace("\r\n", "\n"),
        }
    }

    /// The person's own shell in the project, not yet started.
    pub fn shell(&self, script: &str) -> Command {
        let mut shell = self.program("sh");
        shell.args(["-c", script]);
        shell
    }

    /// Runs a script in the person's own shell, where it must succeed, and returns its output.
    #[track_caller]
    pub fn outside(&self, script: &str) -> String {
        World::finish(&mut self.shell(script)).ok().out
    }
}

fn try_bubblewrap() -> Result<(), String> {
    let options = ["--unshare-all", "--unshare-user", "--disable-userns", "--ro-bind", "/", "/"];
    match Command::new("bwrap").args(options).args(["--proc", "/proc", "true"]).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
        Err(_) => Err("it needs bubblewrap".to_owned()),
    }
}
