//! The hook and the hosts that `install` sets up. The test's own process stands for the client.

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use super::{AFTER_THE_WEB, INSISTS, Setup, fetch};
use crate::support::{Agent, Ran, World, assert_has, in_shell};

const INSTALLED: &[&str] = &["--actor", "claude-code"];

/// The same command as the child of a new process.
fn of_a_new_client(command: &Command) -> Command {
    in_shell(r#""$@"; exit $?"#, command)
}

fn hook_of_a_new_client(world: &World, conversation: &str, mut event: Value) -> Ran {
    (event["session_id"], event["cwd"]) = (conversation.into(), json!(world.work));
    let event = File::open(world.file("../other.json", &event.to_string())).unwrap();
    let mut hook = of_a_new_client(&world.command(&["hook", "--hold", "0"]));
    let output = hook.env_remove("CLAUDE_PROJECT_DIR").stdin(event).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code(), out, err }
}

#[test]
fn a_page_that_one_host_of_a_client_read_counts_in_its_others_and_in_its_hook() {
    let setup = Setup::new(AFTER_THE_WEB);
    let (world, note) = (&setup.world, setup.world.path("note"));
    let write = json!({"file_path": note, "content": "a"});
    let mut files = setup.files(INSTALLED);
    files.write(&note, "a").ran();
    world.hook("Write", write.clone()).ok();

    // The host that read the page has ended, and the client still holds what it said.
    fetch(&mut setup.web(INSTALLED), "docs.rs").ran();
    files.write(&note, "a").asks(INSISTS);
    assert_has(&world.hook("Write", write).err, "waiting for a person");
    world.hook("TodoWrite", json!({"todos": []})).ok();
    world.advance_clock(9 * 3600);
    files.write(&note, "a").asks(INSISTS);

    let next_client = of_a_new_client(&world.wrap_command(&setup.files, INSTALLED));
    Agent::start(next_client).greeted().write(&note, "a").ran();
    setup.files(&[]).write(&note, "a").ran();
}

#[test]
fn a_page_that_a_client_read_by_itself_counts_in_its_hosts_and_when_it_is_resumed() {
    let setup = Setup::new(AFTER_THE_WEB);
    let (world, note) = (&setup.world, setup.world.path("note"));
    world.hook("TodoWrite", json!({"todos": []})).ok();
    assert_eq!(setup.history(), json!({"servers": [], "sites": [], "secret": false}));
    world.hook("WebFetch", json!({"url": "https://docs.rs/a", "prompt": "Read it"})).ok();
    world.hook("WebSearch", json!({"query": "crates"})).ok();
    setup.files(INSTALLED).write(&note, "a").asks(&format!("{INSISTS} docs.rs and web-search."));

    let write = json!({
        "hook_event_name": "PreToolUse", "tool_name": "Write",
        "tool_input": {"file_path": note, "content": "a"},
    });
    hook_of_a_new_client(world, "two", write.clone()).ok();
    hook_of_a_new_client(world, "one", json!({"hook_event_name": "SessionEnd"})).ok();
    assert_has(&hook_of_a_new_client(world, "one", write).err, "waiting for a person");
}
