//! What one call costs, side by side with the other ways to make it.

use std::path::Path;

use serde_json::Value;

use crate::client::Client;
use crate::installation::{Installation, READ, WRITE};
use crate::report::{Times, target};
use crate::{Result, rivals};

/// The contenders take turns, so that whatever else the machine does falls on all alike.
const ROUNDS: usize = 40;
const CALLS: usize = 100;

struct Contender {
    name: &'static str,
    client: Client,
    tool: &'static str,
    arguments: Value,
    times: Times,
}

#[derive(Default)]
struct Race(Vec<Contender>);

impl Race {
    fn enter(&mut self, name: &'static str, client: Client, tool: &'static str, arguments: Value) {
        self.0.push(Contender { name, client, tool, arguments, times: Times::default() });
    }

    /// A first round warms everything up, and does not count.
    fn run(&mut self) -> Result<()> {
        for round in 0..=ROUNDS {
            for Contender { client, tool, arguments, times, .. } in &mut self.0 {
                let turn = Times::of(CALLS, |_| client.call(tool, arguments))?;
                times.0.extend(turn.0.into_iter().filter(|_| round > 0));
            }
        }
        println!("  {:<34}{:>9}{:>9}{:>9}", "µs", "median", "99th", "added");
        for Contender { name, times, .. } in &self.0 {
            let (median, tail, added) = (times.median(), times.percentile(99), self.added(name));
            println!("  {name:<34}{median:>9.0}{tail:>9.0}{:>9.0}", added.unwrap_or_default());
        }
        Ok(())
    }

    /// Its median less the first contender's.
    fn added(&self, name: &str) -> Option<f64> {
        let contender = self.0.iter().find(|contender| contender.name == name)?;
        Some(contender.times.median() - self.0.first()?.times.median())
    }

    fn compare(&self, name: &str, other: &str, limit: f64) {
        match self.added(name).zip(self.added(other)) {
            Some((_, theirs)) if theirs <= 0.0 => {
                println!(
                    "  {other} seemed to add nothing: the machine is too busy to compare with it"
                )
            }
            Some((ours, theirs)) => target(&format!("{name} ÷ {other}"), ours / theirs, limit),
            None => println!("  {other} is not on PATH, so it was not measured"),
        }
    }
}

pub(crate) fn against_rivals(folder: &Path) -> Result<()> {
    let (here, mut race) = (Installation::new(folder, 0)?, Race::default());
    race.enter("direct", rivals::direct()?, READ, here.read());
    race.enter("cat | server | cat", rivals::floor()?, READ, here.read());
    race.enter("allowed read", here.wrap()?, READ, here.read());
    race.enter("granted write", here.wrap()?, WRITE, here.write("src/main.rs", 16));
    let proxies =
        [("mcp-proxy", rivals::mcp_proxy(folder)?), ("fastmcp", rivals::fastmcp(folder)?)];
    for (name, client) in proxies {
        client.into_iter().for_each(|client| race.enter(name, client, READ, here.read()));
    }
    race.run()?;
    race.compare("allowed read", "cat | server | cat", 2.5);
    race.compare("allowed read", "mcp-proxy", 1.0);
    race.compare("allowed read", "fastmcp", 1.0);
    Ok(())
}

pub(crate) fn under_load(folder: &Path) -> Result<()> {
    let empty = Installation::new(&folder.join("bare"), 0)?;
    let loaded = Installation::new(&folder.join("full"), 1000)?;
    (1..10_000).try_for_each(|n| loaded.grant(&format!("g{n}")))?;
    loaded.add_entries(1_000_000)?;

    let mut race = Race::default();
    race.enter("direct", rivals::direct()?, READ, empty.read());
    race.enter("empty read", empty.wrap()?, READ, empty.read());
    race.enter("loaded read", loaded.wrap()?, READ, loaded.read());
    race.enter("empty write", empty.wrap()?, WRITE, empty.write("src/main.rs", 16));
    race.enter("loaded write", loaded.wrap()?, WRITE, loaded.write("src/main.rs", 16));
    race.run()?;
    race.compare("loaded read", "empty read", 2.0);
    race.compare("loaded write", "empty write", 2.0);
    Ok(())
}
