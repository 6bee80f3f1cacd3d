//! Named tables: the person's own, and the bundled ones.

mod bundled;
mod named;
#[cfg(target_os = "linux")]
mod real_servers;

use serde_json::{Value, json};

use crate::support::{Agent, Fixture, World};

/// An agent in front of a fixture that lists these tools, guarded by a table.
fn guarded(world: &World, table: &str, tools: &[&str]) -> (Agent, Fixture) {
    let server = world.fixture(table, &[]);
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    server.set("tools", tools.iter().map(tool).collect::<Value>());
    (world.wrap(&server, &["--name", table, "--plugin", table]), server)
}
