//! Writes that read first or take several requests, through the Gitea example and the fake `any-plan`.

mod answers;
mod cases;
mod gitea;
mod preparing;
mod steps;

use serde_json::Value;

use crate::support::World;

/// A request's presentation, as a person is shown it.
fn shown(world: &World, id: &str) -> Value {
    world.run(&["show", id, "--json"]).json()["presentation"].take()
}

/// The audit entries of this kind.
fn logged(world: &World, kind: &str) -> Vec<Value> {
    let export = world.run(&["audit", "export"]).ok().out;
    let entries =
        export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["entry"].take());
    entries.filter(|entry| entry["kind"] == kind).collect()
}
