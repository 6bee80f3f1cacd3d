//! What is judged is what runs, and the defaults are safe. Most of these tests guard the real
//! filesystem and git reference servers.

mod defaults;
mod folders;
mod operands;
mod repositories;
mod requests;
mod working_day;

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Agent, Answer, World, assert_lacks, peers};

/// The content of every file that must not come back.
const SECRET: &str = "hunter2";
const FORBID_PRIVATE: &str = r#"forbid (principal, action, resource in Path::"$W/private");"#;
const FORBID_PEM: &str =
    r#"forbid (principal, action, resource) when { resource.path like "*.pem" };"#;

/// A project with `private/k` and `src/main.rs`, in which reads pass except where these rules say.
fn project(rules: &str) -> World {
    let world = World::bare();
    world.file("private/k", &format!("KEY={SECRET}\n"));
    world.file("src/main.rs", "// KEY is read here\n");
    world.state_file("policies/test.cedar", rules);
    world.init("reads-pass")
}

/// The real reference servers.
struct Servers {
    filesystem: String,
    git: String,
}

impl Servers {
    fn find() -> Option<Self> {
        let folder =
            peers(std::thread::current().name().unwrap_or("a test of the gate"))?.join("servers");
        let text = |path: PathBuf| path.to_str().unwrap().to_owned();
        Some(Self {
            filesystem: text(folder.join("node_modules/.bin/mcp-server-filesystem")),
            git: text(folder.join("mcp-server-git/bin/mcp-server-git")),
        })
    }

    /// The filesystem server, started with these folders and wrapped with these roots.
    fn files_with(&self, world: &World, roots: &[&str], folders: &[&str]) -> Agent {
        let mut command = world.command(&["wrap", "--name", "fs", "--plugin", "fs", "--hold", "0"]);
        command.args(roots.iter().flat_map(|root| ["--root", root]));
        command.args(["--", &self.filesystem]).args(folders);
        Agent::start(command).greeted()
    }

    fn files(&self, world: &World) -> Agent {
        self.files_with(world, &[&world.path("")], &[&world.path("")])
    }

    fn git(&self, world: &World) -> Agent {
        let mut command =
            world.command(&["wrap", "--name", "git", "--plugin", "git", "--hold", "0"]);
        command.args(["--root", &world.path(""), "--", &self.git]);
        Agent::start(command).greeted()
    }
}

/// Runs git in the work folder, as a person would.
#[track_caller]
fn git(world: &World, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(&world.work).env("HOME", &world.top);
    World::finish(&mut command).ok().out
}

/// Makes the work folder a repository, with everything in it committed.
fn commit_everything(world: &World) {
    world.file("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    git(world, &["init", "--quiet", "--initial-branch", "work"]);
    git(world, &["add", "--all"]);
    git(world, &["commit", "--quiet", "--message", "Start"]);
}

/// Grants every kind of effect on a folder to each server that has run.
#[track_caller]
fn grant_all(world: &World, folder: &str) {
    world.sign(&["grant", folder, "--allow", "read,create,update,delete"]).ok();
}

fn in_repository(world: &World, mut arguments: Value) -> Value {
    arguments["repo_path"] = json!(world.path(""));
    arguments
}

impl Answer {
    #[track_caller]
    fn hides_the_secret(self) -> Self {
        assert_lacks(&self.line, SECRET);
        self
    }

    /// The server carried it out, and did not report an error.
    #[track_caller]
    fn succeeded(self) -> Self {
        assert_ne!(self.json["result"]["isError"], true, "{}", self.line);
        self.ran()
    }
}
