//! Finding what is wrong with a scenario before any of it runs.

mod parts;
mod steps;

use std::collections::BTreeMap;

use countersign_consent::Result;
use countersign_consent::text::{check_name, quoted};
use countersign_control::check_setting;
use countersign_gate::client::is_client_plugin;

use self::parts::{check_files, check_policies, check_recordings, first_of};
use crate::format::Server;
use crate::plugins;
use crate::scenario::{Scenario, invalid};

/// Refuses with the first mistake.
pub(crate) fn check(scenario: &Scenario, may_start_servers: bool) -> Result<()> {
    let file = &scenario.file;
    check_policies(scenario, file.policy.as_ref())?;
    for (key, value) in &file.settings {
        let given = value.get_ref();
        let text = given.as_str().map_or_else(|| given.to_string(), str::to_owned);
        check_setting(key, &text).map_err(|refusal| scenario.mistake(value, refusal.detail))?;
    }
    check_files(scenario, &file.files)?;
    let mut sources = BTreeMap::new();
    for (name, server) in &file.servers {
        let wrong = |why| scenario.mistake(server, format!("server {}: {why}", quoted(name)));
        check_server(scenario, name, server.get_ref(), may_start_servers).map_err(wrong)?;
        for given in server.get_ref().all_plugins() {
            let (plugin, source) = (plugins::name_of(given), plugins::find(scenario, given));
            let source = source.map_err(wrong)?;
            if sources.get(plugin).is_some_and(|earlier| *earlier != source) {
                return Err(wrong(format!(
                    "two plugins are named {}. Rename one.",
                    quoted(plugin)
                )));
            }
            sources.insert(plugin, source);
        }
    }
    check_recordings(scenario, &file.http)?;
    if let Some(counted) = file.http.iter().find(|it| it.get_ref().times.is_some()) {
        let why = "`times` is for a step's replies. An `[[http]]` answers any number of requests.";
        return Err(scenario.mistake(counted, why));
    }
    steps::check(scenario)?;
    if scenario.steps().all(|step| step.expected().is_none() && step.files.is_empty()) {
        let why = "the scenario expects nothing. Add a `[[step]]` that has `expect` or `files`.";
        return Err(invalid(format!("{}:1: {why}", scenario.source)));
    }
    Ok(())
}

fn check_server(
    scenario: &Scenario,
    name: &str,
    server: &Server,
    may_start: bool,
) -> Result<(), String> {
    check_name("a server", name)?;
    for root in server.roots.iter().flatten() {
        scenario.folders.whole(root)?;
    }
    server.accounts.iter().flatten().try_for_each(|name| check_name("an account", name))?;
    let is_provider = server.provider.is_some();
    let has_more_than_plugins = is_provider
        || server.roots.is_some()
        || !(server.command.is_empty() && server.categorizers.is_empty())
        || !(server.settings.is_empty() && server.env.is_empty());
    let mistakes = [
        (
            is_client_plugin(name) && has_more_than_plugins,
            "this is a hook's server, so it takes only `plugins`, which are stacked on its own",
        ),
        (
            is_provider && (server.stand_in || !server.command.is_empty()),
            "a provider has no `command`, and is not a `stand-in`",
        ),
        (!is_provider && server.accounts.is_some(), "only a provider has `accounts`"),
        (
            server.is_started() && !may_start,
            "its `command` would run unconfined. Give `--start-servers` to allow that, or add \
             `stand-in = true`.",
        ),
    ];
    first_of(mistakes).map_or(Ok(()), |why| Err(why.to_owned()))
}
