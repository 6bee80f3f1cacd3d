//! Rules on `context.session` that name something which no history can hold.

use countersign_consent::session_history::host_of;
use countersign_consent::text::quoted;
use serde_json::Value;

use crate::session_history::NamesTested;

/// The strings that a rule compares `servers` or `sites` with.
pub(super) fn named(tree: &Value, part: &str) -> Vec<String> {
    let NamesTested { sought, exempt } = NamesTested::of(tree, part).unwrap_or_default();
    sought.into_iter().chain(exempt).collect()
}

/// Each is the rest of a sentence that starts with the rule's name.
pub(super) fn problems(tree: &Value) -> Vec<String> {
    named(tree, "sites").iter().filter_map(|site| site_problem(site)).collect()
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
