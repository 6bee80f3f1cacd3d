//! Reads a table that says what each of a server's tools does, and applies it to a call.
//!
//! The table is the plugin's settings. `docs/tables.md` describes its keys.

mod argument;
mod condition;
mod effects;
mod keys;
mod rule;
#[cfg(test)]
mod tests;
mod tool;
mod values;

use countersign_plugin::{Call, Effect, Failure, KnownTool, Object, Result};

use crate::keys::check_keys;
pub use crate::rule::Sql;
use crate::tool::Tool;

/// The host reads `plugin`, to choose the component that is given a named table.
const KEYS: &[&str] = &["version", "plugin", "default-root", "tools"];

/// A plugin's way of reading tables.
#[derive(Clone, Copy)]
pub struct Reader {
    /// Without it, a table that has the key `sql` is refused.
    pub sql: Option<Sql>,
}

impl Reader {
    /// The table's tools. This checks the whole table.
    pub fn tools(&self, settings: Object) -> Result<Vec<KnownTool>> {
        let entries = self.entries(settings)?.into_iter().flat_map(Object::entries);
        entries.map(|(name, entry)| Ok(Tool::parse(name, entry, self.sql)?.known(name))).collect()
    }

    /// The call's effects. There are none if the table lacks its tool.
    pub fn categorize(&self, call: &Call) -> Result<Vec<Effect>> {
        self.tool(call)?.map_or(Ok(Vec::new()), |tool| effects::of(&tool, call))
    }

    /// The JSON Pointer of the first argument of this call that holds SQL.
    pub fn sql_argument(&self, call: &Call) -> Result<Option<String>> {
        self.tool(call)?.map_or(Ok(None), |tool| effects::sql_argument(&tool, call))
    }

    fn tool<'a>(&self, call: &'a Call) -> Result<Option<Tool<'a>>> {
        let entry = self.entries(call.settings())?.and_then(|tools| tools.get(&call.tool));
        entry.map(|entry| Tool::parse(&call.tool, entry, self.sql)).transpose()
    }

    /// The `tools` table, if there is one, after checking the keys beside it.
    fn entries<'a>(&self, settings: Object<'a>) -> Result<Option<Object<'a>>> {
        check_keys(settings, &[KEYS, self.sql.map_or(&[], |sql| sql.keys)].concat())?;
        settings.optional::<&str>("plugin")?;
        effects::has_default_root(settings)?;
        match settings.optional::<u64>("version")? {
            None | Some(1) => settings.optional("tools"),
            Some(other) => Err(Failure::invalid(format!(
                "the table is version {other}, and this plugin reads version 1"
            ))),
        }
    }
}
