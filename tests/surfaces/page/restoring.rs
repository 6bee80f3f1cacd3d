//! Restoring on the page, when an agent or the end of a run gets in the way.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use super::server::{Client, Server, printed, token_of};
use crate::run::files::Shell;
use crate::support::run::Project;
use crate::support::{PASSPHRASE, assert_has, eventually};

/// The newest checkpoint of this project, as the page names it.
fn newest(tab: &Client, folder: &str) -> Value {
    let projects = tab.post("projects", json!({})).ok();
    let project = projects.as_array().unwrap().iter().find(|it| it["folder"] == folder).unwrap();
    json!({"project": project["id"], "checkpoint": project["checkpoints"][0]["id"]})
}

/// What the page sends once the person has read the preview and typed their passphrase.
fn agreed(tab: &Client, name: &Value) -> Value {
    let mut body = name.clone();
    body["fingerprint"] = tab.post("restore-preview", name.clone()).ok()["fingerprint"].take();
    body["passphrase"] = json!(PASSPHRASE);
    body
}

#[test]
fn neither_a_huge_file_nor_a_link_above_the_project_misleads_a_restore() {
    let Some(mut project) = Project::offline("restoring past an agent's tricks") else { return };
    project.home_file("outer/app/notes", "the project's\n");
    let other = project.home_file("elsewhere/app/notes", "another folder's\n");
    project.world.directory = project.top.join("outer/app");
    // The file is sparse. Reading it would take hours.
    project.run(&[], "truncate -s 8T huge; echo changed >notes").ok();
    let server = Server::start(&project, None);
    let tab = server.user();
    let name = newest(&tab, project.directory.to_str().unwrap());

    let restore = agreed(&tab, &name);
    tab.post("restore", restore.clone()).refused("checkpoint-too-large");
    project.outside("printf x | dd of=huge conv=notrunc");
    tab.post("restore", restore.clone()).refused("presentation-mismatch");

    project.outside("cd && mv outer moved && ln -s elsewhere outer");
    for route in ["checkpoint-changes", "restore-preview", "restore"] {
        let refused = tab.post(route, restore.clone()).refused("project-unsuitable");
        assert_has(&refused.body, "elsewhere/app");
    }
    assert_eq!(fs::read_to_string(other).unwrap(), "another folder's\n");
}

#[test]
fn a_runs_page_finishes_a_restore_before_it_ends() {
    let Some(mut project) = Project::offline("a restore as the page ends") else { return };
    project.run(&[], "rm README.md").ok();
    project.home_file("other/README.md", "Another project.\n");
    project.world.directory = project.top.join("other");
    let run = Shell::start(&project, &["--page", "7461"]);
    let link = printed(&run.terminal, "#token=", 1).remove(0);
    let tab = Client::of(7461, "http://localhost:7461").signed_in("link", token_of(&link));

    // This page belongs to no one project, so a relative path is found in any.
    let found = |file| tab.post("history-search", json!({"query": {"file": file}})).ok();
    assert_eq!(found("./other")["entries"][0]["kind"], "grant");
    assert_eq!(found("./missing")["entries"], json!([]));

    // The restore has to wait for the store of checkpoints, which stands for one that takes long.
    let name = newest(&tab, project.work.to_str().unwrap());
    let private = project.home.join("projects").join(name["project"].as_str().unwrap());
    let (restore, store) = (agreed(&tab, &name), File::open(private.join("checkpoints")).unwrap());
    store.lock().unwrap();
    std::thread::spawn(move || tab.post("restore", restore));
    let inode = format!(":{} ", store.metadata().unwrap().ino());
    eventually("the restore to wait", || {
        let locks = fs::read_to_string("/proc/locks").unwrap();
        locks.lines().any(|line| line.contains("->") && line.contains(&inode)).then_some(())
    });
    run.exit();
    store.unlock().unwrap();
    eventually("the end of the page", || TcpStream::connect(("127.0.0.1", 7461)).err());
    assert_eq!(fs::read_to_string(project.work.join("README.md")).unwrap(), "A project.\n");
}
