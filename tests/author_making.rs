//! Writing, building, adding and swapping plugins.

mod adding;
mod author;
mod every_role;
mod frozen;
mod inspecting;
mod languages;
mod starting;
mod swapping;

use serde_json::json;

use crate::support::{Fixture, World};

/// The file of a bundled plugin, to stand for one that a person has built.
fn component(name: &str) -> String {
    format!("{}/plugins/dist/{name}.wasm", World::repository().display())
}

/// Writes a configuration whose one server, `fs`, has the `fs` plugin and these further lines.
fn configure(world: &World, server: &Fixture, lines: &str) {
    let command = json!(server.command);
    let text =
        format!("[servers.fs]\ncommand = {command}\nroots = ['$W']\nplugins = ['fs']\n{lines}");
    world.state_file("config.toml", &text);
}

#[track_caller]
fn trust_server(world: &World, server: &Fixture, lines: &str) {
    configure(world, server, lines);
    world.sign(&["trust"]).ok();
}

/// Everything that can be granted, so that whatever still asks does so on a plugin's word.
#[track_caller]
fn grant_all(world: &World) {
    let allow = "read,create,update,delete";
    world.sign(&["grant", &world.path(""), "--server", "fs", "--allow", allow]).ok();
}
