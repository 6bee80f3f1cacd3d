//! A person with a new plugin's folder, and each language's real toolchain.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::{Ran, World, peers};

pub(super) struct Author {
    pub(super) world: World,
    pub(super) folder: PathBuf,
    peers: PathBuf,
}

impl Author {
    /// Makes the plugin `mine`. `flags` are for `plugin new`.
    pub(super) fn start(language: &str, flags: &[&str]) -> Option<Self> {
        let peers = peers(&format!("a plugin in {language}"))?;
        let world = World::bare().init("reads-pass");
        // These components differ at every build, and would only pile up in the shared cache. The
        // installation and the scenarios get one cache of their own, so each is compiled once.
        let (own, users) = (world.home.join("cache"), world.top.join("own-cache/countersign"));
        fs::remove_file(&own).and_then(|()| fs::create_dir(&own)).unwrap();
        fs::create_dir_all(&users).unwrap();
        symlink(own, users.join("compiled-plugins")).unwrap();

        world.run(&[&["plugin", "new", "mine", "--lang", language], flags].concat()).ok();
        let folder = world.top.join("mine");
        // This stands for installing the tools into the plugin's folder.
        let tools = [("python", ".venv"), ("javascript", "node_modules")];
        if let Some((_, tools)) = tools.iter().find(|(name, _)| *name == language) {
            let installed = peers.join("languages").join(tools);
            assert!(installed.is_dir(), "run .ci/install-languages");
            symlink(installed, folder.join(tools)).unwrap();
        }
        Some(Self { world, folder, peers })
    }

    /// Runs a shell command in the plugin's folder, with `countersign` on `PATH`.
    pub(super) fn shell(&self, line: &str) -> Ran {
        World::finish(self.in_folder(self.world.program("sh").args(["-c", line])))
    }

    /// Unlike `Ran::ok`, this shows the standard output, where a failed case or step is reported.
    #[track_caller]
    pub(super) fn passes(&self, line: &str) {
        let ran = self.shell(line);
        assert_eq!(ran.code, Some(0), "{line}\n{}{}", ran.out, ran.err);
    }

    pub(super) fn build(&self) -> Ran {
        self.shell("countersign plugin build")
    }

    /// Runs the checks in the project's CI workflow. `.ci/lint-languages` runs clippy on the templates.
    pub(super) fn passes_its_workflow(&self) {
        let workflow = self.read(".github/workflows/test.yml");
        let steps = workflow.lines().filter_map(|line| line.trim().strip_prefix("- run: "));
        for step in steps.filter(|step| !step.starts_with("cargo clippy")) {
            self.passes(step);
        }
        assert!(self.read("report.xml").contains("<testcase"));
    }

    pub(super) fn add(&self) {
        self.world.sign(&["plugin", "add", "mine/mine.wasm"]).ok();
    }

    pub(super) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap()
    }

    pub(super) fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.join(file), text).unwrap();
    }

    /// Replaces a part of a file, and returns what the file held before.
    #[track_caller]
    pub(super) fn edit(&self, file: &str, old: &str, new: &str) -> String {
        let text = self.read(file);
        assert!(text.contains(old), "{file} has no {old:?}");
        self.write(file, &text.replace(old, new));
        text
    }

    fn in_folder<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_countersign")).parent().unwrap().to_owned();
        let path = env::var_os("PATH").unwrap();
        let path = [binaries, self.peers.join("plugin-rust/bin")]
            .into_iter()
            .chain(env::split_paths(&path));
        command.current_dir(&self.folder).env("PATH", env::join_paths(path).unwrap());
        // Cargo's downloads are in the real home folder, and the rest is the host's toolchain.
        command.env("HOME", env::var_os("HOME").unwrap());
        command.env("XDG_CACHE_HOME", self.world.top.join("own-cache"));
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("new-plugin"));
        command.env_remove("RUSTC").env_remove("RUSTFLAGS").env_remove("LD_LIBRARY_PATH")
    }
}
