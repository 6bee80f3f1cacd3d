//! Rules on `context.session` that name a site or a server which no history can hold.

use countersign_consent::run;
use countersign_consent::session_history::host_of;
use countersign_consent::text::quoted;
use serde_json::Value;

use super::{KnownServer, server_problem};
use crate::session_history::NamesTested;

/// Each is the rest of a sentence that starts with the rule's name.
pub(super) fn problems(tree: &Value, servers: &[KnownServer]) -> Vec<String> {
    let named = |part| {
        let NamesTested { sought, exempt } = NamesTested::of(tree, part).unwrap_or_default();
        sought.into_iter().chain(exempt)
    };
    let named_servers = named("servers").filter(|server| server != run::SERVER);
    let problems = named_servers.filter_map(|server| server_problem(&server, servers));
    problems.chain(named("sites").filter_map(|site| site_problem(&site))).collect()
}

fn site_problem(site: &str) -> Option<String> {
    let advice = match host_of(site) {
        Ok(host) if host == site => return None,
        Ok(host) => format!("; did you mean {}?", quoted(&host)),
        Err(_) => ", such as `docs.rs`, and no URL or pattern".to_owned(),
    };
    Some(format!(
        "can never find {} in `context.session.sites`, which holds hosts in lower case with no \
         port{advice}",
        quoted(site)
    ))
}
