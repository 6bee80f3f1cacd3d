//! What `cases.toml` cannot say: the facts on effects, and the limits.

use countersign_plugin::serde_json::{self, json};
use countersign_plugin::{Call, Categorizer, Category, Effect, Value};

use crate::Sql;

fn effects(sql: &str) -> Vec<Effect> {
    let call = Call::new("query", &json!({"sql": sql}).to_string(), r#"{"dialect": "postgres"}"#);
    Sql::categorize(&call.unwrap(), &[]).unwrap()
}

/// The facts on the most dangerous effect.
fn facts(sql: &str) -> Value {
    let effect = effects(sql).remove(0);
    let entry = effect.extra.iter().find(|(name, _)| name == "facts");
    entry.map_or(json!({}), |(_, facts)| serde_json::from_str(facts).unwrap())
}

#[test]
fn an_effect_names_the_innermost_statement_that_has_it() {
    for (sql, expected) in [
        ("SELECT * FROM Auth.users", json!({"statement": "select", "schema": "auth"})),
        ("WITH a AS (SELECT 1) SELECT * FROM a", json!({"statement": "select"})),
        ("UPDATE t SET a = 1 WHERE id = 2", json!({"statement": "update", "has-where": "true"})),
        (
            "EXPLAIN ANALYZE UPDATE t SET a = 1",
            json!({"statement": "update", "has-where": "false"}),
        ),
        (
            "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone WHERE id = 2",
            json!({"statement": "delete", "has-where": "false"}),
        ),
        ("TRUNCATE t", json!({"statement": "truncate", "has-where": "false"})),
        ("DROP TABLE t", json!({"statement": "drop"})),
        ("DO $$ BEGIN END $$", json!({"statement": "do", "has-where": "?"})),
        // A fact reaches the audit log, so a word that could be content is not one.
        ("hunter2", json!({"statement": "?", "has-where": "?"})),
    ] {
        assert_eq!(facts(sql), expected, "{sql}");
    }
}

#[test]
fn a_condition_that_does_not_depend_on_the_row_is_no_where() {
    for (condition, has_where) in [
        ("id = 7", "true"),
        ("1 = 1 AND (t.id = 7 OR id = 8)", "true"),
        ("id IN (SELECT id FROM u)", "true"),
        ("EXISTS (SELECT 1 FROM u WHERE u.id = t.id)", "true"),
        ("true", "false"),
        ("1 = 1", "false"),
        ("id = id", "false"),
        ("(id = 7 OR 'a' = 'a')", "false"),
    ] {
        let facts = facts(&format!("DELETE FROM t WHERE {condition}"));
        assert_eq!(facts["has-where"], has_where, "{condition}");
    }
}

#[test]
fn text_that_is_too_long_or_too_deep_is_unknown() {
    let category = |sql: String| effects(&sql)[0].category;
    let padded = |length: usize| format!("SELECT 1{}", " ".repeat(length - 8));
    assert_eq!(category(padded(512 << 10)), Category::Read);
    assert_eq!(category(padded((512 << 10) + 1)), Category::Unknown);
    let nested = |depth| format!("SELECT {}1{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(category(nested(10)), Category::Read);
    assert_eq!(category(nested(10_000)), Category::Unknown);
    let chained = |link: &str, count| format!("SELECT 1{}", link.repeat(count));
    assert_eq!(category(chained(" OR a = 1", 100)), Category::Read);
    assert_eq!(category(chained(", 1 + f", 10_000)), Category::Read);
    for link in [" OR a = 1", " + abs(1, 2)", " UNION SELECT 1, 2"] {
        assert_eq!(category(chained(link, 10_000)), Category::Unknown, "{link}");
    }
}
