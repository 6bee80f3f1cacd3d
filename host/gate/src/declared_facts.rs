//! Holding a plugin to the facts that it declares. A misspelt name would otherwise let a call pass
//! every rule on the right one.

use std::collections::BTreeSet;

use countersign_components::extra::{self, ToolExtra};
use countersign_components::{Plugin, wit};
use countersign_consent::facts::{Facts, MAX_FACTS, MAX_NAME_BYTES, MAX_VALUE_BYTES};
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::text_file::nearest;

/// The names of the facts that any of these tools declares.
pub fn declared_by<'a>(tools: impl IntoIterator<Item = &'a wit::KnownTool>) -> BTreeSet<String> {
    let facts =
        |tool: &wit::KnownTool| extra::parse::<ToolExtra>(&tool.extra).unwrap_or_default().facts;
    tools.into_iter().flat_map(facts).collect()
}

pub(crate) fn check(plugin: &Plugin, facts: &Facts, declared: &BTreeSet<String>) -> Result<()> {
    if facts.names().count() > MAX_FACTS {
        return Err(plugin.failed(&format!("it gave an effect more than {MAX_FACTS} facts")));
    }
    for (name, value) in facts.iter() {
        let fact = || format!("the fact {}", quoted(name));
        if !declared.contains(name) {
            let advice = match nearest(name, declared.iter().map(String::as_str)) {
                Some(near) => format!("did you mean {}?", quoted(near)),
                None => "add it to the tool's `facts`".to_owned(),
            };
            let why =
                format!("it gave {}, which it does not declare for this tool; {advice}", fact());
            return Err(plugin.failed(&why));
        }
        if name.len() > MAX_NAME_BYTES {
            return Err(
                plugin.failed(&format!("the name of {} is past {MAX_NAME_BYTES} bytes", fact()))
            );
        }
        ensure!(
            value.len() <= MAX_VALUE_BYTES,
            Reason::CallInvalid,
            format!("the call gives {} a value that is past {MAX_VALUE_BYTES} bytes", fact())
        );
    }
    Ok(())
}
