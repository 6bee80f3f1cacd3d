//! SQL servers on a real PostgreSQL, which also judges what the plugin calls a read.

use std::collections::BTreeMap;
use std::fs;

use serde_json::json;

use super::postgres::Postgres;
use super::{Session, assert_fits, installed, is_error, wrap};
use crate::support::{Agent, World, assert_has};

/// `analyst` may do anything but open `secret`, and each of its transactions is read-only.
const SCHEMA: &str = "
    CREATE TABLE users (id serial PRIMARY KEY, name text, tags text[], data jsonb);
    CREATE TABLE orders (id serial PRIMARY KEY, user_id int, total int);
    INSERT INTO users (name, tags, data) VALUES ('first', '{a}', '{\"a\": 1}'), ('second', '{}', '{}');
    INSERT INTO orders (user_id, total) VALUES (1, 10), (1, 20), (2, 5);
    CREATE PROCEDURE purge() LANGUAGE sql AS 'DELETE FROM orders';
    CREATE FUNCTION empty_orders() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1';
    CREATE ROLE analyst LOGIN;
    ALTER ROLE analyst SET default_transaction_read_only = on;
    GRANT ALL ON SCHEMA public TO analyst;
    GRANT ALL ON ALL TABLES IN SCHEMA public TO analyst;
    GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO analyst;
    CREATE TABLE secret AS SELECT 7 AS id;";

const NO_SECRET: &str =
    r#"forbid (principal, action, resource in Item::"sql/default/database/tables/secret");"#;

/// The rule that docs/sql.md gives.
const NO_WRITE_WITHOUT_WHERE: &str = r#"
    forbid (principal, action in [Action::"update", Action::"delete"], resource in Item::"sql")
    when { resource.name == "all-rows" };"#;

fn corpus() -> BTreeMap<String, Vec<String>> {
    let text = fs::read_to_string(World::repository().join("tests/real_servers/corpus.toml"));
    toml::from_str(&text.unwrap()).unwrap()
}

#[test]
fn what_the_plugin_calls_a_read_is_one_to_postgresql() {
    let Some(server) = installed("node_modules/.bin/mcp-server-postgres") else { return };
    let (world, database) = (World::bare().init("read-only"), Postgres::start(SCHEMA));
    world.trust_policy(NO_SECRET);
    let server = [&*server, &database.url("analyst")];
    assert_fits("sql", &server, 1);
    let mut agent = Agent::start(wrap(&world, "sql", &server)).greeted_in("2024-11-05");
    let corpus = corpus();

    // This server runs each text in a READ ONLY transaction.
    let mut reads = corpus["reads"].clone();
    reads.extend(corpus["places"].iter().map(|place| place.replace("{}", "SELECT id FROM users")));
    for sql in reads {
        let answer = agent.call("query", json!({"sql": sql}));
        assert!(answer.status() == "ran" && !is_error(&answer), "{sql}\n{}", answer.line);
    }

    let placed = |query| corpus["places"].iter().map(move |place| place.replace("{}", query));
    let all = corpus["queries"].iter().map(String::as_str).flat_map(placed);
    for sql in all.chain(corpus["others"].clone()) {
        assert_eq!(agent.call("query", json!({"sql": sql})).status(), "refused", "{sql}");
        // PostgreSQL takes no row locks inside a UNION.
        let objections = ["read-only transaction", "permission denied", "not allowed with UNION"];
        let said = database.run("analyst", &sql).err;
        assert!(objections.iter().any(|objection| said.contains(objection)), "{sql}\n{said}");
    }

    let resources = agent.request("resources/list", json!({})).ran().json;
    let uri = &resources["result"]["resources"][0]["uri"];
    assert_has(&agent.request("resources/read", json!({"uri": uri})).ran().line, "column_name");
}

#[test]
fn reads_of_several_tables_take_one_signature_and_what_cannot_be_undone_takes_its_own() {
    let Some(server) = installed("node_modules/.bin/dbhub") else { return };
    let (world, database) = (World::new(), Postgres::start(SCHEMA));
    world.trust_policy(&[NO_SECRET, NO_WRITE_WITHOUT_WHERE].concat());
    let server = [&*server, "--dsn", &database.url("owner")];
    assert_fits("sql", &server, 2);
    let mut session = Session::start(&world, wrap(&world, "sql", &server));
    let sql = |text: &str| json!({"sql": text});
    let total = || database.run("owner", "SELECT sum(total) FROM orders").ok().out;

    // The server says that this tool writes. A SELECT is a read all the same, here and in `explain`.
    let tool =
        session.agent.tools().into_iter().find(|tool| tool["name"] == "execute_sql").unwrap();
    assert_eq!(tool["annotations"]["readOnlyHint"], false);
    let select = sql("SELECT name FROM users").to_string();
    let explained =
        world.run(&["explain", "--plugin", "sql", "--json", "execute_sql", &select]).json();
    assert_eq!(explained["effects"].as_array().unwrap().len(), 1);
    assert_eq!(explained["effects"][0]["category"], "read");

    session.call("wider", "execute_sql", sql("SELECT name FROM users")).says("second");
    session.call("wider", "search_objects", json!({"object_type": "table"})).says("orders");
    session.call("wider", "execute_sql", sql("SELECT sum(total) FROM orders")).says("35");
    session.call(
        "wider",
        "execute_sql",
        sql("SELECT * FROM users u JOIN orders o ON o.user_id = u.id"),
    );
    session.call("wider", "execute_sql", sql("SELECT column_name FROM information_schema.columns"));
    assert_eq!(session.signatures, 1);

    for text in [
        "SELECT * FROM Public.SECRET",
        "UPDATE orders SET total = 0",
        "WITH a AS (DELETE FROM orders WHERE 1 = 1 RETURNING id) SELECT * FROM a WHERE id = 1",
        // Nobody can tell whether this opens the forbidden table.
        "SELECT empty_orders()",
    ] {
        session.agent.call("execute_sql", sql(text)).refused("policy-forbids");
    }
    let delete = sql("SELECT 1; DELETE FROM orders WHERE id = 3");
    let id = session.agent.call("execute_sql", delete.clone()).asks("cannot be brought back");
    assert_eq!(total(), "35\n");
    let shown = world.approve(&id, "once").out;
    assert_has(&shown, "Delete rows");
    session.agent.call("execute_sql", delete).ran();
    assert_eq!(total(), "30\n");

    for (list, count, is_refused) in [("every-row", " 2\n", true), ("one-row", " 1\n", false)] {
        for text in &corpus()[list] {
            let answer = session.agent.call("execute_sql", sql(text));
            assert_eq!(answer.status() == "refused", is_refused, "{text}");
            // The connection ends with no COMMIT, so the rows stay as they were.
            let said = database.run("owner", &format!("BEGIN; {text}")).ok().out;
            assert!(said.ends_with(count), "{text}\n{said}");
        }
    }
}

#[test]
fn sql_knows_the_whole_of_the_sqlite_and_mysql_servers() {
    let Some(programs) = installed("sql/bin") else { return };
    let world = World::bare().init("read-only");
    let (sqlite, file) = (format!("{programs}/mcp-server-sqlite"), world.path("app.db"));
    let server = [&*sqlite, "--db-path", &file];
    assert_fits("sql", &server, 6);
    assert_fits("sql", &[&format!("{programs}/mysql_mcp_server")], 3);

    let schema =
        "CREATE TABLE users (name); INSERT INTO users VALUES ('first'); CREATE TABLE secret (id)";
    rusqlite::Connection::open(&file).unwrap().execute_batch(schema).unwrap();
    world.trust_policy(NO_SECRET);
    let mut agent = Agent::start(wrap(&world, "sql", &server)).greeted();
    agent.call("read_query", json!({"query": "SELECT * FROM [users]"})).ran().says("first");
    agent.call("describe_table", json!({"table_name": "users"})).ran().says("name");
    agent.call("read_query", json!({"query": "SELECT * FROM 'Secret'"})).refused("policy-forbids");
    agent.call("write_query", json!({"query": "DELETE FROM users"})).is("refused");
}

#[test]
fn a_table_of_tools_puts_statements_beneath_its_own_items() {
    let world = World::new();
    let cases = r#"
        version = 1

        [settings]
        dialect = "postgres"
        functions = ["st_area"]
        tools.run = { sql = "/input/text", item = ["project"] }

        [[case]]
        name = "a trusted function"
        tool = "run"
        arguments = { project = "shop", input = { text = "SELECT ST_Area(shape) FROM plots" } }
        effects = ["read item:default/shop/tables/plots"]
        fields = { Reads = "plots", code = "SELECT ST_Area(shape) FROM plots" }

        [[case]]
        name = "the built-in tools are gone"
        tool = "query"
        arguments = { sql = "SELECT 1" }
        effects = ["unknown"]
    "#;
    let ran = world.run(&["plugin", "test", "sql", "--cases", &world.file("cases.toml", cases)]);
    assert_has(&ran.out, "2 cases passed.");
}
