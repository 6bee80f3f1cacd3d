//! From an empty folder to a gated call, with each language's real toolchain.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::json;

use super::{configure, grant_all, trust_server};
use crate::support::{Agent, Ran, World, assert_has, peers};

struct Author {
    world: World,
    peers: PathBuf,
    folder: PathBuf,
}

impl Author {
    fn start(language: &str) -> Option<Self> {
        let peers = peers(&format!("a plugin in {language}"))?;
        let world = World::bare().init("reads-pass");
        // These components differ at every build, and would only pile up in the shared cache.
        fs::remove_file(world.home.join("cache")).unwrap();
        world.run(&["plugin", "new", "mine", "--lang", language]).ok();
        Some(Self { folder: world.top.join("mine"), world, peers })
    }

    /// Stands for installing the tools into the plugin's folder.
    fn with_installed(self, tools: &str) -> Self {
        let installed = self.peers.join("languages").join(tools);
        assert!(installed.is_dir(), "run .ci/install-languages");
        std::os::unix::fs::symlink(installed, self.folder.join(tools)).unwrap();
        self
    }

    /// Runs `plugin VERB` in the plugin's folder.
    fn plugin(&self, verb: &str) -> Ran {
        let path = env::var_os("PATH").unwrap();
        let path = [self.peers.join("plugin-rust/bin")].into_iter().chain(env::split_paths(&path));
        let mut command = self.world.command(&["plugin", verb]);
        command.current_dir(&self.folder).env("PATH", env::join_paths(path).unwrap());
        // Cargo's downloads are in the real home folder, and the rest is the host's toolchain.
        command.env("HOME", env::var_os("HOME").unwrap());
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("new-plugin"));
        command.env_remove("RUSTC").env_remove("RUSTFLAGS").env_remove("LD_LIBRARY_PATH");
        World::finish(&mut command)
    }

    fn add(&self) {
        self.world.sign(&["plugin", "add", "mine/mine.wasm"]).ok();
    }

    fn swaps_in_the_template(&self) {
        let world = &self.world;
        self.plugin("build").ok();
        self.plugin("test").ok();
        let (server, notes) = (world.fixture("fs", &[]), world.file("notes", "kept"));
        trust_server(world, &server, "");
        let mut agent = world.wrap(&server, &[]);
        agent.call("list_directory", json!({"path": "."})).ran();

        self.add();
        trust_server(world, &server, "categorizers = ['mine', 'secrets']");
        agent.call("list_directory", json!({"path": "."})).asks("`mine` does not know this tool");
        agent.read("notes").ran();
        agent.call("read_text_file", json!({})).refused("call-invalid").says("`path` is missing");
        agent.read(".env").asks("likely to hold secrets");

        grant_all(world);
        agent.write(&notes, "changed").ran();
        agent.write(&world.path("new"), "").ran();
        agent.write("~/w/notes", "").asks("would empty the file");
        agent.write("~/w/other", "").ran();
        let id = agent.write(&notes, "").asks("would empty the file");
        assert_eq!(fs::read_to_string(&notes).unwrap(), "changed");
        world.approve(&id, "once");
        agent.resume(&id).ran();
        assert_eq!(fs::read_to_string(&notes).unwrap(), "");
    }

    /// For the `stacked` sources beside this file. Returns an agent behind that plugin.
    fn stacks(&self, file: &str, source: &str) -> Agent {
        let world = &self.world;
        fs::write(self.folder.join(file), source).unwrap();
        self.plugin("build").ok();
        self.add();
        let server = world.fixture("fs", &[]);
        let stack = "categorizers = ['fs', 'mine']\nsettings.mine.reason = ";
        configure(world, &server, &format!("{stack}7"));
        assert_has(&world.sign(&["trust"]).refused("config-invalid").err, "must be a string");
        trust_server(world, &server, &format!("{stack}'déjà vu'"));

        let mut agent = world.wrap(&server, &[]);
        agent.call("poke", json!({})).refused("plugin-failed").says("a bug");
        let search = json!({"path": "é", "pattern": "*"});
        agent.call("search_files", search.clone()).asks("déjà vu");
        let explain = ["explain", "--name", "fs", "search_files", &search.to_string(), "--json"];
        let detail = world.run(&explain).json();
        let effects = detail["effects"].as_array().unwrap().iter();
        let effects: Vec<_> = effects
            .map(|e| json!([e["category"], e["resource"], e["extent"], e["each_time"]]))
            .collect();
        let expected = json!([
            ["read", world.path("é"), "subtree", "déjà vu"],
            ["share", "item:default/log/search_files", "subtree", null],
            ["read", null, "itself", null],
        ]);
        assert_eq!(json!(effects), expected, "{detail}");
        agent
    }
}

#[test]
fn a_new_rust_plugin_builds_passes_its_cases_and_gates_calls() {
    let Some(author) = Author::start("rust") else { return };
    author.swaps_in_the_template();
    fs::write(author.folder.join("src/lib.rs"), "fn broken(").unwrap();
    assert_has(&author.plugin("build").refused("plugin-invalid").err, "src/lib.rs:1");
}

#[test]
fn a_new_python_plugin_builds_passes_its_cases_and_gates_calls() {
    let Some(author) = Author::start("python") else { return };
    author.with_installed(".venv").swaps_in_the_template();
}

#[test]
fn a_new_javascript_plugin_builds_passes_its_cases_and_gates_calls() {
    let Some(author) = Author::start("javascript") else { return };
    author.with_installed("node_modules").swaps_in_the_template();
}

#[test]
fn the_python_helper_serves_a_stacked_plugin() {
    let Some(author) = Author::start("python") else { return };
    author.with_installed(".venv").stacks("plugin.py", include_str!("stacked.py"));
}

#[test]
fn the_javascript_helper_serves_a_stacked_plugin_and_catches_a_misspelt_key() {
    let Some(author) = Author::start("javascript") else { return };
    let author = author.with_installed("node_modules");
    let mut agent = author.stacks("plugin.js", include_str!("stacked.js"));
    agent.call("echo", json!({})).refused("plugin-failed").says("no `eachtime`");
}
