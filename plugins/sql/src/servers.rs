//! The tools and resources of the common servers.

use std::collections::BTreeSet;

use countersign_plugin::{Call, Category, Failure, KnownTool, Result};

use crate::access::{Access, Action, FACTS, Target};
use crate::analysis;
use crate::dialect::Dialect;
use crate::findings::Options;
use crate::split::is_in_word;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Runs the SQL that it is given.
    Runs,
    /// Puts `EXPLAIN` before the SQL that it is given.
    Explains,
    /// Reads names, columns or statistics, with a query of its own.
    Catalog,
    /// Puts `table_name` into a query of its own without escaping it.
    Describes,
    /// Returns rows of `table_name`.
    Samples,
    /// Adds to a memo that the server keeps.
    Notes,
}

/// Each tool with its arguments. Servers that share a tool's name call its SQL `sql` or `query`.
const TOOLS: [(&str, &str, Kind); 20] = [
    // @modelcontextprotocol/server-postgres
    ("query", "sql", Kind::Runs),
    // postgres-mcp, DBHub and mysql-mcp-server
    ("execute_sql", "sql query", Kind::Runs),
    // postgres-mcp
    ("list_schemas", "", Kind::Catalog),
    ("list_objects", "schema_name object_type", Kind::Catalog),
    ("get_object_details", "schema_name object_name object_type", Kind::Catalog),
    ("explain_query", "sql analyze hypothetical_indexes", Kind::Explains),
    ("analyze_query_indexes", "queries max_index_size_mb method", Kind::Explains),
    ("analyze_workload_indexes", "max_index_size_mb method", Kind::Catalog),
    ("analyze_db_health", "health_type", Kind::Catalog),
    ("get_top_queries", "sort_by limit", Kind::Catalog),
    // DBHub
    ("search_objects", "object_type pattern schema table detail_level limit", Kind::Catalog),
    // mysql-mcp-server
    ("get_schema_info", "table_name", Kind::Describes),
    ("get_table_sample", "table_name limit", Kind::Samples),
    // @benborla29/mcp-server-mysql
    ("mysql_query", "sql", Kind::Runs),
    // mcp-server-sqlite
    ("read_query", "query", Kind::Runs),
    ("write_query", "query", Kind::Runs),
    ("create_table", "query", Kind::Runs),
    ("list_tables", "", Kind::Catalog),
    ("describe_table", "table_name", Kind::Describes),
    ("append_insight", "insight", Kind::Notes),
];

const SQL_ARGUMENTS: [&str; 2] = ["sql", "query"];

/// `with_sql_categories` adds what statements can do to a tool that takes them.
pub(crate) fn known(with_sql_categories: fn(KnownTool) -> KnownTool) -> Vec<KnownTool> {
    let known = |(name, arguments, kind): (&str, &str, Kind)| {
        let tool = |category| KnownTool::new(name, arguments.split_whitespace(), [category]);
        match kind {
            Kind::Runs | Kind::Explains => with_sql_categories(tool(Category::Read)),
            // Another `method` is `unknown`, which has the facts of SQL that cannot be seen into.
            Kind::Catalog if arguments.contains("method") => {
                FACTS.into_iter().fold(tool(Category::Read), KnownTool::fact)
            }
            Kind::Catalog | Kind::Describes => tool(Category::Read),
            Kind::Samples => tool(Category::Read).fact("schema"),
            Kind::Notes => tool(Category::Create),
        }
    };
    TOOLS.map(known).into()
}

fn kind(call: &Call) -> Option<Kind> {
    TOOLS.iter().find(|(name, ..)| *name == call.tool).map(|(.., kind)| *kind)
}

/// The JSON Pointer of the SQL to show.
pub(crate) fn sql_argument(call: &Call) -> Option<String> {
    let is_text = |name: &&str| call.arguments().get(name).is_some_and(|value| value.is_string());
    let name = SQL_ARGUMENTS.into_iter().find(is_text)?;
    matches!(kind(call)?, Kind::Runs | Kind::Explains).then(|| format!("/{name}"))
}

pub(crate) fn accesses(call: &Call, options: &Options) -> Result<BTreeSet<Access>> {
    let (arguments, mut all) = (call.arguments(), BTreeSet::new());
    let Some(kind) = kind(call) else { return Ok(all) };
    match kind {
        Kind::Runs => {
            all.extend(texts(call)?.into_iter().flat_map(|it| analysis::accesses(it, options)));
        }
        Kind::Explains => {
            let runs = arguments.optional("analyze")?.unwrap_or(false);
            let start = if runs { "EXPLAIN (ANALYZE)" } else { "EXPLAIN (COSTS)" };
            for text in texts(call)? {
                all.extend(analysis::accesses(&format!("{start} {text}"), options));
                if text.contains('$') {
                    let why = "the server replaces each `$1` with other text, even inside quotes";
                    all.insert(Access::unknown("explain", why));
                }
            }
        }
        Kind::Catalog => all.extend([read(Target::Catalog)]),
        Kind::Describes => {
            if let Some(name) =
                arguments.optional::<&str>("table_name")?.filter(|it| !it.is_empty())
            {
                table(name)?;
            }
            all.insert(read(Target::Catalog));
        }
        Kind::Samples => {
            arguments.optional::<u64>("limit")?;
            all.insert(read(table(arguments.required("table_name")?)?));
        }
        Kind::Notes => all.extend([Access::new(Action::Create, Target::Catalog, "")]),
    }
    if arguments.optional("method")?.is_some_and(|method: &str| method != "dta") {
        all.insert(Access::unknown("", "the server sends queries and plans to a language model"));
    }
    Ok(all)
}

/// If a call gives both names, either could be the one that runs.
fn texts(call: &Call) -> Result<Vec<&str>> {
    let mut texts: Vec<&str> = call.arguments().optional("queries")?.unwrap_or_default();
    for name in SQL_ARGUMENTS {
        texts.extend(call.arguments().optional::<&str>(name)?);
    }
    if texts.is_empty() {
        return Err(Failure::invalid("the call gives no SQL"));
    }
    Ok(texts)
}

fn read(target: Target) -> Access {
    Access::new(Action::Read, target, "")
}

/// A name that is safe to put into a query, with or without its database's.
fn table(name: &str) -> Result<Target> {
    let is_plain = |part: &String| !part.is_empty() && part.chars().all(is_in_word);
    let parts: Vec<_> = name.split('.').map(str::to_lowercase).collect();
    if !parts.iter().all(is_plain) {
        return Err(Failure::invalid(
            "`table_name` may hold only letters, digits and `_`; for any other name, send a query",
        ));
    }
    Ok(Target::named(&parts, Dialect::MySql))
}

/// One MySQL server gives rows as `mysql://TABLE/data`. The other resources describe tables.
pub(crate) fn resource(uri: &str) -> Option<Access> {
    let (scheme, rest) = uri.split_once("://")?;
    Some(match (scheme, rest.split('/').next()?) {
        ("postgres" | "memo", _) => read(Target::Catalog),
        ("mysql", "database") if rest.contains('/') => read(Target::Catalog),
        ("mysql", name) => table(name).map(read).ok()?,
        _ => return None,
    })
}
