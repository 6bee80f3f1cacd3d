//! Guards MCP servers that run SQL, by parsing what they are asked to run.
//!
//! A table is the item `database/tables/NAME`. With no settings the plugin knows the tools of the common
//! servers. Its settings can instead be a table of tools, in which `sql` names an argument that holds SQL.

mod access;
mod analysis;
mod conditions;
mod dialect;
mod findings;
mod functions;
mod hidden_calls;
mod pragmas;
mod preview;
mod rows;
mod schema;
mod servers;
mod split;
mod statements;
#[cfg(test)]
mod tests;
mod transaction;
mod walk;

use std::collections::BTreeSet;

use countersign_plugin::{Call, Categorizer, Category, Effect, KnownTool, Object, Outline};
use countersign_plugin::{RequestCategorizer, Resolver, Result, export};
use rules_table::Reader;

use crate::access::{Access, FACTS};
use crate::dialect::Dialect;
use crate::findings::Options;

const READER: Reader = Reader {
    sql: Some(rules_table::Sql {
        keys: &["dialect", "functions"],
        declare: with_sql_categories,
        effects: effects_of_sql,
    }),
};

/// The item that stands for the database, unless a table names another. The scope `wider` covers the first
/// two names of an item, so with this one it covers all the tables.
const DATABASE: &str = "database";

struct Sql;

export!(Sql: Categorizer, RequestCategorizer, Resolver);

impl Categorizer for Sql {
    fn tools(settings: Object) -> Result<Vec<KnownTool>> {
        Dialect::from_settings(settings)?;
        settings.optional::<Vec<&str>>("functions")?;
        let from_table = READER.tools(settings)?;
        Ok(if has_table(settings) { from_table } else { servers::known(with_sql_categories) })
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        if has_table(call.settings()) {
            return READER.categorize(call);
        }
        Ok(effects(&servers::accesses(call, &options(call)?)?, &[]))
    }
}

impl RequestCategorizer for Sql {
    fn categorize_request(call: &Call) -> Result<Vec<Effect>> {
        if has_table(call.settings()) || !call.tool.starts_with("resources/") {
            return Ok(Vec::new());
        }
        let access = servers::resource(call.arguments().required("uri")?);
        Ok(effects(&access.into_iter().collect(), &[]))
    }
}

impl Resolver for Sql {
    fn preview(call: &Call) -> Result<Outline> {
        let (accesses, pointer) = if has_table(call.settings()) {
            let pointer = READER.sql_argument(call)?;
            let text = pointer.as_ref().and_then(|pointer| text_at(call, pointer));
            let Some(text) = text else { return Ok(Outline::new("")) };
            (analysis::accesses(text, &options(call)?), pointer)
        } else {
            (servers::accesses(call, &options(call)?)?, servers::sql_argument(call))
        };
        let outline = preview::outline(&accesses);
        Ok(match pointer {
            Some(pointer) => outline.code(&pointer),
            None => outline,
        })
    }
}

fn has_table(settings: Object) -> bool {
    settings.get("tools").is_some()
}

fn options(call: &Call) -> Result<Options<'_>> {
    let functions = call.settings().optional("functions")?.unwrap_or_default();
    Ok(Options { dialect: Dialect::of(call)?, functions })
}

fn text_at<'a>(call: &'a Call, pointer: &str) -> Option<&'a str> {
    let name = pointer.split('/').nth(1)?;
    let argument = call.arguments().get(&name.replace("~1", "/").replace("~0", "~"))?;
    argument.pointer(&pointer[1 + name.len()..])?.as_str()
}

/// Since the tool is known to write too, a server's hint that it writes does not overrule a read.
fn with_sql_categories(mut tool: KnownTool) -> KnownTool {
    use Category::{Create, Delete, Read, Share, Update};
    tool.categories = vec![Read, Create, Update, Delete, Share];
    FACTS.into_iter().fold(tool, KnownTool::fact)
}

fn effects_of_sql(call: &Call, text: &str, database: &[String]) -> Result<Vec<Effect>> {
    Ok(effects(&analysis::accesses(text, &options(call)?), database))
}

fn effects(accesses: &BTreeSet<Access>, database: &[String]) -> Vec<Effect> {
    let default = [DATABASE.to_owned()];
    let database = if database.is_empty() { &default } else { database };
    accesses.iter().map(|access| access.effect(database)).collect()
}
