//! Which kind of database a server talks to.

use countersign_plugin::{Call, Failure, Object, Result};
use sqlparser::dialect::{self, MySqlDialect, PostgreSqlDialect, SQLiteDialect};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Postgres,
    MySql,
    Sqlite,
    /// Nothing says which it is, so only text that all databases split alike is understood.
    Any,
}

/// Packages, programs and images that talk to one kind of database only.
const SERVERS: [(&str, Dialect); 9] = [
    ("server-postgres", Dialect::Postgres),
    ("mcp-server-postgres", Dialect::Postgres),
    ("postgres-mcp", Dialect::Postgres),
    ("mcp/postgres", Dialect::Postgres),
    ("mcp-server-mysql", Dialect::MySql),
    ("mysql-mcp-server", Dialect::MySql),
    ("mcp-server-sqlite", Dialect::Sqlite),
    ("mcp-server-sqlite-npx", Dialect::Sqlite),
    ("mcp/sqlite", Dialect::Sqlite),
];

const SCHEMES: [(&str, Dialect); 6] = [
    ("postgres://", Dialect::Postgres),
    ("postgresql://", Dialect::Postgres),
    ("mysql://", Dialect::MySql),
    ("mariadb://", Dialect::MySql),
    ("sqlite://", Dialect::Sqlite),
    ("sqlserver://", Dialect::Any),
];

impl Dialect {
    pub(crate) fn from_settings(settings: Object) -> Result<Option<Self>> {
        Ok(match settings.optional("dialect")? {
            None => None,
            Some("postgres") => Some(Self::Postgres),
            Some("mysql") => Some(Self::MySql),
            Some("sqlite") => Some(Self::Sqlite),
            Some(other) => {
                let why = format!("`dialect` is `{other}`; it must be postgres, mysql or sqlite");
                return Err(Failure::invalid(why));
            }
        })
    }

    pub(crate) fn of(call: &Call) -> Result<Self> {
        Ok(Self::from_settings(call.settings())?.unwrap_or_else(|| Self::named_by(&call.command())))
    }

    /// The one dialect that the command line names, by a server's name or a database's URL.
    fn named_by(command: &[String]) -> Self {
        let mut named = command.iter().filter_map(|word| Self::named_by_word(word));
        named.next().filter(|first| named.all(|other| other == *first)).unwrap_or(Self::Any)
    }

    fn named_by_word(word: &str) -> Option<Self> {
        let url = word.strip_prefix("--dsn=").unwrap_or(word);
        if let Some((_, dialect)) = SCHEMES.iter().find(|(scheme, _)| url.starts_with(scheme)) {
            return Some(*dialect);
        }
        let versioned = word.trim_start_matches('@').replace('_', "-");
        let name = versioned.split(['@', ':', '=']).next()?;
        let is_it = |server: &str| {
            name.strip_suffix(server).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        SERVERS.iter().find(|(server, _)| is_it(server)).map(|(_, dialect)| *dialect)
    }

    pub(crate) fn may_be(self, other: Self) -> bool {
        self == other || self == Self::Any
    }

    /// The grammars to try, in order.
    pub(crate) fn grammars(self) -> &'static [&'static dyn dialect::Dialect] {
        match self {
            Self::Postgres => &[&PostgreSqlDialect {}],
            Self::MySql => &[&MySqlDialect {}],
            Self::Sqlite => &[&SQLiteDialect {}],
            Self::Any => &[&PostgreSqlDialect {}, &MySqlDialect {}, &SQLiteDialect {}],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_line_names_a_dialect_only_if_all_of_its_words_agree() {
        for (command, dialect) in [
            ("npx -y @modelcontextprotocol/server-postgres@0.6.2", Dialect::Postgres),
            ("docker run -i crystaldba/postgres-mcp:latest", Dialect::Postgres),
            ("python -m mysql_mcp_server", Dialect::MySql),
            ("uvx mcp-server-sqlite==2025.4.25 --db-path a.db", Dialect::Sqlite),
            ("dbhub --dsn=mariadb://me@db/app", Dialect::MySql),
            ("dbhub --config dbhub.toml", Dialect::Any),
            ("/opt/postgres-mcp --dsn sqlserver://db", Dialect::Any),
            ("not-postgres-mcp", Dialect::Any),
        ] {
            let words: Vec<_> = command.split(' ').map(String::from).collect();
            assert_eq!(Dialect::named_by(&words), dialect, "{command}");
        }
    }
}
