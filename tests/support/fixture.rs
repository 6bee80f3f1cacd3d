//! The test's side of the fixture server: how to start it, and what it has been sent.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub struct Fixture {
    pub folder: PathBuf,
    pub command: Vec<String>,
}

impl Fixture {
    pub fn new(folder: PathBuf, quirks: &[&str]) -> Self {
        let program =
            Path::new(env!("CARGO_BIN_EXE_countersign")).with_file_name("examples/fixture-server");
        assert!(program.exists(), "build the fixture server first: cargo build --examples");
        fs::create_dir_all(&folder).unwrap();
        let command = [program.to_str().unwrap(), folder.to_str().unwrap()];
        let command = command.iter().chain(quirks).map(|word| word.to_string()).collect();
        Self { folder, command }
    }

    /// Everything that has reached it, byte for byte.
    pub fn received(&self) -> String {
        fs::read_to_string(self.folder.join("received")).unwrap_or_default()
    }

    pub fn messages(&self, method: &str) -> Vec<Value> {
        let messages = self
            .received()
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect::<Vec<Value>>();
        messages.into_iter().filter(|message| message["method"] == method).collect()
    }

    /// The parameters of each tool call that has reached it.
    pub fn calls(&self) -> Vec<Value> {
        self.messages("tools/call")
            .into_iter()
            .map(|mut message| message["params"].take())
            .collect()
    }

    /// Sets one of the files that steer the server, such as `tools` or `result`.
    pub fn set(&self, what: &str, json: impl ToString) {
        fs::write(self.folder.join(what), json.to_string()).unwrap();
    }

    pub fn pid(&self) -> rustix::process::Pid {
        let pid = super::eventually("the server's pid", || {
            fs::read_to_string(self.folder.join("pid")).ok()?.parse().ok()
        });
        rustix::process::Pid::from_raw(pid).unwrap()
    }
}
